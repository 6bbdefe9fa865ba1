//! Takes what identifies people and machines out of rows while they are copied, so that it never reaches the file.

mod names;
mod paths;
mod scrubber;

use std::sync::{Arc, Mutex, PoisonError};

use rocpd_query::Trace;
use rocpd_schema::{Table, quote_identifier};
use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;
use rusqlite::types::{Value, ValueRef};

use self::scrubber::Scrubber;
use crate::{Error, Result};

/// Columns in which the schema allows a few words in capitals, which a user of the same name must not spoil.
const KEYWORD_COLUMNS: [(&str, &str); 8] = [
    ("rocpd_info_agent", "type"),
    ("rocpd_info_pmc", "target_arch"),
    ("rocpd_info_pmc", "value_type"),
    ("rocpd_info_code_object", "storage_type"),
    ("rocpd_memory_allocate", "type"),
    ("rocpd_memory_allocate", "level"),
    ("ext_barrier", "role"),
    ("ext_barrier_dependency", "producer_kind"),
];

/// One for a whole trace, so that a machine or a path gets one stand-in in all recordings.
pub(crate) struct Redaction(Arc<Mutex<Scrubber>>);

impl Redaction {
    pub fn for_trace(trace: &Trace) -> Result<Self> {
        let scrubber = Scrubber::new(names::private_names(trace)?).map_err(Error::TooManyNames)?;
        Ok(Self(Arc::new(Mutex::new(scrubber))))
    }

    /// Defines the SQL functions that [`values`](Self::values) calls.
    pub fn install(&self, db: &Connection) -> rusqlite::Result<()> {
        self.define(db, "machine_number", |scrubber, value| match value {
            ValueRef::Integer(id) => Value::Integer(scrubber.machine_number(id)),
            _ => Value::Null,
        })?;
        self.define(db, "program_name", |scrubber, value| {
            map_text(value, |command| scrubber.program_name(command))
        })?;
        self.define(db, "file_name", |scrubber, value| map_text(value, |name| scrubber.file_name(name)))?;
        self.define(db, "withheld", |scrubber, value| map_text(value, |text| scrubber.withheld(text)))?;
        self.define(db, "scrubbed", |scrubber, value| map_text(value, |text| scrubber.cell(text)))
    }

    /// Whether redacting would leave `text` as it is.
    pub fn is_harmless(&self, text: &str) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).cell(text) == text
    }

    fn define(
        &self,
        db: &Connection,
        name: &str,
        apply: fn(&mut Scrubber, ValueRef<'_>) -> Value,
    ) -> rusqlite::Result<()> {
        let scrubber = Arc::clone(&self.0);
        db.create_scalar_function(
            name,
            1,
            FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DIRECTONLY,
            move |call| {
                Ok(apply(&mut scrubber.lock().unwrap_or_else(PoisonError::into_inner), call.get_raw(0)))
            },
        )
    }

    /// The SQL that gives the redacted value of each of `columns`.
    ///
    /// Any column can hold text, whatever its type, so all text is scrubbed that is not known to need otherwise.
    pub fn values(table: &Table, columns: &[String]) -> Vec<String> {
        let value = |column: &String| {
            let quoted = quote_identifier(column);
            match (table.name, column.as_str()) {
                // A node's id is a hash of its machine id.
                (_, "nid") => "machine_number(nid)".to_owned(),
                ("rocpd_info_node", "id" | "hash") => "machine_number(id)".to_owned(),
                ("rocpd_info_node", "machine_id") => "printf('%032d', machine_number(id))".to_owned(),
                ("rocpd_info_node", "hostname") => "'host-' || machine_number(id)".to_owned(),
                ("rocpd_info_node", "domain_name") => "'(none)'".to_owned(),
                // Its extdata is the tracer's settings, which are mostly paths.
                ("rocpd_info_process", "environment" | "extdata") => "'{}'".to_owned(),
                ("rocpd_info_process", "command") => "program_name(command)".to_owned(),
                // Writers repeat the product name here, but the schema leaves it to the user.
                ("rocpd_info_agent", "user_name") => "NULL".to_owned(),
                // The serial numbers of a GPU and of the group that it is linked to.
                ("rocpd_info_agent", "extdata") => {
                    "scrubbed(IIF(json_valid(extdata), json_remove(extdata, '$.uuid', '$.hive_id'), extdata))"
                        .to_owned()
                }
                ("ext_stack_frame", "file" | "module") => format!("file_name({quoted})"),
                // It is also in the names of the tables.
                (_, "guid") => quoted,
                place if KEYWORD_COLUMNS.contains(&place) => {
                    format!("IIF({quoted} GLOB '*[^A-Z]*', scrubbed({quoted}), {quoted})")
                }
                (_, name) => {
                    let function = if table.column(name).is_some() { "scrubbed" } else { "withheld" };
                    format!("IIF(typeof({quoted}) IN ('text', 'blob'), {function}({quoted}), {quoted})")
                }
            }
        };
        columns.iter().map(value).collect()
    }
}

fn map_text(value: ValueRef<'_>, change: impl FnOnce(&str) -> String) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => Value::Integer(number),
        ValueRef::Real(number) => Value::Real(number),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Value::Text(change(&String::from_utf8_lossy(bytes))),
    }
}
