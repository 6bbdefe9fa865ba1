//! What an API call does to the order of things, told from its name.

use std::borrow::Cow;

use crate::ids::NameId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// Submits a kernel, or a fill that the runtime does with one.
    Launch,
    GraphLaunch,
    /// Submits a copy. One that does not promise to block still does so on pageable memory.
    Copy {
        promises_to_block: bool,
    },
    /// Makes a stream run a function on the host.
    Callback,
    Record,
    Wait,
    StreamSync,
    EventSync,
    DeviceSync,
    /// Waits for the device as a side effect, like `hipFree`.
    ImplicitSync,
    StreamPoll,
    EventPoll,
    CreateStream {
        takes_flags: bool,
    },
    DestroyStream,
    DestroyEvent,
    BeginCapture,
    EndCapture,
    SetDevice,
    /// A look-up that programs make by the million. A short one counts as host code.
    Trivial,
    Other,
}

impl Role {
    pub fn launches(self) -> bool {
        matches!(self, Self::Launch | Self::GraphLaunch)
    }

    pub fn submits_work(self) -> bool {
        self.launches() || matches!(self, Self::Copy { .. })
    }

    /// Whether stream capture turns it into a node or an edge of a graph.
    pub fn can_be_captured(self) -> bool {
        matches!(self, Self::Launch | Self::Copy { .. } | Self::Record | Self::Wait | Self::Trivial)
    }

    pub fn is_explicit_sync(self) -> bool {
        matches!(self, Self::StreamSync | Self::EventSync | Self::DeviceSync)
    }

    pub fn polls(self) -> bool {
        matches!(self, Self::StreamPoll | Self::EventPoll)
    }

    pub fn puts_barrier(self) -> bool {
        matches!(self, Self::Record | Self::Wait)
    }
}

/// A function of some API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Api {
    pub name: NameId,
    pub role: Role,
    /// It belongs to HIP or CUDA, the level that knows of streams and events.
    pub is_hip: bool,
    /// It has no stream argument, and uses the null stream.
    pub implies_null_stream: bool,
    /// For it, the null stream stands for the calling thread's own stream.
    pub is_per_thread: bool,
}

impl Api {
    pub fn new(name: NameId, spelling: &str) -> Self {
        let text = &*in_hip_spelling(spelling);
        let function = text.strip_suffix("_spt").unwrap_or(text);
        let is_memory_call = function.contains("Memcpy") || function.contains("Memset");
        let role = role(function);
        Self {
            name,
            role,
            is_hip: text.starts_with("hip") || text.starts_with("__hip"),
            implies_null_stream: role.submits_work()
                && is_memory_call
                && !function.contains("Async")
                && !function.contains("WithStream"),
            is_per_thread: function.len() < text.len(),
        }
    }
}

/// Whether a string of a file is the name of a call or a row that makes a stream wait.
pub fn is_stream_wait(text: &str) -> bool {
    in_hip_spelling(text).starts_with("hipStreamWaitEvent") || text == "HIP_EVENT_WAIT"
}

/// Whether a copy of this name goes between host and GPU.
pub fn crosses_link(copy_name: &str) -> bool {
    copy_name.contains("HOST") && copy_name.contains("DEVICE")
}

/// HIP names its functions after CUDA's, so `cudaEventRecord_ptsz` and `cuEventRecord` need no list of their own.
fn in_hip_spelling(name: &str) -> Cow<'_, str> {
    let function = |prefix| name.strip_prefix(prefix).filter(|rest| rest.starts_with(char::is_uppercase));
    let Some(function) = function("cuda").or_else(|| function("cu")) else { return name.into() };
    // What follows an underscore is a version, or says that the default stream is the thread's own.
    let (function, suffix) = function.split_once('_').unwrap_or((function, ""));
    format!("hip{function}{}", if suffix.contains("pt") { "_spt" } else { "" }).into()
}

fn role(function: &str) -> Role {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| function.starts_with(prefix));
    match function {
        "hipGraphLaunch" => Role::GraphLaunch,
        "hipLaunchHostFunc" | "hipStreamAddCallback" => Role::Callback,
        "hipEventRecord" | "hipEventRecordWithFlags" => Role::Record,
        "hipStreamWaitEvent" => Role::Wait,
        "hipStreamSynchronize" => Role::StreamSync,
        "hipEventSynchronize" => Role::EventSync,
        "hipDeviceSynchronize" | "hipCtxSynchronize" => Role::DeviceSync,
        "hipFree" | "hipHostFree" | "hipFreeHost" | "hipFreeArray" | "hipHostUnregister"
        | "hipDeviceReset" => Role::ImplicitSync,
        "hipStreamQuery" => Role::StreamPoll,
        "hipEventQuery" => Role::EventPoll,
        "hipStreamCreate" | "hipExtStreamCreateWithCUMask" => Role::CreateStream { takes_flags: false },
        "hipStreamCreateWithFlags" | "hipStreamCreateWithPriority" => {
            Role::CreateStream { takes_flags: true }
        }
        "hipStreamDestroy" => Role::DestroyStream,
        "hipEventDestroy" => Role::DestroyEvent,
        "hipStreamBeginCapture" | "hipStreamBeginCaptureToGraph" => Role::BeginCapture,
        "hipStreamEndCapture" => Role::EndCapture,
        "hipSetDevice" => Role::SetDevice,
        _ if starts(&["hipMemcpy", "hipDrvMemcpy"]) => {
            Role::Copy { promises_to_block: !function.contains("Async") }
        }
        _ if starts(&["hipMemset", "hsa_signal_store"]) => Role::Launch,
        _ if starts(&["hip"]) && function.contains("Launch") => Role::Launch,
        _ if starts(&["hsa_amd_memory_async_copy"]) => Role::Copy { promises_to_block: false },
        _ if starts(&["hsa_signal_wait"]) => Role::ImplicitSync,
        _ if starts(&["__hip", "hsa_", "hipPeek", "hipStreamIsCapturing", "hipThreadExchange"]) => {
            Role::Trivial
        }
        _ if function.contains("Get") => Role::Trivial,
        _ => Role::Other,
    }
}
