//! The table `rank_steps`.

use std::sync::Arc;

use rocpd_query::Span;

use crate::questions::ranks::joined::Joined;
use crate::tables::{Column, Row, Rows};
use crate::{Result, TimeSplit};

pub struct RankStepRow {
    member: usize,
    /// Its number among the rank's own.
    step: Option<u64>,
    span: Span,
    split: TimeSplit,
}

impl Row<Joined> for RankStepRow {
    const TABLE: &'static str = "rank_steps";
    const DESCRIPTION: &'static str =
        "a step of a rank, split into compute, transfer, waiting, bubbles and idle time";
    const COLUMNS: &'static [Column<Joined, Self>] = &[
        Column::text("guid", |job, row| Some(&job.roster.members[row.member].it.rank.guid)),
        Column::text("rank", |job, row| job.roster.members[row.member].label.as_deref()),
        Column::integer("gpu", |job, row| job.roster.members[row.member].it.rank.gpu),
        Column::integer("step", |_, row| Some(row.step? as i64)),
        Column::integer("start", |_, row| Some(row.span.start)),
        Column::integer("end", |_, row| Some(row.span.end)),
        Column::integer("duration", |_, row| Some(row.split.total_ns())),
        Column::integer("compute_ns", |_, row| Some(row.split.compute_ns)),
        Column::integer("transfer_ns", |_, row| Some(row.split.transfer_ns)),
        Column::integer("waiting_ns", |_, row| Some(row.split.waiting_ns)),
        Column::integer("bubble_ns", |_, row| Some(row.split.bubble_ns)),
        Column::integer("idle_ns", |_, row| Some(row.split.idle_ns)),
    ];

    fn all(job: &Arc<Joined>) -> Result<Rows<Self>> {
        let (count, job) = (job.roster.members.len(), Arc::clone(job));
        let of_member = move |member: usize| {
            let own = &job.roster.members[member].it;
            let warm_up = own.rank.steps.checked_sub(own.periods.len() as u64);
            let periods =
                own.periods.iter().zip(job.splits(member)).zip(0..).filter(|_| own.rank.gpu.is_some());
            let rows = periods.map(|((period, split), nth)| Self {
                member,
                step: warm_up.map(|steps| steps + nth),
                span: job.clock(member).align_span(period.span),
                split,
            });
            rows.collect::<Vec<_>>()
        };
        Ok(Box::new((0..count).flat_map(of_member)))
    }
}
