//! Cuts the scan of a view into tasks, and runs one.

use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::{Int64Array, RecordBatch};
use arrow_schema::SchemaRef;
use rocpd_schema::records::{CounterValue, Record};
use rocpd_schema::views::{Expr, Source};
use rocpd_schema::{Kind, Table, Value};

use super::evaluate::{Evaluator, Reading};
use super::group::Groups;
use super::lookup::Distinct;
use super::sort::{Key, Sorter};
use super::{ROW_IDENTITY, Scan, Test};
use crate::batch::assemble;
use crate::column::Column;
use crate::storage::{RowSet, Rows};
use crate::trace::Part;
use crate::{Progress, Result, RowKind, in_order};

/// Rows per batch, where the chunks of the base table do not decide it.
const BATCH_ROWS: usize = 8192;
/// Several scans may be sorting at once.
const SORTS_PER_LIMIT: u64 = 4;
/// Keeps the identities of different recordings' rows apart, for rowids of up to this many bits.
const IDENTITY_SHIFT: u32 = 40;

pub struct Plan<'a> {
    scan: &'a Scan,
    schema: SchemaRef,
    sources: Vec<SourcePlan>,
    /// Its own, as several scans can be under way.
    progress: Mutex<Progress>,
}

struct SourcePlan {
    source: &'static Source,
    /// Gives the filter, the column of each condition, and then start, end and id, as far as they are needed.
    selector: Evaluator,
    has_filter: bool,
    has_times: bool,
    /// Gives every column but the row's identity, and then `for_later`.
    output: Evaluator,
    /// What later scans need of each row.
    for_later: Vec<Expr>,
}

/// The scan of one recording.
pub struct PartScan {
    reading: Reading,
    number: usize,
}

pub struct Task {
    part: Arc<PartScan>,
    rows: TaskRows,
    /// Its share of the scan, in chunks.
    steps: u64,
}

/// Rows of one source.
struct Chunk {
    source: usize,
    rows: RowSet,
}

enum TaskRows {
    /// Those rows of a chunk that are selected.
    Chunk(Chunk),
    /// The same, sorted: all of a small recording, so that many of those spread over the cores.
    Unsorted(Vec<Chunk>),
    /// Exactly these.
    Sorted(Vec<Key>),
}

type Tasks<'a> = Box<dyn Iterator<Item = Result<Task>> + Send + 'a>;

fn row_kind(source: &Source) -> RowKind {
    let has = |name: &str| source.columns.iter().any(|column| column.name == name);
    match source.table == CounterValue::TABLE {
        true if has("dispatch_id") => RowKind::OfKernel,
        true if !has("region_id") => RowKind::OnGpu,
        _ => RowKind::of(source.table),
    }
}

impl<'a> Plan<'a> {
    /// `schema` has vouched for the names of all columns.
    pub fn new(scan: &'a Scan, sources: &'static [Source], schema: SchemaRef) -> Self {
        let plan = |source: &'static Source| {
            let expr = |name: &str| {
                source.columns.iter().find(|column| column.name == name).map(|column| column.expr.clone())
            };
            // Groups are formed from rows that have passed the filter already.
            let filter = source.filter.clone().filter(|_| source.group_by.is_empty());
            let times = source.time.clone().filter(|_| scan.sorted || scan.trace.window.is_some());
            let (has_filter, has_times) = (filter.is_some(), times.is_some());
            let tested =
                scan.conditions.iter().map(|(name, _)| expr(name).unwrap_or(Expr::Null(Kind::Integer)));
            let selecting =
                filter.into_iter().chain(tested).chain(times.into_iter().flat_map(<[Expr; 2]>::from));
            let is_picked_by_id =
                scan.trace.excerpts.is_some() && matches!(row_kind(source), RowKind::Kernel | RowKind::Copy);
            let selecting = selecting.chain(is_picked_by_id.then_some(Expr::Column("id")));
            let selector = Evaluator::new(source.table, selecting.collect());
            let is_large = |table: &Table| {
                scan.trace.parts.iter().any(|part| part.chunks(table).is_ok_and(|chunks| chunks.len() > 1))
            };
            let reads_all = selector.is_empty() && !scan.sorted && source.group_by.is_empty();
            let for_later = scan.trace.foresight.begin(source, |table| reads_all && is_large(table));
            let outputs = schema.fields().iter().filter_map(|field| expr(field.name()));
            let output = Evaluator::new(source.table, outputs.chain(for_later.iter().cloned()).collect());
            SourcePlan { source, selector, has_filter, has_times, output, for_later }
        };
        Self { scan, sources: sources.iter().map(plan).collect(), schema, progress: Mutex::default() }
    }

    pub fn tasks(&self) -> Result<impl Iterator<Item = Result<Task>> + Send> {
        let trace = &self.scan.trace;
        let parts = if self.scan.sorted { trace.parts_by_guid() } else { trace.parts.to_vec() };
        let chunks: Vec<Vec<Chunk>> =
            parts.iter().map(|part| self.stored_chunks(part)).collect::<Result<_>>()?;
        let total = chunks.iter().map(|chunks| chunks.len() as u64).sum();
        self.report(|progress| *progress = Progress { task: self.scan.table.clone(), done: 0, total });
        let numbered =
            parts.into_iter().zip(chunks).enumerate().filter(|(_, (_, chunks))| !chunks.is_empty());
        Ok(numbered.flat_map(|(number, (part, chunks))| {
            self.part_tasks(number, part, chunks)
                .unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
        }))
    }

    fn report(&self, change: impl FnOnce(&mut Progress)) {
        let mut progress = self.progress.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut progress);
        self.scan.trace.monitor().lock().clone_from(&progress);
    }

    /// The chunks of the base tables, less those that the window or a condition on the rowid rules out.
    fn stored_chunks(&self, part: &Part) -> Result<Vec<Chunk>> {
        let mut chunks = Vec::new();
        for (index, SourcePlan { source, .. }) in self.sources.iter().enumerate() {
            let table = part.table(source.table)?;
            let is_rowid = |name: &str| {
                let mut columns =
                    source.columns.iter().filter(|column| column.name == name && source.group_by.is_empty());
                columns.any(|column| matches!(column.expr, Expr::Column(base) if table.base.is_rowid(base)))
            };
            let (mut low, mut high) = (i64::MIN, i64::MAX);
            for (name, test) in &self.scan.conditions {
                if let (true, Test::Within(range)) = (is_rowid(name), test) {
                    (low, high) = (low.max(*range.start()), high.min(*range.end()));
                }
            }
            let (all, allowed) = part.input.with_pages(|pages| {
                let found = table
                    .base
                    .chunks(pages)
                    .and_then(|all| Ok((all, table.base.leaves_between(pages, low, high)?)));
                found.map_err(|problem| part.input.blame(problem))
            })?;
            let zones = table.zones.get().filter(|_| source.table.time_columns().is_some());
            let in_window = |number: usize| match (self.scan.trace.window, zones) {
                (Some(window), Some(zones)) => {
                    zones[number].reach.is_some_and(|reach| reach.overlaps(window.span))
                }
                _ => true,
            };
            let kept = all.into_iter().enumerate().filter(|&(number, _)| in_window(number));
            let clipped =
                kept.map(|(_, leaves)| leaves.start.max(allowed.start)..leaves.end.min(allowed.end));
            chunks.extend(
                clipped
                    .filter(|leaves| !leaves.is_empty())
                    .map(|leaves| Chunk { source: index, rows: RowSet::Leaves(leaves) }),
            );
        }
        Ok(chunks)
    }

    fn part_tasks(&self, number: usize, part: Arc<Part>, mut chunks: Vec<Chunk>) -> Result<Tasks<'_>> {
        let total_steps = chunks.len() as u64;
        let mut reading = Reading::new(part, &self.scan.trace);
        if let [SourcePlan { source, .. }] = self.sources[..]
            && !source.group_by.is_empty()
        {
            let groups =
                Groups::form(&reading, source, chunks.into_iter().map(|chunk| chunk.rows).collect())?;
            chunks = groups
                .first_rows(BATCH_ROWS)
                .map(|ids| Chunk { source: 0, rows: RowSet::Ids(ids) })
                .collect();
            reading.groups = Some(groups);
        }
        let part = Arc::new(PartScan { reading, number });
        if !self.scan.sorted {
            return Ok(share_out(
                part,
                total_steps,
                chunks.len(),
                chunks.into_iter().map(|chunk| Ok(TaskRows::Chunk(chunk))),
            ));
        }
        if chunks.len() <= self.sources.len() {
            return Ok(share_out(part, total_steps, 1, std::iter::once(Ok(TaskRows::Unsorted(chunks)))));
        }
        let mut sorter = Sorter::new(self.scan.trace.memory_limit() / SORTS_PER_LIMIT);
        in_order(
            &chunks,
            |chunk| self.sorted_keys(&part, std::slice::from_ref(chunk)),
            |run| sorter.add(run),
        )?;
        let count = sorter.len().div_ceil(BATCH_ROWS);
        Ok(share_out(
            part,
            total_steps,
            count,
            sorter.into_batches(BATCH_ROWS).map(|keys| keys.map(TaskRows::Sorted)),
        ))
    }

    pub fn run(&self, task: Task) -> Result<RecordBatch> {
        let part = &task.part;
        let (rows, columns) = match task.rows {
            TaskRows::Chunk(chunk) if self.sources[chunk.source].selector.is_empty() => {
                self.fetch(part, &chunk)?
            }
            TaskRows::Chunk(chunk) => {
                let ids = self.select(part, &chunk)?.into_iter().map(|key| key.rowid).collect();
                self.fetch(part, &Chunk { source: chunk.source, rows: RowSet::Ids(ids) })?
            }
            TaskRows::Unsorted(chunks) => self.fetch_in_order(part, &self.sorted_keys(part, &chunks)?)?,
            TaskRows::Sorted(keys) => self.fetch_in_order(part, &keys)?,
        };
        self.report(|progress| progress.done += task.steps);
        assemble(&self.schema, rows, columns)
    }

    /// The rows of `chunk` that pass the view's filter, the conditions and the window.
    fn select(&self, part: &PartScan, chunk: &Chunk) -> Result<Vec<Key>> {
        let plan = &self.sources[chunk.source];
        let rows = plan.selector.evaluate(&part.reading, &chunk.rows)?;
        let mut columns = rows.columns.iter();
        let mut kept = vec![true; rows.ids.len()];
        let mut restrict = |passes: &Int64Array| {
            kept.iter_mut().zip(passes).for_each(|(kept, passes)| *kept &= passes.unwrap_or(0) != 0)
        };
        if let Some(filter) = plan.has_filter.then(|| columns.next()).flatten() {
            restrict(&filter.integers());
        }
        for ((_, test), column) in self.scan.conditions.iter().zip(&mut columns) {
            let passes = match column {
                Column::Text(..) => column
                    .map_text(Kind::Integer, |text, out| {
                        out.push_integer(text.is_some_and(|text| test.passes(Value::Text(text))).into())
                    })?
                    .integers(),
                _ => column.integers().unary(|number| test.passes(Value::Integer(number)).into()),
            };
            restrict(&passes);
        }
        let zeros = || Int64Array::from_value(0, kept.len());
        let (starts, ends) = (
            columns.next().map_or_else(zeros, Column::integers),
            columns.next().map_or_else(zeros, Column::integers),
        );
        let window = self.scan.trace.window.filter(|_| plan.has_times);
        if let Some(excerpt) = window.and(self.scan.trace.excerpt(&part.reading.part.recording().guid)) {
            let (kind, ids) = (row_kind(plan.source), columns.next().map_or_else(zeros, Column::integers));
            for (row, kept) in kept.iter_mut().enumerate() {
                *kept &= excerpt.keeps(kind, starts.value(row), ends.value(row), ids.value(row));
            }
        }
        let keys = rows.ids.values().iter().zip(starts.values()).zip(ends.values()).zip(kept);
        let mut selected = Vec::with_capacity(rows.ids.len());
        for (((&rowid, &start), &end), kept) in keys {
            if kept && window.is_none_or(|window| window.keeps(start, end)) {
                selected.push(Key::new(start, end, chunk.source, rowid));
            }
        }
        Ok(selected)
    }

    fn sorted_keys(&self, part: &PartScan, chunks: &[Chunk]) -> Result<Vec<Key>> {
        let mut keys = Vec::new();
        for chunk in chunks {
            keys.append(&mut self.select(part, chunk)?);
        }
        keys.sort();
        Ok(keys)
    }

    /// The number of rows in `chunk`, and their columns.
    fn fetch(&self, part: &PartScan, chunk: &Chunk) -> Result<(usize, Vec<Column>)> {
        let SourcePlan { source, output, for_later, .. } = &self.sources[chunk.source];
        let mut rows = output.evaluate(&part.reading, &chunk.rows)?;
        let notes = rows.columns.split_off(rows.columns.len() - for_later.len());
        if let RowSet::Leaves(leaves) = &chunk.rows {
            for (expr, column) in for_later.iter().zip(notes) {
                let note = Rows { ids: rows.ids.clone(), columns: vec![column] };
                self.scan.trace.foresight.keep(&part.reading.part, source.table, leaves, expr, note);
            }
        }
        if let Ok(place) = self.schema.index_of(ROW_IDENTITY) {
            let offset = ((part.number * self.sources.len() + chunk.source) as i64) << IDENTITY_SHIFT;
            rows.columns.insert(place, Column::Integer(rows.ids.unary(|rowid| rowid.wrapping_add(offset))));
        }
        Ok((rows.ids.len(), rows.columns))
    }

    /// Reads each source in rowid order, and then puts the rows in the order of `keys`.
    fn fetch_in_order(&self, part: &PartScan, keys: &[Key]) -> Result<(usize, Vec<Column>)> {
        let mut by_source = Vec::new();
        for source in 0..self.sources.len() {
            let distinct = Distinct::of(&Int64Array::from_iter_values(
                keys.iter().filter(|key| key.source() == source).map(|key| key.rowid),
            ));
            let (_, columns) = self.fetch(part, &Chunk { source, rows: distinct.rows() })?;
            by_source.push(distinct.spread(columns));
        }
        if let [only] = &mut by_source[..] {
            return Ok((keys.len(), std::mem::take(only)));
        }
        let interleave = |place: usize| {
            let mut next_rows = vec![0; by_source.len()];
            let values = keys.iter().map(|key| {
                next_rows[key.source()] += 1;
                by_source[key.source()][place].get(next_rows[key.source()] - 1)
            });
            Column::collect(by_source[0][place].kind(), values)
        };
        Ok((keys.len(), (0..self.schema.fields().len()).map(interleave).collect::<Result<_>>()?))
    }
}

/// Makes `count` tasks that together count for `total_steps`.
fn share_out<'a>(
    part: Arc<PartScan>,
    total_steps: u64,
    count: usize,
    rows: impl Iterator<Item = Result<TaskRows>> + Send + 'a,
) -> Tasks<'a> {
    let steps_before = move |task: u64| total_steps * task / count.max(1) as u64;
    let task = move |(rows, number): (Result<TaskRows>, u64)| {
        Ok(Task {
            part: Arc::clone(&part),
            rows: rows?,
            steps: steps_before(number + 1) - steps_before(number),
        })
    };
    Box::new(rows.zip(0..).map(task))
}
