//! The two ways in which ROCTx's calls reach the agent.
//!
//! When the agent is preloaded, its own `roctx*` functions come before ROCTx's, so markers work from
//! the start of the process. They pass each call on, for the sake of other tools. Callers that reach
//! `libroctx64` directly, through a handle or because nothing was preloaded, arrive by its callback.

use std::borrow::Cow;
use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use super::ranges;
use crate::libraries::{self, Library};
use crate::panics;

pub const REGISTER: &CStr = c"roctxRegisterTracerCallback";

thread_local! {
    /// Set while a call is passed on, so that the callback does not record it again.
    static IS_FORWARDING: Cell<bool> = const { Cell::new(false) };
}

/// The function of a ROCTx library that one of ours hides.
struct Real {
    name: &'static CStr,
    address: AtomicUsize,
    /// How many libraries had been loaded when it was last looked for in vain.
    missing_after: AtomicU64,
}

impl Real {
    const fn new(name: &'static CStr) -> Self {
        Self { name, address: AtomicUsize::new(0), missing_after: AtomicU64::new(0) }
    }

    fn find(&self) -> Option<usize> {
        if self.address.load(Acquire) == 0 {
            let loads = libraries::history().loads;
            if self.missing_after.load(Relaxed) != loads {
                match libraries::behind_ours(self.name) {
                    Some(address) => self.address.store(address, Release),
                    None => self.missing_after.store(loads, Relaxed),
                }
            }
        }
        Some(self.address.load(Acquire)).filter(|&address| address != 0)
    }

    /// Passes a call on, if a ROCTx library is loaded.
    ///
    /// # Safety
    /// `argument` is the function's one argument, if it has any, and keeps its contract.
    unsafe fn forward(&self, argument: u64) -> Option<u64> {
        let address = panics::upholding(|| self.find())??;
        let was_forwarding = IS_FORWARDING.replace(true);
        // SAFETY: the caller's promise.
        let result =
            unsafe { std::mem::transmute::<usize, unsafe extern "C" fn(u64) -> u64>(address)(argument) };
        IS_FORWARDING.set(was_forwarding);
        Some(result)
    }
}

macro_rules! forward {
    ($name:literal, $argument:expr) => {{
        static REAL: Real = Real::new($name);
        let argument = $argument;
        // SAFETY: the program keeps ROCTx's contract.
        unsafe { REAL.forward(argument) }
    }};
}

/// # Safety
/// `message` is null or a C string that outlives the result.
unsafe fn text<'a>(message: *const c_char) -> Cow<'a, str> {
    // SAFETY: the caller's promise.
    if message.is_null() { "".into() } else { unsafe { CStr::from_ptr(message) }.to_string_lossy() }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn roctxMarkA(message: *const c_char) {
    forward!(c"roctxMarkA", message as u64);
    // SAFETY: ROCTx's contract.
    panics::tracing(|| ranges::mark(&unsafe { text(message) }));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn roctxRangePushA(message: *const c_char) -> c_int {
    let real_level = forward!(c"roctxRangePushA", message as u64).map(|level| level as c_int);
    // SAFETY: ROCTx's contract.
    real_level.or(panics::upholding(|| ranges::push(&unsafe { text(message) }))).unwrap_or(-1)
}

#[unsafe(no_mangle)]
extern "C" fn roctxRangePop() -> c_int {
    let own_level = panics::upholding(ranges::pop);
    forward!(c"roctxRangePop", 0).map(|level| level as c_int).or(own_level).unwrap_or(-1)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn roctxRangeStartA(message: *const c_char) -> u64 {
    /// Far from the ids of ROCTx itself, which counts from 1.
    static NEXT_ID: AtomicU64 = AtomicU64::new(1 << 30);
    let id = forward!(c"roctxRangeStartA", message as u64).unwrap_or_else(|| NEXT_ID.fetch_add(1, Relaxed));
    // SAFETY: ROCTx's contract.
    panics::tracing(|| ranges::start(&unsafe { text(message) }, id));
    id
}

#[unsafe(no_mangle)]
extern "C" fn roctxRangeStop(id: u64) {
    panics::tracing(|| ranges::stop(id));
    forward!(c"roctxRangeStop", id);
}

#[unsafe(no_mangle)]
extern "C" fn roctxProfilerPause(thread: u64) -> c_int {
    panics::tracing(|| ranges::control(true, thread));
    forward!(c"roctxProfilerPause", thread).map_or(0, |status| status as c_int)
}

#[unsafe(no_mangle)]
extern "C" fn roctxProfilerResume(thread: u64) -> c_int {
    panics::tracing(|| ranges::control(false, thread));
    forward!(c"roctxProfilerResume", thread).map_or(0, |status| status as c_int)
}

#[repr(C)]
struct CallbackData {
    message: *const c_char,
    id: u64,
}

unsafe extern "C" fn callback(domain: u32, operation: u32, data: *const CallbackData) -> c_int {
    const ROCTX: u32 = 6;
    if domain == ROCTX && !IS_FORWARDING.get() {
        // SAFETY: ROCTx fills in the fields that each operation has.
        panics::tracing(|| unsafe {
            match operation {
                0 => ranges::mark(&text((*data).message)),
                1 => drop(ranges::push(&text((*data).message))),
                2 => drop(ranges::pop()),
                3 => ranges::start(&text((*data).message), (*data).id),
                4 => ranges::stop((*data).id),
                _ => {}
            }
        });
    }
    c_int::from(domain != ROCTX)
}

/// Registers the callback with a `libroctx64`. That has room for one, so a tool that comes later
/// takes it over, and the agent then hears only the calls that are made by name.
pub fn listen_to(library: Library) {
    type Register = unsafe extern "C" fn(unsafe extern "C" fn(u32, u32, *const CallbackData) -> c_int);
    if let Some(register) = library.function(REGISTER) {
        // SAFETY: that is the function's type.
        unsafe { std::mem::transmute::<*const u8, Register>(register.as_ptr())(callback) };
    }
}
