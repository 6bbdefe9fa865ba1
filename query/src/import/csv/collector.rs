//! The first pass: turns each line into a row.

use std::collections::BTreeMap;

use rocpd_schema::SchemaVersion;
use serde_json::{Map, Value};

use super::rows::{Activity, Dispatch, Reading, to_bits};
use super::set::Member;
use super::table::{Column, Header, Kind, Table};
use crate::import::Result;
use crate::import::dictionary::Dictionary;
use crate::import::output::{Fingerprint, check_room};
use crate::import::sorter::{NONE, Row, Sorter, known};
use crate::{Monitor, Span, is_suspect};

pub(super) struct Collector {
    /// By the number of their guid's text.
    pub recordings: BTreeMap<i64, Recording>,
    pub texts: Dictionary,
    pub activities: Sorter<Activity>,
    pub dispatches: Sorter<Dispatch>,
    pub values: Sorter<Reading>,
    /// The oldest schema with room for the files' columns, so that an export has the same ones.
    pub version: SchemaVersion,
    pub fingerprint: Fingerprint,
    /// The first kernel traces have no dispatch ids, so counters find their kernels by correlation.
    joins_by_correlation: bool,
    lines: i64,
}

impl Default for Collector {
    fn default() -> Self {
        let (recordings, texts, activities, dispatches, values, fingerprint) = Default::default();
        let version = SchemaVersion::V3_0_0;
        Self {
            recordings,
            texts,
            activities,
            dispatches,
            values,
            version,
            fingerprint,
            joins_by_correlation: false,
            lines: 0,
        }
    }
}

/// What is known of one recording's lines as a whole.
#[derive(Default)]
pub(super) struct Recording {
    pub pid: Option<i64>,
    pub span: Option<Span>,
    pub last_kernel_id: i64,
    /// The lines of `agent_info`, by column.
    pub agents: Vec<Map<String, Value>>,
    /// Each label of an agent, with the type that its use shows.
    pub agent_labels: BTreeMap<i64, Option<&'static str>>,
    /// By their times, which is all that they share with their twins among the allocations.
    pub scratch: BTreeMap<(i64, i64), Vec<Activity>>,
}

impl Recording {
    fn note_agent(&mut self, label: i64, kind: Option<&'static str>) {
        if label != NONE {
            let known = self.agent_labels.entry(label).or_default();
            *known = known.or(kind);
        }
    }
}

/// Declares which columns are read, each with the names that it has had.
macro_rules! columns {
    ($($field:ident = $($name:literal)|+,)*) => {
        struct Columns {
            $($field: Column,)*
        }

        impl Columns {
            fn of(header: &Header) -> Self {
                Self { $($field: header.column(&[$($name),+]),)* }
            }
        }
    };
}

columns! {
    guid = "guid",
    start = "start_timestamp" | "timestamp",
    end = "end_timestamp" | "timestamp",
    name = "kernel_name" | "function" | "direction" | "operation" | "name",
    category = "domain",
    correlation = "correlation_id",
    parent = "parent_correlation_id",
    pid = "process_id",
    tid = "thread_id",
    agent = "agent_id" | "destination_agent_id",
    agent_type = "agent_type",
    source_agent = "source_agent_id",
    queue = "queue_id",
    source_queue = "source_queue_id",
    stream = "stream_id",
    graph = "graph_exec_id",
    graph_node = "graph_node_id",
    amount = "allocation_size" | "bytes" | "kernel_dispatch_count",
    address = "address" | "event_handle",
    note = "alloc_flags" | "units",
    value = "counter_value" | "value",
    counter = "counter_name",
    dispatch_id = "dispatch_id",
    kernel_id = "kernel_id",
    lds = "lds_block_size" | "group_segment_size",
    scratch = "scratch_size" | "private_segment_size",
    vgprs = "vgpr_count" | "arch_vgpr_count",
    accum_vgprs = "accum_vgpr_count",
    sgprs = "sgpr_count",
    workgroup_x = "workgroup_size_x" | "workgroup_size",
    workgroup_y = "workgroup_size_y",
    workgroup_z = "workgroup_size_z",
    grid_x = "grid_size_x" | "grid_size",
    grid_y = "grid_size_y",
    grid_z = "grid_size_z",
}

impl Collector {
    pub fn read(&mut self, file: &Member, pass: i64, monitor: &Monitor) -> Result<()> {
        let mut table = Table::open(&file.path, monitor)?;
        let (kind, at) = (table.header.kind, Columns::of(&table.header));
        self.joins_by_correlation |= kind == Kind::Kernels && at.dispatch_id.0.is_none();
        self.version = self.version.max(match kind {
            Kind::HipEvents => SchemaVersion::V3_0_4,
            Kind::StreamedCounters => SchemaVersion::V3_0_3,
            _ if at.graph.0.is_some() => SchemaVersion::V3_0_2,
            _ => SchemaVersion::V3_0_0,
        });
        let mut latest = None;
        while table.advance()? {
            self.lines += 1;
            // A database may lack any name, and so may its export. Its rows are known by their guid.
            if !table.text(at.guid).iter().any(u8::is_ascii_digit) {
                table.require(if kind == Kind::Agents { at.agent_type } else { at.name })?;
            }
            let key = self.text(&table, at.guid);
            check_room(&self.recordings, key)?;
            let recording = self.recordings.entry(key).or_default();
            if kind == Kind::Agents {
                let cell = |at| String::from_utf8_lossy(table.trimmed(Column(Some(at)))).into_owned();
                let line: Map<_, _> = (table.header.names.iter().enumerate())
                    .map(|(at, name)| (name.clone(), cell(at).into()))
                    .collect();
                if line["agent_type"] == "NIC" {
                    self.version = self.version.max(SchemaVersion::V3_0_1);
                }
                recording.agents.push(line);
                continue;
            }
            let span = Span { start: table.time(at.start)?, end: table.time(at.end)? };
            if pass == 0 {
                recording.pid = recording.pid.or(known(table.integer(at.pid)?));
                if !is_suspect(span.start, span.end) {
                    recording.span = Some(recording.span.unwrap_or(span).hull(span));
                }
            }
            match kind {
                Kind::Kernels | Kind::Counters | Kind::StreamedCounters => {
                    self.dispatch(&table, &at, (key, span), pass, &mut latest)?;
                }
                _ => self.activity(&table, &at, (key, span))?,
            }
        }
        Ok(())
    }

    fn text(&mut self, table: &Table<'_>, column: Column) -> i64 {
        match table.trimmed(column) {
            b"" => NONE,
            raw => self.texts.id(raw, without_formula_guard),
        }
    }

    fn activity(&mut self, table: &Table<'_>, at: &Columns, (recording, span): (i64, Span)) -> Result<()> {
        let kind = table.header.kind;
        // rocprofv3 writes a mark as a range of no length. `rocpd convert` has a file for marks.
        let is_mark = at.guid.0.is_none()
            && span.start == span.end
            && table.text(at.category).starts_with(b"MARKER_CORE")
            && !table.text(at.name).starts_with(b"roctx");
        let row = Activity {
            recording,
            correlation: table.integer(at.correlation)?,
            kind: if is_mark { Kind::Samples } else { kind } as i64,
            position: self.lines,
            start: span.start,
            end: span.end,
            name: self.text(table, at.name),
            category: self.text(table, at.category),
            pid: table.integer(at.pid)?,
            tid: table.integer(at.tid)?,
            parent: table.integer(at.parent)?,
            agent: self.text(table, at.agent),
            source_agent: self.text(table, at.source_agent),
            queue: table.integer(at.queue)?,
            source_queue: table.integer(at.source_queue)?,
            stream: table.integer(at.stream)?,
            graph: table.integer(at.graph)?,
            graph_node: table.integer(at.graph_node)?,
            amount: table.integer(at.amount)?,
            address: table.integer(at.address)?,
            note: self.text(table, at.note),
            value: to_bits(table.real(at.value)?),
        };
        let direction = table.text(at.name).strip_prefix(b"MEMORY_COPY_").unwrap_or(table.text(at.name));
        let side = |is_host| Some(if is_host { "CPU" } else { "GPU" });
        let (source, own) = match kind {
            Kind::Copies => (side(direction.starts_with(b"HOST")), side(direction.ends_with(b"HOST"))),
            Kind::Allocations | Kind::Samples => (None, None),
            _ => (None, side(false)),
        };
        let recording = self.recordings.entry(recording).or_default();
        recording.note_agent(row.source_agent, source);
        recording.note_agent(row.agent, own);
        self.fingerprint.add(row.fields());
        if kind == Kind::Scratch {
            recording.scratch.entry((row.start, row.end)).or_default().push(row);
            return Ok(());
        }
        self.activities.push(row)
    }

    /// `latest` is the identity of the line before, whose dispatch a counter's line most often repeats.
    fn dispatch(
        &mut self,
        table: &Table<'_>,
        at: &Columns,
        (recording, span): (i64, Span),
        pass: i64,
        latest: &mut Option<[i64; 3]>,
    ) -> Result<()> {
        let kind = table.header.kind;
        let (dispatch_id, correlation) = (table.integer(at.dispatch_id)?, table.integer(at.correlation)?);
        let key = if self.joins_by_correlation { correlation } else { dispatch_id };
        // Some writers of databases repeat dispatch ids. Passes agree in nothing but those.
        let tie = if at.guid.0.is_some() { correlation } else { 0 };
        let is_repeated = kind != Kind::Kernels;
        if is_repeated {
            let is_streamed = kind == Kind::StreamedCounters;
            if is_streamed && table.text(at.counter).windows(4).any(|word| word == b"WGP:") {
                self.version = SchemaVersion::V3_0_5;
            }
            let (counter, value) = (self.text(table, at.counter), to_bits(table.real(at.value)?));
            let timestamp = if is_streamed { span.start } else { NONE };
            let reading =
                Reading { recording, key, tie, position: self.lines, pass, counter, value, timestamp };
            self.fingerprint.add(reading.fields());
            self.values.push(reading)?;
            if pass > 0 || latest.replace([recording, key, tie]) == Some([recording, key, tie]) {
                return Ok(());
            }
        }
        // A counter's line has each size as one product.
        let extent = |column: Column| if column.0.is_some() { table.integer(column) } else { Ok(1) };
        let row = Dispatch {
            recording,
            key,
            tie,
            is_repeated: i64::from(is_repeated) + i64::from(kind == Kind::StreamedCounters),
            position: self.lines,
            dispatch_id,
            correlation,
            start: span.start,
            end: span.end,
            kernel_id: table.integer(at.kernel_id)?,
            name: self.text(table, at.name),
            tid: table.integer(at.tid)?,
            agent: self.text(table, at.agent),
            queue: table.integer(at.queue)?,
            stream: table.integer(at.stream)?,
            graph: table.integer(at.graph)?,
            graph_node: table.integer(at.graph_node)?,
            lds: table.integer(at.lds)?,
            scratch: table.integer(at.scratch)?,
            vgprs: table.integer(at.vgprs)?,
            accum_vgprs: table.integer(at.accum_vgprs)?,
            sgprs: table.integer(at.sgprs)?,
            workgroup_x: table.integer(at.workgroup_x)?,
            workgroup_y: extent(at.workgroup_y)?,
            workgroup_z: extent(at.workgroup_z)?,
            grid_x: table.integer(at.grid_x)?,
            grid_y: extent(at.grid_y)?,
            grid_z: extent(at.grid_z)?,
        };
        let recording = self.recordings.entry(recording).or_default();
        recording.note_agent(row.agent, Some("GPU"));
        recording.last_kernel_id = recording.last_kernel_id.max(row.kernel_id);
        self.fingerprint.add(row.fields());
        self.dispatches.push(row)
    }
}

/// `rocpd convert` puts an apostrophe before text that a spreadsheet would run as a formula.
fn without_formula_guard(raw: &[u8]) -> String {
    let text = String::from_utf8_lossy(raw);
    let is_formula =
        |rest: &&str| rest.starts_with(['\t', '\r']) || rest.trim_start().starts_with(['=', '+', '-', '@']);
    text.strip_prefix('\'').filter(is_formula).unwrap_or(&text).to_owned()
}
