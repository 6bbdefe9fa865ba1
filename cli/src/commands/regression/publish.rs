//! Writes the result of a gate in the formats asked for, and picks the exit status.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use rocpd_convert::{Destination, Staging};
use rocpd_regression::{self as regression, Render};

use crate::args::notice_other_format;
use crate::exit::{DONE, FAILED, Outcome, wrong_usage};
use crate::{json, terminal};

/// The command ran, and found a regression.
const REGRESSION: u8 = 3;
const OUTPUT: &str = "Output";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
enum Format {
    Console,
    Json,
    #[value(alias = "markdown")]
    Md,
    Junit,
    Html,
}

impl Format {
    fn extension(self) -> &'static str {
        match self {
            Self::Console => "txt",
            Self::Json => "json",
            Self::Md => "md",
            Self::Junit => "xml",
            Self::Html => "html",
        }
    }
}

#[derive(Args)]
pub struct PublishArgs {
    /// One format, or several with -o or -d [default: by the extension of -o, else console]
    #[arg(short, long, help_heading = OUTPUT, num_args = 1.., value_delimiter = ',', ignore_case = true)]
    format: Vec<Format>,
    /// Write to this file, and the console format to standard output. Several formats add their extensions
    #[arg(short = 'o', long, value_name = "FILE", help_heading = OUTPUT, alias = "output")]
    output_file: Option<String>,
    /// Write into this directory; without -o, files are named for the command
    #[arg(short = 'd', long, value_name = "DIR", help_heading = OUTPUT)]
    output_path: Option<PathBuf>,
    /// Exit with 1 if there is no verdict: too few samples, or runs that cannot be compared
    #[arg(long, help_heading = super::args::GATE)]
    require_verdict: bool,
}

/// What goes where.
pub struct Outputs {
    stdout: Format,
    files: Vec<(Format, PathBuf)>,
    require_verdict: bool,
}

impl PublishArgs {
    /// Refuses what cannot be done before any work is.
    pub fn outputs(&self, default_name: &str) -> Result<Outputs> {
        let (mut formats, name) = (self.format.clone(), self.output_file.as_deref());
        formats.sort();
        formats.dedup();
        if formats.is_empty() {
            let fits = |format: &&Format| {
                name.is_some_and(|name| name.ends_with(&format!(".{}", format.extension())))
            };
            formats.push(*Format::value_variants().iter().find(fits).unwrap_or(&Format::Console));
        }
        notice_other_format(name, formats.iter().map(|format| format.extension()));
        let require_verdict = self.require_verdict;
        let directory = self.output_path.clone().unwrap_or_default();
        let to_stdout = name == Some("-") || name.is_none() && self.output_path.is_none();
        let files = match (&formats[..], name) {
            (&[stdout], _) if to_stdout => return Ok(Outputs { stdout, files: Vec::new(), require_verdict }),
            _ if to_stdout => {
                return Err(wrong_usage("several formats are several files; name a directory with -d"));
            }
            (&[only], Some(name)) => vec![(only, directory.join(name))],
            _ => {
                let destination = Destination::new(directory, name.unwrap_or(default_name));
                formats
                    .iter()
                    .map(|&format| (format, destination.with_extension(format.extension())))
                    .collect()
            }
        };
        Ok(Outputs { stdout: Format::Console, files, require_verdict })
    }
}

impl Outputs {
    /// `page` makes the HTML of `result`.
    pub fn publish<T: Render>(
        self,
        result: &T,
        outcome: regression::Outcome,
        page: fn(&T) -> rocpd_report::Result<String>,
        staging: Staging,
    ) -> Outcome {
        let render = |format| -> Result<String> {
            Ok(match format {
                Format::Console => result.render(regression::Format::Console),
                Format::Json => result.render(regression::Format::Json),
                Format::Md => result.render(regression::Format::Markdown),
                Format::Junit => result.render(regression::Format::Junit),
                Format::Html => page(result)?,
            })
        };
        for (format, path) in &self.files {
            let mut file = staging.create(path)?;
            file.write_all(render(*format)?.as_bytes())?;
            file.finish()?;
        }
        terminal::exported(&staging.commit()?);
        let mut out = terminal::stdout();
        match out
            .write_all(render(if json::is_on() { Format::Json } else { self.stdout })?.as_bytes())
            .and_then(|()| out.flush())
        {
            // A reader that leaves early is no failure, but neither may it open the gate.
            Err(error) if !terminal::is_pipe_closed() => Err(error.into()),
            _ if outcome == regression::Outcome::Regression => Ok(REGRESSION),
            _ if self.require_verdict && !outcome.is_verdict() => {
                terminal::say("error: there is no verdict, and --require-verdict asks for one");
                Ok(FAILED)
            }
            _ => Ok(DONE),
        }
    }
}
