//! Which rows of a recording a slice keeps: those in the cut, and then what belongs to them.

use std::collections::HashMap;
use std::sync::Arc;

use rocpd_query::{Excerpt, RowKind, Span};
use rocpd_schema::Table;
use rocpd_schema::records::*;
use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;

use crate::assembly::{SourceTable, Transfer};
use crate::error::Fault;

/// The work that a call hands to the GPU, which may run after the call's range has ended.
const LAUNCHED: [&Table; 5] =
    [KernelDispatch::TABLE, MemoryCopy::TABLE, GraphLaunch::TABLE, HipEvent::TABLE, Barrier::TABLE];

#[derive(Clone, Copy)]
pub(super) struct Cut {
    pub span: Span,
    pub overlapping: bool,
    /// Whether GPU work is also kept for having been launched by a call that is kept.
    pub follow_launches: bool,
    /// Whether the function of [`define_excerpt`] decides, in place of the span.
    pub is_excerpt: bool,
}

/// Defines `in_excerpt(table, start, end, id)`.
pub(super) fn define_excerpt(db: &Connection, excerpt: &Arc<Excerpt>) -> rusqlite::Result<()> {
    let excerpt = Arc::clone(excerpt);
    let kinds: HashMap<&str, RowKind> = tables().map(|table| (table.name, RowKind::of(table))).collect();
    db.create_scalar_function("in_excerpt", 4, FunctionFlags::SQLITE_DIRECTONLY, move |call| {
        let kind = call.get_raw(0).as_str().ok().and_then(|table| kinds.get(table).copied());
        let [start, end, id] = [1, 2, 3].map(|place| call.get_raw(place).as_i64().unwrap_or_default());
        Ok(excerpt.keeps(kind.unwrap_or(RowKind::OnHost), start, end, id))
    })
}

/// Passes each table to `copy` with the condition on its rows, and returns the number of timed rows kept.
pub(super) fn copy_selected(
    transfer: &Transfer<'_>,
    cut: Option<Cut>,
    copy: &mut impl FnMut(&SourceTable, Option<&str>) -> Result<usize, Fault>,
) -> Result<usize, Fault> {
    let mut tables: Vec<&SourceTable> = transfer.tables().iter().collect();
    tables.sort_by_key(|table| Role::of(table));
    let mut timed_rows = 0;
    for table in tables {
        let condition = cut.and_then(|cut| Selection { transfer, cut }.condition(table));
        let rows = copy(table, condition.as_deref())?;
        if matches!(Role::of(table), Role::Call | Role::Timed) {
            timed_rows += rows;
        }
    }
    Ok(timed_rows)
}

/// What decides about a table's rows. Each role looks at what was kept of the roles before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    /// Describes the run, and stays whole.
    Whole,
    Call,
    Timed,
    Event,
    /// Arguments and counter values, which follow their event.
    Detail,
    Dependency,
    /// Most of a small slice would be the symbols of kernels that it does not have.
    Symbol,
    String,
}

impl Role {
    fn of(table: &SourceTable) -> Self {
        match table.known {
            _ if table.is(Region::TABLE) => Self::Call,
            _ if table.is(Event::TABLE) => Self::Event,
            _ if table.is(BarrierDependency::TABLE) => Self::Dependency,
            _ if table.is(KernelSymbol::TABLE) => Self::Symbol,
            _ if table.is(InternedString::TABLE) => Self::String,
            _ if table.stored_name.starts_with("rocpd_info_") => Self::Whole,
            _ if time_columns(table).is_some() => Self::Timed,
            _ if table.has("event_id") => Self::Detail,
            _ => Self::Whole,
        }
    }
}

fn time_columns(table: &SourceTable) -> Option<(&'static str, &'static str)> {
    [("start", "end"), ("timestamp", "timestamp")]
        .into_iter()
        .find(|(start, end)| table.has(start) && table.has(end))
}

struct Selection<'a> {
    transfer: &'a Transfer<'a>,
    cut: Cut,
}

impl Selection<'_> {
    fn condition(&self, table: &SourceTable) -> Option<String> {
        match Role::of(table) {
            Role::Whole => None,
            Role::Call | Role::Timed => {
                let in_time = self.in_time(table)?;
                Some(
                    self.launched(table)
                        .map_or(in_time.clone(), |launched| format!("({in_time}) OR {launched}")),
                )
            }
            Role::Event => Some(format!("id IN ({})", self.references(|column| column == "event_id"))),
            Role::Detail => {
                let by_event = format!("event_id IN ({})", self.kept_ids(Event::TABLE));
                let by_sample = format!("sample_id IN ({})", self.kept_ids(Sample::TABLE));
                Some(if table.has("sample_id") {
                    format!("IIF(sample_id IS NULL, {by_event}, {by_sample})")
                } else {
                    by_event
                })
            }
            Role::Dependency => Some(format!("barrier_id IN ({})", self.kept_ids(Barrier::TABLE))),
            // There is no telling which of its columns a table outside the schema refers with.
            Role::Symbol | Role::String
                if self.transfer.tables().iter().any(|table| table.known.is_none()) =>
            {
                None
            }
            Role::Symbol => Some(format!("id IN ({})", self.references(|column| column == "kernel_id"))),
            Role::String => {
                let is_string = |column: &str| column.ends_with("name_id") || column == "category_id";
                Some(format!("id IN ({})", self.references(is_string)))
            }
        }
    }

    /// The same rule as [`TimeWindow::keeps`](rocpd_query::TimeWindow::keeps).
    fn in_time(&self, table: &SourceTable) -> Option<String> {
        let ((start, end), Span { start: from, end: to }) = (time_columns(table)?, self.cut.span);
        Some(if self.cut.is_excerpt {
            let (name, id) =
                (table.known.map_or("", |known| known.name), if table.has("id") { "id" } else { "0" });
            format!(r#"in_excerpt('{name}', {start}, "{end}", {id})"#)
        } else if self.cut.overlapping {
            format!(r#"{start} <= {to} AND "{end}" >= {from}"#)
        } else {
            format!(r#"{start} BETWEEN {from} AND {to} AND "{end}" BETWEEN {from} AND {to}"#)
        })
    }

    fn launched(&self, table: &SourceTable) -> Option<String> {
        if !self.cut.follow_launches || !LAUNCHED.iter().any(|launched| table.is(launched)) {
            return None;
        }
        let events = self.transfer.table(Event::TABLE)?.source();
        let calls = self.transfer.table(Region::TABLE)?.target();
        let stacks = format!(
            "SELECT stack_id FROM {events} WHERE id IN (SELECT event_id FROM {calls}) AND stack_id != 0"
        );
        Some(if table.has("event_id") {
            format!("event_id IN (SELECT id FROM {events} WHERE stack_id IN ({stacks}))")
        } else {
            format!("stack_id IN ({stacks})")
        })
    }

    /// A query for the values in such columns, among the rows kept so far.
    fn references(&self, is_reference: impl Fn(&str) -> bool) -> String {
        let mut selects = vec![NOTHING.to_owned()];
        for table in self.transfer.tables() {
            let columns = table.columns.iter().filter(|column| is_reference(column));
            let select = |column: &String| {
                format!("SELECT {} FROM {}", rocpd_schema::quote_identifier(column), table.target())
            };
            selects.extend(columns.map(select));
        }
        selects.join(" UNION ALL ")
    }

    fn kept_ids(&self, table: &Table) -> String {
        self.transfer
            .table(table)
            .map_or(NOTHING.to_owned(), |table| format!("SELECT id FROM {}", table.target()))
    }
}

const NOTHING: &str = "SELECT NULL WHERE 0";
