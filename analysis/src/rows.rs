//! The columns and the rows of each analysis table.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::Analysis;
use crate::idle::Gap;
use crate::ids::*;
use crate::path::Segment;
use crate::program::Dependency;
use crate::ranges::Projection;
use crate::records::{Call, Range, Work};
use crate::steps::family;
use crate::table::Column;

pub type Rows<R> = Box<dyn Iterator<Item = R> + Send>;

/// A row of one of the tables.
pub trait Row: Sized + Send + 'static {
    const TABLE: &'static str;
    const DESCRIPTION: &'static str;
    const COLUMNS: &'static [Column<Analysis, Self>];

    fn all(analysis: &Arc<Analysis>) -> Rows<Self>;
}

impl Analysis {
    fn work_at(&self, work: Option<WorkId>) -> Option<&Work> {
        Some(&self.records().work[work?])
    }

    fn call_at(&self, call: Option<CallId>) -> Option<&Call> {
        Some(&self.records().calls[call?])
    }

    fn kind_of(&self, work: Option<WorkId>) -> Option<&'static str> {
        Some(if self.work_at(work)?.is_copy { "copy" } else { "kernel" })
    }

    fn queue_id_of(&self, work: Option<WorkId>) -> Option<i64> {
        self.records().queue_id(self.records().place(work?).queue)
    }

    fn tid(&self, thread: Option<ThreadId>) -> Option<i64> {
        Some(self.records().threads[thread?])
    }
}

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

    fn all(analysis: &Arc<Analysis>) -> Rows<Self> {
        let (critical, analysis) = (analysis.critical_dependencies(), Arc::clone(analysis));
        let row = move |(at, is_critical): (usize, bool)| Self {
            it: analysis.program.dependencies[at].clone(),
            is_critical,
        };
        Box::new(critical.into_iter().enumerate().map(row))
    }
}

pub struct PathRow {
    seq: usize,
    it: Segment,
}

impl Row for PathRow {
    const TABLE: &'static str = "critical_path";
    const DESCRIPTION: &'static str = "a segment of the critical path; in order they tile the run";
    const COLUMNS: &'static [Column<Analysis, Self>] = &[
        Column::text("guid", |a, _| Some(a.guid())),
        Column::integer("seq", |_, row| Some(row.seq as i64)),
        Column::text("kind", |a, row| Some(row.it.activity.kind(a.records()).as_str())),
        Column::text("name", |a, row| Some(row.it.activity.label(a.records()).text(a.records()))),
        Column::integer("dispatch_id", |a, row| a.work_at(row.it.activity.work())?.dispatch_id()),
        Column::integer("id", |a, row| Some(a.work_at(row.it.activity.work())?.row)),
        Column::integer("correlation_id", |a, row| row.it.activity.correlation(a.records())),
        Column::integer("queue_id", |a, row| a.queue_id_of(row.it.activity.work())),
        Column::integer("stream_id", |a, row| Some(a.records().place(row.it.activity.work()?).stream_id)),
        Column::integer("tid", |a, row| a.tid(row.it.activity.thread(a.records()))),
        Column::integer("start", |_, row| Some(row.it.span.start)),
        Column::integer("end", |_, row| Some(row.it.span.end)),
        Column::integer("duration", |_, row| Some(row.it.span.duration())),
    ];

    fn all(analysis: &Arc<Analysis>) -> Rows<Self> {
        let analysis = Arc::clone(analysis);
        Box::new((0..analysis.path().len()).map(move |seq| Self { seq, it: analysis.path()[seq] }))
    }
}

impl Row for Gap {
    const TABLE: &'static str = "idle_gaps";
    const DESCRIPTION: &'static str = "an interval in which a queue ran nothing, and why";
    const COLUMNS: &'static [Column<Analysis, Self>] = &[
        Column::text("guid", |a, _| Some(a.guid())),
        Column::integer("agent_id", |a, gap| Some(a.records().gpus[a.records().place(gap.next?).gpu])),
        Column::integer("queue_id", |a, gap| a.queue_id_of(gap.next)),
        Column::integer("start", |_, gap| Some(gap.span.start)),
        Column::integer("end", |_, gap| Some(gap.span.end)),
        Column::integer("duration", |_, gap| Some(gap.span.duration())),
        Column::text("cause", |_, gap| Some(gap.cause.as_str())),
        Column::text("blame_name", |a, gap| Some(gap.culprit(a.records())?.text(a.records()))),
        Column::integer("blame_dispatch_id", |a, gap| a.work_at(gap.blame.work())?.dispatch_id()),
        Column::integer("blame_correlation_id", |a, gap| gap.blame.correlation(a.records())),
        Column::integer("next_dispatch_id", |a, gap| a.work_at(gap.next)?.dispatch_id()),
    ];

    fn all(analysis: &Arc<Analysis>) -> Rows<Self> {
        let analysis = Arc::clone(analysis);
        Box::new(
            analysis.queues_in_order().into_iter().flat_map(move |kernels| analysis.queue_gaps(&kernels)),
        )
    }
}

pub struct SlackRow {
    work: WorkId,
    slack_ns: Option<i64>,
}

impl Row for SlackRow {
    const TABLE: &'static str = "slack";
    const DESCRIPTION: &'static str = "a kernel or copy, and how much longer it could take at no cost";
    const COLUMNS: &'static [Column<Analysis, Self>] = &[
        Column::text("guid", |a, _| Some(a.guid())),
        Column::text("kind", |a, row| a.kind_of(Some(row.work))),
        Column::integer("id", |a, row| Some(a.records().work[row.work].row)),
        Column::integer("dispatch_id", |a, row| a.records().work[row.work].dispatch_id()),
        Column::text("name", |a, row| Some(a.records().work_name(row.work))),
        Column::integer("queue_id", |a, row| a.queue_id_of(Some(row.work))),
        Column::integer("stream_id", |a, row| Some(a.records().place(row.work).stream_id)),
        Column::integer("start", |a, row| Some(a.records().work[row.work].start)),
        Column::integer("end", |a, row| Some(a.records().work[row.work].end)),
        Column::integer("duration", |a, row| Some(a.records().work[row.work].span().duration())),
        Column::integer("slack_ns", |_, row| row.slack_ns),
    ];

    fn all(analysis: &Arc<Analysis>) -> Rows<Self> {
        let slack = analysis.graph.slack();
        let row =
            |&work: &WorkId| Self { work, slack_ns: analysis.graph.work_end(work).map(|end| slack[end]) };
        Box::new(analysis.work_by_start().iter().map(row).collect::<Vec<_>>().into_iter())
    }
}

pub struct StepRow {
    pub range: Range,
    occurrence: i64,
    pub gpu: Projection,
}

impl StepRow {
    pub fn of(analysis: &Analysis) -> Vec<Self> {
        let records = analysis.records();
        let projections = analysis.project(&(0..records.ranges.len()).collect::<Vec<_>>());
        let mut counts: FxHashMap<&str, i64> = FxHashMap::default();
        let row = |(range, gpu): (&Range, Projection)| {
            let count = counts.entry(family(&records.names[range.name])).or_default();
            *count += 1;
            Self { range: range.clone(), occurrence: *count - 1, gpu }
        };
        records.ranges.iter().zip(projections).map(row).collect()
    }
}

impl Row for StepRow {
    const TABLE: &'static str = "steps";
    const DESCRIPTION: &'static str = "a marker range, with the GPU work that was launched in it";
    const COLUMNS: &'static [Column<Analysis, Self>] = &[
        Column::text("guid", |a, _| Some(a.guid())),
        Column::text("name", |a, row| Some(&a.records().names[row.range.name])),
        Column::integer("occurrence", |_, row| Some(row.occurrence)),
        Column::integer("correlation_id", |_, row| Some(row.range.correlation)),
        Column::integer("tid", |a, row| a.tid(Some(row.range.thread))),
        Column::integer("start", |_, row| Some(row.range.span.start)),
        Column::integer("end", |_, row| Some(row.range.span.end)),
        Column::integer("duration", |_, row| Some(row.range.span.duration())),
        Column::integer("kernels", |_, row| Some(row.gpu.kernels)),
        Column::integer("copies", |_, row| Some(row.gpu.copies)),
        Column::integer("gpu_start", |_, row| Some(row.gpu.span?.start)),
        Column::integer("gpu_end", |_, row| Some(row.gpu.span?.end)),
        Column::integer("gpu_span_ns", |_, row| Some(row.gpu.span?.duration())),
        Column::integer("gpu_busy_ns", |_, row| Some(row.gpu.busy_ns)),
        Column::integer("critical_ns", |_, row| Some(row.gpu.critical_ns)),
    ];

    fn all(analysis: &Arc<Analysis>) -> Rows<Self> {
        Box::new(Self::of(analysis).into_iter())
    }
}
