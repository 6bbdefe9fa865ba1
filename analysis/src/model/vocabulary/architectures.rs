//! What each of AMD's GPU architectures has room for, after LLVM's AMDGPU back end (`AMDGPUBaseInfo.cpp`).

/// The limits of the block whose SIMDs share workgroups and LDS: a compute unit, or on RDNA a pair of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Architecture {
    /// RDNA can also run waves of 64, but HIP does not use them, and no trace says which a kernel has.
    pub wave_size: i64,
    pub most_waves_per_simd: i64,
    pub compute_units_per_block: i64,
    /// The vector registers of a SIMD, for each lane.
    pub vector_registers: i64,
    /// A wave's vector registers are handed out in multiples of this.
    pub register_granule: i64,
    /// Whether accumulation registers come out of the vector registers.
    pub has_unified_registers: bool,
    /// The scalar registers of a SIMD. On RDNA, every wave has its own.
    pub scalar_registers: Option<i64>,
    pub lds_bytes: i64,
    /// A workgroup of several waves takes one.
    pub barriers: i64,
    /// Its kernel descriptors count registers in blocks of 16, which tracers have been seen to read as 8.
    pub may_understate_registers: bool,
}

pub const SIMDS_PER_BLOCK: i64 = 4;

const GCN: Architecture = Architecture {
    wave_size: 64,
    most_waves_per_simd: 10,
    compute_units_per_block: 1,
    vector_registers: 256,
    register_granule: 4,
    has_unified_registers: false,
    scalar_registers: Some(800),
    lds_bytes: 64 << 10,
    barriers: 16,
    may_understate_registers: false,
};

const CDNA2: Architecture = Architecture {
    most_waves_per_simd: 8,
    vector_registers: 512,
    register_granule: 8,
    has_unified_registers: true,
    ..GCN
};

const RDNA2: Architecture = Architecture {
    wave_size: 32,
    most_waves_per_simd: 16,
    compute_units_per_block: 2,
    vector_registers: 1024,
    register_granule: 16,
    scalar_registers: None,
    lds_bytes: 128 << 10,
    barriers: 32,
    ..GCN
};

impl Architecture {
    /// `target` is an agent's name, such as `gfx942` or `gfx90a:xnack-`.
    pub fn named(target: &str) -> Option<Self> {
        Some(match target.split(':').next()?.strip_prefix("gfx")? {
            "900" | "902" | "904" | "906" | "908" | "909" | "90c" => GCN,
            "90a" | "940" | "941" | "942" => CDNA2,
            "950" => Self { lds_bytes: 160 << 10, ..CDNA2 },
            "1010" | "1011" | "1012" | "1013" => {
                Self { most_waves_per_simd: 20, register_granule: 8, ..RDNA2 }
            }
            "1030" | "1031" | "1032" | "1033" | "1034" | "1035" | "1036" => RDNA2,
            "1102" | "1103" | "1150" | "1152" | "1153" => RDNA2,
            "1100" | "1101" | "1151" | "1200" | "1201" => {
                Self { vector_registers: 1536, register_granule: 24, ..RDNA2 }
            }
            "1250" => Self {
                compute_units_per_block: 1,
                lds_bytes: 320 << 10,
                barriers: 16,
                may_understate_registers: true,
                ..RDNA2
            },
            _ => return None,
        })
    }
}
