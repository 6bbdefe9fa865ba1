//! How the limit is shared out, and how much of it large blocks have taken.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// Smaller blocks are neither counted nor spilled, and so cost no more than the system's.
pub const LARGE: usize = 1 << 20;
/// For the code, and for the small blocks that any work needs.
const RESERVE: usize = 128 << 20;
/// What a sweep can map of a file before the trimmer sees it, in plain pages and in huge ones.
const OVERSHOOT: usize = 96 << 20;
const HUGE_OVERSHOOT: usize = 384 << 20;

static LIMIT: AtomicUsize = AtomicUsize::new(usize::MAX);
/// The bytes of the large blocks that are in memory.
static HELD: AtomicUsize = AtomicUsize::new(0);

pub fn set_limit(bytes: usize) {
    LIMIT.store(bytes, Relaxed);
}

/// Whether the quarter of the limit that large blocks leave has room for huge pages.
pub fn allows_huge_pages() -> bool {
    LIMIT.load(Relaxed) / 4 >= HUGE_OVERSHOOT
}

/// The resident size past which the pages of files are given back.
pub fn ceiling() -> usize {
    LIMIT.load(Relaxed).saturating_sub(if allows_huge_pages() { HUGE_OVERSHOOT } else { OVERSHOOT })
}

/// Whether a block that goes from `old` bytes of memory to `new` belongs in a file.
pub fn overflows(old: usize, new: usize) -> bool {
    let limit = LIMIT.load(Relaxed);
    let share = (limit / 4 * 3).saturating_sub(RESERVE).max(limit / 8);
    // The buffers of a batch come and go by the thousand, and are not worth a file each.
    let is_worth_a_file = new >= LARGE.max(limit / 128);
    is_worth_a_file && new > old && HELD.load(Relaxed).saturating_add(new - counted(old)) > share
}

/// Notes that a block has gone from `old` bytes of memory to `new`.
pub fn account(old: usize, new: usize) {
    HELD.fetch_add(counted(new).wrapping_sub(counted(old)), Relaxed);
}

fn counted(bytes: usize) -> usize {
    if bytes >= LARGE { bytes } else { 0 }
}
