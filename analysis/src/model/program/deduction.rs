//! Deduces from timing what a wait was for, where the file names neither its stream nor its event.
//!
//! ```text
//! thread     launch P ── wait(?) ── launch K
//! stream 1      ●══════════ P ══════════●
//! stream 2   ●══ before ══●··············●═══ K ═══●
//! ```
//!
//! K was launched after a wait, stood still though its stream was free, and began just as P ended. That
//! can be chance, so every other place where the program makes the same launches is checked too: in
//! none may K begin before P ends, and the pattern has to show twice. It then holds for all those places.
//!
//! A wait that held nothing up leaves no sign. What it could have been for is kept as a weaker guess,
//! which makes no row and only bounds predictions.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::streams::work_of;
use super::{Dependency, Evidence, Order, Program, WaitKind};
use crate::ids::*;
use crate::model::records::{Records, Work};
use crate::time::{MICROSECOND, median};

/// No signal takes longer than this to reach another queue.
const LONGEST_SIGNAL_NS: i64 = 50 * MICROSECOND;
/// How far the stamps of two queues may disagree.
const JITTER_NS: i64 = MICROSECOND;
/// Only so many of the streams used last are searched for a producer, which keeps this linear.
const MOST_STREAMS: usize = 16;
/// A place that the program passes only once is judged by the latency of signals, which takes so many to learn.
const LEAST_SIGNALS: usize = 3;
/// So many launches before a kernel tell its place in the program.
const CONTEXT: usize = 3;

/// How sure it is that a kernel or copy waited for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Certainty {
    /// The timing shows it.
    Deduced,
    /// A wait came right before its launch, and the other was the newest work of its stream.
    Likely,
    /// The timing does not rule it out.
    Possible,
}

/// A wait whose event is unknown.
struct Wait {
    call: CallId,
    /// How many kernels and copies had been submitted before it.
    position: usize,
    is_explained: bool,
}

/// The first work on its stream after some waits, any of which may have been for that stream.
struct Consumer {
    position: usize,
    previous: Option<WorkId>,
    waits: std::ops::Range<usize>,
    /// On each other stream, the position of the last work that it can have waited for; the latest to end first.
    candidates: Vec<usize>,
    /// From the first candidate's end to its own start, if that end accounts for a late start.
    signal_ns: Option<i64>,
    /// Equal for consumers at the same place in the program.
    context: u64,
}

struct Deduction<'a> {
    records: &'a Records,
    /// All kernels and copies, in the order of submission.
    sequence: Vec<WorkId>,
    waits: Vec<Wait>,
    consumers: Vec<Consumer>,
}

/// Turns the `unlinked` waits, which are in order, into dependencies and guesses.
pub fn deduce(program: &mut Program, unlinked: &[CallId]) {
    if unlinked.is_empty() {
        return;
    }
    let mut deduction = Deduction::survey(&program.records, &program.order, program.streams.len(), unlinked);
    let distances = deduction.confirmed_distances();
    let (records, consumers) = (&program.records, std::mem::take(&mut deduction.consumers));
    for consumer in &consumers {
        let work = deduction.sequence[consumer.position];
        for &witness in distances.get(&consumer.context).into_iter().flatten() {
            let Some(position) = deduction.counterpart(witness, consumer) else { continue };
            let Some(call) = deduction.explain_wait(consumer, position) else { continue };
            let (producer, enqueue) = (deduction.sequence[position], records.calls[call].start);
            program.guessed_waits.entry(work).or_default().push((producer, Certainty::Deduced));
            program.deduced_waits += 1;
            program.dependencies.push(Dependency {
                evidence: Evidence::Deduced,
                call: Some(call),
                consumer: Some(work),
                queue: records.place(work).queue,
                stream: Some(records.work[work].stream),
                ..Dependency::new(records, WaitKind::Event, Some(producer), enqueue, consumer.previous)
            });
        }
    }
    for consumer in &consumers {
        let guesses = program.guessed_waits.entry(deduction.sequence[consumer.position]).or_default();
        deduction.add_weaker_guesses(consumer, guesses);
    }
    program.blind_waits -= program.deduced_waits;
}

/// A producer's position and its consumer's, which show how far apart the two are launched.
type Witness = (usize, usize);

impl<'a> Deduction<'a> {
    fn survey(records: &'a Records, order: &Order, streams: usize, unlinked: &[CallId]) -> Self {
        let mut this = Self { records, sequence: Vec::new(), waits: Vec::new(), consumers: Vec::new() };
        let mut positions: Vec<Vec<usize>> = vec![Vec::new(); streams];
        let (mut unlinked, mut recent) = (unlinked.iter().copied().peekable(), Vec::<StreamId>::new());
        for (call, packets) in order.iter() {
            if let Some(call) = unlinked.next_if(|&wait| Some(wait) == call) {
                this.waits.push(Wait { call, position: this.sequence.len(), is_explained: false });
            }
            for work in work_of(packets) {
                let stream = records.work[work].stream;
                recent.retain(|&other| other != stream);
                recent.truncate(MOST_STREAMS);
                this.sequence.push(work);
                let others = recent.iter().map(|&other| &positions[other][..]);
                let consumer =
                    call.and_then(|call| this.consumer(call, positions[stream].last().copied(), others));
                this.consumers.extend(consumer);
                positions[stream].push(this.sequence.len() - 1);
                recent.insert(0, stream);
            }
        }
        this
    }

    fn work(&self, position: usize) -> &Work {
        &self.records.work[self.sequence[position]]
    }

    /// What the newest work in the sequence can have waited for, if any wait came since `previous` on its stream.
    fn consumer<'b>(
        &self,
        call: CallId,
        previous: Option<usize>,
        other_streams: impl Iterator<Item = &'b [usize]>,
    ) -> Option<Consumer> {
        let position = self.sequence.len() - 1;
        let work = self.work(position);
        let first_wait = self.waits.partition_point(|wait| Some(wait.position) <= previous);
        let waits = first_wait.max(self.waits.len().saturating_sub(4 * MOST_STREAMS))..self.waits.len();
        let last_wait = self.waits[waits.clone()].iter().rfind(|wait| self.may_serve(wait, position))?;
        let had_ended = |&at: &usize| at < last_wait.position && self.work(at).end <= work.start + JITTER_NS;
        let last_ended = |stream: &[usize]| stream[..stream.partition_point(had_ended)].last().copied();
        let mut candidates: Vec<usize> = other_streams.filter_map(last_ended).collect();
        candidates.sort_by_key(|&at| std::cmp::Reverse(self.work(at).end));

        let launched = self.records.calls[call].end.min(work.start);
        let ready = previous.map_or(launched, |previous| launched.max(self.work(previous).end));
        let signal_ns = candidates.first().map(|&at| self.work(at).end).and_then(|end| {
            let (stall, signal) = (end - ready, work.start - end);
            (signal <= LONGEST_SIGNAL_NS && stall > signal.max(0) + JITTER_NS).then_some(signal)
        });
        let launches = position.saturating_sub(CONTEXT)..=position;
        let context = launches.fold(0, |hash: u64, at| FxBuildHasher.hash_one((hash, self.kind(at))));
        let previous = previous.map(|at| self.sequence[at]);
        Some(Consumer { position, previous, waits, candidates, signal_ns, context })
    }

    /// Some files name a wait's stream, and only lack its event.
    fn may_serve(&self, wait: &Wait, consumer: usize) -> bool {
        self.records.calls[wait.call].stream.is_none_or(|stream| stream == self.work(consumer).stream)
    }

    fn kind(&self, position: usize) -> (StreamId, ShapeId) {
        (self.work(position).stream, self.records.shape_of_work[self.sequence[position]])
    }

    /// The work that is to `consumer` what the witness's producer is to its own consumer.
    fn counterpart(&self, (producer, witness): Witness, consumer: &Consumer) -> Option<usize> {
        let position = consumer.position.checked_sub(witness - producer)?;
        (self.kind(position) == self.kind(producer)).then_some(position)
    }

    /// For each place in the program, a witness of each wait that its timing confirms.
    fn confirmed_distances(&self) -> FxHashMap<u64, Vec<Witness>> {
        // Signals take about the same time throughout a trace, and chance does not.
        let mut signals: Vec<i64> = self.consumers.iter().filter_map(|consumer| consumer.signal_ns).collect();
        let knows_signals = signals.len() >= LEAST_SIGNALS;
        let longest_signal = 2 * median(&mut signals).unwrap_or(0).max(0) + 2 * JITTER_NS;
        let witness = |consumer: &Consumer| {
            consumer.signal_ns.filter(|&signal| signal <= longest_signal)?;
            Some((*consumer.candidates.first()?, consumer.position))
        };
        let mut places: FxHashMap<u64, Vec<&Consumer>> = FxHashMap::default();
        self.consumers.iter().for_each(|consumer| places.entry(consumer.context).or_default().push(consumer));
        let confirmed = |(context, repeats): (u64, Vec<&Consumer>)| {
            let mut witnesses: Vec<Witness> = repeats.iter().copied().filter_map(witness).collect();
            let hypothesis = |&(producer, consumer): &Witness| (consumer - producer, self.kind(producer));
            witnesses.sort_by_key(hypothesis);
            let holds = |alike: &&[Witness]| {
                let counterparts =
                    repeats.iter().filter_map(|it| Some((self.counterpart(alike[0], it)?, it.position)));
                let ran_in_order =
                    |(producer, consumer)| self.work(producer).end <= self.work(consumer).start + JITTER_NS;
                (alike.len() > 1 || knows_signals && counterparts.clone().count() == 1)
                    && counterparts.clone().all(ran_in_order)
            };
            let groups = witnesses.chunk_by(|a, b| hypothesis(a) == hypothesis(b)).take(MOST_STREAMS);
            (context, groups.filter(holds).map(|alike| alike[0]).collect())
        };
        places.into_iter().map(confirmed).collect()
    }

    /// Takes a wait that can have made `consumer` wait for the work at `producer`. Each serves once.
    fn explain_wait(&mut self, consumer: &Consumer, producer: usize) -> Option<CallId> {
        let fits = |wait: &Wait| {
            !wait.is_explained && wait.position > producer && self.may_serve(wait, consumer.position)
        };
        let at = consumer.waits.clone().rfind(|&at| fits(&self.waits[at]))?;
        self.waits[at].is_explained = true;
        Some(self.waits[at].call)
    }

    fn add_weaker_guesses(&self, consumer: &Consumer, guesses: &mut Vec<(WorkId, Certainty)>) {
        let open = self.waits[consumer.waits.clone()].iter();
        let open = open.filter(|wait| !wait.is_explained && self.may_serve(wait, consumer.position));
        let Some(last_wait) = open.clone().next_back() else { return };
        let mut right_before = open.filter(|wait| wait.position == consumer.position).count();
        for &candidate in consumer.candidates.iter().filter(|&&at| at < last_wait.position) {
            let (producer, stream) = (self.sequence[candidate], self.work(candidate).stream);
            if guesses.iter().all(|&(known, _)| known != producer) {
                let mut since = (candidate + 1..consumer.position).rev().take(64 * MOST_STREAMS);
                let is_likely = right_before > 0 && since.all(|at| self.work(at).stream != stream);
                right_before -= usize::from(is_likely);
                guesses.push((producer, if is_likely { Certainty::Likely } else { Certainty::Possible }));
            }
        }
    }
}
