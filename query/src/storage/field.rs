//! A column as it lies in a row, and the value that it has in rows that are older than it.

use std::sync::OnceLock;

use rocpd_schema::{Kind, StoredColumn, quote_identifier};
use rusqlite::Connection;
use rusqlite::types::Value;

#[derive(Debug)]
pub struct Field {
    pub column: StoredColumn,
    /// Its place in a row.
    pub position: usize,
    pub kind: Kind,
    default: OnceLock<Value>,
}

impl Field {
    pub fn new(column: &StoredColumn, position: usize, kind: Kind) -> Self {
        Self { column: column.clone(), position, kind, default: OnceLock::new() }
    }

    /// What a row that ends before this column reads as. A default that is no constant gives NULL, as in SQLite.
    pub fn default(&self) -> &Value {
        self.default.get_or_init(|| {
            // SQLite reports a default without the parentheses that an expression needs.
            let spellings = self.column.default.iter().flat_map(|sql| [sql.clone(), format!("({sql})")]);
            spellings.filter_map(|sql| self.ask_sqlite(&sql).ok()).next().unwrap_or(Value::Null)
        })
    }

    /// Adds such a column to a table of one row, and reads it. SQLite refuses that for a default that calls anything.
    fn ask_sqlite(&self, default: &str) -> rusqlite::Result<Value> {
        let declared = &self.column.declared_type;
        let declared = if declared.is_empty() { String::new() } else { quote_identifier(declared) };
        let db = Connection::open_in_memory()?;
        db.execute_batch("CREATE TABLE probe AS SELECT 0")?;
        db.execute(&format!("ALTER TABLE probe ADD COLUMN added {declared} DEFAULT {default}"), [])?;
        db.query_row("SELECT added FROM probe", [], |row| row.get(0))
    }
}
