//! Stores what happens on the host's threads: calls, ranges, operators, Python frames and allocations.

use rocpd_schema::ids::{StackId, StringId, ThreadId};
use rocpd_schema::records::{AllocatorEvent, Event, FrameworkOperator, PythonFrame, Thread};
use rocpd_schema::{Json, Nesting, Recorder};
use rustc_hash::FxHashMap;
use serde_json::json;

use super::Facts;
use super::collector::Rank;
use super::rows::{Allocation, Frame, Operator, Region, RegionKind, SortedRows};
use crate::import::Result;
use crate::import::sorter::{Sorted, known};

/// PyTorch's `DeviceType::CPU`.
const HOST_DEVICE_TYPE: i64 = 0;

pub(super) fn write(
    facts: &Facts,
    rank: &Rank,
    calls: Sorted<Region>,
    rows: &mut SortedRows,
    recorder: &mut Recorder,
) -> Result<()> {
    let mut host = Host { facts, rank, recorder };
    host.regions(calls, &mut rows.regions)?;
    host.operators(&mut rows.operators)?;
    host.frames(&mut rows.frames)?;
    host.allocations(&mut rows.allocations)
}

/// Stores the threads that the file gives a name.
pub(super) fn name_threads(rank: &Rank, recorder: &mut Recorder) -> Result<()> {
    let own =
        rank.thread_names.iter().filter(|((pid, _), name)| *pid == rank.pid() && name.starts_with("thread"));
    for (&(_, tid), label) in own {
        // The label is `thread 12 (python3)`.
        let name = label.split_once('(').and_then(|(_, rest)| rest.strip_suffix(')'));
        recorder.define_thread(Thread { id: ThreadId(tid), tid, name, ..Thread::default() })?;
    }
    Ok(())
}

struct Host<'a> {
    facts: &'a Facts,
    rank: &'a Rank,
    recorder: &'a mut Recorder,
}

impl Host<'_> {
    fn regions(&mut self, mut calls: Sorted<Region>, others: &mut Sorted<Region>) -> Result<()> {
        let mut nesting = Nesting::default();
        // For each thread, when its calls so far end.
        let mut call_ends: FxHashMap<i64, i64> = FxHashMap::default();
        // A range has no correlation in the file, and gets one that no call has.
        let mut last_stack_id = self.rank.last_correlation;
        loop {
            let comes_first =
                |other: &Region| other.rank == self.rank.key && calls.peek().is_none_or(|call| other < call);
            let region = match others.next_if(comes_first)? {
                Some(other) => Some(other),
                None => calls.next_if(|_| true)?,
            };
            let Some(mut region) = region else { return Ok(()) };
            if region.kind == RegionKind::Call as i64 {
                let end = call_ends.entry(region.tid).or_insert(i64::MIN);
                *end = (-region.negated_end).max(*end);
            } else if region.kind == RegionKind::Overhead as i64 && region.tid <= 0 {
                // CUPTI names no thread, but only one that is inside a call can have been held up.
                let mut inside = call_ends.iter().filter(|&(_, &end)| end >= -region.negated_end);
                if let (Some((&tid, _)), None) = (inside.next(), inside.next()) {
                    region.tid = tid;
                }
            }
            let stack_id = known(region.correlation).unwrap_or_else(|| {
                last_stack_id = last_stack_id.wrapping_add(1);
                last_stack_id
            });
            let parent = nesting.enter(region.tid, stack_id, region.start, -region.negated_end);
            self.region(&region, StackId(stack_id), parent.map(StackId))?;
        }
    }

    fn region(&mut self, region: &Region, stack_id: StackId, parent_stack_id: Option<StackId>) -> Result<()> {
        let name = self.facts.texts.text(region.name);
        let is_range = region.kind == RegionKind::Range as i64;
        let category = match region.kind {
            _ if is_range => "MARKER_CORE_RANGE_API",
            kind if kind == RegionKind::Overhead as i64 => "TRACER_OVERHEAD",
            _ if self.rank.calls_hip => "HIP_RUNTIME_API_EXT",
            _ => "CUDA_API",
        };
        let message = is_range.then(|| json!({"message": name}).to_string());
        let event = Event {
            stack_id: Some(stack_id),
            parent_stack_id,
            correlation_id: known(region.external_id),
            extdata: message.as_deref().map(Json).unwrap_or_default(),
            ..Event::default()
        };
        let event_id = self.recorder.event(category, event)?;
        let times = (self.facts.time(region.start), self.facts.time(-region.negated_end));
        self.recorder.region(name, region.tid, times, event_id)?;

        let [stream, event, bytes] =
            [region.stream_id, region.event, region.bytes].map(|it| known(it).map(|it| it.to_string()));
        let arguments =
            [("stream", "stream", &stream), ("event", "event", &event), ("size_t", "sizeBytes", &bytes)];
        let given =
            arguments.into_iter().filter_map(|(kind, name, value)| Some((kind, name, value.as_deref()?)));
        Ok(self.recorder.arguments(event_id, given)?)
    }

    fn operators(&mut self, rows: &mut Sorted<Operator>) -> Result<()> {
        let (texts, mut nesting, mut id) = (&self.facts.texts, Nesting::default(), 0);
        while let Some(row) = rows.next_if(|row| row.rank == self.rank.key)? {
            id += 1;
            let operator = FrameworkOperator {
                id,
                nid: self.recorder.nid(),
                pid: self.recorder.pid(),
                tid: self.recorder.thread(row.tid)?,
                parent_id: nesting.enter(row.tid, id, row.start, -row.negated_end),
                start: self.facts.time(row.start),
                end: self.facts.time(-row.negated_end),
                name_id: self.recorder.writer().string(texts.text(row.name))?,
                input_shapes: texts.get(row.shapes),
                input_types: texts.get(row.types),
                sequence_number: known(row.sequence_number).filter(|&number| number >= 0),
                forward_thread: known(row.forward_thread),
                external_id: known(row.external_id),
            };
            self.recorder.writer().insert(&operator)?;
        }
        Ok(())
    }

    fn frames(&mut self, rows: &mut Sorted<Frame>) -> Result<()> {
        let (mut nesting, mut id) = (Nesting::default(), 0);
        let mut places: FxHashMap<i64, (StringId, Option<StringId>, Option<i64>)> = FxHashMap::default();
        while let Some(row) = rows.next_if(|row| row.rank == self.rank.key)? {
            let (name_id, file_name_id, line) = match places.get(&row.name) {
                Some(&place) => place,
                None => {
                    let ((function, source), writer) =
                        (split_frame(self.facts.texts.text(row.name)), self.recorder.writer());
                    let file = source.map(|(file, _)| writer.string(file)).transpose()?;
                    *places.entry(row.name).or_insert((
                        writer.string(function)?,
                        file,
                        source.map(|(_, line)| line),
                    ))
                }
            };
            id += 1;
            let frame = PythonFrame {
                id,
                nid: self.recorder.nid(),
                pid: self.recorder.pid(),
                tid: self.recorder.thread(row.tid)?,
                parent_id: nesting.enter(row.tid, id, row.start, -row.negated_end),
                start: self.facts.time(row.start),
                end: self.facts.time(-row.negated_end),
                name_id,
                file_name_id,
                line,
            };
            self.recorder.writer().insert(&frame)?;
        }
        Ok(())
    }

    fn allocations(&mut self, rows: &mut Sorted<Allocation>) -> Result<()> {
        while let Some(row) = rows.next_if(|row| row.rank == self.rank.key)? {
            let is_on_host = row.device_type == HOST_DEVICE_TYPE;
            let event = AllocatorEvent {
                id: None,
                nid: self.recorder.nid(),
                pid: self.recorder.pid(),
                tid: self.recorder.thread(row.tid)?,
                timestamp: self.facts.time(row.time),
                device_type: if is_on_host { "CPU" } else { "GPU" },
                device: known(row.device).filter(|_| !is_on_host),
                address: known(row.address),
                bytes: known(row.bytes).unwrap_or_default(),
                total_allocated: known(row.total_allocated),
                total_reserved: known(row.total_reserved),
            };
            self.recorder.writer().insert(&event)?;
        }
        Ok(())
    }
}

/// The function, file and line in `file(line): function`. Any other name is all function.
fn split_frame(name: &str) -> (&str, Option<(&str, i64)>) {
    let split = || {
        let (source, function) = name.rsplit_once("): ")?;
        let (file, line) = source.rsplit_once('(')?;
        Some((function, Some((file, line.parse().ok()?))))
    };
    split().unwrap_or((name, None))
}
