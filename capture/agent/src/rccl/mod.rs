//! Follows RCCL's calls through its dispatch table.

mod communicators;
mod groups;
mod requests;
mod tracing;

pub use tracing::{functions, wrap};
