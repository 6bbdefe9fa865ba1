//! All that a timeline of one recording draws. The tables have the same, at many times the cost.

use rocpd_query::Span;

use crate::ids::*;
use crate::questions::path::Activity;
use crate::{Analysis, Evidence, IdleCause, WaitKind};

/// Where on a timeline something is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// The calls of one thread.
    Calls {
        /// The thread.
        tid: Option<i64>,
    },
    /// The critical path.
    Path,
    /// The kernels of one queue.
    Queue {
        /// The GPU's number.
        gpu: i64,
        /// The queue, or the stream in a trace that names no queues.
        id: i64,
    },
    /// The copies of one GPU.
    Copies {
        /// The GPU's number.
        gpu: i64,
    },
    /// The time in which no GPU ran anything.
    Idle(IdleCause),
}

/// A kernel, a copy, a call, a segment of the critical path or a gap.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Stretch<'a> {
    /// Where it is drawn.
    pub lane: Lane,
    /// When it was.
    pub span: Span,
    /// The kind of time that it is, as `critical_path` or `idle_gaps` spells it.
    pub kind: &'static str,
    /// Its whole name. A gap has that of its culprit, which may be empty.
    pub name: &'a str,
    /// Whether it is a kernel or a copy on the critical path.
    pub is_critical: bool,
    /// The `id` in `operator_tree` of what launched a kernel or a copy.
    pub operator: Option<usize>,
}

/// A row of `dependencies` that has both of its ends.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct StretchWait<'a> {
    /// What was waited for.
    pub producer: Stretch<'a>,
    /// The kernel, copy or call that waited.
    pub waiter: Stretch<'a>,
    /// For how long it stalled, which may be not at all.
    pub stall_ns: i64,
    /// How it is known.
    pub evidence: Evidence,
    /// Whether the critical path runs through it.
    pub is_critical: bool,
}

impl Analysis {
    /// The kernels and copies, and then the calls, the critical path and the gaps.
    #[doc(hidden)]
    pub fn stretches(&self) -> impl Iterator<Item = Stretch<'_>> {
        let records = self.records();
        let work = WorkId::all(records.work.len()).zip(self.critical_time_of_work());
        let work = work.zip(self.operators_of_work()).map(|((work, critical_ns), operator)| Stretch {
            is_critical: critical_ns > 0,
            operator: Some(operator),
            ..self.stretch_of_work(work)
        });
        let calls = CallId::all(self.program.traced_calls).map(|call| self.stretch_of_call(call));
        let path = self.path().iter().map(move |it| {
            let name = self.label_of(it.activity, it.span).text(records);
            Stretch::new(Lane::Path, it.span, it.activity.kind(records).as_str(), name)
        });
        let gaps = self.device_gaps().iter().map(move |gap| {
            let culprit = gap.culprit(self).map_or("", |label| label.text(records));
            Stretch::new(Lane::Idle(gap.cause), gap.span, gap.cause.as_str(), culprit)
        });
        work.chain(calls).chain(path).chain(gaps)
    }

    /// The waits of one stretch for another.
    #[doc(hidden)]
    pub fn stretch_waits(&self) -> impl Iterator<Item = StretchWait<'_>> {
        let waits = self.program.dependencies.iter().zip(self.critical_dependencies());
        waits.filter_map(|(wait, is_critical)| {
            let waiter = match wait.kind {
                WaitKind::HostSync => self.stretch_of_call(wait.call?),
                _ => self.stretch_of_work(wait.consumer?),
            };
            let (producer, stall_ns) = (self.stretch_of_work(wait.producer?), wait.stall_ns);
            Some(StretchWait { producer, waiter, stall_ns, evidence: wait.evidence, is_critical })
        })
    }

    fn stretch_of_work(&self, id: WorkId) -> Stretch<'_> {
        let records = self.records();
        let work = &records.work[id];
        let lane = match work.is_copy {
            true => Lane::Copies { gpu: records.gpu_index(self.program.streams[work.stream].gpu) },
            false => Lane::Queue {
                gpu: records.gpu_index(records.place(id).gpu),
                id: records.queue_id(records.place(id).queue).unwrap_or(records.place(id).stream_id),
            },
        };
        Stretch::new(lane, work.span(), Activity::Work(id).kind(records).as_str(), records.work_name(id))
    }

    fn stretch_of_call(&self, id: CallId) -> Stretch<'_> {
        let records = self.records();
        let call = &records.calls[id];
        let (lane, span) =
            (Lane::Calls { tid: self.tid(Some(call.thread)) }, Span { start: call.start, end: call.end });
        Stretch::new(lane, span, Activity::Call(id).kind(records).as_str(), records.call_name(id))
    }
}

impl<'a> Stretch<'a> {
    fn new(lane: Lane, span: Span, kind: &'static str, name: &'a str) -> Self {
        Self { lane, span, kind, name, is_critical: false, operator: None }
    }
}
