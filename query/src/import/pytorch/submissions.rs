//! Joins each call with its link and its GPU work, and stores the work.

use rocpd_schema::Recorder;
use rocpd_schema::ids::*;
use rocpd_schema::records::{Event, GraphLaunch, KernelDispatch, KernelSymbol, MemoryCopy};
use rustc_hash::FxHashMap;

use super::collector::Rank;
use super::devices::{Devices, HOST};
use super::rows::{Call, DIRECTIONS, Link, Region, RegionKind, SortedRows, Source, Work};
use super::{Facts, collectives};
use crate::import::Result;
use crate::import::json::integer;
use crate::import::output::store_symbol;
use crate::import::sorter::{NONE, Sorted, Sorter, known};

/// The calls that give a grid in work-items. All others give it in workgroups.
const LAUNCHES_BY_WORK_ITEM: [&str; 2] = ["hipExtModuleLaunchKernel", "hipHccModuleLaunchKernel"];
/// Stands for any graph where the file does not say which one a launch ran.
const SOME_GRAPH: i64 = 1;

/// Stores the GPU work of `rank`, and returns its calls in the order of time.
pub(super) fn write(
    facts: &Facts,
    rank: &Rank,
    rows: &mut SortedRows,
    recorder: &mut Recorder,
) -> Result<Sorted<Region>> {
    let mut join = Join {
        facts,
        devices: Devices::new(facts, rank, recorder)?,
        no_queue: recorder.queue(QueueId(0))?,
        no_label: recorder.writer().string("")?,
        recorder,
        symbols: FxHashMap::default(),
        latest_records: FxHashMap::default(),
        dispatches: 0,
    };
    let mut calls = Sorter::default();
    loop {
        let next_call = rows.calls.peek().map(|call| (call.rank, call.correlation));
        let next_work = rows.work.peek().map(|work| (work.rank, work.correlation));
        let next = next_call.into_iter().chain(next_work).min();
        let Some(key) = next.filter(|&(of, _)| of == rank.key) else { return calls.finish() };
        let (stream_id, event) = join.link(&mut rows.links, key)?;
        let mut outermost = None;
        while let Some(call) = rows.calls.next_if(|call| (call.rank, call.correlation) == key)? {
            let Call { rank, start, negated_end, tid, name, external_id, correlation, bytes, .. } = call;
            let (kind, position) = (RegionKind::Call as i64, correlation);
            calls.push(Region {
                rank,
                start,
                negated_end,
                kind,
                position,
                tid,
                name,
                external_id,
                correlation,
                stream_id,
                event,
                bytes,
            })?;
            outermost.get_or_insert(call);
        }
        // Rows without a correlation have nothing to do with each other.
        join.submission(outermost.filter(|call| call.correlation != 0), &mut rows.work, key)?;
    }
}

struct Join<'a> {
    facts: &'a Facts,
    recorder: &'a mut Recorder,
    devices: Devices,
    no_queue: QueueId,
    no_label: StringId,
    /// By name and number of registers.
    symbols: FxHashMap<(i64, i64), KernelId>,
    /// For each of the runtime's event ids, the correlation of its latest record.
    latest_records: FxHashMap<i64, i64>,
    dispatches: i64,
}

impl Join<'_> {
    /// The stream and the event of the call `key`. An event's number is the correlation of its record.
    fn link(&mut self, links: &mut Sorted<Link>, key: (i64, i64)) -> Result<(i64, i64)> {
        let mut own = None;
        while let Some(link) = links.next_if(|link| (link.rank, link.correlation) <= key)? {
            if link.rank == key.0 && link.source == Source::RecordRow as i64 && link.event_id != NONE {
                self.latest_records.insert(link.event_id, link.correlation);
            }
            own = own.or(Some(link).filter(|link| (link.rank, link.correlation) == key && key.1 != 0));
        }
        let Some(link) = own else { return Ok((NONE, NONE)) };
        let stream_id = match known(link.stream) {
            Some(number) => self.devices.stream(self.recorder, known(link.device), number)?.0,
            None => NONE,
        };
        let record = known(link.record).or_else(|| self.latest_records.get(&link.event_id).copied());
        Ok((stream_id, record.unwrap_or(NONE)))
    }

    /// Stores all the work that one call submitted.
    fn submission(&mut self, mut call: Option<Call>, rows: &mut Sorted<Work>, key: (i64, i64)) -> Result<()> {
        let launches_graph =
            call.is_some_and(|call| self.facts.texts.text(call.name).contains("GraphLaunch"));
        let (dispatches_before, mut last) = (self.dispatches, None);
        while let Some(mut work) = rows.next_if(|work| (work.rank, work.correlation) == key)? {
            work.graph = if work.graph > 0 {
                work.graph
            } else if launches_graph {
                SOME_GRAPH
            } else {
                0
            };
            if work.direction == NONE {
                self.kernel(&work, call.as_ref())?;
            } else {
                self.copy(&work, call.as_ref())?;
                // The call's size counts once, even if the runtime split the copy.
                call = call.map(|call| Call { bytes: NONE, ..call });
            }
            last = Some(work);
        }
        if let (Some(call), Some(work), true) = (call, last, launches_graph) {
            let launch = GraphLaunch {
                nid: self.recorder.nid(),
                pid: self.recorder.pid(),
                tid: Some(self.recorder.thread(call.tid)?),
                agent_id: Some(self.devices.agent(work.device)),
                queue_id: Some(self.no_queue),
                start: self.facts.time(call.start),
                end: self.facts.time(-call.negated_end),
                graph_exec_id: work.graph,
                kernel_dispatch_count: self.dispatches - dispatches_before,
                event_id: Some(self.event("HIP_GRAPH", &work)?),
                ..GraphLaunch::default()
            };
            self.recorder.writer().insert(&launch)?;
        }
        Ok(())
    }

    fn kernel(&mut self, work: &Work, call: Option<&Call>) -> Result<()> {
        let (grid, workgroup) = self.sizes(work, call);
        self.dispatches += 1;
        let dispatch = KernelDispatch {
            id: Some(self.dispatches),
            nid: self.recorder.nid(),
            pid: self.recorder.pid(),
            tid: Some(self.thread(call)?),
            agent_id: self.devices.agent(work.device),
            kernel_id: self.symbol(work)?,
            dispatch_id: self.dispatches,
            queue_id: self.no_queue,
            stream_id: self.devices.stream(self.recorder, Some(work.device), work.stream)?,
            start: self.facts.time(work.start),
            end: self.facts.time(work.end),
            group_segment_size: known(work.shared_memory).or(call.and_then(|call| known(call.shared_memory))),
            workgroup_size_x: workgroup[0],
            workgroup_size_y: workgroup[1],
            workgroup_size_z: workgroup[2],
            grid_size_x: grid[0],
            grid_size_y: grid[1],
            grid_size_z: grid[2],
            graph_exec_id: work.graph,
            graph_node_id: work.graph_node.max(0),
            region_name_id: Some(self.no_label),
            event_id: Some(self.event("KERNEL_DISPATCH", work)?),
            ..KernelDispatch::default()
        };
        self.recorder.writer().insert(&dispatch)?;
        collectives::write(self.facts, work, self.recorder)
    }

    /// The grid and the workgroup, both in work-items.
    fn sizes(&self, work: &Work, call: Option<&Call>) -> ([i64; 3], [i64; 3]) {
        let texts = &self.facts.texts;
        let given = |own, of_call: Option<i64>| {
            texts
                .get(own)
                .or_else(|| texts.get(of_call?))
                .and_then(|it| dimensions(it.as_bytes()))
                .unwrap_or_default()
        };
        let (grid, block) =
            (given(work.grid, call.map(|it| it.grid)), given(work.block, call.map(|it| it.block)));
        // Some builds on rocprofiler-sdk call the workgroup `grid`, and the work-items `block`.
        if self.facts.is_from_rocprofiler_sdk() && self.facts.has_impossible_block {
            (block, grid)
        } else if !self.facts.is_from_rocprofiler_sdk()
            && call.is_some_and(|call| LAUNCHES_BY_WORK_ITEM.contains(&texts.text(call.name)))
        {
            (grid, block)
        } else {
            ([0, 1, 2].map(|axis| grid[axis].saturating_mul(block[axis])), block)
        }
    }

    fn copy(&mut self, work: &Work, call: Option<&Call>) -> Result<()> {
        let (_, name) = DIRECTIONS[work.direction as usize];
        let gpu = self.devices.agent(work.device);
        let copy = MemoryCopy {
            nid: self.recorder.nid(),
            pid: self.recorder.pid(),
            tid: Some(self.thread(call)?),
            start: self.facts.time(work.start),
            end: self.facts.time(work.end),
            name_id: self.recorder.writer().string(name)?,
            dst_agent_id: Some(if name.ends_with("DEVICE_TO_HOST") { HOST } else { gpu }),
            dst_address: call.and_then(|call| known(call.destination)),
            src_agent_id: Some(if name.ends_with("HOST_TO_DEVICE") { HOST } else { gpu }),
            src_address: call.and_then(|call| known(call.source)),
            size: known(work.bytes).or(call.and_then(|call| known(call.bytes))).unwrap_or_default(),
            queue_id: Some(self.no_queue),
            stream_id: Some(self.devices.stream(self.recorder, Some(work.device), work.stream)?),
            graph_exec_id: work.graph,
            graph_node_id: work.graph_node.max(0),
            // The file's own name tells pageable from pinned memory.
            region_name_id: Some(self.recorder.writer().string(self.facts.texts.text(work.name))?),
            event_id: Some(self.event("MEMORY_COPY", work)?),
            ..MemoryCopy::default()
        };
        Ok(self.recorder.writer().insert(&copy)?)
    }

    /// AMD's views drop a row without a thread, so work without a call gets the main one.
    fn thread(&mut self, call: Option<&Call>) -> Result<ThreadId> {
        Ok(self.recorder.thread(call.map_or(self.recorder.pid().0, |call| call.tid))?)
    }

    fn event(&mut self, category: &str, work: &Work) -> Result<EventId> {
        let stack_id = Some(StackId(work.correlation));
        let event = Event {
            stack_id,
            parent_stack_id: stack_id,
            correlation_id: known(work.external_id),
            ..Event::default()
        };
        Ok(self.recorder.event(category, event)?)
    }

    fn symbol(&mut self, work: &Work) -> Result<KernelId> {
        let next = KernelId(self.symbols.len() as i64 + 1);
        let id = *self.symbols.entry((work.name, work.registers)).or_insert(next);
        if id == next {
            let symbol =
                KernelSymbol { id, arch_vgpr_count: known(work.registers), ..KernelSymbol::default() };
            store_symbol(self.recorder, self.facts.texts.text(work.name), symbol)?;
        }
        Ok(id)
    }
}

/// The numbers in a list such as `[8, 16, 5]`.
pub(super) fn dimensions(list: &[u8]) -> Option<[i64; 3]> {
    let mut sizes = list.strip_prefix(b"[")?.strip_suffix(b"]")?.split(|&byte| byte == b',');
    let mut next = || integer(sizes.next()?.trim_ascii());
    Some([next()?, next()?, next()?])
}
