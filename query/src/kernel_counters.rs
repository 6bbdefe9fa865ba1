//! The `kernel_counters` table: `counters_collection` with one row per dispatch and a column per counter.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use arrow_array::RecordBatch;
use arrow_schema::{Schema, SchemaRef};
use rocpd_schema::{Kind, Value};

use crate::{BatchBuilder, Batches, Cells, Columns, DerivedTable, Result, Trace, field};

const SOURCE: &str = "counters_collection";
const DISPATCH_COLUMNS: [&str; 19] = [
    "guid",
    "dispatch_id",
    "kernel_name",
    "kernel_id",
    "pid",
    "tid",
    "agent_abs_index",
    "queue_id",
    "stack_id",
    "start",
    "end",
    "duration",
    "grid_size_x",
    "grid_size_y",
    "grid_size_z",
    "workgroup_size_x",
    "workgroup_size_y",
    "workgroup_size_z",
    "event_id",
];

pub struct KernelCounters {
    trace: Trace,
    names: OnceLock<Vec<String>>,
}

impl KernelCounters {
    pub const NAME: &str = "kernel_counters";

    pub fn new(trace: Trace) -> Self {
        Self { trace, names: OnceLock::new() }
    }

    /// The counters that have values. Files also list those that were not collected.
    fn names(&self) -> Result<&[String]> {
        if let Some(names) = self.names.get() {
            return Ok(names);
        }
        let mut names = BTreeSet::new();
        for batch in self.trace.scan(SOURCE).columns(&["counter_name"]).batches()? {
            let batch = batch?;
            let column = batch.texts("counter_name")?;
            let used: BTreeSet<&str> = (0..batch.num_rows()).filter_map(|row| column.get(row)).collect();
            names.extend(used.into_iter().map(str::to_owned));
        }
        Ok(self.names.get_or_init(|| names.into_iter().collect()))
    }
}

impl DerivedTable for KernelCounters {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn description(&self) -> &str {
        "a dispatch, with a column for each counter that was collected"
    }

    fn schema(&self) -> Result<SchemaRef> {
        let mut fields = self.trace.scan(SOURCE).columns(&DISPATCH_COLUMNS).schema()?.fields().to_vec();
        for name in self.names()? {
            // SQL ignores case, so a counter may collide with a column before it.
            let mut name = name.clone();
            while fields.iter().any(|field| field.name().eq_ignore_ascii_case(&name)) {
                name.push('_');
            }
            fields.push(Arc::new(field(name, Kind::Real)));
        }
        Ok(Arc::new(Schema::new(fields)))
    }

    fn batches(&self) -> Result<Batches> {
        let columns = [&DISPATCH_COLUMNS[..], &["counter_name", "value"]].concat();
        let mut source = self.trace.scan(SOURCE).columns(&columns).sorted().batches()?;
        let places = self.names()?.iter().cloned().zip(0..).collect();
        let mut pivot = Some(Pivot { builder: BatchBuilder::new(self.schema()?), places, open: None });
        Ok(Box::new(std::iter::from_fn(move || match source.next() {
            Some(batch) => pivot.as_mut().map(|pivot| pivot.add(&batch?)),
            None => pivot.take().map(|mut pivot| {
                pivot.close_row();
                pivot.builder.finish()
            }),
        })))
    }
}

/// Folds the rows of each dispatch, which a sorted scan brings together, into one.
struct Pivot {
    builder: BatchBuilder,
    places: HashMap<String, usize>,
    open: Option<OpenRow>,
}

struct OpenRow {
    /// The batch and row with the dispatch's own columns.
    cells: Arc<Vec<Cells>>,
    row: usize,
    values: Vec<Value<'static>>,
}

impl Pivot {
    fn add(&mut self, batch: &RecordBatch) -> Result<RecordBatch> {
        const IDENTITY: [usize; 2] = [0, DISPATCH_COLUMNS.len() - 1];
        let cells = Arc::new(Cells::of_batch(batch)?);
        let (names, values) = (batch.texts("counter_name")?, batch.reals("value")?);
        for (row, value) in values.iter().enumerate() {
            let continues = |open: &OpenRow| {
                IDENTITY.iter().all(|&at| open.cells[at].get(open.row) == cells[at].get(row))
            };
            if !self.open.as_ref().is_some_and(continues) {
                self.close_row();
            }
            let fresh =
                || OpenRow { cells: Arc::clone(&cells), row, values: vec![Value::Null; self.places.len()] };
            let open = self.open.get_or_insert_with(fresh);
            if let Some(&place) = names.get(row).and_then(|name| self.places.get(name)) {
                open.values[place] = value.map_or(Value::Null, Value::Real);
            }
        }
        self.builder.finish()
    }

    fn close_row(&mut self) {
        if let Some(OpenRow { cells, row, values }) = self.open.take() {
            self.builder
                .push(cells[..DISPATCH_COLUMNS.len()].iter().map(|column| column.get(row)).chain(values));
        }
    }
}
