//! The tables that grow as a program runs.

use crate::Json;
use crate::ids::*;

record! {
    /// What every kind of activity has in common. [`Writer::event`](crate::Writer::event) numbers these.
    Event<'a> in "rocpd_event" {
        id: EventId,
        category_id: Option<StringId>,
        stack_id: Option<StackId>,
        /// The enclosing call or range, or 0. GPU work repeats its own `stack_id` here.
        parent_stack_id: Option<StackId>,
        /// The program's own, external id: normally 0, and nothing to join on.
        correlation_id: Option<i64>,
        call_stack: Json<'a>,
        line_info: Json<'a>,
        /// Holds a marker's `message`.
        extdata: Json<'a>,
    }
}

record! {
    /// An argument of a call, as text.
    Arg<'a> in "rocpd_arg" {
        id: Option<i64>,
        event_id: EventId,
        position: i64,
        r#type: &'a str,
        name: &'a str,
        value: Option<&'a str>,
        extdata: Json<'a>,
    }
}

record! {
    /// A value of a counter. Its location is stored here in schemas 3.0.3 and 3.0.4 only.
    CounterValue<'a> in "rocpd_pmc_event" {
        id: Option<i64>,
        /// The event of the dispatch, region or sample that it was measured for.
        event_id: Option<EventId>,
        /// Set for streamed (SPM) values.
        sample_id: Option<SampleId>,
        pmc_id: CounterId,
        value: Option<f64>,
        xcc: Option<i64>,
        shader_engine: Option<i64>,
        instance: Option<i64>,
        extdata: Json<'a>,
    }
}

record! {
    /// An API call or a marker range on a host thread.
    Region<'a> in "rocpd_region" {
        id: Option<i64>,
        nid: NodeId,
        pid: ProcessId,
        tid: ThreadId,
        start: Timestamp,
        end: Timestamp,
        name_id: StringId,
        event_id: Option<EventId>,
        extdata: Json<'a>,
    }
}

record! {
    /// An instant: a mark, or the time of sampled values.
    Sample<'a> in "rocpd_sample" {
        id: Option<SampleId>,
        track_id: TrackId,
        timestamp: Timestamp,
        event_id: Option<EventId>,
        extdata: Json<'a>,
    }
}

record! {
    /// One run of a kernel. Grid sizes count work-items, not blocks.
    KernelDispatch<'a> in "rocpd_kernel_dispatch" {
        id: Option<i64>,
        nid: NodeId,
        pid: ProcessId,
        tid: Option<ThreadId>,
        agent_id: AgentId,
        kernel_id: KernelId,
        dispatch_id: i64,
        queue_id: QueueId,
        stream_id: StreamId,
        start: Timestamp,
        end: Timestamp,
        private_segment_size: Option<i64>,
        group_segment_size: Option<i64>,
        workgroup_size_x: i64,
        workgroup_size_y: i64,
        workgroup_size_z: i64,
        grid_size_x: i64,
        grid_size_y: i64,
        grid_size_z: i64,
        /// 0 unless a graph launched it.
        graph_exec_id: i64,
        graph_node_id: i64,
        /// The ROCTx label to rename it by, or the empty string. AMD's views drop a row without one.
        region_name_id: Option<StringId>,
        event_id: Option<EventId>,
        extdata: Json<'a>,
    }
}

record! {
    /// A copy by a DMA engine.
    MemoryCopy<'a> in "rocpd_memory_copy" {
        id: Option<i64>,
        nid: NodeId,
        pid: ProcessId,
        tid: Option<ThreadId>,
        start: Timestamp,
        end: Timestamp,
        /// The direction, such as `MEMORY_COPY_HOST_TO_DEVICE`.
        name_id: StringId,
        dst_agent_id: Option<AgentId>,
        dst_address: Option<i64>,
        src_agent_id: Option<AgentId>,
        src_address: Option<i64>,
        size: i64,
        queue_id: Option<QueueId>,
        stream_id: Option<StreamId>,
        graph_exec_id: i64,
        graph_node_id: i64,
        region_name_id: Option<StringId>,
        event_id: Option<EventId>,
        extdata: Json<'a>,
    }
}

record! {
    /// An allocation or a free.
    MemoryAllocation<'a> in "rocpd_memory_allocate" {
        id: Option<i64>,
        nid: NodeId,
        pid: ProcessId,
        tid: Option<ThreadId>,
        agent_id: Option<AgentId>,
        /// `ALLOC`, `FREE`, `REALLOC` or `RECLAIM`.
        r#type: Option<&'a str>,
        /// `REAL`, `VIRTUAL` or `SCRATCH`.
        level: Option<&'a str>,
        start: Timestamp,
        end: Timestamp,
        address: Option<i64>,
        size: i64,
        queue_id: Option<QueueId>,
        stream_id: Option<StreamId>,
        event_id: Option<EventId>,
        /// Holds the `flags` of a scratch allocation.
        extdata: Json<'a>,
    }
}

record! {
    /// A launch of a HIP graph, from schema 3.0.2 on.
    GraphLaunch<'a> in "rocpd_graph_launch" {
        id: Option<i64>,
        nid: NodeId,
        pid: ProcessId,
        tid: Option<ThreadId>,
        agent_id: Option<AgentId>,
        queue_id: Option<QueueId>,
        start: Timestamp,
        end: Timestamp,
        graph_exec_id: i64,
        kernel_dispatch_count: i64,
        event_id: Option<EventId>,
        extdata: Json<'a>,
    }
}

record! {
    /// The barrier behind an event record or a wait, from schema 3.0.4 on.
    HipEvent<'a> in "rocpd_hip_event" {
        id: Option<i64>,
        nid: NodeId,
        pid: ProcessId,
        tid: Option<ThreadId>,
        start: Timestamp,
        end: Timestamp,
        /// `HIP_EVENT_RECORD` or `HIP_EVENT_WAIT`.
        name_id: StringId,
        agent_id: Option<AgentId>,
        queue_id: Option<QueueId>,
        stream_id: Option<StreamId>,
        hip_event_handle: i64,
        /// The queue on which the event was last recorded.
        source_queue_id: Option<QueueId>,
        event_id: Option<EventId>,
        extdata: Json<'a>,
    }
}
