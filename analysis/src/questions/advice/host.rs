//! Advice for a GPU that waits for the host.

use super::causes::Culprit;
use super::{Advice, AdviceKind, Scope, Tally};
use crate::graph::Reason;
use crate::ids::*;
use crate::model::vocabulary::{Role, Tool, is_outside_wait, is_whole_step};
use crate::questions::path::{Activity, HOST_CODE};
use crate::replay::HostRole;
use crate::time::{reaching, shared};
use crate::{PathKind, WaitKind};

/// Even a GPU that is never kept waiting idles this much, in the latencies between its kernels and steps.
const BUSY_GPU_IDLES_ONE_IN: i64 = 33;

impl Scope<'_> {
    /// The stake of a remedy for the host. Where links are missing, a wait for the GPU can pass for the
    /// host's own time, and then only a GPU that stood idle is evidence.
    fn stake_on_host(&self, kind: AdviceKind) -> Option<i64> {
        let idle_ns = self.breakdown.elapsed_ns - self.breakdown.gpu_busy_ns;
        let is_doubtful = self.analysis.program.has_blind_spots();
        if is_doubtful && !self.is_worthwhile(idle_ns) {
            return None;
        }
        let is_notable = |stake: i64| stake.max(idle_ns) > self.breakdown.elapsed_ns / BUSY_GPU_IDLES_ONE_IN;
        self.stake(kind).filter(|&stake| is_notable(stake) && (!is_doubtful || stake / 2 <= idle_ns))
    }

    /// The time on the critical path of threads and of launches on their way.
    fn host_time_on_path(&self) -> i64 {
        let kinds = self.breakdown.path_by_kind().into_iter();
        kinds
            .filter(|(kind, _)| matches!(kind, PathKind::Host | PathKind::Launch | PathKind::Sync))
            .map(|it| it.1)
            .sum()
    }

    /// `action`, with a warning if the tracer inflates what it saves.
    fn with_caveat(&self, action: &str) -> String {
        format!("{action} {}", self.analysis.records().tool.cost_on_host())
    }
}

pub(super) fn launches(scope: &Scope<'_>) -> Option<Advice> {
    let (analysis, records) = (scope.analysis, scope.analysis.records());
    if !scope.is_worthwhile(scope.host_time_on_path()) {
        return None;
    }
    let mut counts = Tally::default();
    for (id, call) in CallId::all(analysis.program.traced_calls).zip(&records.calls) {
        let is_in_run = matches!(analysis.host_roles().get(id), HostRole::OpensRun | HostRole::ContinuesRun);
        if is_in_run && records.role(id) == Role::Launch && scope.holds(call.end) {
            counts.add(records.api(id).name, 1);
        }
    }
    let subject = records.names[counts.top()?].to_string();
    Some(Advice {
        kind: AdviceKind::LaunchBound,
        at_stake_ns: scope.stake_on_host(AdviceKind::LaunchBound)?,
        finding: format!("The GPU waits for the host to launch {} kernels one by one.", counts.total()),
        action: scope.with_caveat("Capture the launches in a graph, or fuse small kernels."),
        subject,
    })
}

pub(super) fn synchronisation(scope: &Scope<'_>) -> Option<Advice> {
    let (analysis, records) = (scope.analysis, scope.analysis.records());
    let synchronises = |&call: &CallId| analysis.host_roles().get(call) == HostRole::Synchronises;
    let mut lost = scope.path_by(|activity| Some(scope.call_site(activity.call().filter(synchronises)?)));
    for &span in &scope.breakdown.spans {
        for gap in reaching(analysis.device_gaps(), span, |gap| gap.span) {
            let call = gap.blocked_in.filter(synchronises);
            call.into_iter().for_each(|call| lost.add(scope.call_site(call), shared(gap.span, span)));
        }
    }
    let Culprit { function: top, place, remedy } = scope.culprit(&lost)?;
    let at_stake_ns = scope.stake_on_host(AdviceKind::Synchronisation)?;
    let waits = analysis.program.dependencies.iter().filter(|wait| {
        wait.kind == WaitKind::HostSync
            && wait.call.is_some_and(|call| records.api(call).name == top)
            && scope.holds(wait.enqueue)
    });
    // Without a producer, the file did not tell what the call waited for.
    let (count, needless) = waits.fold((0, 0), |(all, needless), wait| {
        (all + 1, needless + u64::from(wait.stall_ns == 0 && wait.producer.is_some()))
    });
    let subject = records.names[top].to_string();
    let finding = match 100 * needless / count.max(1) {
        0 => format!("The GPU runs dry after {subject}{place}."),
        percent => format!(
            "The GPU runs dry after {subject}{place}; {percent}% of these calls had no work to wait for."
        ),
    };
    let action = scope
        .with_caveat(remedy.unwrap_or("Queue the next work before waiting, or order streams with events."));
    Some(Advice { kind: AdviceKind::Synchronisation, at_stake_ns, finding, action, subject })
}

pub(super) fn own_work(scope: &Scope<'_>) -> Option<Advice> {
    let (analysis, records) = (scope.analysis, scope.analysis.records());
    // The program's own code has no name.
    let on_path = scope.path_by(|activity| match activity {
        Activity::Code(_) => Some(None),
        Activity::Call(call)
            if activity.kind(records) == PathKind::Host && !records.role(call).submits_work() =>
        {
            Some(Some(records.api(call).name))
        }
        _ => None,
    });
    let top = on_path.top().filter(|_| scope.is_worthwhile(on_path.total()))?;
    let at_stake_ns = scope.stake_on_host(AdviceKind::HostBound)?;
    let mut fetches = Tally::default();
    if analysis.graph.has_edge(Reason::Outside) {
        let ranges = records
            .ranges
            .iter()
            .filter(|it| scope.holds(it.span.end) && is_outside_wait(&records.names[it.name]));
        ranges.for_each(|range| fetches.add(range.name, range.span.duration()));
    }
    let (subject, finding, action) = match (fetches.top().filter(|_| fetches.total() > at_stake_ns / 2), top)
    {
        (Some(fetch), _) => (
            &*records.names[fetch],
            "The GPU waits for the data loader's processes.".to_owned(),
            "Give the loader more workers, or make its work cheaper; faster kernels would gain nothing."
                .to_owned(),
        ),
        (None, None) => {
            let place = scope.place_of_own_code().filter(|(place, _)| !is_whole_step(place));
            let words = place.map_or(", between calls".into(), |(place, percent)| {
                format!(", {percent}% of it in {place}")
            });
            (
                place.map_or(HOST_CODE, |(place, _)| place),
                format!("The GPU waits for the program's own code{words}."),
                scope.with_caveat("Profile the CPU side, or do its work while the GPU has some queued."),
            )
        }
        (None, Some(name)) => {
            let sites = scope
                .path_by(|activity| Some(scope.call_site(activity.call()?)).filter(|site| site.0 == name));
            let (name, place) = (&*records.names[name], scope.culprit(&sites)?.place);
            let action = match name.contains("Malloc") || name.contains("Free") {
                true => "Allocate once and reuse, or use hipMallocAsync.",
                false => "Make such calls before the loop, or on another thread.",
            };
            (name, format!("The GPU waits for the host, above all for {name}{place}."), action.to_owned())
        }
    };
    Some(Advice { kind: AdviceKind::HostBound, at_stake_ns, finding, action, subject: subject.to_owned() })
}

pub(super) fn tracer(scope: &Scope<'_>) -> Option<Advice> {
    scope.breakdown.path.iter().find(|total| total.kind == PathKind::Tracer)?;
    let action = match scope.analysis.records().tool {
        Tool::PyTorch => "Give the profiler's schedule warm-up steps, or record fewer steps.",
        _ => "Trace fewer calls, or a shorter part of the run.",
    };
    Some(Advice {
        kind: AdviceKind::Tracer,
        at_stake_ns: scope.stake(AdviceKind::Tracer)?,
        finding: "The tracer held the program up; an untraced run does not have this time.".into(),
        action: action.into(),
        subject: "tracer".into(),
    })
}
