//! Which kernels are collectives, and what the libraries call their operations.

use serde::{Deserialize, Serialize};

/// Whether a kernel exchanges data with other ranks, by its name: it is one of RCCL's, or an
/// inference server's own.
pub fn is_collective(kernel_name: &str) -> bool {
    const LIBRARIES: [&str; 5] =
        ["ncclDevKernel", "ncclKernel", "rcclGenericKernel", "mscclKernel", "rccl_main_kernel"];
    let head = head(kernel_name);
    LIBRARIES.iter().any(|word| head.contains(word)) || of_server(head).is_some()
}

/// The name without its arguments, among which any type may be named.
fn head(kernel_name: &str) -> &str {
    let name =
        kernel_name.rsplit_once("(anonymous namespace)::").filter(|(before, _)| !before.contains(['(', '<']));
    name.map_or(kernel_name, |(_, name)| name).split(['(', '<']).next().unwrap_or_default()
}

/// The kernels that vLLM, SGLang, AITER and QuickReduce use in place of RCCL's.
fn of_server(head: &str) -> Option<Operation> {
    const KERNELS: [(&str, Operation); 5] = [
        ("cross_device_reduce", Operation::AllReduce),
        ("reduce_scatter_cross_device", Operation::ReduceScatter),
        ("allreduce_prototype_", Operation::AllReduce),
        ("allreduce_fusion_kernel", Operation::AllReduce),
        ("allreduce_LL", Operation::AllReduce),
    ];
    KERNELS.iter().find(|(word, _)| head.contains(word)).map(|&(_, operation)| operation)
}

/// What a collective does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Operation {
    AllReduce,
    AllGather,
    ReduceScatter,
    AllToAll,
    Barrier,
    Broadcast,
    Reduce,
    Gather,
    Scatter,
    Send,
    Recv,
    /// Sends and receives that run as one kernel.
    SendRecv,
}

/// A name that begins with another comes before it.
const OPERATIONS: [(&str, Operation); 13] = [
    ("AllReduce", Operation::AllReduce),
    ("AllGather", Operation::AllGather),
    ("ReduceScatter", Operation::ReduceScatter),
    ("AllToAll", Operation::AllToAll),
    ("Barrier", Operation::Barrier),
    ("Broadcast", Operation::Broadcast),
    ("Bcast", Operation::Broadcast),
    ("Reduce", Operation::Reduce),
    ("Gather", Operation::Gather),
    ("Scatter", Operation::Scatter),
    ("SendRecv", Operation::SendRecv),
    ("Send", Operation::Send),
    ("Recv", Operation::Recv),
];

/// What one of RCCL's calls, or PyTorch's range around one, means for the kernels that follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LibraryCall {
    Request(Operation),
    /// It launches what was requested since `ncclGroupStart`.
    GroupEnd,
}

impl LibraryCall {
    pub fn named(name: &str) -> Option<Self> {
        match name.strip_prefix("nccl")? {
            "GroupEnd" => Some(Self::GroupEnd),
            function => Operation::named(function).map(Self::Request),
        }
    }
}

impl Operation {
    /// Reads `AllToAllv`, `all_reduce` and `_allgather_base` alike.
    pub fn named(text: &str) -> Option<Self> {
        let letters: String = text.chars().filter(char::is_ascii_alphabetic).collect();
        let begins = |name: &str| letters.get(..name.len()).is_some_and(|it| it.eq_ignore_ascii_case(name));
        OPERATIONS.iter().find(|(name, _)| begins(name)).map(|&(_, operation)| operation)
    }

    /// `None` for RCCL's generic kernel, which runs every operation.
    pub fn of_kernel(name: &str) -> Option<Self> {
        let head = head(name);
        of_server(head).or_else(|| Self::named(head.split_once("Kernel_")?.1))
    }

    pub fn as_str(self) -> &'static str {
        OPERATIONS.iter().find(|&&(_, operation)| operation == self).map_or("", |&(name, _)| name)
    }

    /// Data flows from or to one rank only, so a rank can be done before another has begun.
    pub fn is_rooted(self) -> bool {
        matches!(self, Self::Broadcast | Self::Reduce | Self::Gather | Self::Scatter)
    }

    pub fn is_one_way(self) -> bool {
        matches!(self, Self::Send | Self::Recv)
    }

    pub fn is_point_to_point(self) -> bool {
        self.is_one_way() || self == Self::SendRecv
    }

    /// Whether two ranks that do these can be in one collective.
    pub fn goes_with(self, other: Self) -> bool {
        match self == other {
            true => !self.is_one_way(),
            false => self.is_point_to_point() && other.is_point_to_point(),
        }
    }

    /// The bytes that cross a rank's link for each byte of the message, as rccl-tests counts them.
    pub fn bus_factor(self, ranks: f64) -> f64 {
        match self {
            Self::AllReduce => 2.0 * (ranks - 1.0) / ranks,
            Self::AllGather | Self::ReduceScatter | Self::AllToAll | Self::Gather | Self::Scatter => {
                (ranks - 1.0) / ranks
            }
            _ => 1.0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Operation::{self, *};
    use super::is_collective;

    #[test]
    fn a_kernel_s_name_may_tell_its_operation() {
        for (name, operation) in [
            ("ncclDevKernel_Generic(ncclDevKernelArgs*)", None),
            ("ncclDevKernel_ReduceScatter_Sum_f32_RING_LL(ncclDevComm*)", Some(ReduceScatter)),
            ("ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t(ncclDevComm*)", Some(SendRecv)),
            ("void vllm::cross_device_reduce_1stage<__hip_bfloat16, 4>(vllm::RankData*)", Some(AllReduce)),
            ("void (anonymous namespace)::cross_device_reduce_2stage<float>(float*)", Some(AllReduce)),
        ] {
            assert!(is_collective(name), "{name}");
            assert_eq!(Operation::of_kernel(name), operation, "{name}");
        }
        assert!(!is_collective("void copy<ncclKernelArgs>(ncclKernelArgs*)"));
    }
}
