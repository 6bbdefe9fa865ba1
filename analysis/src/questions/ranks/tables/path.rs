//! The table `job_path`.

use std::sync::Arc;

use crate::questions::ranks::joined::Joined;
use crate::questions::ranks::path::JobSegment;
use crate::questions::ranks::roster::Seat;
use crate::tables::{Column, Row, Rows};
use crate::{Job, Result};

pub struct JobPathRow {
    job: Arc<Joined>,
    seq: i64,
    it: JobSegment,
}

impl JobPathRow {
    fn seat(&self) -> &Seat {
        &self.job.roster.members[self.it.member]
    }
}

impl Row<Job> for JobPathRow {
    const TABLE: &'static str = "job_path";
    const DESCRIPTION: &'static str =
        "a segment of the critical path through all ranks, on the first rank's clock";
    const COLUMNS: &'static [Column<Job, Self>] = &[
        Column::text("guid", |_, row| Some(&row.seat().it.rank.guid)),
        Column::integer("seq", |_, row| Some(row.seq)),
        Column::text("rank", |_, row| row.seat().label.as_deref()),
        Column::text("kind", |_, row| Some(row.it.kind)),
        Column::text("name", |_, row| Some(&row.it.name)),
        Column::integer("dispatch_id", |_, row| row.it.dispatch_id),
        Column::integer("collective_id", |_, row| Some(row.it.collective? as i64)),
        Column::integer("start", |_, row| Some(row.it.span.start)),
        Column::integer("end", |_, row| Some(row.it.span.end)),
        Column::integer("duration", |_, row| Some(row.it.span.duration())),
    ];

    fn all(job: &Arc<Job>) -> Result<Rows<Self>> {
        let joined = job.joined()?;
        let segments = joined.path(job)?.into_iter().zip(0..);
        Ok(Box::new(segments.map(move |(it, seq)| Self { job: Arc::clone(&joined), seq, it })))
    }
}
