//! Holds the offsets that single sites gave against all the collectives.
//!
//! Where ends scatter as much as kernels vary, a site follows its partner's neighbours as steadily as
//! its partner: a receive also ends a fixed time after the all-reduce that precedes its send. One
//! site cannot tell, but only the true offset gives every site a partner, and every wait its cause:
//!
//! ```text
//! stage 1   ▮all-reduce▮▮send▮        ▮···········receive▮
//! stage 2   ▮·········receive▮          ▮all-reduce▮▮send▮
//! ```
//!
//! So the job is cut in two in many ways, and one side is moved if the other then explains clearly more of it.

mod cuts;
mod hearing;

use rayon::prelude::*;

use self::cuts::{Cut, Ties};
use self::hearing::Hearing;
use super::Clocks;
use super::fit::Fitter;
use crate::time::MICROSECOND;

/// Kernels vary by more than ends that scatter so little, and then one site does tell.
const SHARP_NS: i64 = 3 * MICROSECOND / 2;
/// The best of many fits understates the scatter. This floor suits simulated ends that lie up to 21 µs apart.
const LEAST_SCATTER_NS: i64 = 6 * MICROSECOND;
/// A correction changes how the job falls into parts, and can bring another error to light.
const ROUNDS: usize = 4;
/// How many parts of each rank are looked at, in the middle of its trace.
const MOST_PARTS: usize = 384;

/// The places that are looked at, of `count` parts whose middle is at `middle`.
fn parts_around(middle: usize, count: usize) -> std::ops::Range<usize> {
    let first = middle.saturating_sub(MOST_PARTS / 2).min(count.saturating_sub(MOST_PARTS));
    first..count.min(first + MOST_PARTS)
}

/// How much the ends of true partners scatter.
#[derive(Clone, Copy)]
struct Scatter(i64);

impl Scatter {
    /// Ends that are further apart are not together at all.
    fn reach(self) -> i64 {
        self.0.saturating_mul(13) / 5
    }

    /// From 1 for ends that coincide to 0 at the reach, nearly as a normal distribution falls.
    #[inline]
    fn nearness(self, apart: i64) -> f32 {
        (1.0 - (apart as f32 / self.reach() as f32).powi(2)).powi(2)
    }
}

impl Clocks {
    /// `scatter_ns` is that of the fits which linked the nodes.
    pub(super) fn review(&mut self, fitter: &Fitter, scatter_ns: i64) {
        if scatter_ns < SHARP_NS {
            return;
        }
        let scatter = Scatter(scatter_ns.max(LEAST_SCATTER_NS));
        for _ in 0..ROUNDS {
            let ties = Ties::of(fitter, self, scatter);
            let verdict = |clocks: &Self, cut: Cut| {
                let sides = ties.sides(cut)?;
                Some((Hearing::of(fitter, clocks, &sides, scatter)?.verdict()?, sides))
            };
            let gain = |cut: Cut| Some((verdict(self, cut)?.0.gain, cut));
            let mut doubted: Vec<_> = ties.cuts().into_par_iter().filter_map(gain).collect();
            if doubted.is_empty() {
                return;
            }
            doubted.sort_by(|a, b| b.0.total_cmp(&a.0));
            // Each is heard again, as one correction can settle the doubt about several cuts.
            for (_, cut) in doubted {
                if let Some((verdict, sides)) = verdict(self, cut) {
                    self.move_apart(&sides, verdict.shift_ns);
                }
            }
        }
    }

    /// Puts the nodes of the first side `shift_ns` later. The node that gives the frame its clock stays.
    fn move_apart(&mut self, [first, second]: &[Vec<usize>; 2], shift_ns: i64) {
        let has_frame = first.iter().any(|&node| self.0[node].frame == node);
        let (nodes, later_ns) =
            if has_frame { (second, shift_ns.saturating_neg()) } else { (first, shift_ns) };
        for &node in nodes {
            self.0[node].offset_ns = self.0[node].offset_ns.saturating_sub(later_ns);
        }
    }
}
