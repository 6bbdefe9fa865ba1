//! Declares which views become slices, on which tracks, and with which annotations.

use super::PerfettoOptions;
use super::arrows::Work;
use crate::timeline::Category;

/// The slices that come from one view.
pub struct Layer {
    pub view: &'static str,
    pub home: Home,
    pub title: Title,
    pub category: Category,
    /// The columns of a row's start and end. An instant has one for both.
    pub times: [&'static str; 2],
    /// The annotations that follow `begin_ns`, `end_ns` and `delta_ns`.
    pub notes: Vec<Note>,
    /// Views with further annotations, one to a row.
    pub attachments: Vec<Attachment>,
    pub role: Role,
}

/// The kind of track that a layer's slices go on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    /// The thread's own lane, where they nest.
    Thread,
    /// The thread's track, but never its own lane.
    BesideThread,
    Stream,
    StreamOfCopy,
    Queue,
    CopyDestination,
    CriticalPath,
    IdleQueue,
}

impl Home {
    /// The columns that tell its tracks apart.
    pub fn columns(self) -> &'static [&'static str] {
        match self {
            Self::Thread | Self::BesideThread => &["pid", "tid"],
            Self::Stream => &["pid", "stream_id", "agent_abs_index"],
            Self::StreamOfCopy => &["pid", "stream_id", "dst_agent_abs_index", "src_agent_abs_index"],
            Self::Queue => &["pid", "queue_id", "agent_abs_index"],
            Self::CopyDestination => &["pid", "tid", "dst_agent_abs_index"],
            Self::CriticalPath => &[],
            Self::IdleQueue => &["queue_id"],
        }
    }
}

#[derive(Clone, Copy)]
pub enum Title {
    Fixed(&'static str),
    /// The first of these columns that is not empty.
    FirstOf(&'static [&'static str]),
    /// The `message` in the event's `extdata`, else the name.
    Message,
}

/// An annotation's name, and where its value comes from. One whose value is NULL is left out.
#[derive(Clone, Copy)]
pub enum Note {
    Number(&'static str, &'static str),
    Text(&'static str, &'static str),
    Fixed(&'static str, &'static str),
    /// From the column of its absolute index.
    Agent(&'static str, &'static str),
    Size(&'static str, &'static [&'static str; 3]),
    /// The `operation` in the event's `extdata`, else the name.
    Operation,
    /// The graph and its node, if the work came from one.
    Graph,
    /// The fields under `kfd` in the event's `extdata`.
    Kfd,
}

/// A view whose rows have the `event_id` and the times of a slice.
#[derive(Clone, Copy)]
pub struct Attachment {
    pub view: &'static str,
    /// The column of the annotation's name. Its value is in `value`.
    pub name: &'static str,
}

/// The part that a layer's slices play in arrows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Arrows leave it for the work that has its correlation id.
    Call,
    /// An arrow reaches it from its call. Kernels and copies can also depend on each other.
    Launched(Option<Work>),
    Bystander,
}

const SPAN: [&str; 2] = ["start", "end"];
const TID: Note = Note::Number("tid", "tid");
const KIND: Note = Note::Text("kind", "category");
const CORRELATION: Note = Note::Number("corr_id", "stack_id");
const ANCESTOR: Note = Note::Number("ancestor_id", "parent_stack_id");
const STREAM: Note = Note::Number("stream_id", "stream_id");
const QUEUE: Note = Note::Number("queue", "queue_id");

impl Layer {
    fn new(view: &'static str, home: Home, category: Category, role: Role, notes: &[Note]) -> Self {
        let (title, notes) = (Title::FirstOf(&["name"]), notes.to_vec());
        Self { view, home, title, category, times: SPAN, notes, attachments: Vec::new(), role }
    }

    /// The layers in the order of writing. Work precedes calls, which have to know what they launched.
    pub fn all(options: &PerfettoOptions) -> Vec<Self> {
        let mut layers = vec![
            kernels(options),
            copies(options),
            hip_events(),
            regions(options),
            graph_launches(),
            marks(),
        ];
        if options.analysis {
            layers.extend([critical_path(), idle_gaps()]);
        }
        layers
    }

    pub fn is_instant(&self) -> bool {
        self.times != SPAN
    }

    /// The columns to scan.
    pub fn columns(&self) -> Vec<&'static str> {
        let mut columns = [&self.times[..], self.home.columns()].concat();
        columns.extend(match self.title {
            Title::Fixed(_) => &[],
            Title::FirstOf(columns) => columns,
            Title::Message => &["name", "extdata"][..],
        });
        for note in &self.notes {
            columns.extend(match note {
                Note::Number(_, column) | Note::Text(_, column) | Note::Agent(_, column) => {
                    std::slice::from_ref(column)
                }
                Note::Size(_, columns) => *columns,
                Note::Operation | Note::Kfd => &["name", "extdata"],
                Note::Graph => &["graph_exec_id", "graph_node_id"],
                Note::Fixed(..) => &[],
            });
        }
        let conditional = [
            ("category", matches!(self.category, Category::OfRow)),
            ("event_id", !self.attachments.is_empty() || self.is_instant()),
            ("stack_id", self.role != Role::Bystander),
            ("id", matches!(self.role, Role::Launched(Some(_)))),
        ];
        columns.extend(conditional.into_iter().filter_map(|(column, wanted)| wanted.then_some(column)));
        crate::timeline::distinct(columns)
    }
}

fn kernels(options: &PerfettoOptions) -> Layer {
    let notes = [
        KIND,
        Note::Agent("agent", "agent_abs_index"),
        CORRELATION,
        QUEUE,
        TID,
        Note::Number("kernel_id", "kernel_id"),
        Note::Number("Scratch_Size", "scratch_size"),
        Note::Number("LDS_Block_Size", "lds_size"),
        Note::Size("workgroup_size", &["workgroup_x", "workgroup_y", "workgroup_z"]),
        Note::Size("grid_size", &["grid_x", "grid_y", "grid_z"]),
        STREAM,
        Note::Graph,
    ];
    let home = if options.group_by_queue { Home::Queue } else { Home::Stream };
    let role = Role::Launched(Some(Work::Kernel));
    Layer {
        title: Title::FirstOf(if options.naming.kernel_rename { &["region", "name"] } else { &["name"] }),
        attachments: vec![Attachment { view: "counters_collection", name: "counter_name" }],
        ..Layer::new("kernels", home, Category::Fixed("kernel_dispatch"), role, &notes)
    }
}

fn copies(options: &PerfettoOptions) -> Layer {
    let notes = [
        KIND,
        Note::Text("operation", "name"),
        Note::Agent("src_agent", "src_agent_abs_index"),
        Note::Agent("dst_agent", "dst_agent_abs_index"),
        Note::Number("copy_bytes", "size"),
        CORRELATION,
        TID,
        STREAM,
        Note::Graph,
    ];
    let home = if options.group_by_queue { Home::CopyDestination } else { Home::StreamOfCopy };
    Layer::new(
        "memory_copies",
        home,
        Category::Fixed("memory_copy"),
        Role::Launched(Some(Work::Copy)),
        &notes,
    )
}

fn hip_events() -> Layer {
    let notes = [
        Note::Number("hip_event_handle", "hip_event_handle"),
        Note::Number("source_queue_id", "source_queue_id"),
        CORRELATION,
        QUEUE,
        STREAM,
    ];
    Layer::new("hip_events", Home::Stream, Category::Fixed("hip_event"), Role::Launched(None), &notes)
}

const HOST_NOTES: [Note; 5] = [TID, KIND, Note::Operation, CORRELATION, ANCESTOR];

fn regions(options: &PerfettoOptions) -> Layer {
    let mut layer = Layer::new("regions", Home::Thread, Category::OfRow, Role::Call, &HOST_NOTES);
    layer.notes.extend(options.annotate_kfd.then_some(Note::Kfd));
    let views = [options.annotate_pmc.then_some("region_counters"), options.annotate_args.then_some("args")];
    let attachments = views.into_iter().flatten().map(|view| Attachment { view, name: "name" }).collect();
    Layer { title: Title::Message, attachments, ..layer }
}

fn marks() -> Layer {
    let layer = Layer::new("samples", Home::Thread, Category::OfRow, Role::Bystander, &HOST_NOTES);
    Layer { title: Title::Message, times: ["timestamp"; 2], ..layer }
}

/// They follow the regions, so that a graph's arrows leave them only where its call was not traced.
fn graph_launches() -> Layer {
    let notes = [
        TID,
        Note::Fixed("kind", "HIP_GRAPH"),
        Note::Fixed("operation", "hipGraphLaunch"),
        CORRELATION,
        ANCESTOR,
        Note::Number("graph_exec_id", "graph_exec_id"),
        Note::Number("kernel_dispatch_count", "kernel_dispatch_count"),
    ];
    let layer =
        Layer::new("graph_launches", Home::BesideThread, Category::Fixed("hip_api"), Role::Call, &notes);
    Layer { title: Title::Fixed("[Graph Execution]"), ..layer }
}

fn critical_path() -> Layer {
    let notes = [
        Note::Text("kind", "kind"),
        Note::Number("corr_id", "correlation_id"),
        Note::Number("dispatch_id", "dispatch_id"),
        QUEUE,
        STREAM,
        TID,
    ];
    let category = Category::Fixed("critical_path");
    let layer = Layer::new("critical_path", Home::CriticalPath, category, Role::Bystander, &notes);
    Layer { title: Title::FirstOf(&["name", "kind"]), ..layer }
}

fn idle_gaps() -> Layer {
    let notes = [
        Note::Text("blame", "blame_name"),
        Note::Number("blame_corr_id", "blame_correlation_id"),
        Note::Number("next_dispatch_id", "next_dispatch_id"),
        QUEUE,
    ];
    let layer = Layer::new("idle_gaps", Home::IdleQueue, Category::Fixed("idle"), Role::Bystander, &notes);
    Layer { title: Title::FirstOf(&["cause"]), ..layer }
}
