//! Compares the kernels that both sides have.

use std::collections::BTreeMap;

use super::measure::Measure;
use super::{Distribution, KernelChange, ResourceChange, resources};
use crate::measure::{KernelKey, KernelProfile, Measured};
use crate::statistics::median;
use crate::statistics::ratio::Pairs;
use crate::statistics::sketch::Sketch;
use crate::{Gate, Launch, Verdict};

/// With fewer dispatches, a few of them that happen to agree could pass for a pattern.
const LEAST_PAIRED: usize = 50;

pub struct Matched {
    name: String,
    launch: Option<Launch>,
    share: f64,
    pub measure: Measure,
    base: Distribution,
    new: Distribution,
    /// How much more often the new side runs it, for the same amount of work.
    frequency: f64,
    resources: Vec<ResourceChange>,
}

/// One kernel's profiles in the repeats of each side.
type Profiles<'a> = [Vec<&'a KernelProfile>; 2];

struct Matcher<'a> {
    sides: &'a [Measured; 2],
    gate: &'a Gate,
    kernel_times: [f64; 2],
}

/// With the largest share first; and how much more work the new side did, if anything shows that.
pub fn matched(sides: &[Measured; 2], gate: &Gate) -> (Vec<Matched>, Option<f64>) {
    let matcher = Matcher { sides, gate, kernel_times: sides.each_ref().map(Measured::kernel_time) };
    let [base, mut new] = sides.each_ref().map(Measured::kernels);
    let (mut matched, mut minor) = (Vec::new(), BTreeMap::<&str, Vec<Profiles<'_>>>::new());
    for (key @ KernelKey { name, launch }, base) in base {
        let Some(profiles) = new.remove(key).map(|new| [base, new]) else { continue };
        let pairs = pair(&profiles);
        let kernel = matcher.kernel(name, Some(*launch), std::slice::from_ref(&profiles), pairs);
        let is_everywhere = profiles.iter().zip(sides).all(|(profiles, side)| {
            profiles.len() == side.repeats.len() && profiles.iter().all(|profile| !profile.series.is_empty())
        });
        if is_everywhere && kernel.share < gate.min_share {
            minor.entry(name).or_default().push(profiles);
        }
        if kernel.base.count + kernel.new.count > 0 {
            matched.push(kernel);
        }
    }
    // A kernel that runs on many shapes can take most of the time, with no one shape large enough to gate.
    let pooled = minor.iter().map(|(name, sizes)| matcher.kernel(name, None, sizes, pool(sizes)));
    matched.extend(pooled.filter(|kernel| kernel.share >= gate.min_share));

    let work = work_ratio(sides, &matched);
    matched.iter_mut().for_each(|kernel| kernel.frequency /= work.unwrap_or(1.0));
    matched.sort_by(|a, b| b.share.total_cmp(&a.share));
    (matched, work)
}

/// How much more work the new side did: by its steps, or else by how often kernels typically ran.
fn work_ratio([base, new]: &[Measured; 2], matched: &[Matched]) -> Option<f64> {
    let ranks = new.ranks() as f64 / base.ranks() as f64;
    let frequencies: Vec<f64> =
        matched.iter().filter(|kernel| kernel.measure.rule.gated).map(|kernel| kernel.frequency).collect();
    let ratio =
        if base.per_step { ranks * new.steps() as f64 / base.steps() as f64 } else { median(&frequencies) };
    (ratio > 0.0).then_some(ratio)
}

fn pair(profiles: &Profiles<'_>) -> Pairs {
    let [base, new] = profiles.each_ref().map(|repeats| {
        repeats
            .iter()
            .map(|profile| &profile.series[..])
            .filter(|series| !series.is_empty())
            .collect::<Vec<_>>()
    });
    Pairs::align(&base, &new)
}

/// Strings the launch sizes together, each with the weight that it has on the base side. So a
/// different mix of shapes is no change, and the mean is that of a dispatch.
fn pool(sizes: &[Profiles<'_>]) -> Pairs {
    let count =
        |[base, _]: &Profiles<'_>| base.iter().map(|profile| profile.durations.count() as f64).sum::<f64>();
    let each: Vec<Pairs> = sizes.iter().map(pair).collect();
    let places_per_dispatch =
        each.iter().map(Pairs::places).sum::<usize>() as f64 / sizes.iter().map(count).sum::<f64>();
    let mut pooled = Pairs::default();
    for (pairs, size) in each.iter().zip(sizes) {
        pooled.append(pairs, count(size) * places_per_dispatch / pairs.places() as f64);
    }
    pooled
}

impl Matcher<'_> {
    fn kernel(&self, name: &str, launch: Option<Launch>, sizes: &[Profiles<'_>], pairs: Pairs) -> Matched {
        let durations = [0, 1].map(|side| {
            let mut all = Sketch::default();
            sizes.iter().flat_map(|size| &size[side]).for_each(|profile| all.merge(&profile.durations));
            all
        });
        let share = |side: usize| durations[side].total() / self.kernel_times[side].max(1.0);
        let share = share(0).max(share(1));
        let [base, new] = [0, 1].map(|side| distribution(&durations[side], self.sides[side].repeats.len()));
        let per_rank = |side: usize, count: u64| count as f64 / self.sides[side].ranks() as f64;
        let pairs = Pairs { loose: pairs.places() < LEAST_PAIRED, ..pairs }
            .made_from([per_rank(0, base.count), per_rank(1, new.count)]);
        // One side may run it during warm-up only.
        let is_comparable = base.count > 0 && new.count > 0;
        Matched {
            name: name.to_owned(),
            launch,
            share,
            measure: Measure { pairs, rule: self.gate.kernel_rule(name, share), is_comparable },
            frequency: new.count as f64 / base.count.max(1) as f64,
            resources: resources::changes([0, 1].map(|side| sizes.first()?[side].first().copied())),
            base,
            new,
        }
    }
}

fn distribution(durations: &Sketch, repeats: usize) -> Distribution {
    let [min_ns, p25_ns, median_ns, p75_ns, p95_ns, max_ns] =
        durations.quantiles([0.0, 0.25, 0.5, 0.75, 0.95, 1.0]);
    Distribution {
        count: durations.count().div_ceil(repeats as u64),
        total_ns: (durations.total() / repeats as f64).round() as i64,
        min_ns,
        p25_ns,
        median_ns,
        p75_ns,
        p95_ns,
        max_ns,
    }
}

impl Matched {
    pub fn judge(self, tail: f64) -> KernelChange {
        let mut change = self.measure.judge(tail);
        if !self.measure.is_comparable {
            change.change = 0.0;
        }
        if change.verdict == Verdict::Slower && self.measure.rule.is_only_rarer(change.change, self.frequency)
        {
            change.withdraw();
        }
        let Self { name, launch, share, base, new, resources, .. } = self;
        KernelChange { name, launch, share, change, base, new, resources }
    }
}
