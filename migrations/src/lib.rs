//! The rocpd schema as numbered SQL steps: the base schema, then one step per version.
//!
//! A new recording and an upgraded one come from the same steps, so the two cannot drift apart.
//!
//! ```
//! use rocpd_migrations::{SchemaVersion, migrate};
//!
//! let db = rusqlite::Connection::open_in_memory()?;
//! migrate(&db, "_1a2b", "1a2b", None, SchemaVersion::V3_0_0)?;
//! migrate(&db, "_1a2b", "1a2b", Some(SchemaVersion::V3_0_0), SchemaVersion::NEWEST)?;
//! assert!(db.table_exists(None, "rocpd_hip_event_1a2b")?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod templates;
mod upgrade;
mod version;

use rusqlite::Connection;

pub use upgrade::upgrade;
pub use version::SchemaVersion;

/// Each version, with the SQL that leads to it from the one before.
const STEPS: [(SchemaVersion, &str); 6] = [
    (SchemaVersion::V3_0_0, include_str!("../sql/000_base.sql")),
    (SchemaVersion::V3_0_1, include_str!("../sql/001_nic_agents.sql")),
    (SchemaVersion::V3_0_2, include_str!("../sql/002_graphs.sql")),
    (SchemaVersion::V3_0_3, include_str!("../sql/003_streaming_counters.sql")),
    (SchemaVersion::V3_0_4, include_str!("../sql/004_hip_events.sql")),
    (SchemaVersion::V3_0_5, include_str!("../sql/005_counter_locations.sql")),
];

/// The legacy mode keeps a rename from rewriting the references in other tables.
const STEP_SETTINGS: &str = "PRAGMA foreign_keys = OFF; PRAGMA legacy_alter_table = ON";

/// Each file only adds tables. A table that a recording lacks reads as empty, so none needs an upgrade.
const EXTENSIONS: &[&str] = &[
    include_str!("../extensions/001_capture.sql"),
    include_str!("../extensions/002_collectives.sql"),
    include_str!("../extensions/003_frameworks.sql"),
    include_str!("../extensions/004_graphs_and_hangs.sql"),
    include_str!("../extensions/005_stacks.sql"),
];

/// Why a recording could not be created or upgraded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text does not name a schema version.
    #[error("{0:?} is not a schema version; expected one like 3 or 3.0.4")]
    NotAVersion(String),
    /// No step leads to this version.
    #[error("schema {0} is not known; the known ones are 3 to {newest}", newest = SchemaVersion::NEWEST)]
    UnknownVersion(SchemaVersion),
    /// Steps only lead forward.
    #[error("schema {from} cannot be taken back to {to}: that would lose data")]
    Downgrade {
        /// The recording's version.
        from: SchemaVersion,
        /// The version asked for.
        to: SchemaVersion,
    },
    /// SQLite refused a step. The recording is left as it was.
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
}

/// Takes the recording whose table names end in `suffix` from version `from` to version `to`, or
/// creates its tables if `from` is `None`. All steps happen, or none.
///
/// Foreign keys are switched off on `db`, which SQLite allows only outside a transaction: the steps
/// rebuild tables that others refer to. Views are left alone, and need storing again afterwards.
pub fn migrate(
    db: &Connection,
    suffix: &str,
    guid: &str,
    from: Option<SchemaVersion>,
    to: SchemaVersion,
) -> Result<(), Error> {
    if !STEPS.iter().any(|&(version, _)| version == to) {
        return Err(Error::UnknownVersion(to));
    }
    if let Some(from) = from.filter(|&from| from > to) {
        return Err(Error::Downgrade { from, to });
    }
    let scripts: Vec<&str> = match from {
        None => templates::templates(to)?.iter().map(|table| table.sql.as_str()).collect(),
        Some(from) => STEPS
            .iter()
            .filter(|&&(version, _)| from < version && version <= to)
            .map(|&(_, sql)| sql)
            .collect(),
    };
    db.execute_batch(&format!("{STEP_SETTINGS}; SAVEPOINT migrate"))?;
    let outcome = scripts
        .into_iter()
        .try_for_each(|sql| db.execute_batch(&instantiate(sql, suffix, guid)))
        .and_then(|()| store_version(db, suffix, to));
    if outcome.is_err() {
        // A full disk has already rolled back, and then the first error is the one to report.
        let _ = db.execute_batch("ROLLBACK TO migrate");
    }
    let released = db.execute_batch("RELEASE migrate; PRAGMA legacy_alter_table = OFF");
    Ok(outcome.and(released)?)
}

/// Adds the `ext_*` tables, which capture and the importers fill, to a recording of any version.
pub fn create_extensions(db: &Connection, suffix: &str, guid: &str) -> Result<(), Error> {
    Ok(EXTENSIONS.iter().try_for_each(|sql| db.execute_batch(&instantiate(sql, suffix, guid)))?)
}

/// The steps use `{{uuid}}` only in quoted names and `{{guid}}` only in string literals.
fn instantiate(sql: &str, suffix: &str, guid: &str) -> String {
    let (suffix, guid) = (suffix.replace('"', "\"\""), guid.replace('\'', "''"));
    // Splitting first keeps a value that itself spells a placeholder from being expanded.
    let pieces: Vec<String> = sql.split("{{uuid}}").map(|piece| piece.replace("{{guid}}", &guid)).collect();
    pieces.join(&suffix)
}

fn store_version(db: &Connection, suffix: &str, version: SchemaVersion) -> rusqlite::Result<()> {
    let mut tags = vec![("schema_version", version.to_string())];
    if version > SchemaVersion::V3_0_0 {
        tags.extend([
            ("schema_version_major", version.major.to_string()),
            ("schema_version_minor", version.minor.to_string()),
            ("schema_version_patch", version.patch.to_string()),
        ]);
    }
    let table = instantiate(r#""rocpd_metadata{{uuid}}""#, suffix, "");
    for (tag, value) in &tags {
        if db.execute(&format!("UPDATE {table} SET value = ?2 WHERE tag = ?1"), (tag, value))? == 0 {
            db.execute(&format!("INSERT INTO {table} (tag, value) VALUES (?1, ?2)"), (tag, value))?;
        }
    }
    Ok(())
}
