//! Follows HIP's calls through its dispatch table.
//!
//! HIP's tracer callback is left alone. With any callback registered, HIP 7.2 reports activity from
//! streams and graphs that the program has destroyed, and crashes.

mod doorbells;
mod effects;
mod functions;
mod graph_reader;

pub use doorbells::refuse_direct_doorbells;
pub use effects::wrap;
pub use functions::{compiler_functions, runtime_functions};
