//! The comparison of two runs.

use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rocpd_regression::{Format, Gate, Outcome, Render, Sampling};

use crate::call::call_on_all;
use crate::error::Failure;
use crate::trace::Opened;

#[pyclass(frozen)]
pub struct Comparison(rocpd_regression::Comparison);

#[pyfunction]
pub fn diff(
    py: Python<'_>,
    base: &Opened,
    new: &Opened,
    step: Option<String>,
    warmup: Option<usize>,
    budgets: Option<PathBuf>,
    threshold: Option<f64>,
) -> PyResult<Comparison> {
    call_on_all(py, &[base.monitor(), new.monitor()], || {
        let mut gate = budgets.map(Gate::from_file).transpose()?.unwrap_or_default();
        gate.threshold = threshold.unwrap_or(gate.threshold);
        let mut sampling = Sampling::default();
        (sampling.step, sampling.warmup) = (step, warmup);
        Ok(Comparison(rocpd_regression::diff(base, new, &sampling, &gate)?))
    })
}

#[pyfunction]
pub fn regressed(comparison: &Comparison) -> bool {
    comparison.0.outcome == Outcome::Regression
}

#[pyfunction]
pub fn headline(comparison: &Comparison) -> String {
    comparison.0.headline()
}

#[pyfunction]
pub fn render(comparison: &Comparison, format: &str) -> PyResult<String> {
    let Comparison(comparison) = comparison;
    Ok(match format {
        "console" => comparison.render(Format::Console),
        "md" => comparison.render(Format::Markdown),
        "json" => comparison.render(Format::Json),
        "junit" => comparison.render(Format::Junit),
        "html" => rocpd_report::diff_report(comparison).map_err(Failure::from)?,
        _ => {
            return Err(PyValueError::new_err(format!(
                "{format:?} is not one of console, md, json, junit, html"
            )));
        }
    })
}
