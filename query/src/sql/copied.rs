//! Tables that no scan can give whole: those that this release does not know, and those with columns that it does not.
//!
//! Nothing says what their values are, so SQLite reads them, into a table of the session when a statement first needs it.

use std::collections::BTreeMap;
use std::sync::Arc;

use rocpd_schema::{StoredColumn, quote_identifier, records};
use rusqlite::Connection;

use super::namespace::SOURCE_ENDING;
use super::plain_error;
use crate::trace::Part;
use crate::{Result, RowKind, Trace};

/// Rows between two looks at whether the query was cancelled.
const CANCEL_INTERVAL: usize = 10_000;

pub struct CopiedTable<'a> {
    pub name: String,
    trace: &'a Trace,
    members: Vec<Member<'a>>,
}

/// The table in one recording.
struct Member<'a> {
    part: &'a Part,
    name: &'a str,
    columns: &'a [StoredColumn],
}

impl<'a> CopiedTable<'a> {
    /// The unknown tables, each under its name without a suffix.
    pub fn all(trace: &'a Trace) -> impl Iterator<Item = Self> {
        let mut members: BTreeMap<String, Vec<Member<'a>>> = BTreeMap::new();
        for part in trace.parts.iter() {
            for table in &part.recording().other_tables {
                let member = Member { part, name: &table.name, columns: &table.columns };
                members
                    .entry(table.stem.as_ref().unwrap_or(&table.name).to_ascii_lowercase())
                    .or_default()
                    .push(member);
            }
        }
        members.into_iter().map(move |(name, members)| Self { name, trace, members })
    }

    /// The base table of this name, if a recording has added columns to it.
    pub fn widened(trace: &'a Trace, name: &str) -> Option<Self> {
        let table = records::tables().find(|table| table.name == name)?;
        let member = |part: &'a Arc<Part>| {
            let stored = part.recording().stored(table)?;
            Some(Member { part, name: &stored.name, columns: &stored.columns })
        };
        let members: Vec<_> = trace.parts.iter().filter_map(member).collect();
        let mut columns = members.iter().flat_map(|member| member.columns);
        columns.any(|column| table.column(&column.name).is_none()).then(|| Self {
            name: name.to_owned(),
            trace,
            members,
        })
    }

    /// One of either kind, or an unknown table of one recording by its name in the file.
    pub fn named(trace: &'a Trace, name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        if trace.find(&name).is_ok() {
            return Self::widened(trace, &name);
        }
        Self::all(trace).find_map(|mut table| {
            table.members.retain(|member| table.name == name || member.name.eq_ignore_ascii_case(&name));
            (!table.members.is_empty()).then(|| Self { name: name.clone(), ..table })
        })
    }

    /// How SQL refers to the table that holds the rows.
    pub fn source(&self) -> String {
        quote_identifier(&format!("{}{SOURCE_ENDING}", self.name))
    }

    /// Makes that table, without rows.
    pub fn create(&self, db: &Connection) -> rusqlite::Result<()> {
        let known = records::tables().filter(|table| table.name == self.name).flat_map(|table| table.columns);
        let stored = self.members.iter().flat_map(|member| member.columns);
        let mut columns: Vec<(&str, &str)> =
            known.map(|column| (column.name, column.kind.sql_name())).collect();
        for column in stored {
            if columns.iter().all(|&(name, _)| name != column.name) {
                columns.push((&column.name, &column.declared_type));
            }
        }
        let declare = |&(name, declared): &(&str, &str)| match declared {
            "" => quote_identifier(name),
            _ => format!("{} {}", quote_identifier(name), quote_identifier(declared)),
        };
        let columns: Vec<String> = columns.iter().map(declare).collect();
        db.execute_batch(&format!(
            "CREATE TABLE IF NOT EXISTS main.{} ({})",
            self.source(),
            columns.join(", ")
        ))
    }

    /// Copies the rows in the trace's window, unless they are there. A script's `ROLLBACK` may have taken them back.
    pub fn fill(&self, db: &Connection) -> Result<()> {
        let has_rows = format!("SELECT EXISTS (SELECT 1 FROM main.{})", self.source());
        if db.query_row(&has_rows, [], |row| row.get(0)).map_err(plain_error)? {
            return Ok(());
        }
        db.execute_batch("SAVEPOINT filling").map_err(plain_error)?;
        let filled = self.members.iter().try_for_each(|member| self.copy(member, db));
        let ended = db.execute_batch(if filled.is_ok() {
            "RELEASE filling"
        } else {
            "ROLLBACK TO filling; RELEASE filling"
        });
        filled.and(ended.map_err(plain_error))
    }

    fn copy(&self, member: &Member<'_>, db: &Connection) -> Result<()> {
        let unreadable = |error: rusqlite::Error| member.part.input.blame(error.into());
        let names: Vec<String> = member.columns.iter().map(|column| quote_identifier(&column.name)).collect();
        let (list, places) = (names.join(", "), vec!["?"; names.len()].join(", "));
        let input = member.part.input.connect()?;
        let mut select = input
            .prepare(&format!("SELECT {list} FROM {}", quote_identifier(member.name)))
            .map_err(unreadable)?;
        let mut insert = db
            .prepare(&format!("INSERT INTO main.{} ({list}) VALUES ({places})", self.source()))
            .map_err(plain_error)?;
        let window = self.trace.window().zip(self.time_columns(member));
        let excerpt = self.trace.excerpt(&member.part.recording().guid);
        let kind =
            records::tables().find(|table| table.name == self.name).map_or(RowKind::OnHost, RowKind::of);
        let id = member.columns.iter().position(|column| column.name == "id");
        let (mut rows, mut count) = (select.raw_query(), 0);
        while let Some(row) = rows.next().map_err(unreadable)? {
            if count % CANCEL_INTERVAL == 0 {
                self.trace.monitor().check()?;
            }
            count += 1;
            let is_kept = window.is_none_or(|(window, (start, end))| {
                let number = |place: usize| row.get(place).unwrap_or(0);
                match excerpt {
                    Some(excerpt) => excerpt.keeps(kind, number(start), number(end), id.map_or(0, number)),
                    None => window.keeps(number(start), number(end)),
                }
            });
            if is_kept {
                (0..names.len())
                    .try_for_each(|place| insert.raw_bind_parameter(place + 1, row.get_ref(place)?))
                    .and_then(|()| insert.raw_execute())
                    .map_err(plain_error)?;
            }
        }
        Ok(())
    }

    /// The places of a row's start and end, if its rows happen at a time.
    fn time_columns(&self, member: &Member<'_>) -> Option<(usize, usize)> {
        let place = |name: &str| member.columns.iter().position(|column| column.name == name);
        let times = place("start").zip(place("end")).or(place("timestamp").map(|place| (place, place)));
        times.filter(|_| !self.name.starts_with("rocpd_info_"))
    }
}
