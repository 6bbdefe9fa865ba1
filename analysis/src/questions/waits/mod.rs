//! Dependencies in the forms that readers want: as links between rows, and summed.

mod table;

pub use self::table::DependencyRow;

use rocpd_query::Trace;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::analysis::only_guid;
use crate::graph::Reason;
use crate::ids::*;
use crate::model::program::{Dependency, Program};
use crate::model::records::{Records, Work};
use crate::model::vocabulary::is_stream_wait;
use crate::time::add;
use crate::{Analysis, Evidence, Result, WaitKind};

/// A kernel or copy that an event or a barrier made wait for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Link {
    /// An event or a barrier.
    pub kind: WaitKind,
    /// How it is known.
    pub evidence: Evidence,
    /// What was waited for.
    pub producer: WorkRow,
    /// What waited.
    pub consumer: WorkRow,
}

/// A row of `kernels` or `memory_copies`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct WorkRow {
    /// Which of the two.
    pub is_copy: bool,
    /// Its `id`.
    pub id: i64,
    /// Its start.
    pub start: i64,
    /// Its end.
    pub end: i64,
}

/// The waits of one kernel or call for another, between the same queues.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct WaitTotal {
    /// What kind they are.
    pub kind: WaitKind,
    /// Observed if any of them was.
    pub evidence: Evidence,
    /// The consumer, or the call that blocked. It is empty if nothing followed the wait.
    pub waiter: String,
    /// What it waited for. It is empty if there was nothing.
    pub producer: String,
    /// The producer's queue.
    pub source_queue_id: Option<i64>,
    /// The waiter's queue.
    pub queue_id: Option<i64>,
    /// How many there are.
    pub count: u64,
    /// How long they stalled in all.
    pub stall_ns: i64,
    /// The longest stall.
    pub max_stall_ns: i64,
    /// The stalls of those that the critical path runs through.
    pub critical_ns: i64,
}

impl WaitTotal {
    pub(crate) fn absorb(&mut self, other: &Self) {
        self.evidence = self.evidence.min(other.evidence);
        self.count += other.count;
        self.max_stall_ns = self.max_stall_ns.max(other.max_stall_ns);
        add(&mut self.stall_ns, other.stall_ns);
        add(&mut self.critical_ns, other.critical_ns);
    }

    pub(crate) fn key(&self) -> (WaitKind, &str, &str, Option<i64>, Option<i64>) {
        (self.kind, &self.waiter, &self.producer, self.source_queue_id, self.queue_id)
    }

    pub(crate) fn sort(totals: &mut [Self]) {
        totals.sort_by(|a, b| (b.stall_ns, b.count, a.key()).cmp(&(a.stall_ns, a.count, b.key())));
    }
}

/// The links of a trace that has one recording. It builds no graph, and reads little if there are no waits.
pub fn links(recording: &Trace) -> Result<Vec<Link>> {
    only_guid(recording)?;
    let may_have_waits = recording.scan("rocpd_string").keep_text("string", is_stream_wait).count()? > 0
        || recording.scan("ext_barrier_dependency").count()? > 0;
    if !may_have_waits {
        return Ok(Vec::new());
    }
    // The rest of the program is freed first, and the links take its place in memory.
    let Program { records: Records { work, .. }, dependencies, .. } = Program::read(recording)?;
    Ok(links_of(&work, &dependencies))
}

fn links_of(work: &[Work], dependencies: &[Dependency]) -> Vec<Link> {
    let row = |id: WorkId| {
        let work = &work[id.index()];
        WorkRow { is_copy: work.is_copy, id: work.row, start: work.start, end: work.end }
    };
    let pair = |&Dependency { kind, evidence, producer, consumer, .. }: &Dependency| {
        Some(((consumer?, producer?), kind, evidence))
    };
    let mut pairs: Vec<_> = dependencies.iter().filter_map(pair).collect();
    pairs.sort_by_key(|&(pair, ..)| pair);
    pairs.dedup_by_key(|&mut (pair, ..)| pair);
    let link = |((consumer, producer), kind, evidence)| Link {
        kind,
        evidence,
        producer: row(producer),
        consumer: row(consumer),
    };
    pairs.into_iter().map(link).collect()
}

impl Analysis {
    /// The dependencies that have both a producer and a consumer, each pair once.
    pub fn links(&self) -> Vec<Link> {
        links_of(&self.records().work, &self.program.dependencies)
    }

    /// For each dependency, whether the critical path runs through it.
    pub(crate) fn critical_dependencies(&self) -> Vec<bool> {
        let graph = &self.graph;
        let mut is_crossed = vec![false; graph.len()];
        for (node, from, _) in graph.end().into_iter().flat_map(|end| self.causes(end)) {
            let binding = graph.edges(node)[0];
            is_crossed[node] =
                binding.from == from && matches!(binding.reason, Reason::Signal | Reason::Wake);
        }
        let is_critical = |dependency: &Dependency| {
            let node = match (dependency.barrier, dependency.call) {
                _ if dependency.evidence == Evidence::Deduced => {
                    let (start, end) =
                        (graph.work_start(dependency.consumer?)?, graph.work_end(dependency.producer?)?);
                    Some(start).filter(|_| graph.edges(start)[0].from == end)
                }
                (Some(barrier), _) => graph.barrier_node(barrier),
                (_, call) => graph.call_node(call?),
            };
            Some(dependency.is_last_signal && is_crossed[node?])
        };
        self.program.dependencies.iter().map(|dependency| is_critical(dependency) == Some(true)).collect()
    }

    /// The costliest first. Unless it `keeps_queues`, a call's waits for several queues are one.
    pub(crate) fn wait_totals(&self, keeps_queues: bool) -> Vec<WaitTotal> {
        self.wait_totals_of(keeps_queues, |_| true)
    }

    pub(crate) fn wait_totals_of(
        &self,
        keeps_queues: bool,
        is_wanted: impl Fn(&Dependency) -> bool,
    ) -> Vec<WaitTotal> {
        let records = self.records();
        let mut sums: FxHashMap<_, WaitTotal> = FxHashMap::default();
        let all = self.program.dependencies.iter().zip(self.critical_dependencies());
        for (dependency, is_critical) in all.filter(|(dependency, _)| is_wanted(dependency)) {
            let &Dependency { kind, evidence, stall_ns, source_queue, queue, .. } = dependency;
            let source_queue = source_queue.filter(|_| kind != WaitKind::HostSync || keeps_queues);
            let name = |work: Option<WorkId>| work.map(|work| records.work[work].name);
            let waiter = match kind {
                WaitKind::HostSync => dependency.call.map(|call| records.api(call).name),
                _ => name(dependency.consumer),
            };
            let producer = name(dependency.producer);
            let one = WaitTotal {
                kind,
                evidence,
                waiter: String::new(),
                producer: String::new(),
                source_queue_id: records.queue_id(source_queue),
                queue_id: records.queue_id(queue),
                count: 1,
                stall_ns,
                max_stall_ns: stall_ns,
                critical_ns: if is_critical { stall_ns } else { 0 },
            };
            let text =
                |name: Option<NameId>| name.map_or_else(String::new, |name| records.names[name].to_string());
            (sums.entry((kind, waiter, producer, source_queue, queue)).and_modify(|sum| sum.absorb(&one)))
                .or_insert_with(|| WaitTotal { waiter: text(waiter), producer: text(producer), ..one });
        }
        let mut totals: Vec<WaitTotal> = sums.into_values().collect();
        WaitTotal::sort(&mut totals);
        totals
    }
}
