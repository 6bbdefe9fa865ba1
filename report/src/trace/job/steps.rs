//! Where each step of each rank went, as a grid. `assets/rank_steps.js` draws it.

use rocpd_query::{Columns, Span, Trace};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::lineup::Lineup;
use crate::Result;
use crate::trace::Context;

const MOST_ROWS: usize = 64;
const MOST_COLUMNS: usize = 120;
const PARTS: [&str; 5] = ["waiting_ns", "bubble_ns", "transfer_ns", "compute_ns", "idle_ns"];

struct Step {
    number: Option<i64>,
    span: Span,
    parts: [i64; PARTS.len()],
}

#[derive(Serialize)]
pub struct StepGrid {
    columns: Vec<Column>,
    rows: Vec<Row>,
    /// The step in the middle, on the first rank's clock.
    #[serde(skip)]
    pub middle: Option<Span>,
}

#[derive(Serialize)]
struct Column {
    /// The numbers of its first step and its last. A run without steps has one column, and none.
    steps: Option<[i64; 2]>,
    place: [i64; 2],
}

#[derive(Serialize)]
struct Row {
    label: String,
    /// For each column, the mean of each of the [`PARTS`].
    cells: Vec<Option<[i64; PARTS.len()]>>,
}

impl StepGrid {
    /// Traces may begin at different steps, so columns go by time: they are the steps of the rank that has most.
    pub fn of(tables: &Trace, lineup: &Lineup<'_>, context: Context<'_>) -> Result<Self> {
        let members = lineup.foremost(MOST_ROWS);
        let mut steps: FxHashMap<usize, Vec<Step>> = members.iter().map(|it| (it.seat, Vec::new())).collect();
        for batch in tables.scan("rank_steps").batches()? {
            let batch = batch?;
            let (guids, starts, ends) =
                (batch.texts("guid")?, batch.integers("start")?, batch.integers("end")?);
            let parts = PARTS.iter().map(|part| batch.integers(part)).collect::<Result<Vec<_>, _>>()?;
            for (row, (gpu, number)) in batch.integers("gpu")?.iter().zip(batch.integers("step")?).enumerate()
            {
                if let Some(own) = lineup.member(guids.get(row), gpu).and_then(|it| steps.get_mut(&it.seat)) {
                    let span = Span { start: starts.value(row), end: ends.value(row) };
                    own.push(Step { number, span, parts: std::array::from_fn(|it| parts[it].value(row)) });
                }
            }
        }
        let all = members.iter().rev().map(|member| &steps[&member.seat][..]);
        let reference = all.max_by_key(|steps| steps.len()).unwrap_or_default();
        let groups: Vec<(&Step, &Step)> = (reference.chunks(reference.len().div_ceil(MOST_COLUMNS).max(1)))
            .map(|steps| (&steps[0], &steps[steps.len() - 1]))
            .collect();
        let spans: Vec<Span> = groups.iter().map(|(first, last)| first.span.hull(last.span)).collect();
        let column = |(&(first, last), &span): (&(&Step, &Step), &Span)| Column {
            steps: first.number.zip(last.number).map(Into::into),
            place: context.times(span),
        };
        Ok(Self {
            columns: groups.iter().zip(&spans).map(column).collect(),
            rows: (members.iter())
                .map(|it| Row { label: it.label.clone(), cells: means(&steps[&it.seat], &spans) })
                .collect(),
            middle: reference.get(reference.len() / 2).map(|step| step.span),
        })
    }

    pub fn row_count(&self) -> usize {
        self.rows.len()
    }
}

/// For each of `columns`, the mean of the steps whose middles lie in it.
fn means(steps: &[Step], columns: &[Span]) -> Vec<Option<[i64; PARTS.len()]>> {
    let before = |time: i64| steps.partition_point(|step| step.span.start.midpoint(step.span.end) < time);
    let mean = |column: &Span| {
        let inside = steps.get(before(column.start)..before(column.end)).filter(|it| !it.is_empty())?;
        let sum = |part: usize| inside.iter().map(|step| step.parts[part]).fold(0, i64::saturating_add);
        Some(std::array::from_fn(|part| sum(part) / inside.len() as i64))
    };
    columns.iter().map(mean).collect()
}
