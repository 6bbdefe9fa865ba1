//! Imports the JSON traces of PyTorch's profiler, Kineto.
//!
//! Events come in no order, and the time base may come after them. So a first pass turns them into
//! compact rows and sorts those, on disk if need be. A second pass writes each rank as a recording:
//! first calls and their GPU work, joined in the order of their correlation ids, and then all that
//! nests on the host, in the order of time.

mod collectives;
mod collector;
mod devices;
mod event;
mod host;
mod rows;
mod submissions;

use std::io::Read;
use std::path::Path;

use rocpd_schema::ids::Timestamp;
use rocpd_schema::records::Process;
use rocpd_schema::{Json, SchemaVersion};
use serde_json::{Map, Value, json};

use self::collectives::Collectives;
use self::collector::{Collector, Rank};
use self::event::{Category, Event};
use super::dictionary::Dictionary;
use super::json::{Reader, unescape};
use super::output::{Fingerprint, Origin, start_recording};
use super::sorter::known;
use super::{Result, foreign};
use crate::Monitor;

/// The keys beside `traceEvents` that are read.
const HEADER_KEYS: [&str; 5] =
    ["baseTimeNanoseconds", "distributedInfo", "deviceProperties", "rocprofiler-sdk_version", "host_name"];

/// What the second pass knows of the whole file.
struct Facts {
    /// An object with those of the [`HEADER_KEYS`] that the file has.
    header: Value,
    base_time_ns: i64,
    texts: Dictionary,
    collectives: Collectives,
    /// Whether some workgroup has more work-items than any GPU allows.
    has_impossible_block: bool,
}

impl Facts {
    fn time(&self, in_file_ns: i64) -> Timestamp {
        Timestamp(in_file_ns.saturating_add(self.base_time_ns))
    }

    fn is_from_rocprofiler_sdk(&self) -> bool {
        !self.header["rocprofiler-sdk_version"].is_null()
    }

    /// The rank in the job of the part of the file that its events call `rank`.
    fn job_rank(&self, rank: i64) -> Option<i64> {
        known(rank).or(whole_number(&self.header["distributedInfo"]["rank"])).filter(|&rank| rank >= 0)
    }
}

pub(super) fn import(content: impl Read, target: &Path, monitor: &Monitor) -> Result<()> {
    let mut collector = Collector::default();
    let header = read_document(Reader::new(content), &mut collector)?;
    let Collector { mut ranks, rows, texts, collectives, has_impossible_block } = collector;
    ranks.retain(|_, rank| rank.span.is_some());
    if ranks.is_empty() {
        return Err(foreign::problem(
            "a JSON trace without any event of PyTorch's profiler",
            foreign::GIVE_A_TRACE,
        )
        .into());
    }
    let base_time_ns = whole_number(&header["baseTimeNanoseconds"]).unwrap_or_default();
    let facts = Facts { header, base_time_ns, texts, collectives, has_impossible_block };
    let mut shared = Fingerprint::default();
    facts.texts.texts().for_each(|text| shared.add_text(text.as_bytes()));

    let mut rows = rows.sort()?;
    let mut previous = None;
    for rank in ranks.values() {
        monitor.check()?;
        let environment = environment(&facts, rank).to_string();
        let origin = origin(&facts, rank, shared, &environment);
        let mut recorder = start_recording(previous, target, origin)?;
        host::name_threads(rank, &mut recorder)?;
        let calls = submissions::write(&facts, rank, &mut rows, &mut recorder)?;
        monitor.check()?;
        host::write(&facts, rank, calls, &mut rows, &mut recorder)?;
        previous = Some(recorder);
    }
    Ok(previous.map_or(Ok(()), |last| last.into_writer().finish())?)
}

/// Whether a JSON document is a trace of PyTorch's, as far as its beginning tells.
pub(super) fn is_trace(content: impl Read) -> bool {
    const OWN_KEYS: [&str; 2] = ["deviceProperties", "distributedInfo"];
    /// Tools that cut traces drop those keys, but then some event soon has a category of PyTorch's.
    const EVENTS_TO_TRY: usize = 10_000;
    let (mut reader, mut has_events) = (Reader::new(content), false);
    let mut look = || -> Result<bool> {
        let mut is_first = true;
        let is_object = reader.next(|cursor| cursor.accept(b'{'))?;
        while is_object && !has_events {
            if !reader.next(|cursor| cursor.has_item(b'}', is_first))? {
                return Ok(false);
            }
            is_first = false;
            match reader.next(|cursor| cursor.key().map(unescape))?.as_str() {
                "traceEvents" => has_events = true,
                key if OWN_KEYS.contains(&key) => return Ok(true),
                _ => reader.next(|cursor| cursor.value().map(drop))?,
            }
        }
        let (mut seen, mut is_own) = (0, false);
        read_events(&mut reader, |event| {
            (seen, is_own) = (seen + 1, event.category != Category::Ignored);
            Ok(!is_own && seen < EVENTS_TO_TRY)
        })?;
        Ok(is_own)
    };
    look().unwrap_or(has_events)
}

/// Passes the events to `collector`, and returns the header.
fn read_document(mut reader: Reader<impl Read>, collector: &mut Collector) -> Result<Value> {
    let mut header = Map::new();
    // The format allows the list of events to stand alone.
    if reader.next(|cursor| cursor.peek())? == b'[' {
        read_events(&mut reader, |event| collector.add(event).map(|()| true))?;
    } else {
        reader.next(|cursor| cursor.expect(b'{', "an object"))?;
        let (mut is_first, mut has_events) = (true, false);
        while reader.next(|cursor| cursor.has_item(b'}', is_first))? {
            is_first = false;
            let key = reader.next(|cursor| cursor.key().map(unescape))?;
            if key == "traceEvents" {
                has_events = true;
                read_events(&mut reader, |event| collector.add(event).map(|()| true))?;
            } else if HEADER_KEYS.contains(&key.as_str()) {
                let text = reader
                    .next(|cursor| cursor.value().map(|it| String::from_utf8_lossy(it).into_owned()))?;
                header.insert(key, serde_json::from_str(&text).unwrap_or_default());
            } else {
                reader.next(|cursor| cursor.value().map(drop))?;
            }
        }
        if !has_events {
            return Err(foreign::problem("a JSON file without `traceEvents`", foreign::GIVE_A_TRACE).into());
        }
    }
    reader.finish().map(|()| header.into())
}

/// Passes each event to `visit`, until that returns false.
fn read_events(
    reader: &mut Reader<impl Read>,
    mut visit: impl FnMut(&Event<'_>) -> Result<bool>,
) -> Result<()> {
    reader.next(|cursor| cursor.expect(b'[', "a list of events"))?;
    let mut is_first = true;
    loop {
        let outcome = reader.next(|cursor| {
            if !cursor.has_item(b']', is_first)? {
                return Ok(None);
            }
            let mut event = Event::default();
            event.parse(cursor)?;
            Ok(Some(visit(&event)))
        })?;
        if outcome.transpose()? != Some(true) {
            return Ok(());
        }
        is_first = false;
    }
}

/// Tools that rewrite a trace may turn a number into a real or a string.
fn whole_number(value: &Value) -> Option<i64> {
    value.as_i64().or(value.as_f64().map(|real| real as i64)).or_else(|| value.as_str()?.parse().ok())
}

/// The rank goes where a traced process would have it.
fn environment(facts: &Facts, rank: &Rank) -> Value {
    let known = [
        ("RANK", facts.job_rank(rank.key)),
        ("WORLD_SIZE", facts.header["distributedInfo"]["world_size"].as_i64()),
    ];
    Value::Object(
        known
            .into_iter()
            .filter_map(|(name, value)| Some((name.to_owned(), json!(value?.to_string()))))
            .collect(),
    )
}

fn origin<'a>(facts: &'a Facts, rank: &'a Rank, mut print: Fingerprint, environment: &'a str) -> Origin<'a> {
    print.add([facts.base_time_ns, rank.pid()]);
    print.add_text(rank.fingerprint.guid(0).to_string().as_bytes());
    Origin {
        format: "pytorch",
        guid: print.guid(facts.job_rank(rank.key).unwrap_or_default()).to_string(),
        // The oldest schema with room for graphs, so that any later one can be reached.
        version: SchemaVersion::V3_0_2,
        hostname: facts.header["host_name"].as_str(),
        process: Process {
            pid: rank.pid(),
            start: rank.span.map(|span| facts.time(span.start)),
            end: rank.span.map(|span| facts.time(span.end)),
            command: rank.process_names.get(&rank.pid()).map(String::as_str),
            environment: Json(environment),
            ..Process::default()
        },
    }
}
