//! Hardware queues: a thread for each, and the doorbells that they watch.

use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::memory::Address;
use crate::{aql, sdma, topology};

/// The offset at which the runtime is told to map the first GPU's doorbells: past any allocation's.
const DOORBELL_OFFSET: u64 = 1 << 45;
const DOORBELL_PAGE_BYTES: u64 = 8192;
const NEVER_RUNG: u64 = u64::MAX;

/// Where each GPU's doorbells are. The runtime maps them only after it has made its first queue.
static DOORBELL_PAGES: [AtomicU64; 16] = [const { AtomicU64::new(0) }; 16];

type Running = (Arc<Queue>, JoinHandle<Option<()>>);
static QUEUES: Mutex<Vec<Option<Running>>> = Mutex::new(Vec::new());

pub struct Queue {
    pub id: u32,
    pub ring: Address,
    pub ring_bytes: u64,
    pub read_pointer: Address,
    gpu: usize,
    destroyed: AtomicBool,
}

impl Queue {
    /// The value that the doorbell was last rung with.
    pub fn doorbell(&self) -> Option<u64> {
        let page = Address::non_null(DOORBELL_PAGES[self.gpu].load(Acquire))?;
        Some(page.at(8 * u64::from(self.id)).atomic64().load(Acquire)).filter(|&value| value != NEVER_RUNG)
    }

    /// Polls, ever more lazily, until `ready`. Gives `None` if the queue is destroyed first.
    pub fn wait_until(&self, mut ready: impl FnMut() -> bool) -> Option<()> {
        let mut since = None;
        while !ready() {
            if self.destroyed.load(Acquire) {
                return None;
            }
            let waited = since.get_or_insert_with(Instant::now).elapsed();
            thread::sleep((waited / 4).clamp(Duration::from_micros(10), Duration::from_millis(2)));
        }
        Some(())
    }
}

pub fn create(args: Address) {
    const AQL: u32 = 2;
    let mut queues = QUEUES.lock().unwrap();
    let id = queues.len() as u32;
    assert!(8 * u64::from(id) < DOORBELL_PAGE_BYTES, "out of doorbells");
    let gpu = topology::gpu_ids().position(|gpu| gpu == args.get(36)).expect("a GPU of the topology");
    let queue = Arc::new(Queue {
        id,
        ring: args.pointer(0),
        ring_bytes: args.get::<u32>(32).into(),
        read_pointer: args.pointer(16),
        gpu,
        destroyed: AtomicBool::new(false),
    });
    args.set(24, DOORBELL_OFFSET + gpu as u64 * DOORBELL_PAGE_BYTES + 8 * u64::from(id));
    args.set(52, id);
    let process = if args.get::<u32>(40) == AQL { aql::process } else { sdma::process };
    queues.push(Some((queue.clone(), thread::spawn(move || process(&queue)))));
}

pub fn destroy(id: u32) {
    let (queue, thread) = QUEUES.lock().unwrap()[id as usize].take().expect("a live queue");
    queue.destroyed.store(true, Release);
    thread.join().unwrap();
}

/// Takes note of a new mapping of the device, in case it is a page of doorbells.
pub fn notice_mapping(offset: u64, mapping: Address, bytes: u64) {
    let gpu = offset.checked_sub(DOORBELL_OFFSET).map(|offset| offset / DOORBELL_PAGE_BYTES);
    if let Some(page) = gpu.and_then(|gpu| DOORBELL_PAGES.get(gpu as usize)) {
        (0..bytes).step_by(8).for_each(|offset| mapping.set(offset, NEVER_RUNG));
        page.store(mapping.0, Release);
    }
}
