//! The driver's events, through which the device wakes a waiting thread.

use std::ffi::c_int;
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use crate::memory::Address;

/// As many as the driver's event page has slots.
const LIMIT: usize = 4096;
const WAIT_ENTRY_BYTES: u64 = 48;

#[derive(Clone, Copy)]
struct Event {
    is_signal: bool,
    resets_itself: bool,
    is_set: bool,
    /// Starts at 1, and rises each time the event is set.
    age: u64,
}

static EVENTS: Mutex<[Option<Event>; LIMIT]> = Mutex::new([None; LIMIT]);
static CHANGED: Condvar = Condvar::new();

pub fn create(args: Address) -> Result<(), c_int> {
    let mut events = EVENTS.lock().unwrap();
    let id = (1..LIMIT).find(|&id| events[id].is_none()).ok_or(libc::ENOSPC)?;
    let is_signal = args.get::<u32>(12) == 0;
    events[id] = Some(Event { is_signal, resets_itself: args.get::<u32>(16) != 0, is_set: false, age: 1 });
    args.set(0, if is_signal { 1u64 << 44 } else { 0 });
    // The trigger data, the id and the slot.
    [8, 24, 28].into_iter().for_each(|offset| args.set(offset, id as u32));
    Ok(())
}

pub fn destroy(id: u32) {
    EVENTS.lock().unwrap()[id as usize] = None;
}

pub fn set(id: u32) {
    if let Some(Some(event)) = EVENTS.lock().unwrap().get_mut(id as usize) {
        event.is_set = true;
        event.age += 1;
    }
    CHANGED.notify_all();
}

pub fn wait(args: Address) {
    let count: u32 = args.get(8);
    let needed = if args.get::<u32>(12) == 0 { 1 } else { count as usize };
    let entries = || (0..count).map(|index| args.pointer(0).at(u64::from(index) * WAIT_ENTRY_BYTES));
    let id = |entry: Address| entry.get::<u32>(40) as usize;
    // A waiter that names the age that it last saw waits for any other age.
    let seen_age =
        |entry: Address, event: &Event| Some(entry.get::<u64>(0)).filter(|&age| event.is_signal && age != 0);
    let has_fired =
        |entry, event: Event| seen_age(entry, &event).map_or(event.is_set, |age| age != event.age);
    let (mut events, outcome) = CHANGED
        .wait_timeout_while(
            EVENTS.lock().unwrap(),
            Duration::from_millis(args.get::<u32>(16).into()),
            |events| {
                entries()
                    .filter(|&entry| events[id(entry)].is_some_and(|event| has_fired(entry, event)))
                    .count()
                    < needed
            },
        )
        .unwrap();
    args.set(20, u32::from(outcome.timed_out()));
    for entry in entries().filter(|_| !outcome.timed_out()) {
        if let Some(event) = &mut events[id(entry)] {
            event.is_set &= !event.resets_itself;
            if seen_age(entry, event).is_some() {
                entry.set(0, event.age);
            }
        }
    }
}
