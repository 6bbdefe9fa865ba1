//! The data of the timeline, cut down to what a page can hold. `assets/timeline_data.js` reads it.
//!
//! A large trace keeps its items one by one in a window around its middle, and is summed up in bins elsewhere:
//!
//! ```text
//! │▃▅▅▄▅▅▂▅▅▄│ [gemm] [norm][gemm]  [copy] │▅▅▄▅▅▃▅▅▄▅│
//!     bins             exact items             bins
//! ```

use std::collections::HashMap;

use rocpd_analysis::{Evidence, Link};
use rocpd_convert::screen;
use rocpd_query::{ShortNames, Span, demangle};
use serde::Serialize;

use super::activity::{Activity, Item, Track, TrackKind};

/// What one page holds, over all its timelines. An item takes about 17 bytes, and a bin 10.
const PAGE_ITEMS: usize = 200_000;
const PAGE_BINS: usize = 40_000;
const PAGE_NAME_BYTES: usize = 1 << 20;
const PAGE_ARROWS: usize = 50_000;
/// More bins than this are finer than any screen.
const MOST_BINS_PER_TRACK: usize = 4000;
const TIP_NAME_WIDTH: usize = 300;

/// Times count from the first item's start.
#[derive(Serialize)]
pub struct Timeline {
    /// As text, since it may be past the integers of JavaScript.
    origin_ns: String,
    length_ns: i64,
    /// The window with exact items.
    exact: [i64; 2],
    /// What is in view at first: a step, where there is one.
    opening: [i64; 2],
    bin_ns: i64,
    /// A label, a longer name, and the kind of time.
    names: Vec<[String; 3]>,
    tracks: Vec<TrackData>,
    /// Five numbers each: the track and the item at both ends, and 1 if the wait is inferred.
    arrows: Vec<usize>,
}

#[derive(Serialize)]
struct TrackData {
    kind: TrackKind,
    label: String,
    /// Three numbers each: the time since the previous start, the duration, and twice the name, plus 1 if critical.
    items: Vec<i64>,
    /// Three numbers each: the bins since the previous one, the percentage that is covered, and the main name.
    bins: Vec<i64>,
}

/// What the page tells of a timeline that is not exact throughout.
#[derive(Serialize)]
pub struct Aggregation {
    items: usize,
    exact_items: usize,
    exact_start_ns: i64,
    exact_end_ns: i64,
    bin_ns: i64,
    undrawn_arrows: usize,
    unnamed: usize,
}

/// The names that are in use, numbered anew.
struct Names<'a> {
    activity: &'a Activity,
    short: &'a ShortNames,
    numbers: HashMap<u32, i64>,
    shown: Vec<[String; 3]>,
    free_bytes: usize,
    /// How many names there was no room for. They all get number 0.
    dropped: usize,
}

impl Names<'_> {
    fn number(&mut self, name: u32) -> i64 {
        *self.numbers.entry(name).or_insert_with(|| {
            let name = &self.activity.names[name as usize];
            let label =
                if name.kind == "kernel" { self.short.get(&name.text).into_owned() } else { String::new() };
            let entry = [label, screen::abbreviate(&demangle(&name.text), TIP_NAME_WIDTH), name.kind.clone()];
            let bytes = crate::page::script_json(&entry).map_or(0, |json| json.len());
            let Some(left) = self.free_bytes.checked_sub(bytes) else {
                self.dropped += 1;
                return 0;
            };
            self.free_bytes = left;
            self.shown.push(entry);
            self.shown.len() as i64 - 1
        })
    }
}

impl Timeline {
    /// `sections` is the number of timelines that share the page.
    pub fn new(
        activity: &Activity,
        short: &ShortNames,
        links: &[Link],
        steps: &[Span],
        sections: usize,
    ) -> (Self, Option<Aggregation>) {
        let all = || activity.tracks.iter().flat_map(|track| &track.items);
        let origin = all().map(|item| item.start).min().unwrap_or_default();
        let whole = Span { start: origin, end: all().map(|item| item.end).max().unwrap_or_default() };
        let (count, room) = (all().count(), PAGE_ITEMS / sections);
        let window =
            if count <= room { whole } else { middle_window(all().map(|item| item.start).collect(), room) };
        let bins = (PAGE_BINS / sections / activity.tracks.len().max(1)).clamp(1, MOST_BINS_PER_TRACK);
        let bin_ns = (whole.duration() / bins as i64).saturating_add(1);

        let shown = vec![["", "(one of many names)", "marker"].map(str::to_owned)];
        let mut names = Names {
            activity,
            short,
            numbers: HashMap::new(),
            shown,
            free_bytes: PAGE_NAME_BYTES / sections,
            dropped: 0,
        };
        // Kernels and copies are named first, so that it is markers that go short.
        let mut by_need: Vec<&Track> = activity.tracks.iter().collect();
        by_need.sort_by_key(|track| track.kind == TrackKind::Markers);
        let exact = |track: &Track| exact_range(&track.items, window, room);
        for item in by_need.iter().flat_map(|track| &track.items[exact(track)]) {
            names.number(item.name);
        }
        let describe = |track: &Track| TrackData {
            kind: track.kind,
            label: track.label.clone(),
            items: encode_items(&track.items[exact(track)], origin, &mut names),
            bins: if count <= room {
                Vec::new()
            } else {
                encode_bins(&track.items, origin, bin_ns, &mut names)
            },
        };
        let tracks: Vec<TrackData> = activity.tracks.iter().map(describe).collect();
        let mut arrows =
            arrows(activity.tracks.iter().map(|track| (track.kind, &track.items[exact(track)])), links);
        arrows.truncate(PAGE_ARROWS / sections);

        let inside: Vec<&Span> =
            steps.iter().filter(|step| window.start <= step.start && step.end <= window.end).collect();
        let opening =
            inside.get(inside.len() / 2).map_or_else(|| working_span(activity, window), |&&step| step);
        let relative = |span: Span| [span.start, span.end].map(|time| time.saturating_sub(origin));
        let aggregation = Aggregation {
            items: count,
            exact_items: tracks.iter().map(|track| track.items.len() / 3).sum(),
            exact_start_ns: relative(window)[0],
            exact_end_ns: relative(window)[1],
            bin_ns,
            undrawn_arrows: links.len() - arrows.len(),
            unnamed: names.dropped,
        };
        let timeline = Self {
            origin_ns: origin.to_string(),
            length_ns: whole.duration(),
            exact: relative(window),
            opening: relative(opening),
            bin_ns,
            names: names.shown,
            tracks,
            arrows: arrows.concat(),
        };
        let is_whole = count <= room && aggregation.undrawn_arrows == 0 && aggregation.unnamed == 0;
        (timeline, (!is_whole).then_some(aggregation))
    }
}

/// The time in which the middle `count` of `starts` lie.
fn middle_window(mut starts: Vec<i64>, count: usize) -> Span {
    let skipped = (starts.len() - count) / 2;
    let (_, &mut start, later) = starts.select_nth_unstable(skipped);
    Span { start, end: *later.select_nth_unstable(count - 2).1 }
}

/// The items that start in `window`. Only a heap of equal times can make them more than `most`.
fn exact_range(items: &[Item], window: Span, most: usize) -> std::ops::Range<usize> {
    let first = items.partition_point(|item| item.start < window.start);
    first..items.partition_point(|item| item.start <= window.end).min(first + most)
}

/// The part of `window` from the first kernel to the last.
fn working_span(activity: &Activity, window: Span) -> Span {
    let kernels = || activity.items(TrackKind::Queue);
    let start = kernels().map(|item| item.start).min().unwrap_or(window.start).max(window.start);
    let end = kernels().map(|item| item.end).max().unwrap_or(window.end).min(window.end);
    if start < end { Span { start, end } } else { window }
}

fn encode_items(items: &[Item], origin: i64, names: &mut Names<'_>) -> Vec<i64> {
    let mut previous = origin;
    let encode = |item: &Item| {
        let gap = item.start.saturating_sub(std::mem::replace(&mut previous, item.start));
        [gap, item.duration(), 2 * names.number(item.name) + i64::from(item.is_critical)]
    };
    items.iter().flat_map(encode).collect()
}

/// Time that items overlap counts once. A bin is named after the longest stretch in it.
fn encode_bins(items: &[Item], origin: i64, bin_ns: i64, names: &mut Names<'_>) -> Vec<i64> {
    struct Bin {
        number: i64,
        covered_ns: i64,
        longest: (i64, u32),
    }
    let (mut bins, mut reached) = (Vec::<Bin>::new(), 0);
    for item in items {
        let (mut time, end) =
            (reached.max(item.start.saturating_sub(origin)), item.end.saturating_sub(origin));
        while time < end {
            let (number, stretch) = (time / bin_ns, (end - time).min(bin_ns - time % bin_ns));
            match bins.last_mut().filter(|bin| bin.number == number) {
                Some(bin) => {
                    (bin.covered_ns, bin.longest) =
                        (bin.covered_ns + stretch, bin.longest.max((stretch, item.name)))
                }
                None => bins.push(Bin { number, covered_ns: stretch, longest: (stretch, item.name) }),
            }
            time += stretch;
        }
        reached = time;
    }
    let mut previous = 0;
    let encode = |bin: Bin| {
        let percent = (100.0 * bin.covered_ns as f64 / bin_ns as f64).ceil() as i64;
        [bin.number - std::mem::replace(&mut previous, bin.number), percent, names.number(bin.longest.1)]
    };
    bins.into_iter().flat_map(encode).collect()
}

/// The links that have both ends among these items.
fn arrows<'a>(tracks: impl Iterator<Item = (TrackKind, &'a [Item])>, links: &[Link]) -> Vec<[usize; 5]> {
    let mut places = HashMap::new();
    for (track, (kind, items)) in tracks.enumerate() {
        if matches!(kind, TrackKind::Queue | TrackKind::Copies) {
            let is_copy = kind == TrackKind::Copies;
            places.extend(items.iter().enumerate().map(|(index, item)| ((is_copy, item.id), (track, index))));
        }
    }
    let arrow = |link: &Link| {
        let (from, to) = (
            places.get(&(link.producer.is_copy, link.producer.id))?,
            places.get(&(link.consumer.is_copy, link.consumer.id))?,
        );
        Some([from.0, from.1, to.0, to.1, usize::from(link.evidence == Evidence::Inferred)])
    };
    links.iter().filter_map(arrow).collect()
}

#[cfg(test)]
mod tests {
    use super::super::activity::Name;
    use super::super::kernels::KernelTable;
    use super::*;
    use crate::page::script_json;

    /// Kernels of 40 µs every 50 µs on four queues, with `names` different names of 2 KB.
    fn activity(kernels: i64, names: u32) -> Activity {
        let item = |id: i64| {
            let start = 2_586_825_000_000_000 + id * 12_500;
            Item { start, end: start + 40_000, id, name: id as u32 % names, is_critical: id % 3 == 0 }
        };
        let track = |queue| Track {
            kind: TrackKind::Queue,
            label: String::new(),
            items: (queue..kernels).step_by(4).map(item).collect(),
        };
        let name = |number| Name {
            text: format!("kernel_{number}<{}>", "a<b>, ".repeat(340)),
            kind: "kernel".to_owned(),
        };
        Activity { names: (0..names).map(name).collect(), tracks: (0..4).map(track).collect() }
    }

    #[test]
    fn a_million_kernels_fit_a_page_and_what_is_summed_up_is_told() {
        let activity = activity(1_000_000, 1500);
        let (timeline, aggregation) = Timeline::new(&activity, &[], &[], 1);
        let aggregation = aggregation.unwrap();
        assert_eq!((aggregation.items, aggregation.exact_items), (1_000_000, PAGE_ITEMS));
        assert_eq!(timeline.exact, [400_000 * 12_500, 599_999 * 12_500]);
        let percentages: Vec<i64> = timeline.tracks[0].bins.iter().copied().skip(1).step_by(3).collect();
        assert!(
            percentages.len() == MOST_BINS_PER_TRACK
                && percentages.iter().all(|percent| (79..=81).contains(percent))
        );
        let bytes = script_json(&timeline).unwrap().len()
            + script_json(&KernelTable::of(&activity, 1)).unwrap().len();
        assert!(bytes < 8_000_000, "{bytes}");
    }

    #[test]
    fn a_small_trace_is_exact_throughout() {
        let (timeline, aggregation) = Timeline::new(&activity(8, 2), &[], &[], 1);
        assert!(aggregation.is_none() && timeline.tracks.iter().all(|track| track.bins.is_empty()));
        assert_eq!(timeline.tracks[3].items, [37_500, 40_000, 2 * 2 + 1, 50_000, 40_000, 2 * 2]);
    }
}
