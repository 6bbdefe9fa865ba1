//! The first pass: turns each event into a row.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::collectives::Collectives;
use super::event::{Category, Event, Raw};
use super::rows::*;
use super::submissions::dimensions;
use crate::Span;
use crate::import::Result;
use crate::import::dictionary::Dictionary;
use crate::import::json::{integer, unescape, unquote};
use crate::import::output::{Fingerprint, check_room};
use crate::import::sorter::{NONE, Row, Sorter};

/// No GPU runs larger workgroups.
const MOST_WORKGROUP_SIZE: i64 = 1024;

#[derive(Default)]
pub(super) struct Collector {
    pub ranks: BTreeMap<i64, Rank>,
    pub rows: Rows,
    pub texts: Dictionary,
    pub collectives: Collectives,
    pub has_impossible_block: bool,
}

/// What is known of one rank's events as a whole.
#[derive(Default)]
pub(super) struct Rank {
    /// The `rank` of its rows.
    pub key: i64,
    pid: Option<i64>,
    /// `None` until it has an event that is imported.
    pub span: Option<Span>,
    pub devices: BTreeSet<i64>,
    pub last_stream: i64,
    pub last_correlation: i64,
    pub calls_hip: bool,
    pub process_names: FxHashMap<i64, String>,
    pub thread_names: BTreeMap<(i64, i64), String>,
    pub fingerprint: Fingerprint,
    events: i64,
}

impl Rank {
    pub fn pid(&self) -> i64 {
        self.pid.unwrap_or_default()
    }

    fn push<R: Row>(&mut self, sorter: &mut Sorter<R>, row: R) -> Result<()> {
        self.fingerprint.add(row.fields());
        sorter.push(row)
    }

    fn note_name(&mut self, event: &Event<'_>) {
        let (name, pid) = (unescape(unquote(event.args.name)), number(event.pid));
        match event.name {
            b"process_name" => drop(self.process_names.insert(pid, name)),
            b"thread_name" => drop(self.thread_names.insert((pid, number(event.tid)), name)),
            _ => {}
        }
    }
}

impl Collector {
    pub fn add(&mut self, event: &Event<'_>) -> Result<()> {
        if event.category == Category::Ignored && event.phase != b"M" {
            return Ok(());
        }
        let key = number(event.args.fused_rank);
        check_room(&self.ranks, key)?;
        let rank = self.ranks.entry(key).or_insert_with(|| Rank { key, ..Rank::default() });
        if event.phase == b"M" {
            rank.note_name(event);
            return Ok(());
        }
        let span = Span { start: event.start_ns, end: event.end_ns };
        rank.span = Some(rank.span.unwrap_or(span).hull(span));
        rank.events += 1;
        let mut adding = Adding { event, rank, rows: &mut self.rows, texts: &mut self.texts };
        let block = if event.args.block.is_empty() { None } else { dimensions(event.args.block) };
        self.has_impossible_block |=
            block.is_some_and(|sizes| sizes.into_iter().fold(1, i64::saturating_mul) > MOST_WORKGROUP_SIZE);
        match event.category {
            Category::Call => adding.call(),
            Category::Kernel | Category::Copy | Category::Fill => adding.work(self.collectives.add(event)),
            Category::Record | Category::Synchronisation => adding.link(),
            Category::Range => adding.region(RegionKind::Range),
            Category::Overhead => adding.region(RegionKind::Overhead),
            // Steps were operators before PyTorch had a category for ranges.
            Category::Operator if event.name.starts_with(b"ProfilerStep#") => {
                adding.region(RegionKind::Range)
            }
            Category::Operator => {
                self.collectives.add_operator(key, event);
                adding.operator()
            }
            Category::PythonFrame => adding.frame(),
            Category::Instant => adding.allocation(),
            Category::Ignored => Ok(()),
        }
    }
}

/// An event on its way to a row.
struct Adding<'a> {
    event: &'a Event<'a>,
    rank: &'a mut Rank,
    rows: &'a mut Rows,
    texts: &'a mut Dictionary,
}

impl Adding<'_> {
    fn name(&mut self) -> i64 {
        self.texts.id(self.event.name, unescape)
    }

    /// A list is stored as JSON in one spelling, however the file was indented.
    fn list(&mut self, value: Raw<'_>) -> i64 {
        if value.is_empty() {
            return NONE;
        }
        self.texts.id(value, |value| {
            let text = String::from_utf8_lossy(value);
            serde_json::from_str(&text)
                .map_or_else(|_| text.to_string(), |list: serde_json::Value| list.to_string())
        })
    }

    fn correlation(&mut self) -> i64 {
        let args = &self.event.args;
        let correlation = integer(args.unfused_correlation).or(integer(args.correlation)).unwrap_or_default();
        self.rank.last_correlation = self.rank.last_correlation.max(correlation);
        correlation
    }

    fn stream(&mut self, value: Raw<'_>) -> i64 {
        // CUDA's "no stream" is -1, which some versions print as an unsigned number.
        let stream = labelled_number(value).filter(|stream| (0..i64::from(u32::MAX)).contains(stream));
        self.rank.last_stream = self.rank.last_stream.max(stream.unwrap_or_default());
        stream.unwrap_or(NONE)
    }

    fn device(&mut self) -> i64 {
        let Event { args, pid, .. } = self.event;
        let device = [args.device, args.unfused_pid, pid].into_iter().find_map(integer).unwrap_or_default();
        self.rank.devices.insert(device);
        device
    }

    /// The thread of an event on the host. The first such event that has a process gives the rank's.
    fn tid(&mut self) -> i64 {
        if self.rank.pid.is_none() {
            self.rank.pid =
                integer(self.event.args.unfused_pid).or(integer(self.event.pid)).filter(|&pid| pid > 0);
        }
        labelled_number(self.event.tid).unwrap_or_default()
    }

    fn call(&mut self) -> Result<()> {
        let Event { start_ns, end_ns, ref args, name, .. } = *self.event;
        self.rank.calls_hip |= name.starts_with(b"hip");
        let call = Call {
            rank: self.rank.key,
            correlation: self.correlation(),
            start: start_ns,
            negated_end: end_ns.saturating_neg(),
            tid: self.tid(),
            name: self.name(),
            external_id: number(args.external_id),
            grid: self.list(args.grid),
            block: self.list(args.block),
            shared_memory: number(args.shared_memory),
            bytes: number(args.bytes),
            source: number(args.source),
            destination: number(args.destination),
        };
        self.rank.push(&mut self.rows.calls, call)
    }

    fn work(&mut self, collective: i64) -> Result<()> {
        let Event { start_ns, end_ns, ref args, name, tid, category, .. } = *self.event;
        let is_told = |word: &str| {
            [args.kind, name].iter().any(|it| memchr::memmem::find(it, word.as_bytes()).is_some())
        };
        let direction = || DIRECTIONS.iter().position(|(word, _)| is_told(word)).map_or(NONE, |at| at as i64);
        let work = Work {
            rank: self.rank.key,
            correlation: self.correlation(),
            start: start_ns,
            end: end_ns,
            name: self.name(),
            direction: if category == Category::Copy { direction() } else { NONE },
            device: self.device(),
            stream: self.stream(if args.stream.is_empty() { tid } else { args.stream }).max(0),
            external_id: number(args.external_id),
            grid: self.list(args.grid),
            block: self.list(args.block),
            registers: number(args.registers),
            shared_memory: number(args.shared_memory),
            bytes: number(args.bytes),
            graph: number(args.graph),
            graph_node: number(args.graph_node),
            collective,
        };
        self.rank.push(&mut self.rows.work, work)
    }

    fn link(&mut self) -> Result<()> {
        let args = &self.event.args;
        let positive = |value| integer(value).filter(|&number| number > 0).unwrap_or(NONE);
        let (correlation, is_record) = (self.correlation(), self.event.category == Category::Record);
        let link = Link {
            rank: self.rank.key,
            correlation,
            source: if is_record { Source::RecordRow } else { Source::WaitRow } as i64,
            device: number(args.device),
            stream: self.stream(args.stream),
            event_id: positive(args.event_id),
            record: if is_record { correlation } else { positive(args.awaited_record) },
        };
        if !is_record && link.record != NONE {
            let (source, stream) = (Source::Waiter as i64, self.stream(args.awaited_stream));
            self.rows.links.push(Link { correlation: link.record, source, device: NONE, stream, ..link })?;
        }
        self.rank.push(&mut self.rows.links, link)
    }

    fn region(&mut self, kind: RegionKind) -> Result<()> {
        let region = Region {
            rank: self.rank.key,
            start: self.event.start_ns,
            negated_end: self.event.end_ns.saturating_neg(),
            kind: kind as i64,
            position: self.rank.events,
            tid: self.tid(),
            name: self.name(),
            external_id: number(self.event.args.external_id),
            correlation: NONE,
            stream_id: NONE,
            event: NONE,
            bytes: NONE,
        };
        self.rank.push(&mut self.rows.regions, region)
    }

    fn operator(&mut self) -> Result<()> {
        let args = &self.event.args;
        let operator = Operator {
            rank: self.rank.key,
            start: self.event.start_ns,
            negated_end: self.event.end_ns.saturating_neg(),
            position: self.rank.events,
            tid: self.tid(),
            name: self.name(),
            shapes: self.list(args.shapes),
            types: self.list(args.types),
            sequence_number: number(args.sequence_number),
            forward_thread: number(args.forward_thread),
            external_id: number(args.external_id),
        };
        self.rank.push(&mut self.rows.operators, operator)
    }

    fn frame(&mut self) -> Result<()> {
        let frame = Frame {
            rank: self.rank.key,
            start: self.event.start_ns,
            negated_end: self.event.end_ns.saturating_neg(),
            position: self.rank.events,
            tid: self.tid(),
            name: self.name(),
        };
        self.rank.push(&mut self.rows.frames, frame)
    }

    fn allocation(&mut self) -> Result<()> {
        let args = &self.event.args;
        let allocation = Allocation {
            rank: self.rank.key,
            time: self.event.start_ns,
            position: self.rank.events,
            tid: self.tid(),
            device_type: number(args.device_type),
            device: number(args.device),
            address: number(args.address),
            bytes: number(args.bytes),
            total_allocated: number(args.total_allocated),
            total_reserved: number(args.total_reserved),
        };
        self.rank.push(&mut self.rows.allocations, allocation)
    }
}

fn number(value: Raw<'_>) -> i64 {
    integer(value).unwrap_or(NONE)
}

/// A number, or the first one in a label such as `"stream 7"` or `"thread 12 (python)"`.
fn labelled_number(value: Raw<'_>) -> Option<i64> {
    integer(value).or_else(|| value.split(|byte| !byte.is_ascii_digit()).find_map(integer))
}
