//! What the agent knows of each HIP function.

use std::sync::LazyLock;

use crate::apis::Api;
use crate::dispatch::{self, Declaration, Invocation};
use crate::signature::{FIRST_COMPILER_ID, FIRST_HIP_ID, Signature};
use crate::streams;

pub fn runtime_functions() -> &'static [Declaration] {
    static ALL: LazyLock<Vec<Declaration>> =
        LazyLock::new(|| dispatch::parse(include_str!("runtime.txt"), Api::HipRuntime, FIRST_HIP_ID));
    &ALL
}

pub fn compiler_functions() -> &'static [Declaration] {
    static ALL: LazyLock<Vec<Declaration>> =
        LazyLock::new(|| dispatch::parse(include_str!("compiler.txt"), Api::HipCompiler, FIRST_COMPILER_ID));
    &ALL
}

/// What a function does that the agent has to follow. Fields are positions of arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    None,
    Record,
    Wait,
    Launch,
    /// A launch that may record an event at either end.
    TimedLaunch {
        start: usize,
        stop: usize,
    },
    AwaitStream,
    AwaitEvent,
    AwaitDevice,
    SetDevice,
    /// It may change the current device, but has no argument that says to which.
    SetContext,
    GetFunction,
    BeginCapture,
    EndCapture,
    InstantiateGraph,
    LaunchGraph,
    DestroyEvent,
    DestroyStream,
    /// Switching a node on or off counts too, as it renumbers the nodes after it.
    DestroyGraph,
}

#[derive(Clone, Copy)]
enum Stream {
    Default,
    Argument(usize),
    /// In the launch configuration that the first argument points at.
    Configured,
}

pub struct Function {
    pub effect: Effect,
    stream: Stream,
    /// Whether it is the `_spt` form, for which the default stream is `hipStreamPerThread`.
    is_per_thread: bool,
}

impl Function {
    pub fn new(signature: &Signature) -> Self {
        let full_name = signature.name.to_str().unwrap_or_default();
        let name = full_name.strip_suffix("_spt").unwrap_or(full_name);
        let effect = match name {
            "hipEventRecord" | "hipEventRecordWithFlags" => Effect::Record,
            "hipStreamWaitEvent" => Effect::Wait,
            "hipStreamSynchronize" => Effect::AwaitStream,
            "hipEventSynchronize" => Effect::AwaitEvent,
            "hipDeviceSynchronize" | "hipCtxSynchronize" | "hipFree" | "hipHostFree" => Effect::AwaitDevice,
            "hipSetDevice" => Effect::SetDevice,
            "hipCtxCreate" | "hipCtxSetCurrent" | "hipCtxPushCurrent" | "hipCtxPopCurrent"
            | "hipSetValidDevices" => Effect::SetContext,
            "hipModuleGetFunction" => Effect::GetFunction,
            "hipStreamBeginCapture" | "hipStreamBeginCaptureToGraph" => Effect::BeginCapture,
            "hipStreamEndCapture" => Effect::EndCapture,
            "hipGraphLaunch" => Effect::LaunchGraph,
            "hipEventDestroy" => Effect::DestroyEvent,
            "hipStreamDestroy" => Effect::DestroyStream,
            "hipGraphExecDestroy" | "hipGraphNodeSetEnabled" => Effect::DestroyGraph,
            _ if name.starts_with("hipGraphInstantiate") => Effect::InstantiateGraph,
            _ => match signature.position("startEvent").zip(signature.position("stopEvent")) {
                Some((start, stop)) => Effect::TimedLaunch { start, stop },
                None if name.contains("LaunchKernel") => Effect::Launch,
                None => Effect::None,
            },
        };
        let stream = match signature.parameters.iter().position(|parameter| parameter.c_type == "hipStream_t")
        {
            Some(position) => Stream::Argument(position),
            None if effect == Effect::Launch && signature.position("config") == Some(0) => Stream::Configured,
            None => Stream::Default,
        };
        Self { effect, stream, is_per_thread: name != full_name }
    }

    /// The `hipStream_t` that a call of this function is for.
    #[inline]
    pub fn stream(&self, call: &Invocation<'_>) -> u64 {
        /// Where both `hipLaunchConfig_t` and `HIP_LAUNCH_CONFIG` have it.
        const CONFIGURED_STREAM: u64 = 32;
        let handle = match self.stream {
            Stream::Argument(position) => call.word(position),
            // SAFETY: the program has passed a launch configuration.
            Stream::Configured if call.word(0) != 0 => unsafe {
                *((call.word(0) + CONFIGURED_STREAM) as *const u64)
            },
            _ => 0,
        };
        if self.is_per_thread && streams::is_null(handle) { streams::PER_THREAD } else { handle }
    }
}
