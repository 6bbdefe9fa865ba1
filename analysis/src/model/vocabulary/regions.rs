//! What a row of `regions` is. Its stored category decides, and its name only where that says nothing.

/// What a region is to the analysis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegionKind {
    Call,
    Range,
    /// The tracer's own work.
    Tracer,
    /// A launch waits for room in its queue.
    QueueFull,
    /// Stack samples, page faults, GPU work stored a second time, and the like.
    Ignored,
}

/// How categories begin, as rocprofv3, rocprofiler-systems and our importers spell them. The first match counts.
const CATEGORIES: [(&str, RegionKind); 15] = [
    ("HIP_RUNTIME_API", RegionKind::Call),
    ("HIP_COMPILER_API", RegionKind::Call),
    ("CUDA_API", RegionKind::Call),
    ("HSA_", RegionKind::Call),
    ("RCCL_API", RegionKind::Call),
    ("rocm_hip_api", RegionKind::Call),
    ("rocm_hsa_api", RegionKind::Call),
    ("rocm_rccl", RegionKind::Call),
    ("MARKER_", RegionKind::Range),
    ("rocm_marker", RegionKind::Range),
    ("USER_RANGE", RegionKind::Range),
    ("TRACER_OVERHEAD", RegionKind::Tracer),
    ("rocm_kernel_dispatch", RegionKind::Ignored),
    ("rocm_memory_", RegionKind::Ignored),
    ("KFD_", RegionKind::Ignored),
];

/// How the calls begin that can hold a thread up, for rows of any other category.
const FUNCTIONS: [&str; 7] = ["hip", "__hip", "hsa_", "nccl", "MPI_", "PMPI_", "pthread_join"];

impl RegionKind {
    /// `label` is a marker's message, and the name of anything else.
    pub fn of(category: &str, label: &str) -> Self {
        let stored = CATEGORIES.iter().find(|(prefix, _)| category.starts_with(prefix));
        match stored.map(|&(_, kind)| kind) {
            // A marker without a message is a call such as `roctxProfilerPause`.
            Some(Self::Range) if label.starts_with("roctx") => Self::Ignored,
            Some(Self::Tracer) if label == "Command Buffer Full" => Self::QueueFull,
            Some(kind) => kind,
            // A sampled stack frame is named after its function too.
            None if category.contains("sampling") => Self::Ignored,
            None if FUNCTIONS.iter().any(|prefix| label.starts_with(prefix)) => Self::Call,
            None => Self::Ignored,
        }
    }
}

/// Whether a range is a wait for another process, which delivers at its own pace.
pub fn is_outside_wait(range_name: &str) -> bool {
    range_name.contains("_MultiProcessingDataLoaderIter")
}

#[cfg(test)]
mod tests {
    use super::RegionKind::{self, *};

    #[test]
    fn the_category_counts_for_more_than_the_name() {
        for (category, label, kind) in [
            ("CUDA_API", "cudaLaunchKernel", Call),
            ("USER_RANGE", "hipblasSgemm", Range),
            ("TRACER_OVERHEAD", "BLOCKING", Tracer),
            ("MARKER_CORE_RANGE_API", "hip is the name of this range", Range),
            ("rocm_kernel_dispatch", "ncclDevKernel", Ignored),
            ("timer_sampling", "hipMemcpy", Ignored),
            ("mpi", "MPI_Wait", Call),
        ] {
            assert_eq!(RegionKind::of(category, label), kind, "{label}");
        }
    }
}
