//! Finds functions in the libraries that the program has loaded, however it loaded them.

use std::ffi::{CStr, CString, c_int, c_void};

/// A library that stays loaded from now on.
#[derive(Clone, Copy)]
pub struct Library(*mut c_void);

impl Library {
    /// The library with this soname or path, if it is loaded already.
    pub fn loaded(name: &CStr) -> Option<Self> {
        // SAFETY: with `RTLD_NOLOAD` no new code is loaded.
        let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        found(handle).map(Self)
    }

    /// The libraries that come after the agent in the global scope.
    pub fn next() -> Self {
        Self(libc::RTLD_NEXT)
    }

    /// The loaded libraries that have `word` in their paths.
    pub fn named_like(word: &str) -> impl Iterator<Item = Self> {
        let mut paths: Vec<CString> = Vec::new();
        for_each_loaded(&mut |info| {
            // SAFETY: the loader gives every object a name, if an empty one.
            let path = unsafe { CStr::from_ptr(info.dlpi_name) };
            if path.to_string_lossy().contains(word) {
                paths.push(path.into());
            }
            true
        });
        paths.into_iter().filter_map(|path| Self::loaded(&path))
    }

    /// The address of a function.
    pub fn function(self, name: &CStr) -> Option<usize> {
        // SAFETY: the handle is never closed.
        found(unsafe { libc::dlsym(self.0, name.as_ptr()) }).map(|address| address as usize)
    }
}

/// Takes the error of a failed look-up, which the program's next `dlerror` must not see.
fn found(pointer: *mut c_void) -> Option<*mut c_void> {
    if pointer.is_null() {
        // SAFETY: `dlerror` has no preconditions.
        unsafe { libc::dlerror() };
        return None;
    }
    Some(pointer)
}

/// A number that changes whenever a library is loaded.
pub fn generation() -> u64 {
    let mut loads = 0;
    for_each_loaded(&mut |info| {
        loads = info.dlpi_adds;
        false
    });
    loads
}

/// Visits the loaded objects for as long as `visit` returns true.
fn for_each_loaded(mut visit: &mut dyn FnMut(&libc::dl_phdr_info) -> bool) {
    unsafe extern "C" fn step(info: *mut libc::dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: `visit` is what is passed below, and `info` is valid during the call.
        c_int::from(!unsafe { (*visit.cast::<&mut dyn FnMut(&libc::dl_phdr_info) -> bool>())(&*info) })
    }
    // SAFETY: `step` is called only before this returns.
    unsafe { libc::dl_iterate_phdr(Some(step), (&raw mut visit).cast()) };
}
