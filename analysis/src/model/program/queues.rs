//! Follows which queue each stream is on. The runtime may move an idle stream to another.

use super::Order;
use super::streams::{place_of_call, work_of};
use crate::ids::*;
use crate::model::records::{Packet, Records};

/// The queue of each stream, at one point in the [`Order`].
///
/// A barrier without a row is on the queue that its stream used last, or else uses first.
#[derive(Clone)]
pub struct StreamQueues(Vec<Option<QueueId>>);

impl StreamQueues {
    pub fn at_start(records: &Records, order: &Order, streams: usize) -> Self {
        let (mut first, mut unknown) = (vec![None; streams], streams);
        for (stream, queue) in order.iter().filter_map(|(call, packets)| own_queue(records, call, packets)) {
            if first[stream].is_none() && queue.is_some() {
                (first[stream], unknown) = (queue, unknown - 1);
            }
            if unknown == 0 {
                break;
            }
        }
        Self(first)
    }

    /// The queue on which the next submission would put a barrier. It has to be told of each, in order.
    #[inline]
    pub fn advance(
        &mut self,
        records: &Records,
        call: Option<CallId>,
        packets: &[Packet],
    ) -> Option<QueueId> {
        let (stream, queue) = own_queue(records, call, packets)?;
        self.0[stream] = queue.or(self.0[stream]);
        self.0[stream]
    }
}

#[inline]
fn own_queue(
    records: &Records,
    call: Option<CallId>,
    packets: &[Packet],
) -> Option<(StreamId, Option<QueueId>)> {
    match call {
        Some(call) => Some((
            records.calls[call].stream?,
            place_of_call(records, call, packets).and_then(|place| place.queue),
        )),
        None => work_of(packets).next().map(|work| (records.work[work].stream, records.place(work).queue)),
    }
}
