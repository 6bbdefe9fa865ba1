//! Accounts for the kernels that only one side has: resized, renamed, added or removed.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rocpd_query::short_name;

use super::{KernelUse, Renamed, Resized};
use crate::measure::{KernelProfile, Measured};
use crate::statistics::log;

/// Every pair is tried, so only this many of the costliest kernels of each side are.
const MOST_RENAME_CANDIDATES: usize = 100;
const LEAST_LIKENESS: f64 = 1.0;

pub struct Unmatched {
    pub resized: Vec<Resized>,
    pub renamed: Vec<Renamed>,
    pub added: Vec<KernelUse>,
    pub removed: Vec<KernelUse>,
}

pub fn find([base, new]: &[Measured; 2]) -> Unmatched {
    let (mut gone, mut come) = (only_in(base, new), only_in(new, base));
    let [base_names, new_names] = [base, new].map(|side| {
        side.repeats
            .iter()
            .flat_map(|repeat| repeat.kernels.keys())
            .map(|key| &*key.name)
            .collect::<BTreeSet<_>>()
    });
    let mut resized = Vec::new();
    for &name in base_names.intersection(&new_names) {
        let [base, new] =
            [&mut gone, &mut come].map(|uses| uses.remove(name).unwrap_or_else(|| unused(name)));
        if base.count + new.count > 0 {
            resized.push(Resized { base, new });
        }
    }
    resized.sort_by_key(|kernel| Reverse(kernel.base.total_ns.max(kernel.new.total_ns)));
    let [mut removed, mut added] = [gone, come].map(|uses| {
        let mut uses: Vec<KernelUse> = uses.into_values().collect();
        uses.sort_by_key(|kernel| Reverse(kernel.total_ns));
        uses
    });
    let renamed = take_renamed(&mut removed, &mut added);
    Unmatched { resized, renamed, added, removed }
}

fn unused(name: &str) -> KernelUse {
    KernelUse { name: name.to_owned(), launches: Vec::new(), count: 0, total_ns: 0 }
}

/// By name, the launch sizes that `side` has and `other` lacks.
fn only_in<'a>(side: &'a Measured, other: &Measured) -> BTreeMap<&'a str, KernelUse> {
    let (others, repeats) = (other.kernels(), side.repeats.len());
    let totals = |profiles: Vec<&KernelProfile>| {
        let count: u64 = profiles.iter().map(|profile| profile.count).sum();
        let time: f64 = profiles.iter().map(|profile| profile.total_ns).sum();
        (count.div_ceil(repeats as u64), (time / repeats as f64).round() as i64)
    };
    let own = side.kernels().into_iter().filter(|(key, _)| !others.contains_key(key));
    let mut sizes: Vec<_> = own.map(|(key, profiles)| (key, totals(profiles))).collect();
    sizes.sort_by_key(|&(_, (_, total_ns))| Reverse(total_ns));
    let mut uses = BTreeMap::new();
    for (key, (count, total_ns)) in sizes {
        let kernel = uses.entry(&*key.name).or_insert_with(|| unused(&key.name));
        kernel.launches.push(key.launch);
        kernel.count += count;
        kernel.total_ns = kernel.total_ns.saturating_add(total_ns);
    }
    uses
}

/// Pairs off the most alike first.
fn take_renamed(removed: &mut Vec<KernelUse>, added: &mut Vec<KernelUse>) -> Vec<Renamed> {
    let [gone, come] = [&*removed, &*added].map(|uses| {
        uses.iter()
            .take(MOST_RENAME_CANDIDATES)
            .map(|kernel| (kernel, short_name(&kernel.name)))
            .collect::<Vec<_>>()
    });
    let all = gone.iter().flat_map(|base| come.iter().map(move |new| (likeness(base, new), base.0, new.0)));
    let mut candidates: Vec<_> = all.filter(|&(likeness, ..)| likeness >= LEAST_LIKENESS).collect();
    candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut renamed: Vec<Renamed> = Vec::new();
    for (_, base, new) in candidates {
        if renamed.iter().all(|pair| pair.base.name != base.name && pair.new.name != new.name) {
            renamed.push(Renamed { base: base.clone(), new: new.clone() });
        }
    }
    removed.retain(|kernel| renamed.iter().all(|pair| pair.base.name != kernel.name));
    added.retain(|kernel| renamed.iter().all(|pair| pair.new.name != kernel.name));
    renamed.sort_by_key(|pair| Reverse(pair.base.total_ns));
    renamed
}

/// Weighs the evidence. A similar name needs one more sign; a wholly new name needs all three.
fn likeness((base, base_name): &(&KernelUse, String), (new, new_name): &(&KernelUse, String)) -> f64 {
    let mean = |kernel: &KernelUse| log(kernel.total_ns as f64 / kernel.count.max(1) as f64);
    let distance = (mean(base) - mean(new)).abs();
    let signs = [base.launches.first() == new.launches.first(), base.count == new.count, distance < 0.25];
    let signs = signs.into_iter().filter(|&holds| holds).count() as f64;
    // The distance settles ties between the instances of one template.
    0.9 * strsim::sorensen_dice(base_name, new_name) + 0.34 * signs - 0.01 * distance.min(1.0)
}
