//! Declares which views become events, and on which locations.

use super::definitions::{LocationKind, Role, agent_name};
use crate::Naming;
use crate::timeline::{Agent, Category, id_or_unknown};

/// The events that come from one view.
pub struct Layer {
    pub view: &'static str,
    /// The columns of the pid and the tid, then of the agent's absolute index and the queue where they count.
    pub keys: &'static [&'static str],
    pub subject: Subject,
    pub category: Category,
    /// The integer columns that become attributes.
    pub attributes: &'static [&'static str],
}

/// How a row gets its name and its activity.
pub enum Subject {
    /// The first of these columns that is not empty.
    Named(&'static [&'static str], Activity),
    Fixed(&'static str, Activity),
    /// From its `type` and `level`, by [`memory_operation`].
    Memory,
}

/// What a location holds.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Activity {
    Calls,
    GraphLaunches,
    Kernels,
    HipEvents,
    Copies,
    Allocations,
    Frees,
    OtherMemory,
}

impl Activity {
    pub fn role(self) -> Role {
        match self {
            Self::Calls | Self::GraphLaunches | Self::Kernels | Self::HipEvents => Role::Function,
            Self::Copies => Role::DataTransfer,
            Self::Allocations => Role::Allocate,
            Self::Frees => Role::Deallocate,
            Self::OtherMemory => Role::Unknown,
        }
    }

    pub fn location_kind(self) -> LocationKind {
        match self {
            Self::Calls | Self::GraphLaunches => LocationKind::CpuThread,
            _ => LocationKind::AcceleratorStream,
        }
    }

    pub fn location_name(self, tid: Option<i64>, agent: &Agent, queue: Option<i64>) -> String {
        let (thread, agent, queue) =
            (format!("Thread {}", id_or_unknown(tid)), agent_name(agent), id_or_unknown(queue));
        match self {
            Self::Calls => thread,
            Self::GraphLaunches => format!("{thread}, HIP Graph Launch"),
            Self::Kernels => format!("{thread}, Compute on {agent}, Queue {queue}"),
            Self::HipEvents => format!("{thread}, HIP Event on {agent}, Queue {queue}"),
            Self::Copies => format!("{thread}, Copy to {agent}"),
            Self::Allocations => format!("{thread}, Memory Allocate at {agent}"),
            Self::Frees => format!("{thread}, Memory Deallocate (Free)"),
            Self::OtherMemory => format!("{thread}, Memory Operation UNK"),
        }
    }
}

/// The region's name and the activity for a row of `memory_allocations`.
pub fn memory_operation<'a>(kind: Option<&'a str>, level: Option<&str>) -> (&'a str, Activity) {
    let [allocate, free] = match level {
        Some("VIRTUAL") => ["MEMORY_VMEM_ALLOCATE", "MEMORY_VMEM_FREE"],
        Some("SCRATCH") => ["SCRATCH_MEMORY_ALLOCATE", "SCRATCH_MEMORY_FREE"],
        _ => ["MEMORY_ALLOCATE", "MEMORY_FREE"],
    };
    match kind {
        Some("ALLOC") => (allocate, Activity::Allocations),
        Some("FREE") => (free, Activity::Frees),
        other => (other.unwrap_or("UNKNOWN"), Activity::OtherMemory),
    }
}

impl Layer {
    pub fn all(naming: Naming) -> [Self; 6] {
        const THREAD: &[&str] = &["pid", "tid"];
        const QUEUE: &[&str] = &["pid", "tid", "agent_abs_index", "queue_id"];
        const GRAPH_NODE: &[&str] = &["graph_exec_id", "graph_node_id"];
        let kernel_names: &[&str] = if naming.kernel_rename { &["region", "name"] } else { &["name"] };
        [
            Self {
                view: "regions",
                keys: THREAD,
                subject: Subject::Named(&["label", "name"], Activity::Calls),
                category: Category::OfRow,
                attributes: &[],
            },
            Self {
                view: "graph_launches",
                keys: THREAD,
                subject: Subject::Fixed("[Graph Execution]", Activity::GraphLaunches),
                category: Category::Fixed("hip_api"),
                attributes: &["graph_exec_id", "kernel_dispatch_count"],
            },
            Self {
                view: "kernels",
                keys: QUEUE,
                subject: Subject::Named(kernel_names, Activity::Kernels),
                category: Category::Fixed("kernel_dispatch"),
                attributes: GRAPH_NODE,
            },
            Self {
                view: "hip_events",
                keys: QUEUE,
                subject: Subject::Named(&["name"], Activity::HipEvents),
                category: Category::Fixed("hip_event"),
                attributes: &["hip_event_handle", "source_queue_id"],
            },
            Self {
                view: "memory_copies",
                keys: &["pid", "tid", "dst_agent_abs_index"],
                subject: Subject::Named(&["name"], Activity::Copies),
                category: Category::Fixed("memory_copy"),
                attributes: GRAPH_NODE,
            },
            Self {
                view: "memory_allocations",
                keys: &["pid", "tid", "agent_abs_index"],
                subject: Subject::Memory,
                category: Category::Fixed("memory_allocation"),
                attributes: &[],
            },
        ]
    }

    /// The columns that [`subject`](Self::subject) reads.
    pub fn subject_columns(&self) -> &'static [&'static str] {
        match self.subject {
            Subject::Named(columns, _) => columns,
            Subject::Fixed(..) => &[],
            Subject::Memory => &["type", "level"],
        }
    }

    /// The columns to scan.
    pub fn columns(&self) -> Vec<&'static str> {
        let category: &[&str] = if matches!(self.category, Category::OfRow) { &["category"] } else { &[] };
        [&["start", "end"], self.keys, self.subject_columns(), category, self.attributes].concat()
    }
}
