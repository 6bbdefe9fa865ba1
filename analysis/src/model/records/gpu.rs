//! Loads kernels, copies and barriers.

use rocpd_query::{Columns, Trace};

use super::shapes::{SIZE_COLUMNS, Sizes};
use super::{Barrier, EventRow, Memo, Packet, Place, Records, Shape, Times, Work, optional, or_zero, read};
use crate::Result;
use crate::ids::*;

impl Records {
    pub(super) fn load_gpu_side(&mut self, recording: &Trace) -> Result<()> {
        read(recording, "rocpd_info_agent", &["id", "type", "type_index"], |batch| {
            let (ids, types, indexes) =
                (batch.integers("id")?, batch.texts("type")?, batch.integers("type_index")?);
            let gpus = (0..batch.num_rows()).filter(|&row| types.get(row) == Some("GPU"));
            self.gpu_indexes.extend(gpus.map(|row| (or_zero(ids, row), or_zero(indexes, row))));
            Ok(())
        })?;
        let host_span = self.span;
        // Most calls that submit work submit one piece. A list that grows by doubling is copied when it spills.
        self.work.reserve_exact(self.submissions);
        self.load_work(recording, false)?;
        self.load_work(recording, true)?;
        self.remove_suspects(recording, host_span)?;
        self.work.shrink_to_fit();
        self.load_compute_units(recording)?;
        self.load_graph_edges(recording)?;
        self.load_event_rows(recording)?;
        self.load_barriers(recording)?;
        self.load_signals(recording)
    }

    fn intern_place(&mut self, agent_id: i64, queue_id: Option<i64>, stream_id: i64) -> PlaceId {
        let gpu = self.gpus.id(agent_id);
        let has_queues = self.tool.records_queues();
        let queue = queue_id.map(|id| self.queues.id((gpu, if has_queues { id } else { stream_id })));
        self.places.id(Place { gpu, queue, stream_id })
    }

    fn load_work(&mut self, recording: &Trace, is_copy: bool) -> Result<()> {
        let (table, own, sizes) = match is_copy {
            true => ("memory_copies", ["dst_agent_id", "src_agent_id", "size"], &[][..]),
            false => ("kernels", ["agent_id", "queue_id", "dispatch_id"], &SIZE_COLUMNS[..]),
        };
        let columns =
            [&["id", "name", "tid", "start", "end", "stack_id", "stream_id"], &own[..], sizes].concat();
        read(recording, table, &columns, |batch| {
            let (times, mut names) = (Times::of(&batch)?, Memo::of(&batch, "name")?);
            let (ids, tids) = (batch.integers("id")?, batch.integers("tid")?);
            let (stacks, streams) = (batch.integers("stack_id")?, batch.integers("stream_id")?);
            let own = own.iter().map(|name| batch.integers(name)).collect::<Result<Vec<_>, _>>()?;
            let sizes = (!is_copy).then(|| Sizes::of(&batch)).transpose()?;
            for row in 0..batch.num_rows() {
                let Some(span) = times.get(row) else {
                    self.suspects.untimed += 1;
                    continue;
                };
                let (first, second) = (or_zero(own[0], row), or_zero(own[1], row));
                let (agent, queue) = match is_copy {
                    true => (if self.gpu_indexes.contains_key(&first) { first } else { second }, None),
                    false => (first, Some(second)),
                };
                let work = Work {
                    start: span.start,
                    end: span.end,
                    row: or_zero(ids, row),
                    id_or_bytes: or_zero(own[2], row),
                    correlation: or_zero(stacks, row),
                    name: names.get(row, |name| self.names.id(name.unwrap_or("(unnamed)").into())),
                    thread: self.threads.id(or_zero(tids, row)),
                    place: self.intern_place(agent, queue, or_zero(streams, row)),
                    is_copy,
                    call: None,
                    stream: StreamId::at(0),
                };
                let (workgroups, workgroup_size) = sizes.as_ref().map_or((0, 0), |sizes| sizes.get(row));
                let shape =
                    Shape { name: work.name, gpu: self.places[work.place].gpu, workgroups, workgroup_size };
                self.shape_of_work.push(self.shapes.id(shape));
                self.work.push(work);
                self.cover(span);
            }
            self.check_size()
        })
    }

    fn load_event_rows(&mut self, recording: &Trace) -> Result<()> {
        let integers =
            ["tid", "stack_id", "agent_id", "queue_id", "stream_id", "hip_event_handle", "source_queue_id"];
        read(recording, "hip_events", &[&["name", "start", "end"], &integers[..]].concat(), |batch| {
            let (times, names) = (Times::of(&batch)?, batch.texts("name")?);
            let [tids, stacks, agents, queues, streams, handles, sources] =
                integers.map(|name| batch.integers(name));
            let (tids, stacks, agents, queues) = (tids?, stacks?, agents?, queues?);
            let (streams, handles, sources) = (streams?, handles?, sources?);
            for (row, span) in (0..batch.num_rows()).filter_map(|row| Some((row, times.get(row)?))) {
                let queue_id = optional(queues, row);
                let agent_of_queue = || {
                    let (gpu, _) = self.queues.values().iter().find(|(_, id)| Some(*id) == queue_id)?;
                    Some(self.gpus[*gpu])
                };
                let agent = optional(agents, row).or_else(agent_of_queue).unwrap_or(0);
                let event_row = EventRow {
                    is_wait: names.get(row).is_some_and(|name| name.ends_with("WAIT")),
                    start: span.start,
                    thread: self.threads.id(or_zero(tids, row)),
                    place: self.intern_place(agent, queue_id, or_zero(streams, row)),
                    event: self.handles.id(or_zero(handles, row)),
                    source_queue_id: optional(sources, row).filter(|&id| id != 0),
                };
                self.event_rows.insert(or_zero(stacks, row), event_row);
                self.cover(span);
            }
            self.check_size()
        })
    }

    fn load_barriers(&mut self, recording: &Trace) -> Result<()> {
        let integers = ["id", "tid", "stack_id", "agent_id", "queue_id", "stream_id", "enqueue"];
        read(recording, "ext_barrier", &[&["role", "start", "end"], &integers[..]].concat(), |batch| {
            let (times, roles) = (Times::of(&batch)?, batch.texts("role")?);
            let [ids, tids, stacks, agents, queues, streams, enqueues] =
                integers.map(|name| batch.integers(name));
            let (ids, tids, stacks, agents) = (ids?, tids?, stacks?, agents?);
            let (queues, streams, enqueues) = (queues?, streams?, enqueues?);
            for (row, span) in (0..batch.num_rows()).filter_map(|row| Some((row, times.get(row)?))) {
                let barrier = Barrier {
                    row: or_zero(ids, row),
                    enqueue: or_zero(enqueues, row).clamp(1, span.end),
                    end: span.end,
                    correlation: or_zero(stacks, row),
                    thread: self.threads.id(or_zero(tids, row)),
                    place: self.intern_place(
                        or_zero(agents, row),
                        Some(or_zero(queues, row)),
                        or_zero(streams, row),
                    ),
                    serves_event: matches!(roles.get(row), Some("RECORD" | "WAIT")),
                    is_wait: roles.get(row) == Some("WAIT"),
                    signals: Vec::new(),
                    call: None,
                    stream: StreamId::at(0),
                };
                self.barriers.push(barrier);
            }
            self.check_size()
        })
    }

    fn load_signals(&mut self, recording: &Trace) -> Result<()> {
        if self.barriers.is_empty() {
            return Ok(());
        }
        let barriers =
            Finder::new(self.barriers.iter().enumerate().map(|(at, it)| (it.row, BarrierId::at(at))));
        let (kernels, copies) = (self.work_by_row(false), self.work_by_row(true));
        read(recording, "ext_barrier_dependency", &["barrier_id", "producer_kind", "producer_id"], |batch| {
            let (waiters, kinds) = (batch.integers("barrier_id")?, batch.texts("producer_kind")?);
            let producers = batch.integers("producer_id")?;
            for row in 0..batch.num_rows() {
                let producer = optional(producers, row).and_then(|id| match kinds.get(row)? {
                    "DISPATCH" => kernels.get(id).map(Packet::Work),
                    "COPY" => copies.get(id).map(Packet::Work),
                    "BARRIER" => barriers.get(id).map(Packet::Barrier),
                    _ => None,
                });
                if let Some(barrier) = barriers.get(or_zero(waiters, row)) {
                    self.barriers[barrier].signals.push(producer);
                }
            }
            Ok(())
        })
    }
}
