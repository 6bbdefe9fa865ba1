//! `rocpd analyze`: the findings on one screen.

use std::fmt;

use rocpd_analysis::{Overlap, Overview, Problem, Ranks, StepTimes};
use rocpd_convert::screen::{abbreviate, count, counted};
use rocpd_query::{ShortNames, Trace};

use super::output::{CONSOLE, Common, JSON, percent, time, width};
use super::screen::{LEAST_PERCENT, Screen};
use super::{job, phases, sections};
use crate::exit::{DONE, Outcome};
use crate::terminal;

const TOP_KERNELS: usize = 5;
const TOP_WAITS: usize = 4;
const TOP_ADVICE: usize = 3;
/// When one rank hangs, all the others soon wait for it.
const TOP_HANGS: usize = 8;

pub fn run(common: &Common) -> Outcome {
    let trace = common.open()?;
    let (all, ranks) = common.job(&trace)?.keeping_no_graphs().overviews_and_ranks(common.step())?;
    let pacing = ranks.as_ref().and_then(job::pacing_rank).map(|rank| &rank.guid);
    // A launcher outlives its workers, but it is they that used the GPU.
    let Some(longest) =
        all.iter().max_by_key(|it| (Some(&it.guid) == pacing, it.kernels > 0, it.active.elapsed_ns))
    else {
        return Ok(DONE);
    };
    let problems = Problem::in_brief(all.iter().flat_map(|it| &it.problems));
    let hangs = hangs(&all);
    if common.format() != CONSOLE {
        hangs.iter().for_each(terminal::notice);
    }
    // A script that reads the screen still finds them among the notices.
    if common.format() != CONSOLE || terminal::width().is_none() {
        problems.iter().for_each(|(_, text)| terminal::notice(text));
    }
    match common.format() {
        CONSOLE => {
            let mut screen =
                Screen::new(ShortNames::of_trace(&trace)?, longest.active.elapsed_ns, common.top);
            for text in hangs {
                screen.line("", &text)?;
                screen.blank()?;
            }
            for (_, text) in problems {
                screen.fact("Problem", [text])?;
                screen.blank()?;
            }
            ranks.iter().try_for_each(|ranks| job::write(&mut screen, ranks))?;
            heading(&mut screen, longest, &trace, ranks.as_ref())?;
            write(&mut screen, longest, all.len())?;
            common.write_text(&trace, "overview", &screen.finish())?;
        }
        JSON => {
            let mut json = serde_json::json!({"recordings": all});
            if let Some(ranks) = &ranks {
                json["job"] = serde_json::to_value(ranks)?;
                json["job"]["verdict"] = ranks.verdict(time).into();
            }
            let json = serde_json::to_string_pretty(&json)?;
            common.write_text(&trace, "overview", &(json + "\n"))?;
        }
        _ => {
            common.tables(&trace, width()).one(Some("overview"), |rows| rows(Overview::table(&all)?))?;
        }
    }
    let own_notices = longest.notices.iter().skip(longest.problems.len());
    ranks.iter().flat_map(|ranks| &ranks.notices).chain(own_notices).for_each(terminal::notice);
    Ok(DONE)
}

/// A paragraph for each recording that had not ended.
fn hangs(all: &[Overview]) -> Vec<String> {
    let whose = |it: &Overview| match &it.rank {
        _ if all.len() == 1 => String::new(),
        Some(rank) => format!("Rank {rank}: "),
        None => format!("Recording {}: ", it.guid),
    };
    let mut hangs: Vec<String> = all.iter().filter_map(|it| Some(whose(it) + it.hang.as_ref()?)).collect();
    if let more @ 1.. = hangs.len().saturating_sub(TOP_HANGS) {
        hangs.truncate(TOP_HANGS);
        hangs.push(format!("The table unfinished has the rows of {more} more."));
    }
    hangs
}

fn write(screen: &mut Screen, it: &Overview, recordings: usize) -> fmt::Result {
    let only_phase = phases::only_phase(it);
    let is_in_phases = only_phase.is_none() && it.kernels > 0 && it.phases.iter().any(|phase| phase.matters);
    elapsed(screen, it)?;
    screen.fact("Steps", it.steps.iter().map(|steps| describe_steps(steps, is_in_phases)))?;
    gpu_use(screen, it)?;
    if is_in_phases {
        phases::list(screen, it)?;
        phases::in_full(screen, it)?;
    } else {
        only_phase.map_or(Ok(()), |phase| phases::findings(screen, it, phase))?;
        sections::path(screen, &it.active)?;
        sections::kernels(screen, &it.active, TOP_KERNELS)?;
        sections::waits(screen, &it.waits, TOP_WAITS)?;
        sections::advice(screen, only_phase.map_or(&it.advice, |phase| &phase.advice), TOP_ADVICE)?;
    }
    next_steps(screen, it, recordings, is_in_phases)
}

fn heading(screen: &mut Screen, it: &Overview, trace: &Trace, job: Option<&Ranks>) -> fmt::Result {
    let (recordings, inputs) = (trace.recordings().len(), trace.inputs());
    let input = inputs.iter().find(|input| input.recordings().iter().any(|own| own.guid == it.guid));
    let file = input.and_then(|input| input.path().file_name()).unwrap_or_default().to_string_lossy();
    let without_directory = |command: &str| {
        let program = command.split(' ').next().unwrap_or(command);
        command[program.rfind('/').map_or(0, |slash| slash + 1)..].to_owned()
    };
    let command = it.command.as_deref().filter(|command| !command.is_empty());
    let command = command.map_or_else(|| file.into_owned(), without_directory);
    let mut about: Vec<String> = it.rank.iter().map(|rank| format!("rank {rank}")).collect();
    let host = it.hostname.iter().filter(|host| !matches!(host.as_str(), "" | "unknown"));
    about.extend(host.map(|host| format!("on {host}")));
    about.extend((recordings > 1).then(|| match job.map(|job| job.straggler) {
        Some(Some(_)) => "the straggler".to_owned(),
        Some(None) => "the rank that is most on the job's critical path".to_owned(),
        None => format!("the longest of {recordings} recordings"),
    }));
    about.insert(0, abbreviate(&command, screen.width / 2));
    screen.line("", &about.join(", "))?;
    let counts = [
        (it.kernels, "kernel"),
        (it.copies, "copy"),
        (it.calls, "call"),
        (it.streams, "stream"),
        (it.queues, "queue"),
        (it.gpus.len() as u64, "GPU"),
    ];
    let counts = counts.into_iter().filter(|count| count.0 > 0).map(|(number, noun)| counted(number, noun));
    screen.line("", &counts.collect::<Vec<_>>().join(", "))?;
    screen.blank()
}

fn elapsed(screen: &mut Screen, it: &Overview) -> fmt::Result {
    let (startup, active, shutdown) = (time(it.startup_ns), time(it.active.elapsed_ns), time(it.shutdown_ns));
    let left_out = it.active.end - it.active.start - it.active.elapsed_ns;
    let parts = match () {
        _ if left_out > 0 => format!(", of which {active} are selected (the 100% below)"),
        _ if percent(it.startup_ns + it.shutdown_ns, it.elapsed_ns) >= LEAST_PERCENT => {
            format!(": {startup} of start-up, {active} active (the 100% below), {shutdown} of shutdown")
        }
        _ if active != time(it.elapsed_ns) => format!(", {active} active (the 100% below)"),
        _ => String::new(),
    };
    screen.fact("Elapsed", [time(it.elapsed_ns) + &parts])
}

/// A period over the steps of different phases would mean nothing.
fn describe_steps(steps: &StepTimes, is_in_phases: bool) -> String {
    let text = match steps.is_marked {
        true => format!("{} × \"{}\"", count(steps.count), abbreviate(&steps.name, 40)),
        false => format!("{} of the kernels' sequence", counted(steps.count, "repeat")),
    };
    let [period, median, min, max] = [steps.period_ns, steps.median_ns, steps.min_ns, steps.max_ns].map(time);
    match steps.count {
        _ if is_in_phases => text,
        1 => format!("{text}, which takes {median}"),
        _ => format!("{text}, one every {period}; each takes {median} ({min} to {max})"),
    }
}

fn gpu_use(screen: &mut Screen, it: &Overview) -> fmt::Result {
    if it.gpus.is_empty() {
        return Ok(());
    }
    let mut busy = vec![screen.with_share(it.active.gpu_busy_ns)];
    if it.gpus.len() > 1 {
        busy[0].push_str(" on any GPU");
        busy.extend(it.gpus.iter().map(|gpu| format!("GPU {} {:.0}%", gpu.index, screen.share(gpu.busy_ns))));
    }
    screen.fact("GPU busy", busy)?;
    sections::idle(screen, &it.active)?;
    let hidden = |(what, overlap): (&str, Overlap)| {
        let (share, busy) = (percent(overlap.hidden_ns, overlap.busy_ns), time(overlap.busy_ns));
        (overlap.busy_ns > 0).then(|| format!("{share:.0}% of {busy} of {what}"))
    };
    let overlaps =
        [("copies", it.copy_overlap), ("fills", it.fill_overlap), ("collectives", it.collective_overlap)];
    let hidden: Vec<_> = overlaps.into_iter().filter_map(hidden).collect();
    screen.fact("Overlap", (!hidden.is_empty()).then(|| format!("compute hides {}", hidden.join(" and "))))
}

fn next_steps(screen: &mut Screen, it: &Overview, recordings: usize, is_in_phases: bool) -> fmt::Result {
    if it.kernels == 0 {
        return Ok(());
    }
    let questions = [
        (true, "critical-path"),
        (true, "idle"),
        (!it.waits.is_empty(), "deps"),
        (it.steps.as_ref().is_some_and(|steps| steps.is_marked), "steps"),
        (recordings > 1, "ranks"),
        (true, "what-if --scale 'NAME*=0.5'"),
    ];
    let questions: Vec<&str> =
        questions.into_iter().filter_map(|(applies, question)| applies.then_some(question)).collect();
    let busiest =
        it.phases.iter().filter(|phase| is_in_phases && phase.matters).max_by_key(|phase| phase.steps);
    let narrowing = busiest.map_or(String::new(), |phase| format!(", each with --phase {}", phase.name));
    screen.blank()?;
    screen.line("Next: ", &format!("rocpd analyze {}{narrowing}", questions.join(" | ")))
}
