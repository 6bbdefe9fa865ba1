//! Walks through the measured run, and finds the stretches in which a GPU was overfull.

use super::{Demand, Load, MOST_RUNNING};
use crate::Analysis;
use crate::ids::*;
use crate::model::records::Records;

/// The kernels that run on one GPU at the time `now`.
#[derive(Clone, Default)]
pub struct Running {
    now: i64,
    pub kernels: Vec<(WorkId, Demand)>,
}

impl Running {
    pub fn load(&self) -> Load {
        Load::of(self.kernels.iter().map(|&(_, demand)| demand))
    }

    /// Moves on to `time`. Each stretch on the way is shown to `visit`, with when it ends and its length.
    #[inline]
    pub fn advance(&mut self, records: &Records, time: i64, mut visit: impl FnMut(&Self, i64, i64)) {
        let end = |&(work, _): &(WorkId, Demand)| records.work[work].end;
        while let Some(first_end) = self.kernels.iter().map(end).min() {
            let until = first_end.min(time);
            if until > self.now {
                visit(self, until, until - self.now);
                self.now = until;
            }
            if first_end > time {
                break;
            }
            self.kernels.retain(|kernel| end(kernel) > first_end);
        }
        self.now = time;
    }

    /// Starts a kernel. Where stamps make it overlap the one before it in its queue, that one is only draining.
    #[inline]
    pub fn start(&mut self, records: &Records, work: WorkId, demand: Demand) {
        self.kernels.retain(|&(other, _)| records.place(other).queue != records.place(work).queue);
        if self.kernels.len() < MOST_RUNNING {
            self.kernels.push((work, demand));
        }
    }
}

/// The kernels that demand anything, in the order of their starts.
pub fn demanding<'a>(
    analysis: &'a Analysis,
    demands: &'a [Demand],
) -> impl Iterator<Item = (WorkId, Demand)> {
    let with_demand = |&work: &WorkId| (work, demands[analysis.records().shape_of_work[work].index()]);
    analysis.work_by_start().iter().map(with_demand).filter(|(_, demand)| demand.is_any())
}

pub fn for_each_overlap(
    analysis: &Analysis,
    demands: &[Demand],
    mut visit: impl FnMut(i64, &[(WorkId, Demand)], Load),
) {
    let records = analysis.records();
    let mut if_overfull = |running: &Running, _, duration| {
        let load = running.load();
        if load.excess() > 0.0 {
            visit(duration, &running.kernels, load);
        }
    };
    let mut gpus = vec![Running::default(); records.gpus.len()];
    for (work, demand) in demanding(analysis, demands) {
        let running = &mut gpus[records.place(work).gpu];
        running.advance(records, records.work[work].start, &mut if_overfull);
        running.start(records, work, demand);
    }
    gpus.iter_mut().for_each(|running| running.advance(records, i64::MAX, &mut if_overfull));
}
