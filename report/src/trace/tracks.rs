//! Lays what the analysis knows of one recording out on tracks.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use arrow_array::RecordBatch;
use rocpd_analysis::{Analysis, Lane, Phase, Stretch, StretchWait};
use rocpd_query::{Columns, Span, Trace, is_suspect};
use rustc_hash::FxHashMap;

use super::activity::{Activity, Item, ItemId, Names, Track, TrackKind, Wait};
use crate::Result;

/// A server can have hundreds of threads or streams. Past these numbers, the quieter ones share a track.
const MOST_TRACKS: [(TrackKind, usize); 3] =
    [(TrackKind::Markers, 6), (TrackKind::Calls, 4), (TrackKind::Queue, 32)];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct TrackKey {
    kind: TrackKind,
    is_shared: bool,
    gpu: Option<i64>,
    /// Its queue or its thread.
    id: Option<i64>,
}

impl TrackKey {
    fn only(kind: TrackKind) -> Self {
        Self { kind, is_shared: false, gpu: None, id: None }
    }

    fn shared(kind: TrackKind) -> Self {
        Self { is_shared: true, ..Self::only(kind) }
    }

    fn of(lane: Lane) -> Self {
        match lane {
            Lane::Calls { tid } => Self { id: tid, ..Self::only(TrackKind::Calls) },
            Lane::Path => Self::only(TrackKind::Path),
            Lane::Queue { gpu, id } => Self { gpu: Some(gpu), id: Some(id), ..Self::only(TrackKind::Queue) },
            Lane::Copies { gpu } => Self { gpu: Some(gpu), ..Self::only(TrackKind::Copies) },
            Lane::Idle(_) => Self::only(TrackKind::Idle),
        }
    }

    /// `queue` is the word for a queue, and `is_alone` whether no other track is of its kind.
    fn label(self, queue: &str, is_alone: bool) -> String {
        let [gpu, id] = [self.gpu, self.id].map(|id| id.map_or("?".to_owned(), |id| id.to_string()));
        match self.kind {
            TrackKind::Steps => "Steps".to_owned(),
            TrackKind::Markers if self.is_shared => "Other markers".to_owned(),
            TrackKind::Markers if is_alone => "Markers".to_owned(),
            TrackKind::Markers => format!("Markers {id}"),
            TrackKind::Calls if self.is_shared => "Other calls".to_owned(),
            TrackKind::Calls if is_alone => "Host calls".to_owned(),
            TrackKind::Calls => format!("Calls {id}"),
            TrackKind::Path => "Critical path".to_owned(),
            TrackKind::Queue if self.is_shared => format!("Other {queue}s"),
            TrackKind::Queue => format!("GPU {gpu} · {queue} {id}"),
            TrackKind::Copies if is_alone => "Copies".to_owned(),
            TrackKind::Copies => format!("GPU {gpu} · copies"),
            TrackKind::Idle => "GPU idle".to_owned(),
        }
    }
}

#[derive(Default)]
struct Layout {
    names: Names,
    tracks: BTreeMap<TrackKey, Vec<Item>>,
}

/// `queue` is what the trace's queues are called.
pub fn of(recording: &Trace, analysis: &Analysis, phases: &[Phase], queue: &str) -> Result<Activity> {
    let mut layout = Layout::default();
    layout.add_stretches(analysis);
    layout.add_steps(phases);
    let markers = recording.scan("markers").columns(&["name", "start", "end", "tid"]);
    markers.run(Ok, |batch| layout.add_markers(&batch))?;
    MOST_TRACKS.into_iter().for_each(|(kind, most)| layout.join_quiet_tracks(kind, most));

    let keys: Vec<TrackKey> = layout.tracks.keys().copied().collect();
    let track = |(key, items): (TrackKey, Vec<Item>)| {
        let is_alone = keys.iter().filter(|other| other.kind == key.kind).count() == 1;
        Track { gpu: key.gpu, ..Track::new(key.kind, key.label(queue, is_alone), items) }
    };
    let tracks: Vec<Track> = layout.tracks.into_iter().map(track).collect();
    let find = |stretch: Stretch<'_>| {
        let key = TrackKey::of(stretch.lane);
        let track = keys.binary_search(&key).or(keys.binary_search(&TrackKey::shared(key.kind))).ok()?;
        let order = |span: Span| (span.start, Reverse(span.end));
        let index = tracks[track].items.binary_search_by_key(&order(stretch.span), |it| order(it.span));
        Some(ItemId { track, index: index.ok()? })
    };
    let wait = |StretchWait { producer, waiter, stall_ns, evidence, is_critical, .. }| {
        Some(Wait { producer: find(producer)?, waiter: find(waiter)?, stall_ns, evidence, is_critical })
    };
    let waits = analysis.stretch_waits().filter_map(wait).collect();
    Ok(Activity { names: layout.names, tracks, waits })
}

impl Layout {
    fn add_stretches(&mut self, analysis: &Analysis) {
        // The analysis keeps each name once, so its address saves hashing kilobytes for every kernel.
        let mut known = FxHashMap::default();
        for Stretch { lane, span, kind, name, is_critical, operator, .. } in analysis.stretches() {
            let key = TrackKey::of(lane);
            let name =
                *known.entry((key.kind, kind, std::ptr::from_ref(name))).or_insert_with(|| match lane {
                    Lane::Idle(cause) if name.is_empty() => self.names.number(cause.describe(), kind),
                    Lane::Idle(cause) => self.names.number(&format!("{}: {name}", cause.describe()), kind),
                    _ => self.names.number(name, kind),
                });
            let item = Item { span, name, operator: operator.map(|id| id as u32), is_critical };
            self.tracks.entry(key).or_default().push(item);
        }
    }

    fn add_steps(&mut self, phases: &[Phase]) {
        for (phase, step) in phases.iter().flat_map(|it| it.steps.iter().map(move |step| (it, step))) {
            let name = self.names.number(&format!("step {} · {}", step.number, phase.name), "step");
            let item = Item::new(Span { start: step.start, end: step.end }, name);
            self.tracks.entry(TrackKey::only(TrackKind::Steps)).or_default().push(item);
        }
    }

    fn add_markers(&mut self, batch: &RecordBatch) -> Result<()> {
        let (starts, ends, texts) = (batch.integers("start")?, batch.integers("end")?, batch.texts("name")?);
        let mut known = FxHashMap::default();
        for (row, tid) in batch.integers("tid")?.iter().enumerate() {
            let (start, end) = (starts.value(row), ends.value(row));
            if !is_suspect(start, end) {
                let number = || self.names.number(texts.get(row).unwrap_or("(unnamed)"), "marker");
                let item =
                    Item::new(Span { start, end }, *known.entry(texts.key(row)).or_insert_with(number));
                let key = TrackKey { id: tid, ..TrackKey::only(TrackKind::Markers) };
                self.tracks.entry(key).or_default().push(item);
            }
        }
        Ok(())
    }

    fn join_quiet_tracks(&mut self, kind: TrackKind, most: usize) {
        let mut keys: Vec<TrackKey> = self.tracks.keys().copied().filter(|key| key.kind == kind).collect();
        keys.sort_by_key(|key| Reverse(self.tracks[key].len()));
        for key in keys.iter().skip(most) {
            let items = self.tracks.remove(key).unwrap_or_default();
            self.tracks.entry(TrackKey::shared(kind)).or_default().extend(items);
        }
    }
}
