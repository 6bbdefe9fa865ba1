//! The kinds of advice.

use std::str::FromStr;

use serde::Serialize;

use crate::replay::Remedy;
use crate::{Error, Result};

/// What a piece of advice is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AdviceKind {
    /// The kernel whose tuning gains most. At stake: what halving it saves.
    Kernel,
    /// The GPU waits for launches. At stake: what capturing them in graphs saves.
    LaunchBound,
    /// The GPU runs dry when the host waits for it. At stake: what the run saves if the host goes on.
    Synchronisation,
    /// Streams queue up behind each other. At stake: what a queue for each saves.
    SharedQueue,
    /// The null stream makes other streams wait. At stake: what the run saves if it does not.
    NullStream,
    /// Copies block their thread. At stake: what asynchronous copies from pinned memory save.
    BlockingCopy,
    /// Asynchronous copies are not hidden. At stake: what starting them ahead of their use saves.
    ExposedCopy,
    /// Collectives are not hidden. At stake: what overlapping them with compute saves.
    ExposedCollective,
    /// The host's own work holds the GPU up. At stake: what the run saves if it takes no time.
    HostBound,
    /// The tracer slowed the run down. At stake: what the run saves without its delays.
    Tracer,
    /// Memory grows from step to step. No time is at stake.
    Leak,
}

/// The kinds that what-if can apply, with the edit that stands for following each.
const REMEDIES: [(AdviceKind, Remedy); 9] = [
    (AdviceKind::LaunchBound, Remedy::CaptureLaunches),
    (AdviceKind::Synchronisation, Remedy::NoSynchronisation),
    (AdviceKind::BlockingCopy, Remedy::PinnedCopies),
    (AdviceKind::ExposedCopy, Remedy::PrefetchCopies),
    (AdviceKind::ExposedCollective, Remedy::OverlapCollectives),
    (AdviceKind::SharedQueue, Remedy::QueueForEachStream),
    (AdviceKind::NullStream, Remedy::NoNullStream),
    (AdviceKind::HostBound, Remedy::FreeHost),
    (AdviceKind::Tracer, Remedy::NoTracer),
];

impl AdviceKind {
    /// The kinds that [`Changes::apply`](crate::Changes::apply) takes.
    pub fn applicable() -> impl Iterator<Item = Self> {
        REMEDIES.into_iter().map(|(kind, _)| kind)
    }

    pub(crate) fn remedy(self) -> Option<Remedy> {
        REMEDIES.into_iter().find(|&(kind, _)| kind == self).map(|(_, remedy)| remedy)
    }

    /// The word that JSON uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Kernel => "kernel",
            Self::LaunchBound => "launch_bound",
            Self::Synchronisation => "synchronisation",
            Self::SharedQueue => "shared_queue",
            Self::NullStream => "null_stream",
            Self::BlockingCopy => "blocking_copy",
            Self::ExposedCopy => "exposed_copy",
            Self::ExposedCollective => "exposed_collective",
            Self::HostBound => "host_bound",
            Self::Tracer => "tracer",
            Self::Leak => "leak",
        }
    }
}

impl FromStr for AdviceKind {
    type Err = Error;

    /// Reads the word for one of the [`applicable`](Self::applicable) kinds.
    fn from_str(word: &str) -> Result<Self> {
        let word = word.replace("synchronization", "synchronisation").replace('-', "_");
        Self::applicable().find(|kind| kind.as_str() == word).ok_or(Error::NotApplicable(word))
    }
}
