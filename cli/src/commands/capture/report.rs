//! Tells the user what became of each traced process.

use std::path::Path;

use rocpd_capture::{Ending, Error, Loss, Report};

use crate::terminal;

fn counted(count: u64, noun: &str) -> String {
    match (count, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{count} {stem}ies"),
        _ => format!("{count} {noun}s"),
    }
}

/// The path from here, if that is shorter.
fn name(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).display().to_string()
}

/// `if_running` is what to say of a database that is not complete.
pub fn show(report: &Report, if_running: &str) {
    let rows: Vec<String> =
        report.rows.iter().filter(|row| row.1 > 0).map(|&(noun, count)| counted(count, noun)).collect();
    let rank = report.rank.as_ref().map(|rank| format!(" (rank {rank})")).unwrap_or_default();
    let rows = if rows.is_empty() { "no records".into() } else { rows.join(", ") };
    let running =
        if report.ending == Ending::Running { format!(" so far; {if_running}") } else { String::new() };
    terminal::say(format!("Wrote {}{rank}: {rows}{running}", name(&report.database)));
    problems(report);
}

pub fn problems(report: &Report) {
    let warn = |text: &str| terminal::notice(format!("{}: {text}", name(&report.database)));
    let tail = "what it did in its last 50 ms may be missing";
    match report.ending {
        Ending::Killed(signal) => {
            let name =
                signal_hook::low_level::signal_name(signal).map_or(format!("signal {signal}"), Into::into);
            warn(&format!("the process was killed by {name}; {tail}"));
        }
        Ending::Quit(_) | Ending::Unknown => {
            warn(&format!("the process ended without running its exit handlers; {tail}"))
        }
        _ => {}
    }
    for &(loss, count) in &report.losses {
        let (records, work) = (counted(count, "record"), counted(count, "GPU operation"));
        warn(&match loss {
            Loss::Overrun => format!(
                "lost {records} that came faster than they could be written; trace less, or raise \
                 ROCPD_TRACE_BUFFER_KIB or ROCPD_TRACE_SPOOL_MIB"
            ),
            Loss::Unwritten => format!("lost {records} that could not be written; is the disk full?"),
            Loss::Unfinished => format!("lost {work} still running when the queue or the process ended"),
            Loss::Untimed => format!("stored {work} with times of 0, as the runtime gave no usable ones"),
            _ => format!(
                "lost the records in {} of the spool that were torn or damaged",
                counted(count, "byte")
            ),
        });
    }
    report.notices.iter().for_each(|notice| warn(notice));
}

pub fn failure(error: &Error) {
    terminal::say(format!("error: {error}"));
}

pub fn never_loaded() {
    terminal::notice(
        "nothing was traced: no process loaded the agent into the HSA runtime. The likely causes:",
    );
    for cause in [
        "the program did not use the GPU, or ended before it did",
        "it was started with a cleaned environment, as by sudo, env -i, ssh or a container; run rocpd trace \
         inside that, or pass on the variables of rocpd trace --print-env",
        "the work runs in a server that was started earlier; trace the server",
        "another profiler has taken the runtime; try HSA_TOOLS_DISABLE_REGISTER=1",
        "it has switched the database off, through rocpd_configure",
        "it is setuid, or its ROCm is older than 6.0",
    ] {
        terminal::say(format!("  - {cause}"));
    }
}
