//! What the tests share: a builder of traces, a simulator, and the outside things that some tests need.
//!
//! Being test code, it panics where a library would return an error.

mod builder;
pub mod needs;
mod sample;
mod simulator;
pub mod spool;

pub use builder::{Kernel, TraceBuilder, TraceOptions};
pub use sample::write_samples;
pub use simulator::{JobSimulation, JobTruth, Simulation, TrueWait, Truth};
