//! What is said about a check of a history.

use rocpd_query::ShortNames;

use super::document::Column::{Left, Right};
use super::document::{Document, Table};
use super::junit::Case;
use super::runs::{describe, time};
use super::words::{self, counted, duration, percent};
use super::{Content, Format, Render};
use crate::{Check, Level, Metric, Outcome, Trend};

const ROWS_SHOWN: usize = 15;
const MOST_ROWS: usize = 50;

impl Render for Check {
    fn headline(&self) -> String {
        let names = self.short_names();
        let failing = self.trends.iter().filter(|trend| trend.change.fails());
        match self.outcome {
            Outcome::Regression => words::regression(
                failing.map(|trend| (title(trend, &names), &trend.change)),
                self.memory.as_ref(),
            ),
            Outcome::Pass => words::pass(self.trends.iter().map(|trend| &trend.change)),
            Outcome::TooFewSamples => "No verdict: too few earlier runs".to_owned(),
            Outcome::NotComparable => words::not_comparable(&self.obstacles),
        }
    }

    fn render(&self, format: Format) -> String {
        self.write(format)
    }
}

fn title(trend: &Trend, names: &ShortNames) -> String {
    match trend.metric {
        Metric::Kernel => names.get(&trend.name).into_owned(),
        Metric::GpuIdle | Metric::Phase => format!("{}: {}", trend.metric, names.get(&trend.name)),
        metric => metric.to_string(),
    }
}

impl Check {
    /// What its screens and pages call its kernels.
    pub fn short_names(&self) -> ShortNames {
        ShortNames::of(
            self.trends.iter().filter(|trend| trend.metric == Metric::Kernel).map(|trend| &*trend.name),
        )
    }

    /// The lasting shifts of gated measures, newest first, each with the level before it.
    fn shifts(&self) -> Vec<(&Trend, &Level, &Level)> {
        let gated = self.trends.iter().filter(|trend| trend.change.gated);
        let mut shifts: Vec<_> = gated
            .flat_map(|trend| trend.levels.windows(2).map(move |pair| (trend, &pair[0], &pair[1])))
            .collect();
        shifts.sort_by_key(|(.., after)| std::cmp::Reverse(after.first_run));
        shifts
    }

    fn trend_table(&self, names: &ShortNames) -> Table {
        let (failing, rest): (Vec<_>, Vec<_>) = self.trends.iter().partition(|trend| trend.change.fails());
        let row = |trend: &Trend| {
            words::cells([title(trend, names), trend.launch.clone()], &trend.change, self.threshold)
        };
        let columns = words::columns(&[Left("measure"), Left("launch")], "recent");
        Table::new(
            &columns,
            failing.len().clamp(ROWS_SHOWN, MOST_ROWS),
            failing.into_iter().chain(rest).map(row),
        )
    }

    fn shift_table(&self, names: &ShortNames) -> Table {
        let row = |(trend, before, after): (&Trend, &Level, &Level)| {
            let run = self.runs.get(after.first_run)?;
            let (from, to, change) =
                (duration(before.median_ns), duration(after.median_ns), percent(after.shift?));
            Some(vec![title(trend, names), from, to, change, describe(run), time(run)])
        };
        let columns = [
            Left("lasting shift"),
            Right("before"),
            Right("after"),
            Right("change"),
            Left("began at"),
            Left("time"),
        ];
        Table::new(&columns, ROWS_SHOWN, self.shifts().into_iter().filter_map(row))
    }
}

impl Content for Check {
    const SUITE: &str = "rocpd history check";

    fn document(&self) -> Document {
        let names = self.short_names();
        let gated = self.runs.split_last().map(|(run, earlier)| {
            format!("Checked {} against {}.", describe(run), counted(earlier.len(), "earlier run"))
        });
        let method = self.outcome.is_verdict().then(|| {
            format!(
                "A measure fails when it is over {} slower by more than the spread of recent runs.",
                words::threshold(self.threshold)
            )
        });
        Document {
            headline: self.headline(),
            lead: words::further_obstacles(&self.obstacles).chain(gated).collect(),
            tables: vec![
                self.trend_table(&names),
                words::memory_table(self.memory.as_ref(), "recent"),
                self.shift_table(&names),
            ],
            notes: method.into_iter().chain(self.notes.iter().cloned()).collect(),
        }
    }

    fn cases(&self) -> Vec<Case> {
        let name = |trend: &Trend| match trend.metric {
            Metric::Kernel => format!("{} [{}]", trend.name, trend.launch),
            Metric::Phase => format!("phase {}", trend.name),
            metric => metric.to_string(),
        };
        let trends = self.trends.iter().map(|trend| Case::of_time(trend.metric, name(trend), &trend.change));
        trends.chain(self.memory.iter().map(Case::of_memory)).flatten().collect()
    }
}
