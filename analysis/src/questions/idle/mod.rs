//! Why a queue, or every GPU, ran nothing: the binding edges into the work that ended the gap tell.

mod host_time;
mod table;

pub use self::host_time::CallIndex;

use rocpd_query::Span;
use serde::Serialize;

use crate::Analysis;
use crate::graph::{BACK_TO_BACK_NS, Instant, Reason, SLOW_NS};
use crate::ids::*;
use crate::model::vocabulary::Purpose;
use crate::questions::path::{Activity, Label, PathKind, latency_limit};

/// Why nothing ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum IdleCause {
    /// The next kernel waited for one on another queue.
    Queue,
    /// It waited for a copy.
    Copy,
    /// The host had not submitted it yet.
    Host,
    /// It was being launched, or was on its way through the queue.
    Launch,
    /// The tracer held it up.
    Tracer,
    /// The trace does not tell.
    Unknown,
    /// It was ready, but kernels of other queues held the compute units.
    ComputeUnits,
}

impl IdleCause {
    /// The word that tables use.
    pub fn as_str(self) -> &'static str {
        self.words().0
    }

    /// A few words for people.
    pub fn describe(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Queue => ("queue", "waiting on another queue"),
            Self::Copy => ("copy", "waiting on a copy"),
            Self::Host => ("host", "waiting on the host"),
            Self::Launch => ("launch", "launch latency"),
            Self::Tracer => ("tracer", "the tracer"),
            Self::Unknown => ("unknown", "unknown"),
            Self::ComputeUnits => ("compute_units", "waiting for compute units"),
        }
    }
}

/// A stretch in which no GPU of a recording ran a kernel or a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct IdleSpan {
    /// When it began.
    pub start: i64,
    /// When it ended.
    pub end: i64,
    /// Why.
    pub cause: IdleCause,
}

/// A gap, or a part of one that has a cause of its own.
#[derive(Clone, Copy, Debug)]
pub struct Gap {
    pub span: Span,
    pub cause: IdleCause,
    pub blame: Activity,
    /// What ended the gap.
    pub next: Option<WorkId>,
    /// The call in which the host was waiting for the GPU, and so not feeding it, as the gap began.
    pub blocked_in: Option<CallId>,
}

impl Gap {
    pub fn culprit(&self, analysis: &Analysis) -> Option<Label> {
        (self.blame != Activity::Unknown).then(|| analysis.label_of(self.blame, self.span))
    }
}

/// Where the binding edges into a start lead, past any barriers.
struct Root {
    node: NodeId,
    /// Whether they hold a delay too long for latency.
    is_late: bool,
}

impl Analysis {
    /// When no GPU ran anything, in order, from the start of the run to its end.
    pub fn gpu_idle(&self) -> Vec<IdleSpan> {
        let span = |gap: &Gap| IdleSpan { start: gap.span.start, end: gap.span.end, cause: gap.cause };
        self.device_gaps().iter().map(span).collect()
    }

    pub(crate) fn device_gaps(&self) -> &[Gap] {
        self.device_gaps.get_or_init(|| {
            let (mut gaps, run) = (Vec::new(), self.graph.span());
            let busy_until = self.explain_gaps(self.work_by_start().iter().copied(), run.start, &mut gaps);
            let (cause, blame) = match self.program.traced_calls {
                0 => (IdleCause::Unknown, Activity::Unknown),
                _ => (IdleCause::Host, Activity::Code(None)),
            };
            let span = Span { start: busy_until, end: run.end };
            self.add_gap(Gap { span, cause, blame, next: None, blocked_in: None }, None, &mut gaps);
            gaps
        })
    }

    /// The kernels of each queue, by start.
    pub(crate) fn queues_in_order(&self) -> Vec<Vec<WorkId>> {
        let records = self.records();
        let mut queues: Vec<(_, Vec<WorkId>)> =
            records.queues.values().iter().map(|&(gpu, id)| ((id, records.gpus[gpu]), Vec::new())).collect();
        for &work in self.work_by_start() {
            if let Some(queue) = records.place(work).queue {
                queues[queue].1.push(work);
            }
        }
        queues.sort_by_key(|(key, _)| *key);
        queues.into_iter().map(|(_, kernels)| kernels).collect()
    }

    /// The gaps between the kernels of one queue, which come in order of their starts.
    pub(crate) fn queue_gaps(&self, kernels: &[WorkId]) -> Vec<Gap> {
        let mut gaps = Vec::new();
        self.explain_gaps(
            kernels.iter().copied(),
            kernels.first().map_or(0, |&first| self.records().work[first].start),
            &mut gaps,
        );
        gaps
    }

    /// Returns when the last of `work` ends.
    fn explain_gaps(
        &self,
        work: impl Iterator<Item = WorkId>,
        mut busy_until: i64,
        gaps: &mut Vec<Gap>,
    ) -> i64 {
        for next in work {
            let Span { start, end } = self.records().work[next].span();
            if start > busy_until {
                self.explain_gap(Span { start: busy_until, end: start }, next, gaps);
            }
            busy_until = busy_until.max(end);
        }
        busy_until
    }

    fn explain_gap(&self, span: Span, next: WorkId, gaps: &mut Vec<Gap>) {
        let Some(hold) = self.sharing().hold(next) else { return self.explain_wait(span, next, gaps) };
        let was_late = hold.ready - span.start > BACK_TO_BACK_NS;
        let ready = if was_late { hold.ready } else { span.start };
        if was_late {
            self.explain_wait(Span { end: ready, ..span }, next, gaps);
        }
        // A gap of the whole GPU is only the moment after the holder has ended.
        let is_free = self.records().work[hold.holder].end <= span.start;
        let (cause, blame) = match is_free {
            true => (IdleCause::Launch, Activity::DispatchGap),
            false => (IdleCause::ComputeUnits, Activity::Work(hold.holder)),
        };
        gaps.push(Gap {
            span: Span { start: ready, ..span },
            cause,
            blame,
            next: Some(next),
            blocked_in: None,
        });
    }

    /// Ordinary latency goes to the cause before it, so that most gaps stay in one piece.
    fn explain_wait(&self, span: Span, next: WorkId, gaps: &mut Vec<Gap>) {
        let records = self.records();
        let Some(root) = self.root(span, next) else { return };
        let gap = |cause, blame| Gap { span, cause, blame, next: Some(next), blocked_in: None };
        let within = |time: i64| time.clamp(span.start, span.end);
        let (mut ready, mut thread) = (within(self.graph.time(root.node)), records.work[next].thread);
        let mut latency = gap(IdleCause::Launch, Activity::DispatchGap);
        let wait = match self.graph.instant(root.node) {
            Instant::WorkEnd(work)
                if matches!(records.purpose(&records.work[work]), Purpose::Copy | Purpose::Fill) =>
            {
                gap(IdleCause::Copy, Activity::Work(work))
            }
            Instant::WorkEnd(work) => gap(IdleCause::Queue, Activity::Work(work)),
            Instant::UnseenEnd(call) => {
                let is_copy = Activity::Unseen(call).kind(records) == PathKind::Copy;
                gap(if is_copy { IdleCause::Copy } else { IdleCause::Host }, Activity::Unseen(call))
            }
            Instant::CallStart(call) | Instant::CallProgress(call) | Instant::CallEnd(call) => {
                thread = records.calls[call].thread;
                latency.blame = Activity::Call(call);
                if records.role(call).launches() {
                    ready = within(records.calls[call].start);
                }
                let (blame, blocked_in) =
                    self.host_activity(root.node, Span { start: span.start, end: ready });
                latency.blocked_in = blocked_in;
                Gap { blocked_in, ..gap(IdleCause::Host, blame) }
            }
            _ => gap(IdleCause::Unknown, Activity::Unknown),
        };
        let (before, after) = (ready - span.start, span.end - ready);
        let mut add =
            |gap: Gap, start, end| self.add_gap(Gap { span: Span { start, end }, ..gap }, Some(thread), gaps);
        if root.is_late {
            let submitted = within(self.graph.time(root.node));
            add(wait, span.start, ready);
            add(latency, ready, submitted);
            add(gap(IdleCause::Unknown, Activity::Unknown), submitted, span.end);
        } else if before.min(after) > SLOW_NS {
            add(wait, span.start, ready);
            add(latency, ready, span.end);
        } else {
            add(if before > after { wait } else { latency }, span.start, span.end);
        }
    }

    fn root(&self, gap: Span, next: WorkId) -> Option<Root> {
        let mut root = Root { node: self.graph.work_start(next)?, is_late: false };
        let mut hold = self.sharing().hold(next);
        loop {
            // The time after a held kernel was ready has its own cause.
            let hold = hold.take();
            let binding = hold.map(|hold| hold.ready_by).or(self.graph.edges(root.node).first().copied())?;
            let known = || self.graph.strongest(root.node, |edge| edge.reason != Reason::Coincidence);
            let is_guess = binding.reason == Reason::Coincidence;
            let Some(edge) = (if is_guess { known().map(|(_, edge)| edge) } else { Some(binding) }) else {
                return Some(Root { node: NodeId::at(0), is_late: true });
            };
            let (from, instant) = (self.graph.time(edge.from), self.graph.instant(edge.from));
            let lag = hold.map_or(self.graph.time(root.node), |hold| hold.ready) - from;
            root.is_late |= is_guess
                || instant == Instant::Origin
                || lag > latency_limit(&self.program, &self.graph, root.node, edge);
            root.node = edge.from;
            if from <= gap.start || !(instant.is_barrier() || instant == Instant::Join) {
                return Some(root);
            }
        }
    }

    /// Adds a gap unless it is empty, with the tracer's share of it set apart.
    fn add_gap(&self, gap: Gap, thread: Option<ThreadId>, gaps: &mut Vec<Gap>) {
        let records = self.records();
        if matches!(gap.cause, IdleCause::Queue | IdleCause::Copy) {
            return gaps.extend((gap.span.start < gap.span.end).then_some(gap));
        }
        let queue_id = gap.next.and_then(|next| records.queue_id(records.place(next).queue));
        let tracer = Gap { cause: IdleCause::Tracer, blame: Activity::Tracer, blocked_in: None, ..gap };
        records.stalls.split(gap.span, thread, queue_id, |span, is_stalled| {
            gaps.push(Gap { span, ..if is_stalled { tracer } else { gap } });
        });
    }
}
