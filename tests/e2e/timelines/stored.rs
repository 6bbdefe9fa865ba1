//! What a database holds, read by SQLite from its base tables, to compare timelines with.

use std::path::Path;

use rusqlite::{Connection, OpenFlags};

use super::viewer::sorted;

/// A row that becomes a slice.
#[derive(Debug)]
pub struct Row {
    pub table: String,
    pub name: String,
    pub start: i64,
    pub end: i64,
    pub stack_id: i64,
}

const STRING: &str = "(SELECT string FROM rocpd_string# WHERE id = t.name_id)";
const MESSAGE: &str = "json_extract(e.extdata, '$.message')";

/// The rows of the first recording in the file.
pub fn rows(path: impl AsRef<Path>) -> Vec<Row> {
    let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).unwrap();
    let suffix =
        "SELECT substr(name, 13) FROM sqlite_master WHERE type = 'table' AND name GLOB 'rocpd_region*'";
    let suffix: String = db.query_row(suffix, [], |row| row.get(0)).unwrap();
    let span = "t.start, t.end";
    let tables = [
        ("region", format!("coalesce({MESSAGE}, {STRING})"), span),
        ("sample", MESSAGE.to_owned(), "t.timestamp, t.timestamp"),
        (
            "kernel_dispatch",
            "(SELECT display_name FROM rocpd_info_kernel_symbol# WHERE id = t.kernel_id)".into(),
            span,
        ),
        ("memory_copy", STRING.to_owned(), span),
        ("hip_event", STRING.to_owned(), span),
        ("graph_launch", "'[Graph Execution]'".to_owned(), span),
    ];
    let mut rows = Vec::new();
    for (table, name, times) in tables {
        if !db.table_exists(None, &*format!("rocpd_{table}{suffix}")).unwrap() {
            continue;
        }
        let sql = format!(
            "SELECT {name} AS label, {times}, e.stack_id FROM rocpd_{table}# t
             JOIN rocpd_event# e ON e.id = t.event_id WHERE label IS NOT NULL"
        );
        let read = |row: &rusqlite::Row<'_>| {
            let (name, start, end, stack_id) = row.try_into()?;
            Ok(Row { table: table.to_owned(), name, start, end, stack_id })
        };
        rows.extend(
            db.prepare(&sql.replace('#', &suffix)).unwrap().query_map([], read).unwrap().map(Result::unwrap),
        );
    }
    rows
}

/// The name, start and duration of each row, sorted.
pub fn spans<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Vec<(String, i64, i64)> {
    sorted(rows.into_iter().map(|row| (row.name.clone(), row.start, row.end - row.start)))
}
