//! Lines up the parts of GPU time and of the critical path, over the repeats of both sides.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::PartChange;
use crate::measure::{Measured, Part, Repeat};

/// Busy time, then idle time by cause.
pub fn gpu(sides: &[Measured; 2]) -> Vec<PartChange> {
    let mut parts = changes(sides, |repeat| &repeat.gpu);
    parts.sort_by(|a, b| a.kind.cmp(&b.kind).then(b.new_ns.cmp(&a.new_ns)));
    parts
}

/// With the part that grew most first.
pub fn critical_path(sides: &[Measured; 2]) -> Vec<PartChange> {
    let mut parts = changes(sides, |repeat| &repeat.path);
    parts.sort_by_key(|part| Reverse(part.new_ns.saturating_sub(part.base_ns)));
    parts
}

/// Each part by kind and name, with its mean over each side's repeats. A repeat that lacks it counts as 0.
fn changes(sides: &[Measured; 2], parts: fn(&Repeat) -> &Vec<Part>) -> Vec<PartChange> {
    let mut means: BTreeMap<(&str, &str), [f64; 2]> = BTreeMap::new();
    for (index, side) in sides.iter().enumerate() {
        for part in side.repeats.iter().flat_map(parts) {
            means.entry((part.kind, &part.name)).or_default()[index] +=
                part.time_ns / side.repeats.len() as f64;
        }
    }
    let change = |((kind, name), [base, new]): ((&str, &str), [f64; 2])| PartChange {
        kind: kind.to_owned(),
        name: name.to_owned(),
        base_ns: base.round() as i64,
        new_ns: new.round() as i64,
    };
    means.into_iter().map(change).collect()
}
