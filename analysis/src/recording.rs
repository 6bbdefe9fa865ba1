//! The analysis of one recording, and of many in turn.

use std::sync::OnceLock;

use rocpd_query::{ProcessInfo, Span, Trace, in_order};

use crate::graph::Graph;
use crate::idle::Gap;
use crate::ids::*;
use crate::path::{Segment, critical_path};
use crate::program::Program;
use crate::records::Records;
use crate::{Error, Result};

/// The dependency graph of one recording, from which all else is computed when it is asked for.
pub struct Analysis {
    guid: String,
    process: Option<ProcessInfo>,
    pub(crate) is_windowed: bool,
    pub(crate) program: Program,
    pub(crate) graph: Graph,
    path: OnceLock<Vec<Segment>>,
    work_by_start: OnceLock<Vec<WorkId>>,
    pub(crate) device_gaps: OnceLock<Vec<Gap>>,
}

impl Analysis {
    /// Builds the graph of a trace that has one recording, such as an element of [`Trace::split`].
    pub fn of(recording: &Trace) -> Result<Self> {
        let guid = only_guid(recording)?;
        let mut program = Program::read(recording)?;
        let graph = Graph::of(&mut program);
        program.order = Default::default();
        recording.monitor().check()?;
        Ok(Self {
            guid,
            process: recording.processes()?.into_iter().next(),
            is_windowed: recording.window().is_some(),
            program,
            graph,
            path: OnceLock::new(),
            work_by_start: OnceLock::new(),
            device_gaps: OnceLock::new(),
        })
    }

    /// The recording's identity.
    pub fn guid(&self) -> &str {
        &self.guid
    }

    /// The process that was recorded.
    pub fn process(&self) -> Option<&ProcessInfo> {
        self.process.as_ref()
    }

    pub(crate) fn rank(&self) -> Option<String> {
        self.process()?.rank.clone()
    }

    pub(crate) fn records(&self) -> &Records {
        &self.program.records
    }

    pub(crate) fn path(&self) -> &[Segment] {
        self.path.get_or_init(|| critical_path(&self.program, &self.graph))
    }

    pub(crate) fn work_by_start(&self) -> &[WorkId] {
        self.work_by_start.get_or_init(|| {
            let work = &self.records().work;
            let mut starts: Vec<_> = WorkId::all(work.len()).map(|id| (work[id].start, id)).collect();
            starts.sort_by_key(|&(start, _)| start);
            starts.iter().map(|&(_, id)| id).collect()
        })
    }

    /// From the first kernel's or copy's start to the last one's end; the whole run if there are none.
    pub(crate) fn active_span(&self) -> Span {
        let spans = self.records().work.iter().map(|work| work.span());
        spans.reduce(Span::hull).unwrap_or(self.graph.span())
    }

    /// For each kernel and copy, its time on the critical path.
    pub(crate) fn critical_time_of_work(&self) -> Vec<i64> {
        let mut times = vec![0; self.records().work.len()];
        for segment in self.path() {
            if let Some(work) = segment.activity.work() {
                times[work] += segment.span.duration();
            }
        }
        times
    }
}

impl std::fmt::Debug for Analysis {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Analysis")
            .field("guid", &self.guid)
            .field("nodes", &self.graph.len())
            .finish_non_exhaustive()
    }
}

pub(crate) fn only_guid(recording: &Trace) -> Result<String> {
    match recording.recordings().collect::<Vec<_>>()[..] {
        [only] => Ok(only.guid.clone()),
        ref several => Err(Error::SeveralRecordings(several.len())),
    }
}

/// Analyses each recording, in the order of their guids, and keeps only what `work` makes of it.
pub fn each_recording<T: Send>(
    trace: &Trace,
    work: impl Fn(&Analysis) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    side_by_side(&trace.split(), |recording| work(&Analysis::of(recording)?))
}

/// Applies `work` to each of `recordings`, as from [`Trace::split`]: to several at once if their graphs would fit.
pub fn side_by_side<T: Send, E: Send>(
    recordings: &[Trace],
    work: impl Fn(&Trace) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    let threads = rayon::current_num_threads() as u64;
    if recordings.iter().any(|one| heap_bound(one).saturating_mul(threads) > one.memory_limit()) {
        return recordings.iter().map(work).collect();
    }
    let mut results = Vec::with_capacity(recordings.len());
    in_order(recordings, work, |result| {
        results.push(result);
        Ok(())
    })?;
    Ok(results)
}

/// A graph takes less room than the file that it is made from.
pub(crate) fn heap_bound(recording: &Trace) -> u64 {
    let size = |input: &rocpd_query::Input| {
        // A copy was unpacked or imported, and may be far larger than its original.
        let growth = if input.is_copy() { 10 } else { 1 };
        let bytes = std::fs::metadata(input.path()).map_or(0, |metadata| metadata.len());
        bytes.saturating_mul(growth) / input.recordings().len().max(1) as u64
    };
    recording.inputs().into_iter().map(size).sum()
}
