//! Queues, and the packets and copies that are on their way.

use std::collections::VecDeque;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

use rocpd_spool::records::{GraphNode, Transfer};

use super::packet::Packet;
use super::signals::{Producer, Timer};
use super::skew::{Finished, Timeline};
use crate::context::Attribution;
use crate::runtime::{Agent, Ring, Signal};

pub struct Queue {
    pub id: u32,
    pub agent: Agent,
    pub(super) ring: Ring,
    pub(super) intake: Mutex<Intake>,
    pub(super) workbench: Mutex<Workbench>,
    pub(super) pending: Mutex<Pending>,
    /// If not 0, the index at which the next batch has to be cut in two.
    pub(super) cut: AtomicU64,
    /// The read index when the poller last looked, or `None` once the ring may be gone. The poller
    /// holds this while it uses the ring.
    pub(super) watched_index: Mutex<Option<u64>>,
}

/// Who reserved the slots from `first` up to `end`.
pub struct Tag {
    pub first: u64,
    pub end: u64,
    pub time_ns: u64,
    pub owner: Attribution,
}

/// A packet that is on its way.
pub struct Work {
    pub packet: Packet,
    pub index: u64,
    pub owner: Attribution,
    pub enqueue_ns: u64,
    pub timer: Timer,
    /// Set unless it is a barrier, or a dispatch that is followed only because a wait may refer to it.
    pub dispatch: Option<DispatchRow>,
    /// Set for a barrier, and for a dispatch that carries a wait of its own.
    pub barrier: Option<BarrierRow>,
}

#[derive(Clone, Copy)]
pub struct DispatchRow {
    pub id: u64,
    pub kernel: u32,
    pub graph: GraphNode,
}

#[derive(Clone, Copy)]
pub struct BarrierRow {
    pub id: u64,
    pub previous_dispatch: u64,
}

#[derive(Default)]
pub struct Intake {
    /// In the order of their slots.
    pub tags: VecDeque<Tag>,
    /// What the poller has not yet taken.
    pub submitted: Vec<Work>,
    pub last_dispatch: u64,
}

/// What only the queue's handler uses.
#[derive(Default)]
pub struct Workbench {
    /// What is to reach the GPU.
    pub packets: Vec<Packet>,
    pub(super) signals: Vec<Signal>,
}

/// What the poller has taken.
#[derive(Default)]
pub struct Pending {
    pub works: VecDeque<Work>,
    pub timeline: Timeline,
    /// Empty between rounds; they are kept for their capacity.
    pub arrived: Vec<Work>,
    pub running: Vec<Work>,
    pub done: Vec<Work>,
    pub finished: Vec<Finished>,
    pub freed: Vec<Signal>,
}

/// A copy that is on its way.
pub struct Copy {
    pub record: Transfer<'static>,
    pub label: Option<Arc<str>>,
    pub enqueue_ns: u64,
    pub after: Vec<Producer>,
    pub timer: Timer,
    /// The program's signal if ours has taken its place, and by how much it has to fall.
    pub owed: Option<(Signal, u32)>,
}
