//! All that happened in a recording or a job, as the tracks of a timeline.

use rocpd_analysis::Evidence;
use rocpd_query::Span;
use rustc_hash::FxHashMap;
use serde::Serialize;

/// A recording's tracks are shown in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TrackKind {
    Steps,
    Markers,
    Calls,
    Path,
    Queue,
    Copies,
    Idle,
}

impl TrackKind {
    pub fn is_work(self) -> bool {
        matches!(self, Self::Queue | Self::Copies)
    }
}

#[derive(Clone, Copy)]
pub struct Item {
    pub span: Span,
    /// A number from [`Names`].
    pub name: u32,
    /// The `id` in `operator_tree` of what launched a kernel or a copy.
    pub operator: Option<u32>,
    pub is_critical: bool,
}

impl Item {
    pub fn new(span: Span, name: u32) -> Self {
        Self { span, name, operator: None, is_critical: false }
    }
}

pub struct Track {
    pub kind: TrackKind,
    pub label: String,
    /// The one GPU that its work ran on.
    pub gpu: Option<i64>,
    /// By start, and then longest first.
    pub items: Vec<Item>,
}

impl Track {
    pub fn new(kind: TrackKind, label: String, mut items: Vec<Item>) -> Self {
        items.sort_by_key(|item| (item.span.start, std::cmp::Reverse(item.span.end)));
        Self { kind, label, gpu: None, items }
    }
}

/// What an item is called, and the kind of time that it is, by which it is coloured.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Name {
    pub text: String,
    pub kind: String,
}

/// Numbers the names as they first occur.
#[derive(Default)]
pub struct Names {
    all: Vec<Name>,
    numbers: FxHashMap<Name, u32>,
}

impl Names {
    pub fn number(&mut self, text: &str, kind: &str) -> u32 {
        let name = Name { text: text.to_owned(), kind: kind.to_owned() };
        *self.numbers.entry(name).or_insert_with_key(|name| {
            self.all.push(name.clone());
            self.all.len() as u32 - 1
        })
    }

    pub fn get(&self, number: u32) -> &Name {
        &self.all[number as usize]
    }
}

/// Where an item is in an [`Activity`].
#[derive(Clone, Copy)]
pub struct ItemId {
    pub track: usize,
    pub index: usize,
}

/// A kernel, a copy or a call that depends on some work.
pub struct Wait {
    pub producer: ItemId,
    pub waiter: ItemId,
    pub stall_ns: i64,
    pub evidence: Evidence,
    pub is_critical: bool,
}

#[derive(Default)]
pub struct Activity {
    pub names: Names,
    pub tracks: Vec<Track>,
    pub waits: Vec<Wait>,
}

impl Activity {
    pub fn item(&self, id: ItemId) -> &Item {
        &self.tracks[id.track].items[id.index]
    }

    pub fn text(&self, id: ItemId) -> &str {
        &self.names.get(self.item(id).name).text
    }

    /// The items of the tracks whose kind is wanted.
    pub fn items(&self, is_wanted: impl Fn(TrackKind) -> bool) -> impl Iterator<Item = (ItemId, &Item)> {
        let tracks = self.tracks.iter().enumerate().filter(move |(_, it)| is_wanted(it.kind));
        tracks.flat_map(|(track, it)| {
            it.items.iter().enumerate().map(move |(index, item)| (ItemId { track, index }, item))
        })
    }
}
