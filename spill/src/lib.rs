//! Keeps a process within a memory limit, by putting its large blocks in temporary files.
//!
//! What grows with a trace, such as the dependency graph, is a few long arrays that are walked in order.
//! Once those fill their share of the limit, [`Allocator`] serves further ones from mapped files,
//! which the kernel can write out. So every algorithm spills, and none has code for it.
//!
//! ```
//! #[global_allocator]
//! static ALLOCATOR: rocpd_spill::Allocator = rocpd_spill::Allocator;
//!
//! rocpd_spill::set_limit(64 << 20);
//! let squares: Vec<u64> = (0..5_000_000).map(|number| number * number).collect();
//! assert_eq!(squares[3000], 9_000_000);
//! assert!(rocpd_spill::take_failure().is_none());
//! ```

mod allocator;
mod budget;
mod files;
mod mapping;
mod preparer;
mod trimmer;

pub use allocator::Allocator;
pub use files::{has_spilled_to_memory, take_failure};

/// From now on, has [`Allocator`] hold the process to about `bytes`, with files in `TMPDIR`.
///
/// Large blocks get three quarters of that, less 128 MiB. The rest is for small ones, which are never
/// spilled, and for the pages of the files that are in use.
///
/// A child that `fork` makes shares the spilled blocks with its parent, and so has to `exec`.
pub fn set_limit(bytes: u64) {
    let bytes = usize::try_from(bytes).unwrap_or(usize::MAX);
    files::use_directory(std::env::temp_dir());
    allocator::keep_freed_buffers();
    trimmer::start();
    budget::set_limit(bytes);
}
