//! The compact rows that events become. Texts are numbers in the file's dictionary, times are the
//! file's own in nanoseconds, and a field that the file leaves out is `NONE`.
//!
//! Rows sort by their fields. `rank` is the one that a fused file gives each event. `negated_end` puts
//! the outer of two intervals first, and `position` in the file settles it if they are equal.

use crate::import::Result;
use crate::import::sorter::{Sorted, Sorter, row};

row! {
    /// The stream and the event that a call recorded or waited for.
    Link {
        rank,
        correlation,
        /// A [`Source`].
        source,
        device,
        stream,
        /// The runtime's number for the event, which each new record takes over.
        event_id,
        /// The correlation of the record.
        record,
    }
}

/// What a [`Link`] was learnt from. The first of a call's links counts.
pub(super) enum Source {
    RecordRow,
    WaitRow,
    /// The row of a later wait, which names the record's call and stream, but not its device.
    Waiter,
}

row! {
    Call {
        rank,
        correlation,
        start,
        negated_end,
        tid,
        name,
        external_id,
        grid,
        block,
        shared_memory,
        bytes,
        source,
        destination,
    }
}

row! {
    /// A kernel, a fill or a copy.
    Work {
        rank,
        correlation,
        start,
        end,
        name,
        /// An index into [`DIRECTIONS`] for a copy.
        direction,
        device,
        stream,
        external_id,
        grid,
        block,
        registers,
        shared_memory,
        bytes,
        graph,
        graph_node,
        collective,
    }
}

/// How the file spells the direction of a copy, and how rocpd does. The last is for all others.
pub(super) const DIRECTIONS: [(&str, &str); 6] = [
    ("HtoD", "MEMORY_COPY_HOST_TO_DEVICE"),
    ("DtoH", "MEMORY_COPY_DEVICE_TO_HOST"),
    ("DtoD", "MEMORY_COPY_DEVICE_TO_DEVICE"),
    ("PtoP", "MEMORY_COPY_DEVICE_TO_DEVICE"),
    ("HtoH", "MEMORY_COPY_HOST_TO_HOST"),
    ("", "MEMORY_COPY_NONE"),
];

row! {
    /// A range, the profiler's overhead, or a call that has been joined with its link.
    Region {
        rank,
        start,
        negated_end,
        /// A [`RegionKind`].
        kind,
        position,
        tid,
        name,
        external_id,
        correlation,
        stream_id,
        event,
        bytes,
    }
}

pub(super) enum RegionKind {
    Range,
    Call,
    Overhead,
}

row! {
    Operator { rank, start, negated_end, position, tid, name, shapes, types, sequence_number, forward_thread, external_id, }
}

row! {
    Frame { rank, start, negated_end, position, tid, name, }
}

row! {
    Allocation { rank, time, position, tid, device_type, device, address, bytes, total_allocated, total_reserved, }
}

#[derive(Default)]
pub(super) struct Rows {
    pub links: Sorter<Link>,
    pub calls: Sorter<Call>,
    pub work: Sorter<Work>,
    pub regions: Sorter<Region>,
    pub operators: Sorter<Operator>,
    pub frames: Sorter<Frame>,
    pub allocations: Sorter<Allocation>,
}

pub(super) struct SortedRows {
    pub links: Sorted<Link>,
    pub calls: Sorted<Call>,
    pub work: Sorted<Work>,
    pub regions: Sorted<Region>,
    pub operators: Sorted<Operator>,
    pub frames: Sorted<Frame>,
    pub allocations: Sorted<Allocation>,
}

impl Rows {
    pub fn sort(self) -> Result<SortedRows> {
        Ok(SortedRows {
            links: self.links.finish()?,
            calls: self.calls.finish()?,
            work: self.work.finish()?,
            regions: self.regions.finish()?,
            operators: self.operators.finish()?,
            frames: self.frames.finish()?,
            allocations: self.allocations.finish()?,
        })
    }
}
