//! Runs long work without the GIL, and stops it on Ctrl-C.

use std::sync::OnceLock;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use pyo3::prelude::*;
use rocpd_query::Monitor;

use crate::error::{Error, Result};

/// How long a signal may wait for its handler.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);
/// That of a main thread, since SQLite recurses over the expressions that users write.
const STACK_BYTES: usize = 8 << 20;

/// The process in which the thread pool may have started.
static FIRST_WORKER: OnceLock<u32> = OnceLock::new();

/// Whether this process is a fork of one that has done work. It has the pool, but not its threads.
pub fn is_forked() -> bool {
    FIRST_WORKER.get().is_some_and(|&first| first != std::process::id())
}

/// Runs `work` on a thread of its own, as Python's signal handlers only run on the calling one.
///
/// If a handler raises, `monitor` is cancelled until `work` has ended, and the exception is passed on.
pub fn call<T: Send>(
    py: Python<'_>,
    monitor: &Monitor,
    work: impl FnOnce() -> Result<T> + Send,
) -> PyResult<T> {
    call_on_all(py, &[monitor], work)
}

/// As [`call`], for work on several traces.
pub fn call_on_all<T: Send>(
    py: Python<'_>,
    monitors: &[&Monitor],
    work: impl FnOnce() -> Result<T> + Send,
) -> PyResult<T> {
    FIRST_WORKER.get_or_init(std::process::id);
    if is_forked() {
        return Err(Error::new_err(
            "rocpd cannot work in a fork of a process that has used it; \
             start workers with multiprocessing.get_context(\"spawn\")",
        ));
    }
    std::thread::scope(|scope| {
        let (running, mut ended) = channel::<()>();
        let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || {
            let _until_it_ends = running;
            work()
        })?;
        let mut signalled = Ok(());
        while signalled.is_ok() {
            let ended = &mut ended;
            if py.detach(move || ended.recv_timeout(SIGNAL_INTERVAL)) != Err(RecvTimeoutError::Timeout) {
                break;
            }
            signalled = py.check_signals().inspect_err(|_| monitors.iter().for_each(|it| it.cancel()));
        }
        let outcome = py.detach(|| worker.join());
        signalled.inspect_err(|_| monitors.iter().for_each(|it| it.resume()))?;
        Ok(outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
    })
}
