//! What the agent reports. A record is stored as a tag byte and then its fields.
//!
//! *Definitions* describe the process and are never dropped. The rest is *activity*, which refers
//! to them by id. Agents go by the driver's node id.

use crate::wire::{Field, enums, structs, tagged};

/// Stands for no agent at all.
pub const NO_AGENT: u32 = u32::MAX;
/// Stands for a stream, rank or size that is not known or does not apply.
pub const ABSENT: u32 = u32::MAX;

enums! {
    /// The API that a function belongs to.
    Api {
        HipRuntime = "HIP_RUNTIME_API_EXT",
        HipCompiler = "HIP_COMPILER_API_EXT",
        HsaCore = "HSA_CORE_API",
        HsaAmd = "HSA_AMD_EXT_API",
        HsaImage = "HSA_IMAGE_EXT_API",
        MarkerControl = "MARKER_CONTROL_API",
    }

    /// How to read a value of a [`Call`]. Each takes one `u64` unless it says otherwise. The bits
    /// beyond a value's [width](Self::bytes) mean nothing.
    Format {
        /// There is no value.
        Nothing = "nothing",
        U8 = "u8",
        U16 = "u16",
        U32 = "u32",
        U64 = "u64",
        I32 = "i32",
        I64 = "i64",
        F32 = "f32",
        /// A pointer or a handle.
        Address = "address",
        /// A `hipMemcpyKind`.
        CopyKind = "copy kind",
        /// Two values: x with y above it, then z.
        Dimensions = "dimensions",
        /// A pointer to the next piece of the call's `text`.
        Text = "text",
    }

    /// What a [`Marker`] is.
    MarkerKind {
        Mark = "roctxMarkA",
        ThreadRange = "roctxThreadRangeA",
        ProcessRange = "roctxProcessRangeA",
    }

    /// What a barrier does for a HIP event.
    Role {
        Other = "OTHER",
        Record = "RECORD",
        Wait = "WAIT",
    }

    /// What completes a signal.
    ProducerKind {
        Unknown = "UNKNOWN",
        Dispatch = "DISPATCH",
        Barrier = "BARRIER",
        Copy = "COPY",
    }

    /// What happened to memory.
    MemoryOperation {
        Allocate = "ALLOC",
        Free = "FREE",
        Reclaim = "RECLAIM",
    }

    /// The kind of memory.
    MemoryLevel {
        Real = "REAL",
        Virtual = "VIRTUAL",
        Scratch = "SCRATCH",
    }

    /// The kind of an [`Agent`].
    AgentKind {
        Cpu = "CPU",
        Gpu = "GPU",
    }

    /// What a [`Pending`] is.
    PendingKind {
        Kernel = "kernel",
        Copy = "copy",
        Barrier = "barrier",
        Call = "call",
    }
}

structs! {
    /// A stretch of time, in nanoseconds since boot. GPU work without usable times has 0 for both.
    Span {
        start: u64,
        end: u64,
    }

    /// The call that some activity stems from.
    Origin {
        thread: u32,
        stack_id: u64,
        /// 0 for the null stream, and for work that HIP did not submit.
        stream: u32,
    }

    /// A place in a graph launch. Both are 0 outside one.
    GraphNode {
        exec: u32,
        /// Counts the launch's dispatches and copies from 0.
        node: u32,
    }

    /// Defines the process and its machine.
    Process<'a> {
        pid: u32,
        ppid: u32,
        start_ns: u64,
        init_ns: u64,
        command: &'a str,
        /// Each variable is `NAME=value` and a NUL.
        environment: &'a str,
        /// Empty outside a parallel job.
        rank: &'a str,
        machine_id: &'a str,
        /// The six fields of `uname`, each with a NUL.
        system: &'a str,
    }

    /// Defines a CPU or GPU.
    Agent<'a> {
        node: u32,
        /// Its place among the nodes that the process may open, and among those of its kind.
        logical_index: u32,
        type_index: u32,
        kind: AgentKind,
        name: &'a str,
        vendor: &'a str,
        product: &'a str,
        /// The driver's `name value` lines.
        properties: &'a str,
    }

    /// Defines a function in the spools of release 0.1. Its [`Parameter`]s follow.
    Function<'a> {
        id: u16,
        api: Api,
        name: &'a str,
        result: Format,
    }

    /// Defines a function of any API. Its [`Parameter`]s follow.
    Callable<'a> {
        id: u16,
        /// That of its regions, such as `RCCL_API`.
        category: &'a str,
        name: &'a str,
        result: Format,
    }

    /// Defines the next parameter of a function.
    Parameter<'a> {
        function: u16,
        name: &'a str,
        c_type: &'a str,
        format: Format,
        /// What the function writes through it.
        output: Format,
    }

    /// Defines code that was loaded.
    CodeObject<'a> {
        id: u32,
        agent: u32,
        uri: &'a str,
        load_base: u64,
        load_size: u64,
        load_delta: u64,
    }

    /// Defines a kernel.
    Kernel<'a> {
        id: u32,
        code_object: u32,
        symbol: &'a str,
        object: u64,
        entry_offset: u64,
        kernarg_size: u32,
        kernarg_alignment: u32,
        group_segment_size: u32,
        private_segment_size: u32,
        sgpr_count: u32,
        arch_vgpr_count: u32,
        accum_vgpr_count: u32,
    }

    /// Something that the user should know about the trace. It travels with the definitions.
    Notice<'a> {
        text: &'a str,
    }

    /// A call that has returned.
    Call<'a> {
        function: u16,
        thread: u32,
        stack_id: u64,
        parent_stack_id: u64,
        span: Span,
        /// `u64`s: the arguments, the result and, unless the call failed, the outputs.
        values: &'a [u8],
        /// What each argument of format [`Format::Text`] points at, with a NUL.
        text: &'a str,
    }

    /// A ROCTx mark, or the start of a range.
    Marker<'a> {
        kind: MarkerKind,
        thread: u32,
        stack_id: u64,
        parent_stack_id: u64,
        time_ns: u64,
        message: &'a str,
    }

    /// The end of a range. It comes after its [`Marker`], whichever thread ended it.
    RangeEnd {
        stack_id: u64,
        time_ns: u64,
    }

    /// A kernel that has run.
    Dispatch<'a> {
        id: u64,
        origin: Origin,
        agent: u32,
        queue: u32,
        kernel: u32,
        span: Span,
        workgroup: [u32; 3],
        grid: [u32; 3],
        private_segment_size: u32,
        group_segment_size: u32,
        graph: GraphNode,
        /// The innermost range that was pushed when it was submitted.
        label: &'a str,
    }

    /// A barrier packet that has passed.
    Barrier {
        id: u64,
        origin: Origin,
        agent: u32,
        queue: u32,
        packet_index: u64,
        /// 0 if the queue had none yet.
        previous_dispatch: u64,
        graph_exec: u32,
        role: Role,
        enqueue_ns: u64,
        span: Span,
    }

    /// Work that a barrier waited for.
    Dependency {
        barrier: u64,
        kind: ProducerKind,
        producer: u64,
    }

    /// The record of a HIP event, or a wait for one, with the times of its barrier.
    HipEvent {
        role: Role,
        origin: Origin,
        agent: u32,
        queue: u32,
        handle: u64,
        source_queue: u32,
        span: Span,
    }

    /// One end of a [`Transfer`].
    Endpoint {
        agent: u32,
        kind: AgentKind,
        address: u64,
    }

    /// An asynchronous copy that has finished.
    Transfer<'a> {
        id: u64,
        origin: Origin,
        source: Endpoint,
        destination: Endpoint,
        bytes: u64,
        span: Span,
        graph: GraphNode,
        label: &'a str,
    }

    /// An allocation or a free.
    Allocation {
        operation: MemoryOperation,
        level: MemoryLevel,
        origin: Origin,
        parent_stack_id: u64,
        agent: u32,
        /// Set for scratch only, as are the runtime's `flags`.
        queue: u32,
        flags: u32,
        address: u64,
        bytes: u64,
        span: Span,
    }

    /// A call of `hipGraphLaunch`, once its work is done.
    GraphLaunch {
        origin: Origin,
        agent: u32,
        queue: u32,
        exec: u32,
        dispatches: u32,
        span: Span,
    }

    /// A stretch in which the agent held up a thread of the program.
    Stall<'a> {
        thread: u32,
        /// 0 if it concerns none.
        queue: u32,
        reason: &'a str,
        span: Span,
    }

    /// A dependency between two nodes of a graph, which are numbered as in [`GraphNode`].
    GraphEdge {
        exec: u32,
        from: u32,
        to: u32,
    }

    /// One rank's request for a collective, a send or a receive. Ranks may be [`ABSENT`].
    Collective<'a> {
        /// That of the call that launched its kernel, or 0.
        stack_id: u64,
        operation: &'a str,
        element_count: u64,
        /// Empty if it is not known, and `bytes` is then meaningless.
        element_type: &'a str,
        bytes: u64,
        root: u32,
        peer: u32,
        /// 0 if it is not known.
        communicator: u64,
        rank: u32,
        size: u32,
    }

    /// Work or a call that had not ended at `observed_ns`.
    Pending<'a> {
        /// See [`PendingKind::id`].
        id: u64,
        /// The id of its [`Kernel`] or [`Function`].
        definition: u32,
        /// The name of what has neither.
        name: &'a str,
        /// A call's stream may be [`ABSENT`].
        origin: Origin,
        /// 0 for a copy or a call.
        queue: u32,
        since_ns: u64,
        observed_ns: u64,
        /// `u64`s: the ids of what has to end first.
        waits_for: &'a [u8],
    }

    /// What has become of every [`Pending`] that was observed at `observed_ns`.
    PendingUpdate {
        observed_ns: u64,
        /// When they were all seen unchanged, or 0 if they no longer hold.
        confirmed_ns: u64,
    }

    /// Tells a file from another that takes its place.
    #[derive(Hash)]
    FileVersion {
        bytes: u64,
        modified_ns: u64,
    }

    /// Defines an executable or library that has frames.
    Module<'a> {
        id: u32,
        path: &'a str,
        version: FileVersion,
    }

    /// Defines a frame of compiled code. Frames of both kinds count from 1, in the order of their definitions.
    NativeFrame {
        id: u32,
        /// The frame that called it, or 0.
        parent: u32,
        /// 0 if its code has no file, and `offset` is then an address in the process.
        module: u32,
        /// The last byte of the call that it is in, as an address in the module's file.
        offset: u64,
    }

    /// Defines a frame of Python code.
    PythonFrame<'a> {
        id: u32,
        parent: u32,
        function: &'a str,
        file: &'a str,
        line: u32,
    }

    /// Where in the program a call was made.
    CallStack {
        stack_id: u64,
        /// The innermost.
        frame: u32,
    }
}

impl FileVersion {
    /// That of a file as it is now.
    pub fn of(file: &std::fs::Metadata) -> Self {
        let age = file.modified().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
        Self { bytes: file.len(), modified_ns: age.unwrap_or_default().as_nanos() as u64 }
    }
}

impl PendingKind {
    /// The id of a [`Pending`] of this kind, from the id of its row or, for a call, its stack id.
    pub fn id(self, row: u64) -> u64 {
        row * Self::ALL.len() as u64 + self as u64
    }

    /// The kind that an [`id`](Self::id) was made for.
    pub fn of(id: u64) -> Self {
        Self::ALL[id as usize % Self::ALL.len()]
    }
}

impl Format {
    /// The width of a value.
    #[inline]
    pub fn bytes(self) -> usize {
        match self {
            Self::Nothing => 0,
            Self::U8 => 1,
            Self::U16 => 2,
            Self::U32 | Self::I32 | Self::F32 | Self::CopyKind => 4,
            Self::U64 | Self::I64 | Self::Address | Self::Text => 8,
            Self::Dimensions => 12,
        }
    }
}

impl Transfer<'_> {
    /// The direction, as the database names it.
    pub fn direction(&self) -> &'static str {
        match (self.source.kind, self.destination.kind) {
            (AgentKind::Cpu, AgentKind::Cpu) => "MEMORY_COPY_HOST_TO_HOST",
            (AgentKind::Cpu, AgentKind::Gpu) => "MEMORY_COPY_HOST_TO_DEVICE",
            (AgentKind::Gpu, AgentKind::Cpu) => "MEMORY_COPY_DEVICE_TO_HOST",
            (AgentKind::Gpu, AgentKind::Gpu) => "MEMORY_COPY_DEVICE_TO_DEVICE",
        }
    }
}

tagged! {
    {
        1 Process<'a>,
        2 Agent<'a>,
        3 Function<'a>,
        4 Parameter<'a>,
        5 CodeObject<'a>,
        6 Kernel<'a>,
        7 Notice<'a>,
        8 Call<'a>,
        9 Marker<'a>,
        10 RangeEnd,
        11 Dispatch<'a>,
        12 Barrier,
        13 Dependency,
        14 HipEvent,
        15 Transfer<'a>,
        16 Allocation,
        17 GraphLaunch,
        18 Stall<'a>,
    }
    19 GraphEdge,
    20 Collective<'a>,
    21 Pending<'a>,
    22 PendingUpdate,
    23 Callable<'a>,
    24 Module<'a>,
    25 NativeFrame,
    26 PythonFrame<'a>,
    27 CallStack,
}
