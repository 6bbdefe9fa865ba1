//! Advice on copies and collectives that hold compute up.

use super::causes::Culprit;
use super::{Advice, AdviceKind, Scope};
use crate::PathKind;
use crate::ids::*;
use crate::model::vocabulary::{Purpose, Tool};
use crate::questions::path::Activity;
use crate::replay::HostRole;

pub(super) fn blocking_copies(scope: &Scope<'_>) -> Option<Advice> {
    let (analysis, records) = (scope.analysis, scope.analysis.records());
    let calls = scope.path_by(|activity| {
        let call = activity.work().map_or(activity.call(), |work| records.work[work].call)?;
        (analysis.host_roles().get(call) == HostRole::BlockingCopy).then(|| scope.call_site(call))
    });
    let Culprit { function, place, .. } = scope.culprit(&calls)?;
    let subject = records.names[function].to_string();
    let action = match (records.tool, subject.contains("Async")) {
        (Tool::PyTorch, _) => "Use pinned memory (pin_memory=True), and copy with non_blocking=True.",
        (_, true) => "It does so on pageable memory: allocate the host buffer with hipHostMalloc.",
        (_, false) => "Use hipMemcpyAsync on pinned memory, and wait only when the data is needed.",
    };
    Some(Advice {
        kind: AdviceKind::BlockingCopy,
        at_stake_ns: scope.stake(AdviceKind::BlockingCopy)?,
        finding: format!("{subject}{place} blocks its thread until the copy is done."),
        action: action.into(),
        subject,
    })
}

pub(super) fn exposed_copies(scope: &Scope<'_>) -> Option<Advice> {
    let (analysis, records) = (scope.analysis, scope.analysis.records());
    let subject = heaviest(scope, |activity| match activity {
        Activity::Work(work) => Some(records.work[work].name).filter(|_| analysis.is_asynchronous_copy(work)),
        Activity::Unseen(call) if activity.kind(records) == PathKind::Copy => Some(records.api(call).name),
        _ => None,
    })?;
    Some(Advice {
        kind: AdviceKind::ExposedCopy,
        at_stake_ns: scope.stake(AdviceKind::ExposedCopy)?,
        finding: "Copies are on the critical path.".into(),
        action: "Copy earlier on a stream of its own, or keep the data on the GPU.".into(),
        subject,
    })
}

pub(super) fn exposed_collectives(scope: &Scope<'_>) -> Option<Advice> {
    let records = scope.analysis.records();
    let subject = heaviest(scope, |activity| {
        let work = &records.work[activity.work()?];
        (records.purpose(work) == Purpose::Collective).then_some(work.name)
    })?;
    Some(Advice {
        kind: AdviceKind::ExposedCollective,
        at_stake_ns: scope.stake(AdviceKind::ExposedCollective)?,
        finding: "Collectives are on the critical path.".into(),
        action: "Overlap them with compute; rocpd analyze ranks shows whether they wait for one rank.".into(),
        subject,
    })
}

/// Of the names that `name` finds on the critical path, the one with the most time, if all have enough.
fn heaviest(scope: &Scope<'_>, name: impl Fn(Activity) -> Option<NameId>) -> Option<String> {
    let on_path = scope.path_by(name);
    let top = on_path.top().filter(|_| scope.is_worthwhile(on_path.total()))?;
    Some(scope.analysis.records().names[top].to_string())
}
