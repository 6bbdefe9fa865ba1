//! Many files as one.

use std::path::Path;

use rocpd_query::Trace;

use crate::assembly::assemble;
use crate::{Result, Written};

/// Writes every table of every input of `trace` to `target`, as it is. A time window has no effect.
pub fn merge(trace: &Trace, target: &Path) -> Result<Written> {
    let path = assemble(trace, target, "merging", |transfer| {
        transfer.tables().iter().try_for_each(|table| transfer.copy_whole(table))
    })?;
    Ok(Written { path, notices: Vec::new() })
}
