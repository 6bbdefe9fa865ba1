//! The APIs whose calls can be recorded.

use rocpd_spool::{Domain, Settings};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Api {
    HipRuntime,
    HipCompiler,
    HsaCore,
    HsaAmd,
    HsaImage,
    MarkerControl,
    Rccl,
}

impl Api {
    pub const ALL: [Self; 7] = [
        Self::HipRuntime,
        Self::HipCompiler,
        Self::HsaCore,
        Self::HsaAmd,
        Self::HsaImage,
        Self::MarkerControl,
        Self::Rccl,
    ];

    /// As rocprofv3 names it.
    pub fn category(self) -> &'static str {
        match self {
            Self::HipRuntime => "HIP_RUNTIME_API_EXT",
            Self::HipCompiler => "HIP_COMPILER_API_EXT",
            Self::HsaCore => "HSA_CORE_API",
            Self::HsaAmd => "HSA_AMD_EXT_API",
            Self::HsaImage => "HSA_IMAGE_EXT_API",
            Self::MarkerControl => "MARKER_CONTROL_API",
            Self::Rccl => "RCCL_API",
        }
    }

    pub fn is_recorded_with(self, settings: &Settings) -> bool {
        let has = |domain| settings.domains.has(domain);
        match self {
            Self::HipRuntime => has(Domain::Hip) && settings.hip_runtime,
            Self::HipCompiler => has(Domain::Hip) && settings.hip_compiler,
            Self::HsaCore | Self::HsaAmd | Self::HsaImage => has(Domain::Hsa),
            Self::MarkerControl => has(Domain::Marker),
            Self::Rccl => settings.rccl.unwrap_or(has(Domain::Hip)),
        }
    }
}
