//! The compact rows that lines become. Texts are numbers in the run's dictionary, `recording` is that
//! of the guid, and a field that a file leaves out is `NONE`. Rows sort by their fields.

use rocpd_schema::Recorder;
use rocpd_schema::ids::{CounterId, EventId, QueueId, StackId, StreamId, ThreadId};
use rocpd_schema::records::Event;

use super::agents::Agents;
use crate::import::Result;
use crate::import::dictionary::Dictionary;
use crate::import::sorter::{known, row};

row! {
    /// Anything but a dispatch or its counters. A call comes before the work that shares its correlation.
    Activity {
        recording,
        correlation,
        /// The [`Kind`](super::table::Kind) of its file.
        kind,
        position,
        start,
        end,
        /// The function, direction or operation.
        name,
        category,
        pid,
        tid,
        parent,
        agent,
        source_agent,
        queue,
        source_queue,
        stream,
        graph,
        graph_node,
        /// Bytes, or the kernels of a graph.
        amount,
        /// An address, or the handle of an event.
        address,
        /// The flags of scratch memory, or the units of a sample.
        note,
        /// The bits of a sample's value.
        value,
    }
}

row! {
    Dispatch {
        recording,
        /// With `tie`, what it shares with its counters.
        key,
        tie,
        /// Above 0 if it is what a counter's line repeats, which counts only where no kernel trace has it.
        is_repeated,
        position,
        dispatch_id,
        correlation,
        start,
        end,
        kernel_id,
        name,
        tid,
        agent,
        queue,
        stream,
        graph,
        graph_node,
        lds,
        scratch,
        vgprs,
        accum_vgprs,
        sgprs,
        workgroup_x,
        workgroup_y,
        workgroup_z,
        grid_x,
        grid_y,
        grid_z,
    }
}

row! {
    /// A counter's value for a dispatch. A streamed one has a `timestamp`.
    Reading { recording, key, tie, position, pass, counter, value, timestamp, }
}

/// A value as a field of a row. The bits of `NONE` are those of -0, so that is stored as 0.
pub(super) fn to_bits(value: Option<f64>) -> i64 {
    value.map_or(crate::import::sorter::NONE, |value| (value + 0.0).to_bits().cast_signed())
}

pub(super) fn from_bits(field: i64) -> Option<f64> {
    known(field).map(|bits| f64::from_bits(bits.cast_unsigned()))
}

/// The recording that is being written.
pub(super) struct Output<'a> {
    /// The `recording` of its rows.
    pub key: i64,
    pub texts: &'a Dictionary,
    pub agents: Agents,
    pub recorder: Recorder,
    pub last_counter: i64,
}

impl Output<'_> {
    /// AMD's views drop a row without a thread, so one that names none gets the main thread.
    pub fn thread(&mut self, tid: i64) -> Result<ThreadId> {
        Ok(self.recorder.thread(known(tid).unwrap_or(self.recorder.pid().0))?)
    }

    pub fn queue(&mut self, id: i64) -> Result<QueueId> {
        Ok(self.recorder.queue(QueueId(known(id).unwrap_or_default()))?)
    }

    pub fn stream(&mut self, id: i64) -> Result<StreamId> {
        Ok(self.recorder.stream(StreamId(known(id).unwrap_or_default()))?)
    }

    /// The event of something that the call `correlation` brought about.
    pub fn event(&mut self, category: &str, correlation: i64) -> Result<EventId> {
        let stack_id = known(correlation).map(StackId);
        Ok(self
            .recorder
            .event(category, Event { stack_id, parent_stack_id: stack_id, ..Event::default() })?)
    }

    pub fn new_counter(&mut self) -> CounterId {
        self.last_counter += 1;
        CounterId(self.last_counter)
    }
}
