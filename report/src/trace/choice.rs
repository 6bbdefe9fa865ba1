//! Which of many recordings matter most, and why.

use std::cmp::Reverse;

use rocpd_analysis::{Overview, Rank, Ranks};
use rustc_hash::FxHashMap;

/// So many each of the slow, the hung and the damaged ones come before the rest.
const MOST_OF_A_KIND: usize = 4;

#[derive(Clone, Copy)]
pub struct Choice {
    /// Its place among the overviews.
    pub place: usize,
    /// Why it stands out, if it does.
    pub reason: Option<&'static str>,
}

/// Every recording, and first the one that `rocpd analyze` would explain.
pub fn by_importance(overviews: &[Overview], job: Option<&Ranks>) -> Vec<Choice> {
    let places: FxHashMap<&str, usize> = overviews.iter().map(|it| &*it.guid).zip(0..).collect();
    let place_of = |rank: &Rank| places.get(&*rank.guid).copied();
    let mut critical_ns = vec![0; overviews.len()];
    for (place, rank) in job.iter().flat_map(|job| &job.ranks).filter_map(|it| Some((place_of(it)?, it))) {
        critical_ns[place] = rank.critical_ns.max(critical_ns[place]);
    }
    let mut rest: Vec<usize> = (0..overviews.len()).collect();
    // A launcher outlives its workers, but it is they that used the GPU.
    rest.sort_by_key(|&it| {
        Reverse((overviews[it].kernels > 0, critical_ns[it], overviews[it].active.elapsed_ns))
    });

    let mut notable: Vec<(usize, &str)> = match job {
        Some(job) => notable_ranks(job).filter_map(|(rank, why)| Some((place_of(rank)?, why))).collect(),
        None => rest.iter().take(1).map(|&place| (place, "the longest")).collect(),
    };
    let hung = rest.iter().filter(|&&place| overviews[place].hang.is_some());
    notable.extend(hung.take(MOST_OF_A_KIND).map(|&place| (place, "had not ended")));
    let damaged = rest.iter().filter(|&&place| overviews[place].problems.iter().any(|it| it.is_severe));
    notable.extend(damaged.take(MOST_OF_A_KIND).map(|&place| (place, "damaged")));

    let notable = notable.into_iter().map(|(place, reason)| Choice { place, reason: Some(reason) });
    let mut is_taken = vec![false; overviews.len()];
    (notable.chain(rest.into_iter().map(|place| Choice { place, reason: None })))
        .filter(|choice| !std::mem::replace(&mut is_taken[choice.place], true))
        .collect()
}

fn notable_ranks(job: &Ranks) -> impl Iterator<Item = (&Rank, &'static str)> {
    let most = |of: fn(&Rank) -> i64| job.ranks.iter().max_by_key(|it| of(it)).filter(|it| of(it) > 0);
    let leading = [
        (job.straggler.and_then(|place| job.ranks.get(place)), "the straggler"),
        (most(|rank| rank.critical_ns), "most on the job's critical path"),
    ];
    let slow = job.lateness.iter().flat_map(|it| &it.also_slow).take(MOST_OF_A_KIND);
    let others = [
        (most(|rank| rank.waiting_ns), "waits longest"),
        (most(|rank| rank.late_end_ns), "ends collectives latest"),
    ];
    (leading.into_iter().chain(slow.map(|&place| (job.ranks.get(place), "also slow"))).chain(others))
        .filter_map(|(rank, reason)| Some((rank?, reason)))
}
