//! The processes, threads and agents of a trace, by which tracks are named.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_array::types::Int64Type;
use rocpd_analysis::Alignment;
use rocpd_query::{Batches, Columns, Result, Scan, Trace};
use rustc_hash::FxHashMap;

use super::{Numbers, id_or_unknown};
use crate::AgentIndex;

/// A pid is unique only within its recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProcessKey {
    /// Counts in the order of guids, which is that of sorted scans.
    pub recording: usize,
    pub pid: Option<i64>,
}

#[derive(Clone, Debug, Default)]
pub struct Process {
    pub command: Option<String>,
    pub hostname: Option<String>,
    pub rank: Option<String>,
    /// When tracing began, and when it ended.
    pub init: Option<i64>,
    pub fini: Option<i64>,
    pub start: Option<i64>,
    pub threads: BTreeMap<i64, Thread>,
}

#[derive(Clone, Debug)]
pub struct Thread {
    /// 0 for the main thread. The others count from 1.
    pub number: i64,
    pub name: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Agent {
    /// `CPU` or `GPU`.
    pub kind: String,
    pub logical_index: Option<i64>,
    label: String,
    index: String,
}

impl Agent {
    /// `Agent [2]` or `GPU [0]`.
    pub fn bracketed(&self) -> String {
        format!("{} [{}]", self.label, self.index)
    }

    /// `Agent-2` or `GPU-0`.
    pub fn hyphenated(&self) -> String {
        format!("{}-{}", self.label, self.index)
    }
}

pub struct Roster {
    /// If there is one, it moves the times of [`aligned_scan`](Self::aligned_scan).
    pub alignment: Option<Arc<Alignment>>,
    recordings: FxHashMap<String, usize>,
    processes: BTreeMap<ProcessKey, Process>,
    /// By recording and absolute index.
    agents: FxHashMap<(usize, Option<i64>), Agent>,
    unknown_process: Process,
    unknown_agent: Agent,
}

impl Roster {
    pub fn read(trace: &Trace, numbering: AgentIndex) -> Result<Self> {
        let mut guids: Vec<String> = trace.recordings().map(|recording| recording.guid.clone()).collect();
        guids.sort();
        let (kind, label, index) = ("UNK".to_owned(), "Agent".to_owned(), id_or_unknown(None));
        let mut roster = Self {
            alignment: None,
            recordings: guids.into_iter().zip(0..).collect(),
            processes: BTreeMap::new(),
            agents: FxHashMap::default(),
            unknown_process: Process::default(),
            unknown_agent: Agent { kind, logical_index: None, label, index },
        };
        for info in trace.processes()? {
            let key = ProcessKey { recording: roster.number_of(&info.guid), pid: Some(info.pid) };
            let (command, hostname, rank) = (info.command, info.hostname, info.rank);
            roster.processes.insert(key, Process { command, hostname, rank, ..Process::default() });
        }
        let processes = trace.scan("processes").columns(&["guid", "pid", "init", "fini", "start"]);
        processes.run(Ok, |batch| roster.add_times(&batch))?;
        let threads = trace.scan("threads").columns(&["guid", "pid", "tid", "name"]);
        threads.run(Ok, |batch| roster.add_threads(&batch))?;
        let agents = ["guid", "type", "absolute_index", "logical_index", "type_index"];
        trace.scan("agents").columns(&agents).run(Ok, |batch| roster.add_agents(&batch, numbering))?;
        Ok(roster)
    }

    fn add_times(&mut self, batch: &RecordBatch) -> Result<()> {
        let recording = self.recording(batch)?;
        for (row, pid) in batch.integers("pid")?.iter().enumerate() {
            // rocprofiler-systems writes zeros.
            let time = |name| Numbers::of(batch, name).map(|times| times.get(row).filter(|&time| time > 0));
            let process = self.processes.entry(ProcessKey { recording, pid }).or_default();
            (process.init, process.fini, process.start) = (time("init")?, time("fini")?, time("start")?);
        }
        Ok(())
    }

    fn add_threads(&mut self, batch: &RecordBatch) -> Result<()> {
        let (recording, pids, names) =
            (self.recording(batch)?, Numbers::of(batch, "pid")?, batch.texts("name")?);
        for (row, tid) in batch.integers("tid")?.iter().enumerate() {
            let (Some(tid), pid) = (tid, pids.get(row)) else { continue };
            let threads = &mut self.processes.entry(ProcessKey { recording, pid }).or_default().threads;
            let has_main = pid.is_some_and(|pid| threads.contains_key(&pid));
            let number = if Some(tid) == pid { 0 } else { threads.len() as i64 + i64::from(!has_main) };
            let name = names.get(row).filter(|name| !name.is_empty()).map(str::to_owned);
            threads.entry(tid).or_insert(Thread { number, name });
        }
        Ok(())
    }

    fn add_agents(&mut self, batch: &RecordBatch, numbering: AgentIndex) -> Result<()> {
        let (recording, kinds) = (self.recording(batch)?, batch.texts("type")?);
        for row in 0..batch.num_rows() {
            let number = |name| Numbers::of(batch, name).map(|numbers| numbers.get(row));
            let (absolute_index, logical_index) = (number("absolute_index")?, number("logical_index")?);
            let kind = kinds.get(row).unwrap_or("UNK").to_owned();
            let label = numbering.word(Some(&kind)).to_owned();
            let index = match numbering {
                AgentIndex::Absolute => absolute_index,
                AgentIndex::Relative => logical_index,
                AgentIndex::TypeRelative => number("type_index")?,
            };
            if absolute_index.is_some() {
                let agent = Agent { kind, logical_index, label, index: id_or_unknown(index) };
                self.agents.insert((recording, absolute_index), agent);
            }
        }
        Ok(())
    }

    fn number_of(&self, guid: &str) -> usize {
        self.recordings.get(guid).copied().unwrap_or(self.recordings.len())
    }

    /// A scan of these columns in order of time, whose batches [`recording`](Self::recording) can place.
    pub fn scan(&self, trace: &Trace, view: &str, columns: &[&str]) -> Scan {
        // Most traces are of one recording, and are spared reading its guid in every row.
        let guid: &[&str] = if self.recordings.len() > 1 { &["guid"] } else { &[] };
        trace.scan(view).columns(&[columns, guid].concat()).sorted()
    }

    /// The batches of a [`scan`](Self::scan), with their times on the job's clock if there is an alignment.
    pub fn aligned_scan(&self, trace: &Trace, view: &str, columns: &[&str]) -> Result<Batches> {
        let batches = self.scan(trace, view, columns).batches()?;
        let Some(alignment) = self.alignment.clone().filter(|_| self.recordings.len() > 1) else {
            return Ok(Box::new(batches));
        };
        let recordings = self.recordings.clone();
        let align = move |batch: RecordBatch| -> Result<RecordBatch> {
            let recording =
                recordings.get(batch.texts("guid")?.get(0).unwrap_or_default()).copied().unwrap_or(0);
            let mut columns = batch.columns().to_vec();
            for (column, field) in columns.iter_mut().zip(batch.schema_ref().fields()) {
                if matches!(field.name().as_str(), "start" | "end" | "timestamp") {
                    // A time of zero stands for none.
                    let moved = |time: i64| if time > 0 { alignment.align(recording, time) } else { time };
                    *column = Arc::new(batch.integers(field.name())?.unary::<_, Int64Type>(moved));
                }
            }
            Ok(RecordBatch::try_new(batch.schema(), columns)?)
        };
        Ok(Box::new(batches.map(move |batch| batch.and_then(&align))))
    }

    /// The recording that all rows of a scanned batch belong to.
    pub fn recording(&self, batch: &RecordBatch) -> Result<usize> {
        if self.recordings.len() <= 1 {
            return Ok(0);
        }
        Ok(self.number_of(batch.texts("guid")?.get(0).unwrap_or_default()))
    }

    pub fn process_keys(&self) -> impl Iterator<Item = ProcessKey> {
        self.processes.keys().copied()
    }

    /// The process to which results about a whole recording belong.
    pub fn first_process(&self, recording: usize) -> ProcessKey {
        let unknown = ProcessKey { recording, pid: None };
        let first = self.processes.range(ProcessKey { pid: Some(i64::MIN), ..unknown }..).next();
        first.map(|(&key, _)| key).filter(|key| key.recording == recording).unwrap_or(unknown)
    }

    pub fn process(&self, key: ProcessKey) -> &Process {
        self.processes.get(&key).unwrap_or(&self.unknown_process)
    }

    pub fn agent(&self, recording: usize, absolute_index: Option<i64>) -> &Agent {
        self.agents.get(&(recording, absolute_index)).unwrap_or(&self.unknown_agent)
    }
}
