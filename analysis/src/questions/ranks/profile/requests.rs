//! What the program asked each collective kernel to do: from `ext_collective`, or else from the names of RCCL's calls.

use rocpd_query::{Columns, Span};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::ids::*;
use crate::model::records::read;
use crate::model::vocabulary::{LibraryCall, Operation};
use crate::{Analysis, Result};

/// A row of `ext_collective`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Request {
    pub operation: Option<Operation>,
    pub bytes: Option<i64>,
    pub communicator: Option<String>,
    pub members: Option<String>,
    pub group_size: Option<i64>,
    pub group_rank: Option<i64>,
    pub peer: Option<i64>,
}

/// The requests of a recording's collective kernels.
pub struct Requests {
    recorded: FxHashMap<WorkId, Vec<Request>>,
    called: FxHashMap<WorkId, Operation>,
}

/// One of RCCL's calls, or PyTorch's range around one.
struct Caller {
    tid: i64,
    span: Span,
    correlation: i64,
    call: LibraryCall,
}

impl Requests {
    /// `kernels` come in the order of their launches.
    pub fn read(analysis: &Analysis, kernels: &[WorkId]) -> Result<Self> {
        let mut by_correlation = FxHashMap::<i64, Vec<WorkId>>::default();
        kernels.iter().for_each(|&id| {
            by_correlation.entry(analysis.records().work[id].correlation).or_default().push(id)
        });
        by_correlation.remove(&0);
        let mut recorded = FxHashMap::default();
        for (correlation, requests) in rows(analysis)? {
            match by_correlation.get(&correlation).map_or(&[][..], Vec::as_slice) {
                &[kernel] => recorded.extend([(kernel, requests)]),
                // The kernels of a graph share the id of its launch.
                several if several.len() == requests.len() => {
                    recorded.extend(several.iter().copied().zip(requests.into_iter().map(|it| vec![it])));
                }
                _ => {}
            }
        }
        let is_all_recorded = recorded.len() == kernels.len();
        let callers = if is_all_recorded { Vec::new() } else { callers(analysis)? };
        Ok(Self { recorded, called: operations(analysis, kernels, &callers) })
    }

    pub fn take(&mut self, kernel: WorkId) -> (Option<Operation>, Vec<Request>) {
        let requests = self.recorded.remove(&kernel).unwrap_or_default();
        (operation_of(&requests).or_else(|| self.called.get(&kernel).copied()), requests)
    }
}

/// PyTorch makes an all-to-all of a send to and a receive from every rank.
fn operation_of(requests: &[Request]) -> Option<Operation> {
    let operation = together(requests.iter().filter_map(|request| request.operation))?;
    let mut peers: Vec<i64> = requests.iter().filter_map(|request| request.peer).collect();
    peers.sort_unstable();
    peers.dedup();
    let reaches_all = requests[0].group_size == Some(peers.len() as i64);
    Some(if operation == Operation::SendRecv && reaches_all { Operation::AllToAll } else { operation })
}

/// The operation of a kernel that runs all of these.
fn together(operations: impl Iterator<Item = Operation>) -> Option<Operation> {
    operations.reduce(|first, next| {
        if first.is_point_to_point() && next.is_point_to_point() { Operation::SendRecv } else { first }
    })
}

fn rows(analysis: &Analysis) -> Result<FxHashMap<i64, Vec<Request>>> {
    let integers = ["stack_id", "bytes", "group_size", "group_rank", "peer"];
    let columns = [&["operation", "communicator", "members"], &integers[..]].concat();
    let mut rows = FxHashMap::<i64, Vec<Request>>::default();
    read(analysis.recording(), "ext_collective", &columns, |batch| {
        let (operations, communicators) = (batch.texts("operation")?, batch.texts("communicator")?);
        let members = batch.texts("members")?;
        let mut integers =
            integers.iter().map(|name| Ok(batch.integers(name)?.iter())).collect::<Result<Vec<_>>>()?;
        for row in 0..batch.num_rows() {
            let [stack, bytes, group_size, group_rank, peer] =
                std::array::from_fn(|column| integers[column].next().flatten());
            rows.entry(stack.unwrap_or(0)).or_default().push(Request {
                operation: operations.get(row).and_then(Operation::named),
                communicator: communicators.get(row).map(str::to_owned),
                members: members.get(row).map(str::to_owned),
                bytes,
                group_size,
                group_rank,
                peer,
            });
        }
        Ok(())
    })?;
    Ok(rows)
}

/// By thread and start. The graph keeps only the HIP calls inside them, so they are read again.
fn callers(analysis: &Analysis) -> Result<Vec<Caller>> {
    let mut callers = Vec::new();
    if !analysis.records().names.values().iter().any(|name| LibraryCall::named(name).is_some()) {
        return Ok(callers);
    }
    read(analysis.recording(), "regions", &["label", "tid", "start", "end", "stack_id"], |batch| {
        let labels = batch.texts("label")?;
        let [tids, starts, ends, stacks] =
            ["tid", "start", "end", "stack_id"].map(|name| batch.integers(name));
        let (tids, starts, ends, stacks) = (tids?, starts?, ends?, stacks?);
        let mut calls = FxHashMap::default();
        for row in 0..batch.num_rows() {
            let call = *calls.entry(labels.key(row)).or_insert_with(|| LibraryCall::named(labels.get(row)?));
            callers.extend(call.map(|call| Caller {
                tid: tids.value(row),
                span: Span { start: starts.value(row), end: ends.value(row) },
                correlation: stacks.value(row),
                call,
            }));
        }
        Ok(())
    })?;
    callers.sort_by_key(|caller| (caller.tid, caller.span.start));
    Ok(callers)
}

/// A kernel does what the call around its launch asked for. Without HIP calls, it has that call's id.
fn operations(analysis: &Analysis, kernels: &[WorkId], callers: &[Caller]) -> FxHashMap<WorkId, Operation> {
    let records = analysis.records();
    let by_correlation: FxHashMap<i64, usize> = callers.iter().map(|it| it.correlation).zip(0..).collect();
    let caller_of = |kernel: WorkId| {
        let work = &records.work[kernel];
        let Some(launch) = analysis.call_at(work.call) else {
            return by_correlation.get(&work.correlation).copied().filter(|_| work.correlation != 0);
        };
        let launched = (records.threads[launch.thread], launch.start);
        let place = callers.partition_point(|it| (it.tid, it.span.start) <= launched).checked_sub(1)?;
        (callers[place].tid == launched.0 && launched.1 <= callers[place].span.end).then_some(place)
    };
    let launched: Vec<(WorkId, usize)> =
        kernels.iter().filter_map(|&id| Some((id, caller_of(id)?))).collect();
    let mut has_launched = vec![false; callers.len()];
    launched.iter().for_each(|&(_, place)| has_launched[place] = true);
    let requested = |place: usize| match callers[place].call {
        LibraryCall::Request(operation) => Some(operation),
        LibraryCall::GroupEnd => None,
    };
    let operation = |place: usize| {
        let is_pending =
            |&earlier: &usize| !has_launched[earlier] && callers[earlier].tid == callers[place].tid;
        requested(place).or_else(|| together((0..place).rev().take_while(is_pending).map_while(requested)))
    };
    launched.into_iter().filter_map(|(kernel, place)| Some((kernel, operation(place)?))).collect()
}
