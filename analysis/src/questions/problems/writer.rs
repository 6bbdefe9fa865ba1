//! Finds the signs of a writer that died, and the losses that `rocpd trace` wrote down.

use rocpd_query::{Columns, Trace};
use rustc_hash::FxHashMap;

use super::{Finding, counted, is_unbearable};
use crate::Result;
use crate::model::records::{Records, read};

/// Each loss by its tag, with what it counts and why they were lost.
const LOSSES: [(&str, [&str; 2], &str); 4] = [
    ("capture_lost_overrun", ["record", "records"], "that came faster than they could be written"),
    ("capture_lost_unwritten", ["record", "records"], "that could not be written"),
    (STILL_RUNNING, ["GPU operation", "GPU operations"], "still running when the queue or the process ended"),
    ("capture_lost_damaged_bytes", ["byte", "bytes"], "of its spool, which was torn or damaged"),
];
const STILL_RUNNING: &str = "capture_lost_unfinished";

pub fn findings(recording: &Trace, records: &Records, file: &str) -> Result<Vec<Finding>> {
    let mut metadata = FxHashMap::default();
    read(recording, "rocpd_metadata", &["tag", "value"], |batch| {
        let (tags, values) = (batch.texts("tag")?, batch.texts("value")?);
        let pair = |row| Some((tags.get(row)?.to_owned(), values.get(row)?.to_owned()));
        metadata.extend((0..batch.num_rows()).filter_map(pair));
        Ok(())
    })?;
    let value = |tag: &str| metadata.get(tag).map(String::as_str);
    let is_empty = |table| recording.scan(table).count().map(|rows| rows == 0);

    let ending = value("capture_ending").unwrap_or("unknown");
    let unfinished = match value("capture_state") {
        Some("running" | "incomplete") => {
            Some(("it is still being written, or else rocpd recover completes it".to_owned(), true))
        }
        // Python's workers leave through `_exit` once their work is done.
        Some("unfinished") => Some((
            format!("its process ended abruptly ({ending}), and its last 50 ms may be missing"),
            ending != "_exit 0" && !records.work.is_empty(),
        )),
        Some(_) => None,
        // rocprofv3 writes the process, its threads and its agents before any record.
        None if is_empty("rocpd_info_process")?
            || records.span.is_none() && is_empty("rocpd_info_agent")? =>
        {
            Some(("its writer stopped before it had described the process; trace again".to_owned(), true))
        }
        None => None,
    };
    let unfinished = unfinished.map(|(why, is_severe)| Finding {
        kind: "unfinished",
        count: 1,
        message: format!("{file} is unfinished: {why}"),
        is_severe,
    });
    let losses = LOSSES.into_iter().filter_map(|(tag, [one, several], why)| {
        let count = value(tag)?.parse().ok().filter(|&count| count > 0)?;
        Some(Finding {
            kind: "lost_records",
            count,
            message: format!("rocpd trace lost {} {why}", counted(count, one, several)),
            // Of the other losses it is not known what they held.
            is_severe: tag != STILL_RUNNING || is_unbearable(count, records),
        })
    });
    Ok(unfinished.into_iter().chain(losses).collect())
}
