//! Builds a trace the way rocprofv3 fills one, so that a test reads like its timeline.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;

use rocpd_schema::ids::*;
use rocpd_schema::records::*;
use rocpd_schema::{Guid, Json, SchemaVersion, Writer};
use serde_json::json;

/// Who made the trace.
#[derive(Clone, Debug)]
pub struct TraceOptions {
    /// The schema version.
    pub version: SchemaVersion,
    /// The recording's identity.
    pub guid: Guid,
    /// The process id, which is also that of its main thread.
    pub pid: i64,
    /// The MPI rank, if any.
    pub rank: Option<u32>,
    /// The host name.
    pub host: String,
    /// How many GPUs there are. Agent 0 is the CPU, and the GPUs follow.
    pub gpus: i64,
    /// What each GPU has in its `extdata` besides its node id, such as `cu_count`.
    pub gpu_properties: serde_json::Value,
    /// Whether the file has the `ext_*` tables.
    pub extended: bool,
}

impl Default for TraceOptions {
    fn default() -> Self {
        let (version, guid, host) = (SchemaVersion::NEWEST, Guid::random(), "node1".to_owned());
        Self {
            version,
            guid,
            pid: 100,
            rank: None,
            host,
            gpus: 1,
            gpu_properties: json!({}),
            extended: false,
        }
    }
}

/// A dispatch. [`Kernel::new`] fills in what a test does not care about.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "fields are named as their columns")]
pub struct Kernel<'a> {
    pub name: &'a str,
    pub span: Range<i64>,
    pub agent: i64,
    pub queue: i64,
    pub stream: i64,
    /// The call that launched it; without one, it gets a correlation id of its own.
    pub call: Option<StackId>,
    pub grid: [i64; 3],
    pub workgroup: [i64; 3],
    /// `graph_exec_id` and `graph_node_id`.
    pub graph: (i64, i64),
    /// The ROCTx label.
    pub label: &'a str,
    /// Counter names and values. A name given twice has two hardware instances.
    pub counters: &'a [(&'a str, f64)],
}

impl<'a> Kernel<'a> {
    /// A kernel on the first GPU, queue 1 and stream 1.
    pub fn new(name: &'a str, span: Range<i64>) -> Self {
        let (grid, workgroup) = ([1024, 1, 1], [256, 1, 1]);
        Self {
            name,
            span,
            agent: 1,
            queue: 1,
            stream: 1,
            call: None,
            grid,
            workgroup,
            graph: (0, 0),
            label: "",
            counters: &[],
        }
    }

    /// Moves it to another queue and stream.
    pub fn on(self, queue: i64, stream: i64) -> Self {
        Self { queue, stream, ..self }
    }

    /// Names the call that launched it.
    pub fn launched_by(self, call: StackId) -> Self {
        Self { call: Some(call), ..self }
    }
}

/// Writes the trace of one process. Times are stored as given; [`finish`](Self::finish) completes the file.
pub struct TraceBuilder {
    /// For rows that no method here makes.
    pub writer: Writer,
    /// The node that rows belong to.
    pub nid: NodeId,
    /// The process that rows belong to.
    pub pid: ProcessId,
    /// The thread that new rows belong to.
    pub tid: ThreadId,
    /// The range that new regions lie in, or 0 for none.
    pub parent: StackId,
    options: TraceOptions,
    last_stack: i64,
    last_dispatch: i64,
    span: Option<Range<i64>>,
    /// The ids given to kernels, counters and tracks, by kind and name.
    named: HashMap<(&'static str, String), i64>,
    /// The threads, queues and streams that have their rows.
    lanes: HashSet<(&'static str, i64)>,
}

impl TraceBuilder {
    /// Starts a trace at `path`, making its directory if need be.
    pub fn create(path: &Path, options: TraceOptions) -> Self {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        let create = if options.extended { Writer::create_extended } else { Writer::create };
        let host_hash =
            options.host.bytes().fold(0, |hash, byte| (hash * 31 + i64::from(byte)) % 1_000_000_007);
        let mut builder = Self {
            writer: create(path, &options.guid, options.version).unwrap(),
            nid: NodeId(host_hash),
            pid: ProcessId(options.pid),
            tid: ThreadId(options.pid),
            parent: StackId(0),
            options,
            last_stack: 0,
            last_dispatch: 0,
            span: None,
            named: HashMap::new(),
            lanes: HashSet::new(),
        };
        builder.describe_machine();
        builder
    }

    fn describe_machine(&mut self) {
        let (nid, pid, host) = (self.nid, self.pid, self.options.host.clone());
        let system_name = Some("Linux");
        self.insert(Node {
            id: nid,
            hash: nid.0,
            machine_id: &host,
            hostname: Some(&host),
            system_name,
            ..Node::default()
        });
        for index in 0..=self.options.gpus {
            let (kind, name, type_index) =
                if index == 0 { ("CPU", "cpu", 0) } else { ("GPU", "gfx90a", index - 1) };
            let mut properties = if index == 0 { json!({}) } else { self.options.gpu_properties.clone() };
            (properties["node_id"], properties["logical_node_id"]) = (index.into(), index.into());
            self.insert(Agent {
                id: AgentId(index),
                nid,
                pid,
                r#type: Some(kind),
                absolute_index: Some(index),
                logical_index: Some(index),
                type_index: Some(type_index),
                name: Some(name),
                extdata: Json(&properties.to_string()),
                ..Agent::default()
            });
        }
        self.insert(CodeObject {
            id: CodeObjectId(1),
            nid,
            pid,
            agent_id: Some(AgentId(1)),
            ..CodeObject::default()
        });
        self.thread(pid.0);
        self.lane(0, 0);
    }

    /// Stores any row.
    pub fn insert(&mut self, record: impl Record) {
        self.writer.insert(&record).unwrap();
    }

    /// Makes the rows that follow belong to this thread.
    pub fn thread(&mut self, tid: i64) {
        self.tid = ThreadId(tid);
        if self.lanes.insert(("thread", tid)) {
            self.insert(Thread { id: self.tid, nid: self.nid, pid: self.pid, tid, ..Thread::default() });
        }
    }

    /// Makes sure that a queue and a stream have their rows.
    pub fn lane(&mut self, queue: i64, stream: i64) -> (QueueId, StreamId) {
        let (nid, pid, extdata) = (self.nid, self.pid, Json::default());
        let name = |kind, id| if id == 0 { format!("Default {kind}") } else { format!("{kind} {}", id - 1) };
        if self.lanes.insert(("queue", queue)) {
            self.insert(Queue { id: QueueId(queue), nid, pid, name: Some(&name("Queue", queue)), extdata });
        }
        if self.lanes.insert(("stream", stream)) {
            self.insert(Stream {
                id: StreamId(stream),
                nid,
                pid,
                name: Some(&name("Stream", stream)),
                extdata,
            });
        }
        (QueueId(queue), StreamId(stream))
    }

    /// A correlation id that nothing has yet.
    pub fn next_stack(&mut self) -> StackId {
        self.last_stack += 1;
        StackId(self.last_stack)
    }

    /// Stores an event.
    pub fn event(&mut self, category: &str, stack: StackId, parent: StackId, extdata: &str) -> EventId {
        let category_id = Some(self.writer.string(category).unwrap());
        let (stack_id, parent_stack_id, extdata) = (Some(stack), Some(parent), Json(extdata));
        let event = Event {
            category_id,
            stack_id,
            parent_stack_id,
            correlation_id: Some(0),
            extdata,
            ..Event::default()
        };
        self.writer.event(event).unwrap()
    }

    /// A HIP runtime call with named arguments.
    pub fn call(&mut self, name: &str, span: Range<i64>, args: &[(&str, &str)]) -> StackId {
        self.region("HIP_RUNTIME_API_EXT", name, span, args, "{}")
    }

    /// A ROCTx range, as the 2025 builds of rocprofv3 store it.
    pub fn range(&mut self, message: &str, span: Range<i64>) -> StackId {
        self.region(
            "MARKER_CORE_RANGE_API",
            "roctxThreadRangeA",
            span,
            &[],
            &json!({"message": message}).to_string(),
        )
    }

    /// A region of any category; `extdata` is its event's.
    pub fn region(
        &mut self,
        category: &str,
        name: &str,
        span: Range<i64>,
        args: &[(&str, &str)],
        extdata: &str,
    ) -> StackId {
        let stack = self.next_stack();
        let event_id = self.event(category, stack, self.parent, extdata);
        let (name_id, (start, end)) = (self.writer.string(name).unwrap(), self.times(&span));
        let (nid, pid, tid) = (self.nid, self.pid, self.tid);
        self.insert(Region {
            id: Some(stack.0),
            nid,
            pid,
            tid,
            start,
            end,
            name_id,
            event_id: Some(event_id),
            ..Region::default()
        });
        for (position, &(name, value)) in (0..).zip(args) {
            self.insert(Arg {
                event_id,
                position,
                r#type: "void*",
                name,
                value: Some(value),
                ..Arg::default()
            });
        }
        stack
    }

    /// A ROCTx mark.
    pub fn mark(&mut self, message: &str, time: i64) {
        let stack = self.next_stack();
        let event =
            self.event("MARKER_CORE_RANGE_API", stack, StackId(0), &json!({"message": message}).to_string());
        self.sample("MARKER_CORE_RANGE_API", Some(self.tid), time, event);
    }

    /// Metrics of one agent that were sampled together, as rocprofiler-systems stores them.
    pub fn metrics(&mut self, agent: i64, time: i64, values: &[(&str, f64)]) {
        let event = self.event("amd_smi", StackId(0), StackId(0), "{}");
        for &(name, value) in values {
            self.sample(name, None, time, event);
            self.counter_value(name, agent, value, event);
        }
    }

    fn sample(&mut self, track: &str, tid: Option<ThreadId>, time: i64, event: EventId) {
        let (id, is_new) = self.id_of("track", &format!("{track} {tid:?}"));
        if is_new {
            let name_id = Some(self.writer.string(track).unwrap());
            self.insert(Track {
                id: TrackId(id),
                nid: self.nid,
                pid: Some(self.pid),
                tid,
                name_id,
                ..Track::default()
            });
        }
        let (timestamp, _) = self.times(&(time..time));
        self.insert(Sample { track_id: TrackId(id), timestamp, event_id: Some(event), ..Sample::default() });
    }

    fn counter_value(&mut self, name: &str, agent: i64, value: f64, event: EventId) {
        let (id, is_new) = self.id_of("counter", &format!("{name} {agent}"));
        let id = CounterId(id);
        if is_new {
            let (nid, pid, agent_id) = (self.nid, self.pid, Some(AgentId(agent)));
            self.insert(Counter { id, nid, pid, agent_id, name, symbol: name, ..Counter::default() });
        }
        self.insert(CounterValue {
            event_id: Some(event),
            pmc_id: id,
            value: Some(value),
            ..CounterValue::default()
        });
    }

    /// A dispatch. Returns its dispatch id, which counts from 1.
    pub fn kernel(&mut self, kernel: Kernel<'_>) -> i64 {
        let stack = kernel.call.unwrap_or_else(|| self.next_stack());
        let event = self.event("KERNEL_DISPATCH", stack, stack, "{}");
        let ((queue_id, stream_id), (start, end)) =
            (self.lane(kernel.queue, kernel.stream), self.times(&kernel.span));
        self.last_dispatch += 1;
        let dispatch = KernelDispatch {
            id: Some(self.last_dispatch),
            nid: self.nid,
            pid: self.pid,
            tid: Some(self.tid),
            agent_id: AgentId(kernel.agent),
            kernel_id: self.symbol(kernel.name),
            dispatch_id: self.last_dispatch,
            queue_id,
            stream_id,
            start,
            end,
            private_segment_size: Some(0),
            group_segment_size: Some(0),
            workgroup_size_x: kernel.workgroup[0],
            workgroup_size_y: kernel.workgroup[1],
            workgroup_size_z: kernel.workgroup[2],
            grid_size_x: kernel.grid[0],
            grid_size_y: kernel.grid[1],
            grid_size_z: kernel.grid[2],
            graph_exec_id: kernel.graph.0,
            graph_node_id: kernel.graph.1,
            region_name_id: Some(self.writer.string(kernel.label).unwrap()),
            event_id: Some(event),
            extdata: Json::default(),
        };
        self.insert(dispatch);
        for &(name, value) in kernel.counters {
            self.counter_value(name, kernel.agent, value, event);
        }
        self.last_dispatch
    }

    fn symbol(&mut self, name: &str) -> KernelId {
        let (id, is_new) = self.id_of("kernel", name);
        if is_new {
            let short = name.trim_start_matches("void ").split(['<', '(']).next().unwrap_or(name);
            self.insert(KernelSymbol {
                id: KernelId(id),
                nid: self.nid,
                pid: self.pid,
                code_object_id: CodeObjectId(1),
                kernel_name: Some(&format!("_Z{}{short}v.kd", short.len())),
                display_name: Some(name),
                sgpr_count: Some(32),
                arch_vgpr_count: Some(64),
                accum_vgpr_count: Some(0),
                extdata: Json(&json!({"truncated_kernel_name": short}).to_string()),
                ..KernelSymbol::default()
            });
        }
        KernelId(id)
    }

    /// A copy from one agent to another, which `call` submitted to `stream`.
    pub fn copy(&mut self, call: StackId, stream: i64, span: Range<i64>, (from, to): (i64, i64), size: i64) {
        let side = |agent| if agent == 0 { "HOST" } else { "DEVICE" };
        let (start, end) = self.times(&span);
        let copy = MemoryCopy {
            nid: self.nid,
            pid: self.pid,
            tid: Some(self.tid),
            start,
            end,
            name_id: self.writer.string(&format!("MEMORY_COPY_{}_TO_{}", side(from), side(to))).unwrap(),
            src_agent_id: Some(AgentId(from)),
            dst_agent_id: Some(AgentId(to)),
            size,
            stream_id: Some(self.lane(0, stream).1),
            event_id: Some(self.event("MEMORY_COPY", call, call, "{}")),
            ..MemoryCopy::default()
        };
        self.insert(copy);
    }

    /// An allocation of `size` bytes on the first GPU, or a free if `size` is 0.
    pub fn allocation(&mut self, span: Range<i64>, address: i64, size: i64) {
        let (stack, (start, end)) = (self.next_stack(), self.times(&span));
        let allocation = MemoryAllocation {
            nid: self.nid,
            pid: self.pid,
            tid: Some(self.tid),
            agent_id: (size > 0).then_some(AgentId(1)),
            r#type: Some(if size > 0 { "ALLOC" } else { "FREE" }),
            level: Some("REAL"),
            start,
            end,
            address: Some(address),
            size,
            event_id: Some(self.event("MEMORY_ALLOCATION", stack, StackId(0), "{}")),
            ..MemoryAllocation::default()
        };
        self.insert(allocation);
    }

    /// The barrier that `call` put on `(queue, stream)`: a wait if `source_queue` is given, else a record.
    pub fn hip_event(
        &mut self,
        call: StackId,
        (queue, stream): (i64, i64),
        span: Range<i64>,
        handle: i64,
        source_queue: Option<i64>,
    ) {
        let name = if source_queue.is_some() { "HIP_EVENT_WAIT" } else { "HIP_EVENT_RECORD" };
        let ((queue_id, stream_id), (start, end)) = (self.lane(queue, stream), self.times(&span));
        let event = HipEvent {
            nid: self.nid,
            pid: self.pid,
            tid: Some(self.tid),
            start,
            end,
            name_id: self.writer.string(name).unwrap(),
            agent_id: Some(AgentId(1)),
            queue_id: Some(queue_id),
            stream_id: Some(stream_id),
            hip_event_handle: handle,
            source_queue_id: Some(QueueId(source_queue.unwrap_or(queue))),
            event_id: Some(self.event("HIP_EVENT", call, call, "{}")),
            ..HipEvent::default()
        };
        self.insert(event);
    }

    /// Writes the process row, which spans all else, and closes the file.
    pub fn finish(mut self) {
        let span = self.span.clone().unwrap_or_default();
        let (start, end) = (Some(Timestamp(span.start)), Some(Timestamp(span.end)));
        let environment =
            self.options.rank.map_or(json!({}), |rank| json!({"OMPI_COMM_WORLD_RANK": rank.to_string()}));
        self.insert(Process {
            id: self.pid,
            nid: self.nid,
            ppid: Some(1),
            pid: self.pid.0,
            init: start,
            fini: end,
            start,
            end,
            command: Some("./app"),
            environment: Json(&environment.to_string()),
            extdata: Json(r#"{"output_file": "app"}"#),
        });
        self.writer.finish().unwrap();
    }

    fn times(&mut self, span: &Range<i64>) -> (Timestamp, Timestamp) {
        let so_far = self.span.take().unwrap_or(span.clone());
        self.span = Some(so_far.start.min(span.start)..so_far.end.max(span.end));
        (Timestamp(span.start), Timestamp(span.end))
    }

    /// The id of a named thing, and whether this is its first use.
    fn id_of(&mut self, kind: &'static str, name: &str) -> (i64, bool) {
        let next = self.named.len() as i64 + 1;
        let id = *self.named.entry((kind, name.to_owned())).or_insert(next);
        (id, id == next)
    }
}
