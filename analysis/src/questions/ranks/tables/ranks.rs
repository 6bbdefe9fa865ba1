//! The table `ranks`.

use std::sync::Arc;

use arrow_array::RecordBatch;

use crate::tables::{Column, Row, Rows, one_batch};
use crate::{Job, Rank, Ranks, Result};

pub struct RankRow {
    rank: Rank,
    is_straggler: bool,
}

impl RankRow {
    const fn columns<C>() -> [Column<C, Self>; 22] {
        [
            Column::text("guid", |_, row| Some(&row.rank.guid)),
            Column::text("rank", |_, row| row.rank.rank.as_deref()),
            Column::text("hostname", |_, row| row.rank.hostname.as_deref()),
            Column::integer("pid", |_, row| row.rank.pid),
            Column::integer("gpu", |_, row| row.rank.gpu),
            Column::integer("elapsed_ns", |_, row| Some(row.rank.elapsed_ns)),
            Column::integer("steps", |_, row| Some(row.rank.steps as i64)),
            Column::integer("step_ns", |_, row| row.rank.step_ns),
            Column::integer("busy_ns", |_, row| Some(row.rank.busy_ns)),
            Column::integer("collectives", |_, row| Some(row.rank.collectives as i64)),
            Column::integer("collective_ns", |_, row| Some(row.rank.collective_ns)),
            Column::integer("waiting_ns", |_, row| Some(row.rank.waiting_ns)),
            Column::integer("last_arrivals", |_, row| Some(row.rank.last_arrivals as i64)),
            Column::integer("caused_wait_ns", |_, row| Some(row.rank.caused_wait_ns)),
            Column::integer("straggler", |_, row| Some(row.is_straggler.into())),
            Column::integer("clock_offset_ns", |_, row| row.rank.clock_offset_ns),
            Column::integer("clock_error_ns", |_, row| row.rank.clock_error_ns),
            Column::integer("clock_drift_ppb", |_, row| row.rank.clock_drift_ppb),
            Column::integer("compute_ns", |_, row| Some(row.rank.compute_ns)),
            Column::integer("critical_ns", |_, row| Some(row.rank.critical_ns)),
            Column::integer("late_end_ns", |_, row| Some(row.rank.late_end_ns)),
            Column::integer("unmatched", |_, row| Some(row.rank.unmatched as i64)),
        ]
    }
}

impl Row<Job> for RankRow {
    const TABLE: &'static str = "ranks";
    const DESCRIPTION: &'static str = "a GPU of a recording, and how it waited for the others or they for it";
    const COLUMNS: &'static [Column<Job, Self>] = &Self::columns();

    fn all(job: &Arc<Job>) -> Result<Rows<Self>> {
        Ok(Box::new(job.ranks(None)?.rows().into_iter()))
    }
}

impl Ranks {
    /// A row for each rank.
    pub fn table(&self) -> Result<RecordBatch> {
        one_batch(&RankRow::columns(), &(), &self.rows())
    }

    fn rows(&self) -> Vec<RankRow> {
        let row = |(place, rank): (usize, &Rank)| RankRow {
            rank: rank.clone(),
            is_straggler: Some(place) == self.straggler,
        };
        self.ranks.iter().enumerate().map(row).collect()
    }
}
