//! The spool's one fixed-size file. It is rewritten in place, which works on a full disk too.

use crate::wire::{Field, enums};

/// Names the spool format, and changes with it.
const MAGIC: &[u8] = b"rocpd spool 1\n";

enums! {
    /// What the agent counts.
    Counter {
        /// Records dropped because the agent's buffers or the spool were at their limit.
        Overrun = "capture_lost_overrun",
        /// Records dropped because the spool could not be written.
        Unwritten = "capture_lost_unwritten",
        /// Packets and copies that had not finished when their queue or the process ended.
        Unfinished = "capture_lost_unfinished",
        /// Packets and copies stored without times, as the runtime gave zero or reversed ones.
        Untimed = "capture_untimed",
        /// Completion signals that the agent created.
        Signals = "capture_signals",
        /// Those of them that a thread of the program had to wait for.
        SignalsOnSubmit = "capture_signals_on_submit",
    }
}

/// How the traced process is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Status {
    /// The value of each [`Counter`].
    pub counters: [u64; Counter::ALL.len()],
    /// When the agent last wrote this.
    pub time_ns: u64,
    /// What the process passed to `exit`, once it has.
    pub exit_status: Option<u8>,
}

impl Status {
    /// The content of the file.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = MAGIC.to_vec();
        self.counters.iter().for_each(|value| value.put(&mut out));
        self.time_ns.put(&mut out);
        self.exit_status.map_or(u16::MAX, u16::from).put(&mut out);
        out
    }

    /// Gives `None` for a damaged file, and for a spool of another format.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let bytes = &mut bytes.strip_prefix(MAGIC)?;
        let mut counters = [0; Counter::ALL.len()];
        for value in &mut counters {
            *value = u64::take(bytes)?;
        }
        Some(Self { counters, time_ns: u64::take(bytes)?, exit_status: u16::take(bytes)?.try_into().ok() })
    }
}
