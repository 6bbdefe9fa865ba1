//! Makes each thread a plain sequence of calls, and ties GPU work to the call that submitted it.

use std::cmp::Reverse;

use rocpd_query::Span;
use rustc_hash::FxHashSet;

use crate::ids::*;
use crate::model::records::{Call, Records};
use crate::model::vocabulary::Role;
use crate::time::MICROSECOND;

/// Polls of one object that follow each other this closely are a loop that waits for it.
const POLL_INTERVAL_NS: i64 = 2_000 * MICROSECOND;

/// Sorts the calls and removes their nesting. HIP is the level that knows of streams and events, so
/// what lies inside a HIP call (HSA) goes, and so does what lies around one (RCCL, MPI).
pub fn keep_one_level(records: &mut Records) {
    let Records { calls, apis, threads, .. } = records;
    let key = |call: &Call| (call.start, Reverse(call.end));
    if !calls.is_sorted_by_key(key) {
        calls.sort_by_key(key);
    }
    let mut latest: Vec<Option<usize>> = vec![None; threads.len()];
    let mut kept = vec![true; calls.len()];
    for at in 0..calls.len() {
        let call = calls[at].clone();
        if let Some(before) = latest[call.thread] {
            let previous = &mut calls[before];
            let (is_nested, api) =
                (call.start < previous.end && call.end <= previous.end, apis[previous.api]);
            let polls_again = api.role.polls()
                && (previous.api, previous.target, previous.event) == (call.api, call.target, call.event)
                && call.start - previous.end < POLL_INTERVAL_NS;
            if polls_again || (is_nested && api.is_hip) {
                previous.end = previous.end.max(call.end);
                kept[at] = false;
                continue;
            }
            kept[before] = !is_nested;
        }
        latest[call.thread] = Some(at);
    }
    if kept.contains(&false) {
        let mut kept = kept.into_iter();
        calls.retain(|_| kept.next().unwrap_or(true));
    }
}

/// Gives each record and wait the event that its row names, and makes a call for each row without one.
pub fn apply_event_rows(records: &mut Records) {
    if records.event_rows.is_empty() {
        return;
    }
    let mut claimed = FxHashSet::default();
    for call in &mut records.calls {
        let role = records.apis[call.api].role;
        if let Some(row) = call.event_row(&records.event_rows)
            && (role.puts_barrier() || role == Role::Launch && !row.is_wait)
        {
            call.event = Some(row.event);
            claimed.insert(call.correlation);
        }
    }
    let (record, wait) = (records.api_named("hipEventRecord"), records.api_named("hipStreamWaitEvent"));
    let traced = records.calls.len();
    for (&correlation, row) in records.event_rows.iter().filter(|(id, _)| !claimed.contains(*id)) {
        let (instant, api) =
            (Span { start: row.start, end: row.start }, if row.is_wait { wait } else { record });
        records
            .calls
            .push(Call { event: Some(row.event), ..Call::new(instant, correlation, api, row.thread) });
    }
    records.calls[traced..].sort_by_key(|call| call.correlation);
}

pub fn link_packets(records: &mut Records, traced_calls: usize) {
    let Records { calls, apis, threads, work, barriers, .. } = records;
    let numbered = calls.iter().enumerate().rev().filter(|(_, call)| call.correlation != 0);
    let exact = Finder::new(numbered.map(|(at, call)| (call.correlation, CallId::at(at))));
    let mut by_thread: Option<Vec<Vec<CallId>>> = None;
    // With HSA calls traced, work has the id of the HSA call inside the HIP call that submitted it.
    // rocprofiler-systems numbers those calls even where it does not store them.
    let mut enclosing = |thread: ThreadId, correlation: i64, start: i64| {
        let by_thread = by_thread.get_or_insert_with(|| {
            let mut lists = vec![Vec::new(); threads.len()];
            CallId::all(traced_calls).for_each(|call| lists[calls[call].thread].push(call));
            lists
        });
        let own = &by_thread[thread];
        let id = *own[..own.partition_point(|&call| calls[call].correlation < correlation)].last()?;
        let call = &calls[id];
        (call.correlation != 0 && call.start <= start && apis[call.api].role.submits_work()).then_some(id)
    };
    for work in work.iter_mut() {
        work.call =
            exact.get(work.correlation).or_else(|| enclosing(work.thread, work.correlation, work.start));
    }
    for barrier in barriers {
        barrier.call = exact.get(barrier.correlation);
    }
}

/// Tracers have been seen to give a kernel no correlation id, or that of a launch on another stream.
/// If just as many launches have no kernel, those are their launches, in order.
pub fn adopt_strays(records: &mut Records, traced_calls: usize) {
    let mut places: Vec<Option<PlaceId>> = table_of(None, records.calls.len());
    let mut strays = Vec::new();
    for (id, work) in WorkId::all(records.work.len()).zip(&records.work) {
        let is_stray = work.call.map_or(work.correlation == 0 && !work.is_copy, |call| {
            let first = records.places[*places[call].get_or_insert(work.place)];
            first.stream_id != records.places[work.place].stream_id && records.role(call) == Role::Launch
        });
        strays.extend(is_stray.then_some(id));
    }
    if strays.is_empty() {
        return;
    }
    strays.sort_by_key(|&id| records.work[id].start);
    let is_childless = |&call: &CallId| places[call].is_none() && records.role(call) == Role::Launch;
    let launches: Vec<CallId> = CallId::all(traced_calls).filter(is_childless).collect();
    let is_causal =
        |(&work, &call): (&WorkId, &CallId)| records.calls[call].start <= records.work[work].start;
    let do_pair = launches.len() == strays.len() && strays.iter().zip(&launches).all(is_causal);
    for (nth, work) in strays.into_iter().enumerate() {
        records.work[work].call = do_pair.then(|| launches[nth]);
    }
}
