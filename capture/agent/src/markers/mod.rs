//! ROCTx marks and ranges.

mod ranges;
mod roctx;

pub use roctx::{REGISTER, listen_to};
