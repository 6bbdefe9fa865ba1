//! Opening a trace, and scanning it.

use std::ops::Deref;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use arrow_array::RecordBatch;
use pyo3::prelude::*;
use rocpd_analysis::Tables;
use rocpd_query::{Batches, Bound, Monitor, OpenOptions, Scan, Trace, Window};

use crate::arrow::Table;
use crate::call::call;
use crate::error::Result;
use crate::gather::Gather;
use crate::handle::Handle;

/// A trace with the tables of the analysis.
pub struct Opened {
    trace: Trace,
    tables: Tables,
}

impl Opened {
    fn handle(trace: Trace) -> Handle<Self> {
        let tables = Tables::of(&trace);
        Handle::new(Self { trace: tables.add_to(trace), tables })
    }
}

impl Deref for Opened {
    type Target = Trace;

    fn deref(&self) -> &Trace {
        &self.trace
    }
}

pub fn expand_inputs(py: Python<'_>, items: Vec<PathBuf>) -> PyResult<Vec<PathBuf>> {
    call(py, &Monitor::default(), || Ok(rocpd_query::expand_inputs(items)?))
}

pub fn open_trace(
    py: Python<'_>,
    paths: Vec<PathBuf>,
    memory_limit: Option<u64>,
) -> PyResult<Handle<Opened>> {
    let mut options = OpenOptions::default();
    options.memory_limit = memory_limit.unwrap_or(options.memory_limit);
    call(py, &options.monitor.clone(), || Ok(Opened::handle(Trace::open_with(paths, options)?)))
}

/// One end of a window: a time as the command line spells it, or a marker's message.
type End = (Option<String>, Option<String>);

fn bound((time, marker): End) -> Result<Option<Bound>> {
    Ok(time.map(|time| time.parse()).transpose()?.or(marker.map(Bound::Marker)))
}

pub fn within(
    py: Python<'_>,
    trace: Handle<Opened>,
    start: End,
    end: End,
    overlapping: bool,
) -> PyResult<Handle<Opened>> {
    call(py, trace.monitor(), || {
        let window = Window { start: bound(start)?, end: bound(end)?, overlapping };
        Ok(Opened::handle(trace.within(&window)?))
    })
}

pub fn paths(_: Python<'_>, trace: Handle<Opened>) -> PyResult<Vec<PathBuf>> {
    Ok(trace.inputs().into_iter().map(|input| input.path().to_owned()).collect())
}

/// The guid and the schema version of each.
pub fn recordings(_: Python<'_>, trace: Handle<Opened>) -> PyResult<Vec<(String, String)>> {
    Ok(trace.recordings().map(|recording| (recording.guid.clone(), recording.version.to_string())).collect())
}

/// Those of opening it, and of the recordings that have been analysed so far.
pub fn notices(py: Python<'_>, trace: Handle<Opened>) -> PyResult<Vec<String>> {
    Ok([trace.notices(), &py.detach(|| trace.tables.notices())].concat())
}

pub fn span(py: Python<'_>, trace: Handle<Opened>) -> PyResult<Option<(i64, i64)>> {
    let span =
        call(py, trace.monitor(), || Ok(trace.window().map(|window| window.span).or(trace.bounds()?)))?;
    Ok(span.map(|span| (span.start, span.end)))
}

/// The name and the description of each.
pub fn tables(_: Python<'_>, trace: Handle<Opened>) -> PyResult<Vec<(String, String)>> {
    Ok(trace.tables().into_iter().map(|table| (table.name, table.description)).collect())
}

pub fn count(py: Python<'_>, trace: Handle<Opened>, table: &str) -> PyResult<u64> {
    call(py, trace.monitor(), || Ok(trace.scan(table).count()?))
}

/// A table, its columns unless all are wanted, and whether its rows are sorted by time.
type Choice = (String, Option<Vec<String>>, bool);

fn scan(trace: &Trace, (table, columns, sorted): Choice) -> Scan {
    let scan = if sorted { trace.scan(&table).sorted() } else { trace.scan(&table) };
    match columns {
        Some(columns) => scan.columns(&columns),
        None => scan,
    }
}

pub fn read_table(py: Python<'_>, trace: Handle<Opened>, choice: Choice) -> PyResult<Table> {
    call(py, trace.monitor(), || {
        let scan = scan(&trace, choice);
        let mut all = Gather::new(scan.schema()?);
        scan.run(Ok, |batch| all.add(&batch))?;
        Ok(Table(all.finish()?))
    })
}

pub struct Stream {
    batches: Mutex<Batches>,
    monitor: Monitor,
}

/// Also returns a table without rows, for its schema.
pub fn start_stream(
    py: Python<'_>,
    trace: Handle<Opened>,
    choice: Choice,
) -> PyResult<(Handle<Stream>, Table)> {
    call(py, trace.monitor(), || {
        let scan = scan(&trace, choice);
        let empty = Table(RecordBatch::new_empty(scan.schema()?));
        Ok((
            Handle::new(Stream { batches: Mutex::new(scan.batches()?), monitor: trace.monitor().clone() }),
            empty,
        ))
    })
}

pub fn next_batch(py: Python<'_>, stream: Handle<Stream>) -> PyResult<Option<Table>> {
    call(py, &stream.monitor, || {
        let batch = stream.batches.lock().unwrap_or_else(PoisonError::into_inner).next().transpose()?;
        Ok(batch.as_ref().map(Gather::one).transpose()?.map(Table))
    })
}
