//! Views of GPU work: kernels, copies, allocations, graph launches and event barriers.

use super::common::*;
use super::{Expr, Source, View};
use crate::Kind::Text;
use crate::records::{GraphLaunch, HipEvent, KernelDispatch, MemoryAllocation, MemoryCopy, Record};

pub(super) fn views() -> Vec<View> {
    vec![
        View::rows("kernels", "one run of a kernel", [kernels()]),
        View::rows("memory_copies", "a copy by a DMA engine", [memory_copies()]),
        View::rows("memory_allocations", "an allocation or a free, scratch included", [memory_allocations()]),
        View::rows("scratch_memory", "an allocation or a free of scratch memory", [scratch_memory()]),
        View::rows("graph_launches", "a launch of a HIP graph", [graph_launches()]),
        View::rows("hip_events", "the barrier behind an event record or a wait", [hip_events()]),
    ]
}

/// A file from before schema 3.0.2 reads as it would after an upgrade: 0, for no graph.
fn graph_ids() -> [Named; 2] {
    ["graph_exec_id", "graph_node_id"].map(|name| (name, col(name).or_else(Expr::Integer(0))))
}

fn head(source: Source) -> Source {
    source.plain(&["id", "guid"]).column("category", category()).columns(owner()).columns(times())
}

fn kernels() -> Source {
    Source::of(KernelDispatch::TABLE)
        .plain(&["id", "guid"])
        .columns([("tid", os_tid()), ("category", category()), ("region", string("region_name_id"))])
        .column("name", symbol().column("display_name"))
        .columns([("nid", col("nid")), ("pid", os_pid())])
        .columns(agent_indexes())
        .linked(&symbol(), &["code_object_id"])
        .plain(&["kernel_id", "dispatch_id", "stream_id", "queue_id"])
        .columns(graph_ids())
        .columns([("queue", queue_name()), ("stream", stream_name())])
        .columns(times())
        .columns([
            ("grid_x", col("grid_size_x")),
            ("grid_y", col("grid_size_y")),
            ("grid_z", col("grid_size_z")),
        ])
        .column("workgroup_x", col("workgroup_size_x"))
        .column("workgroup_y", col("workgroup_size_y"))
        .column("workgroup_z", col("workgroup_size_z"))
        .columns([("lds_size", col("group_segment_size")), ("scratch_size", col("private_segment_size"))])
        .column("vgpr_count", symbol().column("arch_vgpr_count"))
        .linked(&symbol(), &["accum_vgpr_count", "sgpr_count"])
        .column("static_lds_size", symbol().column("group_segment_size"))
        .column("static_scratch_size", symbol().column("private_segment_size"))
        .plain(&["event_id"])
        .columns(correlation())
        .hidden("agent_id", col("agent_id"))
        .hidden("mangled_name", symbol().column("kernel_name"))
        .hidden("truncated_name", symbol().get(col("extdata").json("truncated_kernel_name", Text)))
}

fn memory_copies() -> Source {
    let destination =
        ["dst_agent_abs_index", "dst_agent_log_index", "dst_agent_type_index", "dst_agent_type"];
    let source = ["src_agent_abs_index", "src_agent_log_index", "src_agent_type_index", "src_agent_type"];
    head(Source::of(MemoryCopy::TABLE))
        .columns([("name", string("name_id")), ("region_name", string("region_name_id"))])
        .plain(&["stream_id", "queue_id"])
        .columns(graph_ids())
        .columns([("stream_name", stream_name()), ("queue_name", queue_name())])
        .plain(&["size"])
        .column("dst_device", agent("dst_agent_id").column("name"))
        .columns(agent_indexes_as("dst_agent_id", destination))
        .plain(&["dst_address"])
        .column("src_device", agent("src_agent_id").column("name"))
        .columns(agent_indexes_as("src_agent_id", source))
        .plain(&["src_address"])
        .columns(correlation())
        .hidden("dst_agent_id", col("dst_agent_id"))
        .hidden("src_agent_id", col("src_agent_id"))
        .hidden("event_id", col("event_id"))
}

fn memory_allocations() -> Source {
    head(Source::of(MemoryAllocation::TABLE))
        .plain(&["type", "level"])
        .column("agent_name", agent("agent_id").column("name"))
        .columns(agent_indexes())
        .plain(&["address", "size", "queue_id"])
        .column("queue_name", queue_name())
        .plain(&["stream_id"])
        .column("stream_name", stream_name())
        .columns(correlation())
        .hidden("agent_id", col("agent_id"))
}

fn scratch_memory() -> Source {
    Source::of(MemoryAllocation::TABLE)
        .filter(col("level").is("SCRATCH"))
        .plain(&["id", "guid", "nid"])
        .columns([
            ("pid", os_pid()),
            ("operation", col("type")),
            ("agent_name", agent("agent_id").column("name")),
        ])
        .columns(agent_indexes())
        .plain(&["queue_id"])
        .columns([("tid", os_tid()), ("alloc_flags", col("extdata").json("flags", Text))])
        .columns(times())
        .plain(&["size", "address"])
        .linked(&event(), &["correlation_id"])
        .columns(correlation())
        .columns([("category", category()), ("event_extdata", event().column("extdata"))])
        .hidden("agent_id", col("agent_id"))
}

fn graph_launches() -> Source {
    Source::of(GraphLaunch::TABLE)
        .plain(&["id", "guid"])
        .columns(owner())
        .plain(&["agent_id"])
        .columns(agent_indexes())
        .plain(&["queue_id"])
        .columns([("queue", queue_name()), ("name", Expr::Text("Graph Execution"))])
        .columns(times())
        .plain(&["graph_exec_id", "kernel_dispatch_count", "event_id"])
        .columns(correlation())
}

fn hip_events() -> Source {
    head(Source::of(HipEvent::TABLE))
        .column("name", string("name_id"))
        .plain(&["stream_id", "queue_id"])
        .columns([("stream_name", stream_name()), ("queue_name", queue_name())])
        .column("device", agent("agent_id").column("name"))
        .columns(agent_indexes())
        .plain(&["hip_event_handle", "source_queue_id"])
        .columns(correlation())
        .hidden("agent_id", col("agent_id"))
}
