//! The copy engine. Its doorbell and read pointer count bytes, and never wrap.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

use crate::queues::Queue;
use crate::{events, gpu_tick};

const PADDING: u8 = 0;
const COPY: u8 = 1;
const FENCE: u8 = 5;
const TRAP: u8 = 6;
const POLL: u8 = 8;
const ATOMIC_ADD: u8 = 10;
const TIMESTAMP: u8 = 13;
const CACHE_CONTROL: u8 = 17;
const LINEAR: u8 = 0;

/// Runs the queue's commands until it is destroyed.
pub fn process(queue: &Queue) -> Option<()> {
    let mut position = 0;
    loop {
        queue.wait_until(|| queue.doorbell() > Some(position))?;
        let command = queue.ring.at(position % queue.ring_bytes);
        let word = |index: u64| command.get::<u32>(4 * index);
        let address = |index: u64| command.pointer(4 * index);
        let words = match word(0).to_le_bytes() {
            [PADDING, ..] => 1 + (word(0) >> 16 & 0x3fff),
            [COPY, LINEAR, ..] => {
                address(5).copy_from(address(3), u64::from(word(1) & 0x3fff_ffff) + 1);
                7
            }
            [FENCE, ..] => {
                address(1).atomic32().store(word(3), Release);
                4
            }
            [TRAP, ..] => {
                events::set(word(1) & 0x0fff_ffff);
                2
            }
            [POLL, ..] => {
                let polls_memory = word(0) >> 31 == 1;
                queue.wait_until(|| {
                    !polls_memory || address(1).atomic32().load(Acquire) & word(4) == word(3)
                })?;
                6
            }
            [ATOMIC_ADD, ..] => {
                address(1).atomic64().fetch_add(address(3).0, AcqRel);
                8
            }
            [TIMESTAMP, ..] => {
                address(1).set(0, gpu_tick());
                3
            }
            [CACHE_CONTROL, ..] => 5,
            _ => {
                eprintln!("simulated device: copy command {:#x} is not simulated", word(0));
                std::process::abort()
            }
        };
        position += 4 * u64::from(words);
        queue.read_pointer.atomic64().store(position, Release);
    }
}
