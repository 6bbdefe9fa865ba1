//! Sends each block to the system's allocator or to a file.

use std::alloc::{GlobalAlloc, Layout, System};

use crate::budget::{self, LARGE};
use crate::files;

/// No page is smaller, so every mapping is aligned to this.
const LEAST_PAGE_BYTES: usize = 4096;

/// The system's allocator, until [`set_limit`](crate::set_limit) is called and its share is used up.
#[derive(Clone, Copy, Debug, Default)]
pub struct Allocator;

// SAFETY: every block is either the system's, or a mapping of at least its size that is aligned to a page and
// used for nothing else. A spilled block is never smaller than `LARGE`, and `files` knows each, so a block always
// goes back to where it came from. Nothing here unwinds, and what `files` allocates for itself is small.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises about `layout` are those that the system needs.
        place(layout, || unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as in `alloc`. A new file is all zeros too.
        place(layout, || unsafe { System.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if layout.size() >= LARGE {
            // SAFETY: the caller has given up the block.
            if unsafe { files::release(block) } {
                return;
            }
            budget::account(layout.size(), 0);
        }
        // SAFETY: it is not in a file, so the system made it, with this layout.
        unsafe { System.dealloc(block, layout) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promises are passed on as they are, and a small block is the system's.
        unsafe {
            match layout.size().max(size) {
                ..LARGE => System.realloc(block, layout, size),
                _ => self.resize_large(block, layout, size),
            }
        }
    }
}

impl Allocator {
    /// # Safety
    ///
    /// As for [`GlobalAlloc::realloc`].
    #[cold]
    unsafe fn resize_large(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let is_spilled = layout.size() >= LARGE && files::holds(block);
        if is_spilled && size >= LARGE {
            // SAFETY: the caller uses only the address that is returned.
            if let Some(resized) = unsafe { files::resize(block, size) } {
                return resized;
            }
        }
        if !is_spilled && !belongs_in_file(layout, layout.size(), size) {
            // SAFETY: the system made the block, with this layout.
            return accounted(unsafe { System.realloc(block, layout, size) }, layout.size(), size);
        }
        // SAFETY: the caller vouches for `size` with this alignment. The two blocks are distinct, and each
        // has the bytes that are copied.
        unsafe {
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size().min(size));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

/// A block in a file if it belongs there and one can be made, or else what `in_memory` gives.
#[inline]
fn place(layout: Layout, in_memory: impl FnOnce() -> *mut u8) -> *mut u8 {
    if layout.size() < LARGE {
        return in_memory();
    }
    let spilled = belongs_in_file(layout, 0, layout.size()).then(|| files::allocate(layout.size()));
    spilled.flatten().unwrap_or_else(|| accounted(in_memory(), 0, layout.size()))
}

fn belongs_in_file(layout: Layout, old: usize, new: usize) -> bool {
    layout.align() <= LEAST_PAGE_BYTES && budget::overflows(old, new)
}

fn accounted(block: *mut u8, old: usize, new: usize) -> *mut u8 {
    if !block.is_null() {
        budget::account(old, new);
        advise_huge_pages(block, new);
    }
    block
}

/// The buffers of a batch are freed and asked for again by the thousand. Left to itself, glibc gives
/// their pages back each time.
pub fn keep_freed_buffers() {
    // SAFETY: the calls only set parameters of the allocator, under its lock.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 4 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 16 << 20);
    }
}

/// A long array is filled from end to end, and a fault for each small page would cost as much as the filling.
fn advise_huge_pages(block: *mut u8, size: usize) {
    const WORTH_HUGE_PAGES: usize = 8 << 20;
    if size >= WORTH_HUGE_PAGES && budget::allows_huge_pages() {
        // The whole mapping is advised, as the system's allocator can only move one that is not split.
        let before = block.addr() % LEAST_PAGE_BYTES;
        // SAFETY: this advice changes no content, and fails harmlessly where the range is not mapped or aligned.
        unsafe { libc::madvise(block.wrapping_sub(before).cast(), before + size, libc::MADV_HUGEPAGE) };
    }
}
