//! Tells a site's partner from the collectives that run just before and after it.
//!
//! Where ends scatter as much as kernels vary, a site follows those as steadily as its partner: a
//! receive also ends a fixed time after the all-reduce that precedes its send. The rank's other
//! parts then decide. At the true offset more of them end with the other rank's, and the traffic in
//! both directions explains a wait:
//!
//! ```text
//! stage 1   ▮all-reduce▮▮send▮        ▮···········receive▮
//! stage 2   ▮·········receive▮          ▮all-reduce▮▮send▮
//! ```

use std::ops::Range;

use super::super::TOGETHER_NS;
use super::{ALIKE, Fit, Fitter, PROOF_SIDE, Shift};
use crate::questions::ranks::ends::{End, Ends};

/// How many ends on each side of the anchor's are tried in its place, and how many then bear witness.
const RIVALS_SIDE: usize = 3;
const WITNESSES_SIDE: usize = 64;
/// With fewer ends, a fit's scatter is too uncertain to find its equals by.
const LEAST_ENDS: f64 = 8.0;

/// What the parts of two ranks say for an offset.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Support {
    /// How many end together.
    pairs: usize,
    /// How long each rank waits for the other in those: the less of the two.
    waiting_ns: i64,
}

impl Fitter<'_> {
    /// `shift`, unless one near it has clearly more support.
    pub fn best_supported(&self, shift: Shift) -> Shift {
        let Some(fit) = self.fit(shift, PROOF_SIDE, f64::MAX) else { return shift };
        let (scatter, count) = (fit.misfit.scatter(), fit.misfit.count);
        // Three deviations. The best of many fits understates them, the more so the fewer its ends.
        let reach = 3.0 * scatter * 30_f64.powf(1.0 / count);
        let least = self.support(&fit, reach);
        let if_better = |rival: Fit| {
            let support = self.support(&rival, reach);
            let is_better = match self.offset(&rival).abs_diff(self.offset(&fit)) {
                apart if apart as f64 <= 2.0 * scatter => false,
                // Parts that merely run in step can outnumber the true pairs at so near an offset.
                apart if apart <= TOGETHER_NS as u64 => support.waiting_ns / 2 > least.waiting_ns,
                _ => {
                    let fits_as_well = count >= LEAST_ENDS && rival.misfit.scatter() <= ALIKE * scatter;
                    fits_as_well
                        && 4 * support.pairs > 5 * least.pairs
                        && support.waiting_ns >= least.waiting_ns
                }
            };
            is_better.then_some((support, rival.shift))
        };
        let rivals = self.shifts_near(&fit).filter_map(|it| self.fit(it, PROOF_SIDE, reach));
        rivals.filter_map(if_better).max_by_key(|it| it.0).map_or(shift, |it| it.1)
    }

    /// Each of the parts around one of the anchor's, laid over each of those around the other.
    fn shifts_near(&self, fit: &Fit) -> impl Iterator<Item = Shift> {
        let Shift { member, anchor: (_, end), .. } = fit.shift;
        self.own_ends(fit, RIVALS_SIDE).iter().flat_map(move |&End { part, .. }| {
            let site = self.roster.part(part).site;
            let place = self.site(site).partition_point(|&it| it < part);
            around(&self.ends[member], end, RIVALS_SIDE).map(move |end| Shift {
                site,
                member,
                anchor: (place, end),
            })
        })
    }

    /// Parts end together if they do so within `reach`.
    fn support(&self, fit: &Fit, reach: f64) -> Support {
        let duration = |end: End| self.roster.part(end.part).span().duration();
        let (mut pairs, mut waits) = (0, [0_i64; 2]);
        for &own in self.own_ends(fit, WITNESSES_SIDE) {
            let time = own.time.saturating_add(self.offset(fit));
            let nearest = self.ends[fit.shift.member].around(time).next();
            let Some(other) = nearest.filter(|it| it.time.abs_diff(time) as f64 <= reach) else { continue };
            pairs += 1;
            let longer = duration(own) - duration(other);
            if longer.abs() > TOGETHER_NS {
                let wait = &mut waits[usize::from(longer > 0)];
                *wait = wait.saturating_add(longer.abs());
            }
        }
        Support { pairs, waiting_ns: waits[0].min(waits[1]) }
    }

    /// The ends around the anchor's, of all sites of that rank.
    fn own_ends(&self, fit: &Fit, side: usize) -> &[End] {
        let own = self.roster.part(fit.parts.0);
        let ends = &self.ends[own.member as usize];
        &ends[around(ends, ends.before(own.end), side)]
    }

    /// The other rank's clock minus that of the site's.
    fn offset(&self, fit: &Fit) -> i64 {
        let end = |part: u32| self.roster.part(part).end;
        end(fit.parts.1).saturating_sub(end(fit.parts.0)).saturating_add(fit.lag_ns)
    }
}

fn around(ends: &Ends, place: usize, side: usize) -> Range<usize> {
    place.saturating_sub(side)..ends.len().min(place + side + 1)
}
