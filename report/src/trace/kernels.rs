//! The table of kernels.

use rocpd_convert::screen;
use rocpd_query::{ShortNames, demangle};
use serde::Serialize;

use super::activity::{Activity, Name, TrackKind};

/// What the tables of one page may take, as HTML.
const PAGE_BYTES: usize = 2 << 20;
const BYTES_PER_ROW: usize = 1000;
/// An escaped character takes up to this many bytes.
const ESCAPE_BYTES: usize = 6;
const MOST_NAME_CHARACTERS: usize = 8192;

#[derive(Serialize)]
pub struct KernelTable {
    /// With the most time first.
    rows: Vec<Row>,
    total_ns: f64,
    /// The kernels that there is no room for, and their time.
    unlisted: usize,
    unlisted_ns: f64,
}

#[derive(Serialize)]
struct Row {
    short_name: String,
    /// Demangled, and cut if it is very long.
    name: String,
    calls: usize,
    total_ns: f64,
    /// Its time on the critical path.
    critical_ns: f64,
    min_ns: i64,
    median_ns: i64,
    max_ns: i64,
}

impl KernelTable {
    /// `sections` is the number of tables that share the page.
    pub fn of(activity: &Activity, names: &ShortNames, sections: usize) -> Self {
        let mut calls = vec![(Vec::new(), 0.0); activity.names.len()];
        activity.items(TrackKind::Queue).for_each(|item| calls[item.name as usize].0.push(item.duration()));
        activity
            .items(TrackKind::Path)
            .for_each(|item| calls[item.name as usize].1 += item.duration() as f64);
        let row = |((mut durations, critical_ns), name): ((Vec<i64>, f64), &Name)| {
            let (&min_ns, &max_ns, calls) =
                (durations.iter().min()?, durations.iter().max()?, durations.len());
            let total_ns = durations.iter().map(|&duration| duration as f64).sum();
            let median_ns = *durations.select_nth_unstable(calls / 2).1;
            let short_name = names.get(&name.text).into_owned();
            let name = screen::abbreviate(&demangle(&name.text), MOST_NAME_CHARACTERS);
            Some(Row { short_name, name, calls, total_ns, critical_ns, min_ns, median_ns, max_ns })
        };
        let mut rows: Vec<Row> = calls.into_iter().zip(&activity.names).filter_map(row).collect();
        rows.sort_by(|a, b| b.total_ns.total_cmp(&a.total_ns));
        let total = |rows: &[Row]| rows.iter().map(|row| row.total_ns).sum();
        let total_ns = total(&rows);
        let mut bytes = 0;
        let fitting = rows.iter().take_while(|row| {
            bytes += BYTES_PER_ROW
                + row.name.len()
                + ESCAPE_BYTES * row.name.matches(['<', '>', '&', '"', '\'', '/']).count();
            bytes <= PAGE_BYTES / sections
        });
        let unlisted = rows.split_off(fitting.count());
        Self { rows, total_ns, unlisted: unlisted.len(), unlisted_ns: total(&unlisted) }
    }
}
