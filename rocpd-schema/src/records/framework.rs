//! What a framework's own profiler records beside calls and GPU work.

use super::Record;
use crate::Table;
use crate::ids::*;

pub(super) const TABLES: &[&Table] = &[FrameworkOperator::TABLE, PythonFrame::TABLE, AllocatorEvent::TABLE];

record! {
    /// An operator, such as `aten::mm`.
    FrameworkOperator<'a> in "ext_operator" {
        id: i64,
        nid: NodeId,
        pid: ProcessId,
        tid: ThreadId,
        /// The operator that encloses it on its thread.
        parent_id: Option<i64>,
        start: Timestamp,
        end: Timestamp,
        name_id: StringId,
        /// A JSON array with the dimensions of each input.
        input_shapes: Option<&'a str>,
        /// A JSON array with the type of each input.
        input_types: Option<&'a str>,
        /// A backward operator has that of its forward one.
        sequence_number: Option<i64>,
        /// Above 0 on a backward operator. It is the framework's number for a thread, and no `tid`.
        forward_thread: Option<i64>,
        /// The `correlation_id` of the calls and the GPU work that the framework ascribes to it.
        external_id: Option<i64>,
    }
}

record! {
    /// One call of a Python function.
    PythonFrame in "ext_python_frame" {
        id: i64,
        nid: NodeId,
        pid: ProcessId,
        tid: ThreadId,
        /// The frame that called it.
        parent_id: Option<i64>,
        start: Timestamp,
        end: Timestamp,
        /// The function.
        name_id: StringId,
        /// A built-in function and a module have no file.
        file_name_id: Option<StringId>,
        line: Option<i64>,
    }
}

record! {
    /// A block that the framework's allocator handed out or took back.
    AllocatorEvent<'a> in "ext_allocator_event" {
        id: Option<i64>,
        nid: NodeId,
        pid: ProcessId,
        tid: ThreadId,
        timestamp: Timestamp,
        /// `CPU` or `GPU`.
        device_type: &'a str,
        /// The framework's number for the GPU, as in `cuda:0`.
        device: Option<i64>,
        address: Option<i64>,
        /// Below 0 for a block that was taken back.
        bytes: i64,
        /// The bytes in use on the device afterwards.
        total_allocated: Option<i64>,
        /// The bytes that the allocator holds on the device afterwards, in use or cached.
        total_reserved: Option<i64>,
    }
}
