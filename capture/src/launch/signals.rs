//! Lets the program receive each signal once, as if there were no launcher.
//!
//! A signal sent to the launcher alone has to be passed on. One sent to its process group, by a
//! terminal or a scheduler, has reached the program already, and many programs take a second
//! Ctrl-C to mean "stop at once". The launcher cannot tell the two apart, so a *witness* does: a
//! process in the same group, which passes on only those signals that it did not get itself.

use std::ffi::c_int;
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::AsRawFd;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI32, AtomicU64};
use std::time::Duration;

use libc::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXFSZ};
use rocpd_spool::now_ns;

const RELAYED: [c_int; 7] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM];
/// How long the witness waits for a signal that is sent to one process after another.
const WITNESS_WAIT_NS: i64 = 20_000_000;

/// The pipe to the witness, or -1.
static WITNESS: AtomicI32 = AtomicI32::new(-1);
static LAST_SIGNAL_NS: AtomicU64 = AtomicU64::new(0);

extern "C" fn on_signal(signal: c_int) {
    if signal != SIGXFSZ {
        LAST_SIGNAL_NS.store(now_ns(), Relaxed);
        let saved = io::Error::last_os_error().raw_os_error().unwrap_or(0);
        // SAFETY: it writes one byte of a live value; `errno` is always writable.
        unsafe {
            libc::write(WITNESS.load(Relaxed), [signal as u8].as_ptr().cast(), 1);
            *libc::__errno_location() = saved;
        }
    }
}

/// Catches the signals until it is dropped.
pub struct Relay {
    earlier: Vec<(c_int, libc::sigaction)>,
    pipe: (PipeReader, PipeWriter),
    witness: Option<libc::pid_t>,
}

impl Relay {
    /// Signals that are ignored stay so, which the program inherits. It inherits no handler.
    pub fn install() -> io::Result<Self> {
        let pipe = io::pipe()?;
        WITNESS.store(pipe.1.as_raw_fd(), Relaxed);
        let catch = |signal| {
            // SAFETY: a `sigaction` may be all zeros, and the handler is async-signal-safe.
            unsafe {
                let (mut ours, mut earlier): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
                (ours.sa_sigaction, ours.sa_flags) = (on_signal as *const () as usize, libc::SA_RESTART);
                libc::sigaction(signal, std::ptr::null(), &mut earlier);
                (earlier.sa_sigaction != libc::SIG_IGN && libc::sigaction(signal, &ours, &mut earlier) == 0)
                    .then_some((signal, earlier))
            }
        };
        Ok(Self {
            earlier: RELAYED.into_iter().chain([SIGXFSZ]).filter_map(catch).collect(),
            pipe,
            witness: None,
        })
    }

    /// Starts the witness.
    pub fn pass_to(&mut self, program: u32) {
        // SAFETY: the child makes only async-signal-safe calls, and never returns.
        unsafe {
            let (mut all, mut before) = std::mem::zeroed();
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
            match libc::fork() {
                0 => witness(self.pipe.0.as_raw_fd(), self.pipe.1.as_raw_fd(), program as libc::pid_t),
                pid => self.witness = Some(pid).filter(|&pid| pid > 0),
            }
            libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        }
    }

    /// From now on its process id may be another's.
    pub fn program_has_ended(&self) {
        WITNESS.store(-1, Relaxed);
        if let Some(witness) = self.witness {
            // SAFETY: it is our child, and has not been waited for.
            unsafe { libc::kill(witness, libc::SIGKILL) };
        }
    }

    /// Whether a signal came more than `delay` after the moment that lies `since` back.
    pub fn was_signalled_after(&self, delay: Duration, since: Duration) -> bool {
        let age = Duration::from_nanos(now_ns().saturating_sub(LAST_SIGNAL_NS.load(Relaxed)));
        age + delay < since
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.program_has_ended();
        // SAFETY: it waits for our own child, and restores what `install` saved.
        unsafe {
            if let Some(witness) = self.witness {
                libc::waitpid(witness, std::ptr::null_mut(), 0);
            }
            for (signal, earlier) in &self.earlier {
                libc::sigaction(*signal, earlier, std::ptr::null_mut());
            }
        }
    }
}

/// # Safety
/// It runs in a forked child that has every signal blocked.
unsafe fn witness(reader: c_int, writer: c_int, program: libc::pid_t) -> ! {
    // SAFETY: all pointers are to live locals.
    unsafe {
        // Under another name, `pkill rocpd` does not look like a signal to the group.
        libc::prctl(libc::PR_SET_NAME, c"signal-witness".as_ptr());
        libc::close(writer);
        let mut signal = 0u8;
        while libc::read(reader, (&raw mut signal).cast(), 1) == 1 {
            let mut set = std::mem::zeroed();
            libc::sigemptyset(&mut set);
            libc::sigaddset(&mut set, signal.into());
            let wait = libc::timespec { tv_sec: 0, tv_nsec: WITNESS_WAIT_NS };
            let went_to_group = libc::sigtimedwait(&set, std::ptr::null_mut(), &wait) > 0;
            if !went_to_group || libc::getpgid(program) != libc::getpgid(0) {
                libc::kill(program, signal.into());
            }
        }
        libc::_exit(0)
    }
}
