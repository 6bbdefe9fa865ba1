//! Rust values that Python holds on to.

use std::any::{Any, type_name};
use std::ffi::CStr;
use std::ops::Deref;
use std::sync::Arc;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

const CAPSULE_NAME: &CStr = c"rocpd._native.handle";
type Content = Arc<dyn Any + Send + Sync>;

/// To Python, an opaque object. The value is dropped with the last reference on either side.
pub struct Handle<T>(Arc<T>);

impl<T> Handle<T> {
    pub fn new(value: T) -> Self {
        Self(Arc::new(value))
    }
}

impl<T> Deref for Handle<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<'py, T: Any + Send + Sync> IntoPyObject<'py> for Handle<T> {
    type Target = PyCapsule;
    type Output = Bound<'py, PyCapsule>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        PyCapsule::new_with_value::<Content>(py, self.0, CAPSULE_NAME)
    }
}

impl<'py, T: Any + Send + Sync> FromPyObject<'_, 'py> for Handle<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let pointer = object.cast::<PyCapsule>()?.pointer_checked(Some(CAPSULE_NAME))?;
        // SAFETY: capsules of this name are only made above, and `object` keeps this one alive.
        let content = unsafe { pointer.cast::<Content>().as_ref() };
        let wrong_kind = |_| PyTypeError::new_err(format!("not a handle of a {}", type_name::<T>()));
        Arc::clone(content).downcast().map(Self).map_err(wrong_kind)
    }
}
