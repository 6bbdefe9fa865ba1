//! The only place that knows what vendors and their tools call things.

mod architectures;
mod calls;
mod classes;
mod collectives;
mod counters;
mod expectations;
mod kernels;
mod regions;
mod sources;
mod steps;
mod tools;

pub use architectures::{Architecture, SIMDS_PER_BLOCK};
pub use calls::{Api, Role, crosses_link, is_stream_wait};
pub use classes::kernel_class;
pub use collectives::{LibraryCall, Operation, is_collective};
pub use counters::MemoryCounter;
pub use expectations::{always_runs_a_kernel, counts_any_kernel};
pub use kernels::Purpose;
pub use regions::{RegionKind, is_outside_wait};
pub use sources::{Owner, action_on_sync_in, backward_step, is_built_in};
pub use steps::{Stage, is_process_range, is_step_marker, is_whole_step, without_operator_ids};
pub use tools::{Tool, Wanted};
