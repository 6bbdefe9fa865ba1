//! Gives each communicator an identity that is equal on all of its ranks, with no exchange among them.
//!
//! | Made by | Its identity is a hash of |
//! |---|---|
//! | `ncclCommInitRank` | the unique id, which the program has given to every rank |
//! | `ncclCommInitAll` | the process and the time, since all its ranks are in this process |
//! | `ncclCommSplit`, `ncclCommShrink` | its parent's, the colour, and how many splits of the parent came before |

use std::sync::Mutex;

use rocpd_spool::records::ABSENT;
use rustc_hash::FxHashMap;

use crate::dispatch::Originals;
use crate::support::lock;

/// It fits the signed integers of SQLite, and is the same in every release of the agent.
pub fn identity(words: &[u64]) -> u64 {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes());
    let hash = bytes
        .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    (hash >> 1).max(1)
}

/// One rank's view of a communicator. What RCCL would not tell is [`ABSENT`].
#[derive(Clone, Copy)]
pub struct Member {
    /// 0 if the agent did not see it made.
    pub identity: u64,
    pub rank: u32,
    pub size: u32,
    pub device: u32,
}

#[derive(Default)]
struct Known {
    identity: u64,
    splits: u64,
    member: Option<Member>,
}

/// The communicators of one copy of RCCL, by their handles.
pub struct Communicators {
    rccl: &'static Originals,
    known: Mutex<FxHashMap<u64, Known>>,
}

impl Communicators {
    pub fn new(rccl: &'static Originals) -> Self {
        Self { rccl, known: Mutex::default() }
    }

    pub fn add(&self, handle: u64, identity: u64) {
        if handle != 0 {
            lock(&self.known).insert(handle, Known { identity, ..Known::default() });
        }
    }

    pub fn forget(&self, handle: u64) {
        lock(&self.known).remove(&handle);
    }

    /// The identity of the part of `parent` that has this colour in its next split.
    pub fn split(&self, parent: u64, colour: u64) -> u64 {
        let mut known = lock(&self.known);
        known.get_mut(&parent).filter(|parent| parent.identity != 0).map_or(0, |parent| {
            parent.splits += 1;
            identity(&[parent.identity, parent.splits, colour])
        })
    }

    /// # Safety
    /// RCCL has just accepted `handle` as a communicator.
    pub unsafe fn member(&self, handle: u64) -> Member {
        if let Some(member) = lock(&self.known).get(&handle).and_then(|known| known.member) {
            return member;
        }
        // SAFETY: the caller's promise; each of them writes an `int`.
        let [rank, size, device] = [c"ncclCommUserRank", c"ncclCommCount", c"ncclCommCuDevice"]
            .map(|name| unsafe { self.rccl.ask(name, &[handle]) }.unwrap_or(ABSENT));
        let mut all = lock(&self.known);
        let known = all.entry(handle).or_default();
        *known.member.insert(Member { identity: known.identity, rank, size, device })
    }
}
