//! The command line, and its ways with names, units and temporary files.

use std::ffi::OsString;

use pyo3::prelude::*;

pub fn run(py: Python<'_>, args: Vec<OsString>) -> PyResult<u8> {
    Ok(py.detach(|| rocpd_cli::run(args)))
}

pub fn expand_placeholders(_: Python<'_>, text: &str) -> PyResult<String> {
    Ok(rocpd_capture::expand_placeholders(text))
}

pub fn short_name(_: Python<'_>, name: &str) -> PyResult<String> {
    Ok(rocpd_query::short_name(name))
}

pub fn show_duration(_: Python<'_>, nanoseconds: f64) -> PyResult<String> {
    Ok(rocpd_convert::screen::duration(nanoseconds))
}

/// For the interpreter's exit, which need not drop the traces that own temporary files.
pub fn remove_temporaries(_: Python<'_>) -> PyResult<()> {
    if !crate::call::is_forked() {
        rocpd_query::remove_temporaries(|| ());
    }
    Ok(())
}
