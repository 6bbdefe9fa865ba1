//! Finds what keeps two sides from being compared at all: other ranks, and lost records.

use std::collections::BTreeSet;

use rocpd_convert::screen::abbreviate;

use crate::measure::{Measured, Repeat};

const SIDES: [&str; 2] = ["base", "new"];
const MOST_RANKS_NAMED: usize = 8;
/// Every rank of a job tends to have the same problem.
pub const MOST_PROBLEMS_NAMED: usize = 3;

/// Each in words that can follow a colon, with a missing rank first.
pub fn find(sides: &[Measured; 2]) -> Vec<String> {
    let mut found = other_ranks(sides);
    for (name, side) in SIDES.into_iter().zip(sides) {
        let severe = side.problems.iter().filter(|problem| problem.is_severe).take(MOST_PROBLEMS_NAMED);
        found.extend(severe.map(|problem| format!("the {name} run is damaged: {problem}")));
    }
    if found.is_empty() && sides[0].has_kernels() != sides[1].has_kernels() {
        found.push(format!("the {} run has no kernels", SIDES[usize::from(sides[0].has_kernels())]));
    }
    found
}

fn other_ranks(sides: &[Measured; 2]) -> Vec<String> {
    let repeats = || sides.iter().flat_map(|side| &side.repeats);
    // A run that no launcher started has no ranks by name, but may still have as many processes.
    let are_named = repeats().all(|repeat| repeat.rank_names.len() == repeat.ranks);
    let all: BTreeSet<&String> = repeats().flat_map(|repeat| &repeat.rank_names).collect();
    let most = repeats().map(|repeat| repeat.ranks).max().unwrap_or(0);
    let lack = |repeat: &Repeat| {
        if !are_named {
            return (repeat.ranks < most).then(|| format!("has only {} of {most} processes", repeat.ranks));
        }
        let mut missing: Vec<_> = all.iter().filter(|&&rank| !repeat.rank_names.contains(rank)).collect();
        missing.sort_by_key(|rank| rank.parse::<u64>().ok());
        let named: Vec<_> = missing.iter().take(MOST_RANKS_NAMED).map(|rank| abbreviate(rank, 20)).collect();
        match missing.len() {
            0 => None,
            1 => Some(format!("lacks rank {}", named[0])),
            2..=MOST_RANKS_NAMED => Some(format!("lacks ranks {}", named.join(", "))),
            count => Some(format!("lacks {count} ranks: {}, …", named.join(", "))),
        }
    };
    let of_side = |(name, side): (&str, &Measured)| {
        let which = if side.repeats.len() > 1 { "a repeat of the" } else { "the" };
        side.repeats.iter().find_map(lack).map(|lack| format!("{which} {name} run {lack}"))
    };
    SIDES.into_iter().zip(sides).rev().filter_map(of_side).collect()
}
