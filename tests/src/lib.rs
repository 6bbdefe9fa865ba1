//! What the tests share: a builder of traces, and the outside things that some tests need.
//!
//! Being test code, it panics where a library would return an error.

mod builder;
pub mod needs;
mod sample;
pub mod spool;

pub use builder::{Kernel, TraceBuilder, TraceOptions};
pub use sample::write_samples;
