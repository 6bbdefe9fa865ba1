//! On a signal, removes temporary files and then dies of it.

use std::ffi::c_int;
use std::io;
use std::sync::Mutex;

use rocpd_query::Monitor;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

static CANCELLED_BY_CTRL_C: Mutex<Option<Monitor>> = Mutex::new(None);

pub fn install() -> io::Result<()> {
    // A caught SIGXFSZ makes a write past `ulimit -f` fail as one to a full disk does.
    let mut signals =
        Signals::new([SIGINT, SIGTERM, SIGHUP, SIGXFSZ].into_iter().filter(|&signal| !is_ignored(signal)))?;
    std::thread::Builder::new().spawn(move || signals.forever().for_each(handle))?;
    Ok(())
}

/// From now on Ctrl-C ends the work that `monitor` watches, and not the program.
pub fn cancel_on_ctrl_c(monitor: &Monitor) {
    CANCELLED_BY_CTRL_C.lock().into_iter().for_each(|mut slot| *slot = Some(monitor.clone()));
}

fn handle(signal: c_int) {
    match (signal, CANCELLED_BY_CTRL_C.lock().ok().and_then(|slot| slot.clone())) {
        (SIGXFSZ, _) => {}
        (SIGINT, Some(monitor)) => monitor.cancel(),
        _ => {
            crate::progress::stop();
            rocpd_query::remove_temporaries(|| drop(signal_hook::low_level::emulate_default_handler(signal)));
        }
    }
}

/// `nohup` and a shell's background jobs count on such a signal staying ignored.
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and with no new action the call only fills in the old one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
