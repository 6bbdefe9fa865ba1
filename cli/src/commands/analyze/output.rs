//! The flags that every question takes, and where its answer goes.

use std::io::Write;
use std::num::NonZeroUsize;

use anyhow::Result;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use rocpd_analysis::Job;
use rocpd_convert::{Destination, Staging, TableFormat, TableOptions, screen};
use rocpd_query::Trace;

use crate::args::{InputArgs, OutputArgs};
use crate::exit::wrong_usage;
use crate::tables::Tables;
use crate::{json, terminal};

/// For a console that is not a terminal.
const PLAIN_WIDTH: usize = 120;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Table(TableFormat),
    Dot,
    Folded,
}

pub const CONSOLE: Format = Format::Table(TableFormat::Console);
pub const JSON: Format = Format::Table(TableFormat::Json);

#[derive(Args)]
pub struct Common {
    #[command(flatten)]
    input: InputArgs,
    /// The result goes to standard output, unless -d or -o is given; dot is for deps, folded for operators
    #[arg(short, long, default_value = "console", ignore_case = true, value_parser = format())]
    format: Format,
    /// Show the N largest entries of each list
    #[arg(long, value_name = "N")]
    pub top: Option<NonZeroUsize>,
    /// Count the kernels that match as collectives too; `*`, `?` and `[...]` are wildcards. Repeatable
    #[arg(long, value_name = "PATTERN", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    collective: Vec<String>,
    /// CSV: leave text that a spreadsheet would run as a formula as it is
    #[arg(long)]
    raw_text: bool,
    #[command(flatten)]
    output: OutputArgs,
}

fn format() -> impl TypedValueParser<Value = Format> {
    let markdown = clap::builder::PossibleValue::new("markdown").hide(true);
    let words = TableFormat::NAMES.iter().chain(&["dot", "folded"]).map(Into::into).chain([markdown]);
    PossibleValuesParser::new(words).map(|word| match word.parse() {
        Ok(format) => Format::Table(format),
        Err(_) if word.eq_ignore_ascii_case("dot") => Format::Dot,
        Err(_) => Format::Folded,
    })
}

impl Format {
    fn extension(self) -> &'static str {
        match self {
            Self::Table(format) => format.extension(),
            Self::Dot => "dot",
            Self::Folded => "folded",
        }
    }
}

impl Common {
    pub fn format(&self) -> Format {
        if json::is_on() && !self.output.names_files() { JSON } else { self.format }
    }

    /// How many entries a list on the screen gets, if it `usually` has so many.
    pub fn most(&self, usually: usize) -> usize {
        self.top.map_or(usually, NonZeroUsize::get)
    }

    /// Opens the inputs of a question that has no graph to draw.
    pub fn open(&self) -> Result<Trace> {
        if self.format() == Format::Dot {
            return Err(wrong_usage(
                "--format dot draws the queue graph; ask for it with `rocpd analyze deps`",
            ));
        }
        if self.format() == Format::Folded {
            return Err(wrong_usage(
                "--format folded is for flame graphs; ask for it with `rocpd analyze operators`",
            ));
        }
        self.open_for_any_format()
    }

    pub fn open_for_any_format(&self) -> Result<Trace> {
        self.output.notice_other_format([self.format().extension()]);
        self.input.open()
    }

    /// The recordings of `trace`, with the user's collectives.
    pub fn job(&self, trace: &Trace) -> Result<Job> {
        Ok(Job::of(trace).with_collectives(&self.collective)?)
    }

    /// The marker range that is one step, if the user named it.
    pub fn step(&self) -> Option<&str> {
        self.input.read.step.as_deref()
    }

    fn files(&self, trace: &Trace) -> Option<(Destination, Staging)> {
        self.output.names_files().then(|| (self.output.destination("out"), Staging::for_trace(trace)))
    }

    /// The writer of a table. On the console, text gets at most `text_width` columns.
    pub fn tables(&self, trace: &Trace, text_width: usize) -> Tables {
        let (mut options, files) = (TableOptions::default(), self.files(trace));
        (options.raw_text, options.human_units) = (self.raw_text, true);
        (options.text_width, options.title) = (Some(text_width), "rocpd analyze".to_owned());
        let format = if let Format::Table(format) = self.format() { format } else { TableFormat::Console };
        Tables::new(format, options, files)
    }

    /// Writes an answer that is no table. Its file is `<name>_<suffix>.<format>`.
    pub fn write_text(&self, trace: &Trace, suffix: &str, text: &str) -> Result<()> {
        let Some((destination, staging)) = self.files(trace) else {
            let mut out = terminal::stdout();
            out.write_all(text.as_bytes())?;
            return Ok(out.flush()?);
        };
        let extension = self.format().extension();
        let mut file = staging.create(&destination.with_suffix(&format!("{suffix}.{extension}")))?;
        file.write_all(text.as_bytes())?;
        file.finish()?;
        terminal::exported(&staging.commit()?);
        Ok(())
    }
}

/// The columns that an answer may take up.
pub fn width() -> usize {
    terminal::width().unwrap_or(PLAIN_WIDTH).clamp(60, 160)
}

pub fn time(nanoseconds: i64) -> String {
    screen::duration(nanoseconds as f64)
}

pub fn percent(part: i64, whole: i64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}
