//! The report of a history: each measure's course, with its noise and its lasting shifts.

use jiff::Timestamp;
use rocpd_convert::screen;
use rocpd_regression::{Check, Level, Render, Run, Trend};
use serde::Serialize;

use crate::chart::{Band, Ink, LineChart};
use crate::diff::Judged;
use crate::{Result, page};

/// The newest runs are listed. The charts have all that were checked.
const MOST_RUNS_LISTED: usize = 200;
/// As git abbreviates a commit.
const RUN_NAME_WIDTH: usize = 8;

#[derive(Serialize)]
struct Page<'a> {
    check: &'a Check,
    headline: String,
    trends: Vec<TrendCard<'a>>,
    runs: Vec<RunRow<'a>>,
}

#[derive(Serialize)]
struct TrendCard<'a> {
    judged: Judged<'a>,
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
    let newest = check.runs.iter().rev().take(MOST_RUNS_LISTED);
    let page = Page {
        check,
        headline: check.headline(),
        trends: check.trends.iter().map(|trend| card(trend, &check.runs)).collect::<Result<_>>()?,
        runs: newest.map(|run| RunRow { run, name: name_of(run), date: date_of(run) }).collect(),
    };
    page::render("history.html", page, check.short_names())
}

fn card<'a>(trend: &'a Trend, runs: &[Run]) -> Result<TrendCard<'a>> {
    let band = |level: &Level| Band {
        points: level.first_run..=level.last_run,
        level: level.median_ns as f64,
        noise: level.band_ns.low..=level.band_ns.high,
        shift: level.shift,
    };
    let values: Vec<Option<f64>> = trend.values_ns.iter().map(|value| value.map(|ns| ns as f64)).collect();
    let name = |index: usize| runs.get(index).map(name_of).unwrap_or_default();
    let tip = |index: usize| {
        let value = values.get(index).copied().flatten().map_or("no value".to_owned(), screen::duration);
        format!("{value}\n{}\n{}", name(index), runs.get(index).map(date_of).unwrap_or_default())
    };
    let (lines, bands) = (vec![(Ink::Accent, values.clone())], trend.levels.iter().map(band).collect());
    Ok(TrendCard {
        judged: Judged::new(trend.metric, &trend.change),
        name: &trend.name,
        launch: &trend.launch,
        chart: LineChart { lines, bands, tick: &name, tip: &tip }.svg()?,
        shifts: trend.levels.iter().filter_map(|level| Some((name(level.first_run), level.shift?))).collect(),
    })
}

fn name_of(run: &Run) -> String {
    run.commit.as_ref().unwrap_or(&run.id).chars().take(RUN_NAME_WIDTH).collect()
}

fn date_of(run: &Run) -> String {
    Timestamp::from_microsecond(run.time_us)
        .map_or(String::new(), |time| time.strftime("%Y-%m-%d %H:%M UTC").to_string())
}
