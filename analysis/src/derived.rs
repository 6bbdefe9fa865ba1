//! Offers the analysis tables to scans and SQL, computing nothing until one is read.

use std::marker::PhantomData;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_schema::SchemaRef;
use rocpd_query::{Batches, DerivedTable, Error, Result, Trace, in_order};

use crate::Analysis;
use crate::idle::Gap;
use crate::notices::merge_notices;
use crate::recording::heap_bound;
use crate::rows::{DependencyRow, PathRow, Row, SlackRow, StepRow};
use crate::table::{one_batch, schema};

const BATCH_ROWS: usize = 8192;
/// Enough to even out the cores' loads, and few enough that a `LIMIT` wastes little.
const GROUP_PER_CORE: usize = 8;

/// The names of the tables that [`with_tables`] adds.
pub const TABLES: &[&str] =
    &[DependencyRow::TABLE, PathRow::TABLE, Gap::TABLE, SlackRow::TABLE, StepRow::TABLE];

/// Adds the [`TABLES`] to a trace. They share one graph for each recording, made when it is first needed.
pub fn with_tables(trace: Trace) -> Trace {
    Tables::of(&trace).add_to(trace)
}

/// The analysis tables of a trace, for a caller that also wants the notices of what it has read.
#[derive(Clone)]
pub struct Tables(Arc<Vec<Slot>>);

struct Slot {
    recording: Trace,
    /// Whether memory allows keeping its graph for the next table.
    is_kept: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    analysis: Option<Arc<Analysis>>,
    notices: Option<Vec<String>>,
}

impl Tables {
    /// Computes nothing yet.
    pub fn of(trace: &Trace) -> Self {
        let recordings = trace.split();
        let (is_alone, mut room) = (recordings.len() == 1, Some(trace.memory_limit() / 2));
        let slot = |recording: Trace| {
            room = room.and_then(|room| room.checked_sub(heap_bound(&recording)));
            Slot { recording, is_kept: is_alone || room.is_some(), state: Mutex::default() }
        };
        Self(Arc::new(recordings.into_iter().map(slot).collect()))
    }

    /// Lets scans and SQL on `trace` find them.
    pub fn add_to(&self, trace: Trace) -> Trace {
        trace.with_tables([
            self.table::<DependencyRow>(),
            self.table::<PathRow>(),
            self.table::<Gap>(),
            self.table::<SlackRow>(),
            self.table::<StepRow>(),
        ])
    }

    /// The [notices](Analysis::notices) of the recordings that have been analysed so far.
    pub fn notices(&self) -> Vec<String> {
        let notices = |slot: &Slot| slot.state.lock().unwrap_or_else(PoisonError::into_inner).notices.clone();
        merge_notices(self.0.iter().filter_map(notices))
    }

    fn table<R: Row>(&self) -> Arc<dyn DerivedTable> {
        Arc::new(Table::<R> { tables: self.clone(), row: PhantomData })
    }
}

impl Slot {
    fn analysis(&self) -> Result<Arc<Analysis>> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(analysis) = &state.analysis {
            return Ok(Arc::clone(analysis));
        }
        let analysis = Arc::new(Analysis::of(&self.recording)?);
        *state = State {
            analysis: self.is_kept.then(|| Arc::clone(&analysis)),
            notices: Some(analysis.notices()),
        };
        Ok(analysis)
    }
}

struct Table<R> {
    tables: Tables,
    row: PhantomData<fn() -> R>,
}

impl<R: Row> DerivedTable for Table<R> {
    fn name(&self) -> &str {
        R::TABLE
    }

    fn description(&self) -> &str {
        R::DESCRIPTION
    }

    fn schema(&self) -> Result<SchemaRef> {
        Ok(schema(R::COLUMNS))
    }

    fn batches(&self) -> Result<Batches> {
        let slots = Arc::clone(&self.tables.0);
        let size = group_size(&slots);
        let groups = (0..slots.len()).step_by(size).flat_map(move |first| {
            let mut group = Vec::new();
            let start = |slot: &Slot| slot.analysis().map(|analysis| batches::<R>(&analysis));
            let outcome = in_order(slots.iter().skip(first).take(size), start, |batches| {
                group.push(batches);
                Ok(())
            });
            group.into_iter().flatten().chain(outcome.err().map(Err))
        });
        Ok(Box::new(groups))
    }
}

/// How many recordings to analyse at once. They get the half of the limit that the kept graphs leave.
fn group_size(slots: &[Slot]) -> usize {
    let fitting = |slot: &Slot| slot.recording.memory_limit() / 2 / heap_bound(&slot.recording).max(1);
    let most = GROUP_PER_CORE * rayon::current_num_threads();
    slots.iter().map(fitting).fold(most as u64, u64::min).max(1) as usize
}

fn batches<R: Row>(analysis: &Arc<Analysis>) -> Batches {
    let (mut rows, analysis) = (R::all(analysis), Arc::clone(analysis));
    Box::new(std::iter::from_fn(move || {
        let rows: Vec<R> = rows.by_ref().take(BATCH_ROWS).collect();
        (!rows.is_empty()).then(|| Ok(one_batch(R::COLUMNS, &analysis, &rows)?))
    }))
}

impl Analysis {
    /// The rows of one of the [`TABLES`].
    pub fn table(self: &Arc<Self>, name: &str) -> Result<Batches> {
        Ok(match name {
            DependencyRow::TABLE => batches::<DependencyRow>(self),
            PathRow::TABLE => batches::<PathRow>(self),
            Gap::TABLE => batches::<Gap>(self),
            SlackRow::TABLE => batches::<SlackRow>(self),
            StepRow::TABLE => batches::<StepRow>(self),
            _ => {
                let near = TABLES.iter().map(|&table| table.to_owned()).collect();
                return Err(Error::UnknownTable { name: name.to_owned(), near });
            }
        })
    }
}
