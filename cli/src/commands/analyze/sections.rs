//! The sections that `rocpd analyze` shows for a whole run, or for one of its phases.

use std::fmt::{self, Write};

use rocpd_analysis::{Advice, AdviceKind, Breakdown, Evidence, PathKind, WaitKind, WaitTotal};
use rocpd_convert::screen::count;

use super::screen::{LEAST_PERCENT, Screen};

const BAR_WIDTH: usize = 20;
const NOTABLE_UNKNOWN_PERCENT: f64 = 10.0;

/// The causes of idle time, in one line.
pub fn idle(screen: &mut Screen, time: &Breakdown) -> fmt::Result {
    let causes =
        time.idle.iter().map(|it| format!("{} {}", it.cause.describe(), screen.with_share(it.duration_ns)));
    screen.fact("GPU idle", causes.collect::<Vec<_>>())
}

/// The kinds that have a notable share of the critical path, each with words for it.
pub fn path_kinds(screen: &Screen, time: &Breakdown) -> Vec<(i64, String)> {
    let describe = |(kind, duration): (PathKind, i64)| {
        let mut text = kind.describe().to_owned();
        let top = time.path.iter().find(|total| total.kind == kind);
        if kind == PathKind::Unknown && screen.share(duration) >= NOTABLE_UNKNOWN_PERCENT {
            text.push_str(": the trace does not show what the work waited for");
        }
        let is_call = |name: &str| name.starts_with("hip") || name.starts_with("cu");
        if let Some(top) =
            top.filter(|top| matches!(kind, PathKind::Host | PathKind::Sync) && is_call(&top.name))
        {
            let _ = write!(text, ", above all {}", top.name);
        }
        (duration, text)
    };
    let kinds = time.path_by_kind().into_iter();
    kinds.filter(|&(_, duration)| screen.share(duration) >= LEAST_PERCENT).map(describe).collect()
}

pub fn path(screen: &mut Screen, time: &Breakdown) -> fmt::Result {
    let kinds = path_kinds(screen, time);
    screen.title(!kinds.is_empty(), "Where the time went, along the critical path")?;
    for (duration, text) in kinds {
        screen.figure(duration, &format!("{:<BAR_WIDTH$}  {text}", bar(screen.share(duration))))?;
    }
    Ok(())
}

pub fn kernels(screen: &mut Screen, time: &Breakdown, most: usize) -> fmt::Result {
    let kernels = time.path.iter().filter(|total| total.kind == PathKind::Kernel);
    let kernels = screen.notable(kernels, most, |kernel| kernel.duration_ns);
    screen.title(!kernels.is_empty(), "Top kernels on the critical path")?;
    for kernel in kernels {
        screen.figure(
            kernel.duration_ns,
            &format!("{} ({}×)", screen.name(&kernel.name), count(kernel.count)),
        )?;
    }
    Ok(())
}

/// Several threads and streams wait at once, so waits can add up to more than the run, and get no share.
pub fn waits(screen: &mut Screen, waits: &[WaitTotal], most: usize) -> fmt::Result {
    let waits = screen.notable(waits.iter(), most, |wait| wait.stall_ns);
    let is_inferred =
        waits.iter().any(|wait| wait.kind == WaitKind::Event && wait.evidence == Evidence::Inferred);
    let title = "Costliest waits, summed over threads and streams";
    screen.title(
        !waits.is_empty(),
        &format!("{title}{}", if is_inferred { ", as inferred from the calls" } else { "" }),
    )?;
    for wait in waits {
        let show = |name: &str| if name.is_empty() { "a barrier".into() } else { screen.name(name) };
        let (waiter, producer) = (show(&wait.waiter), show(&wait.producer));
        let queues =
            wait.source_queue_id.zip(wait.queue_id).map(|(from, to)| format!(", queue {from} → {to}"));
        let (times, queues) = (count(wait.count), queues.unwrap_or_default());
        screen.sum(wait.stall_ns, &format!("{waiter} waits for {producer} ({times}×{queues})"))?;
    }
    Ok(())
}

pub fn advice(screen: &mut Screen, advice: &[Advice], most: usize) -> fmt::Result {
    screen.title(!advice.is_empty(), "Advice, by the time at stake")?;
    for advice in advice.iter().take(screen.top.map_or(most, Into::into)) {
        match advice.kind {
            AdviceKind::Leak => screen.line(&format!("{:>10}{:9}", "leak", ""), &advice.finding)?,
            _ => screen.figure(advice.at_stake_ns, &advice.finding)?,
        }
        screen.remark(&advice.action)?;
    }
    Ok(())
}

fn bar(percent: f64) -> String {
    const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let eighths = (percent.clamp(0.0, 100.0) / 100.0 * 8.0 * BAR_WIDTH as f64).round() as usize;
    "█".repeat(eighths / 8) + EIGHTHS[eighths % 8]
}
