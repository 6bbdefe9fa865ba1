//! Writes the slices of one layer.
//!
//! ```text
//! sorted scan ─► lanes and arrows ─► encoding ─► files
//!  all cores        in order         all cores   in order
//! ```

use std::ops::Range;

use arrow_array::RecordBatch;
use rocpd_query::{Columns, Span, in_order};
use rustc_hash::FxHashMap;

use super::annotations::Annotator;
use super::arrows::FlowId;
use super::attachments::Feed;
use super::block::{Block, Encoded, Encoding, Event, Placement};
use super::layers::{Home, Layer, Role};
use super::pass::{Pass, Sink, flatten};
use super::tracks::{Tracks, Uuid};
use crate::Result;
use crate::timeline::{Lanes, Numbers, ProcessKey, Roster, TrackKey, TrackKeys, drawn_span, id_or_unknown};

/// Room for a kernel with all its annotations.
const BYTES_PER_SLICE: usize = 192;
/// In place of the lane of a row that is not drawn.
const HIDDEN: Uuid = 0;

/// All that a core needs to encode one block.
struct Job {
    batch: RecordBatch,
    lanes: Vec<Uuid>,
    /// Rows with the arrows that leave them, in the order of the rows.
    arrows_out: Vec<(usize, FlowId)>,
    arrows_in: Vec<(usize, FlowId)>,
    arrows_at_end: Vec<(usize, FlowId)>,
    attached: Vec<RecordBatch>,
    placement: Placement,
}

/// The lanes that one layer has on one track.
struct Track {
    parent: Uuid,
    name: String,
    lanes: Lanes,
    uuids: Vec<Uuid>,
}

struct Planner<'a, 'b> {
    layer: &'a Layer,
    pass: &'a mut Pass<'b>,
    feeds: Vec<Feed>,
    numbers: FxHashMap<(usize, TrackKey), usize>,
    tracks: Vec<Track>,
}

pub fn write(layer: &Layer, pass: &mut Pass<'_>, sink: Sink<'_>) -> Result<()> {
    let (trace, roster, encoding) = (pass.trace, pass.tracks.roster, pass.encoding);
    let feeds = layer.attachments.iter().map(|&attachment| Feed::open(trace, roster, attachment));
    let feeds = feeds.collect::<Result<_, _>>()?;
    let batches = roster.aligned_scan(trace, layer.view, &layer.columns())?;
    let mut planner = Planner { layer, pass, feeds, numbers: FxHashMap::default(), tracks: Vec::new() };
    let jobs = batches.flat_map(move |batch| flatten(batch.and_then(|batch| planner.jobs(&batch))));
    in_order(jobs, |job| encode(layer, roster, encoding, job?), sink)
}

impl Planner<'_, '_> {
    /// One job for each run of rows that go in the same file.
    fn jobs(&mut self, batch: &RecordBatch) -> rocpd_query::Result<Vec<Job>> {
        let (windows, mut next) = (self.pass.windows, 0);
        let starts = batch.integers(self.layer.times[0])?.values();
        let runs = starts.chunk_by(|&a, &b| windows.part_at(a) == windows.part_at(b));
        runs.map(|run| {
            next += run.len();
            self.job(batch, next - run.len()..next, windows.part_at(run[0]))
        })
        .collect()
    }

    fn job(&mut self, batch: &RecordBatch, rows: Range<usize>, part: usize) -> rocpd_query::Result<Job> {
        let (batch, roster) = (batch.slice(rows.start, rows.len()), self.pass.tracks.roster);
        let recording = roster.recording(&batch)?;
        let lanes = self.lanes(&batch, recording)?;
        let drawn = || lanes.iter().enumerate().filter(|&(_, &lane)| lane != HIDDEN);
        let placement = self.pass.tracks.place(part, drawn().map(|(_, &lane)| lane));
        let mut attached = Vec::new();
        if let (Some((first, _)), Some((last, _))) = (drawn().next(), drawn().next_back()) {
            let starts = batch.integers(self.layer.times[0])?.values();
            for feed in &mut self.feeds {
                attached.extend(feed.take(
                    roster,
                    recording,
                    Span { start: starts[first], end: starts[last] },
                )?);
            }
        }
        let mut job = Job {
            batch,
            lanes,
            arrows_out: Vec::new(),
            arrows_in: Vec::new(),
            arrows_at_end: Vec::new(),
            attached,
            placement,
        };
        self.add_arrows(&mut job, recording)?;
        Ok(job)
    }

    fn lanes(&mut self, batch: &RecordBatch, recording: usize) -> rocpd_query::Result<Vec<Uuid>> {
        let [starts, ends] = times(self.layer, batch)?;
        let keys = TrackKeys::of(batch, self.layer.home.columns())?;
        let is_instant = self.layer.is_instant();
        let events = is_instant.then(|| Numbers::of(batch, "event_id")).transpose()?;
        let (mut lanes, mut latest) = (vec![HIDDEN; batch.num_rows()], None);
        for (row, uuid) in lanes.iter_mut().enumerate() {
            let is_metric = |event| self.pass.metric_events.binary_search(&(recording, event)).is_ok();
            if events.as_ref().and_then(|events| events.get(row)).is_some_and(is_metric) {
                continue;
            }
            let Some(span) = self.pass.odd_times.drawn_span(starts[row], ends[row]) else { continue };
            let number = match latest {
                Some((known, number)) if keys.are_equal(known, row) => number,
                _ => latest.insert((row, self.track_number(recording, keys.get(row)))).1,
            };
            let track = &mut self.tracks[number];
            let lane = if is_instant { 0 } else { track.lanes.place(span) };
            while track.uuids.len() <= lane {
                track.uuids.push(self.pass.tracks.lane(track.parent, &track.name));
            }
            *uuid = track.uuids[lane];
        }
        Ok(lanes)
    }

    fn track_number(&mut self, recording: usize, key: TrackKey) -> usize {
        *self.numbers.entry((recording, key)).or_insert_with(|| {
            self.tracks.push(Track::new(self.layer.home, recording, key, &mut self.pass.tracks));
            self.tracks.len() - 1
        })
    }

    fn add_arrows(&mut self, job: &mut Job, recording: usize) -> rocpd_query::Result<()> {
        if self.layer.role == Role::Bystander {
            return Ok(());
        }
        let (calls, arrows) = (Numbers::of(&job.batch, "stack_id")?, &mut self.pass.arrows);
        let ids = job.batch.integers("id").ok();
        let is_launched = self.layer.role != Role::Call && self.pass.has_calls;
        let first_flow = arrows.reserve(if is_launched { job.lanes.len() } else { 0 });
        let launches = arrows.launches.entry(recording).or_default();
        let mut dependents = match self.layer.role {
            Role::Launched(Some(work)) => ids.zip(arrows.dependencies.get_mut(&(recording, work))),
            _ => None,
        };
        for row in (0..job.lanes.len()).filter(|&row| job.lanes[row] != HIDDEN) {
            // Correlation id 0 stands for none.
            match calls.get(row).filter(|&call| call != 0) {
                Some(call) if is_launched => {
                    launches.add(call, first_flow + row as FlowId);
                    job.arrows_in.push((row, first_flow + row as FlowId));
                }
                Some(call) if self.layer.role == Role::Call => {
                    launches.take(call, |flow| job.arrows_out.push((row, flow)));
                }
                _ => {}
            }
            if let Some((ids, dependents)) = &mut dependents {
                dependents.producers.take(ids.value(row), |flow| job.arrows_out.push((row, flow)));
                dependents.consumers.take(ids.value(row), |flow| job.arrows_in.push((row, flow)));
                dependents.waiters.take(ids.value(row), |flow| job.arrows_at_end.push((row, flow)));
            }
        }
        Ok(())
    }
}

impl Track {
    /// `key` has the values of [`Home::columns`].
    fn new(home: Home, recording: usize, key: TrackKey, tracks: &mut Tracks<'_>) -> Self {
        let (roster, [pid, id, agent_index, other_agent_index]) = (tracks.roster, key);
        let process = match home {
            Home::CriticalPath | Home::IdleQueue => roster.first_process(recording),
            _ => ProcessKey { recording, pid },
        };
        let agent = roster.agent(recording, agent_index);
        let name = match home {
            Home::Thread | Home::BesideThread => tracks.thread_name(process, id),
            Home::Stream => tracks.stream_name(process, id, &[agent_index]),
            Home::StreamOfCopy => tracks.stream_name(process, id, &[agent_index, other_agent_index]),
            Home::Queue => {
                format!("COMPUTE {} QUEUE [{}] {}", agent.bracketed(), id_or_unknown(id), agent.kind)
            }
            Home::CopyDestination => {
                let thread = id.and_then(|tid| roster.process(process).threads.get(&tid));
                let [index, thread] =
                    [agent.logical_index, thread.map(|thread| thread.number)].map(id_or_unknown);
                format!("COPY to AGENT [{index}] THREAD [{thread}] ({})", agent.kind)
            }
            Home::CriticalPath => "CRITICAL PATH".to_owned(),
            Home::IdleQueue => format!("IDLE QUEUE [{}]", id_or_unknown(key[0])),
        };
        let tid = id.filter(|_| matches!(home, Home::Thread | Home::BesideThread));
        let thread = tid.map(|tid| tracks.thread(process, tid));
        Self {
            parent: thread.unwrap_or_else(|| tracks.process(process)),
            name,
            lanes: Lanes::new(home == Home::Thread),
            uuids: thread.filter(|_| home == Home::Thread).into_iter().collect(),
        }
    }
}

fn times<'a>(layer: &Layer, batch: &'a RecordBatch) -> rocpd_query::Result<[&'a [i64]; 2]> {
    Ok([batch.integers(layer.times[0])?.values(), batch.integers(layer.times[1])?.values()])
}

fn encode(layer: &Layer, roster: &Roster, encoding: Encoding, job: Job) -> Result<Encoded> {
    let mut block = Block::new(encoding, job.lanes.len() * BYTES_PER_SLICE);
    let annotator = Annotator::new(layer, roster, &job.batch, &job.attached, &mut block.strings)?;
    let ([starts, ends], has_end) = (times(layer, &job.batch)?, !layer.is_instant());
    let (mut arrows_out, mut arrows_in) = (job.arrows_out.iter().peekable(), job.arrows_in.iter().peekable());
    let mut arrows_at_end = job.arrows_at_end.iter().peekable();
    for (row, ((&lane, &start), &end)) in job.lanes.iter().zip(starts).zip(ends).enumerate() {
        let Some(span) = drawn_span(start, end).filter(|_| lane != HIDDEN) else { continue };
        let fill = |event: &mut Event<'_>| {
            annotator.annotate(row, event);
            while let Some(&(_, flow)) = arrows_out.next_if(|arrow| arrow.0 == row) {
                event.arrow_out(flow);
            }
            while let Some(&(_, flow)) = arrows_in.next_if(|arrow| arrow.0 == row) {
                event.arrow_in(flow);
            }
        };
        match arrows_at_end.next_if(|arrow| arrow.0 == row) {
            Some(&(_, flow)) => block.awaiting_slice(lane, span, flow, fill),
            None => block.slice(lane, span.start, has_end.then_some(span.end), fill),
        }
    }
    Ok(block.finish(job.placement)?)
}
