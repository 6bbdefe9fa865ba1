//! Describes a function from its C declaration, and reads its arguments' values.

use std::ffi::{CStr, CString};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

use rocpd_spool::records::{self, Format};

use crate::apis::Api;
use crate::session::Session;

pub struct Parameter {
    pub name: &'static str,
    pub c_type: &'static str,
    pub format: Format,
    /// What the function writes through it.
    pub output: Format,
    /// Where it lies among the arguments, in bytes.
    pub offset: usize,
}

impl Parameter {
    /// `c_type` may start with `out`.
    pub fn new(name: &'static str, c_type: &'static str, offset: usize) -> Self {
        let pointer = c_type.strip_prefix("out ");
        let output = pointer.and_then(|pointer| pointer.strip_suffix('*')).map_or(Format::Nothing, format_of);
        let c_type = pointer.unwrap_or(c_type);
        let output = if output == Format::Text { Format::Address } else { output };
        Self { name: name.trim_start_matches("r#"), c_type, format: format_of(c_type), output, offset }
    }

    /// Those of a function whose arguments are a word each, from their names and types.
    pub fn words(declared: &[(&'static str, &'static str)]) -> Vec<Self> {
        let offsets = (0..).step_by(size_of::<u64>());
        declared.iter().zip(offsets).map(|((name, c_type), offset)| Self::new(name, c_type, offset)).collect()
    }
}

pub struct Signature {
    pub id: u16,
    pub api: Api,
    pub name: &'static CStr,
    pub result: Format,
    pub parameters: Vec<Parameter>,
    pub has_outputs: bool,
    /// Whether its calls get their stacks, where those are recorded.
    pub has_call_stack: bool,
    /// The process whose collector has been told of it.
    defined_in: AtomicU32,
}

impl Signature {
    pub fn new(id: usize, api: Api, name: &str, result: &str, parameters: Vec<Parameter>) -> Self {
        let has_call_stack = works_or_waits(name);
        let name = Box::leak(CString::new(name).unwrap_or_default().into_boxed_c_str());
        let has_outputs = parameters.iter().any(|parameter| parameter.output != Format::Nothing);
        Self {
            id: id as u16,
            has_outputs,
            has_call_stack,
            api,
            name,
            result: format_of(result),
            parameters,
            defined_in: AtomicU32::new(0),
        }
    }

    pub fn position(&self, parameter: &str) -> Option<usize> {
        self.parameters.iter().position(|candidate| candidate.name == parameter)
    }

    /// Tells the collector about the function, at its first call.
    #[inline]
    pub fn introduce(&self, session: &Session) {
        if self.defined_in.load(Acquire) != session.pid {
            self.define(session);
        }
    }

    /// Two threads may do this at once, which does no harm.
    #[cold]
    fn define(&self, session: &Session) {
        let name = self.name.to_str().unwrap_or_default();
        let function =
            records::Callable { id: self.id, category: self.api.category(), name, result: self.result };
        let parameters = self.parameters.iter().map(|&Parameter { name, c_type, format, output, .. }| {
            records::Parameter { function: self.id, name, c_type, format, output }.into()
        });
        session.buffers.define([function.into()].into_iter().chain(parameters));
        self.defined_in.store(session.pid, Release);
    }
}

/// The ids of functions: HSA's from 0, then these.
pub const FIRST_MARKER_ID: usize = 256;
pub const FIRST_COMPILER_ID: usize = 272;
pub const FIRST_RCCL_ID: usize = 288;
pub const FIRST_HIP_ID: usize = 512;

/// Whether a function submits work, allocates, frees or waits. What HSA submits and allocates gets its
/// stack in the hooks, so only its waits are listed.
fn works_or_waits(name: &str) -> bool {
    const PARTS: &str = "Launch Memcpy Memset Prefetch EventRecord Malloc Alloc Free MemCreate MemRelease \
        ArrayCreate Array3DCreate ArrayDestroy Wait Synchronize _wait";
    let only_describes = name.contains("Node") || name.contains("Get");
    !only_describes && PARTS.split(' ').any(|part| name.contains(part))
}

fn format_of(c_type: &str) -> Format {
    const HSA_HANDLES: &str = "agent signal signal_group region amd_memory_pool executable executable_symbol \
        code_object code_object_reader loaded_code_object code_symbol isa cache wavefront ext_image \
        ext_sampler amd_vmem_alloc_handle callback_data";
    let is_handle = |name: &str| HSA_HANDLES.split(' ').any(|handle| handle == name);
    let is_function = ["_callback_t", "_handler", "_notifier"].iter().any(|end| c_type.ends_with(end));
    match c_type {
        // Structs that are passed by value are named, but not read.
        "void"
        | "hipExtent"
        | "hipPitchedPtr"
        | "hipMemLocation"
        | "hipIpcEventHandle_t"
        | "hipIpcMemHandle_t"
        | "hipChannelFormatDesc"
        | "ncclUniqueId" => Format::Nothing,
        "bool" | "unsigned char" => Format::U8,
        "uint16_t" | "unsigned short" => Format::U16,
        "uint32_t" | "unsigned int" | "GLuint" | "GLenum" => Format::U32,
        "uint64_t" | "size_t" | "unsigned long long" => Format::U64,
        // These are named like HIP's handles, but are enums or numbers.
        "hipError_t" | "hipDevice_t" | "hipDeviceAttribute_t" | "hipFuncCache_t" | "hipLimit_t" => {
            Format::I32
        }
        "ncclComm_t" | "ncclWindow_t" => Format::Address,
        "hsa_signal_value_t" => Format::I64,
        "float" => Format::F32,
        "dim3" => Format::Dimensions,
        "hipMemcpyKind" => Format::CopyKind,
        "const char*" => Format::Text,
        _ if c_type.ends_with('*') || is_function => Format::Address,
        _ if c_type.starts_with("hip") && c_type.ends_with("_t") => Format::Address,
        _ if c_type.strip_prefix("hsa_").and_then(|name| name.strip_suffix("_t")).is_some_and(is_handle) => {
            Format::Address
        }
        // What remains is `int` or an enum.
        _ => Format::I32,
    }
}
