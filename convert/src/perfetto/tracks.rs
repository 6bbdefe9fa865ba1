//! The tree of tracks: processes, their threads, and named lanes and counters under either.
//!
//! Perfetto shows sibling lanes that have one name as one track. So each layer of slices takes
//! lanes of its own, and need not know what the others put on the same track.

use rustc_hash::{FxHashMap, FxHashSet};

use super::block::Placement;
use super::fields::{counter, packet, process, thread, trace, track};
use super::wire::Wire;
use crate::timeline::{ProcessKey, Roster, id_or_unknown};

/// Linux gives out no id from here on, so these are free to stand in for others.
const FIRST_SPARE_ID: i64 = 1 << 22;

/// A track's number. None is 0.
pub type Uuid = u64;

/// What a counter's values are in.
#[derive(PartialEq, Eq, Hash)]
pub enum Unit {
    Bytes,
    Named(Option<String>),
}

struct Track {
    parent: Option<Uuid>,
    descriptor: Wire,
}

pub struct Tracks<'a> {
    pub roster: &'a Roster,
    /// The uuid of the first of `tracks`, from which the others count on.
    first_uuid: Uuid,
    tracks: Vec<Track>,
    /// Each process's track, and the pid that it is shown with.
    processes: FxHashMap<ProcessKey, (Uuid, i64)>,
    threads: FxHashMap<(ProcessKey, i64), Uuid>,
    taken_ids: FxHashSet<i64>,
    next_spare_id: i64,
    /// The agents on which each stream has run, in order of appearance.
    stream_agents: FxHashMap<(ProcessKey, Option<i64>), Vec<Option<i64>>>,
    described: FxHashSet<(Uuid, usize)>,
}

impl<'a> Tracks<'a> {
    pub fn new(roster: &'a Roster, first_uuid: Uuid) -> Self {
        Self {
            roster,
            first_uuid,
            tracks: Vec::new(),
            processes: FxHashMap::default(),
            threads: FxHashMap::default(),
            taken_ids: FxHashSet::default(),
            next_spare_id: FIRST_SPARE_ID,
            stream_agents: FxHashMap::default(),
            described: FxHashSet::default(),
        }
    }

    fn add(&mut self, parent: Option<Uuid>, fill: impl FnOnce(&mut Wire)) -> Uuid {
        let (uuid, mut descriptor) = (self.first_uuid + self.tracks.len() as Uuid, Wire::default());
        descriptor.message(trace::PACKET, |fields| {
            fields.number(packet::SEQUENCE_ID, packet::OUR_SEQUENCE);
            fields.message(packet::TRACK_DESCRIPTOR, |fields| {
                fields.number(track::UUID, uuid);
                if let Some(parent) = parent {
                    fields.number(track::PARENT, parent);
                }
                fill(fields);
            });
        });
        self.tracks.push(Track { parent, descriptor });
        uuid
    }

    /// Perfetto knows one machine, and would mix up two processes or threads that share an id.
    fn unique_id(&mut self, wanted: Option<i64>) -> i64 {
        wanted.filter(|&id| (1..FIRST_SPARE_ID).contains(&id) && self.taken_ids.insert(id)).unwrap_or_else(
            || {
                self.next_spare_id += 1;
                self.next_spare_id - 1
            },
        )
    }

    pub fn process(&mut self, key: ProcessKey) -> Uuid {
        self.process_and_pid(key).0
    }

    fn process_and_pid(&mut self, key: ProcessKey) -> (Uuid, i64) {
        if let Some(&known) = self.processes.get(&key) {
            return known;
        }
        let (info, pid) = (self.roster.process(key), self.unique_id(key.pid));
        let words = || info.command.iter().flat_map(|command| command.split_whitespace());
        let labels = [
            info.rank.as_ref().map(|rank| format!("rank {rank}")),
            info.hostname.clone(),
            (Some(pid) != key.pid).then(|| format!("pid {}", id_or_unknown(key.pid))),
        ];
        let uuid = self.add(None, |fields| {
            fields.message(track::PROCESS, |fields| {
                fields.number(process::PID, pid as u64);
                fields.bytes(process::NAME, words().next().unwrap_or("process"));
                words().for_each(|word| fields.bytes(process::CMDLINE, word));
                labels.iter().flatten().for_each(|label| fields.bytes(process::LABEL, label));
                if let Some(init) = info.init {
                    fields.number(process::START, init as u64);
                }
            });
        });
        self.processes.insert(key, (uuid, pid));
        (uuid, pid)
    }

    pub fn thread(&mut self, key: ProcessKey, tid: i64) -> Uuid {
        if let Some(&known) = self.threads.get(&(key, tid)) {
            return known;
        }
        let ((parent, pid), name) = (self.process_and_pid(key), self.thread_name(key, Some(tid)));
        let shown_tid = if Some(tid) == key.pid { pid } else { self.unique_id(Some(tid)) };
        let uuid = self.add(Some(parent), |fields| {
            fields.bytes(track::NAME, &name);
            fields.message(track::THREAD, |fields| {
                fields.number(thread::PID, pid as u64);
                fields.number(thread::TID, shown_tid as u64);
                fields.bytes(thread::NAME, &name);
            });
        });
        self.threads.insert((key, tid), uuid);
        uuid
    }

    pub fn thread_name(&self, key: ProcessKey, tid: Option<i64>) -> String {
        let process = self.roster.process(key);
        let thread = tid.and_then(|tid| process.threads.get(&tid));
        let program = || {
            let command = process.command.as_ref().filter(|_| tid.is_some() && tid == key.pid)?;
            command.split_whitespace().next()?.rsplit('/').next().map(str::to_owned)
        };
        let numbered = || format!("THREAD {}", id_or_unknown(thread.map(|thread| thread.number)));
        thread.and_then(|thread| thread.name.clone()).or_else(program).unwrap_or_else(numbered)
    }

    /// The track for a stream's work on the first of `agents` that it is known to use.
    ///
    /// Every GPU's default stream has id 0, so from a stream's second agent on the name says which.
    pub fn stream_name(&mut self, key: ProcessKey, stream: Option<i64>, agents: &[Option<i64>]) -> String {
        let known = self.stream_agents.entry((key, stream)).or_default();
        if let [only] = agents
            && only.is_some()
            && !known.contains(only)
        {
            known.push(*only);
        }
        let name = format!("STREAM [{}]", id_or_unknown(stream));
        match agents.iter().find(|agent| known.contains(agent)).filter(|&agent| known.first() != Some(agent))
        {
            Some(&agent) => format!("{name} on {}", self.roster.agent(key.recording, agent).bracketed()),
            None => name,
        }
    }

    /// A new lane of the track `name`.
    pub fn lane(&mut self, parent: Uuid, name: &str) -> Uuid {
        self.add(Some(parent), |fields| fields.bytes(track::NAME, name))
    }

    pub fn counter(&mut self, parent: Uuid, name: &str, category: &str, unit: &Unit) -> Uuid {
        self.add(Some(parent), |fields| {
            fields.bytes(track::NAME, name);
            fields.message(track::COUNTER, |fields| {
                fields.bytes(counter::CATEGORY, category);
                match unit {
                    Unit::Bytes => fields.number(counter::UNIT, counter::UNIT_BYTES),
                    Unit::Named(Some(name)) => fields.bytes(counter::UNIT_NAME, name),
                    Unit::Named(None) => {}
                }
            });
        })
    }

    /// Places a block that uses these tracks in file `part`. Blocks have to be written in this order.
    pub fn place(&mut self, part: usize, used: impl IntoIterator<Item = Uuid>) -> Placement {
        let (mut descriptors, mut seen) = (Wire::default(), [0; 64]);
        for uuid in used {
            // A few tracks make up most of a block, so this spares nearly every look-up.
            if std::mem::replace(&mut seen[uuid as usize % 64], uuid) != uuid {
                self.describe(uuid, part, &mut descriptors);
            }
        }
        Placement { part, descriptors }
    }

    fn describe(&mut self, uuid: Uuid, part: usize, descriptors: &mut Wire) {
        if self.described.insert((uuid, part)) {
            let place = (uuid - self.first_uuid) as usize;
            if let Some(parent) = self.tracks[place].parent {
                self.describe(parent, part, descriptors);
            }
            descriptors.append(&self.tracks[place].descriptor);
        }
    }
}
