//! What to read: the traces, the time window, and the part of the program.

use std::convert::Infallible;
use std::path::PathBuf;

use clap::{ArgAction, Args};
use rocpd_analysis::{Selection, StepNumbers};
use rocpd_query::{Bound, OpenOptions, Span, Trace, Window};

use crate::exit::wrong_usage;
use crate::{progress, terminal};

/// The traces, by position or after `-i`.
#[derive(Args)]
pub struct Paths {
    /// Databases, PyTorch traces, rocprofv3's CSV, .rpd files, patterns, directories or packages; .gz and .zst too
    #[arg(value_name = "TRACE")]
    traces: Vec<PathBuf>,
    /// The same, as AMD's tool takes them
    #[arg(short, long, value_name = "PATH", num_args = 1.., action = ArgAction::Set)]
    input: Vec<PathBuf>,
}

impl Paths {
    pub fn all(&self) -> anyhow::Result<Vec<PathBuf>> {
        match [&self.traces[..], &self.input].concat() {
            none if none.is_empty() => Err(wrong_usage("name a trace, by position or with --input")),
            paths => Ok(paths),
        }
    }
}

#[derive(Args)]
pub struct InputArgs {
    #[command(flatten)]
    paths: Paths,
    #[command(flatten)]
    pub read: ReadArgs,
}

impl InputArgs {
    /// Opens the inputs, with the window applied and their notices printed.
    pub fn open(&self) -> anyhow::Result<Trace> {
        self.read.open(&self.paths.all()?)
    }
}

const WINDOW: &str = "Time window";
const PART: &str = "Part of the program";

/// How to read, for a command that names its inputs with flags of its own.
#[derive(Args)]
pub struct ReadArgs {
    /// Start at this time: one from the trace's start such as 34ms, a share such as 25%, or nanoseconds on its clock
    #[arg(long, value_name = "T", help_heading = WINDOW, conflicts_with = "start_marker")]
    start: Option<Bound>,
    /// End at this time
    #[arg(long, value_name = "T", help_heading = WINDOW, conflicts_with = "end_marker")]
    end: Option<Bound>,
    /// Start where the one marker with this message starts
    #[arg(long, value_name = "MESSAGE", help_heading = WINDOW)]
    start_marker: Option<String>,
    /// End where the one marker with this message ends
    #[arg(long, value_name = "MESSAGE", help_heading = WINDOW)]
    end_marker: Option<String>,
    /// true: keep the rows that lie wholly inside; false: also those that only overlap
    #[arg(long, value_name = "BOOL", help_heading = WINDOW, action = ArgAction::Set, default_value = "true", value_parser = is_true)]
    inclusive: bool,
    /// Keep one phase: prefill, decode, loop, warm-up, set-up, or another that `rocpd analyze` lists
    #[arg(long, value_name = "NAME", help_heading = PART)]
    phase: Option<String>,
    /// Keep these steps, counting from 0 as the table iterations does: 7, 3-7 or 3-
    #[arg(long, value_name = "FIRST-LAST", help_heading = PART)]
    steps: Option<StepNumbers>,
    /// Keep every marker range of this name, with the GPU work launched in it
    #[arg(long, value_name = "NAME", help_heading = PART)]
    range: Option<String>,
    /// The marker range that is one step [default: found automatically]
    #[arg(long, value_name = "NAME", help_heading = PART)]
    pub step: Option<String>,
    /// The memory to stay within, such as 512M; what does not fit goes to TMPDIR
    #[arg(long, value_name = "SIZE", default_value = "2G", value_parser = byte_size)]
    memory_limit: u64,
    /// AMD's tool merges inputs past this number; here any number is read in place.
    #[arg(long, hide = true)]
    automerge_limit: Option<i64>,
    /// AMD's tool writes disassembled PC samples back to its inputs; here no input is ever written.
    #[arg(long, hide = true)]
    no_cache_disassembly: bool,
    /// Where AMD's tool finds the code objects to disassemble.
    #[arg(long, hide = true, num_args = 1..)]
    codeobj_path_prefix_map: Vec<String>,
}

impl ReadArgs {
    pub fn window(&self) -> Window {
        let bound = |time: &Option<Bound>, marker: &Option<String>| {
            time.clone().or(marker.clone().map(Bound::Marker))
        };
        Window {
            start: bound(&self.start, &self.start_marker),
            end: bound(&self.end, &self.end_marker),
            overlapping: !self.inclusive,
        }
    }

    fn selection(&self) -> Selection {
        let mut it = Selection::default();
        (it.phase, it.steps, it.range) = (self.phase.clone(), self.steps, self.range.clone());
        (it.step_marker, it.overlapping) = (self.step.clone(), !self.inclusive);
        it
    }

    /// Opens `paths`, with the window and the selection applied and their notices printed.
    pub fn open(&self, paths: &[PathBuf]) -> anyhow::Result<Trace> {
        rocpd_spill::set_limit(self.memory_limit);
        let mut options = OpenOptions::default();
        (options.memory_limit, options.monitor) = (self.memory_limit, progress::monitor());
        let trace = Trace::open_with(paths, options)?.within(&self.window())?;
        let selected = self.selection().apply(&trace)?;
        selected.notices().iter().for_each(terminal::notice);
        if let Some(window) = trace.window()
            && let Some(whole) = trace.bounds()?
        {
            announce(whole, window.span);
        }
        Ok(selected)
    }
}

fn announce(whole: Span, window: Span) {
    for (word, span) in [("Initial", whole), ("Windowed", window)] {
        let (start, end, delta) = (span.start, span.end, span.duration());
        terminal::say(format_args!("# {word:>8} time bounds: {start} : {end} nsec (delta={delta} nsec)"));
    }
    let cut = (whole.duration() - window.duration()) as f64 / whole.duration().max(1) as f64;
    terminal::say(format_args!("# Time windowing reduced the duration by {:6.2}%", 100.0 * cut));
}

/// As in AMD's tool, any other word is false.
fn is_true(word: &str) -> Result<bool, Infallible> {
    Ok(["true", "t", "yes", "1"].iter().any(|yes| yes.eq_ignore_ascii_case(word)))
}

/// Reads `4096`, `512M`, `1.5GB` or `2GiB`. Every unit is a power of 1024.
pub fn byte_size(text: &str) -> Result<u64, String> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.to_uppercase();
    let power = ["", "K", "M", "G", "T"].iter().position(|known| *known == unit.trim_end_matches(['I', 'B']));
    match (number.trim().parse::<f64>(), power) {
        (Ok(number), Some(power)) if number > 0.0 => Ok((number * 1024_f64.powi(power as i32)).ceil() as u64),
        _ => Err("give a size such as 512M or 2G".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::byte_size;

    #[test]
    fn sizes_take_the_usual_spellings() {
        let sizes = ["4096", "64k", "512MB", "1.5 GiB"].map(|text| byte_size(text).unwrap());
        assert_eq!(sizes, [4096, 64 << 10, 512 << 20, 3 << 29]);
        assert!(["", "0", "-1G", "G", "5X", "nan"].iter().all(|text| byte_size(text).is_err()));
    }
}
