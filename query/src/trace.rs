//! A trace: the recordings of all inputs, seen as one.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use rocpd_schema::{Recording, SchemaVersion, Table, records};

use crate::excerpt::Excerpts;
use crate::input::OpenFiles;
use crate::input::{Source, sources};
use crate::scan::Foresight;
use crate::storage::{BaseTable, RowSet, Rows};
use crate::timeline::Zone;
use crate::{DerivedTable, Error, Input, Monitor, Result, Scan, TimeWindow, expand_inputs, in_order};

/// How to open a trace.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OpenOptions {
    /// The heap, in bytes, that scans aim to stay within. Sorting spills to disk past a share of it;
    /// for all else to do so, see the crate `rocpd-spill`.
    pub memory_limit: u64,
    /// Watches and stops the work on this trace.
    pub monitor: Monitor,
}

impl Default for OpenOptions {
    fn default() -> Self {
        Self { memory_limit: 2 << 30, monitor: Monitor::default() }
    }
}

/// The recordings of any number of files. It holds no file open, and is cheap to clone.
#[derive(Clone)]
pub struct Trace {
    pub(crate) parts: Arc<[Arc<Part>]>,
    pub(crate) window: Option<TimeWindow>,
    pub(crate) excerpts: Option<Arc<Excerpts>>,
    pub(crate) derived: Vec<Arc<dyn DerivedTable>>,
    pub(crate) notices: Vec<String>,
    pub(crate) options: OpenOptions,
    pub(crate) foresight: Arc<Foresight>,
}

/// One recording of one input.
pub(crate) struct Part {
    pub input: Arc<Input>,
    index: usize,
    tables: Vec<PartTable>,
}

pub(crate) struct PartTable {
    pub base: BaseTable,
    /// The times in each chunk, once they have been surveyed.
    pub zones: OnceLock<Vec<Zone>>,
}

impl Part {
    fn new(input: &Arc<Input>, index: usize) -> Self {
        let table = |table| PartTable {
            base: BaseTable::new(table, Arc::clone(&input.recordings), index),
            zones: OnceLock::new(),
        };
        Self { input: Arc::clone(input), index, tables: records::tables().map(table).collect() }
    }

    pub fn recording(&self) -> &Recording {
        &self.input.recordings()[self.index]
    }

    /// The leaves of `table`, cut into pieces of a task's size.
    pub fn chunks(&self, table: &Table) -> Result<Vec<Range<usize>>> {
        let base = &self.table(table)?.base;
        self.input.with_pages(|pages| base.chunks(pages).map_err(|problem| self.input.blame(problem)))
    }

    /// Some columns of one of those pieces.
    pub fn read(&self, table: &Table, leaves: Range<usize>, columns: &[&str]) -> Result<Rows> {
        let (base, rows) = (&self.table(table)?.base, RowSet::Leaves(leaves));
        self.input
            .with_pages(|pages| base.read(pages, &rows, columns).map_err(|problem| self.input.blame(problem)))
    }

    pub fn tables(&self) -> &[PartTable] {
        &self.tables
    }

    pub fn table(&self, table: &Table) -> Result<&PartTable> {
        let unknown = || Error::UnknownTable { name: table.name.to_owned(), near: Vec::new() };
        self.tables.iter().find(|known| known.base.table == table).ok_or_else(unknown)
    }
}

impl Trace {
    /// Opens files, patterns, directories, `.rpdb` folders and `index.yaml` files as one trace.
    pub fn open(inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        Self::open_with(inputs, OpenOptions::default())
    }

    /// As [`open`](Self::open), with options.
    pub fn open_with(
        inputs: impl IntoIterator<Item = impl AsRef<Path>>,
        options: OpenOptions,
    ) -> Result<Self> {
        let monitor = &options.monitor;
        let (sources, mut notices) = sources(expand_inputs(inputs)?, monitor)?;
        monitor.begin("opening", sources.len() as u64);
        let mut parts = Vec::new();
        let open_files = OpenFiles::default();
        let open = |source: &Source| {
            monitor.check().and_then(|()| Input::open_source(source, &open_files, monitor)).map(Arc::new)
        };
        in_order(&sources, open, |input| {
            parts.extend((0..input.recordings().len()).map(|index| Arc::new(Part::new(&input, index))));
            monitor.advance(1);
            Ok(())
        })?;
        check_distinct(&parts)?;
        notices.extend(newer_version_notice(&parts));
        Ok(Self {
            parts: parts.into(),
            window: None,
            excerpts: None,
            derived: Vec::new(),
            notices,
            options,
            foresight: Arc::default(),
        })
    }

    /// Starts reading a view or a table.
    pub fn scan(&self, table: &str) -> Scan {
        Scan::new(self.clone(), table)
    }

    /// The input files, in the order given.
    pub fn inputs(&self) -> Vec<&Input> {
        let mut inputs: Vec<&Input> = self.parts.iter().map(|part| &*part.input).collect();
        inputs.dedup_by(|a, b| std::ptr::eq(*a, *b));
        inputs
    }

    /// The recordings, in the order of their inputs.
    pub fn recordings(&self) -> impl ExactSizeIterator<Item = &Recording> {
        self.parts.iter().map(|part| part.recording())
    }

    /// Each recording as a trace of its own, in the order of their guids. They keep the time window.
    pub fn split(&self) -> Vec<Trace> {
        let alone =
            |part| Self { parts: Arc::new([part]), derived: Vec::new(), notices: Vec::new(), ..self.clone() };
        self.parts_by_guid().into_iter().map(alone).collect()
    }

    pub(crate) fn parts_by_guid(&self) -> Vec<Arc<Part>> {
        let mut parts = self.parts.to_vec();
        parts.sort_by(|a, b| a.recording().guid.cmp(&b.recording().guid));
        parts
    }

    /// Adds tables that scans and SQL then find by name. A window or a split taken later leaves them behind.
    pub fn with_tables(mut self, tables: impl IntoIterator<Item = Arc<dyn DerivedTable>>) -> Self {
        self.derived.extend(tables);
        self
    }

    /// What the user should be told about how the inputs and the window were read.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// Watches and stops the work on this trace.
    pub fn monitor(&self) -> &Monitor {
        &self.options.monitor
    }

    /// The heap, in bytes, that work on this trace should stay within.
    pub fn memory_limit(&self) -> u64 {
        self.options.memory_limit
    }
}

impl std::fmt::Debug for Trace {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let paths: Vec<&Path> = self.inputs().into_iter().map(Input::path).collect();
        f.debug_struct("Trace").field("inputs", &paths).field("window", &self.window).finish_non_exhaustive()
    }
}

fn check_distinct(parts: &[Arc<Part>]) -> Result<()> {
    let mut holders: HashMap<&str, &Part> = HashMap::new();
    for part in parts {
        let guid = &part.recording().guid;
        if let Some(first) = holders.insert(guid, part) {
            let (first, second) = (first.input.path().to_owned(), part.input.path().to_owned());
            return Err(Error::DuplicateRecording { guid: guid.clone(), first, second });
        }
    }
    Ok(())
}

fn newer_version_notice(parts: &[Arc<Part>]) -> Option<String> {
    let newest = parts.iter().max_by_key(|part| part.recording().version)?;
    let (version, known) = (newest.recording().version, SchemaVersion::NEWEST);
    (version > known).then(|| {
        let path = newest.input.path().display();
        format!("{path} has schema {version}, which is newer than {known}; tables and columns added since are open only to SQL")
    })
}
