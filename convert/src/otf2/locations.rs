//! Takes the events of any number of locations, in any mix, and keeps only a few open in libotf2.
//!
//! An open location holds a chunk, a file and that file's buffer, up to 4 MiB in all, and cannot be opened a
//! second time. So the events of further locations wait in one list, which spills like any other, and are
//! written a location at a time.

use std::io;

use rustc_hash::FxHashSet;

use super::archive::Archive;
use super::definitions::{LocationRef, RegionRef, StringRef};

const MOST_OPEN: usize = 16;

#[derive(Clone, Copy)]
pub enum Event {
    /// An attribute of the next `Enter`.
    Number {
        attribute: u32,
        value: i64,
    },
    Enter {
        time: i64,
        region: RegionRef,
        category: StringRef,
    },
    Leave {
        time: i64,
        region: RegionRef,
    },
}

pub struct Locations {
    pub archive: Archive,
    open: FxHashSet<LocationRef>,
    waiting: Vec<(LocationRef, Event)>,
}

impl Locations {
    pub fn new(archive: Archive) -> Self {
        Self { archive, open: FxHashSet::default(), waiting: Vec::new() }
    }

    #[inline]
    pub fn add(&mut self, location: LocationRef, event: Event) -> io::Result<()> {
        if self.open.contains(&location) || self.open.len() < MOST_OPEN && self.open.insert(location) {
            return write(&mut self.archive, location, event);
        }
        self.waiting.push((location, event));
        Ok(())
    }

    /// Completes every location that has had an event.
    pub fn close_all(&mut self) -> io::Result<()> {
        self.open.drain().try_for_each(|location| self.archive.close_location(location))?;
        let mut waiting = std::mem::take(&mut self.waiting);
        waiting.sort_by_key(|&(location, _)| location);
        for events in waiting.chunk_by(|a, b| a.0 == b.0) {
            events.iter().try_for_each(|&(location, event)| write(&mut self.archive, location, event))?;
            self.archive.close_location(events[0].0)?;
        }
        Ok(())
    }
}

#[inline]
fn write(archive: &mut Archive, location: LocationRef, event: Event) -> io::Result<()> {
    match event {
        Event::Number { attribute, value } => archive.add_number(attribute as usize, value),
        Event::Enter { time, region, category } => archive.enter(location, time, region, category),
        Event::Leave { time, region } => archive.leave(location, time, region),
    }
}
