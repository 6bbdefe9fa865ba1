//! How kernels that run together share a GPU.
//!
//! A kernel *demands* the part of the compute units that its workgroups could occupy. While the demands
//! add up to more than the GPU, each kernel advances more slowly than it would alone, and a kernel that
//! finds the GPU full does not start at all:
//!
//! ```text
//!            0         300  400            700
//! queue 1    ●═══ A ════▒▒▒▒●                      A and B each demand the whole GPU
//! queue 2     ○·········▒▒▒▒═════ B ═══════●       B is ready at 10, and held by A until 300
//! ```
//!
//! From 300 to 400 both advance at half their pace, so each has a *delay* of 50, and its own work is
//! 350. A replay starts from own work and shares the GPU anew, so halving A saves 175. The 290 that B
//! waited are no latency of B's, and on the critical path they are A's.

mod demand;
mod holders;
mod overlaps;
mod sensitivity;

use rustc_hash::FxHashMap;

pub use self::demand::{ASSUMED_COMPUTE_UNITS, Demand, Load, MOST_RUNNING};
pub use self::holders::Hold;
use self::overlaps::for_each_overlap;
use crate::Analysis;
use crate::ids::*;
use crate::model::records::Records;

/// What to assume where the trace leaves doubt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Assumption {
    /// Each kernel suffers from company as its runs in this trace show; one without a grid competes with none.
    AsObserved,
    /// All kernels suffer alike, and one without a grid fills the GPU.
    EqualShares,
}

/// The demands and delays of a recording's kernels. It is empty if they could never fill a GPU together.
#[derive(Default)]
pub struct Sharing {
    /// For each shape.
    demands: Vec<Demand>,
    /// For each kernel, how much longer it took than it would have alone.
    delays: Vec<f32>,
    holds: FxHashMap<WorkId, Hold>,
}

impl Sharing {
    pub fn of(analysis: &Analysis, assumption: Assumption) -> Self {
        let records = analysis.records();
        let mut demands: Vec<Demand> =
            records.shapes.values().iter().map(|shape| Demand::of(records, shape, assumption)).collect();
        if !can_compete(records, &demands) {
            return Self::default();
        }
        if assumption == Assumption::AsObserved {
            sensitivity::learn(analysis, &mut demands);
        }
        let mut delays = vec![0.0; records.work.len()];
        for_each_overlap(analysis, &demands, |duration, running, load| {
            for &(work, demand) in running {
                delays[work] += (duration as f64 * (1.0 - load.pace(demand))) as f32;
            }
        });
        Self { holds: holders::find(analysis, &demands), demands, delays }
    }

    pub fn is_empty(&self) -> bool {
        self.demands.is_empty()
    }

    /// What a kernel demands, unless that is nothing.
    #[inline]
    pub fn demand(&self, records: &Records, work: WorkId) -> Option<Demand> {
        self.demands.get(records.shape_of_work[work].index()).copied().filter(Demand::is_any)
    }

    /// How long a kernel or copy would have taken with the GPU to itself.
    #[inline]
    pub fn own_work(&self, records: &Records, work: WorkId) -> i64 {
        let delay = self.delays.get(work.index()).map_or(0, |&delay| delay as i64);
        (records.work[work].span().duration() - delay).max(0)
    }

    /// Who kept a kernel from starting, if it waited for compute units.
    #[inline]
    pub fn hold(&self, work: WorkId) -> Option<Hold> {
        if self.holds.is_empty() { None } else { self.holds.get(&work).copied() }
    }

    /// Calls `visit` for each stretch in which kernels slowed each other down, with its length.
    pub fn for_each_overlap(&self, analysis: &Analysis, visit: impl FnMut(i64, &[(WorkId, Demand)], Load)) {
        if !self.is_empty() {
            for_each_overlap(analysis, &self.demands, visit);
        }
    }
}

/// Whether any GPU would be overfull if each of its queues ran its largest kernel.
fn can_compete(records: &Records, demands: &[Demand]) -> bool {
    let mut largest = vec![0.0_f32; records.queues.len()];
    for (work, &shape) in records.work.iter().zip(&records.shape_of_work) {
        if let Some(queue) = records.places[work.place].queue {
            largest[queue] = largest[queue].max(demands[shape.index()].share);
        }
    }
    let mut sums = vec![0.0; records.gpus.len()];
    records.queues.values().iter().zip(largest).for_each(|(&(gpu, _), share)| sums[gpu] += share);
    sums.into_iter().any(|sum: f32| sum > 1.0)
}
