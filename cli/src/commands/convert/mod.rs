//! `rocpd convert`.

mod timelines;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use rocpd_convert::{CsvOptions, Destination, ExportFormat, Staging, Written};

use self::timelines::TimelineArgs;
use crate::args::{InputArgs, Layout, NamingArgs, OutputArgs};
use crate::exit::{DONE, Outcome, wrong_usage};
use crate::{json, terminal};

/// Write a trace as CSV, Parquet, Arrow, Perfetto or OTF2 files
#[derive(Args)]
#[command(after_help = "Examples:
  rocpd convert app_results.db -f csv parquet -d exports
  rocpd convert ranks/ -f pftrace --start 34ms --end 40ms")]
pub struct Convert {
    #[command(flatten)]
    input: InputArgs,
    /// One or more formats
    #[arg(short = 'f', long, value_name = "FORMAT", required = true, num_args = 1.., ignore_case = true)]
    output_format: Vec<Format>,
    /// Also write who waited for whom, the critical path, idle gaps and slack
    #[arg(long)]
    analysis: bool,
    #[command(flatten)]
    naming: NamingArgs,
    #[command(flatten)]
    output: OutputArgs,
    /// Write a file per API, as ROCm 7.0 did, in place of regions_trace.csv
    #[arg(long, help_heading = "CSV")]
    split_regions: bool,
    /// Write the columns that AMD's tool of this year does
    #[arg(long, value_name = "YEAR", value_enum, default_value_t, help_heading = "CSV")]
    layout: Layout,
    /// End lines in columns that AMD's files lack, such as a copy's bytes and a kernel's pid
    #[arg(long, help_heading = "CSV")]
    extra_columns: bool,
    /// Leave text that a spreadsheet would run as a formula as it is
    #[arg(long, help_heading = "CSV")]
    raw_text: bool,
    /// Add to the Hive-partitioned dataset in this directory: <view>/run=<NAME>/rank=<rank>/
    #[arg(long, value_name = "DIR", requires = "run", help_heading = "Parquet")]
    dataset: Option<PathBuf>,
    /// The run that the inputs belong to in the dataset
    #[arg(long, value_name = "NAME", requires = "dataset", help_heading = "Parquet")]
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    run: Option<String>,
    #[command(flatten)]
    timelines: TimelineArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
enum Format {
    Csv,
    Parquet,
    Arrow,
    #[value(alias = "perfetto")]
    Pftrace,
    Otf2,
}

impl Format {
    fn extension(self) -> &'static str {
        ["csv", "parquet", "arrow", "pftrace", "otf2"][self as usize]
    }
}

/// `-f` takes any number of formats, so in `convert -f csv app.db` it would take the input too.
pub fn mark_inputs_after_formats(args: &mut Vec<OsString>) {
    let place_of = |flags: [&str; 2]| args.iter().position(|word| flags.iter().any(|flag| word == flag));
    if args.get(1).is_none_or(|word| word != "convert") || place_of(["-i", "--input"]).is_some() {
        return;
    }
    let Some(flag) = place_of(["-f", "--output-format"]) else { return };
    let is_format = |word: &&OsString| Format::from_str(&word.to_string_lossy(), true).is_ok();
    let after = flag + 1 + args[flag + 1..].iter().take_while(is_format).count();
    let is_path = |word: &OsString| {
        let text = word.to_string_lossy();
        !text.starts_with('-') && (text.contains(['.', '/', '*']) || Path::new(word).exists())
    };
    if after > flag + 1 && args.get(after).is_some_and(is_path) {
        args.insert(after, "-i".into());
    }
}

impl Convert {
    pub fn run(mut self) -> Outcome {
        self.output_format.sort();
        self.output_format.dedup();
        if self.output.is_stdout() {
            return Err(wrong_usage(
                "convert writes files; `rocpd query -o -` sends a table to standard output",
            ));
        }
        if self.dataset.is_some() && !self.output_format.contains(&Format::Parquet) {
            return Err(wrong_usage("--dataset needs -f parquet"));
        }
        self.output.notice_other_format(self.output_format.iter().map(|format| format.extension()));
        let job = rocpd_analysis::Job::of(&self.input.open()?);
        let trace = job.with_tables();
        let (staging, mut written) = (Staging::for_trace(&trace), Written::default());
        for &format in &self.output_format {
            let (format, destination) = self.export(format);
            let (more, notices) =
                format.write(&trace, self.naming.naming(), self.analysis, &destination, &staging)?;
            written += more;
            notices.iter().for_each(terminal::notice);
        }

        let paths = staging.commit()?;
        match &self.dataset {
            Some(dataset) => {
                json::add_files(&paths);
                terminal::say(format_args!("Exported {} files to: {}", paths.len(), dataset.display()))
            }
            None => terminal::exported(&paths),
        }
        terminal::notice_changes(written);
        job.notices().iter().for_each(terminal::notice);
        Ok(DONE)
    }

    /// What the flags ask for in this format, and where it goes.
    fn export(&self, format: Format) -> (ExportFormat, Destination) {
        let export = match (format, self.dataset.as_ref().zip(self.run.as_ref())) {
            (Format::Csv, _) => {
                let mut options = CsvOptions::default();
                (options.split_regions, options.extra_columns) = (self.split_regions, self.extra_columns);
                (options.raw_text, options.layout_2025) = (self.raw_text, self.layout == Layout::Of2025);
                ExportFormat::Csv(options)
            }
            (Format::Parquet, Some((dataset, run))) => {
                return (ExportFormat::Dataset, Destination::new(dataset, run));
            }
            (Format::Parquet, None) => ExportFormat::Parquet,
            (Format::Arrow, _) => ExportFormat::Arrow,
            (Format::Pftrace, _) => ExportFormat::Perfetto(self.timelines.perfetto_options()),
            (Format::Otf2, _) => ExportFormat::Otf2,
        };
        (export, self.output.destination("out"))
    }
}
