//! Keeps the pages of spilled blocks from piling up in the process.
//!
//! The kernel would take them back only when it runs short, and until then they count as resident,
//! which is what batch schedulers watch.

use std::sync::Once;
use std::time::Duration;

use crate::{budget, files, preparer};

const INTERVAL: Duration = Duration::from_millis(1);
/// Where memory is short even without those pages, evicting them sooner would leave no time for work.
const LEAST_GAIN: usize = 16 << 20;

pub fn start() {
    static STARTED: Once = Once::new();
    // Without the thread, blocks spill all the same, and the kernel evicts them when it has to.
    STARTED.call_once(|| drop(std::thread::Builder::new().name("trimmer".to_owned()).spawn(trim)));
}

/// Ends only if the resident size cannot be read.
fn trim() -> Option<()> {
    let mut least = 0;
    loop {
        files::wait_for_any();
        // Started here, since most commands never spill. A low limit has no room for pages ahead of their use.
        if budget::allows_huge_pages() {
            preparer::start();
        }
        let resident = resident_bytes()?;
        least = least.min(resident);
        if resident > budget::ceiling().max(least + LEAST_GAIN) {
            files::evict_all();
            least = resident_bytes()?;
        }
        std::thread::sleep(INTERVAL);
    }
}

fn resident_bytes() -> Option<usize> {
    let pages: usize = std::fs::read_to_string("/proc/self/statm").ok()?.split(' ').nth(1)?.parse().ok()?;
    // SAFETY: the call only returns a constant of the system.
    Some(pages * usize::try_from(unsafe { libc::sysconf(libc::_SC_PAGESIZE) }).ok()?)
}
