//! Takes out the rows whose times cannot be true, before anything is concluded from them.
//!
//! A time is held against three witnesses:
//!
//! ```text
//! process  |-------------------------------------------|
//! host        launch  launch  launch  synchronise--|
//! queue          [====a===========================================]   outlasts b, c, the
//!                        [=b=]   [=c=]                                synchronisation and the process
//! ```
//!
//! Each witness can be wrong itself: queues may run packets side by side, the GPU's clock may be off,
//! and some tools store no true span for the process. So a witness that contradicts many rows is not believed.

use rocpd_query::{Span, Trace};
use rustc_hash::FxHashMap;

use super::{Records, Times, Work, read};
use crate::Result;
use crate::ids::*;
use crate::model::vocabulary::Role;
use crate::time::{MICROSECOND, median};

/// The host's clock and the GPU's are seen to disagree by some microseconds.
const CLOCK_JITTER_NS: i64 = 20 * MICROSECOND;
/// Up to here, a disagreement may be the drift of the clocks, which leaves durations right.
const CLOCK_DRIFT_NS: i64 = 1_000 * MICROSECOND;
/// A tracer stamps its process a little before it stops recording.
const PROCESS_MARGIN_NS: i64 = 10_000 * MICROSECOND;
/// A witness is believed if it contradicts no more than one row in so many.
const MOST_CONTRADICTED_ONE_IN: usize = 4;
/// With fewer dispatches, a kernel has no usual duration.
const LEAST_NAMESAKES: usize = 3;

/// What shows that a row's times are wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contradiction {
    OverlapsQueue,
    StartsBeforeLaunch,
    EndsAfterSynchronisation,
    OutsideProcess,
}

/// A row that was taken out.
#[derive(Clone, Debug)]
pub struct Suspect {
    pub why: Contradiction,
    pub name: NameId,
    pub span: Span,
    /// The kernel or copy; `None` for a call or a range.
    pub work: Option<Work>,
}

/// What is wrong with the times of a recording.
#[derive(Default)]
pub struct Suspects {
    /// Kernels and copies whose times are zero or reversed.
    pub untimed: u64,
    pub rows: Vec<Suspect>,
    /// For each kernel or copy that a skewed clock puts before its launch, by how much. These are kept.
    pub skews_ns: Vec<i64>,
}

/// What the calls say against the work.
struct Untimely {
    /// The places of the work that starts before its launch.
    early: Vec<usize>,
    /// And of that which ends after the device was next found idle.
    late: Vec<usize>,
    skews_ns: Vec<i64>,
}

/// How long the kernels and copies of one name take.
#[derive(Clone, Copy, Default)]
struct Usual {
    count: usize,
    median_ns: i64,
}

impl Usual {
    fn is_exceeded(self, work: &Work, times: i64) -> bool {
        self.count >= LEAST_NAMESAKES && work.span().duration() / times > self.median_ns
    }
}

impl Records {
    /// Runs before anything refers to work by its index. `host_span` covers all that was loaded before the work.
    pub(super) fn remove_suspects(&mut self, recording: &Trace, host_span: Option<Span>) -> Result<()> {
        let life = self.believable_life(recording)?;
        let (Untimely { early, late, skews_ns }, overlapping) =
            rayon::join(|| self.against_calls(), || self.overlapping_their_queues());
        self.suspects.skews_ns = skews_ns;
        let mut verdicts: FxHashMap<usize, Contradiction> = FxHashMap::default();
        let mut blame = |places: Vec<usize>, why| verdicts.extend(places.into_iter().map(|at| (at, why)));
        // The last to blame a row has the most telling reason.
        let is_outside = |span: Span| life.is_some_and(|life| !holds(life, span));
        let is_any_outside = self.span.is_some_and(is_outside);
        if is_any_outside {
            let outside = (0..self.work.len()).filter(|&at| is_outside(self.work[at].span()));
            blame(outside.collect(), Contradiction::OutsideProcess);
        }
        blame(late, Contradiction::EndsAfterSynchronisation);
        blame(overlapping, Contradiction::OverlapsQueue);
        blame(early, Contradiction::StartsBeforeLaunch);
        if verdicts.is_empty() && !is_any_outside && !self.ranges.iter().any(|range| is_outside(range.span)) {
            return Ok(());
        }

        let Self { calls, ranges, work, shape_of_work, apis, suspects, .. } = self;
        let mut keeps = |why: Option<Contradiction>, name, span, work: Option<&Work>| {
            suspects.rows.extend(why.map(|why| Suspect { why, name, span, work: work.cloned() }));
            why.is_none()
        };
        let host_rows = calls.len() + ranges.len();
        let of_host = |span| is_outside(span).then_some(Contradiction::OutsideProcess);
        calls.retain(|call| {
            let span = Span { start: call.start, end: call.end };
            keeps(of_host(span), apis[call.api].name, span, None)
        });
        ranges.retain(|range| keeps(of_host(range.span), range.name, range.span, None));
        let mut places = 0..;
        shape_of_work.retain(|_| places.next().is_some_and(|at| !verdicts.contains_key(&at)));
        let mut places = 0..;
        work.retain(|work| {
            keeps(places.next().and_then(|at| verdicts.remove(&at)), work.name, work.span(), Some(work))
        });
        if !suspects.rows.is_empty() {
            let calls_left = calls.iter().map(|call| Span { start: call.start, end: call.end });
            let host_span = match calls.len() + ranges.len() == host_rows {
                true => host_span,
                false => calls_left.chain(ranges.iter().map(|range| range.span)).reduce(Span::hull),
            };
            self.span = work.iter().map(Work::span).chain(host_span).reduce(Span::hull);
        }
        Ok(())
    }

    /// The span of the process, with a margin. rocprofiler-systems stores 0 there, and a tracer that
    /// was killed an early end: both show by calls that begin outside it.
    fn believable_life(&self, recording: &Trace) -> Result<Option<Span>> {
        let mut stored: Option<Span> = None;
        read(recording, "rocpd_info_process", &["start", "end"], |batch| {
            let times = Times::of(&batch)?;
            stored = (0..batch.num_rows()).filter_map(|row| times.get(row)).chain(stored).reduce(Span::hull);
            Ok(())
        })?;
        let widened =
            stored.map(|it| Span { start: it.start - PROCESS_MARGIN_NS, end: it.end + PROCESS_MARGIN_NS });
        Ok(widened.filter(|&life| {
            let is_alive = |time| (life.start..=life.end).contains(&time);
            let fits_rows = || {
                let outside = self.work.iter().filter(|work| !holds(life, work.span())).count();
                is_rare(outside, self.work.len()) && self.calls.iter().all(|call| is_alive(call.start))
            };
            // The recording's span may hold only a part of a range.
            self.ranges.iter().all(|range| is_alive(range.span.start))
                && (self.span.is_none_or(|span| holds(life, span)) || fits_rows())
        }))
    }

    fn against_calls(&self) -> Untimely {
        let calls = || (0..self.calls.len()).rev().map(CallId::at);
        let submissions = calls().filter(|&call| self.role(call).submits_work());
        // With several GPUs, it is not known here which of them a call waited for.
        let syncs = calls().filter(|&call| self.gpus.len() == 1 && self.role(call) == Role::DeviceSync);
        let (launches, mut syncs) = rayon::join(
            || Finder::new(submissions.map(|call| (self.calls[call].correlation, call))),
            || syncs.map(|call| (self.calls[call].start, self.calls[call].end)).collect::<Vec<_>>(),
        );
        syncs.sort_unstable();

        let (mut early, mut late, mut linked, mut sync) = (Vec::new(), Vec::new(), 0, 0);
        for (at, work) in self.work.iter().enumerate().filter(|(_, work)| work.correlation != 0) {
            let Some(launch) = launches.get(work.correlation).map(|call| &self.calls[call]) else { continue };
            linked += 1;
            if launch.start - work.start > CLOCK_JITTER_NS {
                early.push((at, launch.start - work.start));
            }
            // Launches come nearly in order, so most have the same next synchronisation as the one before.
            let is_before = |&(start, _): &(i64, i64)| start < launch.end;
            if !syncs[..sync].last().is_none_or(is_before) || syncs.get(sync).is_some_and(is_before) {
                sync = syncs.partition_point(is_before);
            }
            if syncs.get(sync).is_some_and(|&(_, end)| work.end - end > CLOCK_DRIFT_NS) {
                late.push((at, sync));
            }
        }

        let usual = self.usual_durations(early.iter().map(|it| it.0).chain(late.iter().map(|it| it.0)));
        let is_long = |at: usize, times| usual[&self.work[at].name].is_exceeded(&self.work[at], times);
        let few_are_early = is_rare(early.len(), linked);
        let (early, skewed): (Vec<_>, Vec<_>) =
            early.into_iter().partition(|&(at, by)| few_are_early && (by > CLOCK_DRIFT_NS || is_long(at, 2)));
        // A lone synchronisation may have been for another GPU, which ran nothing.
        let broken = late.chunk_by(|a, b| a.1 == b.1).count();
        let are_believed = broken * MOST_CONTRADICTED_ONE_IN <= syncs.len() && is_rare(late.len(), linked);
        let is_alone = late.len() == 1;
        late.retain(|&(at, _)| are_believed || is_alone && is_long(at, 10));
        Untimely {
            early: early.into_iter().map(|it| it.0).collect(),
            late: late.into_iter().map(|it| it.0).collect(),
            skews_ns: skewed.into_iter().map(|(_, by)| by).collect(),
        }
    }

    /// The kernels during which others of their queue and stream ran from start to end. The branches of
    /// one graph may do so, and so may a kernel that does it as a rule.
    fn overlapping_their_queues(&self) -> Vec<usize> {
        let mut holders: Vec<(usize, usize)> = Vec::new();
        for lane in self.disordered_lanes() {
            for (place, &at) in lane.iter().enumerate() {
                let (work, later) = (&self.work[at], &lane[place + 1..]);
                if later.first().is_none_or(|&next| self.work[next].start >= work.end) {
                    continue;
                }
                let begun = &later[..later.partition_point(|&other| self.work[other].start < work.end)];
                let is_held = |&other: &WorkId| {
                    let other = &self.work[other];
                    other.end < work.end && (other.correlation != work.correlation || work.correlation == 0)
                };
                // The last one to begin may well end later.
                if begun.iter().rev().take(2).any(is_held) {
                    holders.push((at.index(), begun.len()));
                }
            }
        }
        let usual = self.usual_durations(holders.iter().map(|&(at, _)| at));
        let is_wrong = |&&(at, held): &&(usize, usize)| {
            let work = &self.work[at];
            let stands_alone = holders.len() == 1 && held > LEAST_NAMESAKES;
            // Only a stream promises order, and 0 may stand for any.
            let is_ordered = self.places[work.place].stream_id != 0;
            match usual[&work.name] {
                usual if usual.count < LEAST_NAMESAKES => stands_alone && is_ordered,
                usual => usual.is_exceeded(work, 2),
            }
        };
        let is_believed = is_rare(holders.len(), self.work.len());
        holders.iter().filter(|holder| is_believed && is_wrong(holder)).map(|&(at, _)| at).collect()
    }

    /// The kernels, by start, of each queue and stream on which they do not simply follow each other.
    fn disordered_lanes(&self) -> Vec<Vec<WorkId>> {
        let kernels = || WorkId::all(self.work.len()).filter(|&id| !self.work[id].is_copy);
        let mut latest = vec![Span { start: 0, end: 0 }; self.places.len()];
        let mut lanes: Vec<Option<Vec<WorkId>>> = vec![None; self.places.len()];
        for work in kernels().map(|id| &self.work[id]) {
            let before = std::mem::replace(&mut latest[work.place], work.span());
            if work.start < before.start || work.end < before.end {
                lanes[work.place].get_or_insert_default();
            }
        }
        if lanes.iter().any(Option::is_some) {
            kernels().for_each(|id| lanes[self.work[id].place].iter_mut().for_each(|lane| lane.push(id)));
        }
        let mut lanes: Vec<Vec<WorkId>> = lanes.into_iter().flatten().collect();
        lanes.iter_mut().for_each(|lane| lane.sort_by_key(|&id| self.work[id].start));
        lanes
    }

    /// For the names of the work at `places`.
    fn usual_durations(&self, places: impl Iterator<Item = usize>) -> FxHashMap<NameId, Usual> {
        let mut all: FxHashMap<NameId, Vec<i64>> =
            places.map(|at| (self.work[at].name, Vec::new())).collect();
        if !all.is_empty() {
            for work in &self.work {
                all.entry(work.name).and_modify(|durations| durations.push(work.span().duration()));
            }
        }
        let usual = |mut durations: Vec<i64>| Usual {
            count: durations.len(),
            median_ns: median(&mut durations).unwrap_or(0),
        };
        all.into_iter().map(|(name, durations)| (name, usual(durations))).collect()
    }
}

fn holds(life: Span, span: Span) -> bool {
    life.hull(span) == life
}

fn is_rare(count: usize, among: usize) -> bool {
    count * MOST_CONTRADICTED_ONE_IN <= among
}
