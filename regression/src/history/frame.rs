//! Runs as a data frame.

use polars::prelude::{DataFrame, df};

use super::entry::Entry;
use super::parquet_file::{labels_json, rows};
use crate::Result;

pub fn of(entries: &[Entry]) -> Result<DataFrame> {
    let (runs, values): (Vec<_>, Vec<_>) = rows(entries).into_iter().unzip();
    Ok(df! {
        "run_id" => each(&runs, |run| &*run.id),
        "time_us" => each(&runs, |run| run.time_us),
        "commit" => each(&runs, |run| run.commit.as_deref()),
        "branch" => each(&runs, |run| run.branch.as_deref()),
        "labels" => each(&runs, labels_json),
        "ranks" => each(&runs, |run| run.ranks),
        "steps" => each(&runs, |run| run.steps),
        "metric" => each(&values, |value| value.metric.key()),
        "name" => each(&values, |value| &*value.name),
        "launch" => each(&values, |value| &*value.launch),
        "value_ns" => each(&values, |value| value.value_ns),
        "error_ns" => each(&values, |value| value.error_ns),
        "share" => each(&values, |value| value.share),
        "count" => each(&values, |value| value.count),
    }?)
}

fn each<'a, T, U>(items: &[&'a T], field: impl Fn(&'a T) -> U) -> Vec<U> {
    items.iter().copied().map(field).collect()
}
