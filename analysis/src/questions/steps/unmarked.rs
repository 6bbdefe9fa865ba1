//! The steps of a program without markers, from the sequence of its kernels.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::launches::Launch;
use super::repeats::Sequence;
use crate::Analysis;
use crate::model::vocabulary::{Purpose, Role};
use crate::time::{MICROSECOND, add, median};

/// Without calls, the GPU is taken to have waited for the host in a gap this long, if most are far shorter.
const SHORTEST_WAIT_NS: i64 = 10 * MICROSECOND;

impl Analysis {
    /// The iterations, as places in `launches`.
    pub(super) fn repeats_in(&self, launches: &[Launch]) -> Vec<Range<usize>> {
        let (records, waits) = (self.records(), self.waits_before(launches));
        // Copies and fills come and go with the data, so kernels set the rhythm, if there are any.
        let is_kernel =
            |&(_, id): &Launch| !matches!(records.purpose(&records.work[id]), Purpose::Copy | Purpose::Fill);
        let has_kernels = launches.iter().any(is_kernel);
        let (mut sequence, mut symbols) = (Sequence::default(), FxHashMap::default());
        // For each kernel, its place, and where an iteration would begin that has it first.
        let mut places: Vec<(u32, u32)> = Vec::new();
        let (mut latest_wait, mut time) = (None, 0);
        for (place, launch) in (0..).zip(launches) {
            latest_wait = if waits[place as usize] { Some(place) } else { latest_wait };
            if is_kernel(launch) || !has_kernels {
                let (work, unused) = (&records.work[launch.1], symbols.len() as u32);
                add(&mut time, work.span().duration());
                sequence
                    .symbols
                    .push(*symbols.entry((work.name, records.places[work.place].gpu)).or_insert(unused));
                sequence.follows_wait.push(latest_wait.is_some());
                sequence.time_through.push(time);
                places.push((place, latest_wait.take().unwrap_or(place)));
            }
        }
        let turns = sequence.iterations();
        let in_launches = |(nth, turn): (usize, &Range<usize>)| {
            let follows_on = nth > 0 && turns[nth - 1].end == turn.start;
            let goes_on = turns.get(nth + 1).is_some_and(|next| next.start == turn.end);
            let (first, with_copies) = places[turn.start];
            let end = if goes_on { places[turn.end].1 } else { places[turn.end - 1].0 + 1 };
            (if follows_on { with_copies } else { first }) as usize..end as usize
        };
        turns.iter().enumerate().map(in_launches).collect()
    }

    /// For each launch, whether the host waited for the GPU since the one before.
    fn waits_before(&self, launches: &[Launch]) -> Vec<bool> {
        let records = self.records();
        if self.program.traced_calls == 0 {
            let mut busy_until = launches.first().map_or(0, |&(_, first)| records.work[first].start);
            let gap = |&(_, id): &Launch| {
                let gap = records.work[id].start - busy_until;
                busy_until = busy_until.max(records.work[id].end);
                gap
            };
            let gaps: Vec<i64> = launches.iter().map(gap).collect();
            let least = median(&mut gaps.clone()).unwrap_or(0).saturating_mul(4).max(SHORTEST_WAIT_NS);
            return gaps.into_iter().map(|gap| gap > least).collect();
        }
        let waits = |role: Role| role.is_explicit_sync() || role == Role::Copy { promises_to_block: true };
        let calls = records.calls[..self.program.traced_calls].iter();
        let mut starts =
            calls.filter(|call| waits(records.apis[call.api].role)).map(|call| call.start).peekable();
        let has_waited =
            |&(time, _): &Launch| std::iter::from_fn(|| starts.next_if(|&start| start < time)).count() > 0;
        launches.iter().map(has_waited).collect()
    }
}
