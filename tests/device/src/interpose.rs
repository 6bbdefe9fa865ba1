//! The functions of the C library and of libdrm that lead to the driver, replaced.
//!
//! Each has the contract of the function that it replaces. `open` and `ioctl` are variadic in C;
//! on x86-64 a fixed third argument is passed alike.

use std::ffi::{CStr, CString, c_char, c_int, c_ulong, c_void};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::memory::Address;
use crate::{driver, queues, topology};

/// For each descriptor, whether it stands for a device node.
static IS_DEVICE: [AtomicBool; 1 << 16] = [const { AtomicBool::new(false) }; 1 << 16];

fn is_device(descriptor: c_int) -> bool {
    IS_DEVICE.get(descriptor as usize).is_some_and(|flag| flag.load(Relaxed))
}

fn open_device() -> c_int {
    // SAFETY: the name ends in NUL.
    let descriptor = unsafe { libc::memfd_create(c"simulated-device".as_ptr(), libc::MFD_CLOEXEC) };
    IS_DEVICE[descriptor as usize].store(true, Relaxed);
    descriptor
}

/// Calls the C library's function `name`, which takes a path and at most one more word.
unsafe fn with_redirected_path(name: &CStr, path: *const c_char, more: *const c_char) -> *mut c_void {
    type Function = unsafe extern "C" fn(*const c_char, *const c_char) -> *mut c_void;
    let redirected = Address::non_null(path as u64).and_then(|path| topology::redirect(path.text()));
    let redirected = redirected.map(|path| CString::new(path).unwrap());
    // SAFETY: the caller names a function of this type, and passes its arguments.
    unsafe {
        let function =
            std::mem::transmute::<*mut c_void, Function>(libc::dlsym(libc::RTLD_NEXT, name.as_ptr()));
        function(redirected.as_deref().map_or(path, CStr::as_ptr), more)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fopen(path: *const c_char, mode: *const c_char) -> *mut c_void {
    // SAFETY: the caller's arguments.
    unsafe { with_redirected_path(c"fopen", path, mode) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fopen64(path: *const c_char, mode: *const c_char) -> *mut c_void {
    // SAFETY: the caller's arguments.
    unsafe { with_redirected_path(c"fopen64", path, mode) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn stat(path: *const c_char, result: *mut libc::stat) -> c_int {
    // SAFETY: the caller's arguments.
    unsafe { with_redirected_path(c"stat", path, result.cast()) as c_int }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn access(path: *const c_char, mode: c_int) -> c_int {
    // SAFETY: the caller's arguments.
    unsafe { with_redirected_path(c"access", path, mode as _) as c_int }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn opendir(path: *const c_char) -> *mut c_void {
    // SAFETY: the caller's argument.
    unsafe { with_redirected_path(c"opendir", path, std::ptr::null()) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn open(path: *const c_char, flags: c_int, mode: libc::mode_t) -> c_int {
    let name = Address::non_null(path as u64).map_or("", Address::text);
    if name == "/dev/kfd" || name.starts_with("/dev/dri/renderD") {
        return open_device();
    }
    // SAFETY: the caller's arguments.
    unsafe { libc::syscall(libc::SYS_openat, libc::AT_FDCWD, path, flags, mode) as c_int }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn close(descriptor: c_int) -> c_int {
    if is_device(descriptor) {
        IS_DEVICE[descriptor as usize].store(false, Relaxed);
    }
    // SAFETY: the caller's argument.
    unsafe { libc::syscall(libc::SYS_close, descriptor) as c_int }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ioctl(descriptor: c_int, request: c_ulong, argument: *mut c_void) -> c_int {
    if !is_device(descriptor) {
        // SAFETY: the caller's arguments.
        return unsafe { libc::syscall(libc::SYS_ioctl, descriptor, request, argument) as c_int };
    }
    let Err(error) = driver::answer(request, Address(argument as u64)) else { return 0 };
    // SAFETY: `errno` is always writable.
    unsafe { *libc::__errno_location() = error };
    -1
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mmap(
    at: usize,
    size: usize,
    access: c_int,
    flags: c_int,
    file: c_int,
    offset: u64,
) -> i64 {
    if !is_device(file) {
        // SAFETY: the caller's arguments.
        return unsafe { libc::syscall(libc::SYS_mmap, at, size, access, flags, file, offset) };
    }
    // Video memory is mapped without access, but the device has to reach it.
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let flags = flags & libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: it maps the range that the caller asked for.
    let mapped = unsafe { libc::syscall(libc::SYS_mmap, at, size, access, flags, -1, 0u64) };
    if mapped != -1 {
        queues::notice_mapping(offset, Address(mapped as u64), size as u64);
    }
    mapped
}

#[unsafe(no_mangle)]
extern "C" fn drmOpenRender(_minor: c_int) -> c_int {
    open_device()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn drmClose(descriptor: c_int) -> c_int {
    // SAFETY: the caller's argument.
    unsafe { close(descriptor) }
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_device_initialize(
    file: c_int,
    major: &mut u32,
    minor: &mut u32,
    device: &mut usize,
) -> c_int {
    (*major, *minor, *device) = (3, 57, file as usize);
    0
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_device_deinitialize(_device: usize) -> c_int {
    0
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_device_get_fd(_device: usize) -> c_int {
    open_device()
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_get_marketing_name(_device: usize) -> *const c_char {
    c"Simulated GPU".as_ptr()
}

/// Fills the start of an `amdgpu_gpu_info`.
#[unsafe(no_mangle)]
extern "C" fn amdgpu_query_gpu_info(_device: usize, info: &mut [u32; 20]) -> c_int {
    const FAMILY_ID: usize = 3;
    const COUNTER_KILOHERTZ: usize = 18;
    *info = [0; 20];
    info[FAMILY_ID] = 141;
    info[COUNTER_KILOHERTZ] = 100_000;
    0
}
