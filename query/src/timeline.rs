//! When things happened: the bounds of a trace, and how many rows each table has.

use std::fmt;

use rayon::prelude::*;

use crate::trace::{Part, PartTable};
use crate::{Result, Trace};

/// From one time to another, both included, in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// The first instant.
    pub start: i64,
    /// The last instant.
    pub end: i64,
}

impl Span {
    /// Its length in nanoseconds.
    pub fn duration(self) -> i64 {
        self.end.saturating_sub(self.start)
    }

    /// The shortest span that covers both.
    #[inline]
    #[must_use]
    pub fn hull(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    pub(crate) fn overlaps(self, other: Self) -> bool {
        self.start <= other.end && other.start <= self.end
    }

    fn cover(spans: impl IntoIterator<Item = Self>) -> Option<Self> {
        spans.into_iter().reduce(Self::hull)
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} to {} ns", self.start, self.end)
    }
}

/// Whether a row's times are zero or reversed. Such rows are exported, but kept out of statistics.
#[inline]
pub fn is_suspect(start: i64, end: i64) -> bool {
    start <= 0 || end < start
}

/// What one chunk of a table holds. A time window skips the chunks that lie outside it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Zone {
    rows: u64,
    suspect_rows: u64,
    /// Covers the rows that are not suspect.
    sound: Option<Span>,
    /// Covers every time of every row.
    pub reach: Option<Span>,
}

/// The rows of one base table, over all recordings and whatever the window.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TableCensus {
    /// The table's name.
    pub table: &'static str,
    /// How many rows it has.
    pub rows: u64,
    /// How many of them are [suspect](is_suspect).
    pub suspect_rows: u64,
}

impl Trace {
    /// From the first record's start to the last one's end, whatever the window. Suspect rows do not count.
    pub fn bounds(&self) -> Result<Option<Span>> {
        let is_timed = |table: &PartTable| {
            table.base.table.time_columns().is_some() && table.base.table.name.starts_with("rocpd_")
        };
        Ok(Span::cover(self.survey(is_timed)?.into_iter().filter_map(|(_, zone)| zone.sound)))
    }

    /// Counts the rows of every base table.
    pub fn census(&self) -> Result<Vec<TableCensus>> {
        let zones = self.survey(|_| true)?;
        let count = |table: &'static rocpd_schema::Table| {
            let zones = || zones.iter().filter(|(name, _)| *name == table.name).map(|(_, zone)| zone);
            TableCensus {
                table: table.name,
                rows: zones().map(|zone| zone.rows).sum(),
                suspect_rows: zones().map(|zone| zone.suspect_rows).sum(),
            }
        };
        Ok(rocpd_schema::records::tables().map(count).collect())
    }

    fn survey(&self, wanted: impl Fn(&PartTable) -> bool) -> Result<Vec<(&'static str, Zone)>> {
        let tables: Vec<(&Part, &PartTable)> = self
            .parts
            .iter()
            .flat_map(|part| part.tables().iter().filter(|table| wanted(table)).map(|table| (&**part, table)))
            .collect();
        self.monitor().begin("surveying", tables.len() as u64);
        let zones: Vec<&[Zone]> =
            tables.par_iter().map(|&(part, table)| self.zones(part, table)).collect::<Result<_>>()?;
        let named = tables
            .iter()
            .zip(zones)
            .flat_map(|((_, table), zones)| zones.iter().map(|&zone| (table.base.table.name, zone)));
        Ok(named.collect())
    }

    fn zones<'a>(&self, part: &Part, table: &'a PartTable) -> Result<&'a [Zone]> {
        if let Some(zones) = table.zones.get() {
            return Ok(zones);
        }
        let chunks = part.chunks(table.base.table)?;
        let names = table.base.table.time_columns().map_or(Vec::new(), |(start, end)| vec![start, end]);
        let zone = |chunk| {
            self.monitor().check()?;
            let rows = part.read(table.base.table, chunk, &names)?;
            let mut zone = Zone { rows: rows.ids.len() as u64, ..Zone::default() };
            if let [starts, ends] = &rows.columns[..] {
                // A NULL reads as 0, which is suspect.
                let (starts, ends) = (starts.integers(), ends.integers());
                let spans =
                    || starts.values().iter().zip(ends.values()).map(|(&start, &end)| Span { start, end });
                zone.suspect_rows = spans().filter(|span| is_suspect(span.start, span.end)).count() as u64;
                zone.sound = Span::cover(spans().filter(|span| !is_suspect(span.start, span.end)));
                zone.reach = Span::cover(
                    spans().map(|Span { start, end }| Span { start: start.min(end), end: start.max(end) }),
                );
            }
            Ok(zone)
        };
        let zones = chunks.into_par_iter().map(zone).collect::<Result<Vec<_>>>()?;
        self.monitor().advance(1);
        Ok(table.zones.get_or_init(|| zones))
    }
}
