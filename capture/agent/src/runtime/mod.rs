//! The HSA runtime, as the agent calls it and reads its objects.

#[macro_use]
mod declarations;

mod agents;
mod functions;
mod kernels;
mod ring;
mod signal;
mod table;
mod words;

pub use agents::{Agent, Agents};
pub use functions::{Id, original};
pub use kernels::{KernelName, KernelRole, Kernels};
pub use ring::{PACKET_BYTES, Ring};
pub use signal::{Clock, Signal};
pub use table::{Table, exists, original_address};
pub use words::{query, succeeded, word};
