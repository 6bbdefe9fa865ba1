//! Tells the ranks of one run from the repeats of it.

use std::collections::HashMap;

use rocpd_analysis::Problem;

use super::timeline::Timeline;
use crate::{Error, Result};

/// The recordings of one side.
pub struct Grouped {
    /// The ranks of each repeat. None is empty.
    pub repeats: Vec<Vec<Timeline>>,
    pub notes: Vec<String>,
    /// Those of all recordings, also of the ones that are left out.
    pub problems: Vec<Problem>,
}

/// The n-th recording of a rank belongs to the n-th repeat.
pub fn group(mut timelines: Vec<Timeline>) -> Result<Grouped> {
    let mut notes = Vec::new();
    let (given, first) = (timelines.len(), timelines.first().map(|timeline| timeline.path().to_owned()));
    let problems: Vec<Problem> = timelines.iter().flat_map(|timeline| timeline.problems.clone()).collect();
    // Launchers and data loaders are traced too, and would pass for very quick repeats.
    let any_gpu_work = timelines.iter().any(|timeline| timeline.gpu_busy_ns > 0);
    timelines.retain(|timeline| match any_gpu_work {
        true => timeline.gpu_busy_ns > 0,
        // One that is empty because it is damaged gets no verdict, rather than an error.
        false => timeline.span.duration() > 0 || timeline.problems.iter().any(|problem| problem.is_severe),
    });
    if timelines.is_empty() {
        return Err(Error::NothingTimed(first.unwrap_or_default()));
    }
    if timelines.len() < given {
        notes.push(format!(
            "Processes without GPU work are left out: {} of {given}.",
            given - timelines.len()
        ));
    }

    let peers = |place: usize| {
        timelines[..place].iter().filter(|other| ran_together(other, &timelines[place])).count()
    };
    let peers: Vec<usize> = (0..timelines.len()).map(peers).collect();
    let (mut seen, mut repeats) = (HashMap::<_, usize>::new(), Vec::<Vec<Timeline>>::new());
    for (timeline, peers) in timelines.into_iter().zip(peers) {
        let repeat = seen.entry((timeline.rank.clone(), peers)).or_default();
        repeats.resize_with(repeats.len().max(*repeat + 1), Vec::new);
        repeats[*repeat].push(timeline);
        *repeat += 1;
    }
    if let [first, .., last] = &repeats[..]
        && first.len() != last.len()
    {
        notes.push(format!(
            "One repeat has {} ranks and another {}; files may be missing.",
            first.len(),
            last.len()
        ));
    }
    Ok(Grouped { repeats, notes, problems })
}

/// Workers that a program starts itself have no rank. They show by running at once on one machine.
fn ran_together(a: &Timeline, b: &Timeline) -> bool {
    let overlap = a.span.start < b.span.end && b.span.start < a.span.end;
    a.rank.is_none() && b.rank.is_none() && a.pid != b.pid && a.host == b.host && overlap
}
