//! Gates the kernels that took the place of others: under a new name, or with a new launch size.
//!
//! Two such kernels need not split the work alike, so what is compared is the time for the work of
//! one base dispatch. Kernels that went and came without a counterpart are compared as one group.

use super::measure::Measure;
use super::resources;
use super::unmatched::Unmatched;
use super::{KernelUse, ResourceChange, Retuned};
use crate::measure::{KernelKey, KernelProfile, Measured, Repeat};
use crate::statistics::ratio::Pairs;
use crate::statistics::resample;
use crate::{Gate, Verdict};

pub struct Replacement {
    uses: [Vec<KernelUse>; 2],
    share: f64,
    resources: Vec<ResourceChange>,
    /// The time that kernels which went without a counterpart freed, in that of the base kernel.
    freed: f64,
    pub measure: Measure,
}

/// `work` is how much more work the new side did, if anything else shows that.
pub fn find(
    sides: &[Measured; 2],
    unmatched: &Unmatched,
    work: Option<f64>,
    gate: &Gate,
) -> Vec<Replacement> {
    let resized = unmatched.resized.iter().map(|it| [&it.base, &it.new]);
    let pairs = resized.chain(unmatched.renamed.iter().map(|it| [&it.base, &it.new]));
    let (pairs, one_sided): (Vec<_>, Vec<_>) = pairs.partition(|pair| pair.iter().all(|it| it.count > 0));
    let rest = [(0, &unmatched.removed), (1, &unmatched.added)].map(|(side, uses)| {
        let sizes = one_sided.iter().map(|pair| pair[side]).filter(|it| it.count > 0);
        uses.iter().chain(sizes).cloned().collect::<Vec<_>>()
    });
    let time = |side: usize, uses: &[KernelUse]| {
        sides[side].mean(|repeat| profiles(repeat, uses).map(|it| it.durations.total()).sum())
    };
    let freed_ns = (time(0, &rest[0]) - time(1, &rest[1]) / work.unwrap_or(1.0)).max(0.0);
    let kernel_times = sides.each_ref().map(|side| side.kernel_time() / side.repeats.len() as f64);

    let compare = |uses: [Vec<KernelUse>; 2], freed_ns: f64| {
        let times = [0, 1].map(|side| time(side, &uses[side]));
        let counts = [0, 1].map(|side| {
            sides[side]
                .mean(|repeat| profiles(repeat, &uses[side]).map(|it| it.durations.count() as f64).sum())
        });
        if counts.contains(&0.0) {
            return None;
        }
        let units = [counts[0], work.map_or(counts[1], |work| work * counts[0])];
        let series = [0, 1].map(|side| {
            sides[side].repeats.iter().map(|it| course(it, &uses[side], units[side])).collect::<Vec<_>>()
        });
        let [base, new] = series.each_ref().map(|side| side.iter().map(|it| &it[..]).collect::<Vec<_>>());
        let share = (times[0] / kernel_times[0].max(1.0)).max(times[1] / kernel_times[1].max(1.0));
        let costliest = [0, 1].map(|side| profiles(&sides[side].repeats[0], &uses[side]).next());
        let pairs = Pairs { loose: true, ..Pairs::align(&base, &new) }.made_from(counts);
        // A budget may know the kernel by either name.
        let names = [&uses[0][0].name, &uses[1][0].name];
        let name = names.into_iter().find(|name| gate.has_budget_for(name)).unwrap_or(names[0]);
        let measure =
            Measure { is_comparable: pairs.places() > 0, pairs, rule: gate.kernel_rule(name, share) };
        let resources = resources::changes(costliest);
        Some(Replacement { uses, share, resources, freed: freed_ns / times[0].max(1.0), measure })
    };
    let paired = pairs.iter().filter_map(|pair| compare(pair.map(|it| vec![it.clone()]), freed_ns));
    let mut all: Vec<Replacement> = paired.chain(compare(rest, 0.0)).collect();
    all.sort_by(|a, b| b.share.total_cmp(&a.share));
    all
}

fn profiles<'a>(repeat: &'a Repeat, uses: &'a [KernelUse]) -> impl Iterator<Item = &'a KernelProfile> {
    let key = |name: &str, launch| KernelKey { name: name.to_owned(), launch };
    let keys = uses.iter().flat_map(move |it| it.launches.iter().map(move |&launch| key(&it.name, launch)));
    keys.filter_map(|key| repeat.kernels.get(&key)).filter(|profile| !profile.series.is_empty())
}

/// The time of all of `uses` per unit of work, over the run. It has as many places as the costliest has samples.
fn course(repeat: &Repeat, uses: &[KernelUse], units: f64) -> Vec<f64> {
    let costliest = profiles(repeat, uses).max_by(|a, b| a.durations.total().total_cmp(&b.durations.total()));
    let mut sums = vec![0.0; costliest.map_or(0, |profile| profile.series.len())];
    let places = sums.len();
    for profile in profiles(repeat, uses) {
        let (series, weight) = (resample(&profile.series, places), profile.durations.count() as f64 / units);
        for (place, sum) in sums.iter_mut().enumerate() {
            *sum += weight * series[place * series.len() / places];
        }
    }
    sums
}

impl Replacement {
    pub fn judge(self, tail: f64) -> Retuned {
        let mut change = self.measure.judge(tail);
        // A kernel that others were fused into takes longer than it did.
        if change.verdict == Verdict::Slower && change.change - self.freed <= change.threshold {
            change.withdraw();
        }
        let Self { uses: [base, new], share, resources, .. } = self;
        Retuned { base, new, share, change, resources }
    }
}
