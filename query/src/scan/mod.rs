//! Scans: a view's declaration, run over the base tables on every core.
//!
//! ```text
//! base table ─ chunks ─► filter, window ─► rowids ─┬──────────────► columns ─► lookups ─► batch
//!                                                  └─ sort by time ─┘
//! ```
//!
//! Only rowids and times are ever sorted or held for a whole table. The columns of a batch are
//! fetched by rowid when its turn comes, so memory does not grow with their number or width.

mod evaluate;
mod foresight;
mod group;
mod lookup;
mod operators;
mod plan;
mod sort;

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::mpsc::sync_channel;

use arrow_array::{BooleanArray, Int64Array, RecordBatch, RecordBatchOptions};
use arrow_schema::{Schema, SchemaRef};
use rocpd_schema::{Kind, Value};

pub(crate) use self::foresight::Foresight;
use crate::catalogue::Found;
use crate::error::near_names;
use crate::{Batches, Cells, DerivedTable, Error, Result, Trace, field, in_order};

/// A column that every table has, for SQLite: a number that tells each row from the others.
pub(crate) const ROW_IDENTITY: &str = "\0row";

/// A pending read of one view or table. Unknown names show as errors when it runs.
#[derive(Clone)]
#[must_use]
pub struct Scan {
    trace: Trace,
    table: String,
    columns: Option<Vec<String>>,
    conditions: Vec<(String, Test)>,
    sorted: bool,
}

/// What a value has to be for its row to be kept. NULL passes no test.
#[derive(Clone)]
enum Test {
    Within(RangeInclusive<i64>),
    Text(Arc<dyn Fn(&str) -> bool + Send + Sync>),
}

impl Test {
    fn passes(&self, value: Value<'_>) -> bool {
        match (self, value) {
            (Self::Within(range), Value::Integer(number)) => range.contains(&number),
            (Self::Text(test), Value::Text(text)) => test(text),
            _ => false,
        }
    }
}

impl Scan {
    pub(crate) fn new(trace: Trace, table: &str) -> Self {
        Self { trace, table: table.to_owned(), columns: None, conditions: Vec::new(), sorted: false }
    }

    /// Reads only these columns, hidden ones included. The others cost nothing.
    pub fn columns(self, names: &[impl AsRef<str>]) -> Self {
        Self { columns: Some(names.iter().map(|name| name.as_ref().to_owned()).collect()), ..self }
    }

    /// Keeps the rows in which an integer column lies in `range`.
    pub fn keep_within(mut self, column: &str, range: RangeInclusive<i64>) -> Self {
        self.conditions.push((column.to_owned(), Test::Within(range)));
        self
    }

    /// Keeps the rows in which a text column passes `test`.
    pub fn keep_text(mut self, column: &str, test: impl Fn(&str) -> bool + Send + Sync + 'static) -> Self {
        self.conditions.push((column.to_owned(), Test::Text(Arc::new(test))));
        self
    }

    /// Orders a view's rows by guid, then start, then end descending, so that a range comes before
    /// those inside it. Otherwise they come as stored, one recording after another.
    pub fn sorted(self) -> Self {
        Self { sorted: true, ..self }
    }

    /// The schema of its batches.
    pub fn schema(&self) -> Result<SchemaRef> {
        self.schema_of(&self.trace.find(&self.table)?)
    }

    fn schema_of(&self, table: &Found) -> Result<SchemaRef> {
        let known = table.columns()?;
        let kind = |name: &String| match known.iter().find(|column| column.name == *name) {
            Some(column) => Ok(column.kind),
            None if name == ROW_IDENTITY => Ok(Kind::Integer),
            None => {
                let near = near_names(name, known.iter().map(|column| column.name.as_str()));
                Err(Error::UnknownColumn { name: format!("{}.{name}", self.table), expected: "column", near })
            }
        };
        self.conditions.iter().try_for_each(|(name, _)| kind(name).map(drop))?;
        let fields: Vec<_> = match &self.columns {
            Some(names) => names.iter().map(|name| Ok(field(name, kind(name)?))).collect::<Result<_>>()?,
            None => known
                .iter()
                .filter(|column| !column.hidden)
                .map(|column| field(&column.name, column.kind))
                .collect(),
        };
        Ok(Arc::new(Schema::new(fields)))
    }

    /// Runs `work` on each batch, on every core, and passes the results to `sink` in order.
    ///
    /// No batch is empty, and a batch of a view has rows of one recording only.
    pub fn run<T: Send, E: From<Error> + Send>(
        &self,
        work: impl Fn(RecordBatch) -> Result<T, E> + Sync,
        mut sink: impl FnMut(T) -> Result<(), E>,
    ) -> Result<(), E> {
        let table = self.trace.find(&self.table)?;
        let schema = self.schema_of(&table)?;
        let finish = |batch: RecordBatch| (batch.num_rows() > 0).then(|| work(batch)).transpose();
        let sink = |result: Option<T>| result.map_or(Ok(()), &mut sink);
        match table {
            Found::Rows(sources) => {
                let plan = plan::Plan::new(self, sources, schema);
                in_order(plan.tasks()?, |task| finish(plan.run(task?)?), sink)
            }
            Found::Derived(table) => in_order(self.derived(&*table, schema)?, |batch| finish(batch?), sink),
        }
    }

    /// The batches, as [`run`](Self::run) would give them. They are read ahead in the background.
    pub fn batches(self) -> Result<Batches> {
        self.schema()?;
        let (sender, receiver) = sync_channel(1);
        let producer = std::thread::Builder::new().spawn(move || {
            // A send fails when the reader has lost interest, which is as good as a cancellation.
            if let Err(error) = self.run(Ok, |batch| sender.send(Ok(batch)).map_err(|_| Error::Cancelled)) {
                let _ = sender.send(Err(error));
            }
        });
        // A producer that panicked must not pass for one that finished.
        let ending = std::iter::once(producer.map_err(Error::Thread)?)
            .filter_map(|producer| producer.join().err().map(|panic| std::panic::resume_unwind(panic)));
        Ok(Box::new(receiver.into_iter().chain(ending)))
    }

    /// The number of rows.
    pub fn count(self) -> Result<u64> {
        let mut total = 0;
        let add = |rows| {
            total += rows;
            Ok::<_, Error>(())
        };
        Self { columns: Some(Vec::new()), sorted: false, ..self }
            .run(|batch| Ok(batch.num_rows() as u64), add)?;
        Ok(total)
    }

    /// Applies the conditions and the choice of columns to a table that knows of neither.
    fn derived(
        &self,
        table: &dyn DerivedTable,
        schema: SchemaRef,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>> + Send> {
        let mut rows_before = 0;
        Ok(table.batches()?.map(move |batch| {
            self.trace.monitor().check()?;
            let batch = batch?;
            let rows = rows_before..rows_before + batch.num_rows() as i64;
            rows_before = rows.end;
            let column = |name: &str| -> Result<arrow_array::ArrayRef> {
                match name {
                    ROW_IDENTITY => Ok(Arc::new(Int64Array::from_iter_values(rows.clone()))),
                    _ => Ok(Arc::clone(batch.column(batch.schema_ref().index_of(name)?))),
                }
            };
            let columns = schema.fields().iter().map(|field| column(field.name())).collect::<Result<_>>()?;
            let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
            let chosen = RecordBatch::try_new_with_options(Arc::clone(&schema), columns, &options)?;
            let tests: Vec<_> = self
                .conditions
                .iter()
                .map(|(name, test)| Ok((Cells::of(&column(name)?)?, test)))
                .collect::<Result<_>>()?;
            let kept = (0..batch.num_rows())
                .map(|row| tests.iter().all(|(cells, test)| test.passes(cells.get(row))));
            Ok(arrow_select::filter::filter_record_batch(
                &chosen,
                &BooleanArray::from(kept.collect::<Vec<_>>()),
            )?)
        }))
    }
}
