//! The converters.

use std::path::PathBuf;

use pyo3::prelude::*;
use rocpd_convert::{Destination, ExportFormat, Naming, Staging};
use rocpd_report::TraceReportOptions;
use serde::Deserialize;

use crate::call::call;
use crate::json::Json;
use crate::trace::Opened;

/// The arguments of a `to_...` method, by their names.
#[derive(Deserialize)]
pub struct Export {
    /// The base name of the files, or the name of a dataset's run.
    name: String,
    #[serde(default)]
    analysis: bool,
    agent_index: Option<String>,
    #[serde(default)]
    kernel_rename: bool,
    #[serde(flatten)]
    format: ExportFormat,
}

/// Returns the files written, and what the user should be told about them.
#[pyfunction]
pub fn export(
    py: Python<'_>,
    trace: &Opened,
    directory: PathBuf,
    request: Json<Export>,
) -> PyResult<(Vec<PathBuf>, Vec<String>)> {
    call(py, trace.monitor(), || {
        let Export { name, analysis, agent_index, kernel_rename, format } = request.0;
        let agent_index = agent_index.map(|word| word.parse()).transpose()?.unwrap_or_default();
        let (destination, staging) = (Destination::new(directory, name), Staging::for_trace(trace));
        let naming = Naming { agent_index, kernel_rename };
        let (written, mut notices) = format.write(trace, naming, analysis, &destination, &staging)?;
        let guarded = "text that a spreadsheet would run as a formula got a leading '; raw_text=True leaves it as it is";
        notices.extend(written.guarded_formulas.then(|| guarded.to_owned()));
        trace.monitor().check()?;
        Ok((staging.commit()?, notices))
    })
}

/// The HTML page of a trace.
#[pyfunction]
pub fn report(py: Python<'_>, trace: &Opened, timeline_only: bool) -> PyResult<String> {
    let mut options = TraceReportOptions::default();
    options.timeline_only = timeline_only;
    call(py, trace.monitor(), || Ok(rocpd_report::job_report(&trace.job, &options)?))
}
