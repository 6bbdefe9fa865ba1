//! The tables that describe a run: who ran, on what, with which code.

use super::Record;
use crate::ids::*;
use crate::{Column, Json, Kind, Table, Value};

/// A fact about the recording, such as its `schema_version`. The one table without a `guid`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Metadata<'a> {
    /// The fact's name.
    pub tag: &'a str,
    /// Its value.
    pub value: &'a str,
}

impl Record for Metadata<'_> {
    const TABLE: &'static Table = &Table {
        name: "rocpd_metadata",
        columns: &[
            Column { name: "id", kind: Kind::Integer },
            Column { name: "tag", kind: Kind::Text },
            Column { name: "value", kind: Kind::Text },
        ],
    };

    fn for_each_value(&self, visit: impl FnMut(Value<'_>)) {
        [Value::Null, Value::Text(self.tag), Value::Text(self.value)].into_iter().for_each(visit);
    }
}

record! {
    /// A name that other rows refer to. [`Writer::string`](crate::Writer::string) makes these.
    InternedString<'a> in "rocpd_string" {
        id: StringId,
        string: &'a str,
    }
}

record! {
    /// A machine.
    Node<'a> in "rocpd_info_node" {
        id: NodeId,
        hash: i64,
        machine_id: &'a str,
        system_name: Option<&'a str>,
        hostname: Option<&'a str>,
        release: Option<&'a str>,
        version: Option<&'a str>,
        hardware_name: Option<&'a str>,
        domain_name: Option<&'a str>,
    }
}

record! {
    /// A process.
    Process<'a> in "rocpd_info_process" {
        id: ProcessId,
        nid: NodeId,
        ppid: Option<i64>,
        /// The operating system's id.
        pid: i64,
        /// When tracing began.
        init: Option<Timestamp>,
        /// When tracing ended.
        fini: Option<Timestamp>,
        start: Option<Timestamp>,
        end: Option<Timestamp>,
        command: Option<&'a str>,
        /// An object from variable name to value.
        environment: Json<'a>,
        /// The tracer's output settings, such as `output_file`.
        extdata: Json<'a>,
    }
}

record! {
    /// A thread.
    Thread<'a> in "rocpd_info_thread" {
        id: ThreadId,
        nid: NodeId,
        ppid: Option<i64>,
        pid: ProcessId,
        /// The operating system's id.
        tid: i64,
        name: Option<&'a str>,
        start: Option<Timestamp>,
        end: Option<Timestamp>,
        extdata: Json<'a>,
    }
}

record! {
    /// A CPU, GPU or network card.
    Agent<'a> in "rocpd_info_agent" {
        id: AgentId,
        nid: NodeId,
        pid: ProcessId,
        /// `CPU`, `GPU` or `NIC`.
        r#type: Option<&'a str>,
        /// The driver's node id.
        absolute_index: Option<i64>,
        /// Its place among the agents that the process could see.
        logical_index: Option<i64>,
        /// Its place among those of its type.
        type_index: Option<i64>,
        /// The PCI device id, despite the name.
        uuid: Option<i64>,
        name: Option<&'a str>,
        model_name: Option<&'a str>,
        vendor_name: Option<&'a str>,
        product_name: Option<&'a str>,
        user_name: Option<&'a str>,
        /// The driver's properties, which `agent_info.csv` lists.
        extdata: Json<'a>,
    }
}

record! {
    /// A hardware queue. Id 0 stands for none in particular.
    Queue<'a> in "rocpd_info_queue" {
        id: QueueId,
        nid: NodeId,
        pid: ProcessId,
        name: Option<&'a str>,
        extdata: Json<'a>,
    }
}

record! {
    /// A HIP stream. Id 0 is the null stream.
    Stream<'a> in "rocpd_info_stream" {
        id: StreamId,
        nid: NodeId,
        pid: ProcessId,
        name: Option<&'a str>,
        extdata: Json<'a>,
    }
}

record! {
    /// A hardware counter or a sampled metric. Its location is stored here from schema 3.0.5 on.
    Counter<'a> in "rocpd_info_pmc" {
        id: CounterId,
        nid: NodeId,
        pid: ProcessId,
        agent_id: Option<AgentId>,
        target_arch: Option<&'a str>,
        event_code: Option<i64>,
        instance_id: Option<i64>,
        name: &'a str,
        symbol: &'a str,
        description: Option<&'a str>,
        long_description: Option<&'a str>,
        component: Option<&'a str>,
        units: Option<&'a str>,
        /// `ABS`, `ACCUM` or `RELATIVE`.
        value_type: Option<&'a str>,
        block: Option<&'a str>,
        expression: Option<&'a str>,
        is_constant: Option<i64>,
        is_derived: Option<i64>,
        spm_support: Option<i64>,
        xcc: Option<i64>,
        shader_engine: Option<i64>,
        shader_array: Option<i64>,
        wgp: Option<i64>,
        instance: Option<i64>,
        extdata: Json<'a>,
    }
}

record! {
    /// GPU code that was loaded.
    CodeObject<'a> in "rocpd_info_code_object" {
        id: CodeObjectId,
        nid: NodeId,
        pid: ProcessId,
        agent_id: Option<AgentId>,
        uri: Option<&'a str>,
        load_base: Option<i64>,
        load_size: Option<i64>,
        load_delta: Option<i64>,
        /// `FILE` or `MEMORY`.
        storage_type: Option<&'a str>,
        extdata: Json<'a>,
    }
}

record! {
    /// A kernel in a code object.
    KernelSymbol<'a> in "rocpd_info_kernel_symbol" {
        id: KernelId,
        nid: NodeId,
        pid: ProcessId,
        code_object_id: CodeObjectId,
        /// Mangled, and ending in `.kd`.
        kernel_name: Option<&'a str>,
        display_name: Option<&'a str>,
        kernel_object: Option<i64>,
        kernarg_segment_size: Option<i64>,
        kernarg_segment_alignment: Option<i64>,
        group_segment_size: Option<i64>,
        private_segment_size: Option<i64>,
        sgpr_count: Option<i64>,
        arch_vgpr_count: Option<i64>,
        accum_vgpr_count: Option<i64>,
        /// Holds `truncated_kernel_name`, `demangled_kernel_name` and `formatted_kernel_name`.
        extdata: Json<'a>,
    }
}

record! {
    /// A named series of samples.
    Track<'a> in "rocpd_track" {
        id: TrackId,
        nid: NodeId,
        pid: Option<ProcessId>,
        tid: Option<ThreadId>,
        name_id: Option<StringId>,
        extdata: Json<'a>,
    }
}
