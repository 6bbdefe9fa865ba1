//! The table `problems`: what shows that a recording is damaged. A sound one has no rows.

mod counters;
mod launches;
mod times;
mod writer;

use std::fmt;
use std::sync::Arc;

use rocpd_query::Trace;
use serde::Serialize;

use crate::analysis::only_guid;
use crate::model::program::Program;
use crate::model::records::Records;
use crate::tables::{Column, Row, Rows};
use crate::{Analysis, Job, Result};

/// A run that lacks no more than one in so many of its kernels can still be timed.
const BEARABLE_LOSS_ONE_IN: u64 = 50;
/// Every rank of a job tends to have the same problem.
const MOST_SHOWN: usize = 5;

/// One kind of damage in one recording.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Problem {
    /// The recording.
    pub guid: String,
    /// The file that holds it.
    pub file: String,
    /// A word for scripts, such as `launches_without_work`.
    pub kind: &'static str,
    /// How many rows it is about.
    pub count: u64,
    /// What was found, and what to do about it.
    pub message: String,
    /// Whether so much is lost that the run cannot be compared with another.
    pub is_severe: bool,
}

impl Problem {
    /// The lines that a screen begins with, each with its count: a few problems, the severe ones first.
    pub fn in_brief<'a>(problems: impl IntoIterator<Item = &'a Self>) -> Vec<(u64, String)> {
        let mut problems: Vec<&Self> = problems.into_iter().collect();
        problems.sort_by_key(|problem| !problem.is_severe);
        let more = problems.len().saturating_sub(MOST_SHOWN) as u64;
        let rest = (more > 0).then(|| (more, format!("and {more} more, in the table problems")));
        problems.iter().take(MOST_SHOWN).map(|it| (it.count, it.to_string())).chain(rest).collect()
    }

    /// How many rows are left out for it whose times look sound on their own.
    pub fn contradicted_rows(&self) -> u64 {
        if times::is_contradiction(self.kind) { self.count } else { 0 }
    }
}

/// Its message, after the name of its file unless the message has that.
impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.message.starts_with(&self.file) {
            true => f.write_str(&self.message),
            false => write!(f, "{}: {}", self.file, self.message),
        }
    }
}

/// A problem, before it is told which recording it is of.
struct Finding {
    kind: &'static str,
    count: u64,
    message: String,
    is_severe: bool,
}

/// The problems of a recording whose work has been linked to its calls.
pub(crate) fn find(recording: &Trace, records: &Records) -> Result<Vec<Problem>> {
    let guid = only_guid(recording)?;
    let file = recording.inputs().first().map(|input| input.path().display().to_string()).unwrap_or_default();
    let mut findings = writer::findings(recording, records, &file)?;
    findings.extend(launches::finding(records, recording.window().is_some()));
    findings.extend(times::findings(records));
    findings.extend(counters::finding(recording)?);
    let problem = |Finding { kind, count, message, is_severe }| Problem {
        guid: guid.clone(),
        file: file.clone(),
        kind,
        count,
        message,
        is_severe,
    };
    Ok(findings.into_iter().map(problem).collect())
}

/// Whether `lost` kernels and copies are too many, beside those that `records` has.
fn is_unbearable(lost: u64, records: &Records) -> bool {
    lost.saturating_mul(BEARABLE_LOSS_ONE_IN - 1) > records.work.len() as u64
}

fn counted(count: u64, one: &str, several: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { several })
}

impl Analysis {
    /// What shows that the recording is damaged.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// The `id` in `kernels` of each dispatch that is left out for times that something contradicts.
    pub fn suspect_kernels(&self) -> impl Iterator<Item = i64> {
        let work = self.records().suspects.rows.iter().filter_map(|suspect| suspect.work.as_ref());
        work.filter(|work| !work.is_copy).map(|work| work.row)
    }
}

impl Job {
    /// The problems of each recording. It builds no graph for them.
    pub fn problems(&self) -> Result<Vec<Problem>> {
        let each = self.each_without_graph(|recording, analysis| match analysis {
            Some(analysis) => Ok(analysis.problems.clone()),
            None => find(recording, &Program::read(recording)?.records),
        })?;
        Ok(each.concat())
    }
}

impl Row<Job> for Problem {
    const TABLE: &'static str = "problems";
    const DESCRIPTION: &'static str = "a kind of damage in a recording, such as lost records or wrong times";
    const COLUMNS: &'static [Column<Job, Self>] = &[
        Column::text("guid", |_, it| Some(&it.guid)),
        Column::text("file", |_, it| Some(&it.file)),
        Column::text("kind", |_, it| Some(it.kind)),
        Column::integer("count", |_, it| i64::try_from(it.count).ok()),
        Column::text("message", |_, it| Some(&it.message)),
        Column::integer("is_severe", |_, it| Some(it.is_severe.into())),
    ];

    fn all(job: &Arc<Job>) -> Result<Rows<Self>> {
        Ok(Box::new(job.problems()?.into_iter()))
    }
}
