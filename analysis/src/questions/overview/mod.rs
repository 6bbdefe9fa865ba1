//! The findings about one recording that fit on a screen.

mod breakdown;
mod findings;
mod kernels;
mod phases;

pub use self::breakdown::{Breakdown, IdleTotal, PathTotal};
pub use self::kernels::KernelMix;
pub use self::phases::PhaseOverview;

use rocpd_query::{Span, Trace};
use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::ids::*;
use crate::model::records::Work;
use crate::model::vocabulary::Purpose;
use crate::questions::steps::Loop;
use crate::time::{length, reaching, shared, total, union};
use crate::{Advice, Analysis, Job, Problem, Result, StepTimes, WaitTotal};

const COSTLIEST_WAITS: usize = 10;

/// Where the time of one recording went, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Overview {
    /// The recording.
    pub guid: String,
    /// The command line of its process.
    pub command: Option<String>,
    /// Its rank.
    pub rank: Option<String>,
    /// The machine that it ran on.
    pub hostname: Option<String>,
    /// From the first record's start to the last one's end.
    pub elapsed_ns: i64,
    /// The time before the first kernel or copy.
    pub startup_ns: i64,
    /// The time after the last.
    pub shutdown_ns: i64,
    /// How many kernels ran.
    pub kernels: u64,
    /// How many copies ran.
    pub copies: u64,
    /// How many API calls were made.
    pub calls: u64,
    /// How many hardware queues ran kernels; 0 if the trace does not tell.
    pub queues: u64,
    /// How many streams had kernels or copies.
    pub streams: u64,
    /// The time between start-up and shutdown.
    pub active: Breakdown,
    /// Each GPU that was used.
    pub gpus: Vec<GpuUse>,
    /// How much of the copies ran behind compute kernels.
    pub copy_overlap: Overlap,
    /// How much of the runtime's fill kernels did.
    pub fill_overlap: Overlap,
    /// How much of the collectives ran behind compute kernels.
    pub collective_overlap: Overlap,
    /// The steps of all phases, if anything repeats.
    pub steps: Option<StepTimes>,
    /// The parts of the run, in the order of their starts; none if it has no steps.
    pub phases: Vec<PhaseOverview>,
    /// The waits that stalled longest.
    pub waits: Vec<WaitTotal>,
    /// What could be gained in the steps of all phases, the most first.
    pub advice: Vec<Advice>,
    /// What limits these findings.
    pub notices: Vec<String>,
    /// What shows that the recording is damaged. The notices begin with their messages.
    pub problems: Vec<Problem>,
    /// What had not ended when the tracer last looked, and why. The table `unfinished` has the rows.
    pub hang: Option<String>,
}

/// How busy a GPU was.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct GpuUse {
    /// Its number among the machine's GPUs.
    pub index: i64,
    /// The time in which it ran any kernel or copy.
    pub busy_ns: i64,
}

/// How well one kind of work is hidden behind compute kernels on its GPU, summed over the GPUs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Overlap {
    /// The time in which any of it ran.
    pub busy_ns: i64,
    /// The part of that in which a compute kernel ran too.
    pub hidden_ns: i64,
}

fn costliest(mut waits: Vec<WaitTotal>) -> Vec<WaitTotal> {
    waits.retain(|wait| wait.stall_ns > 0);
    waits.truncate(COSTLIEST_WAITS);
    waits
}

/// The overview of each recording, in the order of their guids.
pub fn overviews(trace: &Trace) -> Result<Vec<Overview>> {
    Job::for_one_question(trace).overviews()
}

impl Job {
    /// The overview of each recording.
    pub fn overviews(&self) -> Result<Vec<Overview>> {
        self.each(|analysis| Ok(analysis.overview()))
    }

    /// The same, with the ranges that `marker` names as steps. A recording that lacks them has no steps.
    pub fn overviews_by(&self, marker: &str) -> Result<Vec<Overview>> {
        let (all, problems): (Vec<_>, Vec<_>) = (self.each(|analysis| {
            let (found, problem) = match analysis.find_loop(Some(marker)) {
                Ok(found) => (found, None),
                Err(problem) => (None, Some(problem)),
            };
            Ok((analysis.overview_of(found.as_ref()), problem))
        })?)
        .into_iter()
        .unzip();
        let problems = problems.into_iter().zip(&all).map(|(problem, it)| Some((problem?, it.kernels)));
        match problems.collect::<Option<Vec<_>>>().and_then(|all| all.into_iter().max_by_key(|it| it.1)) {
            Some((problem, _)) => Err(problem),
            None => Ok(all),
        }
    }
}

impl Analysis {
    /// Where the time went, and what to do about it.
    pub fn overview(&self) -> Overview {
        let found = rayon::in_place_scope(|scope| {
            // The overview will need both, and the search for steps leaves a core free.
            scope.spawn(|_| _ = (self.path(), self.device_gaps()));
            self.find_loop(None)
        });
        self.overview_of(found.ok().flatten().as_ref())
    }

    fn overview_of(&self, found: Option<&Loop>) -> Overview {
        let (surroundings, problem) =
            self.with_surroundings().map_or_else(|it| (None, Some(it)), |it| (it, None));
        let timed = surroundings.as_ref().unwrap_or(self);
        let (records, run, active) =
            (self.records(), self.graph.span(), timed.breakdown_of(self.active_span()));
        let copies = records.work.iter().filter(|work| work.is_copy).count();
        let lanes: FxHashSet<_> =
            records.work.iter().map(|work| (records.places[work.place].queue, work.stream)).collect();
        let queues: FxHashSet<QueueId> = lanes.iter().filter_map(|&(queue, _)| queue).collect();
        let streams: FxHashSet<_> =
            lanes.iter().map(|&(_, stream)| self.program.streams[stream].id.ok_or(stream)).collect();
        let (gpus, [copy_overlap, fill_overlap, collective_overlap]) = self.gpu_use();
        let scope = timed.advice_scope(found);
        let waits = || match &surroundings {
            Some(timed) => timed.waits_in(&active.spans),
            None => costliest(self.wait_totals(false)),
        };
        let (waits, advice) = rayon::join(waits, || timed.advice(&scope));
        Overview {
            guid: self.guid().to_owned(),
            command: self.process().and_then(|process| process.command.clone()),
            rank: self.rank(),
            hostname: self.process().and_then(|process| process.hostname.clone()),
            elapsed_ns: run.duration(),
            startup_ns: active.start - run.start,
            shutdown_ns: run.end - active.end,
            kernels: (records.work.len() - copies) as u64,
            copies: copies as u64,
            calls: records.call_count,
            queues: if records.tool.records_queues() { queues.len() as u64 } else { 0 },
            streams: streams.len() as u64,
            gpus,
            copy_overlap,
            fill_overlap,
            collective_overlap,
            steps: found.and_then(Loop::times),
            phases: found.map_or(Vec::new(), |found| timed.phase_overviews(found, &scope, &advice)),
            waits,
            advice,
            active,
            notices: self.notices().into_iter().chain(problem.map(|it| it.to_string())).collect(),
            problems: self.problems().to_vec(),
            hang: self.hang(),
        }
    }

    /// The kernels and copies of each GPU that has any, by start.
    pub(crate) fn work_by_gpu(&self) -> Vec<(i64, Vec<&Work>)> {
        let records = self.records();
        // A copy counts for the GPU of its stream: rocprofiler-systems has been seen to name another.
        let gpu_of = |work: &Work| match work.is_copy {
            true => self.program.streams[work.stream].gpu,
            false => records.places[work.place].gpu,
        };
        let mut gpus: Vec<_> =
            GpuId::all(records.gpus.len()).map(|gpu| (records.gpu_index(gpu), Vec::new())).collect();
        self.work_by_start()
            .iter()
            .for_each(|&work| gpus[gpu_of(&records.work[work])].1.push(&records.work[work]));
        gpus.retain(|(_, work)| !work.is_empty());
        gpus.sort_by_key(|&(index, _)| index);
        gpus
    }

    fn gpu_use(&self) -> (Vec<GpuUse>, [Overlap; 3]) {
        let (records, mut gpus, mut overlaps) = (self.records(), Vec::new(), [Overlap::default(); 3]);
        for (index, work) in self.work_by_gpu() {
            gpus.push(GpuUse { index, busy_ns: length(&union(work.iter().map(|work| work.span()))) });
            let busy_with = |wanted| {
                union(work.iter().filter(|work| records.purpose(work) == wanted).map(|work| work.span()))
            };
            let compute = busy_with(Purpose::Compute);
            let hidden =
                |&span: &Span| total(reaching(&compute, span, |&it| it).iter().map(|&it| shared(it, span)));
            for (overlap, spans) in
                overlaps.iter_mut().zip([Purpose::Copy, Purpose::Fill, Purpose::Collective].map(busy_with))
            {
                overlap.busy_ns = total([overlap.busy_ns, length(&spans)]);
                overlap.hidden_ns = total(spans.iter().map(hidden).chain([overlap.hidden_ns]));
            }
        }
        (gpus, overlaps)
    }
}
