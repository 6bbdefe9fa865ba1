//! The agent's hooks in the HSA runtime's tables.

#[macro_use]
mod macros;

mod code_hooks;
mod copy_hooks;
mod loading;
mod memory_hooks;
mod newer_hooks;
mod queue_creation;
mod queue_hooks;
mod scratch;
mod signal_hooks;
