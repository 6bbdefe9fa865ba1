//! The host thread of one step: it makes HIP calls, which put packets on the device.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Simulation;
use super::device::{Device, Engine, Packet, PacketId};
use super::program::{Action, EVENTS, Random};

/// From the end of a call to its packet's arrival on the device.
const SUBMISSION_NS: i64 = 4_500;
/// From the end of the last packet to the return of a synchronisation.
const WAKE_NS: i64 = 7_000;
const BETWEEN_CALLS_NS: i64 = 400;
const BARRIER_NS: f64 = 1_800.0;
const UPLOAD_NS: f64 = 90_000.0;

/// A call that was made.
pub struct Call {
    pub action: Action,
    pub span: Range<i64>,
    /// What it put on the device. A wait for an event that has already happened puts nothing there.
    pub packet: Option<PacketId>,
    /// For a wait on another stream's event, the place of the record among the step's calls.
    pub record: Option<usize>,
}

/// A step that has run to its end.
pub struct Step {
    pub calls: Vec<Call>,
    /// The `hipDeviceSynchronize` that ends it.
    pub synchronisation: Range<i64>,
    pub packets: Vec<Packet>,
    /// The packets that set its length, the last one first.
    pub critical_packets: Vec<PacketId>,
}

pub fn run_step(actions: &[Action], start: i64, options: &Simulation, noise: &mut Random) -> Step {
    let (mut device, mut now, mut calls) = (Device::default(), start, Vec::<Call>::new());
    let mut stream_tails = BTreeMap::<i64, PacketId>::new();
    // For each event, its latest record's stream and place among the calls.
    let mut records = [None; EVENTS];
    for &action in actions {
        let (stream, call_ns, work_ns) = match action {
            Action::Compute { duration_ns } => {
                now += duration_ns;
                continue;
            }
            Action::Upload { stream } => (stream, 9_000.0, UPLOAD_NS),
            Action::Launch { stream, work_ns, .. } => (stream, 5_000.0, noise.around(work_ns, 0.03)),
            Action::Record { stream, .. } => (stream, 2_500.0, BARRIER_NS),
            Action::Wait { stream, .. } => (stream, 2_000.0, BARRIER_NS),
        };
        let span = now..now + noise.around(call_ns, 0.2) as i64;
        let mut packet = Packet { arrival: span.end + SUBMISSION_NS, work_ns, ..Packet::default() };
        packet.after.extend(stream_tails.get(&stream));
        let (mut engine, mut record) = (Some(Engine::Queue(options.queue_of(stream))), None);
        match action {
            Action::Upload { .. } => engine = Some(Engine::Copier),
            Action::Launch { .. } => packet.fills_gpu = options.fill_gpu,
            Action::Record { event, .. } => records[event] = Some((stream, calls.len())),
            Action::Wait { event, .. } => {
                record = records[event].filter(|&(source, _)| source != stream).map(|(_, place)| place);
                device.run_until(now);
                let signal = record.and_then(|place| calls[place].packet);
                let pending = signal.filter(|&signal| device.packets[signal].end.is_none());
                packet.after.extend(pending);
                engine = pending.and(engine);
            }
            Action::Compute { .. } => {}
        }
        let packet = engine.map(|engine| device.submit(engine, packet));
        stream_tails.extend(packet.map(|id| (stream, id)));
        now = span.end + BETWEEN_CALLS_NS;
        calls.push(Call { action, span, packet, record });
    }

    device.run_until(i64::MAX);
    let packets = device.packets;
    // A step ends in a launch, so the device always finishes after the host has begun to wait.
    let last = (0..packets.len()).max_by_key(|&id| packets[id].end);
    let end = last.and_then(|id| packets[id].end).unwrap_or(now) + WAKE_NS;
    let critical_packets = std::iter::successors(last, |&id| packets[id].released_by).collect();
    Step { calls, synchronisation: now..end, packets, critical_packets }
}
