//! Shrinks a recording's graph to its collectives.
//!
//! Only the end of a collective can be moved by another rank. So all that the job needs to know of
//! the graph is which earlier collectives the start of each one followed, and how closely.

use rocpd_query::Span;
use serde::{Deserialize, Serialize};

use super::Part;
use crate::Analysis;
use crate::graph::{Instant, Reason};
use crate::ids::*;

/// The chain of work that leads to an instant from the end of a part, or from the recording's start.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lead {
    /// The part's number, or [`Self::FROM_START`].
    from: u32,
    /// How much later the chain could have begun without delaying the instant.
    pub slack_ns: f32,
    /// The time along it in which kernels and copies ran.
    pub kernel_ns: f32,
    /// The time along it that was the host's.
    pub host_ns: f32,
}

impl Lead {
    const FROM_START: u32 = u32::MAX;

    fn new(from: u32) -> Self {
        Self { from, slack_ns: 0.0, kernel_ns: 0.0, host_ns: 0.0 }
    }

    pub fn part(&self) -> Option<usize> {
        (self.from != Self::FROM_START).then_some(self.from as usize)
    }
}

/// The closest chains, the binding one first: enough for a compute stream, a stream of collectives
/// and the host. Where there are fewer, the first is repeated.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Leads(pub [Lead; 3]);

impl Default for Leads {
    fn default() -> Self {
        Self([Lead::new(Lead::FROM_START); 3])
    }
}

impl Leads {
    /// The first of `leads` binds.
    fn closest(leads: &mut [Lead]) -> Self {
        let Some((&mut first, others)) = leads.split_first_mut() else { return Self::default() };
        others.sort_by(|a, b| a.slack_ns.total_cmp(&b.slack_ns));
        let (mut kept, mut count) = ([first; 3], 1);
        for lead in others {
            if count < kept.len() && kept.iter().all(|known| known.from != lead.from) {
                (kept[count], count) = (*lead, count + 1);
            }
        }
        Self(kept)
    }

    /// For when `earlier` parts of other recordings are put before its own.
    pub fn renumber(&mut self, earlier: u32) {
        self.0.iter_mut().filter(|lead| lead.part().is_some()).for_each(|lead| lead.from += earlier);
    }
}

impl Analysis {
    /// Fills in the leads of `parts`, and returns those of the recording's end. Time counts as the
    /// kernels' or the host's only within `window`.
    pub(super) fn outline(&self, parts: &mut [Part], window: Span) -> Leads {
        if parts.is_empty() {
            return Leads::default();
        }
        let graph = &self.graph;
        let mut part_of = vec![None; self.records().work.len()];
        parts.iter().zip(0..).for_each(|(part, number)| part_of[part.work as usize] = Some(number));
        let (mut all, mut candidates) = (Vec::<Leads>::with_capacity(graph.len()), Vec::new());
        for node in NodeId::all(graph.len()) {
            let (time, instant) = (graph.time(node), graph.instant(node));
            if let Instant::WorkEnd(work) = instant
                && let Some(number) = part_of[work]
            {
                all.push(Leads([Lead::new(number); 3]));
                continue;
            }
            candidates.clear();
            for (place, &edge) in graph.edges(node).iter().enumerate() {
                let from = graph.time(edge.from);
                let spare = (time - from - graph.typical(edge, instant)).max(0);
                let counted = spare.min(time.min(window.end) - from.max(window.start)).max(0) as f32;
                candidates.extend(all[edge.from].0.map(|lead| match (place, edge.reason) {
                    (0, Reason::Run) => Lead { kernel_ns: lead.kernel_ns + counted, ..lead },
                    (0, _) => Lead { host_ns: lead.host_ns + counted, ..lead },
                    _ => Lead { slack_ns: lead.slack_ns + spare as f32, ..lead },
                }));
            }
            all.push(Leads::closest(&mut candidates));
        }
        for part in parts {
            part.leads =
                graph.work_start(WorkId::at(part.work as usize)).map_or(part.leads, |node| all[node]);
        }
        all.pop().unwrap_or_default()
    }
}
