//! The tools that make traces, and how each is told to record more.

use rocpd_query::{Columns, Trace};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::model::records::read;

/// What made a recording.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tool {
    #[default]
    Rocprofv3,
    /// rocprofv3, through files that hold no arguments.
    Rocprofv3Csv,
    RocprofilerSystems,
    RocpdTrace,
    RocmProfileData,
    PyTorch,
}

/// Something that a trace can lack.
#[derive(Clone, Copy, Debug)]
pub enum Wanted {
    Kernels,
    Calls,
    /// The calls behind all of its kernels, and not just some.
    EveryLaunch,
    Copies,
    /// Which stream waits for which event.
    EventArguments,
    Allocations,
    Ranges,
    /// The lines from which calls were made.
    Stacks,
    Registers,
    /// The counters of memory traffic.
    Counters,
}

impl Tool {
    pub fn of(recording: &Trace) -> Result<Self> {
        let mut tool = Self::default();
        read(recording, "rocpd_metadata", &["tag", "value"], |batch| {
            let (tags, values) = (batch.texts("tag")?, batch.texts("value")?);
            for row in 0..batch.num_rows() {
                tool = match (tags.get(row), values.get(row)) {
                    (Some("imported_from"), Some("pytorch")) => Self::PyTorch,
                    (Some("imported_from"), Some("rocprofv3-csv")) => Self::Rocprofv3Csv,
                    (Some("imported_from"), Some("rocmProfileData")) => Self::RocmProfileData,
                    (Some("capture_state"), _) => Self::RocpdTrace,
                    (Some("upid"), _) => Self::RocprofilerSystems,
                    _ => tool,
                };
            }
            Ok(())
        })?;
        Ok(tool)
    }

    /// Whether its files say which hardware queue a kernel ran on.
    pub fn records_queues(self) -> bool {
        self != Self::PyTorch
    }

    /// Whether the stream argument of a call is the `stream_id` of its work, and no address.
    pub fn names_streams_by_id(self) -> bool {
        self == Self::PyTorch
    }

    /// A warning for any saving on the host, in a sentence.
    pub fn cost_on_host(self) -> &'static str {
        match self {
            Self::PyTorch => "The profiler itself can double the host's time, so an untraced run gains less.",
            _ => "The profiler adds its own cost to each call, so an untraced run gains less.",
        }
    }

    /// Whether a stream can synchronise with the null stream. PyTorch makes none that does.
    pub fn has_blocking_streams(self) -> bool {
        self != Self::PyTorch
    }

    /// What to do, in words that can end a sentence.
    pub fn how_to_record(self, wanted: Wanted) -> &'static str {
        use {Tool::*, Wanted::*};
        match (self, wanted) {
            (Rocprofv3 | Rocprofv3Csv, Kernels) => "add --kernel-trace to rocprofv3",
            (Rocprofv3 | Rocprofv3Csv, Calls) => "add --hip-runtime-trace to rocprofv3",
            (Rocprofv3 | Rocprofv3Csv, Copies) => "add --memory-copy-trace to rocprofv3",
            (Rocprofv3, EventArguments) => "record with rocprofv3 --hip-runtime-trace, or with rocpd trace",
            (Rocprofv3Csv, EventArguments) => "CSV has none, so give rocprofv3 --output-format rocpd",
            (RocprofilerSystems, Kernels) => "add kernel_dispatch to ROCPROFSYS_ROCM_DOMAINS",
            (RocprofilerSystems, Calls) => "add hip_runtime_api to ROCPROFSYS_ROCM_DOMAINS",
            (RocprofilerSystems, Copies) => "add memory_copy to ROCPROFSYS_ROCM_DOMAINS",
            (RocpdTrace, Kernels) => "add --kernel-trace to rocpd trace",
            (RocpdTrace, Calls | EventArguments) => "add --hip-runtime-trace to rocpd trace",
            (RocpdTrace, Copies) => "add --memory-copy-trace to rocpd trace",
            (PyTorch, Kernels | Calls | Copies) => "add ProfilerActivity.CUDA to the profiler's activities",
            (PyTorch, EveryLaunch) => "synchronise before the profiler starts",
            (PyTorch, EventArguments) => {
                "on ROCm, rocpd trace records them; on CUDA, so does the profiler with enable_cuda_sync_events"
            }
            (Rocprofv3 | Rocprofv3Csv, Allocations) => "add --memory-allocation-trace to rocprofv3",
            (RocprofilerSystems, Allocations) => "add memory_allocation to ROCPROFSYS_ROCM_DOMAINS",
            (RocpdTrace, Allocations) => "add --memory-allocation-trace to rocpd trace",
            (PyTorch, Allocations) => "give the profiler profile_memory=True",
            (PyTorch, Ranges) => "add ProfilerActivity.CPU to the profiler's activities",
            (Rocprofv3 | Rocprofv3Csv | RocpdTrace, Ranges) => {
                "call roctxRangePush and roctxRangePop, and record with --marker-trace"
            }
            (PyTorch, Stacks) => "give the profiler with_stack=True",
            (_, Stacks) => "record with rocpd trace --stacks",
            (_, Registers) => "rocpd trace and rocprofv3 record them with --kernel-trace",
            (_, Counters) => {
                "record with rocprofv3 --pmc, a pass each for FETCH_SIZE, WRITE_SIZE and L2CacheHit"
            }
            (_, EveryLaunch) => "trace all HIP calls",
            (RocprofilerSystems | RocmProfileData, _) => "record with rocpd trace",
        }
    }
}
