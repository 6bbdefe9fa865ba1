//! What could be gained, and how. Each stake is a replay of the graph or a sum of measured time.

mod table;

use std::cmp::Reverse;

use rocpd_query::{Span, short_name};
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::graph::Reason;
use crate::ids::*;
use crate::model::vocabulary::Purpose;
use crate::model::vocabulary::Role;
use crate::questions::path::HOST_CODE;
use crate::replay::Edits;
use crate::time::{reaching, shared, total};
use crate::{Analysis, Breakdown, PathKind, WaitKind, is_collective};

/// Advice is worth giving if the active time is at most this many times its stake.
const LEAST_SHARE: i64 = 100;

/// What a piece of advice is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AdviceKind {
    /// The kernel with the most time on the critical path. At stake: what halving it saves.
    Kernel,
    /// The GPU waits for launches. At stake: what the run saves without their cost.
    LaunchBound,
    /// The GPU runs dry when the host waits for it. At stake: the calls' time on the critical path, and those gaps.
    Synchronisation,
    /// Streams queue up behind each other. At stake: what a queue for each saves.
    SharedQueue,
    /// The null stream makes other streams wait. At stake: what the run saves if it does not.
    NullStream,
    /// Copies block their thread. At stake: their time on the critical path.
    BlockingCopy,
    /// Asynchronous copies are not hidden. At stake: what the run saves if they take no time.
    ExposedCopy,
    /// Collectives are not hidden. At stake: what the run saves if they take no time.
    ExposedCollective,
    /// The host's own work holds the GPU up. At stake: its time on the critical path.
    HostBound,
    /// The tracer slowed the run down. At stake: its time on the critical path.
    Tracer,
}

impl AdviceKind {
    /// The word that JSON uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Kernel => "kernel",
            Self::LaunchBound => "launch_bound",
            Self::Synchronisation => "synchronisation",
            Self::SharedQueue => "shared_queue",
            Self::NullStream => "null_stream",
            Self::BlockingCopy => "blocking_copy",
            Self::ExposedCopy => "exposed_copy",
            Self::ExposedCollective => "exposed_collective",
            Self::HostBound => "host_bound",
            Self::Tracer => "tracer",
        }
    }
}

/// Something to change. Stakes overlap, so they do not add up.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Advice {
    /// What it is about.
    pub kind: AdviceKind,
    /// The most that it can save.
    pub at_stake_ns: i64,
    /// What was found, in a sentence.
    pub finding: String,
    /// What to do, in a sentence.
    pub action: String,
}

fn advice(
    kind: AdviceKind,
    at_stake_ns: i64,
    finding: impl Into<String>,
    action: impl Into<String>,
) -> Option<Advice> {
    Some(Advice { kind, at_stake_ns, finding: finding.into(), action: action.into() })
}

/// Even without their parameters, the names of generated kernels run to hundreds of characters.
fn brief(kernel: &str) -> String {
    const MOST_CHARACTERS: usize = 40;
    let name = short_name(kernel);
    name.char_indices()
        .nth(MOST_CHARACTERS)
        .map_or_else(|| name.clone(), |(end, _)| format!("{}…", &name[..end]))
}

/// Time by the name of a call.
#[derive(Default)]
struct Tally(FxHashMap<NameId, i64>);

impl Tally {
    fn add(&mut self, name: NameId, duration: i64) {
        *self.0.entry(name).or_default() += duration;
    }

    /// The name with the most time, and the time of all.
    fn summary(&self) -> Option<(NameId, i64)> {
        let (&top, _) = self.0.iter().max_by_key(|&(&name, &duration)| (duration, name))?;
        Some((top, total(self.0.values().copied())))
    }
}

impl Analysis {
    pub(crate) fn advice(&self, active: &Breakdown) -> Vec<Advice> {
        if self.records().work.is_empty() {
            return Vec::new();
        }
        let span = Span { start: active.start, end: active.end };
        let on_path = |kind| total(active.path.iter().filter(|it| it.kind == kind).map(|it| it.duration_ns));
        let without = |reason| match self.graph.has_edge(reason) {
            true => self.saving(&Edits { without: Some(reason), ..Edits::default() }),
            false => 0,
        };
        let launch_stake = match on_path(PathKind::Launch) {
            0 => 0,
            _ => self.saving(&Edits { free_launches_after: Some(span.start), ..Edits::default() }),
        };
        let general = [
            self.about_top_kernel(active),
            self.about_synchronisation(span),
            self.about_host(active),
            advice(
                AdviceKind::LaunchBound,
                launch_stake,
                "The GPU waits for kernel launches.",
                "Fuse small kernels, or capture the launches in a HIP graph.",
            ),
            advice(
                AdviceKind::SharedQueue,
                without(Reason::SharedQueue),
                "Independent streams hold each other up in a hardware queue that they share.",
                "Raise GPU_MAX_HW_QUEUES, or use fewer streams.",
            ),
            advice(
                AdviceKind::NullStream,
                without(Reason::NullStream),
                "The null stream and the other streams wait for each other.",
                "Move its work to a stream, or create streams with hipStreamNonBlocking.",
            ),
            advice(
                AdviceKind::Tracer,
                on_path(PathKind::Tracer),
                "The tracer held the program up; an untraced run does not have this time.",
                "Trace fewer calls, or a shorter part of the run.",
            ),
        ];
        let mut all: Vec<Advice> = general.into_iter().chain(self.about_transfers(span)).flatten().collect();
        all.retain(|advice| advice.at_stake_ns > active.elapsed_ns / LEAST_SHARE);
        all.sort_by_key(|advice| (Reverse(advice.at_stake_ns), advice.kind));
        all
    }

    fn about_top_kernel(&self, active: &Breakdown) -> Option<Advice> {
        let records = self.records();
        let is_tunable = |name: &str| !is_collective(name) && !name.starts_with("__amd_rocclr_");
        let top =
            active.path.iter().find(|total| total.kind == PathKind::Kernel && is_tunable(&total.name))?;
        let factors =
            records.names.values().iter().map(|name| [if **name == top.name { 0.5 } else { 1.0 }; 2]);
        let stake = self.saving(&Edits { factors: factors.collect(), ..Edits::default() });
        advice(
            AdviceKind::Kernel,
            stake,
            format!("{} is the top compute kernel on the critical path.", brief(&top.name)),
            "Tune it first: this is what running it twice as fast would save.",
        )
    }

    fn about_synchronisation(&self, span: Span) -> Option<Advice> {
        let records = self.records();
        let mut lost = Tally::default();
        for segment in reaching(self.path(), span, |segment| segment.span) {
            if let Some(call) = segment.activity.call().filter(|&call| records.role(call).is_explicit_sync())
            {
                lost.add(records.api(call).name, shared(segment.span, span));
            }
        }
        for gap in reaching(self.device_gaps(), span, |gap| gap.span) {
            if let Some(call) = gap.blocked_in.filter(|&call| !records.role(call).submits_work()) {
                let after_call = Span { start: records.calls[call].end, end: span.end };
                lost.add(records.api(call).name, shared(gap.span, after_call));
            }
        }
        let (top, stake) = lost.summary()?;
        let is_top = |call: Option<CallId>| call.is_some_and(|call| records.api(call).name == top);
        let calls =
            self.program.dependencies.iter().filter(|it| it.kind == WaitKind::HostSync && is_top(it.call));
        let (count, needless) =
            calls.fold((0, 0), |(all, needless), it| (all + 1, needless + u64::from(it.stall_ns == 0)));
        let name = &records.names[top];
        let finding = match 100 * needless / count.max(1) {
            0 => format!("The GPU runs dry after {name}."),
            percent => {
                format!("The GPU runs dry after {name}; {percent}% of these calls had no work to wait for.")
            }
        };
        advice(
            AdviceKind::Synchronisation,
            stake,
            finding,
            "Queue the next work before waiting, or order streams with events.",
        )
    }

    fn about_host(&self, active: &Breakdown) -> Option<Advice> {
        let is_copy_call = |name: &str| name.contains("Memcpy");
        let mut host =
            active.path.iter().filter(|it| it.kind == PathKind::Host && !is_copy_call(&it.name)).peekable();
        let top = &host.peek()?.name;
        let action = match top.as_str() {
            HOST_CODE => "Profile the CPU side, or do its work while the GPU has some queued.",
            name if name.contains("Malloc") || name.contains("Free") => {
                "Allocate once and reuse, or use hipMallocAsync."
            }
            _ => "Make such calls before the loop, or on another thread.",
        };
        let finding = match top.as_str() {
            HOST_CODE => "The GPU waits for the program's own code, between HIP calls.".to_owned(),
            name => format!("The GPU waits for the host, above all for {name}."),
        };
        advice(AdviceKind::HostBound, total(host.map(|it| it.duration_ns)), finding, action)
    }

    fn about_transfers(&self, span: Span) -> [Option<Advice>; 3] {
        let records = self.records();
        let has_blocked = |call: CallId| {
            let wakes = |node| self.graph.edges(node).iter().any(|edge| edge.reason == Reason::Wake);
            matches!(records.role(call), Role::Copy { .. }) && self.graph.call_node(call).is_some_and(wakes)
        };
        let (mut blocking, mut copy_ns, mut collective_ns) = (Tally::default(), 0, 0);
        for segment in reaching(self.path(), span, |segment| segment.span) {
            let (work, duration) =
                (segment.activity.work().map(|work| &records.work[work]), shared(segment.span, span));
            match (
                work.map_or(segment.activity.call(), |work| work.call),
                work.map(|work| records.purpose(work)),
            ) {
                (Some(call), _) if has_blocked(call) => blocking.add(records.api(call).name, duration),
                (_, Some(Purpose::Collective)) => collective_ns += duration,
                (_, Some(Purpose::Copy)) => copy_ns += duration,
                _ if segment.activity.kind(records) == PathKind::Copy => copy_ns += duration,
                _ => {}
            }
        }
        // Another branch takes over once these are gone, so their time on the path overstates the gain.
        let if_free = |wanted, on_path: i64| match on_path > span.duration() / LEAST_SHARE {
            true => on_path.min(self.saving(&Edits { free_work: Some(wanted), ..Edits::default() })),
            false => 0,
        };
        let blocking = blocking.summary().and_then(|(top, stake)| {
            let name = &records.names[top];
            let action = match name.contains("Async") {
                true => "It does so on pageable memory: allocate the host buffer with hipHostMalloc.",
                false => "Use hipMemcpyAsync on pinned memory, and wait only when the data is needed.",
            };
            advice(
                AdviceKind::BlockingCopy,
                stake,
                format!("{name} blocks its thread until the copy is done."),
                action,
            )
        });
        [
            blocking,
            advice(
                AdviceKind::ExposedCopy,
                if_free(Purpose::Copy, copy_ns),
                "Copies are on the critical path.",
                "Copy earlier on a stream of its own, or keep the data on the GPU.",
            ),
            advice(
                AdviceKind::ExposedCollective,
                if_free(Purpose::Collective, collective_ns),
                "Collectives are on the critical path.",
                "Overlap them with compute; rocpd analyze ranks shows whether they wait for one rank.",
            ),
        ]
    }
}
