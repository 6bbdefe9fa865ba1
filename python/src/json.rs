//! Values that cross over as Python's plain dicts and lists.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub struct Json<T>(pub T);

fn invalid(error: serde_json::Error) -> PyErr {
    PyValueError::new_err(error.to_string())
}

impl<'py, T: Serialize> IntoPyObject<'py> for Json<T> {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        py.import("json")?.call_method1("loads", (serde_json::to_string(&self.0).map_err(invalid)?,))
    }
}

impl<'py, T: DeserializeOwned> FromPyObject<'_, 'py> for Json<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let text: String = object.py().import("json")?.call_method1("dumps", (object,))?.extract()?;
        // By way of a value, so that an error names no place in a text that the user never saw.
        serde_json::from_str(&text).and_then(serde_json::from_value).map(Self).map_err(invalid)
    }
}
