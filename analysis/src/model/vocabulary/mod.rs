//! The only place that knows what vendors and their tools call things.

mod calls;
mod kernels;
mod regions;
mod steps;
mod tools;

pub use calls::{Api, Role, is_stream_wait};
pub use kernels::{Purpose, is_collective};
pub use regions::RegionKind;
pub use steps::{Stage, is_process_range, is_step_marker, without_operator_ids};
pub use tools::{Tool, Wanted};
