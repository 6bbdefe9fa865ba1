//! What a kernel is for, told from its name.

use super::is_collective;

/// What a kernel or copy is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Compute,
    /// The runtime does some copies with kernels of its own.
    Copy,
    /// The runtime sets memory with kernels of its own, too.
    Fill,
    Collective,
}

impl Purpose {
    pub fn of_kernel(name: &str) -> Self {
        match name {
            _ if is_collective(name) => Self::Collective,
            _ if name.starts_with("__amd_rocclr_copy") => Self::Copy,
            // rocmProfileData and PyTorch's profiler name a fill after its kind, not its kernel.
            "FillBuffer" | "Memset" => Self::Fill,
            _ if name.starts_with("__amd_rocclr_fill") || name.starts_with("Memset (") => Self::Fill,
            _ => Self::Compute,
        }
    }
}
