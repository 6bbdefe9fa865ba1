//! This process as the stand-in for the traced program: what that inherits, and how this ends.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rocpd_capture::shell_word;

static WAS_SIGPIPE_IGNORED: AtomicBool = AtomicBool::new(false);

/// Runs before Rust's runtime, which ignores `SIGPIPE` and gives every child the default.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array")]
static NOTE_SIGPIPE: extern "C" fn() = {
    extern "C" fn note() {
        // SAFETY: a `sigaction` may be all zeros, and with no new action the call only fills it in.
        let action = unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(libc::SIGPIPE, std::ptr::null(), &mut action);
            action
        };
        WAS_SIGPIPE_IGNORED.store(action.sa_sigaction == libc::SIG_IGN, Relaxed);
    }
    note
};

/// Whether this is the `rocpd` that pip installs.
fn is_python() -> bool {
    let executable = std::env::current_exe().unwrap_or_default();
    executable.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"python"))
}

/// Undoes, for `program`, what the language's runtime has done to this process's signals.
pub fn restore_signals(program: &mut Command) {
    let (signal, action) = match (is_python(), WAS_SIGPIPE_IGNORED.load(Relaxed)) {
        (true, _) => (libc::SIGXFSZ, libc::SIG_DFL),
        (false, true) => (libc::SIGPIPE, libc::SIG_IGN),
        (false, false) => return,
    };
    // SAFETY: `signal` is async-signal-safe.
    unsafe {
        program.pre_exec(move || {
            libc::signal(signal, action);
            Ok(())
        })
    };
}

/// The shell words that run this very rocpd.
pub fn own_command() -> Option<String> {
    if !is_python() {
        return Some(shell_word(std::env::current_exe().ok()?.to_str()?));
    }
    // A virtual environment's interpreter is a link, which must not be resolved.
    let invoked = PathBuf::from(std::env::args_os().next()?);
    let python = if invoked.components().count() > 1 { std::path::absolute(invoked).ok()? } else { invoked };
    Some(format!("{} -m rocpd", shell_word(python.to_str()?)))
}

/// Gives the program's exit status, or dies of the signal that it died of.
pub fn end_like(status: ExitStatus) -> u8 {
    let Some(signal) = status.signal() else { return status.code().unwrap_or_default() as u8 };
    // SAFETY: the calls take plain values. The program has left its own core, if any.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
    128 + signal as u8
}
