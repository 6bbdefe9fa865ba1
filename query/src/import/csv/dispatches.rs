//! Stores each dispatch once, with the counters of all passes.

use rocpd_schema::Json;
use rocpd_schema::ids::*;
use rocpd_schema::records::{Counter, CounterValue, KernelDispatch, KernelSymbol, Sample, Track};
use rustc_hash::{FxHashMap, FxHashSet};

use super::rows::{Dispatch, Output, Reading, from_bits};
use crate::import::Result;
use crate::import::output::store_symbol;
use crate::import::sorter::{Sorted, known};

/// The one track of streamed counters. Those of marks and metrics count from 1.
const STREAMED: TrackId = TrackId(0);

pub(super) fn write(
    output: &mut Output<'_>,
    last_kernel_id: i64,
    dispatches: &mut Sorted<Dispatch>,
    readings: &mut Sorted<Reading>,
) -> Result<()> {
    let (symbols, used_ids, counters) = Default::default();
    let mut writing =
        Writing { output, symbols, used_ids, last_kernel_id, counters, dispatches: 0, samples: 0 };
    let recording = writing.output.key;
    while let Some(row) = dispatches.next_if(|row| row.recording == recording)? {
        let identity = (recording, row.key, row.tie);
        let repeats =
            |other: &Dispatch| other.is_repeated > 0 && (other.recording, other.key, other.tie) == identity;
        let mut row = row;
        while let Some(repeated) = dispatches.next_if(repeats)? {
            // Older kernel traces leave the registers and the thread to the counter file.
            let fields =
                [&mut row.vgprs, &mut row.accum_vgprs, &mut row.sgprs, &mut row.tid, &mut row.dispatch_id];
            let others =
                [repeated.vgprs, repeated.accum_vgprs, repeated.sgprs, repeated.tid, repeated.dispatch_id];
            fields.into_iter().zip(others).for_each(|(own, other)| *own = known(*own).unwrap_or(other));
        }
        let event_id = writing.dispatch(&row)?;
        while let Some(reading) = readings.next_if(|it| (it.recording, it.key, it.tie) <= identity)? {
            writing.reading(&reading, row.agent, event_id)?;
        }
    }
    Ok(())
}

struct Writing<'a, 'b> {
    output: &'a mut Output<'b>,
    /// By the file's id, the name and the registers.
    symbols: FxHashMap<[i64; 5], KernelId>,
    used_ids: FxHashSet<i64>,
    last_kernel_id: i64,
    /// By name and agent.
    counters: FxHashMap<(i64, i64), CounterId>,
    dispatches: i64,
    samples: i64,
}

impl Writing<'_, '_> {
    fn dispatch(&mut self, row: &Dispatch) -> Result<EventId> {
        self.dispatches += 1;
        let kernel_id = self.symbol(row)?;
        let (output, or_zero) = (&mut *self.output, |field| known(field).unwrap_or_default());
        let event_id = output.event("KERNEL_DISPATCH", row.correlation)?;
        let dispatch = KernelDispatch {
            id: Some(self.dispatches),
            nid: output.recorder.nid(),
            pid: output.recorder.pid(),
            tid: Some(output.thread(row.tid)?),
            agent_id: output.agents.get(row.agent).unwrap_or(AgentId(-1)),
            kernel_id,
            dispatch_id: known(row.dispatch_id).unwrap_or(self.dispatches),
            queue_id: output.queue(row.queue)?,
            stream_id: output.stream(row.stream)?,
            start: Timestamp(row.start),
            end: Timestamp(row.end),
            private_segment_size: known(row.scratch),
            group_segment_size: known(row.lds),
            workgroup_size_x: or_zero(row.workgroup_x),
            workgroup_size_y: or_zero(row.workgroup_y),
            workgroup_size_z: or_zero(row.workgroup_z),
            grid_size_x: or_zero(row.grid_x),
            grid_size_y: or_zero(row.grid_y),
            grid_size_z: or_zero(row.grid_z),
            graph_exec_id: or_zero(row.graph),
            graph_node_id: or_zero(row.graph_node),
            region_name_id: Some(output.recorder.writer().string("")?),
            event_id: Some(event_id),
            ..KernelDispatch::default()
        };
        output.recorder.writer().insert(&dispatch)?;
        Ok(event_id)
    }

    /// A kernel keeps its id, unless it has none or `--kernel-rename` gave one id several names.
    fn symbol(&mut self, row: &Dispatch) -> Result<KernelId> {
        let key = [row.kernel_id, row.name, row.vgprs, row.accum_vgprs, row.sgprs];
        if let Some(&id) = self.symbols.get(&key) {
            return Ok(id);
        }
        let id = KernelId(known(row.kernel_id).filter(|&id| self.used_ids.insert(id)).unwrap_or_else(|| {
            self.last_kernel_id = self.last_kernel_id.wrapping_add(1);
            self.last_kernel_id
        }));
        self.symbols.insert(key, id);
        let symbol = KernelSymbol {
            id,
            arch_vgpr_count: known(row.vgprs),
            accum_vgpr_count: known(row.accum_vgprs),
            sgpr_count: known(row.sgprs),
            ..KernelSymbol::default()
        };
        store_symbol(&mut self.output.recorder, self.output.texts.text(row.name), symbol).map(|()| id)
    }

    fn reading(&mut self, reading: &Reading, agent: i64, event_id: EventId) -> Result<()> {
        let (output, event_id) = (&mut *self.output, Some(event_id));
        let (nid, pid, label) =
            (output.recorder.nid(), output.recorder.pid(), output.texts.text(reading.counter));
        let (name, location) =
            label.split_once("[XCC: ").map_or((label, ""), |(name, _)| label.split_at(name.len()));
        let part =
            |key| location.split_once(key).and_then(|(_, rest)| rest.split([',', ']']).next()?.parse().ok());
        let [xcc, shader_engine, instance, shader_array, wgp] =
            ["XCC: ", "SE: ", "Instance: ", "SA: ", "WGP: "].map(part);
        let pmc_id = match self.counters.get(&(reading.counter, agent)) {
            Some(&id) => id,
            None => {
                let (id, agent_id, target_arch) =
                    (output.new_counter(), output.agents.get(agent), Some("GPU"));
                let counter =
                    Counter { id, nid, pid, agent_id, target_arch, name, symbol: name, ..Counter::default() };
                output.recorder.writer().insert(&Counter {
                    xcc,
                    shader_engine,
                    instance,
                    shader_array,
                    wgp,
                    ..counter
                })?;
                *self.counters.entry((reading.counter, agent)).or_insert(id)
            }
        };
        let writer = output.recorder.writer();
        let mut sample_id = None;
        if let Some(timestamp) = known(reading.timestamp).map(Timestamp) {
            if self.samples == 0 {
                writer.insert(&Track { id: STREAMED, nid, pid: Some(pid), ..Track::default() })?;
            }
            self.samples += 1;
            sample_id = Some(SampleId(self.samples));
            writer.insert(&Sample {
                id: sample_id,
                track_id: STREAMED,
                timestamp,
                event_id,
                ..Sample::default()
            })?;
        }
        // The views give the mean of a counter that several passes collected.
        let pass = (reading.pass > 0).then(|| format!(r#"{{"replay_pass":{}}}"#, reading.pass));
        let (value, extdata) = (from_bits(reading.value), pass.as_deref().map(Json).unwrap_or_default());
        Ok(writer.insert(&CounterValue {
            id: None,
            event_id,
            sample_id,
            pmc_id,
            value,
            xcc,
            shader_engine,
            instance,
            extdata,
        })?)
    }
}
