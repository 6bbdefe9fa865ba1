//! Which Python exception an error becomes. Its message stays that of the command line.

use std::io;

use pyo3::PyErr;
use rocpd_query::InputProblem;

pyo3::import_exception!(rocpd._errors, Error);
pyo3::import_exception!(rocpd._errors, InputError);
pyo3::import_exception!(rocpd._errors, InputNotFoundError);
pyo3::import_exception!(rocpd._errors, OutputError);
pyo3::import_exception!(rocpd._errors, QueryError);

pub type Result<T> = std::result::Result<T, Failure>;

/// An exception that is yet to be raised. Making one needs no GIL.
pub struct Failure(PyErr);

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<rocpd_query::Error> for Failure {
    fn from(error: rocpd_query::Error) -> Self {
        use rocpd_query::Error::*;
        let raise = match &error {
            Input { problem: InputProblem::Io(cause), .. } if cause.kind() == io::ErrorKind::NotFound => {
                InputNotFoundError::new_err
            }
            Input { problem: InputProblem::NotFound, .. } => InputNotFoundError::new_err,
            Input { .. } | NoInputs | DuplicateRecording { .. } => InputError::new_err,
            Sql { .. } | UnknownTable { .. } | UnknownColumn { .. } => QueryError::new_err,
            _ => Error::new_err,
        };
        Self(raise(error.to_string()))
    }
}

impl From<rocpd_convert::Error> for Failure {
    fn from(error: rocpd_convert::Error) -> Self {
        use rocpd_convert::Error::*;
        match error {
            Query(error) => error.into(),
            Io(_) | OutputIsInput(_) => Self(OutputError::new_err(error.to_string())),
            _ => Self(Error::new_err(error.to_string())),
        }
    }
}

impl From<rocpd_analysis::Error> for Failure {
    fn from(error: rocpd_analysis::Error) -> Self {
        rocpd_query::Error::from(error).into()
    }
}

impl From<rocpd_regression::Error> for Failure {
    fn from(error: rocpd_regression::Error) -> Self {
        match error {
            rocpd_regression::Error::Query(error) => error.into(),
            _ => Self(Error::new_err(error.to_string())),
        }
    }
}

impl From<rocpd_report::Error> for Failure {
    fn from(error: rocpd_report::Error) -> Self {
        match error {
            rocpd_report::Error::Query(error) => error.into(),
            _ => Self(Error::new_err(error.to_string())),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        rocpd_convert::Error::Io(error).into()
    }
}

impl From<arrow_schema::ArrowError> for Failure {
    fn from(error: arrow_schema::ArrowError) -> Self {
        rocpd_query::Error::Arrow(error).into()
    }
}

impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        Self(Error::new_err(format!(
            "a result cannot be passed on ({error}); do all workers have one version of rocpd?"
        )))
    }
}
