//! The critical path, as segments that tile the run.

mod table;

pub use self::table::PathRow;

use rocpd_query::Span;
use serde::Serialize;

use crate::Analysis;
use crate::graph::{BACK_TO_BACK_NS, Edge, Graph, Instant, Reason, SLOW_NS, UNEXPLAINED_NS};
use crate::ids::*;
use crate::model::program::Program;
use crate::model::records::Records;
use crate::model::vocabulary::{Purpose, Role};

/// What the critical path is spent on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PathKind {
    /// A kernel runs.
    Kernel,
    /// A copy runs.
    Copy,
    /// The program's own code runs, or a call that is neither a launch nor a synchronisation.
    Host,
    /// A launch call runs, or its work is on its way to the GPU.
    Launch,
    /// A queue moves on to its next packet.
    Queue,
    /// A barrier passes, or a thread wakes up.
    Sync,
    /// The tracer holds the program up.
    Tracer,
    /// The trace does not tell.
    Unknown,
    /// The runtime sets memory to a value.
    Fill,
}

impl PathKind {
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
            Self::Kernel => ("kernel", "kernels"),
            Self::Copy => ("copy", "copies"),
            Self::Host => ("host", "host code and calls"),
            Self::Launch => ("launch", "launching"),
            Self::Queue => ("queue", "gaps between kernels"),
            Self::Sync => ("sync", "synchronisation"),
            Self::Tracer => ("tracer", "the tracer"),
            Self::Unknown => ("unknown", "unknown"),
            Self::Fill => ("fill", "fills"),
        }
    }
}

/// The name of the time that a thread spends between calls.
pub const HOST_CODE: &str = "host code";

/// What fills a segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Activity {
    Work(WorkId),
    Call(CallId),
    /// A call that waited for the GPU notices that it is done.
    Wake(CallId),
    /// What this call submitted runs, though the file has no row for it.
    Unseen(CallId),
    Code(Option<ThreadId>),
    /// A data loader prepares its next batch. Only the path of a replay has this.
    Outside,
    LaunchLatency,
    DispatchGap,
    Barrier,
    Tracer,
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub span: Span,
    pub activity: Activity,
}

impl Activity {
    #[inline]
    pub fn kind(self, records: &Records) -> PathKind {
        match self {
            Self::Work(work) => match records.purpose(&records.work[work]) {
                Purpose::Copy => PathKind::Copy,
                Purpose::Fill => PathKind::Fill,
                _ => PathKind::Kernel,
            },
            Self::Call(call) => match records.role(call) {
                role if role.launches() => PathKind::Launch,
                role if role.puts_barrier() || role.is_explicit_sync() => PathKind::Sync,
                _ => PathKind::Host,
            },
            Self::Unseen(call) if records.role(call) == Role::Callback => PathKind::Host,
            Self::Unseen(_) => PathKind::Copy,
            Self::Code(_) | Self::Outside => PathKind::Host,
            Self::LaunchLatency => PathKind::Launch,
            Self::DispatchGap => PathKind::Queue,
            Self::Wake(_) | Self::Barrier => PathKind::Sync,
            Self::Tracer => PathKind::Tracer,
            Self::Unknown => PathKind::Unknown,
        }
    }

    /// Its name in the file, or else one of ours.
    #[inline]
    pub fn label(self, records: &Records) -> Label {
        match self {
            Self::Work(work) => Label::Stored(records.work[work].name),
            Self::Call(call) | Self::Wake(call) | Self::Unseen(call) => Label::Stored(records.api(call).name),
            Self::Code(_) => Label::Own(HOST_CODE),
            Self::Outside => Label::Own("data loader"),
            Self::LaunchLatency => Label::Own("launch latency"),
            Self::DispatchGap => Label::Own("dispatch gap"),
            Self::Barrier => Label::Own("barrier"),
            Self::Tracer => Label::Own("tracer"),
            Self::Unknown => Label::Own("unknown"),
        }
    }

    pub fn work(self) -> Option<WorkId> {
        if let Self::Work(work) = self { Some(work) } else { None }
    }

    pub fn call(self) -> Option<CallId> {
        if let Self::Call(call) | Self::Wake(call) | Self::Unseen(call) = self { Some(call) } else { None }
    }

    pub fn correlation(self, records: &Records) -> Option<i64> {
        let of_call = self.call().map(|call| records.calls[call].correlation);
        of_call.or_else(|| Some(records.work[self.work()?].correlation))
    }

    /// The thread that it keeps busy.
    pub fn thread(self, records: &Records) -> Option<ThreadId> {
        match self {
            Self::Call(call) | Self::Wake(call) => Some(records.calls[call].thread),
            Self::Code(thread) => thread,
            _ => None,
        }
    }
}

/// A name that is quick to compare, however long it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Label {
    Stored(NameId),
    Own(&'static str),
    /// The operator, range or line in which the program's own code runs.
    Place(TextId),
}

impl Label {
    pub fn text(self, records: &Records) -> &str {
        match self {
            Self::Stored(name) => &records.names[name],
            Self::Own(text) => text,
            Self::Place(place) => &records.sites.texts[place],
        }
    }
}

impl Analysis {
    /// What decided when `node` came: the node before it on its critical path, and what happens in between.
    /// A kernel that waited for compute units leads to the start of the one that held them.
    #[inline]
    fn cause(&self, node: NodeId) -> Option<(NodeId, Activity)> {
        let graph = &self.graph;
        if let Instant::WorkStart(work) = graph.instant(node)
            && let Some(hold) = self.sharing().hold(work)
        {
            return Some((graph.work_start(hold.holder)?, Activity::Work(hold.holder)));
        }
        let edge = *graph.edges(node).first()?;
        Some((edge.from, activity(self, node, edge)))
    }

    /// The nodes of the critical path into `last`, from there back, each with its cause.
    pub(crate) fn causes(&self, last: NodeId) -> impl Iterator<Item = (NodeId, NodeId, Activity)> {
        let with_cause = |node| self.cause(node).map(|(from, activity)| (node, from, activity));
        // Only stamps that contradict each other can lead in a circle.
        std::iter::successors(with_cause(last), move |&(_, from, _)| with_cause(from)).take(self.graph.len())
    }

    /// The critical path into `last`, in order, from the origin or from the latest node at which to `stop`.
    pub(crate) fn path_back(&self, last: NodeId, stop: impl Fn(NodeId) -> bool) -> Vec<Segment> {
        let (graph, records) = (&self.graph, self.records());
        let (mut segments, mut parts) = (Vec::<Segment>::new(), Vec::new());
        let (origin, mut end) = (graph.span().start, graph.time(last).max(graph.span().start));
        for (node, from, activity) in self.causes(last).take_while(|&(node, ..)| !stop(node)) {
            // Where a kernel overlaps the next by a little, the later one gets the shared time.
            let span = Span { start: graph.time(from).max(origin).min(end), end };
            end = span.start;
            let queue_id = match (activity, graph.instant(node)) {
                (
                    Activity::LaunchLatency | Activity::DispatchGap | Activity::Unknown,
                    Instant::WorkStart(work),
                ) => records.queue_id(records.place(work).queue),
                _ => None,
            };
            records.stalls.split(span, activity.thread(records), queue_id, |span, is_stalled| {
                let is_tracer = is_stalled && activity.work().is_none();
                parts.push(Segment { span, activity: if is_tracer { Activity::Tracer } else { activity } });
            });
            while let Some(part) = parts.pop() {
                match segments.last_mut() {
                    Some(next) if next.activity == part.activity => next.span.start = part.span.start,
                    _ => segments.push(part),
                }
            }
        }
        segments.reverse();
        let mut segments = self.cut_at_places(segments);
        segments.shrink_to_fit();
        segments
    }
}

/// What happens along `edge` into `node`.
#[inline]
pub fn activity(Analysis { program, graph, .. }: &Analysis, node: NodeId, edge: Edge) -> Activity {
    let (from, to) = (graph.instant(edge.from), graph.instant(node));
    let lag = graph.time(node) - graph.time(edge.from);
    let thread = |call: CallId| Some(program.records.calls[call].thread);
    match (edge.reason, from, to) {
        (Reason::Run | Reason::Alongside, Instant::WorkStart(work), _) => Activity::Work(work),
        (Reason::Run, _, Instant::WorkEnd(work)) => Activity::Work(work),
        (Reason::Outside, ..) => Activity::Outside,
        (_, _, Instant::UnseenEnd(call)) => Activity::Unseen(call),
        (_, _, Instant::CallStart(call)) => Activity::Code(thread(call)),
        (Reason::Wake, _, Instant::CallEnd(call) | Instant::CallProgress(call)) if lag <= SLOW_NS => {
            Activity::Wake(call)
        }
        (_, _, Instant::CallEnd(call) | Instant::CallProgress(call)) => Activity::Call(call),
        (Reason::Submit, Instant::CallStart(call) | Instant::CallProgress(call), _) => Activity::Call(call),
        (_, Instant::CallEnd(call), Instant::End) => Activity::Code(thread(call)),
        (_, _, Instant::End) if program.traced_calls > 0 => Activity::Code(None),
        (Reason::Coincidence, ..) | (_, Instant::Origin, _) | (_, _, Instant::End) => Activity::Unknown,
        _ if lag > latency_limit(program, graph, node, edge) => Activity::Unknown,
        (Reason::Launch, ..) => Activity::LaunchLatency,
        (Reason::StreamOrder | Reason::SharedQueue, _, Instant::WorkStart(_)) if !from.is_barrier() => {
            Activity::DispatchGap
        }
        _ => Activity::Barrier,
    }
}

/// The longest that `edge` into `node` can be and still count as latency.
pub fn latency_limit(program: &Program, graph: &Graph, node: NodeId, edge: Edge) -> i64 {
    let records = &program.records;
    let (is_traced, has_unknown_signal) = match graph.instant(node) {
        Instant::WorkStart(work) => (records.work[work].call.is_some(), false),
        Instant::Barrier(id) => {
            (records.barriers[id].call.is_some(), records.barriers[id].signals.contains(&None))
        }
        _ => (true, false),
    };
    match graph.instant(edge.from) {
        _ if has_unknown_signal => SLOW_NS,
        // Where every barrier was timed, no wait can hide in a delay.
        _ if is_traced && !records.barriers.is_empty() => i64::MAX,
        _ if is_traced => UNEXPLAINED_NS,
        // Without the call, a gap before a kernel may as well be the host's doing.
        Instant::Wait(_) | Instant::Barrier(_) => 2 * BACK_TO_BACK_NS,
        _ => BACK_TO_BACK_NS,
    }
}
