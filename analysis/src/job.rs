//! The recordings of a trace, with their graphs: the one handle that every question is asked of.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use rocpd_query::{Trace, in_order};

use crate::notice::{self, Notice};
use crate::questions::ranks::Joined;
use crate::{Analysis, Result, ScaleRule};

/// Enough to even out the cores' loads, and few enough that a `LIMIT` wastes little.
const RECORDINGS_PER_CORE: usize = 8;

/// The recordings of a trace, in the order of their guids. It is cheap to clone.
///
/// A recording's graph is built when a question first needs it, and is kept for the next question
/// as long as the kept graphs fit in half of the trace's memory limit.
#[derive(Clone)]
pub struct Job {
    trace: Trace,
    recordings: Arc<[Recording]>,
    /// The user's patterns for kernels that are collectives.
    collectives: Arc<[ScaleRule]>,
    joined: Arc<OnceLock<Arc<Joined>>>,
}

struct Recording {
    trace: Trace,
    keeps_graph: bool,
    known: Mutex<Known>,
}

/// What is left of a recording's latest analysis.
#[derive(Default)]
struct Known {
    analysis: Option<Arc<Analysis>>,
    notices: Option<Vec<Notice>>,
}

impl Job {
    /// Computes nothing yet.
    pub fn of(trace: &Trace) -> Self {
        let is_alone = trace.recordings().len() == 1;
        Self::keeping(trace, if is_alone { u64::MAX } else { trace.memory_limit() / 2 })
    }

    /// The same job, in which kernels whose names match one of `patterns` are collectives too. They
    /// have the wildcards of a [`ScaleRule`].
    pub fn with_collectives(&self, patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let rules = patterns.into_iter().map(|pattern| ScaleRule::new(pattern.as_ref(), 1.0));
        let collectives: Vec<ScaleRule> = rules.collect::<Result<_>>()?;
        Ok(if collectives.is_empty() {
            self.clone()
        } else {
            Self { collectives: collectives.into(), ..Self::of(&self.trace) }
        })
    }

    /// The same job, for a caller that has only one question, and so no use for the graphs afterwards.
    pub fn keeping_no_graphs(&self) -> Self {
        // A lone graph is in memory while it is asked, so keeping it costs nothing.
        let room = if self.recordings.len() == 1 { u64::MAX } else { 0 };
        Self { collectives: Arc::clone(&self.collectives), ..Self::keeping(&self.trace, room) }
    }

    /// A job that is asked one thing, and so frees each graph once it has answered.
    pub(crate) fn for_one_question(trace: &Trace) -> Self {
        Self::keeping(trace, 0)
    }

    /// The job of a recording whose graph is built already.
    pub(crate) fn of_analysis(analysis: &Arc<Analysis>) -> Self {
        let job = Self::of(analysis.recording());
        job.recordings.iter().for_each(|only| only.known().analysis = Some(Arc::clone(analysis)));
        job
    }

    fn keeping(trace: &Trace, bytes: u64) -> Self {
        let mut room = Some(bytes).filter(|&bytes| bytes > 0);
        let recording = |trace: Trace| {
            room = room.and_then(|room| room.checked_sub(graph_bytes(&trace)));
            Recording { trace, keeps_graph: room.is_some(), known: Mutex::default() }
        };
        Self {
            trace: trace.clone(),
            recordings: trace.split().into_iter().map(recording).collect(),
            collectives: Arc::default(),
            joined: Arc::default(),
        }
    }

    /// The trace that it was made of.
    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    /// Each recording as a trace of its own, for questions that need no graph.
    pub(crate) fn recordings(&self) -> impl ExactSizeIterator<Item = &Trace> {
        self.recordings.iter().map(|recording| &recording.trace)
    }

    /// The graph of the recording at this place in [`recordings`](Self::recordings).
    pub(crate) fn analysis(&self, place: usize) -> Result<Arc<Analysis>> {
        let recording = &self.recordings[place];
        if let Some(analysis) = &recording.known().analysis {
            return Ok(Arc::clone(analysis));
        }
        // No lock is held meanwhile: building waits for rayon, which may start another question on this thread.
        let is_collective = |name: &str| self.collectives.iter().any(|rule| rule.matches(name));
        let analysis = Arc::new(Analysis::with_collectives(&recording.trace, is_collective)?);
        let kept = recording.keeps_graph.then(|| Arc::clone(&analysis));
        *recording.known() = Known { analysis: kept, notices: Some(analysis.typed_notices()) };
        Ok(analysis)
    }

    /// What `question` makes of each recording, asked of several at once if their graphs would fit.
    pub fn each<T: Send>(&self, question: impl Fn(&Arc<Analysis>) -> Result<T> + Sync) -> Result<Vec<T>> {
        let places: Vec<usize> = (0..self.recordings.len()).collect();
        self.each_of(&places, |_, analysis| question(analysis))
    }

    /// The same, for the recordings at some places.
    #[doc(hidden)]
    pub fn each_of<T: Send>(
        &self,
        places: &[usize],
        question: impl Fn(usize, &Arc<Analysis>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let ask = |&place: &usize| question(place, &self.analysis(place)?);
        all(places, fit_side_by_side(self.recordings()), ask)
    }

    /// Its ranks, joined by their collectives.
    pub(crate) fn joined(&self) -> Result<Arc<Joined>> {
        if let Some(joined) = self.joined.get() {
            return Ok(Arc::clone(joined));
        }
        let joined = Arc::new(Joined::of(self.rank_profiles(None)?));
        Ok(Arc::clone(self.joined.get_or_init(|| joined)))
    }

    /// The same job, whose ranks and their tables take the ranges named `step` for steps.
    #[doc(hidden)]
    pub fn joined_by(&self, step: &str) -> Result<Self> {
        let joined = Arc::new(Joined::of(self.rank_profiles(Some(step))?));
        Ok(Self { joined: Arc::new(joined.into()), ..self.clone() })
    }

    /// Like [`each`](Self::each), for a question that takes a graph only if that is built already.
    pub(crate) fn each_without_graph<T: Send>(
        &self,
        question: impl Fn(&Trace, Option<Arc<Analysis>>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let ask = |recording: &Recording| {
            let analysis = recording.known().analysis.clone();
            question(&recording.trace, analysis)
        };
        all(&self.recordings, fit_side_by_side(self.recordings()), ask)
    }

    /// How many graphs may be held at once besides the kept ones, which leave half of the limit.
    pub(crate) fn graphs_at_once(&self) -> usize {
        let fitting = |recording: &Trace| recording.memory_limit() / 2 / graph_bytes(recording).max(1);
        let most = RECORDINGS_PER_CORE * rayon::current_num_threads();
        self.recordings().map(fitting).fold(most as u64, u64::min).max(1) as usize
    }

    /// The [notices](Analysis::notices) of the recordings that have been analysed so far.
    pub fn notices(&self) -> Vec<String> {
        notice::merge(self.recordings.iter().filter_map(|recording| recording.known().notices.clone()))
    }
}

impl std::fmt::Debug for Job {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Job").field("trace", &self.trace).finish_non_exhaustive()
    }
}

impl Recording {
    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Analyses each recording, in the order of their guids, and keeps only what `work` makes of it.
pub fn each_recording<T: Send>(
    trace: &Trace,
    work: impl Fn(&Analysis) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    Job::for_one_question(trace).each(|analysis| work(analysis))
}

/// Applies `work` to each of `recordings`, as from [`Trace::split`]: to several at once if their graphs would fit.
#[doc(hidden)]
pub fn side_by_side<T: Send, E: Send>(
    recordings: &[Trace],
    work: impl Fn(&Trace) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    all(recordings, fit_side_by_side(recordings.iter()), work)
}

fn all<I: Sync, T: Send, E: Send>(
    items: &[I],
    is_parallel: bool,
    work: impl Fn(&I) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    if !is_parallel {
        return items.iter().map(work).collect();
    }
    let mut results = Vec::with_capacity(items.len());
    in_order(items, work, |result| {
        results.push(result);
        Ok(())
    })?;
    Ok(results)
}

/// Whether the memory limit has room for a graph on each core.
fn fit_side_by_side<'a>(mut recordings: impl Iterator<Item = &'a Trace>) -> bool {
    let threads = rayon::current_num_threads() as u64;
    recordings.all(|one| graph_bytes(one).saturating_mul(threads) <= one.memory_limit())
}

/// A bound on the size of a recording's graph, which takes less room than the file that it is made from.
fn graph_bytes(recording: &Trace) -> u64 {
    let size = |input: &rocpd_query::Input| {
        // A copy was unpacked or imported, and may be far larger than its original.
        let growth = if input.is_copy() { 10 } else { 1 };
        let bytes = std::fs::metadata(input.path()).map_or(0, |metadata| metadata.len());
        bytes.saturating_mul(growth) / input.recordings().len().max(1) as u64
    };
    recording.inputs().into_iter().map(size).sum()
}
