//! The top of `rocpd analyze` for several ranks: where a step's time goes, and which rank holds up the rest.

use std::collections::BTreeSet;
use std::fmt;

use rocpd_analysis::{MatchedBy, Rank, Ranks};
use rocpd_convert::screen::counted;

use super::output::time;
use super::screen::{LEAST_PERCENT, Screen};

/// The rank whose own screen says most about the job: the straggler, or else the one most on its critical path.
pub fn pacing_rank(job: &Ranks) -> Option<&Rank> {
    let straggler = job.straggler.and_then(|place| job.ranks.get(place));
    straggler.or_else(|| job.ranks.iter().max_by_key(|rank| rank.critical_ns))
}

pub fn write(screen: &mut Screen, job: &Ranks) -> fmt::Result {
    let ranks: Vec<&Rank> = job.ranks.iter().filter(|rank| rank.collectives > 0).collect();
    let hosts = ranks.iter().filter_map(|rank| rank.hostname.as_deref());
    let nodes = hosts.filter(|host| !matches!(*host, "" | "unknown")).collect::<BTreeSet<_>>().len() as u64;
    let place = if nodes > 0 { format!(" on {}", counted(nodes, "node")) } else { String::new() };
    screen.line("", &format!("A job of {}{place}", counted(ranks.len() as u64, "rank")))?;
    screen.blank()?;
    screen.fact("Elapsed", [time(job.elapsed_ns)])?;
    screen.fact("Matched", [matching(job)])?;
    screen.fact("Clocks", clocks(&ranks))?;

    let (step, has_steps) = (job.step, ranks.iter().any(|rank| rank.steps > 0));
    let outer_base = std::mem::replace(&mut screen.base_ns, step.total_ns());
    let what = if has_steps { "a step" } else { "the active time" };
    screen.title(true, &format!("Where {what} of {} goes, on the average rank", time(step.total_ns())))?;
    for (duration, text) in [
        (step.compute_ns, "compute"),
        (step.transfer_ns, "transfer that compute does not hide"),
        (step.waiting_ns, "waiting for peers in collectives"),
        (step.bubble_ns, "pipeline bubbles: waiting in sends and receives"),
        (step.idle_ns, "idle"),
    ] {
        if screen.share(duration) >= LEAST_PERCENT {
            screen.figure(duration, text)?;
        }
    }
    screen.base_ns = outer_base;
    screen.blank()?;
    job.verdict(time).iter().try_for_each(|sentence| screen.line("", sentence))?;
    screen.blank()
}

/// How many collectives were matched, and by what.
pub fn matching(job: &Ranks) -> String {
    let describe = |evidence: &MatchedBy| match evidence {
        MatchedBy::Communicator => "their communicators",
        MatchedBy::ProcessGroup => "PyTorch's process groups",
        MatchedBy::Timing => "timing",
        _ => "their order",
    };
    let evidence: Vec<&str> = job.matched_by.iter().map(describe).collect();
    format!("{}, by {}", counted(job.matched_collectives, "collective"), evidence.join(" and "))
}

fn clocks(ranks: &[&Rank]) -> Option<String> {
    let most = |of: fn(&Rank) -> Option<i64>| {
        ranks.iter().filter_map(|rank| of(rank)).map(i64::saturating_abs).max()
    };
    let (offset, error) =
        (most(|rank| rank.clock_offset_ns).filter(|&it| it > 0)?, most(|rank| rank.clock_error_ns)?);
    let drift = most(|rank| rank.clock_drift_ppb).filter(|&it| it > 0);
    let drift = drift.map_or(String::new(), |it| format!(", drifting by up to {} a second", time(it)));
    Some(format!("up to {} apart{drift}; aligned to within {}", time(offset), time(error)))
}
