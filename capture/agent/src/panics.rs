//! What happens when the agent has a bug: tracing stops, and the program goes on.
//!
//! A panic must not unwind into the runtime, so all that a hook does of its own runs in [`tracing`]
//! or [`upholding`]. The call that it passes on runs outside them. That call is thus made exactly
//! once whatever happens, and the program's own exceptions pass through.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8};

static HAS_PANICKED: AtomicBool = AtomicBool::new(false);
static FIRST_MESSAGE: OnceLock<String> = OnceLock::new();
static INJECTED: AtomicU8 = AtomicU8::new(0);

/// The places at which the tests can make the agent panic, by naming one in `ROCPD_AGENT_PANIC`.
#[derive(Clone, Copy)]
pub enum Site {
    Call = 1,
    Packet,
    Poller,
}

/// Keeps panics off the program's stderr. The agent has its own copy of `std`, and so its own hook.
pub fn prepare() {
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        FIRST_MESSAGE.get_or_init(|| format!("{place}: {}", panic.payload_as_str().unwrap_or_default()));
    }));
    let site = match std::env::var("ROCPD_AGENT_PANIC").as_deref() {
        Ok("call") => Site::Call,
        Ok("packet") => Site::Packet,
        Ok("poller") => Site::Poller,
        _ => return,
    };
    INJECTED.store(site as u8, Relaxed);
}

#[inline]
pub fn inject(site: Site) {
    assert!(INJECTED.load(Relaxed) != site as u8, "ROCPD_AGENT_PANIC asked for this");
}

#[inline]
pub fn has_panicked() -> bool {
    HAS_PANICKED.load(Relaxed)
}

/// Runs `work`, which only serves the trace. Gives `None` if it panics, or if anything has.
#[inline]
pub fn tracing<T>(work: impl FnOnce() -> T) -> Option<T> {
    if has_panicked() { None } else { upholding(work) }
}

/// Runs `work` even after a panic, since the program or the records so far depend on it.
#[inline]
pub fn upholding<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).inspect_err(|_| HAS_PANICKED.store(true, Relaxed)).ok()
}

/// What to tell the user, once there has been a panic.
pub fn notice() -> Option<String> {
    has_panicked().then(|| {
        let message = FIRST_MESSAGE.get().map_or("its start", String::as_str);
        format!("tracing stopped early, and the program went on: the agent panicked at {message}")
    })
}
