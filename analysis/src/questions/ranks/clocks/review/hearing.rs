//! Weighs how much the two sides of a cut explain of each other, as they lie and at other offsets.

use std::collections::BTreeMap;
use std::f32::consts::LN_2;

use rocpd_query::Span;
use rustc_hash::FxHashMap;

use super::{Clocks, Fitter, Scatter, parts_around};

/// How many ranks on each side bear witness.
const MOST_MEMBERS: usize = 32;
/// So many sites propose offsets, those with the most left unexplained, and so many offsets are tried.
const PROPOSING_SITES: usize = 32;
const TRIED_SHIFTS: usize = 8;
/// The mean nearness to a rank's ends that chance can give a site, and that which true partners have.
const CHANCE_NEARNESS: f32 = 0.3;
const TRUE_NEARNESS: f32 = 0.7;
/// A new offset has to beat the old by this factor, and by the worth of so many parts besides.
const MARGIN: f32 = 1.1;
const LEAST_GAIN: f32 = 10.0;
/// Ranks that merely run in step repeat each other too. So that never speaks for a move, and only this share
/// of it against one, such as one that would make the root of a broadcast end with its receivers.
const REPEATED_SHARE: f32 = 0.25;

/// The end of a part. Its member and its site are numbered within its side.
#[derive(Clone, Copy)]
struct Witness {
    time: i64,
    log_duration: f32,
    part: u32,
    member: usize,
    site: usize,
}

impl Witness {
    /// What a partner is worth: one, and more if it is under half as long, and so explains a wait.
    #[inline]
    fn worth(&self, partner_log_duration: f32) -> f32 {
        1.0 + (self.log_duration - partner_log_duration - LN_2).max(0.0)
    }
}

#[derive(Default)]
struct Side {
    /// Each with the places in its ends that bear witness.
    members: Vec<(usize, std::ops::Range<usize>)>,
    sites: Vec<Vec<Witness>>,
    by_time: Vec<Witness>,
}

impl Side {
    fn around(middle: i64, members: Vec<usize>, fitter: &Fitter, clocks: &Clocks) -> Self {
        let (roster, mut side, mut sites) = (fitter.roster, Self::default(), FxHashMap::default());
        for (member, (own, ends)) in members.into_iter().map(|it| (it, &fitter.ends[it])).enumerate() {
            let before = ends.partition_point(|it| clocks.span(roster, it.part).end < middle);
            let places = parts_around(before, ends.len());
            for part in
                ends[places.clone()].iter().map(|it| it.part).filter(|&it| !roster.kind(it).is_rooted())
            {
                let (span, next) = (clocks.span(roster, part), sites.len());
                let site = *sites.entry(roster.part(part).site).or_insert(next);
                let log_duration = (span.duration().max(1) as f32).ln();
                side.sites.resize_with(sites.len(), Vec::new);
                side.sites[site].push(Witness { time: span.end, log_duration, part, member, site });
            }
            side.members.push((own, places));
        }
        side.by_time = side.sites.concat();
        side.by_time.sort_by_key(|it| it.time);
        side
    }
}

/// For each site of each side, the worth of its best partner.
type Worths = [Vec<f32>; 2];

/// What each side explains of the other.
struct Support {
    /// What that cannot explain by itself.
    new: f32,
    /// The rest: a group has more ranks across the cut, or others run in step with it.
    repeated: f32,
}

/// How much later the first side should lie, and the support that this adds.
pub struct Verdict {
    pub shift_ns: i64,
    pub gain: f32,
}

pub struct Hearing<'a> {
    fitter: &'a Fitter<'a>,
    clocks: &'a Clocks,
    scatter: Scatter,
    sides: [Side; 2],
    /// Of the partners on a site's own side, which may just run in step with it.
    at_home: Worths,
}

impl<'a> Hearing<'a> {
    pub fn of(
        fitter: &'a Fitter,
        clocks: &'a Clocks,
        nodes: &[Vec<usize>; 2],
        scatter: Scatter,
    ) -> Option<Self> {
        let members = nodes.each_ref().map(|nodes| {
            nodes
                .iter()
                .flat_map(|&node| fitter.roster.participants(node))
                .take(MOST_MEMBERS)
                .collect::<Vec<_>>()
        });
        let traced = |members: &[usize]| {
            let (ends, time) = (&fitter.ends[*members.first()?], |part| clocks.span(fitter.roster, part).end);
            Some(Span { start: time(ends.first()?.part), end: time(ends.last()?.part) })
        };
        let (a, b) = (traced(&members[0])?, traced(&members[1])?);
        let middle = a.start.max(b.start).midpoint(a.end.min(b.end));
        let sides = members.map(|members| Side::around(middle, members, fitter, clocks));
        let mut hearing = Self { fitter, clocks, scatter, sides, at_home: Default::default() };
        hearing.at_home = [0, 1].map(|side| hearing.best_partners(side, side, 0));
        Some(hearing)
    }

    /// The best shift, if it is clearly better than staying.
    pub fn verdict(&self) -> Option<Verdict> {
        let as_they_lie = self.partners_across(0);
        let tried = |shift: i64| (self.support(&self.partners_across(shift)), shift);
        let by_support = |a: &(Support, i64), b: &(Support, i64)| a.0.new.total_cmp(&b.0.new);
        let rough = self.likely_shifts(&as_they_lie).into_iter().map(tried).max_by(by_support)?;
        let [earlier, later] = [-1, 1].map(|way| tried(rough.1.saturating_add(way * self.scatter.0 / 2)));
        let (moved, shift_ns) = [earlier, rough, later].into_iter().max_by(by_support)?;
        let present = self.support(&as_they_lie);
        let lost = REPEATED_SHARE * (present.repeated - moved.repeated).max(0.0);
        let gain = moved.new - MARGIN * present.new - lost;
        (gain > LEAST_GAIN).then_some(Verdict { shift_ns, gain })
    }

    /// If the first side lay `shift` later.
    fn partners_across(&self, shift: i64) -> Worths {
        [self.best_partners(0, 1, shift), self.best_partners(1, 0, shift.saturating_neg())]
    }

    fn support(&self, across: &Worths) -> Support {
        let both = || across.iter().flatten().zip(self.at_home.iter().flatten());
        Support {
            new: both().map(|(across, at_home)| (across - at_home).max(0.0)).sum(),
            repeated: both().map(|(across, &at_home)| across.min(at_home)).sum(),
        }
    }

    /// For each site of `side`, if it lay `shift` later, the worth of the best partner among the ranks of `other`.
    ///
    /// Some rank's part ends near almost any other by chance, so one rank has to do so time after time.
    fn best_partners(&self, side: usize, other: usize, shift: i64) -> Vec<f32> {
        let (own, others, reach) = (&self.sides[side], &self.sides[other], self.scatter.reach());
        let kind = |witness: &Witness| self.fitter.roster.kind(witness.part);
        let (mut sums, mut ahead) =
            (vec![(0.0, 0.0); own.sites.len() * others.members.len()], &others.by_time[..]);
        for witness in &own.by_time {
            let apart = |it: &Witness| it.time.saturating_sub(witness.time.saturating_add(shift));
            ahead = &ahead[ahead.iter().take_while(|it| apart(it) <= -reach).count()..];
            for partner in ahead.iter().take(2 * MOST_MEMBERS).take_while(|it| apart(it) < reach) {
                if (side, witness.member) != (other, partner.member) && kind(witness).goes_with(kind(partner))
                {
                    let nearness = self.scatter.nearness(apart(partner));
                    let (near, worth) = &mut sums[witness.site * others.members.len() + partner.member];
                    (*near, *worth) =
                        (*near + nearness, *worth + nearness * witness.worth(partner.log_duration));
                }
            }
        }
        let best = |(sums, site): (&[(f32, f32)], &Vec<Witness>)| {
            let count = site.len() as f32;
            // A shift can be chosen to fit any one part, so the first proves nothing.
            let certainty =
                |near: f32| ((near - 1.0) / count - CHANCE_NEARNESS) / (TRUE_NEARNESS - CHANCE_NEARNESS);
            let worth =
                |&(near, worth): &(f32, f32)| certainty(near).clamp(0.0, 1.0) * count * worth / near.max(1.0);
            sums.iter().map(worth).fold(0.0, f32::max)
        };
        sums.chunks(others.members.len()).zip(&own.sites).map(best).collect()
    }

    /// The sites that lack a partner or the cause of their waits, each with its side and the worth that it lacks.
    fn neediest_sites(&self, across: &Worths) -> Vec<(f32, usize, &[Witness])> {
        let mut needy = Vec::new();
        for side in [0, 1] {
            let found = across[side].iter().zip(&self.at_home[side]);
            for (site, (across, &at_home)) in self.sides[side].sites.iter().zip(found) {
                let shortest = site.iter().map(|it| it.log_duration).fold(f32::MAX, f32::min);
                let due: f32 = site.iter().map(|it| it.worth(shortest)).sum();
                needy.push((due - across.max(at_home), side, &site[..]));
            }
        }
        needy.retain(|it| it.0 > 0.0);
        needy.sort_by(|a, b| b.0.total_cmp(&a.0));
        needy.truncate(PROPOSING_SITES);
        needy
    }

    /// The shifts at which the most of those sites fit some rank of the other side.
    fn likely_shifts(&self, across: &Worths) -> Vec<i64> {
        let step_ns = self.scatter.0;
        let mut votes = BTreeMap::<i64, f32>::new();
        for (need, side, site) in self.neediest_sites(across) {
            let (anchor, mut own_votes) = (site[site.len() / 2], BTreeMap::<i64, f32>::new());
            for (member, places) in self.sides[1 - side].members.iter().cloned() {
                for fit in self.fitter.fits_of_part(anchor.part, member, places, 2.0 * step_ns as f64) {
                    let later = fit.offset_ns(self.fitter.roster, self.clocks) as f64;
                    let step = (if side == 0 { later } else { -later } / step_ns as f64).round() as i64;
                    for (step, share) in [(step - 1, 0.5), (step, 1.0), (step + 1, 0.5)] {
                        let vote = own_votes.entry(step).or_default();
                        *vote = vote.max(need * share);
                    }
                }
            }
            own_votes.into_iter().for_each(|(step, vote)| *votes.entry(step).or_default() += vote);
        }
        let at = |step: i64| votes.get(&step).copied().unwrap_or(0.0);
        let mut peaks: Vec<i64> = votes
            .keys()
            .copied()
            .filter(|&step| at(step - 1) < at(step) && at(step) >= at(step + 1))
            .collect();
        peaks.sort_by(|&a, &b| at(b).total_cmp(&at(a)));
        peaks.into_iter().take(TRIED_SHIFTS).map(|step| step.saturating_mul(step_ns)).collect()
    }
}
