//! The tracks of a job on one clock: its critical path, and the GPU work of the ranks that matter.
//!
//! ```text
//! Path is on         [ rank 1                     ][ rank 0              ]
//! Critical path      [gemm      ][gemm       ][all][norm][gemm           ]
//! rank 0             [gemm][gemm]                  [norm][gemm           ]
//!   collectives                  [waits for 1][all]
//! ```

use rocpd_analysis::Alignment;
use rocpd_query::{Columns, Span, Trace};
use rustc_hash::FxHashMap;

use super::lineup::{Lineup, MOST_LANES, Member};
use crate::Result;
use crate::trace::activity::{Activity, Item, Names, Track, TrackKind};

/// Aligning a time rounds it.
const ROUNDING_NS: u64 = 2;

pub struct Lanes<'a> {
    lineup: &'a Lineup<'a>,
    alignment: &'a Alignment,
    names: Names,
    /// The segments of the job's critical path on each recording, in order.
    path: FxHashMap<usize, Vec<Item>>,
    /// The part in a collective that a kernel is, by its rank's seat and its own times.
    parts: FxHashMap<(usize, i64, i64), Part>,
    /// When the last rank came to each collective, and which it was.
    last_arrivals: FxHashMap<i64, (i64, &'a str)>,
}

struct Part {
    collective: Option<i64>,
    wait_ns: i64,
}

impl<'a> Lanes<'a> {
    /// `work` has the kernels and copies of some recordings, each with its place.
    pub fn lay_out(
        tables: &Trace,
        lineup: &'a Lineup<'a>,
        alignment: &'a Alignment,
        work: &[(usize, Activity)],
    ) -> Result<Activity> {
        let (path, parts, last_arrivals) = Default::default();
        let mut lanes = Self { lineup, alignment, names: Names::default(), path, parts, last_arrivals };
        let members = lineup.foremost(MOST_LANES);
        let mut tracks = Vec::from(lanes.read_path(tables)?);
        lanes.read_collectives(tables, &members)?;
        for member in members {
            let own = work.iter().find(|(place, _)| *place == member.place);
            tracks.extend(own.into_iter().flat_map(|(_, own)| lanes.tracks_of(member, own)));
        }
        Ok(Activity { names: lanes.names, tracks, waits: Vec::new() })
    }

    /// The ranks that the path is on, and its segments.
    fn read_path(&mut self, tables: &Trace) -> Result<[Track; 2]> {
        let (mut legs, mut segments) = (Vec::<Item>::new(), Vec::new());
        for batch in tables.scan("job_path").batches()? {
            let batch = batch?;
            let (guids, ranks) = (batch.texts("guid")?, batch.texts("rank")?);
            let (kinds, texts) = (batch.texts("kind")?, batch.texts("name")?);
            let (starts, ends) = (batch.integers("start")?, batch.integers("end")?);
            let (mut names, mut leg_names) = (FxHashMap::default(), FxHashMap::default());
            for row in 0..batch.num_rows() {
                let span = Span { start: starts.value(row), end: ends.value(row) };
                let name = *names.entry((kinds.key(row), texts.key(row))).or_insert_with(|| {
                    self.names.number(texts.get(row).unwrap_or_default(), kinds.get(row).unwrap_or_default())
                });
                let leg = *leg_names.entry(ranks.key(row)).or_insert_with(|| {
                    self.names.number(&format!("rank {}", ranks.get(row).unwrap_or("?")), "rank")
                });
                match legs.last_mut().filter(|last| last.name == leg) {
                    Some(last) => last.span.end = span.end,
                    None => legs.push(Item::new(span, leg)),
                }
                segments.push(Item::new(span, name));
                if let Some(place) = self.lineup.place(guids.get(row)) {
                    self.path.entry(place).or_default().push(Item::new(span, name));
                }
            }
        }
        Ok([
            Track::new(TrackKind::Steps, "Path is on".to_owned(), legs),
            Track::new(TrackKind::Path, "Critical path".to_owned(), segments),
        ])
    }

    fn read_collectives(&mut self, tables: &Trace, members: &[&Member<'_>]) -> Result<()> {
        for batch in tables.scan("collectives").batches()? {
            let batch = batch?;
            let (guids, waits) = (batch.texts("guid")?, batch.integers("wait_ns")?);
            let (starts, ends, came_last) =
                (batch.integers("start")?, batch.integers("end")?, batch.integers("came_last")?);
            let ids = batch.integers("gpu")?.iter().zip(batch.integers("collective_id")?);
            for (row, (gpu, collective)) in ids.enumerate() {
                let Some(member) = self.lineup.member(guids.get(row), gpu) else { continue };
                if let Some(collective) = collective.filter(|_| came_last.value(row) == 1) {
                    let arrival = self.alignment.align(member.place, starts.value(row));
                    self.last_arrivals.insert(collective, (arrival, &member.label));
                }
                if members.iter().any(|it| it.seat == member.seat) {
                    let part = Part { collective, wait_ns: waits.value(row) };
                    self.parts.insert((member.seat, starts.value(row), ends.value(row)), part);
                }
            }
        }
        Ok(())
    }

    /// A rank's compute, and its collectives cut into waiting and transfer.
    fn tracks_of(&mut self, member: &Member<'_>, own: &Activity) -> [Track; 2] {
        let (mut compute, mut collectives, mut numbers) = (Vec::new(), Vec::new(), FxHashMap::default());
        let tracks = own.tracks.iter().filter(|it| it.gpu.is_none() || it.gpu == member.rank.gpu);
        for item in tracks.flat_map(|track| &track.items) {
            let [start, end] =
                [item.span.start, item.span.end].map(|it| self.alignment.align(member.place, it));
            let part = self.parts.get(&(member.seat, item.span.start, item.span.end));
            let name = *numbers.entry((item.name, part.is_some())).or_insert_with(|| {
                let name = own.names.get(item.name);
                self.names.number(&name.text, if part.is_some() { "transfer" } else { &name.kind })
            });
            let arrival = start.saturating_add(part.map_or(0, |part| part.wait_ns)).min(end);
            if arrival > start {
                // A broadcast or a send can end before the last rank has come.
                let last = part.and_then(|part| self.last_arrivals.get(&part.collective?));
                let awaited =
                    last.filter(|it| it.0.abs_diff(arrival) <= ROUNDING_NS).map_or("a peer", |it| it.1);
                let name = self.names.number(&format!("waits for {awaited}"), "waiting");
                collectives.push(Item::new(Span { start, end: arrival }, name));
            }
            let item = Item::new(Span { start: arrival, end }, name);
            let item = Item { is_critical: self.is_on_path(member.place, &item), ..item };
            if part.is_some() { &mut collectives } else { &mut compute }.push(item);
        }
        [
            Track::new(TrackKind::Queue, member.label.clone(), compute),
            Track::new(TrackKind::Queue, "  collectives".to_owned(), collectives),
        ]
    }

    fn is_on_path(&self, place: usize, item: &Item) -> bool {
        let path = self.path.get(&place).map_or(&[][..], Vec::as_slice);
        let later = &path[path.partition_point(|segment| segment.span.end <= item.span.start)..];
        later.iter().take_while(|it| it.span.start < item.span.end).any(|segment| segment.name == item.name)
    }
}
