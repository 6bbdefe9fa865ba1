//! The entry point, and how a Rust function becomes a Python one.
//!
//! This is what pyo3's attribute macros would generate; the workspace's manifest says why they are off.

use std::ptr::{null, null_mut};

use pyo3::ffi;
use pyo3::prelude::*;

/// Adds functions that take `py` and then the arguments listed, which Python passes by position.
macro_rules! add_functions {
    ($module:ident: $($home:ident::$name:ident($($argument:ident),*),)*) => {$(
        let name = std::ffi::CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()).ok();
        let function = pyo3::types::PyCFunction::new_closure($module.py(), name, None, |arguments, _| {
            let py = arguments.py();
            let [$($argument),*] = &arguments.iter().collect::<Vec<_>>()[..] else {
                let usage = concat!("call it as ", stringify!($name($($argument),*)));
                return Err(pyo3::exceptions::PyTypeError::new_err(usage));
            };
            pyo3::IntoPyObjectExt::into_py_any($home::$name(py, $($argument.extract()?),*)?, py)
        });
        $module.add(stringify!($name), function?)?;
    )*};
}
pub(crate) use add_functions;

/// Makes the module.
///
/// # Safety
///
/// Only the interpreter calls this, from a thread that is attached to it.
#[unsafe(no_mangle)]
unsafe extern "C" fn PyInit__native() -> *mut ffi::PyObject {
    let definition = Box::leak(Box::new(ffi::PyModuleDef {
        m_base: ffi::PyModuleDef_HEAD_INIT,
        m_name: c"rocpd._native".as_ptr(),
        m_doc: null(),
        // Its state is global, so it is not for subinterpreters.
        m_size: -1,
        m_methods: null_mut(),
        m_slots: null_mut(),
        m_traverse: None,
        m_clear: None,
        m_free: None,
    }));
    Python::attach(|py| {
        // SAFETY: the definition is never freed, and the call returns a new reference or sets an exception.
        let module = unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyModule_Create(definition)) };
        let filled = module.and_then(|module| crate::fill(module.cast()?).map(|()| module.into_ptr()));
        filled.unwrap_or_else(|error| {
            error.restore(py);
            null_mut()
        })
    })
}
