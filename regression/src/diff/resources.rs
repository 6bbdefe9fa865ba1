//! Tells how a kernel's registers, LDS and scratch changed, which often explains its time.

use super::ResourceChange;
use crate::measure::{KernelProfile, RESOURCES};

/// Those that both sides record, and that differ.
pub fn changes(profiles: [Option<&KernelProfile>; 2]) -> Vec<ResourceChange> {
    // Every kernel has registers, so a tracer that stores only zeros does not know.
    let known = profiles.map(|it| it.map(|it| it.resources).filter(|all| all.iter().any(|&it| it > Some(0))));
    let [Some(base), Some(new)] = known else { return Vec::new() };
    let change = |(name, (base, new)): (&str, (Option<i64>, Option<i64>))| {
        (base? != new?).then_some(ResourceChange { name: name.to_owned(), base: base?, new: new? })
    };
    RESOURCES.into_iter().zip(base.into_iter().zip(new)).filter_map(change).collect()
}
