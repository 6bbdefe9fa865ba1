//! Which rows of a recording a slice keeps: those in the cut, what belongs to them, and all that these refer to.
//!
//! A table's role follows from its columns, so that tables of later versions are cut like today's. One that
//! fits no role stays whole.

use std::collections::HashMap;
use std::sync::Arc;

use rocpd_query::{Excerpt, RowKind, Span};
use rocpd_schema::records::*;
use rocpd_schema::{Table, quote_identifier};
use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;

use super::references::refers;
use crate::assembly::{SourceTable, Transfer};
use crate::error::Fault;

/// The work that a call hands to the GPU, which may run after the call's range has ended.
const LAUNCHED: [&Table; 5] =
    [KernelDispatch::TABLE, MemoryCopy::TABLE, GraphLaunch::TABLE, HipEvent::TABLE, Barrier::TABLE];
/// Tables that say more about the call, or the work, that has their `stack_id`.
const OF_CALLS: [&str; 2] = ["ext_collective", "ext_call_stack"];
/// Tables whose rows matter only to those that refer to them. Most of a small slice would be the
/// symbols of kernels that it does not have.
const POOLS: [&str; 3] = ["rocpd_string", "rocpd_info_kernel_symbol", "ext_stack_frame"];
/// The columns by which a row without times belongs to another, the one that decides first.
const OWNERS: [&str; 4] = ["sample_id", "event_id", "barrier_id", "region_id"];
const NOTHING: &str = "SELECT NULL WHERE 0";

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

/// Passes tables to `copy` with a condition on their rows, and returns the number of timed rows kept.
/// A table may come again, with further rows.
pub(super) fn copy_selected(
    transfer: &Transfer<'_>,
    cut: Option<Cut>,
    copy: &mut impl FnMut(&SourceTable, Option<&str>) -> Result<usize, Fault>,
) -> Result<usize, Fault> {
    let mut tables: Vec<(Role, &SourceTable)> =
        transfer.tables().iter().map(|table| (Role::of(table, transfer.tables()), table)).collect();
    tables.sort_by_key(|&(role, _)| role);
    let selection = cut.map(|cut| Selection { transfer, cut, tables: &tables });
    let mut timed_rows = 0;
    for &(role, table) in &tables {
        let condition = selection.as_ref().and_then(|selection| selection.condition(role, table));
        let rows = copy(table, condition.as_deref())?;
        if matches!(role, Role::Call | Role::Timed) {
            timed_rows += rows;
        }
    }
    let Some(selection) = selection else { return Ok(timed_rows) };
    // What is added for a reference, such as the parent of an operator, has references of its own.
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for &(_, table) in tables.iter().filter(|(role, _)| *role != Role::Whole) {
            if let Some(condition) = selection.referred_to(table) {
                has_grown |= copy(table, Some(&condition))? > 0;
            }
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
    /// Follows the row that it belongs to, as arguments and counter values follow their event.
    Detail,
    OfCall,
    Pool,
}

impl Role {
    fn of(table: &SourceTable, all: &[SourceTable]) -> Self {
        let is_one_of = |names: &[&str]| names.iter().any(|name| table.is_named(name));
        match table.known {
            _ if table.is(Region::TABLE) => Self::Call,
            _ if table.is(Event::TABLE) => Self::Event,
            // There is no telling which of its columns a table outside the schema refers with.
            _ if is_one_of(&POOLS) && all.iter().all(|table| table.known.is_some()) => Self::Pool,
            _ if table.stored_name.to_ascii_lowercase().starts_with("rocpd_info_") => Self::Whole,
            _ if time_columns(table).is_some() => Self::Timed,
            _ if is_one_of(&OF_CALLS) => Self::OfCall,
            _ if owners(table, all).next().is_some() => Self::Detail,
            _ => Self::Whole,
        }
    }
}

fn time_columns(table: &SourceTable) -> Option<(&'static str, &'static str)> {
    [("start", "end"), ("timestamp", "timestamp")]
        .into_iter()
        .find(|(start, end)| table.has(start) && table.has(end))
}

fn owners<'a>(
    table: &'a SourceTable,
    all: &'a [SourceTable],
) -> impl Iterator<Item = (&'static str, &'a SourceTable)> {
    let columns = OWNERS.into_iter().filter(|column| table.has(column));
    columns.filter_map(move |column| Some((column, all.iter().find(|owner| refers(table, column, owner))?)))
}

struct Selection<'a> {
    transfer: &'a Transfer<'a>,
    cut: Cut,
    tables: &'a [(Role, &'a SourceTable)],
}

impl Selection<'_> {
    fn condition(&self, role: Role, table: &SourceTable) -> Option<String> {
        match role {
            Role::Whole => None,
            Role::Call | Role::Timed => {
                let in_time = self.in_time(table)?;
                Some(
                    self.launched(table)
                        .map_or(in_time.clone(), |launched| format!("({in_time}) OR {launched}")),
                )
            }
            Role::Event | Role::Pool => Some(self.referred_to(table).unwrap_or("0".to_owned())),
            Role::Detail => {
                let case = |(column, owner): (&str, &SourceTable)| {
                    format!("WHEN {column} IS NOT NULL THEN {column} IN (SELECT id FROM {}) ", owner.target())
                };
                Some(format!(
                    "CASE {}END",
                    owners(table, self.transfer.tables()).map(case).collect::<String>()
                ))
            }
            Role::OfCall => {
                let holders =
                    self.tables.iter().filter(|(role, table)| *role < Role::OfCall && table.has("stack_id"));
                let selects =
                    holders.map(|(_, table)| format!(" UNION ALL SELECT stack_id FROM {}", table.target()));
                Some(format!("stack_id IN ({NOTHING}{})", selects.collect::<String>()))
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

    /// The rows of `table` that are not kept yet although kept rows refer to them, with their ancestors.
    /// `None` if no column refers to it.
    fn referred_to(&self, table: &SourceTable) -> Option<String> {
        let (source, target) = (table.source(), table.target());
        let (mut kept, mut ancestors) = (Vec::new(), Vec::new());
        for &(role, from) in self.tables {
            // Such a row is kept only if its owner is.
            let owner = owners(from, self.transfer.tables()).next().filter(|_| role == Role::Detail);
            let columns =
                from.columns.iter().filter(|&column| owner.is_none_or(|(owner, _)| owner != column));
            for column in
                columns.filter(|column| refers(from, column, table)).map(|column| quote_identifier(column))
            {
                kept.push(format!("SELECT {column} FROM {}", from.target()));
                if std::ptr::eq(from, table) {
                    ancestors
                        .push(format!("SELECT child.{column} FROM wanted JOIN {source} AS child USING (id)"));
                }
            }
        }
        (table.has("id") && !kept.is_empty()).then(|| {
            format!(
                "id IN (WITH RECURSIVE wanted (id) AS ({}{}) SELECT id FROM wanted)
                 AND id NOT IN (SELECT id FROM {target} WHERE id IS NOT NULL)",
                kept.join(" UNION ALL "),
                ancestors.iter().map(|select| format!(" UNION {select}")).collect::<String>()
            )
        })
    }
}
