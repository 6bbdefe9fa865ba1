//! Where the work came from, and how it fills the GPU: the tables `operator_tree` and `occupancy`.

use std::cmp::Reverse;
use std::sync::Arc;

use rocpd_analysis::Analysis;
use serde::Serialize;

use super::places::Places;
use super::room::Room;
use super::rows::Row;
use crate::Result;

/// The rest of a long table is for SQL.
const MOST_ROWS: usize = 300;
/// An operator is listed if the heaviest has at most this many times its time.
const NOTABLE_ONE_IN: i64 = 2000;

#[derive(Serialize)]
pub struct Table {
    rows: Vec<Row>,
    /// How many lighter rows there is no room for.
    unlisted: usize,
    /// What the trace lacks to fill it, and how to record that.
    lacks: Vec<String>,
}

/// The heaviest nodes, each followed by its children. None outweighs its parent, so they make a tree too.
pub fn operators(analysis: &Arc<Analysis>, places: &Places<'_>, room: Room) -> Result<Table> {
    const TABLE: &str = "operator_tree";
    let (mut rows, mut best) = (Row::all(analysis, TABLE)?, places.of_operators());
    for row in rows.iter_mut().rev() {
        let Some(&own) = row.integer("id").and_then(|id| best.get(&id)) else { continue };
        row.place = Some(own.1);
        if let Some(parent) = row.integer("parent_id") {
            let known = best.entry(parent).or_insert(own);
            *known = std::cmp::max_by_key(*known, own, |it| it.0);
        }
    }
    let mut rows: Vec<(usize, Row)> = rows.into_iter().enumerate().collect();
    let weight = |(_, row): &(usize, Row)| row.integer("gpu_ns").max(row.integer("critical_ns")).unwrap_or(0);
    rows.sort_by_key(|row| Reverse(weight(row)));
    let notable = rows.partition_point(|row| weight(row) >= weight(&rows[0]) / NOTABLE_ONE_IN);
    let unlisted = rows.drain(notable.min(room.rows()).min(MOST_ROWS)..).count();
    rows.sort_by_key(|&(place, _)| place);
    Ok(Table {
        rows: rows.into_iter().map(|(_, row)| row).collect(),
        unlisted,
        lacks: analysis.lacks(TABLE)?,
    })
}

/// The launches with the most time on the critical path.
pub fn occupancy(analysis: &Arc<Analysis>, places: &Places<'_>, room: Room) -> Result<Table> {
    const TABLE: &str = "occupancy";
    let mut rows = Row::all(analysis, TABLE)?;
    rows.sort_by_key(|row| Reverse((row.integer("critical_ns"), row.integer("total_ns"))));
    let fitting = room.shared_by(2).kernel_rows(rows.iter().take(MOST_ROWS).map(|row| row.text("name")));
    let unlisted = rows.drain(fitting..).count();
    for row in &mut rows {
        let mean_ns =
            row.integer("total_ns").zip(row.integer("dispatches")).and_then(|(a, b)| a.checked_div(b));
        row.place = mean_ns.and_then(|mean_ns| places.of_kernel(row.text("name"), mean_ns));
    }
    Ok(Table { rows, unlisted, lacks: analysis.lacks(TABLE)? })
}
