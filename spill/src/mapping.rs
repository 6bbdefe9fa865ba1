//! A nameless temporary file, mapped into memory.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::ptr::null_mut;

const HUGE_PAGE_BYTES: usize = 2 << 20;
/// The magic numbers of tmpfs and ramfs.
const MEMORY_FILE_SYSTEMS: [u32; 2] = [0x0102_1994, 0x8584_58f6];

pub struct Mapping {
    file: File,
    address: *mut libc::c_void,
    bytes: usize,
    /// How much of its front has been handed out by [`next_fresh`](Self::next_fresh).
    prepared: usize,
}

/// A part of a mapping whose pages may not exist yet. The mapping may be gone since.
pub struct Fresh {
    address: usize,
    bytes: usize,
}

impl Fresh {
    /// Has the kernel make its pages now, on this thread.
    pub fn prepare(self) {
        // SAFETY: the advice changes no content and raises no signal, whatever lies at the address by now.
        unsafe { libc::madvise(self.address as *mut _, self.bytes, libc::MADV_POPULATE_READ) };
    }
}

// SAFETY: a mapping belongs to the process, not to the thread that made it.
unsafe impl Send for Mapping {}

impl Mapping {
    /// All zeros.
    pub fn new(directory: &Path, bytes: usize) -> io::Result<Self> {
        let file = tempfile::tempfile_in(directory)?;
        reserve(&file, bytes)?;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: the kernel picks an unused address, and no other process can open the file.
        let address = unsafe { libc::mmap(null_mut(), bytes, access, libc::MAP_SHARED, file.as_raw_fd(), 0) };
        Ok(Self { file, address: checked(address)?, bytes, prepared: 0 })
    }

    pub fn address(&self) -> *mut u8 {
        self.address.cast()
    }

    /// Whether its file is itself in memory, as on a tmpfs.
    pub fn is_in_memory(&self) -> bool {
        // SAFETY: the struct is plain numbers, for which zeros are valid, and the call only fills it in.
        let system = unsafe {
            let mut system: libc::statfs = std::mem::zeroed();
            libc::fstatfs(self.file.as_raw_fd(), &mut system);
            system
        };
        MEMORY_FILE_SYSTEMS.contains(&(system.f_type as u32))
    }

    /// Keeps the content, as far as it fits. On failure nothing has changed.
    ///
    /// # Safety
    ///
    /// The mapping may move, so nothing may use its old address afterwards.
    pub unsafe fn resize(&mut self, bytes: usize) -> io::Result<()> {
        reserve(&self.file, bytes)?;
        // SAFETY: the range is exactly this mapping, and the caller allows it to move.
        self.address =
            checked(unsafe { libc::mremap(self.address, self.bytes, bytes, libc::MREMAP_MAYMOVE) })?;
        self.bytes = bytes;

        // A failure only leaves the file longer than it has to be.
        let _ = self.file.set_len(bytes as u64);
        Ok(())
    }

    /// Where the file system has them, a sweep that changes evicted pages is then six times as fast.
    pub fn prefer_huge_pages(&self) {
        // SAFETY: the range is exactly this mapping, and the advice changes none of its content.
        unsafe { libc::madvise(self.address, self.bytes, libc::MADV_HUGEPAGE) };
    }

    /// How far it is prepared, unless that is to its end.
    pub fn prepared(&self) -> Option<usize> {
        (self.prepared < self.bytes).then_some(self.prepared)
    }

    /// The next part to prepare.
    pub fn next_fresh(&mut self) -> Fresh {
        let bytes = HUGE_PAGE_BYTES.min(self.bytes.saturating_sub(self.prepared));
        let fresh = Fresh { address: self.address as usize + self.prepared, bytes };
        self.prepared += HUGE_PAGE_BYTES;
        fresh
    }

    /// Takes its pages out of the process. They come back from the file when they are next used.
    pub fn evict(&self) {
        // SAFETY: the range is exactly this mapping. It is a shared one, so its content stays as it is,
        // even while other threads write to it.
        unsafe { libc::madvise(self.address, self.bytes, libc::MADV_DONTNEED) };
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the range is exactly this mapping, whose owner is done with it.
        unsafe { libc::munmap(self.address, self.bytes) };
    }
}

/// Claims the disk space now, since a write through a mapping could report a full disk only by a signal.
fn reserve(file: &File, bytes: usize) -> io::Result<()> {
    let bytes = libc::off_t::try_from(bytes).map_err(|_| io::ErrorKind::FileTooLarge)?;
    loop {
        // SAFETY: the descriptor is open, and the call touches no memory of ours.
        match unsafe { libc::posix_fallocate(file.as_raw_fd(), 0, bytes) } {
            0 => return Ok(()),
            libc::EINTR => {}
            code => return Err(io::Error::from_raw_os_error(code)),
        }
    }
}

fn checked(address: *mut libc::c_void) -> io::Result<*mut libc::c_void> {
    if address == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(address) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn preparing_covers_a_mapping_once_and_changes_nothing() {
        let bytes = 2 * HUGE_PAGE_BYTES + 100;
        let mut mapping = Mapping::new(&std::env::temp_dir(), bytes).unwrap();
        // SAFETY: it is the whole mapping, and is not used once that is dropped.
        let content = unsafe { std::slice::from_raw_parts_mut(mapping.address(), bytes) };
        content[..HUGE_PAGE_BYTES].fill(7);
        mapping.evict();
        let mut sizes = Vec::new();
        while mapping.prepared().is_some() {
            let fresh = mapping.next_fresh();
            sizes.push(fresh.bytes);
            fresh.prepare();
        }
        assert_eq!(sizes, [HUGE_PAGE_BYTES, HUGE_PAGE_BYTES, 100]);
        let (filled, rest) = content.split_at(HUGE_PAGE_BYTES);
        assert!(filled.iter().all(|&byte| byte == 7) && rest.iter().all(|&byte| byte == 0));
    }
}
