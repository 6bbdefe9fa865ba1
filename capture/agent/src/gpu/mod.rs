//! Follows work from its submission to its completion, without adding to what the GPU does.
//!
//! | When | Thread | What happens | In |
//! |---|---|---|---|
//! | a slot is reserved | the program's | it is tagged with the open call | [`submit`] |
//! | the doorbell rings | any | each packet gets a signal of ours, or lends us its own | [`submit`] |
//! | the program reuses a signal | the program's | a lent signal is read first | [`signals`] |
//! | every millisecond | the poller | finished work becomes records | [`retire`] |
//! | four times a second | the poller | work that has been pending for long is stored | [`hangs`] |

mod copies;
mod events;
mod graph_edges;
mod graphs;
mod hangs;
mod ledger;
mod packet;
mod poller;
mod pool;
mod retire;
mod signals;
mod skew;
mod state;
mod submit;
mod work;
mod wrap_guard;

pub use copies::CopyRequest;
pub use graph_edges::{Shape, Task};
pub use graphs::Graphs;
pub use packet::Packet;
pub use poller::{drain, forget, get, retire_finished, start, stop, tracing, upholding, wind_down};
pub use signals::Change;
pub use state::Gpu;
pub use work::Queue;
