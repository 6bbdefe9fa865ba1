//! The converters.

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use pyo3::prelude::*;
use rocpd_convert::{CsvOptions, Destination, Naming, PerfettoOptions, Staging};
use rocpd_query::Trace;
use rocpd_report::TraceReportOptions;
use serde::Deserialize;

use crate::call::call;
use crate::error::Result;
use crate::handle::Handle;
use crate::json::Json;
use crate::trace::Opened;

#[derive(Deserialize)]
pub struct Job {
    /// The base name of the files, or the name of a dataset's run.
    name: String,
    analysis: bool,
    #[serde(flatten)]
    format: Format,
}

#[derive(Deserialize)]
#[serde(tag = "format", rename_all = "lowercase")]
enum Format {
    Csv {
        naming: Names,
        split_regions: bool,
        extra_columns: bool,
        raw_text: bool,
    },
    Parquet,
    Arrow,
    Dataset,
    Perfetto {
        naming: Names,
        group_by_queue: bool,
        annotate_args: bool,
        annotate_pmc: bool,
        annotate_kfd: bool,
        dependencies: bool,
        compress: bool,
        split_size: Option<NonZeroU64>,
    },
    Otf2 {
        naming: Names,
    },
}

/// `agent_index` and `kernel_rename`.
#[derive(Deserialize)]
struct Names(String, bool);

impl Names {
    fn parse(self) -> Result<Naming> {
        Ok(Naming { agent_index: self.0.parse()?, kernel_rename: self.1 })
    }
}

/// Returns the files written, and what the user should be told about them.
pub fn export(
    py: Python<'_>,
    trace: Handle<Opened>,
    directory: PathBuf,
    job: Json<Job>,
) -> PyResult<(Vec<PathBuf>, Vec<String>)> {
    call(py, trace.monitor(), || {
        let staging = Staging::for_trace(&trace);
        let notices = job.0.stage(&trace, &directory, &staging)?;
        trace.monitor().check()?;
        Ok((staging.commit()?, notices))
    })
}

/// The HTML page of a trace.
pub fn report(py: Python<'_>, trace: Handle<Opened>, timeline_only: bool) -> PyResult<String> {
    let mut options = TraceReportOptions::default();
    options.timeline_only = timeline_only;
    call(py, trace.monitor(), || Ok(rocpd_report::trace_report(&trace, &options)?))
}

impl Job {
    fn stage(self, trace: &Trace, directory: &Path, staging: &Staging) -> Result<Vec<String>> {
        let destination = &Destination::new(directory, &self.name);
        let tables = if self.analysis { rocpd_analysis::TABLES } else { &[] };
        let written = match self.format {
            Format::Csv { naming, split_regions, extra_columns, raw_text } => {
                let mut options = CsvOptions::default();
                (options.naming, options.raw_text) = (naming.parse()?, raw_text);
                (options.split_regions, options.extra_columns) = (split_regions, extra_columns);
                options.tables = tables.iter().map(|&table| table.to_owned()).collect();
                rocpd_convert::write_csv(trace, &options, destination, staging)?
            }
            Format::Parquet => rocpd_convert::write_parquet(trace, tables, destination, staging)?,
            Format::Arrow => rocpd_convert::write_arrow(trace, tables, destination, staging)?,
            Format::Dataset => rocpd_convert::write_dataset(trace, tables, directory, &self.name, staging)?,
            Format::Perfetto {
                naming,
                group_by_queue,
                annotate_args,
                annotate_pmc,
                annotate_kfd,
                dependencies,
                compress,
                split_size,
            } => {
                let mut options = PerfettoOptions::default();
                (options.naming, options.group_by_queue) = (naming.parse()?, group_by_queue);
                (options.annotate_args, options.annotate_pmc) = (annotate_args, annotate_pmc);
                (options.annotate_kfd, options.dependencies) = (annotate_kfd, dependencies);
                (options.analysis, options.compress, options.split_size) =
                    (self.analysis, compress, split_size);
                return Ok(rocpd_convert::write_perfetto(trace, &options, destination, staging)?);
            }
            Format::Otf2 { naming } => {
                return Ok(rocpd_convert::write_otf2(trace, naming.parse()?, destination, staging)?);
            }
        };
        let guarded = "text that a spreadsheet would run as a formula got a leading '; raw_text=True leaves it as it is";
        Ok(written.guarded_formulas.then(|| guarded.to_owned()).into_iter().collect())
    }
}
