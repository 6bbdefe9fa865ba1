//! What a trace says of the collectives that its kernels ran.

use crate::ids::StackId;

record! {
    /// One rank's request for a collective, a send or a receive.
    Collective<'a> in "ext_collective" {
        id: Option<i64>,
        /// That of the kernel that ran it. Calls that were grouped into one kernel share it.
        stack_id: Option<StackId>,
        /// RCCL's name without its prefix, such as `AllReduce`, `AllToAll`, `Broadcast` or `Send`.
        operation: &'a str,
        element_count: Option<i64>,
        element_type: Option<&'a str>,
        /// The larger of what this rank puts in and what it gets out.
        bytes: Option<i64>,
        /// The root of a rooted operation, as a rank of the group.
        root: Option<i64>,
        /// The other side of a send or a receive, as a rank of the group.
        peer: Option<i64>,
        /// The group's identity, which is equal on all of its ranks.
        communicator: Option<&'a str>,
        group_rank: Option<i64>,
        group_size: Option<i64>,
        /// The group's ranks in the job, as a JSON array.
        members: Option<&'a str>,
    }
}
