//! The analysis tables summed for reading, over all recordings.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use arrow_array::RecordBatch;
use rocpd_query::Trace;
use rustc_hash::FxHashMap;

use super::steps::{Families, StepRow};
use crate::tables::{Column, one_batch};
use crate::time::{add, length, total};
use crate::{Analysis, IdleCause, Job, PathKind, Result, WaitTotal};

/// A table with a row for each group, the largest first.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Totals {
    /// Its rows.
    pub table: RecordBatch,
    /// What limits them.
    pub notices: Vec<String>,
}

/// What `work` makes of each recording, one after the other, and the notices of all.
fn gather<T: Send>(
    trace: &Trace,
    work: impl Fn(&Analysis) -> Vec<T> + Sync,
) -> Result<(Vec<T>, Vec<String>)> {
    let job = Job::for_one_question(trace);
    let rows = job.each(|analysis| Ok(work(analysis)))?;
    Ok((rows.into_iter().flatten().collect(), job.notices()))
}

/// As [`gather`], for a question about time, which must see what a selection leaves out between its parts.
fn gather_in_time<T: Send>(
    trace: &Trace,
    work: impl Fn(&Analysis) -> Vec<T> + Sync,
) -> Result<(Vec<T>, Vec<String>)> {
    let job = Job::for_one_question(trace);
    let rows = job.each(|analysis| Ok(work(analysis.with_surroundings()?.as_ref().unwrap_or(analysis))))?;
    Ok((rows.into_iter().flatten().collect(), job.notices()))
}

/// Some durations, summed.
#[derive(Clone, Copy, Default)]
struct Sum {
    count: i64,
    duration_ns: i64,
    max_ns: i64,
}

impl Sum {
    fn of(duration_ns: i64) -> Self {
        Self { count: 1, duration_ns, max_ns: duration_ns }
    }

    fn absorb(&mut self, other: Self) {
        self.count += other.count;
        self.duration_ns = total([self.duration_ns, other.duration_ns]);
        self.max_ns = self.max_ns.max(other.max_ns);
    }

    fn percent_of(&self, whole_ns: i64) -> Option<f64> {
        (whole_ns > 0).then(|| 100.0 * self.duration_ns as f64 / whole_ns as f64)
    }
}

/// The sums by key, the largest first, and the duration of all.
fn by_key<K: Ord>(sums: Vec<(K, Sum)>) -> (Vec<(K, Sum)>, i64) {
    let mut merged: BTreeMap<K, Sum> = BTreeMap::new();
    sums.into_iter().for_each(|(key, sum)| merged.entry(key).or_default().absorb(sum));
    let mut rows: Vec<_> = merged.into_iter().collect();
    rows.sort_by_key(|(_, sum)| Reverse(sum.duration_ns));
    let whole_ns = total(rows.iter().map(|(_, sum)| sum.duration_ns));
    (rows, whole_ns)
}

impl Totals {
    /// `dependencies`, by kind, waiter, producer and their queues.
    pub fn dependencies(trace: &Trace) -> Result<Self> {
        let (mut waits, notices) = gather(trace, |analysis| analysis.wait_totals(true))?;
        waits.sort_by(|a, b| a.key().cmp(&b.key()));
        waits.dedup_by(|next, sum| (next.key() == sum.key()).then(|| sum.absorb(next)).is_some());
        WaitTotal::sort(&mut waits);
        let columns: &[Column<(), WaitTotal>] = &[
            Column::text("kind", |_, it| Some(it.kind.as_str())),
            Column::text("evidence", |_, it| Some(it.evidence.as_str())),
            Column::text("producer_name", |_, it| Some(&*it.producer).filter(|name| !name.is_empty())),
            Column::integer("source_queue_id", |_, it| it.source_queue_id),
            Column::text("waiter_name", |_, it| Some(&*it.waiter).filter(|name| !name.is_empty())),
            Column::integer("queue_id", |_, it| it.queue_id),
            Column::integer("count", |_, it| Some(it.count as i64)),
            Column::integer("stall_ns", |_, it| Some(it.stall_ns)),
            Column::integer("max_stall_ns", |_, it| Some(it.max_stall_ns)),
            Column::integer("critical_ns", |_, it| Some(it.critical_ns)),
        ];
        Ok(Self { table: one_batch(columns, &(), &waits)?, notices })
    }

    /// `critical_path`, by kind and name.
    pub fn critical_path(trace: &Trace) -> Result<Self> {
        let (sums, notices) = gather_in_time(trace, |analysis| {
            let totals = analysis.path_totals(&analysis.selected(&[analysis.graph.span()])).into_iter();
            totals
                .map(|it| ((it.kind, it.name), Sum { count: it.count as i64, ..Sum::of(it.duration_ns) }))
                .collect()
        })?;
        let (rows, whole_ns) = by_key(sums);
        type Key = (PathKind, String);
        let columns: &[Column<i64, (Key, Sum)>] = &[
            Column::text("kind", |_, ((kind, _), _)| Some(kind.as_str())),
            Column::text("name", |_, ((_, name), _)| Some(name)),
            Column::integer("count", |_, (_, sum)| Some(sum.count)),
            Column::integer("duration", |_, (_, sum)| Some(sum.duration_ns)),
            Column::real("percent", |&whole_ns, (_, sum)| sum.percent_of(whole_ns)),
        ];
        Ok(Self { table: one_batch(columns, &whole_ns, &rows)?, notices })
    }

    /// `idle_gaps`, by queue, cause and what is to blame.
    pub fn idle_gaps(trace: &Trace) -> Result<Self> {
        type Key = (Option<i64>, IdleCause, Option<String>);
        let (sums, notices) = gather_in_time(trace, |analysis| {
            let records = analysis.records();
            let mut sums: FxHashMap<_, Sum> = FxHashMap::default();
            for gap in analysis.queues_in_order().iter().flat_map(|kernels| analysis.queue_gaps(kernels)) {
                let duration_ns = length(&analysis.selected(&[gap.span]));
                if duration_ns == 0 {
                    continue;
                }
                let queue_id = gap.next.and_then(|next| records.queue_id(records.place(next).queue));
                sums.entry((queue_id, gap.cause, gap.culprit(analysis)))
                    .or_default()
                    .absorb(Sum::of(duration_ns));
            }
            let name = |label: crate::questions::path::Label| label.text(records).to_owned();
            sums.into_iter()
                .map(|((queue_id, cause, blame), sum)| ((queue_id, cause, blame.map(name)), sum))
                .collect()
        })?;
        let (rows, whole_ns) = by_key(sums);
        let columns: &[Column<i64, (Key, Sum)>] = &[
            Column::integer("queue_id", |_, ((queue_id, ..), _)| *queue_id),
            Column::text("cause", |_, ((_, cause, _), _)| Some(cause.as_str())),
            Column::text("blame_name", |_, ((.., blame), _)| blame.as_deref()),
            Column::integer("count", |_, (_, sum)| Some(sum.count)),
            Column::integer("duration", |_, (_, sum)| Some(sum.duration_ns)),
            Column::integer("max_ns", |_, (_, sum)| Some(sum.max_ns)),
            Column::real("percent", |&whole_ns, (_, sum)| sum.percent_of(whole_ns)),
        ];
        Ok(Self { table: one_batch(columns, &whole_ns, &rows)?, notices })
    }

    /// `steps`, by name. Names that differ only in a counter, an id or a size are one.
    pub fn steps(trace: &Trace) -> Result<Self> {
        let (sums, notices) = gather(trace, |analysis| {
            let mut sums: FxHashMap<&str, RangeSum> = FxHashMap::default();
            let families = Families::for_listing(analysis.records());
            for row in StepRow::of(analysis) {
                sums.entry(families.label(row.range.name)).or_default().absorb(RangeSum::of(&row));
            }
            sums.into_iter().map(|(name, sum)| (name.to_owned(), sum)).collect()
        })?;
        let mut merged: BTreeMap<String, RangeSum> = BTreeMap::new();
        sums.into_iter().for_each(|(name, sum)| merged.entry(name).or_default().absorb(sum));
        let mut rows: Vec<_> = merged.into_iter().collect();
        rows.sort_by_key(|(_, sum)| Reverse((sum.gpu_busy_ns, sum.duration_ns)));
        let columns: &[Column<(), (String, RangeSum)>] = &[
            Column::text("name", |_, (name, _)| Some(name)),
            Column::integer("count", |_, (_, sum)| Some(sum.count)),
            Column::integer("duration", |_, (_, sum)| Some(sum.duration_ns)),
            Column::integer("mean_ns", |_, (_, sum)| sum.duration_ns.checked_div(sum.count)),
            Column::integer("kernels", |_, (_, sum)| Some(sum.kernels)),
            Column::integer("copies", |_, (_, sum)| Some(sum.copies)),
            Column::integer("gpu_span_ns", |_, (_, sum)| Some(sum.gpu_ns)),
            Column::integer("gpu_busy_ns", |_, (_, sum)| Some(sum.gpu_busy_ns)),
            Column::integer("critical_ns", |_, (_, sum)| Some(sum.critical_ns)),
            Column::integer("fills", |_, (_, sum)| Some(sum.fills)),
        ];
        Ok(Self { table: one_batch(columns, &(), &rows)?, notices })
    }
}

/// Some marker ranges, summed.
#[derive(Clone, Copy, Default)]
struct RangeSum {
    count: i64,
    duration_ns: i64,
    kernels: i64,
    copies: i64,
    fills: i64,
    gpu_ns: i64,
    gpu_busy_ns: i64,
    critical_ns: i64,
}

impl RangeSum {
    fn of(StepRow { range, gpu, .. }: &StepRow) -> Self {
        Self {
            count: 1,
            duration_ns: range.span.duration(),
            kernels: gpu.kernels,
            copies: gpu.copies,
            fills: gpu.fills,
            gpu_ns: gpu.span.map_or(0, |span| span.duration()),
            gpu_busy_ns: gpu.busy_ns,
            critical_ns: gpu.critical_ns,
        }
    }

    fn absorb(&mut self, other: Self) {
        add(&mut self.count, other.count);
        add(&mut self.duration_ns, other.duration_ns);
        add(&mut self.kernels, other.kernels);
        add(&mut self.copies, other.copies);
        add(&mut self.fills, other.fills);
        add(&mut self.gpu_ns, other.gpu_ns);
        add(&mut self.gpu_busy_ns, other.gpu_busy_ns);
        add(&mut self.critical_ns, other.critical_ns);
    }
}
