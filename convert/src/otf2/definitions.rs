//! The global definitions, gathered while events are written. Each is known by its place in its list.

use std::ffi::CString;

use rocpd_query::Span;
use rustc_hash::FxHashMap;

use crate::timeline::{Agent, ProcessKey, Roster, id_or_unknown};

pub type StringRef = u32;
pub type RegionRef = u32;
pub type GroupRef = u32;
pub type LocationRef = usize;

/// The attributes of enter events. The first is a string, and the others are named after their columns.
pub const ATTRIBUTES: [&str; 6] = [
    "category",
    "graph_exec_id",
    "graph_node_id",
    "kernel_dispatch_count",
    "hip_event_handle",
    "source_queue_id",
];

/// `OTF2_RegionRole`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Unknown = 0,
    Function = 1,
    DataTransfer = 30,
    Allocate = 35,
    Deallocate = 36,
}

/// `OTF2_LocationType`.
#[derive(Clone, Copy)]
pub enum LocationKind {
    CpuThread = 1,
    AcceleratorStream = 2,
}

pub struct Location {
    pub name: StringRef,
    pub kind: LocationKind,
    pub group: GroupRef,
    pub events: u64,
}

/// A process, or an agent as one process saw it.
pub struct Group {
    pub name: StringRef,
    pub class: StringRef,
    /// An agent's process.
    pub parent: Option<GroupRef>,
}

impl Group {
    /// `OTF2_LocationGroupType`: a process or an accelerator.
    pub fn kind(&self) -> u8 {
        if self.parent.is_none() { 1 } else { 2 }
    }

    /// `OTF2_SystemTreeDomain`: shared memory or an accelerator device.
    pub fn domain(&self) -> u8 {
        if self.parent.is_none() { 1 } else { 7 }
    }
}

#[derive(Default)]
pub struct Definitions {
    pub strings: Vec<CString>,
    pub empty_string: StringRef,
    pub attribute_names: [StringRef; ATTRIBUTES.len()],
    pub regions: Vec<(StringRef, Role)>,
    pub groups: Vec<Group>,
    pub locations: Vec<Location>,
    string_refs: FxHashMap<Box<str>, StringRef>,
    region_refs: FxHashMap<(StringRef, Role), RegionRef>,
    /// By process, and for an agent by its absolute index too.
    group_refs: FxHashMap<(ProcessKey, Option<i64>), GroupRef>,
    clock: Option<Span>,
}

impl Definitions {
    pub fn new() -> Self {
        let mut definitions = Self::default();
        definitions.empty_string = definitions.string("");
        definitions.attribute_names = ATTRIBUTES.map(|name| definitions.string(name));
        definitions
    }

    pub fn string(&mut self, text: &str) -> StringRef {
        if let Some(&known) = self.string_refs.get(text) {
            return known;
        }
        let new = self.strings.len() as StringRef;
        self.strings.push(CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default());
        self.string_refs.insert(text.into(), new);
        new
    }

    pub fn region(&mut self, name: &str, role: Role) -> RegionRef {
        let region = (self.string(name), role);
        *self.region_refs.entry(region).or_insert_with(|| {
            self.regions.push(region);
            self.regions.len() as RegionRef - 1
        })
    }

    /// The group of a process, or of the agent with this absolute index in it.
    pub fn group(&mut self, roster: &Roster, key: ProcessKey, agent: Option<i64>) -> GroupRef {
        if let Some(&known) = self.group_refs.get(&(key, agent)) {
            return known;
        }
        let (name, class) = if agent.is_some() {
            let agent = roster.agent(key.recording, agent);
            (agent_name(agent), format!("AMD {}", agent.kind))
        } else {
            let process = roster.process(key);
            let times = [process.start, process.fini].into_iter().flatten();
            times.for_each(|time| self.cover(Span { start: time, end: time }));
            let command =
                process.command.clone().unwrap_or_else(|| format!("pid {}", id_or_unknown(key.pid)));
            let rank = process.rank.as_ref().map(|rank| format!(" (rank {rank})")).unwrap_or_default();
            (command + &rank, process.hostname.clone().unwrap_or_default())
        };
        let parent = agent.map(|_| self.group(roster, key, None));
        let group = Group { name: self.string(&name), class: self.string(&class), parent };
        self.group_refs.insert((key, agent), self.groups.len() as GroupRef);
        self.groups.push(group);
        self.groups.len() as GroupRef - 1
    }

    pub fn location(&mut self, name: &str, kind: LocationKind, group: GroupRef) -> LocationRef {
        let name = self.string(name);
        self.locations.push(Location { name, kind, group, events: 0 });
        self.locations.len() - 1
    }

    /// Stretches the clock over `span`.
    pub fn cover(&mut self, span: Span) {
        let so_far = self.clock.unwrap_or(span);
        self.clock = Some(so_far.hull(span));
    }

    pub fn clock(&self) -> Span {
        self.clock.unwrap_or(Span { start: 0, end: 0 })
    }
}

/// `GPU Agent-2`, or `GPU-0`.
pub fn agent_name(agent: &Agent) -> String {
    let name = agent.hyphenated();
    if name.starts_with(&agent.kind) { name } else { format!("{} {name}", agent.kind) }
}
