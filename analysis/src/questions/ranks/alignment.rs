//! What a timeline needs to show all ranks on one clock.

use super::clocks::Clock;
use crate::{Job, Result};

/// A shorter wait is within the noise of launching, and gets no arrow.
const LEAST_WAIT_NS: i64 = 10 * crate::time::MICROSECOND;

/// The clocks of a job's recordings, and the waits between them. A recording goes by its place in the order of guids.
#[derive(Clone, Debug)]
pub struct Alignment {
    clocks: Vec<Clock>,
    waits: Vec<[(usize, i64); 2]>,
    notices: Vec<String>,
}

impl Alignment {
    /// A time of a recording, on the clock of the first rank. It stays as it is if no collective relates the two.
    pub fn align(&self, recording: usize, time: i64) -> i64 {
        self.clocks.get(recording).map_or(time, |clock| clock.align(time))
    }

    /// For each wait in a collective, the kernel that came last and the one that waited for it: each
    /// as its recording and its `id` in `kernels`.
    pub fn waits(&self) -> &[[(usize, i64); 2]] {
        &self.waits
    }

    /// What limits it.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }
}

impl Job {
    /// Relates the clocks of its recordings by their collectives.
    pub fn alignment(&self) -> Result<Alignment> {
        let job = self.joined()?;
        let roster = &job.roster;
        let kernel = |part: u32| (roster.members[roster.member(part)].recording, roster.part(part).row);
        let waiters = (0..roster.parts.len() as u32).filter(|&part| job.wait_ns(part) >= LEAST_WAIT_NS);
        Ok(Alignment {
            clocks: (0..roster.recordings.len())
                .map(|recording| *job.clock_of_recording(recording))
                .collect(),
            waits: waiters.map(|part| [kernel(job.awaited(part)), kernel(part)]).collect(),
            notices: job.ranks().notices,
        })
    }
}
