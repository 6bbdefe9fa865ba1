//! How many waves and workgroups of a launch a GPU holds at once.

use crate::model::vocabulary::{Architecture, SIMDS_PER_BLOCK};

/// No GPU has a resource of this size. Larger numbers are cut to it, so that nothing overflows.
const ABSURD: i64 = 1 << 24;

/// What each workgroup of a launch takes. `None` stands for what the trace does not say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Demand {
    pub workgroup_size: Option<i64>,
    pub vector_registers: Option<i64>,
    pub accumulation_registers: Option<i64>,
    pub scalar_registers: Option<i64>,
    pub lds_bytes: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// The SIMDs hold as many waves as they ever can.
    None,
    WorkgroupSize,
    Registers,
    Lds,
}

impl Limit {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::WorkgroupSize => "workgroup size",
            Self::Registers => "registers",
            Self::Lds => "LDS",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fit {
    /// As the compiler reports it, which takes each resource by itself.
    pub waves_per_simd: i64,
    pub limit: Limit,
    /// Only whole workgroups run, so these can have fewer waves than the SIMDs have room for.
    pub workgroups_per_block: i64,
}

impl Demand {
    pub fn fit(&self, gpu: &Architecture) -> Option<Fit> {
        let [vector, accumulation] = [self.vector_registers?, self.accumulation_registers.unwrap_or(0)];
        let (vector, accumulation) = (vector.clamp(1, ABSURD), accumulation.clamp(0, ABSURD));
        let registers = if gpu.has_unified_registers {
            round_up(vector, 4) + accumulation
        } else {
            vector.max(accumulation)
        };
        let fit = self.fit_with(registers, gpu)?;
        let is_certain = !gpu.may_understate_registers
            || self.fit_with(2 * registers, gpu)?.waves_per_simd == fit.waves_per_simd;
        is_certain.then_some(fit)
    }

    fn fit_with(&self, registers: i64, gpu: &Architecture) -> Option<Fit> {
        let waves_per_workgroup = divide_up(self.workgroup_size?.clamp(1, ABSURD), gpu.wave_size);
        let workgroups_in = |waves_per_simd: i64| waves_per_simd * SIMDS_PER_BLOCK / waves_per_workgroup;
        let waves_of = |workgroups: i64| divide_up(workgroups * waves_per_workgroup, SIMDS_PER_BLOCK);

        let by_scalars = gpu.scalar_registers.zip(self.scalar_registers).map(|(all, own)| all / own.max(1));
        let by_vectors = gpu.vector_registers / round_up(registers, gpu.register_granule);
        let waves_by_registers = by_vectors.min(by_scalars.unwrap_or(by_vectors));
        let barriers = if waves_per_workgroup > 1 { gpu.barriers } else { ABSURD };
        let workgroups_by_size = workgroups_in(gpu.most_waves_per_simd).min(barriers);
        let workgroups_by_lds = gpu.lds_bytes / self.lds_bytes.unwrap_or(0).max(1);

        let bounds = [
            (gpu.most_waves_per_simd, Limit::None),
            (waves_of(workgroups_by_size), Limit::WorkgroupSize),
            (waves_by_registers, Limit::Registers),
            (waves_of(workgroups_by_lds), Limit::Lds),
        ];
        let (waves_per_simd, limit) = bounds.into_iter().min_by_key(|&(waves, _)| waves)?;
        let workgroups_per_block =
            workgroups_by_size.min(workgroups_by_lds).min(workgroups_in(waves_by_registers));
        // A kernel that ran has fitted, so if it does not, the trace's numbers are not what they seem.
        (waves_per_simd > 0).then_some(Fit { waves_per_simd, limit, workgroups_per_block })
    }
}

/// For a positive `divisor`, and a `number` that is not negative.
pub fn divide_up(number: i64, divisor: i64) -> i64 {
    number / divisor + i64::from(number % divisor != 0)
}

fn round_up(number: i64, multiple: i64) -> i64 {
    divide_up(number, multiple) * multiple
}
