//! All that happened in one recording, as the tracks of the timeline.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use arrow_array::RecordBatch;
use rocpd_analysis::Analysis;
use rocpd_query::{Columns, Trace, is_suspect};
use serde::Serialize;

use crate::Result;

/// A server can have hundreds of threads, which would push the GPU off the screen.
const MOST_MARKER_TRACKS: usize = 6;

/// Tracks are shown in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TrackKind {
    Markers,
    Path,
    Queue,
    Copies,
    Idle,
}

#[derive(Clone, Copy)]
pub struct Item {
    pub start: i64,
    pub end: i64,
    /// Its row in `kernels` or `memory_copies`.
    pub id: i64,
    /// An index into [`Activity::names`].
    pub name: u32,
    pub is_critical: bool,
}

impl Item {
    pub fn duration(&self) -> i64 {
        self.end.saturating_sub(self.start)
    }
}

pub struct Track {
    pub kind: TrackKind,
    pub label: String,
    /// By start, and then longest first.
    pub items: Vec<Item>,
}

/// What an item is called, and the kind of time that it is, by which it is coloured.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Name {
    pub text: String,
    pub kind: String,
}

pub struct Activity {
    pub names: Vec<Name>,
    pub tracks: Vec<Track>,
}

/// A track's kind, then its GPU and its queue, or its thread.
type TrackKey = (TrackKind, Option<i64>, Option<i64>);

#[derive(Default)]
struct Reader {
    names: HashMap<Name, u32>,
    tracks: BTreeMap<TrackKey, Vec<Item>>,
    /// The kernels and the copies on the critical path, by whether they are copies and by their row.
    critical: HashSet<(bool, i64)>,
}

impl Activity {
    pub fn read(recording: &Trace, analysis: &Arc<Analysis>) -> Result<Self> {
        let mut reader = Reader::default();
        for batch in analysis.table("critical_path")? {
            reader.add_path(&batch?)?;
        }
        for gap in analysis.gpu_idle() {
            let name = reader.name(gap.cause.describe(), gap.cause.as_str());
            let item = Item { start: gap.start, end: gap.end, id: 0, name, is_critical: false };
            reader.tracks.entry((TrackKind::Idle, None, None)).or_default().push(item);
        }
        let views: [(_, _, _, &[&str]); 3] = [
            ("kernels", TrackKind::Queue, "kernel", &["agent_type_index", "queue_id"]),
            ("memory_copies", TrackKind::Copies, "copy", &[]),
            ("markers", TrackKind::Markers, "marker", &["tid"]),
        ];
        for (view, track, kind, keys) in views {
            let scan = recording.scan(view).columns(&[&["id", "name", "start", "end"], keys].concat());
            scan.run(Ok, |batch| reader.add_rows(&batch, track, kind, keys))?;
        }
        Ok(reader.finish())
    }

    /// The items of all tracks of one kind.
    pub fn items(&self, kind: TrackKind) -> impl Iterator<Item = &Item> {
        self.tracks.iter().filter(move |track| track.kind == kind).flat_map(|track| &track.items)
    }
}

impl Reader {
    fn name(&mut self, text: &str, kind: &str) -> u32 {
        let next = self.names.len() as u32;
        *self.names.entry(Name { text: text.to_owned(), kind: kind.to_owned() }).or_insert(next)
    }

    fn add_path(&mut self, batch: &RecordBatch) -> Result<()> {
        let (kinds, names) = (batch.texts("kind")?, batch.texts("name")?);
        let (starts, ends, ids) = (batch.integers("start")?, batch.integers("end")?, batch.integers("id")?);
        let (mut known, mut items) = (HashMap::new(), Vec::new());
        for (row, id) in ids.iter().enumerate() {
            let kind = kinds.get(row).unwrap_or_default();
            let text = names.get(row).filter(|name| !name.is_empty()).unwrap_or(kind);
            let name =
                *known.entry((kinds.key(row), names.key(row))).or_insert_with(|| self.name(text, kind));
            self.critical.extend(id.map(|id| (kind == "copy", id)));
            items.push(Item {
                start: starts.value(row),
                end: ends.value(row),
                id: 0,
                name,
                is_critical: false,
            });
        }
        self.tracks.entry((TrackKind::Path, None, None)).or_default().extend(items);
        Ok(())
    }

    fn add_rows(&mut self, batch: &RecordBatch, track: TrackKind, kind: &str, keys: &[&str]) -> Result<()> {
        let (starts, ends, ids) = (batch.integers("start")?, batch.integers("end")?, batch.integers("id")?);
        let (texts, unnamed) = (batch.texts("name")?, self.name("(unnamed)", kind));
        let names: Vec<u32> = texts.dictionary().map(|text| self.name(text, kind)).collect();
        let mut keys = keys
            .iter()
            .map(|key| batch.integers(key).map(IntoIterator::into_iter))
            .collect::<Result<Vec<_>, _>>()?;
        for row in 0..batch.num_rows() {
            let [first, second] = std::array::from_fn(|place| keys.get_mut(place)?.next()?);
            let (start, end, id) = (starts.value(row), ends.value(row), ids.value(row));
            if !is_suspect(start, end) {
                let name = texts.key(row).map_or(unnamed, |key| names[key]);
                let is_critical =
                    track != TrackKind::Markers && self.critical.contains(&(track == TrackKind::Copies, id));
                self.tracks.entry((track, first, second)).or_default().push(Item {
                    start,
                    end,
                    id,
                    name,
                    is_critical,
                });
            }
        }
        Ok(())
    }

    /// Leaves tracks to the threads with the most markers, and gives the others one together.
    fn join_quiet_threads(&mut self) {
        let mut threads: Vec<TrackKey> =
            self.tracks.keys().copied().filter(|key| key.0 == TrackKind::Markers).collect();
        threads.sort_by_key(|key| Reverse(self.tracks[key].len()));
        for key in threads.iter().skip(MOST_MARKER_TRACKS) {
            let items = self.tracks.remove(key).unwrap_or_default();
            self.tracks.entry((TrackKind::Markers, None, None)).or_default().extend(items);
        }
    }

    fn finish(mut self) -> Activity {
        self.join_quiet_threads();
        let mut names: Vec<(Name, u32)> = self.names.into_iter().collect();
        names.sort_unstable_by_key(|&(_, index)| index);
        let marking_threads = self.tracks.keys().filter(|key| key.0 == TrackKind::Markers).count();
        let track = |((kind, first, second), mut items): (TrackKey, Vec<Item>)| {
            let thread = first;
            let [first, second] = [first, second].map(|id| id.map_or("?".to_owned(), |id| id.to_string()));
            let label = match kind {
                TrackKind::Markers if thread.is_none() => "Other markers".to_owned(),
                TrackKind::Markers if marking_threads > 1 => format!("Markers {first}"),
                TrackKind::Markers => "Markers".to_owned(),
                TrackKind::Path => "Critical path".to_owned(),
                TrackKind::Queue => format!("GPU {first} · queue {second}"),
                TrackKind::Copies => "Copies".to_owned(),
                TrackKind::Idle => "GPU idle".to_owned(),
            };
            items.sort_by_key(|item| (item.start, Reverse(item.end)));
            Track { kind, label, items }
        };
        Activity {
            names: names.into_iter().map(|(name, _)| name).collect(),
            tracks: self.tracks.into_iter().map(track).collect(),
        }
    }
}
