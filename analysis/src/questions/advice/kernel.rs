//! Which kernel to tune.

use super::{Advice, AdviceKind, Scope, Tally};
use crate::ids::*;
use crate::model::vocabulary::Purpose;

/// So many kernels are tried, as each takes a replay.
const CANDIDATES: usize = 4;

/// The kernel whose halving saves most. That need not be the one with the most time on the critical
/// path: another branch may take over from it, and a kernel off the path may crowd one on it.
pub(super) fn to_tune(scope: &Scope<'_>) -> Option<Advice> {
    let (analysis, records) = (scope.analysis, scope.analysis.records());
    let mut best: Option<(i64, NameId)> = None;
    for (name, influence) in influences(scope).largest_first().into_iter().take(CANDIDATES) {
        if !scope.is_worthwhile(influence / 2) || best.is_some_and(|(stake, _)| stake >= influence / 2) {
            break;
        }
        let mut edits = scope.edits();
        (edits.factors, edits.scales_only_within) = (vec![[1.0; 2]; records.names.len()], true);
        edits.factors[name][0] = 0.5;
        let stake = analysis.saving(&edits);
        best = best.filter(|&(known, _)| known >= stake).or(Some((stake, name)));
    }
    let (at_stake_ns, name) = best.filter(|&(stake, _)| scope.is_worthwhile(stake))?;
    let subject = records.names[name].to_string();
    Some(scope.with_causes_of_kernel(
        name,
        Advice {
            kind: AdviceKind::Kernel,
            at_stake_ns,
            finding: format!(
                "{} is the kernel whose speed matters most.",
                analysis.short_names().get(&subject)
            ),
            action: "Tune it first: this is what running it twice as fast would save.".into(),
            subject,
        },
    ))
}

/// For each compute kernel, about the most that the run would save if it took no time.
fn influences(scope: &Scope<'_>) -> Tally<NameId> {
    let (analysis, records) = (scope.analysis, scope.analysis.records());
    let name = |work: WorkId| {
        Some(records.work[work].name).filter(|_| records.purpose(&records.work[work]) == Purpose::Compute)
    };
    let mut tally = scope.path_by(|activity| name(activity.work()?));
    analysis.sharing().for_each_overlap(analysis, |duration, running, _| {
        let inside = running.iter().filter(|&&(work, _)| scope.holds(records.work[work].end));
        inside.filter_map(|&(work, _)| name(work)).for_each(|name| tally.add(name, duration));
    });
    tally
}
