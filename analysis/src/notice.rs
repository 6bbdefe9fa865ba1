//! What a file lacks, what that leaves unknown, and how the tool that made it would record it.
//!
//! A notice stays a value until it is shown, so that those of several recordings can be added up.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Analysis;
use crate::graph::{BACK_TO_BACK_NS, Reason};
use crate::model::vocabulary::{Tool, Wanted};
use crate::sharing::ASSUMED_COMPUTE_UNITS;

/// A few launches are cut off at the start of any trace. More than one in so many is worth a notice.
const UNLINKED_WORK_ONE_IN: u64 = 20;

/// Kernels with fewer leave room on any GPU, so its size does not matter.
const FEW_WORKGROUPS: u32 = 16;

/// Something that the user should know before trusting the results.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notice {
    topic: Topic,
    /// How many rows it is about, if its topic counts any.
    count: u64,
    tool: Tool,
    is_windowed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Topic {
    NoKernels,
    NoCalls {
        has_waits: bool,
        has_ranges: bool,
    },
    WorkWithoutCall,
    WaitsWithoutArguments,
    WaitsWithoutRecord,
    GuessedSynchronisations,
    CopiesWithoutWork,
    /// A row of `problems`, in its words.
    Problem(String),
    DeducedGraphOrder,
    DeducedWaits,
    /// Kernels overlap, and the file lacks what tells whether they compete.
    NoGrids,
    NoComputeUnits,
    /// A question that could not be answered for this recording, in the words of its error.
    Unanswered(String),
}

impl Analysis {
    /// What the user should know before trusting the results.
    pub fn notices(&self) -> Vec<String> {
        self.typed_notices().iter().map(Notice::to_string).collect()
    }

    pub(crate) fn notice(&self, topic: Topic, count: u64) -> Notice {
        Notice { topic, count, tool: self.records().tool, is_windowed: self.recording().window().is_some() }
    }

    pub(crate) fn typed_notices(&self) -> Vec<Notice> {
        let (program, graph, records) = (&self.program, &self.graph, self.records());
        let (has_calls, work) = (program.traced_calls > 0, records.work.len() as u64);
        let has_copies = records.work.iter().any(|work| work.is_copy);
        let has_kernels = records.work.iter().any(|work| !work.is_copy);
        let without_call = records.work.iter().filter(|work| work.call.is_none()).count() as u64;
        let no_calls = Topic::NoCalls {
            has_waits: !records.event_rows.is_empty() || !records.barriers.is_empty(),
            has_ranges: !records.ranges.is_empty(),
        };
        let shapes = || records.shapes.values().iter();
        let count_if = |applies: bool, count: u64| if applies { count } else { 0 };
        let counts = [
            (Topic::NoKernels, u64::from(!has_kernels && !records.pending.iter().any(|it| it.is_kernel()))),
            (no_calls, u64::from(work > 0 && !has_calls)),
            (
                Topic::WorkWithoutCall,
                count_if(has_calls && without_call > work / UNLINKED_WORK_ONE_IN, without_call),
            ),
            (Topic::WaitsWithoutArguments, program.blind_waits),
            (Topic::WaitsWithoutRecord, program.unmatched_waits),
            (Topic::GuessedSynchronisations, graph.blind_syncs),
            (Topic::CopiesWithoutWork, count_if(has_kernels && !has_copies, graph.unseen_copies)),
            (Topic::DeducedGraphOrder, u64::from(graph.has_edge(Reason::GraphOrder))),
            (Topic::DeducedWaits, program.deduced_waits),
            (
                Topic::NoGrids,
                u64::from(shapes().any(|it| records.lacks_grid(it)) && self.has_overlapping_kernels()),
            ),
            (
                Topic::NoComputeUnits,
                u64::from(
                    shapes()
                        .any(|it| it.workgroups >= FEW_WORKGROUPS && records.compute_units(it.gpu).is_none())
                        && self.has_overlapping_kernels(),
                ),
            ),
        ];
        let found = counts.into_iter().filter(|&(_, count)| count > 0);
        let problems = self.problems().iter().map(|problem| (Topic::Problem(problem.message.clone()), 1));
        problems.chain(found).map(|(topic, count)| self.notice(topic, count)).collect()
    }

    /// Whether kernels of different queues ever ran on one GPU at the same time.
    fn has_overlapping_kernels(&self) -> bool {
        let records = self.records();
        let mut latest = vec![(0, None); records.gpus.len()];
        let mut kernels = self.work_by_start().iter().filter(|&&id| !records.work[id].is_copy);
        kernels.any(|&id| {
            let (work, place) = (&records.work[id], records.place(id));
            let (end, queue) = latest[place.gpu];
            latest[place.gpu] = (end, queue).max((work.end, place.queue));
            work.start + BACK_TO_BACK_NS < end && queue != place.queue
        })
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = if self.is_windowed { "time window" } else { "trace" };
        let counted = |one: &str, several: &str| {
            format!("{} {}", self.count, if self.count == 1 { one } else { several })
        };
        let record = |wanted| self.tool.how_to_record(wanted);
        match &self.topic {
            Topic::NoKernels if self.is_windowed => write!(f, "the time window has no kernels; widen it"),
            Topic::NoKernels => {
                write!(
                    f,
                    "the trace has no kernels, so what the GPU did is unknown; {}",
                    record(Wanted::Kernels)
                )
            }
            Topic::NoCalls { has_waits, has_ranges } => {
                let unknown = match (has_waits, has_ranges) {
                    (false, false) => "waits between streams and what the host did are unknown",
                    (false, true) => "waits, what the host did and when kernels were launched are unknown",
                    (true, _) => "what the host did, and when it waited, is unknown",
                };
                write!(f, "the {place} has no HIP calls, so {unknown}; {}", record(Wanted::Calls))
            }
            Topic::WorkWithoutCall => write!(
                f,
                "{} no launch call in the {place}, which leaves waits unknown; {}",
                counted("kernel or copy has", "kernels or copies have"),
                if self.is_windowed { "start the window earlier" } else { record(Wanted::EveryLaunch) }
            ),
            Topic::WaitsWithoutArguments => write!(
                f,
                "{} not linked, as the trace lacks the arguments of hipStreamWaitEvent; {}",
                counted("wait is", "waits are"),
                record(Wanted::EventArguments)
            ),
            Topic::WaitsWithoutRecord => {
                write!(
                    f,
                    "{} for an event that the {place} has no record of",
                    counted("wait is", "waits are")
                )
            }
            Topic::GuessedSynchronisations => write!(
                f,
                "{} taken to wait for what ended last, as the {place} lacks the stream or the event",
                counted("synchronisation is", "synchronisations are")
            ),
            Topic::CopiesWithoutWork => write!(
                f,
                "{} no copy or kernel in the {place}; {}",
                counted("asynchronous copy call has", "asynchronous copy calls have"),
                record(Wanted::Copies)
            ),
            Topic::DeducedGraphOrder => write!(
                f,
                "the order between the branches of HIP graphs is deduced from timing; rocpd trace records it"
            ),
            Topic::DeducedWaits => write!(
                f,
                "{} deduced from timing, as the trace does not say which stream waits for which event",
                counted("wait is", "waits are")
            ),
            Topic::NoGrids => write!(
                f,
                "kernels overlap, and the trace lacks the grids of some; those are assumed not to compete for the GPU"
            ),
            Topic::NoComputeUnits => write!(
                f,
                "kernels overlap, and the trace does not count the GPU's compute units; {ASSUMED_COMPUTE_UNITS} are assumed"
            ),
            Topic::Problem(problem) | Topic::Unanswered(problem) => f.write_str(problem),
        }
    }
}

/// The notices of several recordings in words, each once and with its counts added up.
pub fn merge(recordings: impl IntoIterator<Item = Vec<Notice>>) -> Vec<String> {
    let (mut merged, mut total): (Vec<(Notice, usize)>, usize) = (Vec::new(), 0);
    for notices in recordings {
        total += 1;
        for notice in notices {
            match merged
                .iter_mut()
                .find(|(known, _)| (&known.topic, known.tool) == (&notice.topic, notice.tool))
            {
                Some((known, repeats)) => {
                    (known.count, *repeats) = (known.count + notice.count, *repeats + 1)
                }
                None => merged.push((notice, 1)),
            }
        }
    }
    let in_words = |(notice, repeats): (Notice, usize)| match total {
        1 => notice.to_string(),
        _ => format!("in {repeats} of {total} recordings, {notice}"),
    };
    merged.into_iter().map(in_words).collect()
}
