//! Hands activity to code in the traced program.
//!
//! Subscribers sit in fixed slots. Delivery takes no lock: it counts itself into a slot, and
//! unsubscribing empties the slot and then waits for that count to fall.

mod catalogue;

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};
use std::time::Duration;

use rocpd_spool::delivery::{Activity, Kind, Receiver};
use rocpd_spool::now_ns;

use crate::support::{lock, wait_until};
pub use catalogue::Catalogue;

const SLOTS: usize = 16;
/// A callback that takes longer is recorded as a stall.
const STALL_NS: u64 = 50_000;

thread_local! {
    static IS_DELIVERING: Cell<bool> = const { Cell::new(false) };
}

/// Whether the calling thread is in a subscriber's receiver.
pub fn is_in_receiver() -> bool {
    IS_DELIVERING.get()
}

#[derive(Clone, Copy)]
pub enum Delivery {
    Callback,
    Buffered,
}

#[derive(Default)]
struct Slot {
    /// The kinds that it wants, by [`Delivery`]. Both are 0 in a free slot.
    kinds: [AtomicU32; 2],
    id: AtomicU64,
    receiver: AtomicUsize,
    data: AtomicUsize,
    running: AtomicU32,
}

impl Slot {
    fn wants(&self, delivery: Delivery) -> u32 {
        self.kinds[delivery as usize].load(SeqCst)
    }

    /// Runs `send` with the kinds that the subscriber wants, and the way to reach it.
    fn visit(&self, delivery: Delivery, send: impl FnOnce(u32, &dyn Fn(&[Activity<'_>]))) {
        if self.wants(delivery) == 0 {
            return;
        }
        self.running.fetch_add(1, SeqCst);
        let kinds = self.wants(delivery);
        send(kinds, &|activities| {
            // It may have unsubscribed in an earlier callback of this visit.
            if kinds != 0 && !activities.is_empty() && self.wants(delivery) != 0 {
                // SAFETY: `subscribe` stored a `Receiver`, which accepts `data` until it is unsubscribed.
                unsafe {
                    let receiver = std::mem::transmute::<usize, Receiver>(self.receiver.load(SeqCst));
                    receiver(activities.as_ptr(), activities.len(), self.data.load(SeqCst) as *mut c_void);
                }
            }
        });
        self.running.fetch_sub(1, SeqCst);
    }
}

#[derive(Default)]
pub struct Subscribers {
    slots: [Slot; SLOTS],
    /// The kinds that any slot wants, by [`Delivery`].
    kinds: [AtomicU32; 2],
    last_id: Mutex<u64>,
}

impl Subscribers {
    /// Gives the subscription's id, unless every slot is taken.
    pub fn subscribe(
        &self,
        delivery: Delivery,
        kinds: u32,
        receiver: Receiver,
        data: *mut c_void,
    ) -> Option<u64> {
        let mut last_id = lock(&self.last_id);
        let slot =
            self.slots.iter().find(|slot| slot.id.load(SeqCst) == 0 && slot.running.load(SeqCst) == 0)?;
        *last_id += 1;
        slot.id.store(*last_id, SeqCst);
        slot.receiver.store(receiver as usize, SeqCst);
        slot.data.store(data as usize, SeqCst);
        slot.kinds[delivery as usize].store(kinds, SeqCst);
        self.kinds[delivery as usize].fetch_or(kinds, SeqCst);
        Some(*last_id)
    }

    /// Says whether `id` was subscribed. Unless called from a callback, none of its callbacks is
    /// running when this returns.
    pub fn unsubscribe(&self, id: u64) -> bool {
        let guard = lock(&self.last_id);
        let Some(slot) = self.slots.iter().find(|slot| id != 0 && slot.id.load(SeqCst) == id) else {
            return false;
        };
        for (index, kinds) in self.kinds.iter().enumerate() {
            slot.kinds[index].store(0, SeqCst);
            kinds.store(self.slots.iter().fold(0, |all, slot| all | slot.kinds[index].load(SeqCst)), SeqCst);
        }
        drop(guard);
        if !is_in_receiver() {
            wait_until(Duration::MAX, || slot.running.load(SeqCst) == 0 || slot.id.load(SeqCst) != id);
        }
        let _ = slot.id.compare_exchange(id, 0, SeqCst, SeqCst);
        true
    }

    pub fn any(&self) -> bool {
        self.kinds.iter().any(|kinds| kinds.load(Relaxed) != 0)
    }

    /// If anyone wants callbacks for `kind`, lets `describe` pass them an activity on this thread.
    /// If they were slow, it gives the time at which they began.
    #[inline]
    pub fn call_back(&self, kind: Kind, describe: impl FnOnce(&dyn Fn(&Activity<'_>))) -> Option<u64> {
        let is_wanted = self.kinds[Delivery::Callback as usize].load(Relaxed) & kind as u32 != 0;
        if !is_wanted || IS_DELIVERING.replace(true) {
            return None;
        }
        let start_ns = now_ns();
        describe(&|activity| self.send_one(activity));
        IS_DELIVERING.set(false);
        (now_ns() - start_ns > STALL_NS).then_some(start_ns)
    }

    fn send_one(&self, activity: &Activity<'_>) {
        for slot in &self.slots {
            slot.visit(Delivery::Callback, |kinds, send| {
                if kinds & activity.kind as u32 != 0 {
                    send(std::slice::from_ref(activity));
                }
            });
        }
    }

    /// Delivers a chunk of records, on the writer's thread.
    pub fn deliver(&self, catalogue: &mut Catalogue, records: &[u8]) {
        if !self.any() {
            return;
        }
        IS_DELIVERING.set(true);
        let activities = catalogue.describe(records);
        // Calls and markers were called back where they happened.
        let is_new = |activity: &&Activity<'_>| !matches!(activity.kind, Kind::Call | Kind::Marker);
        activities.iter().filter(is_new).for_each(|activity| self.send_one(activity));
        for slot in &self.slots {
            slot.visit(Delivery::Buffered, |kinds, send| {
                let wanted = activities.iter().filter(|activity| kinds & activity.kind as u32 != 0);
                send(&wanted.copied().collect::<Vec<_>>());
            });
        }
        IS_DELIVERING.set(false);
    }
}
