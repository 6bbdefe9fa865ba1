//! The registry of analysis tables. It offers them to scans and SQL, and computes none until it is read.
//!
//! A new table is an implementation of [`Row`] beside its question, and a line in [`REGISTRY`].

mod columns;
mod lookups;
mod shares;

use std::sync::Arc;

use arrow_schema::SchemaRef;
use rocpd_query::{Batches, DerivedTable, Trace, in_order};

pub(crate) use self::columns::{Column, one_batch};
use crate::questions::{
    advice, idle, memory, occupancy, operators, path, problems, ranks, recordings, sites, slack, steps,
    unfinished, waits,
};
use crate::{Analysis, Job, Result};

const BATCH_ROWS: usize = 8192;

const REGISTRY: &[Table] = &[
    Table::of_recording::<waits::DependencyRow>(),
    Table::of_recording::<path::PathRow>(),
    Table::of_recording::<idle::Gap>(),
    Table::of_recording::<slack::SlackRow>(),
    Table::of_recording::<steps::StepRow>(),
    Table::of_recording::<steps::IterationRow>(),
    Table::of_recording::<sites::LaunchSite>(),
    Table::of_recording::<operators::NodeRow>(),
    Table::of_recording::<operators::KernelRow>(),
    Table::of_recording::<occupancy::Occupancy>(),
    Table::of_job::<memory::UsageRow>(),
    Table::of_recording::<memory::MemorySummary>(),
    Table::of_recording::<memory::MemorySite>(),
    Table::of_recording::<advice::Advice>(),
    Table::of_recording::<unfinished::UnfinishedRow>(),
    Table::of_job::<ranks::RankRow>(),
    Table::of_ranks::<ranks::RankStepRow>(),
    Table::of_ranks::<ranks::CollectiveRow>(),
    Table::of_job::<ranks::JobPathRow>(),
    Table::of_job::<recordings::RecordingRow>(),
    Table::of_job::<problems::Problem>(),
];

/// The names of the tables that [`with_tables`] adds.
pub const TABLES: &[&str] = &{
    let (mut names, mut place) = ([""; REGISTRY.len()], 0);
    while place < names.len() {
        names[place] = REGISTRY[place].name;
        place += 1;
    }
    names
};

pub(crate) type Rows<R> = Box<dyn Iterator<Item = R> + Send>;

/// A row of a table that is made from `S`: the [`Analysis`] of each recording in turn, the whole [`Job`], or its joined ranks.
pub(crate) trait Row<S: 'static = Analysis>: Sized + Send + 'static {
    const TABLE: &'static str;
    /// What one row is.
    const DESCRIPTION: &'static str;
    const COLUMNS: &'static [Column<S, Self>];

    fn all(source: &Arc<S>) -> Result<Rows<Self>>;
}

struct Table {
    name: &'static str,
    description: &'static str,
    schema: fn() -> SchemaRef,
    scope: Scope,
}

/// What a table's rows are made from.
enum Scope {
    Recording(fn(&Arc<Analysis>) -> Result<Batches>),
    Job(fn(&Arc<Job>) -> Result<Batches>),
}

impl Table {
    const fn of_recording<R: Row<Analysis>>() -> Self {
        Self::new::<Analysis, R>(Scope::Recording(batches::<Analysis, R>))
    }

    const fn of_job<R: Row<Job>>() -> Self {
        Self::new::<Job, R>(Scope::Job(batches::<Job, R>))
    }

    const fn of_ranks<R: Row<ranks::Joined>>() -> Self {
        Self::new::<_, R>(Scope::Job(|job| batches::<_, R>(&job.joined()?)))
    }

    const fn new<S: 'static, R: Row<S>>(scope: Scope) -> Self {
        Self { name: R::TABLE, description: R::DESCRIPTION, schema: || columns::schema(R::COLUMNS), scope }
    }
}

fn batches<S: Send + Sync + 'static, R: Row<S>>(source: &Arc<S>) -> Result<Batches> {
    let (mut rows, source) = (R::all(source)?, Arc::clone(source));
    Ok(Box::new(std::iter::from_fn(move || {
        let rows: Vec<R> = rows.by_ref().take(BATCH_ROWS).collect();
        (!rows.is_empty()).then(|| Ok(one_batch(R::COLUMNS, &source, &rows)?))
    })))
}

/// Adds the [`TABLES`] to a trace. They share one graph for each recording, made when it is first needed.
pub fn with_tables(trace: Trace) -> Trace {
    Job::of(&trace).with_tables()
}

impl Job {
    /// Its trace, in which scans and SQL also find the [`TABLES`].
    pub fn with_tables(&self) -> Trace {
        self.add_tables_to(self.trace().clone())
    }

    fn add_tables_to(&self, trace: Trace) -> Trace {
        let offer = |table| Arc::new(Offered { job: self.clone(), table }) as Arc<dyn DerivedTable>;
        trace.with_tables(REGISTRY.iter().map(offer))
    }
}

/// The analysis tables of a trace. A [`Job`] does the same, and answers other questions from the same graphs.
#[derive(Clone)]
pub struct Tables(Job);

impl Tables {
    /// Computes nothing yet.
    pub fn of(trace: &Trace) -> Self {
        Self(Job::of(trace))
    }

    /// Lets scans and SQL on `trace` find them.
    pub fn add_to(&self, trace: Trace) -> Trace {
        self.0.add_tables_to(trace)
    }

    /// The [notices](Analysis::notices) of the recordings that have been analysed so far.
    pub fn notices(&self) -> Vec<String> {
        self.0.notices()
    }
}

impl Analysis {
    /// The rows of one of the [`TABLES`], as if this recording were the whole job.
    pub fn table(self: &Arc<Self>, name: &str) -> rocpd_query::Result<Batches> {
        let Some(table) = REGISTRY.iter().find(|table| table.name == name) else {
            let near = TABLES.iter().map(|&table| table.to_owned()).collect();
            return Err(rocpd_query::Error::UnknownTable { name: name.to_owned(), near });
        };
        Offered { job: Job::of_analysis(self), table }.batches()
    }
}

/// A table of one job, as the query engine sees it.
struct Offered {
    job: Job,
    table: &'static Table,
}

impl DerivedTable for Offered {
    fn name(&self) -> &str {
        self.table.name
    }

    fn description(&self) -> &str {
        self.table.description
    }

    fn schema(&self) -> rocpd_query::Result<SchemaRef> {
        Ok((self.table.schema)())
    }

    fn batches(&self) -> rocpd_query::Result<Batches> {
        match self.table.scope {
            Scope::Recording(batches) => Ok(of_each_recording(self.job.clone(), batches)),
            Scope::Job(batches) => Ok(batches(&Arc::new(self.job.clone()))?),
        }
    }
}

/// Analyses the recordings a group at a time, as their rows are asked for.
fn of_each_recording(job: Job, batches: fn(&Arc<Analysis>) -> Result<Batches>) -> Batches {
    let (count, at_once) = (job.recordings().len(), job.graphs_at_once());
    Box::new((0..count).step_by(at_once).flat_map(move |first| {
        let mut group = Vec::new();
        let start = |place| batches(&job.analysis(place)?);
        let outcome = in_order(first..count.min(first + at_once), start, |batches| {
            group.push(batches);
            Ok(())
        });
        group.into_iter().flatten().chain(outcome.err().map(|error| Err(error.into())))
    }))
}
