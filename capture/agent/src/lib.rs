//! The library that runs inside the traced program.
//!
//! ```text
//!  hip, hsa, markers ── calls ──────────────┐
//!        │ context                          ▼
//!  gpu: packets ── poller thread ──────► buffers ── writer thread ──► spool, subscribers
//! ```
//!
//! It must never harm its host. It does nothing until the program starts HSA, sets a marker or
//! calls [`api`]; it touches files only on its own thread, which has every signal blocked; it never
//! waits for a GPU signal; and where it runs out of room it drops records and counts them.

mod api;
mod buffers;
mod calls;
mod context;
mod gpu;
mod handover;
mod hip;
mod hsa;
mod libraries;
mod lifecycle;
mod markers;
mod output;
mod process;
mod session;
mod signature;
mod subscribers;
mod writer;

use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Locks `mutex`. If a thread of ours has panicked under it, the program's threads still go on.
#[inline]
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Polls until `done`, and says whether that happened within `limit`.
///
/// It takes no lock, so it also works where `exit` was called from a signal handler.
fn wait_until(limit: Duration, mut done: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !done() {
        let waited = start.elapsed();
        if waited >= limit {
            return false;
        }
        std::thread::sleep((waited / 8).clamp(Duration::from_micros(20), Duration::from_millis(2)));
    }
    true
}

/// Starts a thread that no signal meant for the program can reach.
fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Option<std::thread::Thread> {
    // SAFETY: the sets are plain data, and the calling thread gets its own mask back.
    unsafe {
        let (mut all, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let spawned = std::thread::Builder::new().name(name.into()).spawn(work);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        spawned.ok().map(|handle| handle.thread().clone())
    }
}

/// Tells the user something that no database can, because none is being written.
fn complain(message: &str) {
    let _ = std::io::stderr().write_all(format!("rocpd: {message}\n").as_bytes());
}
