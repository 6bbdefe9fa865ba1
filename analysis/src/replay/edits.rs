//! The changes that a replay can make to a program. What-if and advice both speak in these.

use crate::Analysis;
use crate::graph::{Edge, Instant, Reason, UNEXPLAINED_NS};
use crate::ids::*;
use crate::model::vocabulary::Purpose;

/// A set of changes. The default changes nothing.
#[derive(Clone, Debug, Default)]
pub struct Edits {
    /// For each name, what multiplies the duration of its kernels and of its copies. It may be empty.
    pub factors: Vec<[f64; 2]>,
    /// Launches after this time cost nothing.
    pub free_launches_after: Option<i64>,
    /// Work with this purpose takes no time.
    pub free_work: Option<Purpose>,
    /// Nothing waits for this reason.
    pub without: Option<Reason>,
}

impl Edits {
    /// What becomes of an edge into `node` that took `lag`. `None` means that it is gone.
    #[inline]
    pub(super) fn lag(&self, analysis: &Analysis, node: NodeId, edge: Edge, lag: i64) -> Option<i64> {
        let (graph, records) = (&analysis.graph, analysis.records());
        let launches_are_free = || self.free_launches_after.is_some_and(|time| graph.time(node) > time);
        Some(match (edge.reason, graph.instant(edge.from)) {
            (reason, _) if self.without == Some(reason) => return None,
            (Reason::Run, Instant::WorkStart(work)) => {
                let work = &records.work[work];
                match self.factors.get(work.name.index()).map_or(1.0, |it| it[usize::from(work.is_copy)]) {
                    _ if self.free_work == Some(records.purpose(work)) => 0,
                    1.0 => lag,
                    factor => (lag as f64 * factor).round() as i64,
                }
            }
            _ if self.free_work == Some(Purpose::Copy)
                && matches!(graph.instant(node), Instant::UnseenEnd(_)) =>
            {
                lag.min(0)
            }
            (Reason::Launch, _) if lag <= UNEXPLAINED_NS && launches_are_free() => lag.min(0),
            (Reason::Call | Reason::Submit, Instant::CallStart(call) | Instant::CallProgress(call))
                if launches_are_free() && records.role(call).launches() =>
            {
                lag.min(0)
            }
            _ => lag,
        })
    }
}
