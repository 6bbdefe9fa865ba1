//! Turns `rocpd_op` into dispatches and copies.

use rusqlite::Row;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::json;

use super::lanes::{HOST, Lanes};
use super::source::{Source, SourceProcess, integer, text};
use super::{NODE, arguments};
use crate::ids::*;
use crate::records::{CodeObject, Event, KernelDispatch, KernelSymbol, MemoryCopy};
use crate::{Error, Json, Recorder};

const OPERATIONS: &str = r#"
    SELECT gpuId, queueId, op.start, op."end", type.string, description.string,
        api.id, tid, name.string, args.string, COALESCE(launch.stream, copy.stream),
        gridX, gridY, gridZ, workgroupX, workgroupY, workgroupZ, groupSegmentSize, privateSegmentSize,
        dst, src, size, width, height, kind
    FROM temp.owner
    JOIN op ON op.id = owner.op_id
    LEFT JOIN string AS type ON type.id = opType_id
    LEFT JOIN string AS description ON description.id = description_id
    LEFT JOIN api ON api.id = owner.api_id
    LEFT JOIN string AS name ON name.id = apiName_id
    LEFT JOIN argument_text AS args ON args.id = args_id
    LEFT JOIN launch ON launch.api_ptr_id = api.id
    LEFT JOIN copy ON copy.api_ptr_id = api.id
    WHERE owner.pid = ?
    ORDER BY op.start, op.id"#;

/// Where the columns of a launch, and those of a copy, begin in [`OPERATIONS`].
const LAUNCH: usize = 11;
const COPY: usize = 19;

/// The calls that give a grid in work-items. All others give it in blocks.
const LAUNCHES_BY_WORK_ITEM: [&str; 2] = ["hipExtModuleLaunchKernel", "hipHccModuleLaunchKernel"];
/// The tracer's newer back end, which always gives work-items, shows in this record of its overhead.
const SDK_BACK_END: &str = "RocprofDataSource::buffer_callback";

/// The file does not say where kernels were loaded from, but every symbol needs a code object.
const CODE_OBJECT: CodeObjectId = CodeObjectId(1);

pub(super) fn import(
    source: &Source<'_>,
    process: &SourceProcess,
    short_name: fn(&str) -> String,
    lanes: &mut Lanes,
    recorder: &mut Recorder,
) -> Result<(), Error> {
    let mut importer = Importer {
        pid: recorder.pid(),
        no_label: recorder.writer().string("")?,
        always_work_items: source.has_string(SDK_BACK_END)?,
        short_name,
        lanes,
        recorder,
        symbols: FxHashMap::default(),
        graphs: FxHashMap::default(),
        latest_streams: FxHashMap::default(),
        sized_calls: FxHashSet::default(),
        dispatches: 0,
    };
    let mut statement = source.prepare(OPERATIONS)?;
    let mut rows = statement.query([process.pid])?;
    while let Some(row) = rows.next()? {
        let [kind, description, function] = [4, 5, 8].map(|column| text(row, column).unwrap_or_default());
        // A barrier packet is no work.
        if kind == "Marker" {
            continue;
        }
        let placement = importer.place(row, &function)?;
        if ["Copy", "Memcpy", "MEMORY_COPY"].iter().any(|prefix| kind.starts_with(prefix)) {
            let asked = integer(row, COPY + 5).and_then(arguments::copy_kind).unwrap_or_default();
            importer.copy(row, &placement, direction([&kind, &description, asked]))?;
        } else {
            // A fill has no description, and is a kernel of the runtime's.
            let name = if description.is_empty() { &kind } else { &description };
            importer.kernel(row, &placement, name, &function)?;
        }
    }
    Ok(())
}

struct Importer<'a> {
    pid: ProcessId,
    no_label: StringId,
    always_work_items: bool,
    short_name: fn(&str) -> String,
    lanes: &'a mut Lanes,
    recorder: &'a mut Recorder,
    symbols: FxHashMap<String, KernelId>,
    graphs: FxHashMap<String, i64>,
    latest_streams: FxHashMap<QueueId, StreamId>,
    /// The calls whose bytes a copy already carries.
    sized_calls: FxHashSet<StackId>,
    dispatches: i64,
}

/// When and where an operation ran, and who asked for it.
struct Placement {
    start: Timestamp,
    end: Timestamp,
    agent: AgentId,
    queue: QueueId,
    stream: StreamId,
    thread: ThreadId,
    call: Option<StackId>,
    graph: i64,
}

impl Importer<'_> {
    fn place(&mut self, row: &Row<'_>, function: &str) -> Result<Placement, Error> {
        let [gpu, queue, start, end] = [0, 1, 2, 3].map(|column| integer(row, column).unwrap_or_default());
        let queue = self.lanes.queue(self.recorder, gpu, queue)?;
        let arguments = arguments::parse(&text(row, 9).unwrap_or_default());
        let handle = text(row, 10).or(arguments::find(&arguments, "stream").map(Into::into));
        let stream = match handle.as_deref().and_then(arguments::address) {
            Some(handle) => self.lanes.stream(self.recorder, handle)?,
            // No stream is kept for a fill, but the tracer's queues each serve one stream at a time.
            None => self.latest_streams.get(&queue).copied().unwrap_or_default(),
        };
        self.latest_streams.insert(queue, stream);
        let graph = if function.contains("GraphLaunch") {
            let next = self.graphs.len() as i64 + 1;
            let handle = arguments::find(&arguments, "graphExec").unwrap_or_default();
            *self.graphs.entry(handle.to_owned()).or_insert(next)
        } else {
            0
        };
        Ok(Placement {
            start: Timestamp(start),
            end: Timestamp(end),
            agent: self.lanes.gpu(self.recorder, gpu)?,
            queue,
            stream,
            // AMD's views drop a row without a thread.
            thread: self.recorder.thread(integer(row, 7).unwrap_or(self.pid.0))?,
            call: integer(row, 6).map(StackId),
            graph,
        })
    }

    fn kernel(&mut self, row: &Row<'_>, at: &Placement, name: &str, function: &str) -> Result<(), Error> {
        let sizes = |first: usize| [0, 1, 2].map(|axis| integer(row, first + axis).unwrap_or_default());
        let (mut grid, workgroup) = (sizes(LAUNCH), sizes(LAUNCH + 3));
        if !self.always_work_items && !LAUNCHES_BY_WORK_ITEM.contains(&function) {
            grid = [0, 1, 2].map(|axis| grid[axis].saturating_mul(workgroup[axis]));
        }
        self.dispatches += 1;
        let dispatch = KernelDispatch {
            id: Some(self.dispatches),
            nid: NODE,
            pid: self.pid,
            tid: Some(at.thread),
            agent_id: at.agent,
            kernel_id: self.symbol(name, at.agent)?,
            dispatch_id: self.dispatches,
            queue_id: at.queue,
            stream_id: at.stream,
            start: at.start,
            end: at.end,
            group_segment_size: integer(row, LAUNCH + 6),
            private_segment_size: integer(row, LAUNCH + 7),
            workgroup_size_x: workgroup[0],
            workgroup_size_y: workgroup[1],
            workgroup_size_z: workgroup[2],
            grid_size_x: grid[0],
            grid_size_y: grid[1],
            grid_size_z: grid[2],
            graph_exec_id: at.graph,
            region_name_id: Some(self.no_label),
            event_id: Some(self.event("KERNEL_DISPATCH", at)?),
            ..KernelDispatch::default()
        };
        self.recorder.writer().insert(&dispatch)
    }

    fn copy(&mut self, row: &Row<'_>, at: &Placement, direction: Option<[&str; 2]>) -> Result<(), Error> {
        let [size, width, height] = [2, 3, 4].map(|offset| integer(row, COPY + offset).unwrap_or_default());
        let size = if size > 0 { size } else { width.saturating_mul(height) };
        // The size is the call's, so it counts once even if the runtime split the copy.
        let is_first = size > 0 && at.call.is_some_and(|call| self.sized_calls.insert(call));
        let address = |column| {
            text(row, column).filter(|text| !text.is_empty()).and_then(|text| arguments::address(&text))
        };
        let agent =
            |side: usize| if direction.is_some_and(|sides| sides[side] == "HOST") { HOST } else { at.agent };
        let name = direction.map_or("NONE".to_owned(), |sides| sides.join("_TO_"));
        let copy = MemoryCopy {
            nid: NODE,
            pid: self.pid,
            tid: Some(at.thread),
            start: at.start,
            end: at.end,
            name_id: self.recorder.writer().string(&format!("MEMORY_COPY_{name}"))?,
            dst_agent_id: Some(agent(1)),
            dst_address: address(COPY),
            src_agent_id: Some(agent(0)),
            src_address: address(COPY + 1),
            size: if is_first { size } else { 0 },
            queue_id: Some(at.queue),
            stream_id: Some(at.stream),
            graph_exec_id: at.graph,
            region_name_id: Some(self.no_label),
            event_id: Some(self.event("MEMORY_COPY", at)?),
            ..MemoryCopy::default()
        };
        self.recorder.writer().insert(&copy)
    }

    fn event(&mut self, category: &str, at: &Placement) -> Result<EventId, Error> {
        self.recorder
            .event(category, Event { stack_id: at.call, parent_stack_id: at.call, ..Event::default() })
    }

    fn symbol(&mut self, name: &str, agent: AgentId) -> Result<KernelId, Error> {
        if let Some(&id) = self.symbols.get(name) {
            return Ok(id);
        }
        let (nid, pid) = (NODE, self.pid);
        if self.symbols.is_empty() {
            let agent_id = Some(agent);
            self.recorder.writer().insert(&CodeObject {
                id: CODE_OBJECT,
                nid,
                pid,
                agent_id,
                ..CodeObject::default()
            })?;
        }
        let id = KernelId(self.symbols.len() as i64 + 1);
        self.symbols.insert(name.to_owned(), id);
        let spellings = json!({
            "formatted_kernel_name": name,
            "demangled_kernel_name": name,
            "truncated_kernel_name": (self.short_name)(name),
        });
        self.recorder.writer().insert(&KernelSymbol {
            id,
            nid,
            pid,
            code_object_id: CODE_OBJECT,
            kernel_name: Some(name),
            display_name: Some(name),
            extdata: Json(&spellings.to_string()),
            ..KernelSymbol::default()
        })?;
        Ok(id)
    }
}

/// The source and the destination of a copy, from the first of `hints` that names them.
fn direction(hints: [&str; 3]) -> Option<[&'static str; 2]> {
    const DIRECTIONS: [[&str; 2]; 4] =
        [["HOST", "DEVICE"], ["DEVICE", "HOST"], ["DEVICE", "DEVICE"], ["HOST", "HOST"]];
    hints.into_iter().find_map(|hint| {
        let hint = hint.to_ascii_uppercase().replace('_', "");
        DIRECTIONS.into_iter().find(|sides| hint.contains(&sides.join("TO")))
    })
}
