//! The data of a timeline, cut down to what a page can hold. `assets/timeline_data.js` reads it.
//!
//! A large trace keeps its items one by one in a window around a step of each phase, and is summed
//! up in bins elsewhere:
//!
//! ```text
//! │▃▅▅▄▅▅▂▅▅▄│ [gemm] [norm][gemm]  [copy] │▅▅▄▅▅▃▅▅▄▅│
//!     bins             exact items             bins
//! ```

mod bins;
mod exact;
mod labels;

use rocpd_analysis::Evidence;
use rocpd_query::Span;
use serde::Serialize;

pub use self::exact::Exact;
use self::labels::Labels;
use super::Context;
use super::activity::{Activity, ItemId, Track, TrackKind, Wait};
use crate::{Result, page};

/// More bins than this are finer than any screen.
const MOST_BINS_PER_TRACK: usize = 4000;

#[derive(Serialize)]
pub struct Timeline {
    /// [`Data`], as JSON.
    data: String,
    items: usize,
    exact_items: usize,
    exact: Vec<[i64; 2]>,
    bin_ns: i64,
    undrawn_arrows: usize,
    unnamed: usize,
}

/// Times count from the trace's start.
#[derive(Serialize)]
struct Data<'a> {
    whole: [i64; 2],
    exact: &'a [[i64; 2]],
    /// What is in view at first.
    opening: [i64; 2],
    bin_ns: i64,
    names: Vec<[String; 3]>,
    tracks: Vec<TrackData<'a>>,
    /// Six numbers each: the track and the item of the producer, those of the waiter, the stall, and
    /// twice the evidence, plus 1 if the critical path runs through it.
    arrows: Vec<i64>,
}

#[derive(Serialize)]
struct TrackData<'a> {
    kind: TrackKind,
    label: &'a str,
    /// Three numbers each: the time since the previous start, the duration, and the name's code.
    items: Vec<i64>,
    /// Three numbers for each part: the bins since the previous one, its thousandths of the bin, and
    /// the code of its main name.
    bins: Vec<i64>,
}

impl Timeline {
    /// It opens on `step`, or else on all of the GPU's work.
    pub fn new(activity: &Activity, exact: &Exact, step: Option<Span>, context: Context<'_>) -> Result<Self> {
        let Context { room, names, .. } = context;
        let kept = kept_items(activity, exact, room.items());
        let parts: usize =
            activity.tracks.iter().map(|it| bins::most_parts(&it.items, &activity.names)).sum();
        let bin_count = (room.bin_parts() / parts.max(1)).clamp(1, MOST_BINS_PER_TRACK);
        let bin_ns = (exact.whole.duration() / bin_count as i64).saturating_add(1);

        // Kernels and copies are named first, so that it is markers and steps that go short.
        let mut labels = Labels::new(activity, names, room.name_bytes());
        for (_, item) in activity.items(TrackKind::is_work).filter(|(_, item)| exact.touches(item.span)) {
            labels.code(item.name, false);
        }
        let mut tracks = Vec::new();
        for (track, kept) in activity.tracks.iter().zip(&kept).rev() {
            let items = encode_items(track, kept, exact.whole.start, &mut labels);
            let parts = match exact.is_whole() {
                true => Vec::new(),
                false => bins::sum_up(&track.items, &activity.names, exact.whole.start, bin_ns),
            };
            let bins = encode_bins(&parts, bin_ns, &mut labels);
            tracks.push(TrackData { kind: track.kind, label: &track.label, items, bins });
        }
        tracks.reverse();

        let mut arrows: Vec<[i64; 6]> =
            activity.waits.iter().filter_map(|it| encode_arrow(it, &kept)).collect();
        let undrawn_arrows = arrows.len().saturating_sub(room.arrows());
        if undrawn_arrows > 0 {
            arrows.sort_by_key(|&[.., stall_ns, _]| std::cmp::Reverse(stall_ns));
            arrows.truncate(room.arrows());
        }
        let work = || activity.items(TrackKind::is_work).map(|(_, item)| item.span).reduce(Span::hull);
        let windows: Vec<[i64; 2]> = exact.windows.iter().map(|&window| context.times(window)).collect();
        let data = Data {
            whole: context.times(exact.whole),
            exact: &windows,
            opening: context.times(exact.within(step.or_else(work).unwrap_or(exact.whole))),
            bin_ns,
            names: labels.entries,
            tracks,
            arrows: arrows.concat(),
        };
        Ok(Self {
            data: page::script_json(&data)?,
            items: activity.tracks.iter().map(|track| track.items.len()).sum(),
            exact_items: kept.iter().map(Vec::len).sum(),
            exact: windows,
            bin_ns,
            undrawn_arrows,
            unnamed: labels.dropped,
        })
    }
}

/// For each track, the places of its exact items. Only a heap of equal times can make them twice `room`.
fn kept_items(activity: &Activity, exact: &Exact, room: usize) -> Vec<Vec<usize>> {
    let mut kept = vec![Vec::new(); activity.tracks.len()];
    let touched = activity.items(|_| true).filter(|(_, item)| exact.touches(item.span));
    touched.take(2 * room).for_each(|(id, _)| kept[id.track].push(id.index));
    kept
}

fn encode_items(track: &Track, kept: &[usize], start: i64, labels: &mut Labels<'_>) -> Vec<i64> {
    let mut previous = start;
    let encode = |&index: &usize| {
        let item = &track.items[index];
        let gap = item.span.start.saturating_sub(std::mem::replace(&mut previous, item.span.start));
        [gap, item.span.duration(), labels.code(item.name, item.is_critical)]
    };
    kept.iter().flat_map(encode).collect()
}

fn encode_bins(parts: &[bins::Part], bin_ns: i64, labels: &mut Labels<'_>) -> Vec<i64> {
    let mut previous = 0;
    let encode = |part: &bins::Part| {
        let thousandths = (1000.0 * part.covered_ns as f64 / bin_ns as f64).round() as i64;
        let gap = part.bin - std::mem::replace(&mut previous, part.bin);
        [gap, thousandths.max(1), labels.code(part.name, part.is_critical)]
    };
    parts.iter().flat_map(encode).collect()
}

/// `None` unless both of its ends are exact.
fn encode_arrow(wait: &Wait, kept: &[Vec<usize>]) -> Option<[i64; 6]> {
    let end =
        |id: ItemId| Some([id.track, kept[id.track].binary_search(&id.index).ok()?].map(|it| it as i64));
    let ([from_track, from], [to_track, to]) = (end(wait.producer)?, end(wait.waiter)?);
    let evidence = match wait.evidence {
        Evidence::Observed => 0,
        Evidence::Inferred => 1,
        _ => 2,
    };
    Some([from_track, from, to_track, to, wait.stall_ns, 2 * evidence + i64::from(wait.is_critical)])
}

#[cfg(test)]
mod tests {
    use rocpd_query::ShortNames;
    use serde_json::{Value, json};

    use super::*;
    use crate::trace::activity::Item;
    use crate::trace::room::Room;

    const START: i64 = 2_586_825_000_000_000;

    /// Kernels of 40 µs every 50 µs on four queues, with `names` different names of 2 KB.
    fn timeline(kernels: i64, names: u32, centres: &[Span]) -> (Timeline, Value) {
        let mut activity = Activity::default();
        for number in 0..names {
            activity.names.number(&format!("kernel_{number}<{}>", "a<b>, ".repeat(340)), "kernel");
        }
        let item = |id: i64| {
            let start = START + id * 12_500;
            Item::new(Span { start, end: start + 40_000 }, id as u32 % names)
        };
        let items = |queue| (queue..kernels).step_by(4).map(item).collect();
        activity.tracks = (0..4).map(|it| Track::new(TrackKind::Queue, String::new(), items(it))).collect();
        let context = Context { room: Room::PAGE, names: &ShortNames::default(), origin: START - 1000 };
        let exact = Exact::choose(&activity, centres, Room::PAGE.items());
        let timeline = Timeline::new(&activity, &exact, None, context).unwrap();
        let data = serde_json::from_str(&timeline.data).unwrap();
        (timeline, data)
    }

    #[test]
    fn a_million_kernels_are_exact_around_each_centre_and_summed_up_elsewhere() {
        let at = |kernel: i64| Span { start: START + kernel * 12_500, end: START + kernel * 12_500 };
        let (timeline, data) = timeline(1_000_000, 1500, &[at(700_000), at(10)]);
        let windows = [[0, 99_999], [650_000, 749_999]].map(|ends| ends.map(|it| 1000 + it * 12_500));
        assert_eq!(timeline.exact, windows);
        // Three kernels reach into the second window from before it.
        assert_eq!((timeline.items, timeline.exact_items), (1_000_000, 200_003));
        let bins = data["tracks"][0]["bins"].as_array().unwrap();
        assert_eq!(bins.len(), 3 * MOST_BINS_PER_TRACK);
        assert!(bins.chunks(3).all(|part| (785..=815).contains(&part[1].as_i64().unwrap())));
        assert!(timeline.data.len() < 5_000_000, "{}", timeline.data.len());
    }

    #[test]
    fn a_small_trace_is_exact_throughout() {
        let (timeline, data) = timeline(8, 2, &[]);
        assert_eq!((timeline.items, timeline.exact_items), (8, 8));
        assert_eq!(data["whole"], json!([1000, 128_500]));
        assert_eq!(data["tracks"][3]["items"], json!([37_500, 40_000, 2, 50_000, 40_000, 2]));
        assert_eq!(data["tracks"][3]["bins"], json!([]));
    }
}
