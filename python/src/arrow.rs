//! Hands a batch to Python through Arrow's C stream interface, which shares its buffers.

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchIterator};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

/// To Python, the capsule that an `__arrow_c_stream__` method returns.
pub struct Table(pub RecordBatch);

impl<'py> IntoPyObject<'py> for Table {
    type Target = PyCapsule;
    type Output = Bound<'py, PyCapsule>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        let schema = self.0.schema();
        let stream = FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new([Ok(self.0)], schema)));
        PyCapsule::new_with_value(py, stream, c"arrow_array_stream")
    }
}
