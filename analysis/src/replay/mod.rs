//! Runs the graph again: edits go in, and the time of every node comes out.
//!
//! A binding edge takes as long as it did. Any other takes its typical latency, as the rest of its
//! measured length was spent waiting for the binding one. Kernels do their own work on a GPU that they
//! [share](crate::sharing). Where none compete, a replay without edits gives back every time exactly.
//! Where they do it comes close, and predictions are taken relative to it.

mod edits;
mod gpu;
mod host_roles;
mod run;
mod slack;
mod times;

pub use self::edits::{Edits, Remedy};
pub use self::host_roles::{HostRole, HostRoles};
pub use self::run::Replay;
pub use self::times::{LastReaders, Times};
use crate::Analysis;
use crate::graph::{Edge, Instant, Reason};
use crate::ids::*;
use crate::sharing::Sharing;

/// Which of the edges that the trace only suggests are taken for real.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Guesses {
    None,
    Likely,
    All,
}

/// A recording, what is changed in it, and what is assumed of it.
#[derive(Clone, Copy)]
pub struct Model<'a> {
    pub analysis: &'a Analysis,
    pub edits: &'a Edits,
    pub sharing: &'a Sharing,
    pub guesses: Guesses,
}

/// An edge as a replay sees it.
#[derive(Clone, Copy)]
pub struct Input {
    pub from: NodeId,
    pub edge: Edge,
    pub lag: i64,
}

impl Analysis {
    /// The best guess at how this recording behaves under `edits`.
    pub(crate) fn model<'a>(&'a self, edits: &'a Edits) -> Model<'a> {
        Model { analysis: self, edits, sharing: self.sharing(), guesses: Guesses::Likely }
    }

    /// How much shorter the run is with `edits`.
    pub(crate) fn saving(&self, edits: &Edits) -> i64 {
        self.saving_between(self.unedited_ns(), self.model(edits).elapsed())
    }

    /// How long the run takes in a replay without edits.
    pub(crate) fn unedited_ns(&self) -> i64 {
        match self.sharing().is_empty() {
            true => self.graph.span().duration(),
            false => *self.unedited_ns.get_or_init(|| self.model(&Edits::default()).elapsed()),
        }
    }

    /// The saving from one replayed length to another, less the error that the replay has without edits.
    pub(crate) fn saving_between(&self, unedited_ns: i64, edited_ns: i64) -> i64 {
        let (measured, error) = (self.active_span().duration(), unedited_ns - self.graph.span().duration());
        let saving = match measured.saturating_add(error) {
            replayed if error == 0 || replayed <= 0 => unedited_ns - edited_ns,
            replayed => ((unedited_ns - edited_ns) as f64 * measured as f64 / replayed as f64) as i64,
        };
        saving.min(self.graph.span().duration())
    }
}

impl<'a> Model<'a> {
    pub fn replay(self) -> Times {
        Replay::new(self, &[]).finish()
    }

    /// How long the replay takes. Where no kernels compete, that needs next to no memory.
    pub fn elapsed(self) -> i64 {
        if !self.sharing.is_empty() {
            return self.replay().elapsed();
        }
        let graph = &self.analysis.graph;
        let mut readers = self.analysis.last_readers.get_or_init(|| self.last_readers()).clone();
        self.edits.added_edges(graph).for_each(|(from, to)| readers.add(to, from));
        let mut times = Times::for_sweep(readers);
        NodeId::all(graph.len()).for_each(|node| times[node] = self.time(node, &times));
        times.elapsed()
    }

    /// What a replay without edits reads.
    fn last_readers(self) -> LastReaders {
        let graph = &self.analysis.graph;
        let mut readers = LastReaders::new(graph.len());
        for node in NodeId::all(graph.len()) {
            graph.edges(node).iter().for_each(|edge| readers.add(node, edge.from));
            if let Some((_, call_start)) = self.signal_and_call_start(node) {
                readers.add(node, call_start);
            }
        }
        readers
    }

    /// When `node` comes, unless it ends a kernel that shares its GPU.
    #[inline]
    fn time(self, node: NodeId, times: &Times) -> i64 {
        let graph = &self.analysis.graph;
        // Most nodes follow just one other.
        let time = match graph.edges(node) {
            &[edge] if !self.edits.adds_edges() => {
                self.input(node, edge, true).map(|input| times[input.from].saturating_add(input.lag))
            }
            _ => self.arrival(node, times).map(|(time, _)| time),
        };
        time.unwrap_or_else(|| graph.span().start)
    }

    /// The edges into `node` that are left after the edits, with the time that each takes.
    #[inline]
    fn inputs(self, node: NodeId) -> impl Iterator<Item = Input> {
        let edges = self.analysis.graph.edges(node).iter().enumerate();
        let kept = edges.filter_map(move |(place, &edge)| self.input(node, edge, place == 0));
        kept.chain(self.edits.added_input(self.analysis, node))
    }

    #[inline(always)]
    fn input(self, node: NodeId, edge: Edge, is_binding: bool) -> Option<Input> {
        let lag = self.edits.lag(self.analysis, node, edge, self.unedited_lag(node, edge, is_binding)?)?;
        Some(Input { from: edge.from, edge, lag })
    }

    #[inline(always)]
    fn unedited_lag(self, node: NodeId, edge: Edge, is_binding: bool) -> Option<i64> {
        let graph = &self.analysis.graph;
        let (measured, instant) = (graph.time(node) - graph.time(edge.from), graph.instant(node));
        let typical = || measured.min(graph.typical(edge, instant));
        match (edge.reason, instant) {
            (Reason::Run, Instant::WorkEnd(work)) => {
                Some(self.sharing.own_work(self.analysis.records(), work))
            }
            (Reason::Likely, _) => (self.guesses >= Guesses::Likely).then(typical),
            (Reason::Possible, _) => (self.guesses == Guesses::All).then(typical),
            (Reason::Outside, _) => Some(measured),
            (reason, Instant::WorkStart(work)) if self.sharing.hold(work).is_some() => {
                (reason != Reason::Coincidence).then(typical)
            }
            (Reason::Code, _) if is_binding => Some(measured - graph.outside_wait(node)),
            _ => Some(if is_binding { measured } else { typical() }),
        }
    }

    /// When `node` comes, given the `times` of all that it follows, and the input that decides it.
    #[inline]
    fn arrival(self, node: NodeId, times: &Times) -> Option<(i64, Input)> {
        let graph = &self.analysis.graph;
        let is_elided = self.changed_elision(node, times);
        let mut latest: Option<(i64, Input)> = None;
        for mut input in self.inputs(node) {
            if let Some(is_elided) = is_elided {
                let typical = graph.typical(Edge { is_elided, ..input.edge }, graph.instant(node));
                input.lag = self.edits.lag(self.analysis, node, input.edge, typical).unwrap_or(typical);
            }
            let time = times[input.from].saturating_add(input.lag);
            if latest.is_none_or(|(known, _)| time > known) {
                latest = Some((time, input));
            }
        }
        latest
    }

    /// Whether a wait finds its event complete at the replayed `times`, if that is not as it was measured.
    #[inline]
    fn changed_elision(self, node: NodeId, times: &Times) -> Option<bool> {
        let graph = &self.analysis.graph;
        let (signal, call_start) = self.signal_and_call_start(node)?;
        let was_complete = graph.time(signal.from) <= graph.time(call_start);
        let is_complete = times[signal.from] <= times[call_start];
        Some(is_complete).filter(|&now| now != was_complete && now != signal.is_elided)
    }

    /// For a wait, the edge from its event, and the start of its call.
    #[inline]
    fn signal_and_call_start(self, node: NodeId) -> Option<(Edge, NodeId)> {
        let graph = &self.analysis.graph;
        let Instant::Wait(_) = graph.instant(node) else { return None };
        let edge = |reason| graph.edges(node).iter().find(|edge| edge.reason == reason);
        Some((*edge(Reason::Signal)?, graph.edges(edge(Reason::Launch)?.from).first()?.from))
    }

    /// The critical path of a replay, from its end back: each node with the edge that decided it.
    pub fn critical_edges(self, times: &'a Times) -> impl Iterator<Item = (NodeId, Edge)> {
        let binding = move |node| Some((node, self.arrival(node, times)?.1.edge));
        std::iter::successors(self.analysis.graph.end().and_then(binding), move |(_, edge)| {
            binding(edge.from)
        })
    }
}
