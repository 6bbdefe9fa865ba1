//! Stores calls, ranges, marks, metrics, copies, allocations, graph launches and event barriers.

use std::collections::BTreeMap;

use rocpd_schema::Json;
use rocpd_schema::ids::*;
use rocpd_schema::records::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};

use super::rows::{Activity, Output, from_bits};
use super::table::Kind;
use crate::import::Result;
use crate::import::sorter::{NONE, Sorted, known};

pub(super) fn write(
    output: &mut Output<'_>,
    mut scratch: BTreeMap<(i64, i64), Vec<Activity>>,
    rows: &mut Sorted<Activity>,
) -> Result<()> {
    let (recording, processes) = (output.key, FxHashSet::from_iter([output.recorder.pid()]));
    let mut writing =
        Writing { output, processes, tracks: FxHashMap::default(), metrics: FxHashMap::default() };
    let mut latest_call = (NONE, NONE);
    while let Some(mut row) = rows.next_if(|row| row.recording == recording)? {
        let is = |kind: Kind| row.kind == kind as i64;
        if is(Kind::Regions) {
            latest_call = (row.correlation, row.tid);
            writing.region(&row)?;
        } else if is(Kind::Samples) {
            writing.sample(&row)?;
        } else if is(Kind::GraphLaunches) {
            writing.graph_launch(&row)?;
        } else if is(Kind::HipEvents) {
            writing.hip_event(&row)?;
        } else {
            let is_copy = is(Kind::Copies);
            // These files name no thread, but the call that shares their correlation does.
            if row.tid == NONE && row.correlation > 0 && row.correlation == latest_call.0 {
                row.tid = latest_call.1;
            }
            if is_copy {
                writing.copy(&row)?;
            } else {
                let twin = scratch.get_mut(&(row.start, row.end)).and_then(Vec::pop);
                writing.allocation(&row, twin.as_ref())?;
            }
        }
    }
    scratch.values().flatten().try_for_each(|row| writing.allocation(row, Some(row)))
}

struct Writing<'a, 'b> {
    output: &'a mut Output<'b>,
    processes: FxHashSet<ProcessId>,
    /// By name and thread.
    tracks: FxHashMap<(i64, i64), TrackId>,
    /// By name and agent.
    metrics: FxHashMap<(i64, i64), CounterId>,
}

impl Writing<'_, '_> {
    /// Nearly always the recording's own.
    fn process(&mut self, row: &Activity) -> Result<ProcessId> {
        let recorder = &mut self.output.recorder;
        let (id, nid) = (known(row.pid).map_or(recorder.pid(), ProcessId), recorder.nid());
        if self.processes.insert(id) {
            recorder.writer().insert(&Process { id, nid, pid: id.0, ..Process::default() })?;
        }
        Ok(id)
    }

    /// A marker's message stands where a call has its function.
    fn host_event(&mut self, row: &Activity) -> Result<EventId> {
        let (category, name) = (self.output.texts.text(row.category), self.output.texts.text(row.name));
        let is_marker = category.starts_with("MARKER_") || category.starts_with("rocm_marker");
        let message = (is_marker && !name.starts_with("roctx")).then(|| json!({"message": name}).to_string());
        let event = Event {
            stack_id: known(row.correlation).map(StackId),
            parent_stack_id: known(row.parent).map(StackId),
            extdata: message.as_deref().map(Json).unwrap_or_default(),
            ..Event::default()
        };
        Ok(self.output.recorder.event(category, event)?)
    }

    fn name(&mut self, row: &Activity) -> Result<StringId> {
        Ok(self.output.recorder.writer().string(self.output.texts.text(row.name))?)
    }

    fn insert(&mut self, record: &impl Record) -> Result<()> {
        Ok(self.output.recorder.writer().insert(record)?)
    }

    fn region(&mut self, row: &Activity) -> Result<()> {
        let region = Region {
            nid: self.output.recorder.nid(),
            pid: self.process(row)?,
            tid: self.output.thread(row.tid)?,
            start: Timestamp(row.start),
            end: Timestamp(row.end),
            name_id: self.name(row)?,
            event_id: Some(self.host_event(row)?),
            ..Region::default()
        };
        self.insert(&region)
    }

    fn sample(&mut self, row: &Activity) -> Result<()> {
        let (nid, pid, texts) = (self.output.recorder.nid(), self.process(row)?, self.output.texts);
        let next = TrackId(self.tracks.len() as i64 + 1);
        let track_id = *self.tracks.entry((row.name, row.tid)).or_insert(next);
        if track_id == next {
            let (tid, name_id) =
                (known(row.tid).map(|tid| self.output.thread(tid)).transpose()?, Some(self.name(row)?));
            self.insert(&Track { id: track_id, nid, pid: Some(pid), tid, name_id, ..Track::default() })?;
        }
        let event_id = Some(self.host_event(row)?);
        self.insert(&Sample { track_id, timestamp: Timestamp(row.start), event_id, ..Sample::default() })?;
        let value @ Some(_) = from_bits(row.value) else { return Ok(()) };
        let pmc_id = match self.metrics.get(&(row.name, row.agent)) {
            Some(&id) => id,
            None => {
                let (id, agent_id) = (self.output.new_counter(), self.output.agents.get(row.agent));
                let (name, units) = (texts.text(row.name), texts.get(row.note));
                self.insert(&Counter {
                    id,
                    nid,
                    pid,
                    agent_id,
                    name,
                    symbol: name,
                    units,
                    ..Counter::default()
                })?;
                *self.metrics.entry((row.name, row.agent)).or_insert(id)
            }
        };
        self.insert(&CounterValue { event_id, pmc_id, value, ..CounterValue::default() })
    }

    fn copy(&mut self, row: &Activity) -> Result<()> {
        let (name, output) = (self.output.texts.text(row.name), &mut *self.output);
        // The first versions leave the prefix out.
        let is_bare = ["HOST_TO_", "DEVICE_TO_"].iter().any(|start| name.starts_with(start));
        let name = if is_bare { &format!("MEMORY_COPY_{name}") } else { name };
        let copy = MemoryCopy {
            nid: output.recorder.nid(),
            pid: output.recorder.pid(),
            tid: Some(output.thread(row.tid)?),
            start: Timestamp(row.start),
            end: Timestamp(row.end),
            name_id: output.recorder.writer().string(name)?,
            dst_agent_id: output.agents.get(row.agent),
            src_agent_id: output.agents.get(row.source_agent),
            size: known(row.amount).unwrap_or_default(),
            queue_id: Some(output.queue(row.queue)?),
            stream_id: Some(output.stream(row.stream)?),
            graph_exec_id: known(row.graph).unwrap_or_default(),
            graph_node_id: known(row.graph_node).unwrap_or_default(),
            region_name_id: Some(output.recorder.writer().string("")?),
            event_id: Some(output.event("MEMORY_COPY", row.correlation)?),
            ..MemoryCopy::default()
        };
        self.insert(&copy)
    }

    /// `scratch` is its line in the file of scratch memory, which has other columns.
    fn allocation(&mut self, row: &Activity, scratch: Option<&Activity>) -> Result<()> {
        let (output, details) = (&mut *self.output, scratch.unwrap_or(row));
        let operation = output.texts.text(details.name);
        let kinds = [
            ("REALLOC", "REALLOC"),
            ("RECLAIM", "RECLAIM"),
            ("FREE", "FREE"),
            ("ALLOC", "ALLOC"),
            ("ALLOCATE", "ALLOC"),
        ];
        let level = match operation {
            _ if operation.starts_with("SCRATCH") => "SCRATCH",
            _ if operation.contains("VMEM") => "VIRTUAL",
            _ => "REAL",
        };
        let flags = output.texts.get(details.note).map(|flags| {
            json!({"flags": flags.parse::<i64>().map_or_else(|_| Value::from(flags), Value::from)})
                .to_string()
        });
        let category = if level == "SCRATCH" { "SCRATCH_MEMORY" } else { "MEMORY_ALLOCATION" };
        let allocation = MemoryAllocation {
            nid: output.recorder.nid(),
            pid: output.recorder.pid(),
            tid: Some(output.thread(details.tid)?),
            agent_id: output.agents.get(details.agent),
            r#type: kinds.into_iter().find(|(ending, _)| operation.ends_with(ending)).map(|(_, kind)| kind),
            level: Some(level),
            start: Timestamp(row.start),
            end: Timestamp(row.end),
            address: known(row.address),
            size: known(row.amount).unwrap_or_default(),
            queue_id: Some(output.queue(details.queue)?),
            stream_id: Some(output.stream(row.stream)?),
            event_id: Some(output.event(category, row.correlation)?),
            extdata: flags.as_deref().map(Json).unwrap_or_default(),
            ..MemoryAllocation::default()
        };
        self.insert(&allocation)
    }

    fn graph_launch(&mut self, row: &Activity) -> Result<()> {
        let output = &mut *self.output;
        let launch = GraphLaunch {
            nid: output.recorder.nid(),
            pid: output.recorder.pid(),
            tid: Some(output.thread(row.tid)?),
            agent_id: output.agents.get(row.agent),
            queue_id: known(row.queue).map(|id| output.queue(id)).transpose()?,
            start: Timestamp(row.start),
            end: Timestamp(row.end),
            graph_exec_id: known(row.graph).unwrap_or_default(),
            kernel_dispatch_count: known(row.amount).unwrap_or_default(),
            event_id: Some(output.event("HIP_GRAPH", row.correlation)?),
            ..GraphLaunch::default()
        };
        self.insert(&launch)
    }

    fn hip_event(&mut self, row: &Activity) -> Result<()> {
        let (name_id, output) = (self.name(row)?, &mut *self.output);
        let event = HipEvent {
            nid: output.recorder.nid(),
            pid: output.recorder.pid(),
            tid: Some(output.thread(row.tid)?),
            start: Timestamp(row.start),
            end: Timestamp(row.end),
            name_id,
            agent_id: output.agents.get(row.agent),
            queue_id: known(row.queue).map(|id| output.queue(id)).transpose()?,
            stream_id: known(row.stream).map(|id| output.stream(id)).transpose()?,
            hip_event_handle: known(row.address).unwrap_or_default(),
            source_queue_id: known(row.source_queue).map(|id| output.queue(id)).transpose()?,
            event_id: Some(output.event("HIP_EVENT", row.correlation)?),
            ..HipEvent::default()
        };
        self.insert(&event)
    }
}
