//! Which streams synchronise with the null stream.
//!
//! That depends on a flag of the call that made a stream, but the call does not reveal the stream's
//! handle. So a stream is taken to be blocking unless the flags rule that out for all, or its times do.

use crate::ids::*;
use crate::model::program::Program;
use crate::model::records::Packet;

pub fn blocking_streams(program: &Program) -> Vec<bool> {
    let records = &program.records;
    let is_possible = program.traced_calls > 0
        && records.tool.has_blocking_streams()
        && (records.made_blocking_streams || !records.made_non_blocking_streams)
        // Where barriers were traced, they show each such wait.
        && records.barriers.is_empty()
        && program.streams.iter().any(|stream| stream.is_null);
    let mut blocking: Vec<bool> =
        program.streams.iter().map(|stream| is_possible && !stream.is_null).collect();
    if !is_possible || records.places.values().iter().all(|place| place.stream_id != 0) {
        return blocking;
    }
    let mut null_ends = vec![i64::MIN; records.gpus.len()];
    let mut since_null: Vec<Vec<(StreamId, i64)>> = vec![Vec::new(); records.gpus.len()];
    for packet in program.order.iter().flat_map(|(_, packets)| packets) {
        let &Packet::Work(work) = packet else { continue };
        let work = &records.work[work];
        let stream = &program.streams[work.stream];
        if stream.is_null {
            since_null[stream.gpu].drain(..).for_each(|(other, end)| blocking[other] &= end <= work.start);
            null_ends[stream.gpu] = work.end;
        } else if blocking[work.stream] {
            blocking[work.stream] = null_ends[stream.gpu] <= work.start;
            since_null[stream.gpu].push((work.stream, work.end));
        }
    }
    blocking
}
