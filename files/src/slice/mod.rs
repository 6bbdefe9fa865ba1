//! A part of a trace as a small database of its own.

mod marker;
mod references;
mod selection;

use std::collections::BTreeSet;
use std::path::Path;

use rocpd_query::Trace;

pub use self::marker::MarkerRange;
use self::selection::Cut;
use crate::assembly::{SourceTable, assemble_admitting};
use crate::redact::Redaction;
use crate::{Result, Written};

/// What [`slice()`] keeps.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SliceOptions {
    /// Keeps one marker range and the GPU work launched in it, in place of the trace's time window.
    pub marker: Option<MarkerRange>,
    /// Removes host names, user names, paths, command lines and the environment.
    pub redact: bool,
}

/// Writes the rows in the time window of `trace` to `target`, with all that they refer to.
pub fn slice(trace: &Trace, options: &SliceOptions, target: &Path) -> Result<Written> {
    let ranges = options.marker.as_ref().map(|marker| marker.find(trace)).transpose()?;
    let redaction = options.redact.then(|| Redaction::for_trace(trace)).transpose()?;
    let window = trace.window().map(|window| Cut {
        span: window.span,
        overlapping: window.overlapping,
        follow_launches: false,
        is_excerpt: false,
    });
    let (mut timed_rows, mut left_out) = (0, BTreeSet::new());
    let admits =
        |definition: &str| redaction.as_ref().is_none_or(|redaction| redaction.is_harmless(definition));
    let path = assemble_admitting(trace, target, "slicing", &admits, |transfer| {
        if let Some(redaction) = &redaction {
            redaction.install(transfer.db())?;
        }
        let mut copy = |table: &SourceTable, condition: Option<&str>| match (&redaction, table.known) {
            (None, _) => transfer.copy(table, condition, None),
            (Some(_), Some(known)) => {
                transfer.copy(table, condition, Some(&Redaction::values(known, &table.columns)))
            }
            // Nothing tells what such a table holds.
            (Some(_), None) => {
                left_out.insert(table.stored_name.trim_end_matches(&transfer.recording().suffix).to_owned());
                Ok(0)
            }
        };
        let cut = ranges.as_ref().map(|ranges| ranges.cut_for(&transfer.recording().guid)).or(window);
        let cut = match trace.excerpt(&transfer.recording().guid).filter(|_| ranges.is_none()) {
            Some(excerpt) => {
                selection::define_excerpt(transfer.db(), excerpt)?;
                cut.map(|cut| Cut { is_excerpt: true, ..cut })
            }
            None => cut,
        };
        timed_rows += selection::copy_selected(transfer, cut, &mut copy)?;
        Ok(())
    })?;
    let mut notices = Vec::new();
    if timed_rows == 0 {
        notices.push("the slice holds no calls, markers or GPU work".to_owned());
    }
    if !left_out.is_empty() {
        notices
            .push(format!("tables outside the schema cannot be redacted, and are left empty: {left_out:?}"));
    }
    Ok(Written { path, notices })
}
