//! The order of submission. Whatever something waits for was submitted before it, so this is also
//! an order in which the graph can be built and walked.

use std::ops::Range;

use crate::ids::*;
use crate::model::records::{Call, Packet, Records};

/// Each call with the packets that it submitted, and each packet whose call is unknown on its own.
#[derive(Default)]
pub struct Order {
    /// Those whose call is unknown, and then those of each call.
    packets: Vec<Packet>,
    /// Where the packets of each call begin, and where the last one's end.
    bounds: Vec<u32>,
    /// The traced calls are in order already, and these go in between.
    undated: Vec<Undated>,
    traced_calls: usize,
}

/// A submission that has no traced call to date it.
struct Undated {
    time: i64,
    correlation: i64,
    call: Option<CallId>,
    packets: Range<u32>,
    /// How many traced calls come before it.
    place: u32,
}

impl Order {
    pub fn of(records: &Records, traced_calls: usize) -> Self {
        let (packets, bounds) = packets_by_call(records);
        let untraced = (traced_calls..records.calls.len()).map(|at| {
            let (&Call { start, correlation, .. }, packets) =
                (&records.calls[at], bounds[at]..bounds[at + 1]);
            Undated { time: start, correlation, call: Some(CallId::at(at)), packets, place: 0 }
        });
        let mut undated: Vec<Undated> =
            (0..bounds[0]).map(|at| Undated::packet(records, &packets, at)).chain(untraced).collect();
        date(&mut undated, &records.calls[..traced_calls]);
        Self { packets, bounds, undated, traced_calls }
    }

    pub fn iter(&self) -> impl Iterator<Item = (Option<CallId>, &[Packet])> {
        let (mut traced, mut undated) = (0..self.traced_calls, self.undated.iter().peekable());
        std::iter::from_fn(move || {
            let (call, own) = match undated.next_if(|it| it.place as usize == traced.start) {
                Some(it) => (it.call, it.packets.clone()),
                None => {
                    traced.next().map(|at| (Some(CallId::at(at)), self.bounds[at]..self.bounds[at + 1]))?
                }
            };
            Some((call, &self.packets[own.start as usize..own.end as usize]))
        })
    }
}

/// The `packets` and the `bounds` of an [`Order`], by a counting sort.
fn packets_by_call(records: &Records) -> (Vec<Packet>, Vec<u32>) {
    let work = WorkId::all(records.work.len()).map(|id| (records.work[id].call, Packet::Work(id)));
    let barriers =
        BarrierId::all(records.barriers.len()).map(|id| (records.barriers[id].call, Packet::Barrier(id)));
    let all = work.chain(barriers).map(|(call, packet)| (call.map_or(0, |call| call.index() + 1), packet));

    let (mut ends, mut total) = (table_of(0_u32, records.calls.len() + 1), 0);
    all.clone().for_each(|(group, _)| ends[group] += 1);
    for count in &mut ends {
        total += std::mem::replace(count, total);
    }
    let mut packets = table_of(Packet::Work(WorkId::at(0)), total as usize);
    all.for_each(|(group, packet)| {
        packets[ends[group] as usize] = packet;
        ends[group] += 1;
    });

    // One call's packets go by their GPU times, so that a barrier follows what it waited for.
    let mut start = 0;
    for &end in &ends {
        packets[start..end as usize].sort_by_key(|&packet| (records.gpu_time(packet), packet));
        start = end as usize;
    }
    (packets, ends)
}

impl Undated {
    fn packet(records: &Records, packets: &[Packet], at: u32) -> Self {
        let packet = packets[at as usize];
        let (time, correlation) = match packet {
            // With no host times to fit in between, the GPU's own order serves best.
            _ if records.calls.is_empty() => (records.gpu_time(packet), 0),
            Packet::Work(work) => (submitted_by(records, work), records.work[work].correlation),
            Packet::Barrier(barrier) => {
                (records.barriers[barrier].enqueue, records.barriers[barrier].correlation)
            }
        };
        Self { time, correlation, call: None, packets: at..at + 1, place: 0 }
    }
}

/// Work that ran wholly within a synchronisation is taken to be what that waited for, and so came before it.
fn submitted_by(records: &Records, work: WorkId) -> i64 {
    let work = &records.work[work];
    let latest_call = records.calls[..records.calls.partition_point(|call| call.start <= work.start)].last();
    let sync =
        latest_call.filter(|call| records.apis[call.api].role.is_explicit_sync() && work.end <= call.end);
    sync.map_or(work.start, |call| call.start)
}

/// Correlation ids are handed out as calls begin, so nothing was submitted later than something
/// with a higher id began. It leaves `undated` sorted and placed by that bound.
fn date(undated: &mut [Undated], traced: &[Call]) {
    undated.sort_by_key(|it| it.correlation);
    let mut bound = i64::MAX;
    for it in undated.iter_mut().rev().take_while(|it| it.correlation > 0) {
        let next_call = traced.get(traced.partition_point(|call| call.correlation <= it.correlation));
        bound = bound.min(it.time).min(next_call.map_or(i64::MAX, |call| call.start));
        it.time = bound;
    }
    undated.sort_by_key(|it| it.time);
    for it in undated {
        it.place = traced.partition_point(|call| call.start < it.time) as u32;
    }
}

impl Records {
    /// When a kernel or copy began, or a barrier let what follows it go.
    #[inline]
    pub fn gpu_time(&self, packet: Packet) -> i64 {
        match packet {
            Packet::Work(work) => self.work[work].start,
            Packet::Barrier(barrier) => self.barriers[barrier].end,
        }
    }
}
