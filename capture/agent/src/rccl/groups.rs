//! Ties requests to the kernels that run them.
//!
//! RCCL launches nothing until a thread's outermost `ncclGroupEnd`; a call outside a group is a group
//! of its own. It then launches a kernel for each communicator, on one of the streams that its
//! requests have named.

use rocpd_spool::records::Collective;

use crate::context::Launch;
use crate::streams::Stream;

pub struct Request {
    pub record: Collective<'static>,
    pub communicator: u64,
    pub stream: Stream,
}

/// What a thread has asked for since its outermost group began.
#[derive(Default)]
pub struct Group {
    pub depth: u32,
    pub requests: Vec<Request>,
    /// Where RCCL will have written each new communicator when the group ends, and its identity.
    pub new_communicators: Vec<(u64, u64)>,
}

/// The record of each request, with the stack id of its kernel where that is certain.
pub fn link<'a>(
    requests: &'a [Request],
    launches: &'a [Launch],
) -> impl Iterator<Item = Collective<'static>> + 'a {
    // A group may have thousands of sends, but has few communicators and streams.
    let mut uses: Vec<(u64, Stream)> = Vec::new();
    for request in requests {
        let pair = (request.communicator, request.stream);
        uses.extend((!uses.contains(&pair)).then_some(pair));
    }
    requests.iter().map(move |request| {
        let is_ours = |launch: &&Launch| uses.contains(&(request.communicator, launch.stream));
        let is_shared = |launch: &Launch| {
            uses.iter().any(|&(other, stream)| stream == launch.stream && other != request.communicator)
        };
        let launch = launches.iter().find(is_ours).filter(|launch| !is_shared(launch));
        Collective { stack_id: launch.map_or(0, |launch| launch.stack_id), ..request.record }
    })
}
