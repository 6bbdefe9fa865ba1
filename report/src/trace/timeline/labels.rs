//! The names that a timeline uses, numbered anew and within their share of the page.

use rocpd_convert::screen;
use rocpd_query::{ShortNames, demangle};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::page::script_json;
use crate::trace::activity::{Activity, Names, TrackKind};

/// A tip has no room for more. The table of kernels has their whole names.
const TIP_NAME_WIDTH: usize = 300;
const UNNAMED: &str = "(one of many names)";

pub struct Labels<'a> {
    names: &'a Names,
    short: &'a ShortNames,
    /// The runtime's own kernels count as copies and fills, but have short names all the same.
    dispatched: FxHashSet<u32>,
    numbers: FxHashMap<u32, i64>,
    /// The one entry of each kind for the names that there is no room for.
    unnamed: FxHashMap<&'a str, i64>,
    free_bytes: usize,
    /// A short name if there is one, a longer name, and the kind of time.
    pub entries: Vec<[String; 3]>,
    /// How many names there was no room for.
    pub dropped: usize,
}

impl<'a> Labels<'a> {
    pub fn new(activity: &'a Activity, short: &'a ShortNames, free_bytes: usize) -> Self {
        Self {
            names: &activity.names,
            short,
            dispatched: activity.items(|kind| kind == TrackKind::Queue).map(|(_, item)| item.name).collect(),
            numbers: FxHashMap::default(),
            unnamed: FxHashMap::default(),
            free_bytes,
            entries: Vec::new(),
            dropped: 0,
        }
    }

    /// Twice the number of a name's entry, plus 1 if the item is critical.
    pub fn code(&mut self, name: u32, is_critical: bool) -> i64 {
        let number = self.numbers.get(&name).copied().unwrap_or_else(|| self.add(name));
        2 * number + i64::from(is_critical)
    }

    fn add(&mut self, id: u32) -> i64 {
        let name = self.names.get(id);
        let is_kernel = match &*name.kind {
            "kernel" | "transfer" => true,
            "copy" | "fill" => self.dispatched.contains(&id),
            _ => false,
        };
        let short = if is_kernel { self.short.get(&name.text).into_owned() } else { String::new() };
        let entry = [short, screen::abbreviate(&demangle(&name.text), TIP_NAME_WIDTH), name.kind.clone()];
        let mut push = |entry| {
            self.entries.push(entry);
            self.entries.len() as i64 - 1
        };
        let number = match self.free_bytes.checked_sub(script_json(&entry).map_or(0, |json| json.len())) {
            Some(left) => {
                self.free_bytes = left;
                push(entry)
            }
            None => {
                self.dropped += 1;
                let stand_in = || push(["", UNNAMED, &name.kind].map(str::to_owned));
                *self.unnamed.entry(&name.kind).or_insert_with(stand_in)
            }
        };
        self.numbers.insert(id, number);
        number
    }
}
