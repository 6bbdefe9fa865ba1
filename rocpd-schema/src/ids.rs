//! Ids and times, each a type of its own so that a queue cannot pass for a stream.
//!
//! An id is unique within its recording only.

use crate::value::{Field, Kind, Value};

macro_rules! newtypes {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub i64);

        impl Field for $name {
            const KIND: Kind = Kind::Integer;

            fn value(&self) -> Value<'_> {
                Value::Integer(self.0)
            }
        }
    )*};
}

newtypes! {
    /// Nanoseconds since boot, on the clock that host and GPU records share.
    Timestamp,
    /// The profiler's correlation id, which a call shares with the GPU work that it submits.
    StackId,
    /// A row of `rocpd_string`.
    StringId,
    /// A row of `rocpd_info_node`.
    NodeId,
    /// A row of `rocpd_info_process`.
    ProcessId,
    /// A row of `rocpd_info_thread`.
    ThreadId,
    /// A row of `rocpd_info_agent`.
    AgentId,
    /// A row of `rocpd_info_queue`.
    QueueId,
    /// A row of `rocpd_info_stream`.
    StreamId,
    /// A row of `rocpd_info_pmc`.
    CounterId,
    /// A row of `rocpd_info_code_object`.
    CodeObjectId,
    /// A row of `rocpd_info_kernel_symbol`.
    KernelId,
    /// A row of `rocpd_track`.
    TrackId,
    /// A row of `rocpd_event`.
    EventId,
    /// A row of `rocpd_sample`.
    SampleId,
}
