//! The part of the screen of `rocpd analyze` that is about phases.

use std::cmp::Reverse;
use std::fmt;

use rocpd_analysis::{Overview, PathKind, PhaseOverview};
use rocpd_convert::screen::{abbreviate, count, counted};

use super::output::{percent, time};
use super::screen::{LEAST_PERCENT, Screen};
use super::sections;

/// More phases than this are only listed.
const MOST_IN_FULL: usize = 3;
/// Idle time between steps, and very short kernels, are worth a line from this many percent on.
const NOTABLE_PERCENT: f64 = 5.0;

/// The phase that is all but the whole of the active time, if there is one. It needs no part of its own.
pub fn only_phase(it: &Overview) -> Option<&PhaseOverview> {
    let [only] = it.phases.iter().filter(|phase| phase.matters).collect::<Vec<_>>()[..] else { return None };
    let others = it.active.elapsed_ns - only.time.elapsed_ns;
    (percent(others, it.active.elapsed_ns) < NOTABLE_PERCENT).then_some(only)
}

/// A line for each phase.
pub fn list(screen: &mut Screen, it: &Overview) -> fmt::Result {
    screen.base_ns = it.phases.iter().map(|phase| phase.time.elapsed_ns).sum();
    screen.title(true, &format!("Phases, as shares of all {}", time(screen.base_ns)))?;
    for phase in &it.phases {
        if phase.steps > 0 || screen.share(phase.time.elapsed_ns) >= LEAST_PERCENT {
            let once = if phase.is_one_time { " (one-time)" } else { "" };
            screen.figure(
                phase.time.elapsed_ns,
                &format!("{}{once}: {}", phase.name, outline(screen, phase)),
            )?;
        }
    }
    Ok(())
}

fn outline(screen: &Screen, phase: &PhaseOverview) -> String {
    let mut parts = Vec::new();
    parts.extend((phase.steps > 0).then(|| counted(phase.steps, "step")));
    parts.extend(
        phase.period_ns.filter(|_| phase.steps > 1).map(|period| format!("one every {}", time(period))),
    );
    parts.push(format!("GPU {:.0}% busy", percent(phase.time.gpu_busy_ns, phase.time.elapsed_ns)));
    if let Some(top) = phase.time.path.first().filter(|top| !phase.matters && top.kind != PathKind::Unknown) {
        let name =
            if top.kind == PathKind::Kernel { screen.name(&top.name) } else { top.name.as_str().into() };
        parts.push(format!("above all {name} ({})", time(top.duration_ns)));
    }
    parts.join(", ")
}

/// The findings and the advice for each phase that matters.
pub fn in_full(screen: &mut Screen, it: &Overview) -> fmt::Result {
    let mut phases: Vec<&PhaseOverview> = it.phases.iter().filter(|phase| phase.matters).collect();
    phases.sort_by_key(|phase| Reverse(phase.time.elapsed_ns));
    phases.truncate(MOST_IN_FULL);
    phases.sort_by_key(|phase| phase.time.start);
    for phase in &phases {
        screen.base_ns = phase.time.elapsed_ns;
        screen
            .title(true, &format!("── Phase {}, as shares of its {} ──", phase.name, time(screen.base_ns)))?;
        screen.fact("GPU busy", [screen.with_share(phase.time.gpu_busy_ns)])?;
        sections::idle(screen, &phase.time)?;
        findings(screen, it, phase)?;
        if phases.len() == 1 {
            sections::path(screen, &phase.time)?;
            sections::kernels(screen, &phase.time, 5)?;
            sections::waits(screen, &phase.waits, 3)?;
            sections::advice(screen, &phase.advice, 3)?;
        } else {
            let kinds = sections::path_kinds(screen, &phase.time).into_iter();
            let kinds: Vec<String> =
                kinds.map(|(duration, text)| format!("{text} {:.1}%", screen.share(duration))).collect();
            screen.fact("Path", kinds)?;
            sections::kernels(screen, &phase.time, 3)?;
            sections::advice(screen, &phase.advice, 2)?;
        }
    }
    Ok(())
}

/// What is notable about the steps of a phase: the pauses between them, their graphs and their short kernels.
pub fn findings(screen: &mut Screen, it: &Overview, phase: &PhaseOverview) -> fmt::Result {
    let (lost, idle) = (phase.between_steps_ns, phase.time.elapsed_ns - phase.time.gpu_busy_ns);
    if let Some(steps) =
        it.steps.as_ref().filter(|steps| steps.is_marked && screen.share(lost) >= NOTABLE_PERCENT)
    {
        let text = format!(
            "the GPU is idle for {} between the \"{}\" ranges",
            screen.with_share(lost),
            abbreviate(&steps.name, 32)
        );
        screen.fact(if lost > idle / 2 { "Main loss" } else { "Loss" }, [text])?;
    }
    let mix = &phase.kernels;
    let of_kernels =
        |nanoseconds| format!("{:.0}% of the kernels' time", percent(nanoseconds, mix.duration_ns));
    let graphs = if mix.graphs == 1 { "one graph".to_owned() } else { counted(mix.graphs, "graph") };
    let launches = if mix.graph_launches == 1 { "launch" } else { "launches" };
    let launches =
        format!("{} {launches} of {graphs}, with {}", count(mix.graph_launches), of_kernels(mix.graph_ns));
    screen.fact("Graphs", (mix.graph_launches > 0).then_some(launches))?;
    let short = format!(
        "{} of {} are very short, under 10 µs; they take {}, or {}",
        count(mix.short_count),
        count(mix.count),
        time(mix.short_ns),
        of_kernels(mix.short_ns)
    );
    screen.fact("Kernels", (percent(mix.short_ns, mix.duration_ns) >= NOTABLE_PERCENT).then_some(short))
}
