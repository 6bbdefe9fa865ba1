//! A block: a run of packets that interns its own strings, so that any core can encode one.

use std::io::Write;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use rustc_hash::FxHashMap;

use super::fields::{annotation, event, interned, packet, trace};
use super::wire::{PairColumn, Wire};

/// Perfetto asks that a compressed packet stay under 512 KB. Cutting the input here sees to that.
const COMPRESSED_INPUT_BYTES: usize = 400 << 10;
/// Higher levels take twice the time for a few percent.
const COMPRESSION_LEVEL: u32 = 2;

/// The tables of interned strings.
#[derive(Clone, Copy)]
pub enum Pool {
    Category,
    EventName,
    AnnotationName,
    AnnotationValue,
}

/// The number of an interned string, within its pool and its block. None is 0.
pub type StringId = u64;

#[derive(Default)]
pub struct Strings {
    ids: [FxHashMap<Box<str>, StringId>; 4],
    entries: Wire,
}

impl Strings {
    pub fn intern(&mut self, pool: Pool, text: &str) -> StringId {
        let ids = &mut self.ids[pool as usize];
        if let Some(&id) = ids.get(text) {
            return id;
        }
        let id = ids.len() as StringId + 1;
        ids.insert(text.into(), id);
        let field = match pool {
            Pool::Category => interned::CATEGORIES,
            Pool::EventName => interned::EVENT_NAMES,
            Pool::AnnotationName => interned::ANNOTATION_NAMES,
            Pool::AnnotationValue => interned::ANNOTATION_VALUES,
        };
        self.entries.message(field, |entry| {
            entry.number(interned::ENTRY_ID, id);
            entry.bytes(interned::ENTRY_TEXT, text);
        });
        id
    }
}

/// The event that begins a slice, while its details are added.
pub struct Event<'a> {
    wire: &'a mut Wire,
    pub strings: &'a mut Strings,
}

impl Event<'_> {
    #[inline(always)]
    pub fn title(&mut self, name: StringId, category: StringId) {
        self.wire.number(event::NAME_ID, name);
        self.wire.number(event::CATEGORY_ID, category);
    }

    #[inline(always)]
    pub fn annotations(&mut self, columns: &[PairColumn], row: usize) {
        self.wire.pairs(columns, row);
    }

    pub fn integer(&mut self, name: StringId, value: i64) {
        self.wire.pair(event::ANNOTATION, (annotation::NAME_ID, name), (annotation::INTEGER, value as u64));
    }

    pub fn text(&mut self, name: StringId, value: &str) {
        let value = self.strings.intern(Pool::AnnotationValue, value);
        self.wire.pair(event::ANNOTATION, (annotation::NAME_ID, name), (annotation::TEXT_ID, value));
    }

    pub fn real(&mut self, name: StringId, value: f64) {
        self.wire.message(event::ANNOTATION, |fields| {
            fields.number(annotation::NAME_ID, name);
            fields.fixed(annotation::REAL, value.to_bits());
        });
    }

    #[inline(always)]
    pub fn arrow_out(&mut self, flow: u64) {
        self.wire.fixed(event::FLOW, flow);
    }

    /// If the arrow's source starts later, Perfetto then drops the arrow rather than turn it round.
    #[inline(always)]
    pub fn arrow_in(&mut self, flow: u64) {
        self.wire.fixed(event::TERMINATING_FLOW, flow);
    }
}

/// How a block is to be encoded.
#[derive(Clone, Copy)]
pub struct Encoding {
    pub compress: bool,
    /// The bytes that make one entry of [`Encoded::weights`], if those are wanted.
    pub weighing_grain: Option<usize>,
}

/// The file that a block belongs in, and the packets that describe the tracks it is first to use there.
pub struct Placement {
    pub part: usize,
    pub descriptors: Wire,
}

pub struct Block {
    pub strings: Strings,
    events: Wire,
    encoding: Encoding,
    /// The places between packets at which `events` may be cut, each with the time of the event before it.
    cuts: Vec<(i64, usize)>,
    grain: usize,
    next_cut: usize,
    latest: i64,
}

/// A finished block.
pub struct Encoded {
    pub part: usize,
    pub pieces: Vec<Wire>,
    /// Its size before compression.
    pub bytes: u64,
    /// How those bytes spread over time.
    pub weights: Vec<(i64, u64)>,
}

impl Block {
    pub fn new(encoding: Encoding, expected_bytes: usize) -> Self {
        let (events, grain) =
            (Wire::with_capacity(expected_bytes), encoding.weighing_grain.unwrap_or(COMPRESSED_INPUT_BYTES));
        Self {
            strings: Strings::default(),
            events,
            encoding,
            cuts: Vec::new(),
            grain,
            next_cut: grain,
            latest: 0,
        }
    }

    /// A slice, or without an end an instant.
    ///
    /// Its end follows at once. Perfetto sorts by time, and keeps the order of events that tie.
    #[inline(always)]
    pub fn slice(&mut self, track: u64, start: i64, end: Option<i64>, fill: impl FnOnce(&mut Event<'_>)) {
        self.event(track, start, if end.is_some() { event::TYPE_BEGIN } else { event::TYPE_INSTANT }, fill);
        if let Some(end) = end {
            self.events.message(trace::PACKET, |fields| {
                stamp(fields, end);
                fields.pair(packet::TRACK_EVENT, (event::TYPE, event::TYPE_END), (event::TRACK, track));
            });
        }
        self.passed(start);
    }

    /// A slice with an instant at its end, which `flow` reaches. Perfetto would turn round an arrow to the slice
    /// itself, since that starts before the source does.
    pub fn awaiting_slice(
        &mut self,
        track: u64,
        span: rocpd_query::Span,
        flow: u64,
        fill: impl FnOnce(&mut Event<'_>),
    ) {
        self.event(track, span.start, event::TYPE_BEGIN, fill);
        let name = self.strings.intern(Pool::EventName, "end of wait");
        let category = self.strings.intern(Pool::Category, "collective");
        self.event(track, span.end, event::TYPE_INSTANT, |event| {
            event.title(name, category);
            event.arrow_in(flow);
        });
        self.event(track, span.end, event::TYPE_END, |_| {});
        self.passed(span.start);
    }

    #[inline(always)]
    fn event(&mut self, track: u64, time: i64, kind: u64, fill: impl FnOnce(&mut Event<'_>)) {
        self.events.long_message(trace::PACKET, |fields| {
            stamp(fields, time);
            fields.number(packet::SEQUENCE_FLAGS, packet::NEEDS_INTERNED_STRINGS);
            fields.long_message(packet::TRACK_EVENT, |wire| {
                wire.number(event::TYPE, kind);
                wire.number(event::TRACK, track);
                fill(&mut Event { wire, strings: &mut self.strings });
            });
        });
    }

    pub fn counter(&mut self, track: u64, time: i64, value: f64) {
        self.events.message(trace::PACKET, |fields| {
            stamp(fields, time);
            fields.message(packet::TRACK_EVENT, |fields| {
                fields.number(event::TYPE, event::TYPE_COUNTER);
                fields.number(event::TRACK, track);
                fields.fixed(event::REAL_COUNTER_VALUE, value.to_bits());
            });
        });
        self.passed(time);
    }

    #[inline(always)]
    fn passed(&mut self, time: i64) {
        self.latest = time;
        if self.events.len() >= self.next_cut {
            self.cuts.push((time, self.events.len()));
            self.next_cut = self.events.len() + self.grain;
        }
    }

    pub fn finish(
        mut self,
        Placement { part, descriptors: mut head }: Placement,
    ) -> std::io::Result<Encoded> {
        head.message(trace::PACKET, |fields| {
            fields.number(packet::SEQUENCE_ID, packet::OUR_SEQUENCE);
            fields.number(packet::SEQUENCE_FLAGS, packet::CLEARS_INTERNED_STRINGS);
            fields.bytes(packet::INTERNED_DATA, self.strings.entries.as_bytes());
        });
        self.cuts.push((self.latest, self.events.len()));
        let starts = std::iter::once(0).chain(self.cuts.iter().map(|&(_, at)| at));
        let runs = self.cuts.iter().zip(starts).map(|(&(time, end), start)| (time, start..end));
        let runs: Vec<_> = runs.filter(|(_, run)| !run.is_empty()).collect();
        let weights = runs.iter().map(|(time, run)| (*time, run.len() as u64)).collect();
        let bytes = (head.len() + self.events.len()) as u64;
        let pieces = if self.encoding.compress {
            let runs = runs.into_iter().map(|(_, run)| &self.events.as_bytes()[run]);
            std::iter::once(head.as_bytes()).chain(runs).map(compressed).collect::<Result<_, _>>()?
        } else {
            vec![head, self.events]
        };
        Ok(Encoded { part, pieces, bytes, weights })
    }
}

#[inline(always)]
fn stamp(fields: &mut Wire, time: i64) {
    fields.number(packet::TIMESTAMP, time as u64);
    fields.number(packet::SEQUENCE_ID, packet::OUR_SEQUENCE);
}

fn compressed(packets: &[u8]) -> std::io::Result<Wire> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::new(COMPRESSION_LEVEL));
    encoder.write_all(packets)?;
    let (deflated, mut wire) = (encoder.finish()?, Wire::default());
    wire.message(trace::PACKET, |fields| fields.bytes(packet::COMPRESSED_PACKETS, deflated));
    Ok(wire)
}
