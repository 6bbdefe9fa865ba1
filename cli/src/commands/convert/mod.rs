//! `rocpd convert`.

mod timelines;

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use rocpd_convert::{CsvOptions, Staging, Written, write_arrow, write_csv, write_dataset, write_parquet};

use self::timelines::{Job, TimelineArgs};
use crate::args::{InputArgs, NamingArgs, OutputArgs};
use crate::exit::{DONE, Outcome, wrong_usage};
use crate::terminal;

/// Write a trace as CSV, Parquet, Arrow, Perfetto or OTF2 files
#[derive(Args)]
#[command(after_help = "Examples:
  rocpd convert -i app_results.db -f csv parquet -d exports
  rocpd convert -i 'ranks/*.db' -f pftrace --start 40% --end 45%")]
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
        let trace = self.input.open()?;
        let analysis = rocpd_analysis::Tables::of(&trace);
        let trace = analysis.add_to(trace);
        let tables = if self.analysis { rocpd_analysis::TABLES } else { &[] };
        let (destination, staging) = (&self.output.destination("out"), Staging::for_trace(&trace));
        let job = Job {
            trace: &trace,
            naming: self.naming.naming(),
            analysis: self.analysis,
            destination,
            staging: &staging,
        };
        let mut written = Written::default();
        for format in &self.output_format {
            match (format, self.dataset.as_deref().zip(self.run.as_deref())) {
                (Format::Csv, _) => {
                    written += write_csv(&trace, &self.csv_options(tables), destination, &staging)?
                }
                (Format::Parquet, None) => written += write_parquet(&trace, tables, destination, &staging)?,
                (Format::Parquet, Some((dataset, run))) => {
                    written += write_dataset(&trace, tables, dataset, run, &staging)?;
                }
                (Format::Arrow, _) => written += write_arrow(&trace, tables, destination, &staging)?,
                (Format::Pftrace, _) => self.timelines.write_perfetto(&job)?,
                (Format::Otf2, _) => self.timelines.write_otf2(&job)?,
            }
        }

        let paths = staging.commit()?;
        match &self.dataset {
            Some(dataset) => {
                terminal::say(format_args!("Exported {} files to: {}", paths.len(), dataset.display()))
            }
            None => terminal::exported(&paths),
        }
        terminal::notice_changes(written);
        analysis.notices().iter().for_each(terminal::notice);
        Ok(DONE)
    }

    fn csv_options(&self, tables: &[&str]) -> CsvOptions {
        let mut options = CsvOptions::default();
        options.naming = self.naming.naming();
        (options.split_regions, options.extra_columns) = (self.split_regions, self.extra_columns);
        options.raw_text = self.raw_text;
        options.tables = tables.iter().map(|&table| table.to_owned()).collect();
        options
    }
}
