//! The order of submission. Whatever something waits for was submitted before it, so this is also
//! an order in which the graph can be built and walked.

use std::ops::Range;

use crate::ids::*;
use crate::model::records::{Packet, Records};

/// Each call with the packets that it submitted, and each packet whose call is unknown on its own.
#[derive(Default)]
pub struct Order {
    submissions: Vec<(Option<CallId>, Range<u32>)>,
    packets: Vec<Packet>,
}

/// A submission that has no traced call to date it.
struct Undated {
    time: i64,
    correlation: i64,
    call: Option<CallId>,
    packets: Range<u32>,
}

impl Order {
    pub fn of(records: &Records, traced_calls: usize) -> Self {
        // One call's packets go by their GPU times, so that a barrier follows what it waited for.
        let work = WorkId::all(records.work.len()).map(Packet::Work);
        let mut packets: Vec<Packet> =
            work.chain(BarrierId::all(records.barriers.len()).map(Packet::Barrier)).collect();
        let call_of = |packet: Packet| match packet {
            Packet::Work(work) => records.work[work].call,
            Packet::Barrier(barrier) => records.barriers[barrier].call,
        };
        packets.sort_by_key(|&packet| (call_of(packet), records.gpu_time(packet), packet));

        let mut taken = packets.partition_point(|&packet| call_of(packet).is_none()) as u32;
        let mut undated: Vec<Undated> = (0..taken).map(|at| Undated::packet(records, &packets, at)).collect();
        let mut submissions = Vec::with_capacity(records.calls.len() + undated.len());
        for call in CallId::all(records.calls.len()) {
            let own = packets[taken as usize..].iter().take_while(|&&packet| call_of(packet) == Some(call));
            let own = taken..taken + own.count() as u32;
            taken = own.end;
            if call.index() < traced_calls {
                submissions.push((Some(call), own));
            } else {
                let (time, correlation) = (records.calls[call].start, records.calls[call].correlation);
                undated.push(Undated { time, correlation, call: Some(call), packets: own });
            }
        }
        if !undated.is_empty() {
            date(&mut undated, records, traced_calls);
            let mut dated = std::mem::take(&mut submissions).into_iter().zip(&records.calls).peekable();
            for next in undated {
                submissions.extend(std::iter::from_fn(|| {
                    Some(dated.next_if(|(_, call)| call.start < next.time)?.0)
                }));
                submissions.push((next.call, next.packets));
            }
            submissions.extend(dated.map(|(submission, _)| submission));
        }
        Self { submissions, packets }
    }

    pub fn iter(&self) -> impl Iterator<Item = (Option<CallId>, &[Packet])> {
        (self.submissions.iter())
            .map(|(call, own)| (*call, &self.packets[own.start as usize..own.end as usize]))
    }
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
        Self { time, correlation, call: None, packets: at..at + 1 }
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
/// with a higher id began. It leaves `undated` sorted by that bound.
fn date(undated: &mut [Undated], records: &Records, traced_calls: usize) {
    let traced = &records.calls[..traced_calls];
    undated.sort_by_key(|it| it.correlation);
    let mut bound = i64::MAX;
    for it in undated.iter_mut().rev().take_while(|it| it.correlation > 0) {
        let next_call = traced.get(traced.partition_point(|call| call.correlation <= it.correlation));
        bound = bound.min(it.time).min(next_call.map_or(i64::MAX, |call| call.start));
        it.time = bound;
    }
    undated.sort_by_key(|it| it.time);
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
