//! Views of what ran, and on what.

use super::common::*;
use super::{Link, Source, View};
use crate::Kind::{Integer, Text};
use crate::records::{Agent, CodeObject, KernelSymbol, Node, Process, Record, Thread};

pub(super) fn views() -> Vec<View> {
    vec![
        View::rows("processes", "a traced process", [processes()]),
        View::rows("threads", "a thread", [threads()]),
        View::rows("agents", "a CPU, GPU or network card, as one process saw it", [agents()]),
        View::rows("code_objects", "GPU code that was loaded", [code_objects()]),
        View::rows("kernel_symbols", "a kernel in a code object", [kernel_symbols()]),
    ]
}

fn node() -> Link {
    Link::by_id(col("nid"), Node::TABLE)
}

fn on_node(source: Source) -> Source {
    source
        .plain(&["nid"])
        .linked(&node(), &["machine_id", "system_name", "hostname"])
        .column("system_release", node().column("release"))
        .column("system_version", node().column("version"))
        .plain(&["guid"])
}

fn processes() -> Source {
    on_node(Source::of(Process::TABLE))
        .plain(&["ppid", "pid", "init", "start", "end", "fini", "command"])
        .hidden("environment", col("environment"))
        .hidden("output_file", col("extdata").json("output_file", Text))
}

fn threads() -> Source {
    on_node(Source::of(Thread::TABLE))
        .column("ppid", process().column("ppid").or_else(col("ppid")))
        .column("pid", os_pid())
        .plain(&["tid", "start", "end", "name"])
}

fn agents() -> Source {
    Source::of(Agent::TABLE)
        .plain(&["id", "guid", "nid"])
        .column("pid", os_pid())
        .linked(&node(), &["hostname"])
        .plain(&["type", "absolute_index", "logical_index", "type_index", "uuid"])
        .plain(&["name", "model_name", "vendor_name", "product_name", "user_name", "extdata"])
        .hidden("cu_count", col("extdata").json("cu_count", crate::Kind::Integer))
}

fn code_objects() -> Source {
    Source::of(CodeObject::TABLE)
        .plain(&["id", "guid", "nid"])
        .column("pid", os_pid())
        .column("agent_abs_index", agent("agent_id").column("absolute_index"))
        .plain(&["uri", "load_base", "load_size", "load_delta"])
        .column("storage_type_str", col("storage_type"))
        .column("code_object_size", col("extdata").json("size", Integer))
        .columns(
            ["storage_type", "memory_base", "memory_size"]
                .map(|key| (key, col("extdata").json(key, Integer))),
        )
}

fn kernel_symbols() -> Source {
    let names = ["formatted_kernel_name", "demangled_kernel_name", "truncated_kernel_name"];
    Source::of(KernelSymbol::TABLE)
        .plain(&["id", "guid", "nid"])
        .column("pid", os_pid())
        .plain(&["code_object_id", "kernel_name", "display_name", "kernel_object"])
        .plain(&[
            "kernarg_segment_size",
            "kernarg_segment_alignment",
            "group_segment_size",
            "private_segment_size",
        ])
        .plain(&["sgpr_count", "arch_vgpr_count", "accum_vgpr_count"])
        .column("kernel_symbol_size", col("extdata").json("size", Integer))
        .columns(
            ["kernel_id", "kernel_code_entry_byte_offset"]
                .map(|key| (key, col("extdata").json(key, Integer))),
        )
        .columns(names.map(|key| (key, col("extdata").json(key, Text))))
        .column("kernel_address", col("extdata").json("kernel_address.handle", Integer))
}
