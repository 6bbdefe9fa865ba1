//! The columns of each trace file, and the view columns that they are made from.

use std::collections::HashSet;
use std::fmt::Write;

use rocpd_query::{Trace, Value};
use rocpd_schema::records::{Counter, KernelDispatch, Record};

use super::CsvOptions;
use super::layout::{Files, Layout, text};
use crate::{AgentIndex, Result};

const TIMES: &[(&str, &str)] = &[("start_timestamp", "start"), ("end_timestamp", "end")];
const PROCESS: (&str, &str) = ("process_id", "pid");
const THREAD: (&str, &str) = ("thread_id", "tid");
const CORRELATION: (&str, &str) = ("correlation_id", "stack_id");
const PARENT: (&str, &str) = ("parent_correlation_id", "parent_stack_id");
const REGISTERS: &[&str] = &["vgpr_count", "accum_vgpr_count", "sgpr_count"];

pub fn layouts(trace: &Trace, options: &CsvOptions) -> Result<Vec<Layout>> {
    let has_graphs = trace.recordings().any(|recording| {
        recording.stored(KernelDispatch::TABLE).is_some_and(|table| table.has("graph_exec_id"))
    });
    let graph_ids: &[&str] = if has_graphs { &["graph_exec_id", "graph_node_id"] } else { &[] };
    let index = options.naming.agent_index;
    let with_extras = |layout: Layout, extras: &[(&str, &str)]| {
        layout.when(options.extra_columns, |layout| layout.renamed(extras))
    };
    let mut layouts = vec![
        with_extras(kernels(options, graph_ids), &[PROCESS, ("mangled_name", "mangled_name")]),
        with_extras(regions(options.split_regions), &[("duration", "duration"), PARENT]),
        with_extras(
            copies(index, graph_ids),
            &[("bytes", "size"), PROCESS, THREAD, ("duration", "duration")],
        ),
        with_extras(allocations(index, options.layout_2025), &[PROCESS, THREAD]),
        with_extras(scratch(index), &[("allocation_size", "size"), PROCESS]),
        counters(index),
        streamed_counters(trace, index),
        with_extras(graph_launches(index), &[PROCESS]),
        with_extras(hip_events(index), &[PROCESS]),
        samples(index),
    ];
    for table in &options.tables {
        let schema = trace.scan(table).schema()?;
        let names: Vec<&str> = schema.fields().iter().map(|field| field.name().as_str()).collect();
        layouts.push(Layout::new(table, table).plain(&names));
    }
    Ok(layouts)
}

fn kernels(options: &CsvOptions, graph_ids: &[&str]) -> Layout {
    let label_or_name = |values: &[Value<'_>], out: &mut String| {
        out.extend(values.iter().filter_map(|&value| text(value)).find(|name| !name.is_empty()));
    };
    Layout::new("kernel_trace", "kernels")
        .kind("KERNEL_DISPATCH")
        .agent("agent_id", "", options.naming.agent_index)
        .plain(&["queue_id", "stream_id"])
        .plain(graph_ids)
        .renamed(&[THREAD])
        .plain(&["dispatch_id", "kernel_id"])
        .when(options.naming.kernel_rename, |layout| {
            layout.spelled("kernel_name", &["region", "name"], label_or_name)
        })
        .when(!options.naming.kernel_rename, |layout| layout.renamed(&[("kernel_name", "name")]))
        .renamed(&[CORRELATION])
        .renamed(TIMES)
        .when(!options.layout_2025, |layout| layout.plain(&["duration"]))
        .renamed(&[("lds_block_size", "lds_size")])
        .plain(&["scratch_size"])
        .plain(REGISTERS)
        .renamed(&[("workgroup_size_x", "workgroup_x"), ("workgroup_size_y", "workgroup_y")])
        .renamed(&[("workgroup_size_z", "workgroup_z"), ("grid_size_x", "grid_x")])
        .renamed(&[("grid_size_y", "grid_y"), ("grid_size_z", "grid_z")])
}

fn regions(split: bool) -> Layout {
    Layout::new("regions_trace", "regions")
        .when(split, |layout| Layout { files: Files::PerApi, ..layout })
        .plain(&["guid"])
        .renamed(&[("domain", "category"), ("function", "label"), PROCESS, THREAD, CORRELATION])
        .renamed(TIMES)
}

fn copies(index: AgentIndex, graph_ids: &[&str]) -> Layout {
    Layout::new("memory_copy_trace", "memory_copies")
        .kind("MEMORY_COPY")
        .renamed(&[("direction", "name")])
        .plain(&["stream_id"])
        .plain(graph_ids)
        .agent("source_agent_id", "src_", index)
        .agent("destination_agent_id", "dst_", index)
        .renamed(&[CORRELATION])
        .renamed(TIMES)
}

fn allocations(index: AgentIndex, ignores_level: bool) -> Layout {
    let operation = move |values: &[Value<'_>], out: &mut String| {
        let memory = match text(values[0]) {
            _ if ignores_level => "MEMORY_ALLOCATION_",
            Some("REAL") => "MEMORY_ALLOCATION_",
            Some("VIRTUAL") => "MEMORY_ALLOCATION_VMEM_",
            Some("SCRATCH") => "SCRATCH_MEMORY_",
            _ => return,
        };
        match text(values[1]) {
            Some("ALLOC") => out.extend([memory, "ALLOCATE"]),
            Some("FREE") => out.extend([memory, "FREE"]),
            _ => {}
        }
    };
    let address = |values: &[Value<'_>], out: &mut String| {
        let address = if let Value::Integer(address) = values[0] { address } else { 0 };
        let _ = write!(out, "0x{address:016X}");
    };
    Layout::new("memory_allocation_trace", "memory_allocations")
        .kind("MEMORY_ALLOCATION")
        .spelled("operation", &["level", "type"], operation)
        .agent("agent_id", "", index)
        .renamed(&[("allocation_size", "size")])
        .spelled("address", &["address"], address)
        .renamed(&[CORRELATION])
        .renamed(TIMES)
}

fn scratch(index: AgentIndex) -> Layout {
    let operation = |values: &[Value<'_>], out: &mut String| {
        out.extend(text(values[0]).into_iter().flat_map(|operation| ["SCRATCH_MEMORY_", operation]));
    };
    Layout::new("scratch_memory_trace", "scratch_memory")
        .kind("SCRATCH_MEMORY")
        .spelled("operation", &["operation"], operation)
        .agent("agent_id", "", index)
        .plain(&["queue_id"])
        .renamed(&[THREAD])
        .plain(&["alloc_flags"])
        .renamed(TIMES)
}

fn with_dispatch(layout: Layout, index: AgentIndex) -> Layout {
    layout
        .plain(&["guid"])
        .renamed(&[CORRELATION])
        .plain(&["dispatch_id"])
        .agent("agent_id", "", index)
        .plain(&["queue_id"])
        .renamed(&[PROCESS, THREAD])
        .plain(&["grid_size", "kernel_id", "kernel_name", "workgroup_size", "lds_block_size", "scratch_size"])
        .plain(REGISTERS)
}

fn counters(index: AgentIndex) -> Layout {
    with_dispatch(Layout::new("counter_collection_trace", "counters_collection"), index)
        .plain(&["counter_name"])
        .renamed(&[("counter_value", "value")])
        .renamed(TIMES)
}

fn streamed_counters(trace: &Trace, index: AgentIndex) -> Layout {
    const INPUTS: [&str; 7] =
        ["guid", "counter_name", "xcc", "instance", "shader_engine", "shader_array", "wgp"];
    /// The parts of a location, each with its place in `INPUTS`.
    const COARSE: &[(&str, usize)] = &[("[XCC: ", 2), (", SE: ", 4), (", Instance: ", 3)];
    const FINE: &[(&str, usize)] =
        &[("[XCC: ", 2), (", Instance: ", 3), (", SE: ", 4), (", SA: ", 5), (", WGP: ", 6)];
    let finely_located: HashSet<String> = (trace.recordings())
        .filter(|recording| recording.stored(Counter::TABLE).is_some_and(|table| table.has("wgp")))
        .map(|recording| recording.guid.clone())
        .collect();
    let located_name = move |values: &[Value<'_>], out: &mut String| {
        out.extend(text(values[1]));
        let is_fine = text(values[0]).is_some_and(|guid| finely_located.contains(guid));
        for &(label, input) in if is_fine { FINE } else { COARSE } {
            out.push_str(label);
            if let Value::Integer(number) = values[input] {
                out.push_str(itoa::Buffer::new().format(number));
            }
        }
        out.push(']');
    };
    with_dispatch(Layout::new("spm_counter_collection_trace", "spm_counters"), index)
        .spelled("counter_name", &INPUTS, located_name)
        .renamed(&[("counter_value", "value")])
        .plain(&["timestamp"])
}

fn graph_launches(index: AgentIndex) -> Layout {
    Layout::new("graph_launch_trace", "graph_launches")
        .kind("Graph Launch")
        .agent("agent_id", "", index)
        .plain(&["queue_id"])
        .renamed(&[THREAD, CORRELATION])
        .renamed(TIMES)
        .plain(&["duration", "graph_exec_id", "kernel_dispatch_count"])
}

fn hip_events(index: AgentIndex) -> Layout {
    Layout::new("hip_event_trace", "hip_events")
        .kind("HIP_EVENT")
        .renamed(&[("operation", "name")])
        .agent("agent_id", "", index)
        .plain(&["queue_id", "stream_id"])
        .renamed(&[THREAD, ("event_handle", "hip_event_handle")])
        .plain(&["source_queue_id"])
        .renamed(&[CORRELATION])
        .renamed(TIMES)
        .plain(&["duration"])
}

fn samples(index: AgentIndex) -> Layout {
    Layout::new("samples_trace", "sample_values")
        .plain(&["guid"])
        .renamed(&[("domain", "category"), ("name", "name"), PROCESS, THREAD, CORRELATION])
        .plain(&["timestamp"])
        .agent("agent_id", "", index)
        .plain(&["value", "units"])
}
