//! One replay in progress.
//!
//! Nodes are stored after all that they depend on, so one sweep gives each its time. Only the end of a
//! kernel that shares its GPU cannot be known then, as it depends on kernels that come later in the
//! graph. Whatever follows such an end is parked on it, and is taken up again when the GPU gets there.

use super::gpu::SharedGpu;
use super::{Model, Times};
use crate::graph::Instant;
use crate::ids::*;

/// The time of a node that has none yet.
const UNKNOWN: i64 = i64::MIN;

pub struct Replay<'a> {
    model: Model<'a>,
    /// For each kernel, whether its end is left to [`release`](Self::release). It may be empty.
    is_held: Vec<bool>,
    times: Times,
    /// For each node, the latest node parked on it, and the one that was parked on the same node before it.
    first_parked: Vec<Option<NodeId>>,
    next_parked: Vec<Option<NodeId>>,
    gpus: Vec<SharedGpu>,
    started: Vec<(WorkId, i64)>,
    unparked: Vec<NodeId>,
}

impl<'a> Replay<'a> {
    /// Replays as far as it can without a [`step`](Self::step). The kernels in `held` start, but do not end.
    pub fn new(model: Model<'a>, held: &[WorkId]) -> Self {
        let (graph, records) = (&model.analysis.graph, model.analysis.records());
        let parking = if model.sharing.is_empty() && held.is_empty() { 0 } else { graph.len() };
        let mut is_held = vec![false; if held.is_empty() { 0 } else { records.work.len() }];
        held.iter().for_each(|&work| is_held[work] = true);
        let mut replay = Self {
            model,
            is_held,
            times: Times::whole(graph.len(), UNKNOWN),
            first_parked: vec![None; parking],
            next_parked: vec![None; parking],
            gpus: GpuId::all(records.gpus.len()).map(|_| SharedGpu::default()).collect(),
            started: Vec::new(),
            unparked: Vec::new(),
        };
        NodeId::all(graph.len()).for_each(|node| replay.visit(node));
        replay
    }

    /// When a kernel next starts or ends. `None` means that all is done, or waits for a release.
    pub fn next_event(&self) -> Option<i64> {
        self.gpus.iter().filter_map(SharedGpu::next_event).min()
    }

    /// Lets that event happen, with all that follows from it. Returns whether there was one.
    pub fn step(&mut self) -> bool {
        let gpu = match &mut self.gpus[..] {
            [only] => Some(only).filter(|gpu| gpu.next_event().is_some()),
            several => {
                let events = several.iter_mut().filter_map(|gpu| Some((gpu.next_event()?, gpu)));
                events.min_by_key(|(time, _)| *time).map(|(_, gpu)| gpu)
            }
        };
        let Some(gpu) = gpu else { return false };
        if let Some((time, work)) = gpu.step()
            && let Some(end) = self.model.analysis.graph.work_end(work)
        {
            self.settle(end, time);
            while let Some(node) = self.unparked.pop() {
                self.visit(node);
            }
        }
        true
    }

    /// The held kernels that have become ready since the last call, each with its start.
    pub fn take_started(&mut self) -> Vec<(WorkId, i64)> {
        std::mem::take(&mut self.started)
    }

    /// Plans the end of a held kernel that has started.
    pub fn release(&mut self, work: WorkId, end: i64) {
        self.gpus[self.model.analysis.records().place(work).gpu].end_at(end, work);
    }

    /// Runs to the end. A kernel that is still held then takes as long as it did.
    pub fn finish(mut self) -> Times {
        loop {
            while self.step() {}
            let started = self.take_started();
            if started.is_empty() {
                break;
            }
            for (work, start) in started {
                self.release(
                    work,
                    start.saturating_add(self.model.analysis.records().work[work].span().duration()),
                );
            }
        }
        self.times
    }

    #[inline]
    fn visit(&mut self, node: NodeId) {
        let (model, records) = (self.model, self.model.analysis.records());
        if !self.first_parked.is_empty() {
            let sources = model.inputs(node).map(|input| input.from);
            if let Some(awaited) = sources.filter(|&from| self.times[from] == UNKNOWN).max() {
                self.next_parked[node] = self.first_parked[awaited].replace(node);
                return;
            }
        }
        let time = model.time(node, &self.times);
        let (false, Instant::WorkEnd(work)) =
            (self.first_parked.is_empty(), model.analysis.graph.instant(node))
        else {
            return self.settle(node, time);
        };
        // A kernel's end is the node after its start.
        let start = self.times[NodeId::at(node.index() - 1)];
        let is_held = self.is_held.get(work.index()) == Some(&true);
        self.started.extend(is_held.then_some((work, start)));
        match model.sharing.demand(records, work).filter(|_| !model.edits.hides(model.analysis, work)) {
            Some(demand) => {
                let own_work = (!is_held).then_some(time.saturating_sub(start));
                self.gpus[records.place(work).gpu].start_at(start, work, demand, own_work);
            }
            None if is_held => {}
            None => self.settle(node, time),
        }
    }

    #[inline]
    fn settle(&mut self, node: NodeId, time: i64) {
        self.times[node] = time;
        let mut parked = self.first_parked.get_mut(node.index()).and_then(Option::take);
        while let Some(waiter) = parked {
            self.unparked.push(waiter);
            parked = self.next_parked[waiter];
        }
    }
}
