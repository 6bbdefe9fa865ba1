//! Reads what a call asks of its communicator.

use rocpd_spool::records::{ABSENT, Collective};

use super::communicators::Member;
use crate::dispatch::Invocation;
use crate::signature::Signature;

/// The name and size of each `ncclDataType_t`.
const TYPES: [(&str, u64); 12] = [
    ("int8", 1),
    ("uint8", 1),
    ("int32", 4),
    ("uint32", 4),
    ("int64", 8),
    ("uint64", 8),
    ("float16", 2),
    ("float32", 4),
    ("float64", 8),
    ("bfloat16", 2),
    ("float8e4m3", 1),
    ("float8e5m2", 1),
];

/// How a function says how many elements it moves. Fields are positions of arguments.
#[derive(Clone, Copy)]
enum Amount {
    Whole(usize),
    /// What goes to, or comes from, each rank.
    PerRank(usize),
    /// The same, where only the root has a part for each rank.
    PerRankAtRoot(usize),
    /// Two arrays, with a count for each rank.
    Listed {
        sent: usize,
        received: usize,
    },
}

/// A function that asks for a collective, a send or a receive. Numbers are positions of arguments.
#[derive(Clone, Copy)]
pub struct Operation {
    name: &'static str,
    amount: Amount,
    data_type: usize,
    root: Option<usize>,
    peer: Option<usize>,
    pub communicator: usize,
    pub stream: usize,
}

impl Operation {
    pub fn of(signature: &Signature) -> Option<Self> {
        let (name, find) =
            (signature.name.to_str().ok()?.strip_prefix("nccl")?, |name| signature.position(name));
        let count = || ["count", "sendcount", "recvcount"].into_iter().find_map(find);
        let amount = match name {
            "AllToAllv" => Amount::Listed { sent: find("sendcounts")?, received: find("recvcounts")? },
            "AllGather" | "ReduceScatter" | "AllToAll" => Amount::PerRank(count()?),
            "Gather" | "Scatter" => Amount::PerRankAtRoot(count()?),
            _ => Amount::Whole(count()?),
        };
        let (data_type, communicator, stream) = (find("datatype")?, find("comm")?, find("stream")?);
        Some(Self { name, amount, data_type, root: find("root"), peer: find("peer"), communicator, stream })
    }

    /// # Safety
    /// `call` is one of this function, and RCCL has accepted it from `member`.
    pub unsafe fn describe(&self, call: &Invocation<'_>, member: Member) -> Collective<'static> {
        let rank_at =
            |position: Option<usize>| position.map_or(ABSENT, |position| call.word(position) as u32);
        let (root, ranks) = (rank_at(self.root), if member.size == ABSENT { 0 } else { member.size.into() });
        let sum = |position| match call.word(position) as *const u64 {
            counts if counts.is_null() => 0,
            // SAFETY: the caller's promise; the array has a count for each rank.
            counts => unsafe { std::slice::from_raw_parts(counts, ranks as usize) }
                .iter()
                .copied()
                .fold(0, u64::saturating_add),
        };
        let (element_count, moved) = match self.amount {
            Amount::PerRank(count) => (call.word(count), call.word(count).saturating_mul(ranks)),
            Amount::PerRankAtRoot(count) if root == member.rank => {
                (call.word(count), call.word(count).saturating_mul(ranks))
            }
            Amount::Whole(count) | Amount::PerRankAtRoot(count) => (call.word(count), call.word(count)),
            Amount::Listed { sent, received } => (sum(sent), sum(sent).max(sum(received))),
        };
        let (element_type, width) =
            TYPES.get(call.word(self.data_type) as u32 as usize).copied().unwrap_or_default();
        Collective {
            stack_id: 0,
            operation: self.name,
            element_count,
            element_type,
            bytes: moved.saturating_mul(width),
            root,
            peer: rank_at(self.peer),
            communicator: member.identity,
            rank: member.rank,
            size: member.size,
        }
    }
}
