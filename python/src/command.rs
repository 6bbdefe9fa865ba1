//! The command line, and its ways with names, units and temporary files.

use std::ffi::OsString;

use pyo3::prelude::*;

#[pyfunction]
pub fn run(py: Python<'_>, args: Vec<OsString>) -> PyResult<u8> {
    Ok(py.detach(|| rocpd_cli::run(args)))
}

#[pyfunction]
pub fn expand_placeholders(text: &str) -> String {
    rocpd_capture::expand_placeholders(text)
}

#[pyfunction]
pub fn short_name(name: &str) -> String {
    rocpd_query::short_name(name)
}

/// What screens call each of these kernels, if they are all that a trace has.
#[pyfunction]
pub fn short_names(names: Vec<String>) -> Vec<String> {
    let short = rocpd_query::ShortNames::of(names.iter().map(String::as_str));
    names.iter().map(|name| short.get(name).into_owned()).collect()
}

#[pyfunction]
pub fn show_duration(nanoseconds: f64) -> String {
    rocpd_convert::screen::duration(nanoseconds)
}

/// For the interpreter's exit, which need not drop the traces that own temporary files.
#[pyfunction]
pub fn remove_temporaries() {
    if !crate::call::is_forked() {
        rocpd_query::remove_temporaries(|| ());
    }
}
