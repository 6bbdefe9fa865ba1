//! Counters, locks and threads, in the forms that are safe inside another program.

use std::io::Write;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Counts from 1.
#[derive(Default)]
#[repr(align(64))]
pub struct Ids(AtomicU64);

impl Ids {
    pub const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    #[inline]
    pub fn next(&self) -> u64 {
        self.0.fetch_add(1, Relaxed) + 1
    }
}

/// Locks `mutex`. If a thread of ours has panicked under it, the program's threads still go on.
#[inline]
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Polls until `done`, and says whether that happened within `limit`.
///
/// It takes no lock, so it also works where `exit` was called from a signal handler.
pub fn wait_until(limit: Duration, mut done: impl FnMut() -> bool) -> bool {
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
pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Option<std::thread::Thread> {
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
pub fn complain(message: &str) {
    let _ = std::io::stderr().write_all(format!("rocpd: {message}\n").as_bytes());
}
