//! The comparison of two runs.

use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rocpd_regression::{Comparison, Format, Gate, Outcome, Render, Sampling};

use crate::call::call_on_all;
use crate::error::Failure;
use crate::handle::Handle;
use crate::trace::Opened;

pub fn diff(
    py: Python<'_>,
    base: Handle<Opened>,
    new: Handle<Opened>,
    (step, warmup): (Option<String>, Option<usize>),
    (budgets, threshold): (Option<PathBuf>, Option<f64>),
) -> PyResult<Handle<Comparison>> {
    call_on_all(py, &[base.monitor(), new.monitor()], || {
        let mut gate = budgets.map(Gate::from_file).transpose()?.unwrap_or_default();
        gate.threshold = threshold.unwrap_or(gate.threshold);
        let mut sampling = Sampling::default();
        (sampling.step, sampling.warmup) = (step, warmup);
        Ok(Handle::new(rocpd_regression::diff(&base, &new, &sampling, &gate)?))
    })
}

pub fn regressed(_: Python<'_>, comparison: Handle<Comparison>) -> PyResult<bool> {
    Ok(comparison.outcome == Outcome::Regression)
}

pub fn headline(_: Python<'_>, comparison: Handle<Comparison>) -> PyResult<String> {
    Ok(comparison.headline())
}

pub fn render(_: Python<'_>, comparison: Handle<Comparison>, format: &str) -> PyResult<String> {
    Ok(match format {
        "console" => comparison.render(Format::Console),
        "md" => comparison.render(Format::Markdown),
        "json" => comparison.render(Format::Json),
        "junit" => comparison.render(Format::Junit),
        "html" => rocpd_report::diff_report(&comparison).map_err(Failure::from)?,
        _ => {
            return Err(PyValueError::new_err(format!(
                "{format:?} is not one of console, md, json, junit, html"
            )));
        }
    })
}
