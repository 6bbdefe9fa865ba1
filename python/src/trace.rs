//! Opening a trace, and scanning it.

use std::ops::Deref;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use arrow_array::RecordBatch;
use pyo3::prelude::*;
use rocpd_analysis::{Job, Selection};
use rocpd_query::{Batches, Bound, Monitor, OpenOptions, Scan, Trace, Window};

use crate::arrow::Table;
use crate::call::call;
use crate::error::Result;
use crate::gather::Gather;
use crate::json::Json;

/// A trace with the tables of the analysis, and the job whose graphs answer every question about it.
#[pyclass(frozen, name = "Trace")]
pub struct Opened {
    trace: Trace,
    pub job: Job,
}

impl Opened {
    fn new(trace: &Trace) -> Self {
        let job = Job::of(trace);
        Self { trace: job.with_tables(), job }
    }
}

impl Deref for Opened {
    type Target = Trace;

    fn deref(&self) -> &Trace {
        &self.trace
    }
}

#[pyfunction]
pub fn expand_inputs(py: Python<'_>, items: Vec<PathBuf>) -> PyResult<Vec<PathBuf>> {
    call(py, &Monitor::default(), || Ok(rocpd_query::expand_inputs(items)?))
}

#[pyfunction]
pub fn open_trace(py: Python<'_>, paths: Vec<PathBuf>, memory_limit: Option<u64>) -> PyResult<Opened> {
    let mut options = OpenOptions::default();
    options.memory_limit = memory_limit.unwrap_or(options.memory_limit);
    call(py, &options.monitor.clone(), || Ok(Opened::new(&Trace::open_with(paths, options)?)))
}

/// One end of a window: a time as the command line spells it, or a marker's message.
type End = (Option<String>, Option<String>);

fn bound((time, marker): End) -> Result<Option<Bound>> {
    Ok(time.map(|time| time.parse()).transpose()?.or(marker.map(Bound::Marker)))
}

#[pyfunction]
pub fn within(py: Python<'_>, trace: &Opened, start: End, end: End, overlapping: bool) -> PyResult<Opened> {
    call(py, trace.monitor(), || {
        let window = Window { start: bound(start)?, end: bound(end)?, overlapping };
        Ok(Opened::new(&trace.within(&window)?))
    })
}

#[pyfunction]
pub fn paths(trace: &Opened) -> Vec<PathBuf> {
    trace.inputs().into_iter().map(|input| input.path().to_owned()).collect()
}

/// The guid and the schema version of each.
#[pyfunction]
pub fn recordings(trace: &Opened) -> Vec<(String, String)> {
    trace.recordings().map(|recording| (recording.guid.clone(), recording.version.to_string())).collect()
}

/// Those of opening it, and of the recordings that have been analysed so far.
#[pyfunction]
pub fn notices(py: Python<'_>, trace: &Opened) -> PyResult<Vec<String>> {
    Ok([trace.notices(), &py.detach(|| trace.job.notices())].concat())
}

#[pyfunction]
pub fn span(py: Python<'_>, trace: &Opened) -> PyResult<Option<(i64, i64)>> {
    let span =
        call(py, trace.monitor(), || Ok(trace.window().map(|window| window.span).or(trace.bounds()?)))?;
    Ok(span.map(|span| (span.start, span.end)))
}

/// The table of `rocpd info`.
#[pyfunction]
pub fn facts(py: Python<'_>, trace: &Opened) -> PyResult<Table> {
    call(py, trace.monitor(), || Ok(Table(Gather::one(&rocpd_convert::facts(trace)?)?)))
}

/// The name and the description of each.
#[pyfunction]
pub fn tables(trace: &Opened) -> Vec<(String, String)> {
    trace.tables().into_iter().map(|table| (table.name, table.description)).collect()
}

#[pyfunction]
pub fn count(py: Python<'_>, trace: &Opened, table: &str) -> PyResult<u64> {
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

#[pyfunction]
pub fn read_table(py: Python<'_>, trace: &Opened, choice: Choice) -> PyResult<Table> {
    call(py, trace.monitor(), || {
        let scan = scan(trace, choice);
        let mut all = Gather::new(scan.schema()?);
        scan.run(Ok, |batch| all.add(&batch))?;
        Ok(Table(all.finish()?))
    })
}

#[pyclass(frozen)]
pub struct Stream {
    batches: Mutex<Batches>,
    monitor: Monitor,
}

/// Also returns a table without rows, for its schema.
#[pyfunction]
pub fn start_stream(py: Python<'_>, trace: &Opened, choice: Choice) -> PyResult<(Stream, Table)> {
    call(py, trace.monitor(), || {
        let scan = scan(trace, choice);
        let empty = Table(RecordBatch::new_empty(scan.schema()?));
        Ok((Stream { batches: Mutex::new(scan.batches()?), monitor: trace.monitor().clone() }, empty))
    })
}

#[pyfunction]
pub fn next_batch(py: Python<'_>, stream: &Stream) -> PyResult<Option<Table>> {
    call(py, &stream.monitor, || {
        let batch = stream.batches.lock().unwrap_or_else(PoisonError::into_inner).next().transpose()?;
        Ok(batch.as_ref().map(Gather::one).transpose()?.map(Table))
    })
}

#[derive(serde::Deserialize)]
pub struct Part {
    phase: Option<String>,
    steps: Option<String>,
    range: Option<String>,
    step: Option<String>,
}

#[pyfunction]
pub fn select(py: Python<'_>, trace: &Opened, part: Json<Part>) -> PyResult<Opened> {
    call(py, trace.monitor(), || {
        let (part, mut selection) = (part.0, Selection::default());
        selection.steps = part.steps.map(|steps| steps.parse()).transpose()?;
        (selection.phase, selection.range, selection.step_marker) = (part.phase, part.range, part.step);
        Ok(Opened::new(&selection.apply(trace.job.trace())?))
    })
}
