//! Replays all ranks of a job together.
//!
//! Each rank has a replay of its own, which holds its matched collectives: they start, but do not end by
//! themselves. A part ends when all that had arrived before its measured end have arrived again, and its
//! transfer is done. The ranks advance in order of time, since a held kernel shares its GPU until it ends.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Joined;
use crate::ids::*;
use crate::replay::{Model, Replay, Times};

struct JobReplay<'a> {
    joined: &'a Joined,
    models: &'a [Model<'a>],
    replays: Vec<Replay<'a>>,
    /// For each recording, the part that each held kernel is.
    held: Vec<FxHashMap<WorkId, u32>>,
    /// Each held part behind the last arrival that it waits for, sorted.
    waiters: Vec<(u32, u32)>,
    /// For each part that has started again, when, on the job's clock.
    starts: Vec<Option<i64>>,
    /// For each collective, how many of its first arrivals are back, and when the latest of them came.
    arrivals: Vec<(usize, i64)>,
    /// The parts that have started and wait, by their measured ends.
    waiting: BTreeSet<(i64, u32)>,
    /// The recordings whose next event may have changed.
    changed: Vec<usize>,
}

impl Joined {
    /// `models` has one for each recording, and so has the result.
    pub(crate) fn replay(&self, models: &[Model<'_>]) -> Vec<Times> {
        let mut job = JobReplay::new(self, models);
        job.run();
        job.replays.into_par_iter().map(Replay::finish).collect()
    }

    fn recording_of(&self, part: u32) -> usize {
        self.roster.members[self.roster.member(part)].recording
    }

    fn work_of(&self, part: u32) -> WorkId {
        WorkId::at(self.roster.part(part).work as usize)
    }
}

impl<'a> JobReplay<'a> {
    fn new(joined: &'a Joined, models: &'a [Model<'a>]) -> Self {
        let (mut held, mut waiters) = (vec![FxHashMap::default(); models.len()], Vec::new());
        // A collective that an edit moves out of the way ties no ranks together.
        let can_be_held = |&part: &u32| {
            let (Model { analysis, edits, .. }, work) =
                (models[joined.recording_of(part)], joined.work_of(part));
            analysis.graph.work_start(work).is_some() && !edits.hides(analysis, work)
        };
        let collectives = (0..joined.collectives.len()).map(|id| joined.collectives.parts(id));
        for parts in collectives.filter(|parts| parts.iter().all(can_be_held)) {
            for (place, &part) in parts.iter().enumerate() {
                let end = joined.span(part).end;
                let arrived = parts.partition_point(|&other| joined.span(other).start <= end);
                waiters.push((parts[arrived.saturating_sub(1).max(place)], part));
                held[joined.recording_of(part)].insert(joined.work_of(part), part);
            }
        }
        waiters.sort_unstable();
        let start = |(&model, held): (&Model<'a>, &FxHashMap<WorkId, u32>)| {
            Replay::new(model, &held.keys().copied().collect::<Vec<_>>())
        };
        Self {
            joined,
            models,
            replays: models.par_iter().zip(&held).map(start).collect(),
            held,
            waiters,
            starts: vec![None; joined.roster.parts.len()],
            arrivals: vec![(0, i64::MIN); joined.collectives.len()],
            waiting: BTreeSet::new(),
            changed: (0..models.len()).collect(),
        }
    }

    fn run(&mut self) {
        let mut events = BinaryHeap::new();
        loop {
            while let Some(recording) = self.changed.pop() {
                for (work, start) in self.replays[recording].take_started() {
                    self.arrive(self.held[recording][&work], start);
                }
                events.extend(self.next_event(recording).map(|time| Reverse((time, recording))));
            }
            match (events.pop(), self.waiting.first()) {
                (Some(Reverse((time, recording))), _) if self.next_event(recording) == Some(time) => {
                    self.replays[recording].step();
                    self.changed.push(recording);
                }
                (Some(_), _) => {}
                // Clocks that are a little off can make ranks seem to wait for each other in a circle.
                (None, Some(&(_, part))) => self.release(part, part, self.starts[part as usize].unwrap_or(0)),
                (None, None) => return,
            }
        }
    }

    /// On the job's clock.
    fn next_event(&self, recording: usize) -> Option<i64> {
        Some(self.joined.clock_of_recording(recording).align(self.replays[recording].next_event()?))
    }

    /// `start` is on the clock of the part's rank.
    fn arrive(&mut self, part: u32, start: i64) {
        let joined = self.joined;
        let (span, shift) = (joined.span(part), start.saturating_sub(joined.roster.part(part).start));
        self.starts[part as usize] = Some(span.start.saturating_add(shift));
        self.waiting.insert((span.end, part));
        let Some(id) = joined.collectives.of(part) else { return };
        while let Some(&next) = joined.collectives.parts(id).get(self.arrivals[id].0)
            && let Some(start) = self.starts[next as usize]
        {
            let (count, latest) = self.arrivals[id];
            self.arrivals[id] = (count + 1, latest.max(start));
            let behind = |last| self.waiters.partition_point(|&(awaited, _)| awaited < last);
            for at in behind(next)..behind(next + 1) {
                self.release(self.waiters[at].1, next, latest.max(start));
            }
        }
    }

    /// Ends `part`, whose transfer began as `awaited` started, and now begins at `time` on the job's clock.
    fn release(&mut self, part: u32, awaited: u32, time: i64) {
        let (joined, measured) = (self.joined, self.joined.span(awaited).start);
        if !self.waiting.remove(&(joined.span(part).end, part)) {
            return;
        }
        let (recording, work) = (joined.recording_of(part), joined.work_of(part));
        let Model { analysis, edits, .. } = self.models[recording];
        let transfer = joined.span(part).end.saturating_sub(measured).max(0) as f64;
        let growth = (transfer * (edits.factor(analysis.records(), work) - 1.0)) as i64;
        let shift = time.saturating_sub(measured).saturating_add(growth);
        self.replays[recording].release(work, joined.roster.part(part).end.saturating_add(shift));
        self.changed.push(recording);
    }
}
