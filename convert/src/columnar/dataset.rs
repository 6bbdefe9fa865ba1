//! A Hive-partitioned dataset: `<view>/run=<run>/rank=<rank>/<guid>.parquet`.
//!
//! A file's path and bytes depend on its recording alone. So nodes that convert different ranks
//! never touch the same file, and a retry replaces a file with an equal one. Only the tables that
//! join the ranks depend on which others are converted with it.

use std::path::Path;

use rocpd_query::{Trace, in_order};

use super::{Container, VIEWS};
use crate::{Result, Staging, Written};

/// A process that no launcher gave a rank is the only one of its job. Hive's NULL partition would
/// be more exact, but readers disagree on its type.
const SOLE_RANK: &str = "0";

/// Stages the files of each recording of `trace`, as part of the run named `run`.
///
/// `tables` names those of the dependency analysis that are to be written too.
pub fn write_dataset(
    trace: &Trace,
    tables: &[&str],
    directory: &Path,
    run: &str,
    staging: &Staging,
) -> Result<Written> {
    // The columns of `kernel_counters` depend on the input, and a dataset's must not.
    let tables: Vec<&str> =
        VIEWS.iter().chain(tables).copied().filter(|&view| view != "kernel_counters").collect();
    staging.stage_in(directory)?;
    let write = |recording: Trace| {
        let process = recording.processes()?.into_iter().find(|process| process.rank.is_some());
        let rank = escape(process.and_then(|process| process.rank).as_deref().unwrap_or(SOLE_RANK));
        let guid: String = recording.recordings().map(|recording| escape(&recording.guid)).collect();
        let file = format!("run={}/rank={rank}/{guid}.parquet", escape(run));
        // Readers refuse a column that has the name of a partition key.
        Container::Parquet
            .export(&recording, &tables, &["rank"], staging, |view| directory.join(view).join(&file))
    };
    let mut written = Written::default();
    let recordings = rocpd_analysis::Job::of(trace).keeping_no_graphs().split_with_tables(&tables);
    in_order(recordings.map_err(rocpd_query::Error::from)?, write, |part| {
        written += part;
        Ok(())
    })?;
    Ok(written)
}

/// Percent-encodes what would mean something in a path or to a reader of Hive partitions.
fn escape(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b'-' | b'_' | b'.' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    text.bytes().map(escape).collect()
}
