//! The blocks that are in files.

use std::io;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use crate::budget;
use crate::mapping::{Fresh, Mapping};

/// Each block keeps a descriptor, and the program needs most of the usual 1,024 for itself.
const MOST_FILES: usize = 512;

/// Nothing large is allocated or freed under this lock, so the allocator never waits for itself.
static FILES: Mutex<Files> =
    Mutex::new(Files { directory: PathBuf::new(), blocks: Vec::new(), failure: None });
static GROWN: Condvar = Condvar::new();
/// Spares the lock, which a `fork` could leave taken, to a process that has never spilled. Whoever got a
/// spilled block from another thread has synchronised with it, and so sees this set.
static HAS_SPILLED: AtomicBool = AtomicBool::new(false);
static HAS_SPILLED_TO_MEMORY: AtomicBool = AtomicBool::new(false);

struct Files {
    directory: PathBuf,
    blocks: Vec<Mapping>,
    failure: Option<io::Error>,
}

fn lock() -> MutexGuard<'static, Files> {
    FILES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The list, and the place in it of the block at `address`.
fn find(address: *mut u8) -> Option<(MutexGuard<'static, Files>, usize)> {
    let files = HAS_SPILLED.load(Relaxed).then(lock)?;
    let place = files.blocks.iter().position(|block| block.address() == address)?;
    Some((files, place))
}

pub fn use_directory(directory: PathBuf) {
    lock().directory = directory;
}

/// Why a block stayed in memory, past the limit, if one has since the last call.
pub fn take_failure() -> Option<io::Error> {
    lock().failure.take()
}

/// Whether a block has gone to a file system that is itself in memory, such as a tmpfs, which defeats the limit.
pub fn has_spilled_to_memory() -> bool {
    HAS_SPILLED_TO_MEMORY.load(Relaxed)
}

pub fn allocate(bytes: usize) -> Option<*mut u8> {
    let mut files = lock();
    let made = match files.blocks.len() {
        MOST_FILES.. => Err(io::Error::from_raw_os_error(libc::EMFILE)),
        _ => Mapping::new(&files.directory, bytes),
    };
    let block = made.map_err(|error| files.failure = Some(error)).ok()?;
    if budget::allows_huge_pages() {
        block.prefer_huge_pages();
    }
    HAS_SPILLED_TO_MEMORY.fetch_or(block.is_in_memory(), Relaxed);
    let address = block.address();
    files.blocks.push(block);
    HAS_SPILLED.store(true, Relaxed);
    GROWN.notify_all();
    Some(address)
}

pub fn holds(address: *mut u8) -> bool {
    find(address).is_some()
}

/// The block's new address, unless it is as it was.
///
/// # Safety
///
/// Nothing may use the old address once there is a new one.
pub unsafe fn resize(address: *mut u8, bytes: usize) -> Option<*mut u8> {
    let (mut files, place) = find(address)?;
    let block = &mut files.blocks[place];
    // SAFETY: it is the caller's promise.
    unsafe { block.resize(bytes) }.ok()?;
    GROWN.notify_all();
    Some(block.address())
}

/// Frees the block at `address`, and returns true, if it is in a file.
///
/// # Safety
///
/// Nothing may use the block afterwards.
pub unsafe fn release(address: *mut u8) -> bool {
    find(address).map(|(mut files, place)| files.blocks.swap_remove(place)).is_some()
}

/// Blocks are mostly filled from the front, and several at once, so the least prepared one comes first.
pub fn wait_for_fresh() -> Fresh {
    let mut files = lock();
    loop {
        let unprepared = files.blocks.iter_mut().filter_map(|block| Some((block.prepared()?, block)));
        if let Some((_, block)) = unprepared.min_by_key(|(prepared, _)| *prepared) {
            return block.next_fresh();
        }
        files = GROWN.wait(files).unwrap_or_else(PoisonError::into_inner);
    }
}

pub fn wait_for_any() {
    drop(GROWN.wait_while(lock(), |files| files.blocks.is_empty()));
}

/// The lock keeps each range from being unmapped, and then reused for memory that eviction would erase.
pub fn evict_all() {
    lock().blocks.iter().for_each(Mapping::evict);
}
