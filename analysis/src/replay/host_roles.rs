//! Sorts the calls by which remedy would rid the program of their cost.

use crate::Analysis;
use crate::graph::{BACK_TO_BACK_NS, Reason, UNEXPLAINED_NS};
use crate::ids::*;
use crate::model::vocabulary::{Purpose, Role};
use crate::time::median;

/// A launch that takes so many times as long as most, and over a millisecond, loads code or sets the runtime up.
const ONE_TIME_FACTOR: i64 = 20;
/// A blocking copy whose transfer is at most one part in so many of the call is in truth a wait for earlier work.
const TRANSFER_ONE_PART_IN: i64 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostRole {
    /// It waits for the GPU: a synchronisation, a loop of polls, or a copy that fetches a small result.
    Synchronises,
    /// A copy that holds its thread for as long as the transfer takes.
    BlockingCopy,
    /// The first of a run of calls that could be captured in a graph. The code before it stays.
    OpensRun,
    /// A later call of such a run. The code before it only exists to make the call.
    ContinuesRun,
    Other,
}

pub struct HostRoles {
    roles: Vec<HostRole>,
    /// The longest that a launch call takes without being one-time work.
    pub longest_launch_ns: i64,
    pub typical_launch_ns: i64,
}

impl HostRoles {
    pub fn of(analysis: &Analysis) -> Self {
        let records = analysis.records();
        let calls = &records.calls[..analysis.program.traced_calls];
        // For each call, how many kernels and copies it submitted, and how long they ran.
        let mut submitted = vec![(0_u32, 0_i64); calls.len()];
        for work in &records.work {
            if let Some((count, duration)) = work.call.and_then(|call| submitted.get_mut(call.index())) {
                (*count, *duration) = (*count + 1, duration.saturating_add(work.span().duration()));
            }
        }
        let blocking = |call| blocking_role(analysis, call, submitted[call].1);
        let mut roles: Vec<HostRole> = CallId::all(calls.len()).map(blocking).collect();
        let mut first = 0;
        for stretch in roles.split_mut(|&role| role != HostRole::Other) {
            let submissions = (0..stretch.len()).filter(|at| submitted[first + at].0 > 0);
            let (mut in_graphs, mut alone) = (0, 0);
            for at in submissions.clone() {
                let is_graph = records.role(CallId::at(first + at)) == Role::GraphLaunch;
                *(if is_graph { &mut in_graphs } else { &mut alone }) += u64::from(submitted[first + at].0);
            }
            // One launch gains nothing from a graph, and what mostly runs as graphs has had this remedy.
            if let (true, Some(opening), Some(closing)) =
                (alone > in_graphs.max(1), submissions.clone().next(), submissions.clone().next_back())
            {
                stretch[opening..=closing].fill(HostRole::ContinuesRun);
                stretch[opening] = HostRole::OpensRun;
            }
            first += stretch.len() + 1;
        }
        let launches = calls.iter().filter(|call| records.apis[call.api].role.launches());
        let typical_launch_ns = median(&mut launches.map(|call| call.end - call.start).collect::<Vec<_>>());
        let typical_launch_ns = typical_launch_ns.unwrap_or(0).min(UNEXPLAINED_NS);
        let longest_launch_ns = (typical_launch_ns * ONE_TIME_FACTOR).max(UNEXPLAINED_NS);
        Self { roles, longest_launch_ns, typical_launch_ns }
    }

    #[inline]
    pub fn get(&self, call: CallId) -> HostRole {
        self.roles.get(call.index()).copied().unwrap_or(HostRole::Other)
    }
}

/// How a call blocks, if it does. Its work ran for `transfer_ns`.
fn blocking_role(analysis: &Analysis, call: CallId, transfer_ns: i64) -> HostRole {
    let (graph, records) = (&analysis.graph, analysis.records());
    let waker = || graph.edges(graph.call_node(call)?).iter().find(|edge| edge.reason == Reason::Wake);
    let duration = records.calls[call].end - records.calls[call].start;
    match records.role(call) {
        role if role.is_explicit_sync() => HostRole::Synchronises,
        role if role.polls() && waker().is_some() => HostRole::Synchronises,
        Role::Copy { .. } if waker().is_some() => {
            // Where copies were not traced, a call that waited for nothing else spent its time on its own.
            let is_small = (1..=BACK_TO_BACK_NS).contains(&transfer_ns);
            let waits_for_others =
                graph.copy_waited_behind(call) > duration - duration / TRANSFER_ONE_PART_IN;
            if is_small || waits_for_others { HostRole::Synchronises } else { HostRole::BlockingCopy }
        }
        _ => HostRole::Other,
    }
}

impl Analysis {
    /// Whether it is a copy that the host did not wait for.
    #[inline]
    pub(crate) fn is_asynchronous_copy(&self, work: WorkId) -> bool {
        let (records, work) = (self.records(), &self.records().work[work]);
        let blocks =
            |call| matches!(self.host_roles().get(call), HostRole::Synchronises | HostRole::BlockingCopy);
        records.purpose(work) == Purpose::Copy && !work.call.is_some_and(blocks)
    }
}
