//! Counts the launches whose kernels the tracer lost.
//!
//! A launch may also lack a kernel in a sound trace: it was captured into a graph, its kernel is stored
//! under another correlation id, or the recording ended before the GPU came to it.

use super::{Finding, counted, is_unbearable};
use crate::ids::*;
use crate::model::records::{Records, Work};
use crate::model::vocabulary::{Role, always_runs_a_kernel};

/// A queue whose last kernel ends in the last of so many parts of the GPU's time was still at work.
const LAST_PART_OF: i64 = 20;

pub fn finding(records: &Records, is_windowed: bool) -> Option<Finding> {
    // Without any kernel, they were most likely not asked for, which a notice says.
    let first_start = records.work.iter().filter(|work| !work.is_copy).map(|work| work.start).min()?;
    let launches = launches(records);
    let mut has_work = vec![false; records.calls.len()];
    let lowest_id = launches.iter().map(|&call| records.calls[call].correlation).min()?;
    // Kernels that no launch accounts for. Those with lower ids were launched before the recording.
    let mut strays = records.suspects.untimed as usize;
    strays += records.suspects.rows.iter().filter(|row| row.work.is_some()).count();
    for work in &records.work {
        let is_stray = match work.call {
            Some(call) => {
                let is_second = std::mem::replace(&mut has_work[call], true);
                is_second && records.role(call) == Role::Launch
            }
            None => work.correlation == 0 || work.correlation >= lowest_id,
        };
        strays += usize::from(is_stray && !work.is_copy);
    }
    let bare: Vec<CallId> = launches.iter().copied().filter(|&call| !has_work[call]).collect();
    if bare.len() <= strays {
        return None;
    }

    // Tracers start and stop recording kernels and calls at slightly different times.
    let first_launch = launches.iter().copied().find(|&call| has_work[call]);
    let head = bare.partition_point(|&call| Some(call) < first_launch);
    let last_launch = last_launch_before_the_cut(records, first_start);
    let tail = &bare[bare.partition_point(|&call| Some(call) <= last_launch).max(head)..];
    let last_sync = CallId::all(records.calls.len()).rfind(|&call| records.role(call).is_explicit_sync());
    let awaited = tail.partition_point(|&call| Some(call) < last_sync);
    let at_edges = head + awaited;
    let edges_are_lost = !is_windowed && is_unbearable(at_edges as u64, records);
    let lost = bare.len() - head - tail.len() + if edges_are_lost { at_edges } else { 0 };
    let count = lost.checked_sub(strays).filter(|&count| count > 0)? as u64;
    Some(Finding {
        kind: "launches_without_work",
        count,
        message: format!(
            "{} no kernel, of {} in all: the tracer lost records, so the GPU looks idler than it was",
            counted(count, "launch has", "launches have"),
            launches.len()
        ),
        is_severe: is_unbearable(count, records),
    })
}

/// The calls that must have run a kernel, in order.
fn launches(records: &Records) -> Vec<CallId> {
    let apis = records.apis.values().iter();
    let runs_kernel: Vec<bool> =
        apis.map(|api| api.role.launches() && always_runs_a_kernel(&records.names[api.name])).collect();
    let (mut launches, mut captures) = (Vec::new(), 0_u32);
    for call in CallId::all(records.calls.len()) {
        match records.role(call) {
            Role::BeginCapture => captures += 1,
            // The capture began before the recording.
            Role::EndCapture if captures == 0 => launches.clear(),
            Role::EndCapture => captures -= 1,
            _ if captures == 0 && runs_kernel[records.calls[call].api] => launches.push(call),
            _ => {}
        }
    }
    launches
}

/// The last launch that every queue had come to which was still at work when the recording ended.
fn last_launch_before_the_cut(records: &Records, first_start: i64) -> Option<CallId> {
    let mut lasts: Vec<Option<&Work>> = vec![None; records.places.len()];
    for work in records.work.iter().filter(|work| !work.is_copy && work.call.is_some()) {
        let last = &mut lasts[work.place];
        *last = last.filter(|last| last.end > work.end).or(Some(work));
    }
    let end = lasts.iter().flatten().map(|work| work.end).max()?;
    let at_work = lasts.iter().flatten().filter(|work| end - work.end <= (end - first_start) / LAST_PART_OF);
    at_work.filter_map(|work| work.call).min()
}
