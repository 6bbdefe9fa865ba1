//! The analysis of one recording.

use std::sync::OnceLock;

use rocpd_query::{ProcessInfo, ShortNames, Span, Trace};

use crate::graph::Graph;
use crate::ids::*;
use crate::model::program::Program;
use crate::model::records::Records;
use crate::questions::idle::{CallIndex, Gap};
use crate::questions::path::Segment;
use crate::questions::problems::{self, Problem};
use crate::replay::{HostRoles, LastReaders};
use crate::sharing::{Assumption, Sharing};
use crate::{Error, Result};

/// The dependency graph of one recording, from which all else is computed when it is asked for.
pub struct Analysis {
    guid: String,
    process: Option<ProcessInfo>,
    recording: Trace,
    pub(crate) program: Program,
    pub(crate) graph: Graph,
    pub(crate) problems: Vec<Problem>,
    path: OnceLock<Vec<Segment>>,
    work_by_start: OnceLock<Vec<WorkId>>,
    sharing: OnceLock<Sharing>,
    host_roles: OnceLock<HostRoles>,
    pub(crate) device_gaps: OnceLock<Vec<Gap>>,
    pub(crate) call_index: OnceLock<CallIndex>,
    pub(crate) unedited_ns: OnceLock<i64>,
    pub(crate) last_readers: OnceLock<LastReaders>,
}

impl Analysis {
    /// Builds the graph of a trace that has one recording, such as an element of [`Trace::split`].
    pub fn of(recording: &Trace) -> Result<Self> {
        Self::with_collectives(recording, |_| false)
    }

    /// Kernels whose names pass `is_collective` count as collectives, besides those that are known.
    pub(crate) fn with_collectives(recording: &Trace, is_collective: impl Fn(&str) -> bool) -> Result<Self> {
        let guid = only_guid(recording)?;
        let mut program = Program::read(recording)?;
        program.records.add_collectives(is_collective);
        let (mut graph, mut host_syncs) = (Graph::default(), Vec::new());
        // Scans wait for threads of their own, and so stay out of the pool.
        let problems = rayon::in_place_scope(|scope| {
            scope.spawn(|_| (graph, host_syncs) = Graph::of(&program));
            problems::find(recording, &program.records)
        })?;
        program.dependencies.extend(host_syncs);
        program.dependencies.sort_by_key(|dependency| dependency.enqueue);
        (program.order, program.awaited_records) = Default::default();
        recording.monitor().check()?;
        Ok(Self {
            guid,
            process: recording.processes()?.into_iter().next(),
            recording: recording.clone(),
            program,
            graph,
            problems,
            path: OnceLock::new(),
            work_by_start: OnceLock::new(),
            sharing: OnceLock::new(),
            host_roles: OnceLock::new(),
            device_gaps: OnceLock::new(),
            call_index: OnceLock::new(),
            unedited_ns: OnceLock::new(),
            last_readers: OnceLock::new(),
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

    /// The trace that it was made of, for the rows that the graph leaves out.
    pub(crate) fn recording(&self) -> &Trace {
        &self.recording
    }

    pub(crate) fn rank(&self) -> Option<String> {
        self.process()?.rank.clone()
    }

    pub(crate) fn records(&self) -> &Records {
        &self.program.records
    }

    pub(crate) fn path(&self) -> &[Segment] {
        self.path.get_or_init(|| self.graph.end().map_or(Vec::new(), |end| self.path_back(end, |_| false)))
    }

    #[inline]
    pub(crate) fn sharing(&self) -> &Sharing {
        self.sharing.get_or_init(|| Sharing::of(self, Assumption::AsObserved))
    }

    #[inline]
    pub(crate) fn host_roles(&self) -> &HostRoles {
        self.host_roles.get_or_init(|| HostRoles::of(self))
    }

    /// The names that screens show. If the symbols cannot be read, the kernels that ran stand in for them.
    pub(crate) fn short_names(&self) -> ShortNames {
        let of_kernels = |_| ShortNames::of(self.records().names.values().iter().map(|name| &**name));
        ShortNames::of_trace(&self.recording).unwrap_or_else(of_kernels)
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

// The release had these, and nothing that a panic could leave half changed is reachable from it.
impl std::panic::UnwindSafe for Analysis {}
impl std::panic::RefUnwindSafe for Analysis {}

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
