//! Dispatch tables, through which HIP and RCCL route each of their exported functions.
//!
//! A table is its size in bytes and then a pointer for each function. It only ever grows at its
//! end, so the slots that the agent knows are the same in every later release.

mod declarations;
mod search;
mod table;
mod thunks;

pub use declarations::{Declaration, parse};
pub use search::find_table;
pub use table::{Originals, Table, trace};
pub use thunks::{Invocation, NOTES};
