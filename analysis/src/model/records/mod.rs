//! The rows of one recording that the analysis needs, in a compact form.

mod arguments;
mod gpu;
mod graph_edges;
mod host;
mod memory;
mod pending;
mod shapes;
mod sites;
mod stalls;
mod suspects;

use std::sync::Arc;

use arrow_array::{Array, Int64Array, RecordBatch};
use rocpd_query::{Columns, Span, Texts, Trace, is_suspect};
use rustc_hash::FxHashMap;

pub use graph_edges::{GraphEdges, GraphNode};
pub use memory::{Change, Changes, Device, Handle};
pub use pending::Pending;
pub use shapes::Shape;
pub use stalls::Stalls;
pub use suspects::{Contradiction, Suspect, Suspects};

use super::sites::Sites;
use super::vocabulary::{Api, Purpose, Role, Tool, crosses_link};
use crate::ids::*;
use crate::{Error, Result};

/// Times past this, 146 years, are suspect. It leaves room to add latencies without overflow.
const LATEST_TIME: i64 = 1 << 62;
/// Each record makes a few nodes and edges, and those are numbered in 32 bits.
const MOST_RECORDS: usize = 1 << 28;

/// An API call.
#[derive(Clone, Debug)]
// There are millions, so they get no padding.
#[repr(Rust, packed(4))]
pub struct Call {
    pub start: i64,
    pub end: i64,
    /// The `stack_id` that it shares with what it submitted.
    pub correlation: i64,
    pub api: ApiId,
    pub thread: ThreadId,
    /// Its stream argument, or the device of `hipSetDevice`.
    pub target: Option<HandleId>,
    /// Its event argument, or the stop event of a launch.
    pub event: Option<HandleId>,
    /// The stream that it acts on, which [`Program`](crate::model::program::Program) fills in.
    pub stream: Option<StreamId>,
}

impl Call {
    #[inline]
    pub fn event_row<'a>(&self, rows: &'a FxHashMap<i64, EventRow>) -> Option<&'a EventRow> {
        // A packed field has to be copied before it can be borrowed.
        rows.get(&{ self.correlation })
    }
}

/// A kernel or a copy.
#[derive(Clone, Debug)]
pub struct Work {
    pub start: i64,
    pub end: i64,
    /// Its `id` in `kernels` or `memory_copies`.
    pub row: i64,
    /// A kernel's dispatch id, or the bytes of a copy. One field serves both, as there are millions.
    id_or_bytes: i64,
    pub correlation: i64,
    pub name: NameId,
    pub thread: ThreadId,
    pub place: PlaceId,
    pub is_copy: bool,
    /// The call that submitted it; this and the stream are filled in by [`Program`](crate::model::program::Program).
    pub call: Option<CallId>,
    pub stream: StreamId,
}

impl Work {
    pub fn span(&self) -> Span {
        Span { start: self.start, end: self.end }
    }

    pub fn dispatch_id(&self) -> Option<i64> {
        (!self.is_copy).then_some(self.id_or_bytes)
    }

    /// The size of a copy, if the file has it.
    pub fn bytes(&self) -> Option<i64> {
        (self.is_copy && self.id_or_bytes > 0).then_some(self.id_or_bytes)
    }
}

/// Where the file says that something ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub gpu: GpuId,
    /// A copy by a DMA engine has none.
    pub queue: Option<QueueId>,
    /// 0 is the null stream, but also what a tracer writes that does not know.
    pub stream_id: i64,
}

/// A row of `hip_events`.
#[derive(Clone, Copy, Debug)]
pub struct EventRow {
    pub is_wait: bool,
    pub start: i64,
    pub thread: ThreadId,
    pub place: PlaceId,
    pub event: HandleId,
    pub source_queue_id: Option<i64>,
}

/// A barrier packet that our agent timed.
#[derive(Clone, Debug)]
pub struct Barrier {
    row: i64,
    pub enqueue: i64,
    pub end: i64,
    pub correlation: i64,
    pub thread: ThreadId,
    pub place: PlaceId,
    /// Whether it is the record or the wait that its call is about.
    pub serves_event: bool,
    pub is_wait: bool,
    /// What completes each signal that it waited for, where that is known.
    pub signals: Vec<Option<Packet>>,
    pub call: Option<CallId>,
    pub stream: StreamId,
}

/// Something that the GPU was given, and whose times are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Packet {
    Barrier(BarrierId),
    Work(WorkId),
}

impl Packet {
    #[inline]
    pub fn work(self) -> Option<WorkId> {
        if let Self::Work(work) = self { Some(work) } else { None }
    }
}

/// A marker range.
#[derive(Clone, Debug)]
pub struct Range {
    pub span: Span,
    pub correlation: i64,
    pub name: NameId,
    pub thread: ThreadId,
    /// It was started and stopped, not pushed and popped, and so holds what any thread launches.
    pub is_process_wide: bool,
}

#[derive(Default)]
pub struct Records {
    pub tool: Tool,
    pub calls: Vec<Call>,
    pub work: Vec<Work>,
    /// For each of `work`.
    pub shape_of_work: Vec<ShapeId>,
    pub shapes: Interner<ShapeId, Shape>,
    pub graph_edges: GraphEdges,
    pub barriers: Vec<Barrier>,
    /// By correlation id.
    pub event_rows: FxHashMap<i64, EventRow>,
    /// By start, the outer one first.
    pub ranges: Vec<Range>,
    pub stalls: Stalls,
    pub pending: Vec<Pending>,
    /// When a launch waited for room in its queue, as disjoint spans in order.
    pub queue_full: Vec<Span>,
    pub sites: Sites,
    pub names: Interner<NameId, Arc<str>>,
    /// What a kernel of each name is for.
    purposes: Vec<Purpose>,
    pub apis: Interner<ApiId, Api>,
    pub threads: Interner<ThreadId, i64>,
    pub handles: Interner<HandleId, i64>,
    /// The `id` of each agent that ran something.
    pub gpus: Interner<GpuId, i64>,
    /// The number that users know each agent by, if it is a GPU.
    pub gpu_indexes: FxHashMap<i64, i64>,
    /// By the `id` of each agent that counts them.
    compute_units: FxHashMap<i64, u32>,
    /// If the tool records no queues, each stream stands in for one, and [`queue_id`](Self::queue_id) hides that.
    pub queues: Interner<QueueId, (GpuId, i64)>,
    pub places: Interner<PlaceId, Place>,
    /// From the first record's start to the last one's end.
    pub span: Option<Span>,
    /// All calls, also those that `calls` leaves out.
    pub call_count: u64,
    /// Those of them that launch or copy.
    submissions: usize,
    pub suspects: Suspects,
    /// Whether streams were made that synchronise with the null stream, and ones that do not.
    pub made_blocking_streams: bool,
    pub made_non_blocking_streams: bool,
}

impl Records {
    pub fn load(recording: &Trace) -> Result<Self> {
        let mut records = Self { tool: Tool::of(recording)?, ..Self::default() };
        let event_ids = records.load_regions(recording)?;
        records.load_arguments(recording, event_ids)?;
        records.load_gpu_side(recording)?;
        records.purposes = records.names.values().iter().map(|name| Purpose::of_kernel(name)).collect();
        records.load_stalls(recording)?;
        records.load_pending(recording)?;
        records.load_sites(recording)?;
        for table in ["rocpd_memory_allocate", "rocpd_graph_launch", "sample_regions"] {
            read(recording, table, &["start", "end"], |batch| {
                let times = Times::of(&batch)?;
                (0..batch.num_rows()).filter_map(|row| times.get(row)).for_each(|span| records.cover(span));
                Ok(())
            })?;
        }
        records.check_size().map(|()| records)
    }

    #[inline]
    pub fn api(&self, call: CallId) -> &Api {
        &self.apis[self.calls[call].api]
    }

    #[inline]
    pub fn role(&self, call: CallId) -> Role {
        self.api(call).role
    }

    pub fn call_name(&self, call: CallId) -> &str {
        &self.names[self.api(call).name]
    }

    pub fn work_name(&self, work: WorkId) -> &str {
        &self.names[self.work[work].name]
    }

    #[inline]
    pub fn place(&self, work: WorkId) -> Place {
        self.places[self.work[work].place]
    }

    pub fn queue_id(&self, queue: Option<QueueId>) -> Option<i64> {
        queue.filter(|_| self.tool.records_queues()).map(|queue| self.queues[queue].1)
    }

    #[inline]
    pub fn purpose(&self, work: &Work) -> Purpose {
        if work.is_copy { Purpose::Copy } else { self.purposes[work.name] }
    }

    /// Whether it is a copy between host and GPU.
    pub fn crosses_link(&self, work: &Work) -> bool {
        work.is_copy && crosses_link(&self.names[work.name])
    }

    /// Finds a copy, or else a kernel, by its `id`.
    fn work_by_row(&self, is_copy: bool) -> Finder<WorkId> {
        let of_kind = self.work.iter().enumerate().filter(|(_, work)| work.is_copy == is_copy);
        Finder::new(of_kind.map(|(at, work)| (work.row, WorkId::at(at))))
    }

    pub fn add_collectives(&mut self, is_collective: impl Fn(&str) -> bool) {
        let named = self.purposes.iter_mut().zip(self.names.values());
        named.filter(|(_, name)| is_collective(name)).for_each(|(purpose, _)| *purpose = Purpose::Collective);
    }

    pub fn gpu_index(&self, gpu: GpuId) -> i64 {
        self.gpu_indexes.get(&self.gpus[gpu]).copied().unwrap_or(gpu.index() as i64)
    }

    pub fn api_named(&mut self, name: &str) -> ApiId {
        let api = Api::new(self.names.id(name.into()), name);
        self.apis.id(api)
    }

    #[inline]
    fn cover(&mut self, span: Span) {
        self.span = Some(self.span.unwrap_or(span).hull(span));
    }

    fn check_size(&self) -> Result<()> {
        let count = self.calls.len() + self.work.len() + self.barriers.len() + self.event_rows.len();
        if count + self.ranges.len() > MOST_RECORDS { Err(Error::TooLarge(MOST_RECORDS)) } else { Ok(()) }
    }
}

/// Passes each batch of some columns to `sink`, while other cores decode the next.
pub fn read(
    recording: &Trace,
    table: &str,
    columns: &[&str],
    sink: impl FnMut(RecordBatch) -> Result<()>,
) -> Result<()> {
    recording.scan(table).columns(columns).run(Ok, sink)
}

#[inline]
pub fn optional(column: &Int64Array, row: usize) -> Option<i64> {
    column.is_valid(row).then(|| column.value(row))
}

#[inline]
pub fn or_zero(column: &Int64Array, row: usize) -> i64 {
    optional(column, row).unwrap_or(0)
}

/// The `start` and `end` columns of a batch.
struct Times<'a>(&'a Int64Array, &'a Int64Array);

impl<'a> Times<'a> {
    fn of(batch: &'a RecordBatch) -> Result<Self> {
        Ok(Self(batch.integers("start")?, batch.integers("end")?))
    }

    /// The times of a row, unless they are suspect.
    #[inline(always)]
    fn get(&self, row: usize) -> Option<Span> {
        let (start, end) = (or_zero(self.0, row), or_zero(self.1, row));
        (!is_suspect(start, end) && end < LATEST_TIME).then_some(Span { start, end })
    }
}

/// A text column, with what has been made of each distinct text so far.
pub struct Memo<T> {
    texts: Texts,
    made: Vec<Option<T>>,
}

impl<T: Copy> Memo<T> {
    pub fn of(batch: &RecordBatch, column: &str) -> Result<Self> {
        let texts = batch.texts(column)?;
        let slots = texts.dictionary().len() + 1;
        Ok(Self { texts, made: vec![None; slots] })
    }

    #[inline]
    pub fn get(&mut self, row: usize, make: impl FnOnce(Option<&str>) -> T) -> T {
        let slot = self.texts.key(row).map_or(0, |key| key + 1);
        *self.made[slot].get_or_insert_with(|| make(self.texts.get(row)))
    }
}
