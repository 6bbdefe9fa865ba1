//! Relates the clocks of the nodes. The ranks of one node share theirs.
//!
//! The parts of a collective end together, so the differences of their ends follow a line, which is
//! the offset and the drift. They also ran at one time, which bounds the error of that line.

mod fit;
mod review;
mod search;

use std::collections::{BTreeMap, VecDeque};

use rocpd_query::Span;

use super::matching::Collectives;
use super::roster::Roster;
use crate::time::{MICROSECOND, median};

/// The ends of a collective's parts lie within this, or an eighth of its length. Those of a real
/// job on one node were up to 21 µs apart; this leaves room for a network.
const TOGETHER_NS: i64 = 100 * MICROSECOND;
/// A node that does not name its host shares the clock of another if they agree this well.
const SAME_CLOCK_NS: i64 = 25 * MICROSECOND;
/// So many shared collectives are enough to set a clock by.
const ENOUGH_PAIRS: usize = 8;

/// How far apart the ends of a collective's parts may be, if one takes `duration`.
pub fn tolerance(duration: i64) -> i64 {
    TOGETHER_NS.max(duration / 8)
}

/// How a node's clock differs from that of its frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct Clock {
    /// The node whose clock this is related to. Times of different frames cannot be compared.
    pub frame: usize,
    /// This clock minus the frame's, when this one reads `at`.
    pub offset_ns: i64,
    at: i64,
    /// The nanoseconds that the offset gains in each nanosecond.
    pub drift: f64,
    /// How far the true offset can be from the estimate.
    pub error_ns: i64,
}

impl Clock {
    /// On the clock of the frame.
    #[inline]
    pub fn align(&self, time: i64) -> i64 {
        let gained = (time.saturating_sub(self.at) as f64 * self.drift) as i64;
        time.saturating_sub(self.offset_ns).saturating_sub(gained)
    }

    #[inline]
    pub fn align_span(&self, span: Span) -> Span {
        Span { start: self.align(span.start), end: self.align(span.end) }
    }

    /// The line through `pairs`: each is a part on this clock, and one of the same collective on the frame's.
    fn through(pairs: &mut [(Span, Span)]) -> Self {
        pairs.sort_by_key(|(own, _)| own.end);
        let at = pairs.first().map_or(0, |(own, _)| own.end);
        let centre = |clock: Self, pairs: &[(Span, Span)]| {
            let middle = |of: &dyn Fn(&(Span, Span)) -> i64| {
                median(&mut pairs.iter().map(of).collect::<Vec<_>>()).unwrap_or(0)
            };
            let offset = middle(&|(own, other)| clock.align(own.end).saturating_sub(other.end));
            let scatter = middle(&|(own, other)| {
                clock.align(own.end).abs_diff(other.end.saturating_add(offset)) as i64
            });
            (middle(&|(own, _)| own.end), offset, scatter)
        };
        let (mut clock, third) = (Self { at, ..Self::default() }, pairs.len() / 3);
        if third >= 2 {
            let ((early, first, _), (late, last, _)) =
                (centre(clock, &pairs[..third]), centre(clock, &pairs[pairs.len() - third..]));
            let gained = last as f64 - first as f64;
            let drifting = Self { drift: gained / (late - early).max(1) as f64, ..clock };
            // The difference of two medians has a standard error of about 2.6 median deviations over
            // the root of their count, and few pairs understate those. A drift is believed at four times that.
            let deviation = centre(drifting, pairs).2.max(MICROSECOND) as f64 * (1.0 + 4.0 / third as f64);
            let noise = deviation * 2.6 / (third as f64).sqrt();
            // Pairs that slip to the next collective on the way make a step, whose middle is off the line.
            let [early, middle] =
                [&pairs[..third], &pairs[third..pairs.len() - third]].map(|it| centre(drifting, it).1);
            if gained.abs() > 4.0 * noise.max(early.abs_diff(middle) as f64) && drifting.drift.abs() < 0.5 {
                clock = drifting;
            }
        }
        Self { offset_ns: centre(clock, pairs).1, ..clock }
    }

    /// Neither part of a pair can have ended before the other began, nor long before it ended.
    fn error_within(&self, pairs: &[(Span, Span)]) -> i64 {
        let bounds = pairs.iter().map(|&(own, other)| {
            let ends = self.align(own.end).saturating_sub(other.end);
            let most = tolerance(own.duration().min(other.duration()));
            (ends.saturating_sub(most.min(own.duration())), ends.saturating_add(most.min(other.duration())))
        });
        let (lowest, highest) = bounds.reduce(|a, b| (a.0.max(b.0), a.1.min(b.1))).unwrap_or_default();
        lowest.saturating_abs().max(highest.saturating_abs())
    }
}

/// The clock of each node.
pub struct Clocks(pub Vec<Clock>);

impl Clocks {
    /// No node is related to another.
    fn apart(roster: &Roster) -> Self {
        Self((0..roster.nodes.len()).map(|frame| Clock { frame, ..Clock::default() }).collect())
    }

    /// A part's times on the clock of its frame.
    #[inline]
    pub fn span(&self, roster: &Roster, part: u32) -> Span {
        self.0[roster.node(part)].align_span(roster.part(part).span())
    }

    pub fn frame(&self, roster: &Roster, part: u32) -> usize {
        self.0[roster.node(part)].frame
    }

    /// Sets the clock of a node by `pairs`: parts of its own, each with one of a node whose clock is set.
    fn set(&mut self, roster: &Roster, pairs: &[(u32, u32)]) {
        let Some(&(own, other)) = pairs.first() else { return };
        let (node, frame) = (roster.node(own), self.frame(roster, other));
        let inherited =
            pairs.iter().map(|&(_, other)| self.0[roster.node(other)].error_ns).max().unwrap_or(0);
        let mut spans: Vec<_> =
            pairs.iter().map(|&(own, other)| (roster.part(own).span(), self.span(roster, other))).collect();
        let mut clock = Clock::through(&mut spans);
        let is_unnamed = roster.members[roster.member(own)].hostname().is_none();
        let agrees =
            |&(own, _): &(Span, Span)| clock.align(own.end).abs_diff(own.end) <= SAME_CLOCK_NS as u64;
        if is_unnamed && spans.iter().all(agrees) {
            clock = Clock::default();
        }
        self.0[node] =
            Clock { frame, error_ns: clock.error_within(&spans).saturating_add(inherited), ..clock };
    }

    /// Sets the clocks again by all that was matched, each as few steps from the first node as can be.
    pub fn refine(&mut self, roster: &Roster, collectives: &Collectives) {
        let rough = Self(self.0.clone());
        let is_telling = |own: u32, other: u32| {
            let (a, b) = (rough.span(roster, own), rough.span(roster, other));
            let ends_together = a.end.abs_diff(b.end) <= tolerance(a.duration().min(b.duration())) as u64;
            !roster.kind(own).is_rooted()
                && (ends_together || rough.frame(roster, own) != rough.frame(roster, other))
        };
        let (mut is_set, mut is_used) = (vec![false; roster.nodes.len()], vec![false; collectives.len()]);
        for root in 0..roster.nodes.len() {
            if std::mem::replace(&mut is_set[root], true) {
                continue;
            }
            let (mut queue, mut pending) =
                (VecDeque::from([root]), BTreeMap::<usize, Vec<(u32, u32)>>::new());
            while let Some(node) = queue.pop_front() {
                for &other in roster.nodes[node].iter().flat_map(|&member| &roster.members[member].parts) {
                    let unused =
                        collectives.of(other).filter(|&id| !std::mem::replace(&mut is_used[id], true));
                    for &own in unused.into_iter().flat_map(|id| collectives.parts(id)) {
                        if !is_set[roster.node(own)] && is_telling(own, other) {
                            pending.entry(roster.node(own)).or_default().push((own, other));
                        }
                    }
                }
                let most = pending.values().map(Vec::len).max().unwrap_or(0);
                let is_last_resort = queue.is_empty();
                pending.retain(|&node, pairs| {
                    if is_last_resort && pairs.len() == most || pairs.len() >= ENOUGH_PAIRS {
                        self.set(roster, pairs);
                        is_set[node] = true;
                        queue.push_back(node);
                    }
                    !is_set[node]
                });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The drift through 60 pairs that are a millisecond apart, and whose ends differ by `lead` of their number.
    fn drift(lead: impl Fn(i64) -> i64) -> f64 {
        let ending = |end: i64| Span { start: end - 100 * MICROSECOND, end };
        let pair =
            |nth: i64| (ending(nth * 1_000 * MICROSECOND + lead(nth)), ending(nth * 1_000 * MICROSECOND));
        Clock::through(&mut (0..60).map(pair).collect::<Vec<_>>()).drift
    }

    #[test]
    fn a_slope_is_a_drift_and_a_step_is_none() {
        assert!((drift(|nth| nth * MICROSECOND) - 1e-3).abs() < 1e-5);
        for step_at in [15, 25, 35, 45] {
            assert_eq!(drift(|nth| if nth < step_at { 0 } else { 70 * MICROSECOND }), 0.0, "{step_at}");
        }
    }
}
