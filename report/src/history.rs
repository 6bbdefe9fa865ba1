//! The report of a history: each measure's course, with its noise and its lasting shifts.

use jiff::Timestamp;
use rocpd_regression::{Check, Level, Render, Run, Trend};
use serde::Serialize;

use crate::chart::{Band, Chart, Line, Point};
use crate::judged::Judged;
use crate::{Result, page};

/// The newest runs are listed. The charts have all that were checked.
const MOST_RUNS_LISTED: usize = 2000;
/// The charts of one page hold so many values, of about 8 bytes each.
const MOST_VALUES: usize = 400_000;
/// As git abbreviates a commit.
const RUN_NAME_WIDTH: usize = 8;

#[derive(Serialize)]
struct Page<'a> {
    check: &'a Check,
    headline: String,
    memory: Option<Judged>,
    /// Those that fail the gate come first.
    trends: Vec<TrendCard<'a>>,
    /// The points that all charts share, as JSON.
    points: String,
    runs: Vec<RunRow<'a>>,
}

#[derive(Serialize)]
struct TrendCard<'a> {
    judged: Judged,
    name: &'a str,
    launch: &'a str,
    chart: String,
    /// The run at which each lasting shift began, and its size.
    shifts: Vec<(String, f64)>,
}

#[derive(Serialize)]
struct RunRow<'a> {
    #[serde(flatten)]
    run: &'a Run,
    name: String,
    date: String,
}

/// A page with a chart for each trend of `check`.
pub fn history_report(check: &Check) -> Result<String> {
    let mut trends: Vec<&Trend> = check.trends.iter().collect();
    trends.sort_by_key(|trend| !trend.change.fails());
    trends.truncate(MOST_VALUES.div_ceil(check.runs.len().max(1)));
    let point = |run: &Run| Point {
        tick: name_of(run),
        title: format!("{}, {}", name_of(run), date_of(run)),
        place: None,
    };
    let newest = check.runs.iter().rev().take(MOST_RUNS_LISTED);
    let page = Page {
        check,
        headline: check.headline(),
        memory: check.memory.as_ref().map(Judged::memory),
        trends: trends.into_iter().map(|trend| card(trend, &check.runs)).collect::<Result<_>>()?,
        points: page::script_json(&check.runs.iter().map(point).collect::<Vec<_>>())?,
        runs: newest.map(|run| RunRow { run, name: name_of(run), date: date_of(run) }).collect(),
    };
    page::render("history.html", page, &check.short_names())
}

fn card<'a>(trend: &'a Trend, runs: &[Run]) -> Result<TrendCard<'a>> {
    let band = |level: &Level| Band {
        first: level.first_run,
        last: level.last_run,
        level: level.median_ns,
        low: level.band_ns.low,
        high: level.band_ns.high,
        shift: level.shift,
    };
    let lines = vec![Line::main("", trend.values_ns.iter().copied())];
    let shift = |level: &Level| Some((name_of(runs.get(level.first_run)?), level.shift?));
    Ok(TrendCard {
        judged: Judged::time(trend.metric, &trend.change),
        name: &trend.name,
        launch: &trend.launch,
        chart: Chart { lines, bands: trend.levels.iter().map(band).collect(), ..Chart::default() }.json()?,
        shifts: trend.levels.iter().filter_map(shift).collect(),
    })
}

fn name_of(run: &Run) -> String {
    run.commit.as_ref().unwrap_or(&run.id).chars().take(RUN_NAME_WIDTH).collect()
}

fn date_of(run: &Run) -> String {
    Timestamp::from_microsecond(run.time_us)
        .map_or(String::new(), |time| time.strftime("%Y-%m-%d %H:%M UTC").to_string())
}
