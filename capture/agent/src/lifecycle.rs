//! What the agent does when the process forks, and when it ends.

use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::context::Context;
use crate::session::Session;
use crate::writer::Writer;
use crate::{gpu, libraries, panics};

const EXIT_LIMIT: Duration = Duration::from_secs(20);
/// Shorter, as `_exit` may be called from a signal handler, under a lock that the writer needs.
const QUICK_EXIT_LIMIT: Duration = Duration::from_millis(500);

static NEXT_EXIT: AtomicUsize = AtomicUsize::new(0);

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = at_load;

#[used]
#[unsafe(link_section = ".fini_array")]
static AT_UNLOAD: extern "C" fn() = at_unload;

unsafe extern "C" {
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), data: *mut c_void) -> c_int;
}

extern "C" fn at_load() {
    panics::prepare();
    NEXT_EXIT.store(libraries::next_in_scope(c"_exit").unwrap_or(0), Relaxed);
    // SAFETY: the library is never unloaded, so the handler stays valid.
    unsafe { libc::pthread_atfork(None, None, Some(after_fork)) };
}

/// The child has none of our threads, and may have our locks held. It forgets all, and starts anew.
extern "C" fn after_fork() {
    Session::forget();
    Writer::forget();
    Context::forget();
    gpu::forget();
}

/// Libraries' destructors are themselves run by an exit handler, so one that is registered now
/// runs after them all, and sees the calls that they make.
extern "C" fn at_unload() {
    extern "C" fn at_exit(status: c_int, _: *mut c_void) {
        finish(status, EXIT_LIMIT);
    }
    // SAFETY: the library stays mapped.
    unsafe { on_exit(at_exit, std::ptr::null_mut()) };
}

fn finish(status: c_int, limit: Duration) {
    panics::upholding(|| Writer::active().map(|writer| writer.finish(status as u8, limit)));
}

/// Python's worker processes end this way, often right after their last kernel.
#[unsafe(no_mangle)]
extern "C" fn _exit(status: c_int) -> ! {
    finish(status, QUICK_EXIT_LIMIT);
    // SAFETY: it is null or the next library's `_exit`, which is this system call.
    unsafe {
        if let Some(next) =
            std::mem::transmute::<usize, Option<extern "C" fn(c_int) -> !>>(NEXT_EXIT.load(Relaxed))
        {
            next(status)
        }
        loop {
            libc::syscall(libc::SYS_exit_group, status);
        }
    }
}
