//! Learns this machine's latencies from the trace, estimates when untimed barriers passed, and
//! picks each node's binding edge.
//!
//! The edge that ends last is not always the one that binds: a launch takes longer to take effect
//! than the end of the kernel before. So each edge is given the typical latency of its kind.

use std::ops::Range;

use rayon::prelude::*;

use super::{Edge, Graph, Instant, Reason, SLOW_NS};
use crate::ids::*;
use crate::model::records::Records;
use crate::time::median;

/// So many nodes, from the middle of the run, are enough to learn from.
const SAMPLE_NODES: usize = 1 << 16;
/// A latency is learnt from chains that hold others, so it takes a few rounds for all to be right.
const ROUNDS: usize = 6;

/// The parts that latencies are made of. A sample goes to the last part that it has.
#[derive(Clone, Copy)]
enum Part {
    /// From one packet's end to the start of the next in its queue.
    Dispatch,
    /// From the return of a call to the start of its packet, on an idle queue.
    Launch,
    /// What a barrier packet takes.
    Barrier,
    /// From a signal to another queue's noticing it.
    Signal,
    /// From the end of GPU work to the return of a call that waited for it.
    Wake,
}

const PARTS: usize = 5;

/// The typical length of each [`Part`], in nanoseconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Latencies([i64; PARTS]);

#[inline]
fn parts(edge: Edge, to: Instant) -> [Option<Part>; 2] {
    let own = match edge.reason {
        _ if edge.is_elided => return [None; 2],
        Reason::StreamOrder | Reason::SharedQueue => Some(Part::Dispatch),
        Reason::Launch => Some(Part::Launch),
        Reason::Likely | Reason::Possible if to.call().is_some() => Some(Part::Wake),
        Reason::Signal | Reason::NullStream | Reason::Likely | Reason::Possible => Some(Part::Signal),
        Reason::Wake => Some(Part::Wake),
        _ => None,
    };
    [own, to.is_barrier().then_some(Part::Barrier)]
}

impl Graph {
    /// What `edge` takes when nothing else is in the way.
    #[inline]
    pub fn typical(&self, edge: Edge, to: Instant) -> i64 {
        parts(edge, to).into_iter().flatten().map(|part| self.latencies.0[part as usize]).sum()
    }

    /// Of some edges of `node`, the one that best accounts for its time, and that one's place.
    #[inline]
    pub fn strongest(&self, node: NodeId, is_eligible: impl Fn(Edge) -> bool) -> Option<(usize, Edge)> {
        let (time, instant) = (self.time(node), self.instant(node));
        let eligible = self
            .edges(node)
            .iter()
            .copied()
            .enumerate()
            .rev()
            .filter(|&(_, edge)| edge.reason.can_bind() && is_eligible(edge));
        // Of several that would have made it later than it was, the one that ended last did.
        eligible.max_by_key(|&(_, edge)| {
            let from = self.time(edge.from);
            (time.min(from + self.typical(edge, instant)), from)
        })
    }

    fn estimate(&mut self, node: NodeId, records: &Records) {
        let (instant, edges) = (self.instant(node), self.edge_range(node));
        if let Instant::Wait(call) = instant {
            let signal = self.edges[edges.clone()].iter().find(|edge| edge.reason == Reason::Signal);
            let is_elided = signal.is_some_and(|signal| self.time(signal.from) <= records.calls[call].start);
            self.edges[edges.clone()].iter_mut().for_each(|edge| edge.is_elided = is_elided);
        }
        let arrivals =
            self.edges[edges].iter().map(|&edge| self.time(edge.from) + self.typical(edge, instant));
        self.times[node] = arrivals.max().unwrap_or(self.times[node]);
    }
}

pub fn choose_binding_edges(graph: &mut Graph, records: &Records) {
    let first = graph.len().saturating_sub(SAMPLE_NODES) / 2;
    for _ in 0..ROUNDS {
        graph.latencies = refine(graph, records, first..graph.len().min(first + SAMPLE_NODES));
    }
    for node in NodeId::all(graph.len()) {
        if graph.instant(node).is_estimated() {
            graph.estimate(node, records);
        }
    }
    // An estimate may not pass anything that is known to have followed it.
    for node in NodeId::all(graph.len()).rev() {
        for at in graph.edge_range(node) {
            let from = graph.edges[at].from;
            if graph.times[from] > graph.times[node] && graph.instant(from).is_estimated() {
                graph.times[from] = graph.times[node];
            }
        }
    }
    let misplaced = |node: NodeId| {
        let (place, _) = (graph.edges(node).len() > 1).then(|| graph.strongest(node, |_| true))??;
        (place > 0).then_some((node, place as u32))
    };
    let moves: Vec<_> = (0..graph.len()).into_par_iter().filter_map(|at| misplaced(NodeId::at(at))).collect();
    for (node, place) in moves {
        let first = graph.edge_range(node).start;
        graph.edges.swap(first, first + place as usize);
    }
}

/// Moves each part by the median error of the measured nodes whose binding chain has it.
fn refine(graph: &mut Graph, records: &Records, sample: Range<usize>) -> Latencies {
    // For each estimated node, how often each part occurs on the way from the last measured one.
    let mut chains = vec![None::<[i64; PARTS]>; sample.len()];
    let mut errors: [Vec<i64>; PARTS] = Default::default();
    for node in sample.clone().map(NodeId::at) {
        let instant = graph.instant(node);
        match instant {
            _ if instant.is_estimated() => graph.estimate(node, records),
            Instant::WorkStart(work) if !records.work[work].is_copy => {}
            Instant::CallEnd(call) if records.role(call).is_explicit_sync() => {}
            Instant::Barrier(_) => {}
            _ => continue,
        }
        let Some((_, edge)) = graph.strongest(node, |_| true) else { continue };
        let chain = match graph.instant(edge.from).is_estimated() {
            true => edge.from.index().checked_sub(sample.start).and_then(|at| chains[at]),
            false => Some([0; PARTS]),
        };
        let Some(mut chain) = chain else { continue };
        parts(edge, instant).into_iter().flatten().for_each(|part| chain[part as usize] += 1);
        let error = graph.time(node) - graph.time(edge.from) - graph.typical(edge, instant);
        if instant.is_estimated() {
            chains[node.index() - sample.start] = Some(chain);
        } else if let Some(last) =
            chain.iter().rposition(|&count| count > 0).filter(|_| error.abs() < SLOW_NS)
        {
            errors[last].push(error / chain[last]);
        }
    }
    let mut latencies = graph.latencies;
    for (latency, errors) in latencies.0.iter_mut().zip(&mut errors) {
        *latency = (*latency + median(errors).unwrap_or(0)).clamp(0, SLOW_NS);
    }
    latencies
}
