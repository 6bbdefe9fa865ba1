//! Keeps `ATTACH` from opening an input for writing.

use rocpd_schema::quote_identifier;
use rusqlite::Connection;

use crate::{FileIdentity, Trace};

/// Attaches again, read-only, any database that is an input. `ATTACH` is a statement of its own, so
/// doing this after each statement is early enough.
pub fn protect_inputs(db: &Connection, trace: &Trace) -> rusqlite::Result<()> {
    let attached: Vec<(String, String)> = db
        .prepare_cached("SELECT name, file FROM pragma_database_list WHERE file != ''")?
        .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?
        .collect::<Result<_, _>>()?;
    for (name, file) in attached {
        let Some(file) = FileIdentity::of(file) else { continue };
        if !db.is_readonly(name.as_str())?
            && let Some(input) =
                trace.inputs().into_iter().find(|input| FileIdentity::of(input.path()) == Some(file))
        {
            let name = quote_identifier(&name);
            db.execute_batch(&format!("DETACH {name}"))?;
            db.execute(&format!("ATTACH ? AS {name}"), [input.uri()])?;
        }
    }
    Ok(())
}
