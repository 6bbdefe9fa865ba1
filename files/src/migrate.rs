//! Recordings at a later schema version.

use std::collections::BTreeSet;
use std::path::Path;

use rocpd_query::Trace;
use rocpd_schema::SchemaVersion;
use rocpd_schema::records::{Arg, Event, Record, Region};

use crate::assembly::{SourceTable, assemble};
use crate::{Result, Written};

/// Writes every recording of `trace` to `target` at the version `to`, keeping every row and column.
///
/// Without `to` that is the newest version, and a recording that is newer still stays as it is.
pub fn migrate(trace: &Trace, to: Option<SchemaVersion>, target: &Path) -> Result<Written> {
    let mut notices = BTreeSet::new();
    let path = assemble(trace, target, "migrating", |transfer| {
        let recording = transfer.recording();
        // No step changes these, and copied last they fill the pages that the steps set free.
        let comes_last =
            |table: &&SourceTable| [Event::TABLE, Arg::TABLE, Region::TABLE].iter().any(|it| table.is(it));
        let (last, first): (Vec<_>, Vec<_>) = transfer.tables().iter().partition(comes_last);
        first.into_iter().try_for_each(|table| transfer.copy_whole(table))?;
        if to.is_none() && recording.version > SchemaVersion::NEWEST {
            notices.insert(format!("recordings of schema {} are copied as they are", recording.version));
        } else {
            let to = to.unwrap_or(SchemaVersion::NEWEST);
            rocpd_migrations::upgrade(
                transfer.db(),
                transfer.suffix(),
                &recording.guid,
                recording.version,
                to,
            )?;
        }
        last.into_iter().try_for_each(|table| transfer.copy_whole(table))
    })?;
    Ok(Written { path, notices: notices.into_iter().collect() })
}
