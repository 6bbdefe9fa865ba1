//! The history of runs.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pyo3::prelude::*;
use rocpd_query::Monitor;
use rocpd_regression::{CheckOptions, History, RunInfo, Sampling, Selection};
use serde::Deserialize;

use crate::arrow::Table;
use crate::call::call;
use crate::diff::{Finding, Judgement, gate};
use crate::gather::Gather;
use crate::json::Json;
use crate::trace::Opened;

type Labels = BTreeMap<String, String>;

#[derive(Deserialize)]
pub struct AddRequest {
    commit: Option<String>,
    branch: Option<String>,
    labels: Labels,
    time_us: Option<i64>,
    step: Option<String>,
    warmup: Option<usize>,
}

#[derive(Deserialize)]
pub struct CheckRequest {
    run: Option<String>,
    against: Option<String>,
    since: Option<String>,
    branch: Option<String>,
    labels: Labels,
    window: usize,
    depth: usize,
    budgets: Option<PathBuf>,
    threshold: Option<f64>,
}

/// The run's id, and the notes about it.
#[pyfunction]
pub fn history_add(
    py: Python<'_>,
    directory: PathBuf,
    trace: &Opened,
    request: Json<AddRequest>,
) -> PyResult<(String, Vec<String>)> {
    let AddRequest { commit, branch, labels, time_us, step, warmup } = request.0;
    call(py, trace.monitor(), || {
        let info = RunInfo { commit, branch, labels, time_us };
        let added = History::new(directory).add(trace, &Sampling { step, warmup }, &info)?;
        Ok((added.run.id, added.notes))
    })
}

#[pyfunction]
pub fn history_runs(
    py: Python<'_>,
    directory: PathBuf,
    branch: Option<String>,
    labels: Labels,
) -> PyResult<Table> {
    call(py, &Monitor::default(), || {
        let runs = History::new(directory).list(&Selection { branch, labels })?;
        Ok(Table(Gather::one(&rocpd_regression::runs_table(&runs)?)?))
    })
}

#[pyfunction]
pub fn history_metrics(
    py: Python<'_>,
    directory: PathBuf,
    branch: Option<String>,
    labels: Labels,
) -> PyResult<Table> {
    call(py, &Monitor::default(), || {
        Ok(Table(Gather::one(&History::new(directory).metrics(&Selection { branch, labels })?)?))
    })
}

#[pyfunction]
pub fn history_check(py: Python<'_>, directory: PathBuf, request: Json<CheckRequest>) -> PyResult<Judgement> {
    let CheckRequest { run, against, since, branch, labels, window, depth, budgets, threshold } = request.0;
    let options =
        CheckOptions { selection: Selection { branch, labels }, run, against, since, window, depth };
    call(py, &Monitor::default(), || {
        let check = History::new(directory).check(&options, &gate(budgets, threshold)?)?;
        Ok(Judgement(Finding::Check(Box::new(check))))
    })
}
