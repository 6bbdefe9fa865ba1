//! A GPU as a discrete-event simulation. It shares no code with the analysis that it checks.
//!
//! A packet starts once it has reached the device and its predecessors have ended. Packets that fill
//! the GPU share it equally. Here A has 6 µs of work and B has 2, and both fill it:
//!
//! ```text
//! µs   0   2       6   8
//! A    ████▒▒▒▒▒▒▒▒████    2 alone, 2 at half speed, and 2 alone
//! B        ▒▒▒▒▒▒▒▒        2 at half speed
//! ```

use std::collections::{BTreeMap, VecDeque};

/// From the end of a packet to the start of one that waited for it.
const HANDOVER_NS: i64 = 1_500;

/// A packet's place in the order of submission.
pub type PacketId = usize;

/// What runs packets one after another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Engine {
    Queue(i64),
    Copier,
}

#[derive(Default)]
pub struct Packet {
    /// When it reaches the device.
    pub arrival: i64,
    /// The packets that it waits for, besides the one before it on its engine.
    pub after: Vec<PacketId>,
    /// The time that it has yet to run, if nothing competes with it.
    pub work_ns: f64,
    pub fills_gpu: bool,
    pub start: Option<i64>,
    pub end: Option<i64>,
    /// The packet whose end let it start. There is none if it started on arrival.
    pub released_by: Option<PacketId>,
}

#[derive(Default)]
pub struct Device {
    pub packets: Vec<Packet>,
    /// For each engine, the packets that have not ended, and the last that it was given.
    engines: BTreeMap<Engine, (VecDeque<PacketId>, Option<PacketId>)>,
    now: i64,
}

impl Device {
    pub fn submit(&mut self, engine: Engine, mut packet: Packet) -> PacketId {
        let (id, (pending, last)) = (self.packets.len(), self.engines.entry(engine).or_default());
        packet.after.extend(last.replace(id));
        pending.push_back(id);
        self.packets.push(packet);
        id
    }

    /// Runs every start and end up to `time`. Packets that are submitted later have to arrive after it.
    pub fn run_until(&mut self, time: i64) {
        loop {
            let heads: Vec<PacketId> =
                self.engines.values().filter_map(|(pending, _)| pending.front().copied()).collect();
            let sharers =
                heads.iter().map(|&id| &self.packets[id]).filter(|it| it.is_sharing()).count() as f64;
            let slowdown = |packet: &Packet| if packet.is_sharing() { sharers } else { 1.0 };
            let next_change = |&id: &PacketId| {
                let packet = &self.packets[id];
                let (at, released_by) = match packet.start {
                    Some(_) => (self.now + (packet.work_ns * slowdown(packet)).round().max(0.0) as i64, None),
                    None => self.release(packet)?,
                };
                Some((at, id, released_by))
            };
            let Some((at, id, released_by)) = heads.iter().filter_map(next_change).min() else { return };
            if at > time {
                return;
            }
            for &head in &heads {
                let packet = &mut self.packets[head];
                if packet.start.is_some() {
                    packet.work_ns -= (at - self.now) as f64 / slowdown(packet);
                }
            }
            self.now = at;
            let packet = &mut self.packets[id];
            if packet.start.is_none() {
                (packet.start, packet.released_by) = (Some(at), released_by);
            } else {
                packet.end = Some(at);
                self.engines
                    .values_mut()
                    .for_each(|(pending, _)| _ = pending.pop_front_if(|head| *head == id));
            }
        }
    }

    /// When `packet` starts and what releases it, once all that it waits for have ended.
    fn release(&self, packet: &Packet) -> Option<(i64, Option<PacketId>)> {
        packet.after.iter().try_fold((packet.arrival, None), |latest, &id| {
            Some(latest.max((self.packets[id].end? + HANDOVER_NS, Some(id))))
        })
    }
}

impl Packet {
    fn is_sharing(&self) -> bool {
        self.fills_gpu && self.start.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packets_that_fill_the_gpu_share_it_and_others_do_not() {
        for (fills_gpu, ends) in [(true, [8_000, 6_000, 10_500]), (false, [6_000, 4_000, 8_500])] {
            let mut device = Device::default();
            let packet = |arrival, work_ns| Packet { arrival, work_ns, fills_gpu, ..Packet::default() };
            let a = device.submit(Engine::Queue(1), packet(0, 6_000.0));
            device.submit(Engine::Queue(2), packet(2_000, 2_000.0));
            let follower =
                device.submit(Engine::Queue(2), Packet { after: vec![a], ..packet(2_000, 1_000.0) });
            device.run_until(i64::MAX);
            assert_eq!(device.packets.iter().map(|packet| packet.end.unwrap()).collect::<Vec<_>>(), ends);
            assert_eq!(device.packets[follower].released_by, Some(a));
        }
    }
}
