//! The counter tracks: bytes being copied, memory held, hardware counters and sampled metrics.

use arrow_array::RecordBatch;
use rocpd_query::{Batches, Columns, in_order};
use rustc_hash::FxHashMap;

use super::block::{Block, Encoding, Placement};
use super::pass::{Pass, Sink, flatten};
use super::series::{Chart, Heading, Point};
use super::tracks::Unit;
use crate::Result;
use crate::timeline::{Agent, Numbers, ProcessKey, TrackKey, TrackKeys, drawn_span};

const BYTES_PER_POINT: usize = 32;

type Plotted = rocpd_query::Result<()>;

pub fn write(pass: &mut Pass<'_>, sink: Sink<'_>) -> Result<()> {
    let Pass { trace, tracks, windows, encoding, metric_events, .. } = pass;
    let mut plot =
        |view, columns: &[&str], add: &mut (dyn FnMut(&RecordBatch, &mut Chart) -> Plotted + Send)| {
            let scan = tracks.roster.aligned_scan(trace, view, &[&["pid"], columns].concat())?;
            plot(scan, Chart::new(tracks, windows), *encoding, add, sink)
        };
    plot("memory_copies", &["dst_agent_abs_index", "start", "end", "size"], &mut copies)?;

    let mut held = FxHashMap::default();
    let columns = ["agent_abs_index", "start", "type", "level", "address", "size", "queue_id"];
    plot("memory_allocations", &columns, &mut |batch, chart| allocations(batch, chart, &mut held))?;

    let columns = ["agent_abs_index", "counter_name", "value"];
    plot("counters_collection", &[&columns[..], &["start", "end"]].concat(), &mut dispatch_counters)?;
    plot("spm_counters", &[&columns[..], &["timestamp"]].concat(), &mut streamed_counters)?;

    let columns = ["agent_abs_index", "tid", "name", "units", "timestamp", "value", "event_id"];
    plot("metrics", &columns, &mut |batch, chart| metrics(batch, chart, metric_events))?;
    metric_events.sort_unstable();
    Ok(())
}

fn plot(
    scan: Batches,
    mut chart: Chart<'_, '_>,
    encoding: Encoding,
    add: &mut (dyn FnMut(&RecordBatch, &mut Chart) -> Plotted + Send),
    sink: Sink<'_>,
) -> Result<()> {
    let mut jobs_of = |batch: Option<RecordBatch>| {
        match batch {
            Some(batch) => add(&batch, &mut chart)?,
            None => chart.close(),
        }
        let (mut points, mut jobs) = (chart.take_points(), Vec::new());
        while let Some(part) = points.last().map(|point| point.part) {
            let run = points.split_off(points.partition_point(|point| point.part < part));
            jobs.push((chart.tracks.place(part, run.iter().map(|point| point.track)), run));
        }
        Ok(jobs)
    };
    let batches = scan.map(|batch| batch.map(Some)).chain([Ok(None)]);
    let encode = |(placement, points): (Placement, Vec<Point>)| {
        let mut block = Block::new(encoding, points.len() * BYTES_PER_POINT);
        points.iter().for_each(|point| block.counter(point.track, point.time, point.value));
        block.finish(placement)
    };
    in_order(batches.flat_map(|batch| flatten(batch.and_then(&mut jobs_of))), |job| Ok(encode(job?)?), sink)
}

/// Finds the counters of a batch's rows, which differ by process, by agent, and maybe by thread and name.
struct Finder {
    recording: usize,
    keys: TrackKeys,
    numbers: FxHashMap<(TrackKey, Option<usize>), usize>,
}

impl Finder {
    /// `columns` are those of the pid, the agent's absolute index and maybe the tid.
    fn new(batch: &RecordBatch, chart: &Chart, columns: &[&str]) -> rocpd_query::Result<Self> {
        let (recording, keys) = (chart.tracks.roster.recording(batch)?, TrackKeys::of(batch, columns)?);
        Ok(Self { recording, keys, numbers: FxHashMap::default() })
    }

    /// `describe` gives a new counter its name, category and unit. Rows that share `variant` share those.
    fn number(
        &mut self,
        row: usize,
        variant: Option<usize>,
        chart: &mut Chart,
        describe: impl FnOnce(&Agent) -> (String, &'static str, Unit),
    ) -> usize {
        let key @ [pid, agent, tid, _] = self.keys.get(row);
        *self.numbers.entry((key, variant)).or_insert_with(|| {
            let agent = chart.tracks.roster.agent(self.recording, agent);
            // What is measured on a GPU belongs to no thread, whichever took the sample.
            let (tid, (name, category, unit)) = (tid.filter(|_| agent.kind != "GPU"), describe(agent));
            chart.number(Heading {
                process: ProcessKey { recording: self.recording, pid },
                tid,
                name,
                category,
                unit,
            })
        })
    }
}

const BY_AGENT: &[&str] = &["pid", "agent_abs_index"];

fn bytes_of(what: &str, category: &'static str, agent: &Agent) -> (String, &'static str, Unit) {
    (format!("{what} {} ({})", agent.bracketed(), agent.kind), category, Unit::Bytes)
}

fn hardware_counter(kind: &str, name: Option<&str>, agent: &Agent) -> (String, &'static str, Unit) {
    let name = format!("{} {kind} {}", agent.bracketed(), name.unwrap_or_default());
    (name, "counter_collection", Unit::Named(None))
}

fn copies(batch: &RecordBatch, chart: &mut Chart) -> Plotted {
    let mut finder = Finder::new(batch, chart, &["pid", "dst_agent_abs_index"])?;
    let (starts, ends) = (batch.integers("start")?, batch.integers("end")?);
    for (row, size) in batch.integers("size")?.iter().enumerate() {
        if let Some((span, size)) = drawn_span(starts.value(row), ends.value(row)).zip(size) {
            let number =
                finder.number(row, None, chart, |agent| bytes_of("COPY BYTES to", "memory_copy", agent));
            chart.series(number).add_during(span, size as f64);
        }
    }
    Ok(())
}

/// The counter and the size of each allocation, by its process, its level, and what a free finds it by.
type Held = FxHashMap<(ProcessKey, usize, Option<i64>), (usize, f64)>;

fn allocations(batch: &RecordBatch, chart: &mut Chart, held: &mut Held) -> Plotted {
    const LEVELS: [(&str, &str, &str); 3] = [
        ("REAL", "ALLOCATE BYTES on", "memory_allocation"),
        ("VIRTUAL", "ALLOCATE VIRTUAL BYTES on", "memory_allocation"),
        ("SCRATCH", "SCRATCH MEMORY on", "scratch_memory"),
    ];
    let mut finder = Finder::new(batch, chart, BY_AGENT)?;
    let (kinds, levels) = (batch.texts("type")?, batch.texts("level")?);
    let details = TrackKeys::of(batch, &["pid", "address", "queue_id", "size"])?;
    for (row, &time) in batch.integers("start")?.values().iter().enumerate().filter(|(_, time)| **time >= 0) {
        let [pid, address, queue, size] = details.get(row);
        let level = LEVELS.iter().position(|level| Some(level.0) == levels.get(row)).unwrap_or_default();
        let (stored_level, what, category) = LEVELS[level];
        // A queue has one scratch area, and the record of its release has no address.
        let place = if stored_level == "SCRATCH" { queue } else { address };
        let key = (ProcessKey { recording: finder.recording, pid }, level, place);
        let freed = held.remove(&key).map(|(number, size)| (number, -size));
        let taken = matches!(kinds.get(row), Some("ALLOC" | "REALLOC")).then(|| {
            let number = finder.number(row, Some(level), chart, |agent| bytes_of(what, category, agent));
            *held.entry(key).or_insert((number, size.unwrap_or_default() as f64))
        });
        for (number, change) in freed.into_iter().chain(taken) {
            let series = chart.series(number);
            series.set(time, series.value() + change);
        }
    }
    Ok(())
}

fn dispatch_counters(batch: &RecordBatch, chart: &mut Chart) -> Plotted {
    let (mut finder, names) = (Finder::new(batch, chart, BY_AGENT)?, batch.texts("counter_name")?);
    let (starts, ends) = (batch.integers("start")?, batch.integers("end")?);
    for (row, value) in batch.reals("value")?.iter().enumerate() {
        if let Some((span, value)) = drawn_span(starts.value(row), ends.value(row)).zip(value) {
            let describe = |agent: &Agent| hardware_counter("PMC", names.get(row), agent);
            let number = finder.number(row, names.key(row), chart, describe);
            chart.series(number).add_during(span, value);
        }
    }
    Ok(())
}

/// The rows that have a time and a value, with both.
fn samples(batch: &RecordBatch) -> rocpd_query::Result<impl Iterator<Item = (usize, i64, f64)>> {
    let pairs = batch.integers("timestamp")?.iter().zip(batch.reals("value")?).enumerate();
    Ok(pairs.filter_map(|(row, (time, value))| Some((row, time.filter(|&time| time > 0)?, value?))))
}

fn streamed_counters(batch: &RecordBatch, chart: &mut Chart) -> Plotted {
    let (mut finder, names) = (Finder::new(batch, chart, BY_AGENT)?, batch.texts("counter_name")?);
    for (row, time, value) in samples(batch)? {
        let describe = |agent: &Agent| hardware_counter("SPM", names.get(row), agent);
        let number = finder.number(row, names.key(row), chart, describe);
        chart.series(number).add_at(time, value);
    }
    Ok(())
}

/// Adds their events to `events`, so that their samples are not drawn as marks as well.
fn metrics(batch: &RecordBatch, chart: &mut Chart, events: &mut Vec<(usize, i64)>) -> Plotted {
    let mut finder = Finder::new(batch, chart, &["pid", "agent_abs_index", "tid"])?;
    let (names, units, agents) =
        (batch.texts("name")?, batch.texts("units")?, Numbers::of(batch, "agent_abs_index")?);
    for (row, time, value) in samples(batch)? {
        let describe = |agent: &Agent| {
            let name = names.get(row).unwrap_or_default();
            let name = agents.get(row).map_or(name.to_owned(), |_| format!("{} {name}", agent.bracketed()));
            (name, "metric", Unit::Named(units.get(row).filter(|unit| !unit.is_empty()).map(str::to_owned)))
        };
        let number = finder.number(row, names.key(row), chart, describe);
        chart.series(number).set(time, value);
    }
    for event in batch.integers("event_id")?.iter().flatten().map(|event| (finder.recording, event)) {
        if events.last() != Some(&event) {
            events.push(event);
        }
    }
    Ok(())
}
