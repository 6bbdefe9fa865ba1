//! `rocpd analyze`: the findings on one screen.

use std::fmt::{self, Write};

use rocpd_analysis::{Evidence, Overlap, Overview, PathKind, PathTotal, WaitKind, overviews};
use rocpd_convert::screen;

use super::names::Names;
use super::output::{CONSOLE, Common, JSON, percent, time, width};
use crate::exit::{DONE, Outcome};
use crate::terminal;

const TOP_KERNELS: usize = 5;
const TOP_WAITS: usize = 4;
const TOP_ADVICE: usize = 3;
/// Shares under this many percent get no line of their own.
const LEAST_PERCENT: f64 = 0.5;
const BAR_WIDTH: usize = 20;
/// What a time and its share take up at the start of a line.
const FIGURES_WIDTH: usize = 19;

pub fn run(common: &Common) -> Outcome {
    let trace = common.open()?;
    let all = overviews(&trace)?;
    // A launcher outlives its workers, but it is they that used the GPU.
    let Some(longest) = all.iter().max_by_key(|it| (it.kernels > 0, it.active.elapsed_ns)) else {
        return Ok(DONE);
    };
    match common.format {
        CONSOLE => common.write_text(&trace, "overview", &Screen::of(longest, all.len())?)?,
        JSON => {
            let json = serde_json::to_string_pretty(&serde_json::json!({"recordings": all}))?;
            common.write_text(&trace, "overview", &(json + "\n"))?;
        }
        _ => {
            common.tables(&trace, width()).one(Some("overview"), |rows| rows(Overview::table(&all)?))?;
        }
    }
    longest.notices.iter().for_each(terminal::notice);
    Ok(DONE)
}

struct Screen<'a> {
    it: &'a Overview,
    names: Names,
    width: usize,
    text: String,
}

impl<'a> Screen<'a> {
    fn of(it: &'a Overview, recordings: usize) -> Result<String, fmt::Error> {
        let width = width();
        let mut screen =
            Self { it, names: Names::new((width - FIGURES_WIDTH) / 2 - 2), width, text: String::new() };
        let waits = it.waits.iter().take(TOP_WAITS).flat_map(|wait| [&*wait.waiter, &*wait.producer]);
        screen.names.introduce(top_kernels(it).map(|kernel| &*kernel.name).chain(waits));
        screen.heading(recordings)?;
        screen.facts()?;
        screen.path()?;
        screen.kernels()?;
        screen.waits()?;
        screen.advice()?;
        screen.next_steps(recordings)?;
        Ok(screen.text)
    }

    fn share(&self, nanoseconds: i64) -> f64 {
        percent(nanoseconds, self.it.active.elapsed_ns)
    }

    /// The first of `items`, and those after it that have a share worth a line.
    fn notable<T>(&self, items: impl Iterator<Item = T>, duration: impl Fn(&T) -> i64) -> Vec<T> {
        let is_notable =
            |(place, item): &(usize, T)| *place == 0 || self.share(duration(item)) >= LEAST_PERCENT;
        items.enumerate().filter(is_notable).map(|(_, item)| item).collect()
    }

    /// Writes `text` after `start`, going on under itself where it is too long.
    fn line(&mut self, start: &str, text: &str) -> fmt::Result {
        let (indent, text) = (start.chars().count(), screen::printable(text));
        let mut column = indent;
        self.text.push_str(start);
        for (place, word) in text.split(' ').enumerate() {
            let length = word.chars().count();
            if place > 0 && column + 1 + length > self.width {
                write!(self.text, "\n{:indent$}", "")?;
                column = indent;
            } else if place > 0 {
                self.text.push(' ');
                column += 1;
            }
            self.text.push_str(word);
            column += length;
        }
        writeln!(self.text)
    }

    fn figure(&mut self, nanoseconds: i64, text: &str) -> fmt::Result {
        self.line(&format!("{:>10} {:>5.1}%  ", time(nanoseconds), self.share(nanoseconds)), text)
    }

    fn fact(&mut self, label: &str, parts: impl IntoIterator<Item = String>) -> fmt::Result {
        let parts: Vec<String> = parts.into_iter().collect();
        if parts.is_empty() { Ok(()) } else { self.line(&format!("{label:<10}"), &parts.join(", ")) }
    }

    fn heading(&mut self, recordings: usize) -> fmt::Result {
        let it = self.it;
        let without_directory = |command: &str| {
            let program = command.split(' ').next().unwrap_or(command);
            command[program.rfind('/').map_or(0, |slash| slash + 1)..].to_owned()
        };
        let command = it.command.as_deref().filter(|command| !command.is_empty());
        let command = command.map_or_else(|| format!("recording {}", it.guid), without_directory);
        let mut about: Vec<String> = it.rank.iter().map(|rank| format!("rank {rank}")).collect();
        about.extend(
            it.hostname
                .iter()
                .filter(|host| !matches!(host.as_str(), "" | "unknown"))
                .map(|host| format!("on {host}")),
        );
        about.extend((recordings > 1).then(|| format!("the longest of {recordings} recordings")));
        about.insert(0, screen::abbreviate(&command, self.width / 2));
        self.line("", &about.join(", "))?;
        let counts = [
            (it.kernels, "kernel"),
            (it.copies, "copy"),
            (it.calls, "call"),
            (it.streams, "stream"),
            (it.queues, "queue"),
            (it.gpus.len() as u64, "GPU"),
        ];
        let counts = counts
            .into_iter()
            .filter(|count| count.0 > 0)
            .map(|(number, noun)| screen::counted(number, noun));
        self.line("", &counts.collect::<Vec<_>>().join(", "))?;
        writeln!(self.text)
    }

    fn facts(&mut self) -> fmt::Result {
        let it = self.it;
        let is_padded = percent(it.startup_ns + it.shutdown_ns, it.elapsed_ns) >= LEAST_PERCENT;
        let (startup, active, shutdown) =
            (time(it.startup_ns), time(it.active.elapsed_ns), time(it.shutdown_ns));
        let phases =
            format!(": {startup} of start-up, {active} active (the 100% below), {shutdown} of shutdown");
        self.fact("Elapsed", [time(it.elapsed_ns) + if is_padded { &phases } else { "" }])?;
        let steps = it.steps.iter().map(|steps| {
            let (name, count) = (screen::abbreviate(&steps.name, 32), screen::count(steps.count));
            format!(
                "{count} × \"{name}\", median {} ({} to {})",
                time(steps.median_ns),
                time(steps.min_ns),
                time(steps.max_ns)
            )
        });
        self.fact("Steps", steps)?;
        if it.gpus.is_empty() {
            return Ok(());
        }
        let mut busy =
            vec![format!("{} ({:.1}%)", time(it.active.gpu_busy_ns), self.share(it.active.gpu_busy_ns))];
        if it.gpus.len() > 1 {
            busy[0].push_str(" on any GPU");
            busy.extend(
                it.gpus.iter().map(|gpu| format!("GPU {} {:.0}%", gpu.index, self.share(gpu.busy_ns))),
            );
        }
        self.fact("GPU busy", busy)?;
        let idle = it.active.idle.iter().map(|idle| {
            format!(
                "{} {} ({:.1}%)",
                idle.cause.describe(),
                time(idle.duration_ns),
                self.share(idle.duration_ns)
            )
        });
        self.fact("GPU idle", idle.collect::<Vec<_>>())?;
        let hidden = |(what, overlap): (&str, Overlap)| {
            let (share, busy) = (percent(overlap.hidden_ns, overlap.busy_ns), time(overlap.busy_ns));
            (overlap.busy_ns > 0).then(|| format!("{share:.0}% of {busy} of {what}"))
        };
        let hidden: Vec<_> = [("copies", it.copy_overlap), ("collectives", it.collective_overlap)]
            .into_iter()
            .filter_map(hidden)
            .collect();
        self.fact("Overlap", (!hidden.is_empty()).then(|| format!("compute hides {}", hidden.join(" and "))))
    }

    fn path(&mut self) -> fmt::Result {
        let mut kinds = self.it.active.path_by_kind();
        kinds.retain(|&(_, duration)| self.share(duration) >= LEAST_PERCENT);
        self.title(!kinds.is_empty(), "Where the time went, along the critical path")?;
        for (kind, duration) in kinds {
            let mut text = format!("{:<BAR_WIDTH$}  {}", bar(self.share(duration)), kind.describe());
            let top = self.it.active.path.iter().find(|total| total.kind == kind);
            if let Some(top) = top
                .filter(|top| matches!(kind, PathKind::Host | PathKind::Sync) && top.name.starts_with("hip"))
            {
                write!(text, ", above all {}", top.name)?;
            }
            self.figure(duration, &text)?;
        }
        Ok(())
    }

    fn kernels(&mut self) -> fmt::Result {
        let kernels = self.notable(top_kernels(self.it), |kernel| kernel.duration_ns);
        self.title(!kernels.is_empty(), "Top kernels on the critical path")?;
        for kernel in kernels {
            let text = format!("{} ({}×)", self.names.show(&kernel.name), screen::count(kernel.count));
            self.figure(kernel.duration_ns, &text)?;
        }
        Ok(())
    }

    fn waits(&mut self) -> fmt::Result {
        let waits = self.notable(self.it.waits.iter().take(TOP_WAITS), |wait| wait.stall_ns);
        let is_inferred =
            waits.iter().any(|wait| wait.kind == WaitKind::Event && wait.evidence == Evidence::Inferred);
        let title =
            if is_inferred { "Costliest waits, as inferred from the calls" } else { "Costliest waits" };
        self.title(!waits.is_empty(), title)?;
        for wait in waits {
            let mut show =
                |name: &str| if name.is_empty() { "a barrier" } else { self.names.show(name) }.to_owned();
            let (waiter, producer) = (show(&wait.waiter), show(&wait.producer));
            let queues =
                wait.source_queue_id.zip(wait.queue_id).map(|(from, to)| format!(", queue {from} → {to}"));
            let (count, queues) = (screen::count(wait.count), queues.unwrap_or_default());
            self.figure(wait.stall_ns, &format!("{waiter} waits for {producer} ({count}×{queues})"))?;
        }
        Ok(())
    }

    fn advice(&mut self) -> fmt::Result {
        self.title(!self.it.advice.is_empty(), "Advice, by the time at stake")?;
        for advice in self.it.advice.iter().take(TOP_ADVICE) {
            self.figure(advice.at_stake_ns, &advice.finding)?;
            self.line(&" ".repeat(FIGURES_WIDTH), &advice.action)?;
        }
        Ok(())
    }

    fn next_steps(&mut self, recordings: usize) -> fmt::Result {
        if self.it.kernels == 0 {
            return Ok(());
        }
        let questions = [
            (true, "critical-path"),
            (true, "idle"),
            (!self.it.waits.is_empty(), "deps"),
            (self.it.steps.is_some(), "steps"),
            (recordings > 1, "ranks"),
            (true, "what-if --scale 'NAME*=0.5'"),
        ];
        let questions: Vec<&str> =
            questions.into_iter().filter_map(|(applies, question)| applies.then_some(question)).collect();
        writeln!(self.text)?;
        self.line("Next: ", &format!("rocpd analyze {}", questions.join(" | ")))
    }

    fn title(&mut self, has_lines: bool, title: &str) -> fmt::Result {
        if has_lines { writeln!(self.text, "\n{title}") } else { Ok(()) }
    }
}

fn top_kernels(overview: &Overview) -> impl Iterator<Item = &PathTotal> {
    overview.active.path.iter().filter(|total| total.kind == PathKind::Kernel).take(TOP_KERNELS)
}

fn bar(percent: f64) -> String {
    const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let eighths = (percent.clamp(0.0, 100.0) / 100.0 * 8.0 * BAR_WIDTH as f64).round() as usize;
    "█".repeat(eighths / 8) + EIGHTHS[eighths % 8]
}
