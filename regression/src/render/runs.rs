//! The runs of a history, as a table and in a few words.

use arrow_array::RecordBatch;

use rocpd_convert::screen::abbreviate;
use rocpd_query::Kind::{Integer, Text};
use rocpd_query::{BatchBuilder, Value};

use crate::{Result, Run};

/// A table of runs, for any of the table writers.
#[doc(hidden)]
pub fn runs_table(runs: &[Run]) -> Result<RecordBatch> {
    let texts = ["run_id", "time", "commit", "branch", "labels"].map(|name| (name, Text));
    let numbers = ["ranks", "steps", "elapsed_ns", "step_ns"].map(|name| (name, Integer));
    let mut table = BatchBuilder::with_columns(texts.into_iter().chain(numbers));
    for run in runs {
        let labels: Vec<String> = run.labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let (time, labels) = (time(run), labels.join(" "));
        let texts = [Some(&run.id), Some(&time), run.commit.as_ref(), run.branch.as_ref(), Some(&labels)];
        let numbers = [Some(run.ranks), Some(run.steps), Some(run.elapsed_ns), run.step_ns];
        let texts = texts.into_iter().map(|text| text.map_or(Value::Null, |text| Value::Text(text)));
        table.push(texts.chain(numbers.map(|number| number.map_or(Value::Null, Value::Integer))));
    }
    Ok(table.finish()?)
}

pub fn time(run: &Run) -> String {
    jiff::Timestamp::from_microsecond(run.time_us)
        .map_or_else(|_| run.time_us.to_string(), |time| format!("{time:.0}"))
}

pub fn describe(run: &Run) -> String {
    let id = abbreviate(&run.id, 16);
    let shorten = |commit: &str| match commit.get(..12) {
        Some(start) if commit.bytes().all(|byte| byte.is_ascii_hexdigit()) => start.to_owned(),
        _ => abbreviate(commit, 40),
    };
    run.commit
        .as_deref()
        .map_or_else(|| format!("run {id}"), |commit| format!("commit {} (run {id})", shorten(commit)))
}
