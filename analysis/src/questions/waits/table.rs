//! The table `dependencies`.

use std::sync::Arc;

use crate::ids::*;
use crate::model::program::Dependency;
use crate::tables::{Column, Row, Rows};
use crate::{Analysis, Result};

pub struct DependencyRow {
    it: Dependency,
    is_critical: bool,
}

impl DependencyRow {
    /// The correlation id and the thread of what waited.
    fn origin(&self, analysis: &Analysis) -> Option<(i64, ThreadId)> {
        let barrier = self.it.barrier.map(|barrier| &analysis.records().barriers[barrier]);
        let of_call = analysis.call_at(self.it.call).map(|call| (call.correlation, call.thread));
        of_call.or(barrier.map(|barrier| (barrier.correlation, barrier.thread)))
    }
}

impl Row for DependencyRow {
    const TABLE: &'static str = "dependencies";
    const DESCRIPTION: &'static str = "a wait across streams, queues, or host and GPU";
    const COLUMNS: &'static [Column<Analysis, Self>] = &[
        Column::text("guid", |a, _| Some(a.guid())),
        Column::text("kind", |_, row| Some(row.it.kind.as_str())),
        Column::text("evidence", |_, row| Some(row.it.evidence.as_str())),
        Column::text("wait_name", |a, row| Some(a.records().call_name(row.it.call?))),
        Column::integer("wait_correlation_id", |a, row| Some(row.origin(a)?.0).filter(|&id| id != 0)),
        Column::integer("record_correlation_id", |a, row| Some(a.call_at(row.it.record)?.correlation)),
        Column::integer("event_handle", |a, row| Some(a.records().handles[a.call_at(row.it.call)?.event?])),
        Column::integer("tid", |a, row| a.tid(Some(row.origin(a)?.1))),
        Column::integer("wait_start", |_, row| Some(row.it.enqueue)),
        Column::integer("source_queue_id", |a, row| a.records().queue_id(row.it.source_queue)),
        Column::integer("queue_id", |a, row| a.records().queue_id(row.it.queue)),
        Column::integer("source_stream_id", |a, row| a.program.stream_id(row.it.source_stream)),
        Column::integer("stream_id", |a, row| a.program.stream_id(row.it.stream)),
        Column::text("producer_kind", |a, row| a.kind_of(row.it.producer)),
        Column::integer("producer_id", |a, row| Some(a.work_at(row.it.producer)?.row)),
        Column::integer("producer_dispatch_id", |a, row| a.work_at(row.it.producer)?.dispatch_id()),
        Column::text("producer_name", |a, row| Some(a.records().work_name(row.it.producer?))),
        Column::integer("producer_start", |a, row| Some(a.work_at(row.it.producer)?.start)),
        Column::integer("producer_end", |a, row| Some(a.work_at(row.it.producer)?.end)),
        Column::text("consumer_kind", |a, row| a.kind_of(row.it.consumer)),
        Column::integer("consumer_id", |a, row| Some(a.work_at(row.it.consumer)?.row)),
        Column::integer("consumer_dispatch_id", |a, row| a.work_at(row.it.consumer)?.dispatch_id()),
        Column::text("consumer_name", |a, row| Some(a.records().work_name(row.it.consumer?))),
        Column::integer("consumer_start", |a, row| Some(a.work_at(row.it.consumer)?.start)),
        Column::integer("consumer_end", |a, row| Some(a.work_at(row.it.consumer)?.end)),
        Column::integer("stall_ns", |_, row| Some(row.it.stall_ns)),
        Column::integer("critical", |_, row| Some(row.is_critical.into())),
    ];

    fn all(analysis: &Arc<Analysis>) -> Result<Rows<Self>> {
        let (critical, analysis) = (analysis.critical_dependencies(), Arc::clone(analysis));
        let row = move |(at, is_critical): (usize, bool)| Self {
            it: analysis.program.dependencies[at].clone(),
            is_critical,
        };
        Ok(Box::new(critical.into_iter().enumerate().map(row)))
    }
}
