//! A nameless temporary file, mapped into memory.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::ptr::null_mut;

pub struct Mapping {
    file: File,
    address: *mut libc::c_void,
    bytes: usize,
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
        Ok(Self { file, address: checked(address)?, bytes })
    }

    pub fn address(&self) -> *mut u8 {
        self.address.cast()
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
