//! Keeps the pages of spilled blocks from piling up in the process.
//!
//! The kernel would take them back only when it runs short, and until then they count as resident,
//! which is what batch schedulers watch.

use std::sync::Once;
use std::time::{Duration, Instant};

use crate::{budget, files, preparer};

const INTERVAL: Duration = Duration::from_millis(1);
/// The interval grows to this while the program waits, as a SQL shell does for its user.
const IDLE_INTERVAL: Duration = Duration::from_millis(250);
/// Less processor time than this is no work: a timer's, or the error of reading two clocks.
const LEAST_WORK: Duration = Duration::from_millis(2);
/// Where memory is short even without those pages, evicting them sooner would leave no time for work.
const LEAST_GAIN: usize = 16 << 20;
/// What an eviction leaves is the program's code, but also whatever a sweep has mapped again since.
/// So one eviction adds at most this to what is taken for code.
const MOST_NEW_CODE: usize = 1 << 20;

pub fn start() {
    static STARTED: Once = Once::new();
    // Without the thread, blocks spill all the same, and the kernel evicts them when it has to.
    STARTED.call_once(|| drop(std::thread::Builder::new().name("trimmer".to_owned()).spawn(trim)));
}

/// Ends only if the resident size cannot be read.
fn trim() -> Option<()> {
    let (mut code, mut work, mut worked_at) = (0, Duration::ZERO, Instant::now());
    loop {
        files::wait_for_any();
        // Started here, since most commands never spill. A low limit has no room for pages ahead of their use.
        if budget::allows_huge_pages() {
            preparer::start();
        }
        let resident = Resident::now()?;
        if resident.all > budget::ceiling() && resident.of_files > code + LEAST_GAIN {
            files::evict_all();
            code = Resident::now()?.of_files.min(code + MOST_NEW_CODE);
        }
        let work_by_now = processor_time(libc::CLOCK_PROCESS_CPUTIME_ID)
            .saturating_sub(processor_time(libc::CLOCK_THREAD_CPUTIME_ID));
        if work_by_now > work + LEAST_WORK {
            (work, worked_at) = (work_by_now, Instant::now());
        }
        // A short pause, such as for the disk, leaves the interval short.
        std::thread::sleep((worked_at.elapsed() / 8).clamp(INTERVAL, IDLE_INTERVAL));
    }
}

fn processor_time(clock: libc::clockid_t) -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only fills in `time`.
    unsafe { libc::clock_gettime(clock, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// The bytes that the process has in memory.
struct Resident {
    all: usize,
    of_files: usize,
}

impl Resident {
    fn now() -> Option<Self> {
        // SAFETY: the call only returns a constant of the system.
        let page_bytes = usize::try_from(unsafe { libc::sysconf(libc::_SC_PAGESIZE) }).ok()?;
        let pages = std::fs::read_to_string("/proc/self/statm").ok()?;
        let bytes = |field: usize| Some(pages.split(' ').nth(field)?.parse::<usize>().ok()? * page_bytes);
        Some(Self { all: bytes(1)?, of_files: bytes(2)? })
    }
}
