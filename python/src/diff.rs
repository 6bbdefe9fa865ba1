//! The comparison of two runs, and what it shares with the check of a history.

use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rocpd_regression::{Check, Comparison, Format, Gate, Outcome, Render, Sampling};

use crate::call::call_on_all;
use crate::error::{Failure, Result};
use crate::json::Json;
use crate::trace::Opened;

/// What a gate found.
pub enum Finding {
    Comparison(Box<Comparison>),
    Check(Box<Check>),
}

#[pyclass(frozen)]
pub struct Judgement(pub Finding);

impl Judgement {
    fn content(&self) -> &dyn Render {
        match &self.0 {
            Finding::Comparison(comparison) => &**comparison,
            Finding::Check(check) => &**check,
        }
    }
}

pub fn gate(budgets: Option<PathBuf>, threshold: Option<f64>) -> Result<Gate> {
    let mut gate = budgets.map(Gate::from_file).transpose()?.unwrap_or_default();
    gate.threshold = threshold.unwrap_or(gate.threshold);
    Ok(gate)
}

#[pyfunction]
pub fn diff(
    py: Python<'_>,
    base: &Opened,
    new: &Opened,
    step: Option<String>,
    warmup: Option<usize>,
    budgets: Option<PathBuf>,
    threshold: Option<f64>,
) -> PyResult<Judgement> {
    call_on_all(py, &[base.monitor(), new.monitor()], || {
        let comparison =
            rocpd_regression::diff(base, new, &Sampling { step, warmup }, &gate(budgets, threshold)?)?;
        Ok(Judgement(Finding::Comparison(Box::new(comparison))))
    })
}

#[pyfunction]
pub fn outcome(judgement: &Judgement) -> Json<Outcome> {
    Json(match &judgement.0 {
        Finding::Comparison(comparison) => comparison.outcome,
        Finding::Check(check) => check.outcome,
    })
}

#[pyfunction]
pub fn headline(judgement: &Judgement) -> String {
    judgement.content().headline()
}

#[pyfunction]
pub fn render(judgement: &Judgement, format: &str) -> PyResult<String> {
    Ok(match (format, &judgement.0) {
        ("console", _) => judgement.content().render(Format::Console),
        ("md", _) => judgement.content().render(Format::Markdown),
        ("json", _) => judgement.content().render(Format::Json),
        ("junit", _) => judgement.content().render(Format::Junit),
        ("html", Finding::Comparison(it)) => rocpd_report::diff_report(it).map_err(Failure::from)?,
        ("html", Finding::Check(it)) => rocpd_report::history_report(it).map_err(Failure::from)?,
        _ => {
            return Err(PyValueError::new_err(format!(
                "{format:?} is not one of console, md, json, junit, html"
            )));
        }
    })
}
