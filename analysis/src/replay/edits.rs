//! The changes that a replay can make to a program. What-if and advice both speak in these.

use rocpd_query::Span;
use rustc_hash::FxHashMap;

use super::Input;
use super::host_roles::HostRole;
use crate::Analysis;
use crate::graph::{BACK_TO_BACK_NS, Edge, Graph, Instant, Reason, UNEXPLAINED_NS};
use crate::ids::*;
use crate::model::records::Records;
use crate::model::vocabulary::Purpose;
use crate::time::{reaching, shared};

/// What pinned memory reaches over PCIe 5, the link of today's GPUs, in bytes a nanosecond.
const PINNED_BANDWIDTH: f64 = 50.0;
/// No copy from pageable memory is this fast, so one that is shows what the link can do.
const LEAST_PINNED_BANDWIDTH: f64 = 20.0;

/// A change to how a program is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// Each run of launches becomes a graph, so the code between them goes too.
    CaptureLaunches,
    /// The host goes on without waiting for the GPU.
    NoSynchronisation,
    /// Copies come from pinned memory: their calls return at once, and they run at the speed of the link.
    PinnedCopies,
    /// Each copy begins as soon as the one before it has been used.
    PrefetchCopies,
    /// The same, for collectives.
    OverlapCollectives,
    QueueForEachStream,
    NoNullStream,
    /// The host's own work takes no time, apart from what the other remedies are for.
    FreeHost,
    NoTracer,
}

/// A set of changes. The default changes nothing.
#[derive(Clone, Debug, Default)]
pub struct Edits {
    /// For each name, what multiplies the duration of its kernels and of its copies. It may be empty.
    pub factors: Vec<[f64; 2]>,
    /// What multiplies the time of a thread within some disjoint spans, which are in order.
    pub host_factors: Vec<(ThreadId, Vec<Span>, f64)>,
    /// Remedies change only what was measured within these disjoint spans; without them, everything.
    within: Option<Vec<Span>>,
    /// Whether the `factors` keep to those spans too.
    pub scales_only_within: bool,
    /// The only GPU that the `factors` apply to, by its number on the machine.
    pub only_gpu: Option<i64>,
    /// Launch calls and launch latency take no time, anywhere.
    pub has_free_launches: bool,
    /// A bit for each remedy.
    remedies: u16,
    /// For each hidden copy or collective, the one before it that takes the same way.
    preceding_transfers: FxHashMap<WorkId, WorkId>,
    pinned_bandwidth: f64,
}

impl Edits {
    pub fn within(spans: Vec<Span>) -> Self {
        Self { within: Some(spans), ..Self::default() }
    }

    pub fn with(mut self, analysis: &Analysis, remedy: Remedy) -> Self {
        let records = analysis.records();
        self.remedies |= 1 << remedy as u16;
        match remedy {
            Remedy::PrefetchCopies | Remedy::OverlapCollectives => {
                let ends = NodeId::all(analysis.graph.len()).map(|node| analysis.graph.instant(node));
                let work =
                    ends.filter_map(|it| if let Instant::WorkEnd(work) = it { Some(work) } else { None });
                let mut latest = FxHashMap::default();
                let preceded = |work| {
                    let way = (records.place(work).gpu, records.work[work].name);
                    Some((work, latest.insert(way, work)?))
                };
                self.preceding_transfers =
                    work.filter(|&it| self.hides(analysis, it)).filter_map(preceded).collect();
            }
            Remedy::PinnedCopies => {
                let crossings = records.work.iter().filter(|work| records.crosses_link(work));
                let speeds =
                    crossings.filter_map(|it| Some(it.bytes()? as f64 / it.span().duration().max(1) as f64));
                let best = speeds.fold(0.0, f64::max);
                self.pinned_bandwidth = if best >= LEAST_PINNED_BANDWIDTH { best } else { PINNED_BANDWIDTH };
            }
            _ => {}
        }
        self
    }

    #[inline]
    fn has(&self, remedy: Remedy) -> bool {
        self.remedies & (1 << remedy as u16) != 0
    }

    /// Whether a remedy applies to what was measured at `time`.
    #[inline]
    fn applies(&self, remedy: Remedy, time: i64) -> bool {
        self.has(remedy) && self.covers(time)
    }

    #[inline]
    fn covers(&self, time: i64) -> bool {
        let holds = |spans: &Vec<Span>| {
            spans.get(spans.partition_point(|span| span.end < time)).is_some_and(|span| span.start < time)
        };
        self.within.as_ref().is_none_or(holds)
    }

    /// Whether a copy or a collective is moved out of the way of what follows it.
    #[inline]
    pub fn hides(&self, analysis: &Analysis, id: WorkId) -> bool {
        let (records, work) = (analysis.records(), &analysis.records().work[id]);
        self.has(Remedy::PrefetchCopies) && analysis.is_asynchronous_copy(id) && self.covers(work.end)
            || self.applies(Remedy::OverlapCollectives, work.end)
                && records.purpose(work) == Purpose::Collective
    }

    /// What multiplies the duration of a kernel or copy.
    #[inline]
    pub fn factor(&self, records: &Records, work: WorkId) -> f64 {
        let work = &records.work[work];
        let factor = self.factors.get(work.name.index()).map(|it| it[usize::from(work.is_copy)]);
        let applies = || {
            (!self.scales_only_within || self.covers(work.end))
                && self.only_gpu.is_none_or(|gpu| gpu == records.gpu_index(records.places[work.place].gpu))
        };
        factor.filter(|&factor| factor != 1.0 && applies()).unwrap_or(1.0)
    }

    #[inline]
    pub(super) fn adds_edges(&self) -> bool {
        !self.preceding_transfers.is_empty()
    }

    /// The two ends of each [`added_input`](Self::added_input).
    pub(super) fn added_edges(&self, graph: &Graph) -> impl Iterator<Item = (NodeId, NodeId)> {
        let ends =
            |(&work, &preceding): (&WorkId, &WorkId)| graph.work_end(preceding).zip(graph.work_end(work));
        self.preceding_transfers.iter().filter_map(ends)
    }

    /// Hidden transfers still take their time, one after the other, and can bound the run by themselves.
    #[inline]
    pub(super) fn added_input(&self, analysis: &Analysis, node: NodeId) -> Option<Input> {
        if !self.adds_edges() {
            return None;
        }
        let Instant::WorkEnd(work) = analysis.graph.instant(node) else { return None };
        let from = analysis.graph.work_end(*self.preceding_transfers.get(&work)?)?;
        let gap = analysis.graph.time(node) - analysis.graph.time(from);
        let lag = self.run_time(analysis, work, analysis.records().work[work].span().duration().min(gap));
        Some(Input { from, edge: Edge::new(from, Reason::Run), lag })
    }

    /// What becomes of an edge into `node` that took `lag`. `None` means that it is gone.
    #[inline(always)]
    pub(super) fn lag(&self, analysis: &Analysis, node: NodeId, edge: Edge, lag: i64) -> Option<i64> {
        if let Instant::WorkEnd(work) = analysis.graph.instant(node) {
            return Some(if self.hides(analysis, work) { 0 } else { self.run_time(analysis, work, lag) });
        }
        if self.remedies == 0 && !self.has_free_launches && self.host_factors.is_empty() {
            return Some(lag);
        }
        match edge.reason {
            Reason::Code | Reason::Handoff | Reason::Call | Reason::Submit => {
                Some(self.host_time(analysis, node, edge, lag))
            }
            _ => self.wait_time(analysis, node, edge, lag),
        }
    }

    #[inline]
    fn run_time(&self, analysis: &Analysis, id: WorkId, mut duration: i64) -> i64 {
        let (records, work) = (analysis.records(), &analysis.records().work[id]);
        if self.has(Remedy::PinnedCopies)
            && let (Some(call), Some(bytes)) = (work.call, work.bytes())
            && analysis.host_roles().get(call) == HostRole::BlockingCopy
            && self.covers(work.end)
        {
            duration = duration.min((bytes as f64 / self.pinned_bandwidth) as i64);
        }
        match self.factor(records, id) {
            1.0 => duration,
            factor => (duration as f64 * factor).round() as i64,
        }
    }

    /// An edge along which a thread runs.
    #[inline]
    fn host_time(&self, analysis: &Analysis, node: NodeId, edge: Edge, lag: i64) -> i64 {
        let (graph, records, roles) = (&analysis.graph, analysis.records(), analysis.host_roles());
        let is_code = matches!(edge.reason, Reason::Code | Reason::Handoff);
        let Some(call) = graph.instant(if is_code { node } else { edge.from }).call() else { return lag };
        let applies = |remedy| self.applies(remedy, graph.time(node));
        let (role, function) = (roles.get(call), records.role(call));
        let duration = records.calls[call].end - records.calls[call].start;
        let is_one_time = !is_code && duration > roles.longest_launch_ns;
        let without_launch = if is_one_time { (lag - roles.typical_launch_ns).max(0) } else { 0 };
        let is_for_launching = match role {
            // A longer pause between two launches is the program's own work, such as loading data.
            HostRole::ContinuesRun if is_code => lag <= UNEXPLAINED_NS,
            HostRole::OpensRun | HostRole::ContinuesRun => {
                !is_code && !is_one_time && function.can_be_captured()
            }
            _ => false,
        };
        let is_own_work =
            !is_for_launching && (is_code || role != HostRole::Synchronises && !function.submits_work());
        let mut left = match role {
            _ if is_for_launching && applies(Remedy::CaptureLaunches) => 0,
            _ if is_own_work && applies(Remedy::FreeHost) => 0,
            _ if is_code => lag,
            _ if function.launches() && self.has_free_launches => without_launch,
            HostRole::Synchronises if applies(Remedy::NoSynchronisation) => roles.typical_launch_ns,
            // The call takes as long as a launch, once and not for each part that it was staged in.
            HostRole::BlockingCopy if applies(Remedy::PinnedCopies) => match graph.instant(edge.from) {
                Instant::CallStart(_) => roles.typical_launch_ns,
                _ => 0,
            },
            _ => lag,
        }
        .min(lag);
        if left > 0 && (applies(Remedy::NoTracer) || !self.host_factors.is_empty()) {
            let span = Span { start: graph.time(node) - lag, end: graph.time(node) };
            left = (left as f64 * self.host_factor(records, records.calls[call].thread, span)).round() as i64;
        }
        left
    }

    /// What multiplies the time that a thread takes for `span`.
    fn host_factor(&self, records: &Records, thread: ThreadId, span: Span) -> f64 {
        let scaled = |inside: i64, factor: f64| 1.0 + (factor - 1.0) * inside as f64 / span.duration() as f64;
        let mut stalled = 0;
        if self.applies(Remedy::NoTracer, span.end) {
            let mut add = |part: Span, is_stalled: bool| stalled += part.duration() * i64::from(is_stalled);
            records.stalls.split(span, Some(thread), None, &mut add);
        }
        let of_range = |(_, spans, factor): &(ThreadId, Vec<Span>, f64)| {
            scaled(reaching(spans, span, |&it| it).iter().map(|&it| shared(it, span)).sum(), *factor)
        };
        self.host_factors.iter().filter(|it| it.0 == thread).map(of_range).product::<f64>()
            * scaled(stalled, 0.0)
    }

    /// An edge along which something waits.
    #[inline]
    fn wait_time(&self, analysis: &Analysis, node: NodeId, edge: Edge, mut lag: i64) -> Option<i64> {
        let (graph, records) = (&analysis.graph, analysis.records());
        let applies = |remedy| self.applies(remedy, graph.time(node));
        let waiter = || graph.instant(node).call().map(|call| analysis.host_roles().get(call));
        let is_gone = match edge.reason {
            Reason::Wake | Reason::Likely | Reason::Possible => match waiter() {
                Some(HostRole::Synchronises) => applies(Remedy::NoSynchronisation),
                Some(HostRole::BlockingCopy) => applies(Remedy::PinnedCopies),
                _ => false,
            },
            // What came long after the packet ahead of it, or has nothing else to follow, waited for something unseen.
            Reason::SharedQueue => {
                applies(Remedy::QueueForEachStream) && lag <= BACK_TO_BACK_NS && graph.edges(node).len() > 1
            }
            Reason::NullStream => applies(Remedy::NoNullStream),
            Reason::Outside => applies(Remedy::FreeHost),
            _ => false,
        };
        let is_free = match (edge.reason, graph.instant(node)) {
            (Reason::Launch, _) => self.has_free_launches && lag <= UNEXPLAINED_NS,
            (_, Instant::UnseenEnd(call)) => {
                applies(Remedy::PrefetchCopies) && records.role(call).submits_work()
            }
            _ => false,
        };
        if let (true, Instant::WorkStart(work)) = (applies(Remedy::NoTracer), graph.instant(node)) {
            let span = Span { start: graph.time(node) - lag, end: graph.time(node) };
            let queue_id = records.queue_id(records.place(work).queue);
            records.stalls.split(span, None, queue_id, |part, is_stalled| {
                lag -= part.duration() * i64::from(is_stalled)
            });
        }
        (!is_gone).then_some(if is_free { lag.min(0) } else { lag })
    }
}
