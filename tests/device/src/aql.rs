//! The packet processor of a compute queue. It runs packets strictly in order.

use std::fs::File;
use std::io::Write;
use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::time::{Duration, Instant};

use crate::memory::Address;
use crate::queues::Queue;
use crate::{events, gpu_tick, kernels, setting};

const PACKET_BYTES: u64 = 64;

const VENDOR: u8 = 0;
const INVALID: u8 = 1;
const DISPATCH: u8 = 2;
const BARRIER_AND: u8 = 3;
const BARRIER_OR: u8 = 5;
const VENDOR_COMMAND_BUFFER: u8 = 1;
const VENDOR_BARRIER_VALUE: u8 = 2;
/// gfx1250's dispatch, which may wait for one signal.
const VENDOR_DISPATCH: u8 = 3;

/// How far past the read index `amd_queue_t` has these fields.
const SCRATCH_SIZE_OFFSET: u64 = 48;
const PROPERTIES_OFFSET: u64 = 52;
const INACTIVE_SIGNAL_OFFSET: u64 = 64;
/// The property that asks for times.
const PROFILING: u32 = 1 << 3;

static LOG: LazyLock<Option<File>> = LazyLock::new(|| {
    let path = std::env::var_os("SIMULATED_PACKET_LOG")?;
    Some(File::options().create(true).append(true).open(path).unwrap())
});

static READ_LAG: LazyLock<Option<Duration>> =
    LazyLock::new(|| setting("SIMULATED_READ_LAG_US").map(|lag| Duration::from_micros(lag as u64)));

/// Runs the queue's packets until it is destroyed.
pub fn process(queue: &Queue) -> Option<()> {
    for index in 0.. {
        let slot = queue.ring.at(index * PACKET_BYTES % queue.ring_bytes);
        queue.wait_until(|| {
            queue.doorbell() >= Some(index) && slot.atomic16().load(Acquire) as u8 != INVALID
        })?;
        let packet: [u64; 8] = slot.get(0);
        if packet[0] as u8 == DISPATCH {
            provide_scratch(queue, packet[3] as u32)?;
        }
        slot.atomic16().store(INVALID.into(), Release);
        let advance = || queue.read_pointer.atomic64().store(index + 1, Release);
        if READ_LAG.is_none() {
            advance();
        }

        let start = gpu_tick();
        let name = execute(queue, &packet)?;
        let signal = Address::non_null(packet[7]);
        if let Some(mut log) = LOG.as_ref() {
            let (header, signal) = (packet[0] as u16, if signal.is_some() { "signal" } else { "none" });
            log.write_all(format!("{} {name} {header:04x} {signal}\n", queue.id).as_bytes()).unwrap();
        }
        if let Some(signal) = signal {
            complete(
                signal,
                Some(start).filter(|_| queue.read_pointer.get::<u32>(PROPERTIES_OFFSET) & PROFILING != 0),
            );
        }
        if let Some(lag) = *READ_LAG
            && is_read_index_due(queue, index, lag)?
        {
            advance();
        }
    }
    None
}

/// HSA lets the read index advance at any time after a packet was taken. A lagging one advances
/// after every eighth packet, and when no other has come for `lag`.
fn is_read_index_due(queue: &Queue, index: u64, lag: Duration) -> Option<bool> {
    const PACKETS_PER_STEP: u64 = 8;
    if (index + 1).is_multiple_of(PACKETS_PER_STEP) {
        return Some(true);
    }
    let (end, is_idle) = (Instant::now() + lag, || queue.doorbell() <= Some(index));
    queue.wait_until(|| !is_idle() || Instant::now() >= end)?;
    Some(is_idle())
}

/// Stops the queue until the runtime has given it `bytes` of scratch memory for each work-item.
fn provide_scratch(queue: &Queue, bytes: u32) -> Option<()> {
    const OUT_OF_SCRATCH: u64 = 1;
    while queue.read_pointer.get::<u32>(SCRATCH_SIZE_OFFSET) < bytes {
        let signal = queue.read_pointer.pointer(INACTIVE_SIGNAL_OFFSET);
        change(signal, |value| value.store(OUT_OF_SCRATCH, Release));
        queue.wait_until(|| value(signal) == 0)?;
    }
    Some(())
}

/// Does what `packet` asks, and says what it was.
fn execute(queue: &Queue, packet: &[u64; 8]) -> Option<&'static str> {
    let [kind, _, format, ..] = packet[0].to_le_bytes();
    let mut dependencies: Vec<Address> = packet[1..6].iter().copied().filter_map(Address::non_null).collect();
    match (kind, format) {
        (DISPATCH, _) => {
            kernels::run(queue, Address(packet[4]), Address(packet[5]), (packet[1] >> 32) as u32)
        }
        (VENDOR, VENDOR_DISPATCH) => {
            queue.wait_until(|| Address::non_null(packet[6]).is_none_or(|signal| value(signal) == 0))?;
            kernels::run(queue, Address(packet[4]), Address(packet[5]), 0)
        }
        (BARRIER_AND, _) => {
            queue.wait_until(|| {
                dependencies.retain(|&signal| value(signal) != 0);
                dependencies.is_empty()
            })?;
            Some("barrier-and")
        }
        (BARRIER_OR, _) => {
            queue.wait_until(|| {
                dependencies.is_empty() || dependencies.iter().any(|&signal| value(signal) == 0)
            })?;
            Some("barrier-or")
        }
        (VENDOR, VENDOR_BARRIER_VALUE) => {
            let holds = |signal| {
                let order = (value(signal) & packet[3] as i64).cmp(&(packet[2] as i64));
                [order.is_eq(), order.is_ne(), order.is_lt(), order.is_ge()][packet[4] as u32 as usize]
            };
            queue.wait_until(|| Address::non_null(packet[1]).is_none_or(holds))?;
            Some("barrier-value")
        }
        (VENDOR, VENDOR_COMMAND_BUFFER) => Some("command-buffer"),
        _ => {
            eprintln!("simulated device: malformed packet {packet:x?}");
            std::process::abort()
        }
    }
}

fn value(signal: Address) -> i64 {
    signal.at(8).atomic64().load(Acquire) as i64
}

/// Updates an `amd_signal_t`, which its owner may free as soon as the value changes.
fn complete(signal: Address, start: Option<u64>) {
    if let Some(start) = start {
        signal.set(32, [start, gpu_tick()]);
    }
    change(signal, |value| _ = value.fetch_sub(1, AcqRel));
}

/// Changes a signal's value, and raises its interrupt if it has one.
fn change(signal: Address, operation: impl FnOnce(&AtomicU64)) {
    let (mailbox, event): (u64, u32) = (signal.get(16), signal.get(24));
    operation(signal.at(8).atomic64());
    if let Some(mailbox) = Address::non_null(mailbox) {
        mailbox.atomic64().store(event.into(), Release);
        events::set(event);
    }
}
