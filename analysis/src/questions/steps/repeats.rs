//! Finds the iterations of a loop in a sequence of kernels, in linear time.
//!
//! Streams interleave differently from one iteration to the next, and some kernels run only now and
//! then, so the sequence seldom repeats exactly. What holds is that some kernel, the *anchor*, comes
//! back after about the same number of others each time:
//!
//! ```text
//! kernels     i i e a m a m h e a m a m h e a m x a m h e a m a m h
//! anchor h                  ▲           ▲             ▲           ▲
//! iterations      ├─────────┤ ├─────────┤ ├───────────┤ ├─────────┤
//! ```
//!
//! `a` and `m` come back as well, as the layers of a model do. Of such nested loops the outer one is
//! taken, unless the host waits for the GPU in each turn of the inner one, or the outer one only adds
//! an occasional kernel. Iterations are then cut where the host waited, or else where the loop began.

use std::cmp::Reverse;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::time::median;

/// Two of anything may be chance.
const FEWEST_REPEATS: usize = 3;
/// So may a handful of kernels.
const FEWEST_KERNELS: usize = 8;
/// How often what lies outside a loop is searched for another. Each round is a pass over the sequence.
const MOST_ROUNDS: usize = 4;
/// A further loop counts if the first takes at most this many times as long. Set-up has little loops of its own.
const LEAST_LOOP_SHARE: i64 = 10;

/// Kernels in the order of their launches.
#[derive(Default)]
pub struct Sequence {
    /// Equal for kernels of one name on one GPU.
    pub symbols: Vec<u32>,
    /// Whether the host waited for the GPU since the kernel before.
    pub follows_wait: Vec<bool>,
    /// The durations up to and including each kernel, summed.
    pub time_through: Vec<i64>,
}

/// The places at which a kernel comes back.
struct Anchor {
    places: Vec<u32>,
    /// The usual distance between them.
    stride: usize,
    /// How many distances are about the stride, and how many are just that.
    regular: usize,
    exact: usize,
    /// The share of the kernels plus the share of the time that its regular turns hold, up to 2.
    coverage: f64,
    /// It marks where bursts of its kernel begin, not each run of it.
    is_of_bursts: bool,
}

/// The iterations of one loop, as places in the sequence.
struct Found {
    turns: Vec<Range<usize>>,
    stride: usize,
    has_waits: bool,
    time: i64,
}

impl Anchor {
    fn distances(&self) -> impl Iterator<Item = Range<usize>> {
        self.places.windows(2).map(|pair| pair[0] as usize..pair[1] as usize)
    }

    fn is_regular(&self, distance: usize) -> bool {
        distance.abs_diff(self.stride) <= (self.stride / 8).max(1)
    }

    fn regularity(&self) -> f64 {
        self.regular as f64 / (self.places.len() - 1) as f64
    }

    fn extent(&self) -> Range<usize> {
        self.places[0] as usize..self.places[self.places.len() - 1] as usize
    }

    /// Whether two anchors can mark the same loop, given that some steps lack one of them.
    fn is_level_with(&self, other: &Self) -> bool {
        2 * self.places.len().max(other.places.len()) <= 3 * self.places.len().min(other.places.len())
    }
}

impl Sequence {
    /// The iterations of every loop that matters, in order.
    pub fn iterations(&self) -> Vec<Range<usize>> {
        let whole = 0..self.symbols.len();
        let Some(main) = self.find(whole.clone()) else { return Vec::new() };
        let mut turns = main.turns.clone();
        for _ in 0..MOST_ROUNDS {
            let starts = std::iter::once(0).chain(turns.iter().map(|turn| turn.end));
            let ends = turns.iter().map(|turn| turn.start).chain([whole.end]);
            let holes =
                starts.zip(ends).map(|(start, end)| start..end).filter(|hole| hole.len() >= FEWEST_REPEATS);
            let matters = |time: i64| time >= main.time / LEAST_LOOP_SHARE;
            // The layers of a lone prefill step repeat too, but the host does not wait between them.
            let is_peer = |other: &Found| {
                matters(other.time)
                    && (other.has_waits || !main.has_waits)
                    && (other.stride > 1 || main.stride == 1)
                    && (other.has_waits || other.stride >= main.stride / 4)
            };
            let others = holes.filter(|hole| matters(self.time(hole))).filter_map(|hole| self.find(hole));
            let more: Vec<Range<usize>> = others.filter(is_peer).flat_map(|other| other.turns).collect();
            if more.is_empty() {
                break;
            }
            turns.extend(more);
            turns.sort_by_key(|turn| turn.start);
        }
        turns
    }

    fn time(&self, part: &Range<usize>) -> i64 {
        let before = |place: usize| place.checked_sub(1).map_or(0, |last| self.time_through[last]);
        before(part.end) - before(part.start)
    }

    fn find(&self, part: Range<usize>) -> Option<Found> {
        let mut places: FxHashMap<u32, Vec<u32>> = FxHashMap::default();
        part.clone().for_each(|place| places.entry(self.symbols[place]).or_default().push(place as u32));
        let mut anchors = Vec::new();
        for all in places.into_values() {
            let Some(each) = self.anchor(all, &part) else { continue };
            let after_pause =
                each.distances().filter(|turn| turn.len() > 2 * each.stride).map(|turn| turn.end as u32);
            let bursts = self.anchor(std::iter::once(each.places[0]).chain(after_pause).collect(), &part);
            anchors.extend(bursts.map(|bursts| Anchor { is_of_bursts: true, ..bursts }));
            anchors.push(each);
        }
        anchors.retain(|it| {
            it.regularity() >= 0.6 && (it.stride >= 8 || 5 * it.exact >= 2 * it.places.len() - 2)
        });
        anchors.retain(|it| it.places.len() * it.stride >= FEWEST_KERNELS);
        let anchor = self.choose(anchors)?;
        let mut counts: FxHashMap<u32, usize> = FxHashMap::default();
        self.symbols[anchor.extent()].iter().for_each(|&symbol| *counts.entry(symbol).or_default() += 1);
        let members = counts.into_iter().filter(|&(_, count)| 2 * count >= anchor.places.len() - 1);
        let members = members.map(|(symbol, _)| symbol).collect();
        Some(self.cut(anchor, &part, &members))
    }

    fn anchor(&self, places: Vec<u32>, part: &Range<usize>) -> Option<Anchor> {
        if places.len() < FEWEST_REPEATS {
            return None;
        }
        let mut distances: Vec<i64> = places.windows(2).map(|pair| i64::from(pair[1] - pair[0])).collect();
        let stride = median(&mut distances)? as usize;
        let mut anchor = Anchor { places, stride, regular: 0, exact: 0, coverage: 0.0, is_of_bursts: false };
        let (mut regular, mut exact, mut kernels, mut time) = (0, 0, 0, 0);
        for turn in anchor.distances().filter(|turn| anchor.is_regular(turn.len())) {
            (regular, exact) = (regular + 1, exact + usize::from(turn.len() == stride));
            (kernels, time) = (kernels + turn.len(), time + self.time(&turn));
        }
        let shares = kernels as f64 / part.len() as f64 + time as f64 / self.time(part).max(1) as f64;
        // There is one turn more than there are distances.
        anchor.coverage = shares * (regular + 1) as f64 / regular.max(1) as f64;
        (anchor.regular, anchor.exact) = (regular, exact);
        Some(anchor)
    }

    fn has_waits(&self, anchor: &Anchor) -> bool {
        /// Looking at every turn of every anchor would take quadratic time.
        const SAMPLES: usize = 32;
        let turns = anchor.distances().step_by(anchor.places.len().div_ceil(SAMPLES));
        let waits: Vec<bool> =
            turns.map(|turn| self.follows_wait[turn.start + 1..=turn.end].contains(&true)).collect();
        4 * waits.iter().filter(|&&waits| waits).count() >= 3 * waits.len()
    }

    /// The best anchor of the loop that a person would call the program's.
    fn choose(&self, mut anchors: Vec<Anchor>) -> Option<Anchor> {
        const LEAST_COVERAGE: f64 = 0.5;
        anchors.sort_by_key(|it| (it.places.len(), it.places[0], it.is_of_bursts));
        let widest = anchors.iter().max_by(|a, b| a.coverage.total_cmp(&b.coverage))?;
        let (least, extent) = ((0.6 * widest.coverage).max(LEAST_COVERAGE), widest.extent());
        anchors.retain(|it| {
            it.coverage >= least && it.extent().start < extent.end && extent.start < it.extent().end
        });
        let mut levels: Vec<Vec<Anchor>> = Vec::new();
        for anchor in anchors {
            match levels.last_mut() {
                Some(level) if level[0].is_level_with(&anchor) => level.push(anchor),
                _ => levels.push(vec![anchor]),
            }
        }
        let best = |level: Vec<Anchor>| {
            let own_kernels = level.iter().filter(|it| !it.is_of_bursts).count();
            let merit = |it: &Anchor| {
                (!it.is_of_bursts, it.exact + it.regular, Reverse(it.places.len()), Reverse(it.places[0]))
            };
            Some((level.into_iter().max_by_key(merit)?, own_kernels))
        };
        let inner_if_better = |outer: (Anchor, usize), inner: (Anchor, usize)| {
            if self.prefers_inner(&outer.0, outer.1, &inner.0) { inner } else { outer }
        };
        levels.into_iter().filter_map(best).reduce(inner_if_better).map(|(anchor, _)| anchor)
    }

    /// `own_kernels` is how many kernels run once in each turn of the outer loop.
    fn prefers_inner(&self, outer: &Anchor, own_kernels: usize, inner: &Anchor) -> bool {
        let turns = inner.places.len() as f64 / outer.places.len() as f64;
        let is_occasional = own_kernels <= 1;
        if self.has_waits(inner) {
            return turns >= 3.5 || is_occasional && inner.stride > 1;
        }
        let is_paced = self.has_waits(outer) && outer.places.len() >= 5 && outer.regularity() >= 0.8;
        is_occasional && !is_paced && (turns >= 7.5 || outer.regularity() < 0.8 && inner.regularity() >= 0.8)
    }

    /// How many kernels of an iteration come before its anchor, and whether the host waits at that cut.
    fn lead(&self, anchor: &Anchor, part: &Range<usize>, members: &FxHashSet<u32>) -> (usize, bool) {
        let mut waits = vec![0; anchor.stride];
        for turn in anchor.distances().filter(|turn| turn.len() == anchor.stride) {
            for (lead, waits) in waits.iter_mut().enumerate() {
                *waits += usize::from(self.follows_wait[turn.end - lead]);
            }
        }
        let earlier = self.symbols[part.start..anchor.places[0] as usize].iter().rev();
        let at_first = earlier.take(anchor.stride - 1).take_while(|symbol| members.contains(symbol)).count();
        let usual = (0..anchor.stride).filter(|&lead| 2 * waits[lead] > anchor.exact);
        usual.min_by_key(|lead| lead.abs_diff(at_first)).map_or((at_first, false), |lead| (lead, true))
    }

    fn cut(&self, mut anchor: Anchor, part: &Range<usize>, members: &FxHashSet<u32>) -> Found {
        // Set-up and shutdown may run the anchor's kernel on its own.
        let is_whole = |turn: Range<usize>| 2 * turn.len() > anchor.stride;
        let first = anchor.distances().position(is_whole).unwrap_or(0);
        let last = anchor.distances().enumerate().filter(|(_, turn)| is_whole(turn.clone())).last();
        anchor.places.truncate(last.map_or(anchor.places.len(), |(last, _)| last + 2));
        anchor.places.drain(..first);

        let (lead, has_waits) = self.lead(&anchor, part, members);
        let model = anchor.distances().find(|turn| turn.len() == anchor.stride).map(|turn| turn.end - lead);
        let [closing, opening] = [1, 0].map(|back| model.map(|start| self.symbols[start - back]));
        let likeness = |place: usize| {
            let is_after = |symbol| place > 0 && Some(self.symbols[place - 1]) == symbol;
            2 * usize::from(has_waits && (self.follows_wait[place] || place == 0))
                + 2 * usize::from(Some(self.symbols[place]) == opening)
                + usize::from(is_after(closing))
        };
        let mut earliest = part.start;
        let start_of = |&place: &u32| {
            let (place, from) = (place as usize, std::mem::replace(&mut earliest, place as usize + 1));
            let expected = place.saturating_sub(lead).max(from);
            match place + 1 - from == anchor.stride && !has_waits || anchor.stride == 1 {
                true => expected,
                false => (from..=place)
                    .max_by_key(|&at| (likeness(at), Reverse(at.abs_diff(expected))))
                    .unwrap_or(place),
            }
        };
        let starts: Vec<usize> = anchor.places.iter().map(start_of).collect();
        let turn = |(nth, &start): (usize, &usize)| {
            let next = starts.get(nth + 1).copied();
            let (after, limit) = (anchor.places[nth] as usize + 1, next.unwrap_or(part.end));
            let usual_end = (after + anchor.stride - 1 - lead).min(limit);
            // What follows an iteration belongs to it, unless it is long enough to be something else.
            match next.filter(|next| next - usual_end < (2 * anchor.stride).max(2 * FEWEST_REPEATS)) {
                Some(next) => start..next,
                None => {
                    start
                        ..(after..usual_end)
                            .rfind(|&at| members.contains(&self.symbols[at]))
                            .map_or(after, |at| at + 1)
                }
            }
        };
        let turns: Vec<Range<usize>> = starts.iter().enumerate().map(turn).collect();
        Found {
            time: turns.iter().map(|turn| self.time(turn)).sum(),
            turns,
            stride: anchor.stride,
            has_waits,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Sequence;

    /// Each letter is a kernel, and `|` a wait. Returns the iterations, with equal neighbours counted.
    fn iterations(program: &str) -> Vec<(usize, String)> {
        let (mut sequence, mut waited) = (Sequence::default(), false);
        for letter in program.bytes() {
            if letter != b'|' {
                sequence.symbols.push(letter.into());
                sequence.follows_wait.push(waited);
                sequence.time_through.push(sequence.symbols.len() as i64);
            }
            waited = letter == b'|';
        }
        let letters = program.replace('|', "");
        let turns: Vec<&str> = sequence.iterations().into_iter().map(|turn| &letters[turn]).collect();
        turns.chunk_by(|a, b| a == b).map(|run| (run.len(), run[0].to_owned())).collect()
    }

    #[track_caller]
    fn check(program: &[(usize, &str)], expected: &[(usize, &str)]) {
        let program: String = program.iter().map(|(times, part)| part.repeat(*times)).collect();
        let expected: Vec<_> = expected.iter().map(|&(times, turn)| (times, turn.to_owned())).collect();
        assert_eq!(iterations(&program), expected);
    }

    #[test]
    fn set_up_and_shutdown_are_no_iterations() {
        check(&[(30, "i"), (50, "abc"), (1, "z")], &[(50, "abc")]);
        check(&[(1, "xya|"), (50, "abc|"), (1, "z")], &[(50, "abc")]);
        check(&[(40, "k")], &[(40, "k")]);
        check(&[(1, "abcdefgabhij")], &[]);
    }

    #[test]
    fn layers_are_no_iterations() {
        check(&[(10, "eamamamamamamamamamamh")], &[(10, "eamamamamamamamamamamh")]);
        check(&[(10, "amamamamamamamamamamh|")], &[(10, "amamamamamamamamamamh")]);
        check(&[(10, "ababababcdcdcdcd")], &[(10, "ababababcdcdcdcd")]);
        check(&[(20, "aabb")], &[(20, "aabb")]);
        check(&[(20, "gngr|")], &[(20, "gngr")]);
    }

    #[test]
    fn occasional_kernels_make_no_outer_loop() {
        for wait in ["", "|"] {
            let ten = format!("{}abcx{wait}", format!("abc{wait}").repeat(9));
            let turns = iterations(&ten.repeat(6));
            assert_eq!(turns.iter().map(|(times, _)| times).sum::<usize>(), 60, "{turns:?}");
        }
    }

    #[test]
    fn steps_of_different_kinds_are_all_found() {
        check(&[(2, "ePQPQPQs|"), (20, "edmdmdms|")], &[(2, "ePQPQPQs"), (20, "edmdmdms")]);
        check(&[(8, "PQR|"), (40, "dm|")], &[(8, "PQR"), (40, "dm")]);
        let request = format!("ePQPQPQPQPQs|{}", "edmdmdms|".repeat(9));
        check(&[(4, &request)], &[(1, "ePQPQPQPQPQs"), (9, "edmdmdms")].repeat(4));
    }

    #[test]
    fn streams_may_interleave_in_any_order() {
        let orders = ["abxcyd", "axbycd", "abcxyd", "axybcd", "xabcyd"];
        let program: String = (0..100).map(|nth| orders[nth * nth / 3 % 5]).collect();
        assert_eq!(iterations(&program).iter().map(|(times, _)| times).sum::<usize>(), 100);
    }
}
