//! The table `collectives`.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::Result;
use crate::model::vocabulary::Operation;
use crate::questions::ranks::joined::Joined;
use crate::questions::ranks::profile::Request;
use crate::questions::ranks::roster::Seat;
use crate::tables::{Column, Row, Rows};

pub struct CollectiveRow {
    part: u32,
    /// The ranks that were matched, as a JSON array.
    matched_ranks: Option<Arc<str>>,
}

impl CollectiveRow {
    fn seat<'a>(&self, job: &'a Joined) -> &'a Seat {
        &job.roster.members[job.roster.member(self.part)]
    }

    fn transfer_ns(&self, job: &Joined) -> i64 {
        job.roster.part(self.part).span().duration() - job.wait_ns(self.part)
    }

    /// A send's group is its two ranks, whatever communicator it uses.
    fn declared<'a, T>(&self, job: &'a Joined, of: impl Fn(&'a Request) -> Option<T>) -> Option<T> {
        let kind = job.roster.kind(self.part);
        of(kind.requests.first().filter(|_| !kind.operation.is_some_and(Operation::is_point_to_point))?)
    }

    fn group_size(&self, job: &Joined) -> Option<i64> {
        let matched = job.collectives.of(self.part).map(|id| job.collectives.parts(id).len() as i64);
        self.declared(job, |request| request.group_size).or(matched)
    }

    /// In gigabytes a second. It is unknown where the transfer may hold a wait for a rank that was not traced.
    fn bus_bandwidth(&self, job: &Joined) -> Option<f64> {
        let (kind, matched) =
            (job.roster.kind(self.part), job.collectives.parts(job.collectives.of(self.part)?).len());
        let transfer_ns = Some(self.transfer_ns(job))
            .filter(|&it| it > 0 && self.group_size(job) == Some(matched as i64))?;
        Some(kind.bytes()? as f64 * kind.operation?.bus_factor(matched as f64) / transfer_ns as f64)
    }
}

impl Row<Joined> for CollectiveRow {
    const TABLE: &'static str = "collectives";
    const DESCRIPTION: &'static str = "a rank's part in a collective, a send or a receive";
    const COLUMNS: &'static [Column<Joined, Self>] = &[
        Column::text("guid", |job, row| Some(&row.seat(job).it.rank.guid)),
        Column::integer("collective_id", |job, row| Some(job.collectives.of(row.part)? as i64)),
        Column::text("rank", |job, row| row.seat(job).label.as_deref()),
        Column::integer("gpu", |job, row| row.seat(job).it.rank.gpu),
        Column::text("group", |job, row| {
            row.declared(job, |it| it.members.as_deref()).or(row.matched_ranks.as_deref())
        }),
        Column::integer("group_size", |job, row| row.group_size(job)),
        Column::text("communicator", |job, row| job.roster.kind(row.part).communicator()),
        Column::text("matched_by", |job, row| {
            Some(job.collectives.evidence(job.collectives.of(row.part)?).as_str())
        }),
        Column::text("operation", |job, row| Some(job.roster.kind(row.part).operation?.as_str())),
        Column::integer("bytes", |job, row| job.roster.kind(row.part).bytes()),
        Column::text("name", |job, row| Some(&job.roster.kind(row.part).name)),
        Column::integer("dispatch_id", |job, row| Some(job.roster.part(row.part).dispatch_id)),
        Column::integer("correlation_id", |job, row| Some(job.roster.part(row.part).correlation)),
        Column::integer("stream_id", |job, row| Some(job.roster.kind(row.part).stream_id)),
        Column::integer("start", |job, row| Some(job.roster.part(row.part).start)),
        Column::integer("end", |job, row| Some(job.roster.part(row.part).end)),
        Column::integer("duration", |job, row| Some(job.roster.part(row.part).span().duration())),
        Column::integer("wait_ns", |job, row| Some(job.wait_ns(row.part))),
        Column::integer("transfer_ns", |job, row| Some(row.transfer_ns(job))),
        Column::integer("came_last", |job, row| {
            Some((job.last_arrival(job.collectives.of(row.part)?) == Some(row.part)).into())
        }),
        Column::real("bus_bandwidth_gbps", |job, row| row.bus_bandwidth(job)),
    ];

    fn all(job: &Arc<Joined>) -> Result<Rows<Self>> {
        let mut texts = FxHashMap::<Vec<u32>, Arc<str>>::default();
        let ranks_of = |id: usize| {
            let text = texts.entry(job.collectives.members(&job.roster, id)).or_insert_with_key(|members| {
                let label =
                    |&member: &u32| job.roster.members[member as usize].label.as_deref().unwrap_or("null");
                format!("[{}]", members.iter().map(label).collect::<Vec<_>>().join(",")).into()
            });
            Arc::clone(text)
        };
        let groups: Vec<Arc<str>> = (0..job.collectives.len()).map(ranks_of).collect();
        let (count, job) = (job.roster.parts.len() as u32, Arc::clone(job));
        let row = move |part| Self {
            part,
            matched_ranks: job.collectives.of(part).map(|id| Arc::clone(&groups[id])),
        };
        Ok(Box::new((0..count).map(row)))
    }
}
