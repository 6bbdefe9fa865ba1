//! A GPU in a replay: kernels come in when they are ready, share it, and go out when their work is done.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::ids::WorkId;
use crate::sharing::{Demand, Load, MOST_RUNNING};

#[derive(Default)]
pub struct SharedGpu {
    /// The time up to which `running` has been advanced.
    now: i64,
    running: Vec<Kernel>,
    /// What is known to happen later, the earliest first.
    planned: BinaryHeap<Reverse<(i64, Plan, WorkId)>>,
    /// The kernels whose start is planned.
    ready: Vec<Kernel>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Plan {
    End,
    Start,
}

#[derive(Clone, Copy)]
struct Kernel {
    id: WorkId,
    demand: Demand,
    /// How long it would still take alone.
    work_left: f64,
    pace: f64,
}

impl SharedGpu {
    /// Plans a kernel that would take `own_work` alone. Without that, it runs until it is told to end.
    pub fn start_at(&mut self, time: i64, id: WorkId, demand: Demand, own_work: Option<i64>) {
        let work_left = own_work.map_or(f64::INFINITY, |work| work as f64);
        if let (Some(work), true) = (own_work, self.running.len() + self.ready.len() >= MOST_RUNNING) {
            return self.end_at(time.saturating_add(work), id);
        }
        // Stamps can put a start a little before the end that it follows, and that much is done already.
        let early = self.now.saturating_sub(time).max(0) as f64;
        self.ready.push(Kernel { id, demand, work_left: (work_left - early).max(0.0), pace: 1.0 });
        self.planned.push(Reverse((time, Plan::Start, id)));
    }

    pub fn end_at(&mut self, time: i64, id: WorkId) {
        self.planned.push(Reverse((time, Plan::End, id)));
    }

    /// When a kernel next starts or ends.
    #[inline]
    pub fn next_event(&self) -> Option<i64> {
        let planned = self.planned.peek().map(|Reverse((time, ..))| *time);
        planned.into_iter().chain(self.first_to_finish().map(|(time, _)| time)).min()
    }

    #[inline]
    fn first_to_finish(&self) -> Option<(i64, WorkId)> {
        let finite = self.running.iter().filter(|kernel| kernel.work_left.is_finite());
        finite.map(|it| (self.now.saturating_add((it.work_left / it.pace).round() as i64), it.id)).min()
    }

    /// Lets the next event happen. If it is a kernel's end, returns when and whose.
    pub fn step(&mut self) -> Option<(i64, WorkId)> {
        let finish = self.first_to_finish().map(|(time, id)| (time, Plan::End, id));
        let (time, plan, id) = match (self.planned.peek(), finish) {
            (Some(&Reverse(planned)), Some(finish)) if finish <= planned => finish,
            (None, finish) => finish?,
            _ => self.planned.pop()?.0,
        };
        let elapsed = time.saturating_sub(self.now).max(0) as f64;
        self.running.iter_mut().for_each(|it| it.work_left = (it.work_left - elapsed * it.pace).max(0.0));
        self.now = self.now.max(time);
        let ready = self.ready.iter().position(|kernel| kernel.id == id).map(|at| self.ready.swap_remove(at));
        match plan {
            Plan::Start => self.running.extend(ready),
            Plan::End => self.running.retain(|kernel| kernel.id != id),
        }
        let load = Load::of(self.running.iter().map(|kernel| kernel.demand));
        self.running.iter_mut().for_each(|kernel| kernel.pace = load.pace(kernel.demand));
        (plan == Plan::End).then_some((time, id))
    }
}
