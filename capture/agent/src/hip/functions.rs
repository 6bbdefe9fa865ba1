//! What the agent knows of each HIP function.

use rocpd_spool::records::Api;
use rustc_hash::FxHashMap;

use super::Arguments;
use crate::signature::{FIRST_HIP_ID, Parameter, Signature};

const DECLARATIONS: &str = include_str!("functions.txt");
/// Well above the ids of any release so far.
const MOST_IDS: u32 = 1024;

/// What a function does that the agent has to follow. Fields are offsets of arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    None,
    Record {
        event: usize,
    },
    Wait {
        event: usize,
    },
    /// A launch that may record an event at either end.
    TimedLaunch {
        start: usize,
        stop: usize,
    },
    LaunchGraph,
    BeginCapture,
    EndCapture,
    DestroyEvent,
    DestroyStream,
    DestroyGraph,
}

#[derive(Clone, Copy)]
enum Stream {
    Null,
    Argument(usize),
    /// In the launch configuration that the first argument points at.
    Configured,
}

pub struct Function {
    pub signature: Signature,
    pub effect: Effect,
    stream: Stream,
}

impl Function {
    fn new(id: u32, name: &str, parameters: Vec<Parameter>) -> Self {
        let find =
            |name: &str| parameters.iter().find(|parameter| parameter.name == name).map(|found| found.offset);
        let effect = match (name, find("event"), find("startEvent").zip(find("stopEvent"))) {
            ("hipEventRecord" | "hipEventRecordWithFlags", Some(event), _) => Effect::Record { event },
            ("hipStreamWaitEvent", Some(event), _) => Effect::Wait { event },
            (_, _, Some((start, stop))) => Effect::TimedLaunch { start, stop },
            ("hipGraphLaunch", ..) => Effect::LaunchGraph,
            ("hipStreamBeginCapture" | "hipStreamBeginCaptureToGraph", ..) => Effect::BeginCapture,
            ("hipStreamEndCapture", ..) => Effect::EndCapture,
            ("hipEventDestroy", ..) => Effect::DestroyEvent,
            ("hipStreamDestroy", ..) => Effect::DestroyStream,
            ("hipGraphExecDestroy", ..) => Effect::DestroyGraph,
            _ => Effect::None,
        };
        let stream = match parameters.iter().find(|parameter| parameter.c_type == "hipStream_t") {
            Some(parameter) => Stream::Argument(parameter.offset),
            None if find("config") == Some(0) => Stream::Configured,
            None => Stream::Null,
        };
        let api = if name.starts_with("__") { Api::HipCompiler } else { Api::HipRuntime };
        // The callback is not told what a function returns.
        Self {
            signature: Signature::new(FIRST_HIP_ID + id as usize, api, name, "void", parameters),
            effect,
            stream,
        }
    }

    /// The `hipStream_t` that a call is for.
    #[inline]
    pub(super) fn stream(&self, arguments: Arguments) -> u64 {
        /// Where both `hipLaunchConfig_t` and `HIP_LAUNCH_CONFIG` have it.
        const CONFIGURED_STREAM: usize = 32;
        match self.stream {
            Stream::Argument(offset) => arguments.word(offset),
            Stream::Configured if arguments.word(0) != 0 => {
                Arguments(arguments.word(0) as _).word(CONFIGURED_STREAM)
            }
            _ => 0,
        }
    }
}

/// The functions of the HIP that names its ids as `name_of` does.
pub fn describe(name_of: impl Fn(u32) -> Option<&'static str>) -> Vec<Option<Function>> {
    let lines = DECLARATIONS.lines().filter_map(|line| line.strip_suffix(')')?.split_once('('));
    let declared: FxHashMap<&str, &'static str> = lines.collect();
    let parameter = |text: &'static str| {
        let (offset, rest) = text.split_once(' ')?;
        let (c_type, name) = rest.rsplit_once(' ')?;
        Some(Parameter::new(name, c_type, offset.parse().ok()?))
    };
    let function = |id| {
        let name = name_of(id)?;
        let parameters = declared.get(name).into_iter().flat_map(|list| list.split(", "));
        Some(Function::new(id, name, parameters.filter_map(parameter).collect()))
    };
    (0..MOST_IDS).map(function).collect()
}
