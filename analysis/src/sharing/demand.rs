//! What a kernel asks of its GPU, and how fast it advances beside others.

use super::Assumption;
use crate::model::records::{Records, Shape};

/// For a GPU whose file does not count them: those of an MI300X, so that only large grids compete.
pub const ASSUMED_COMPUTE_UNITS: u32 = 304;
/// The work-items that a compute unit holds at once, on AMD's and NVIDIA's data-centre GPUs alike.
const RESIDENT_WORK_ITEMS: u64 = 2048;
/// Libraries size a grid a little below the GPU, such as 128 workgroups for 132 units, and mean all of it.
const NEARLY_ALL: f32 = 0.9;
/// No GPU runs more kernels at once. Any beyond these are left out of the sharing, which keeps it linear.
pub const MOST_RUNNING: usize = 128;

#[derive(Clone, Copy, Debug)]
pub struct Demand {
    /// The part of the compute units that it could occupy, up to 1.
    pub share: f32,
    /// Whether it has more work-items than the GPU holds, and so leaves no room beside it.
    pub(super) floods: bool,
    /// How much an overfull GPU slows it down: 0 for not at all, 1 for as much as an equal share does.
    pub sensitivity: f32,
}

impl Demand {
    pub(super) fn of(records: &Records, shape: &Shape, assumption: Assumption) -> Self {
        let units = records.compute_units(shape.gpu).unwrap_or(ASSUMED_COMPUTE_UNITS);
        let work_items = u64::from(shape.workgroups) * u64::from(shape.workgroup_size);
        let share = match assumption {
            Assumption::EqualShares if records.lacks_grid(shape) => 1.0,
            _ => (shape.workgroups as f32 / units as f32).min(1.0),
        };
        Self { share, floods: work_items >= u64::from(units) * RESIDENT_WORK_ITEMS, sensitivity: 1.0 }
    }

    pub fn is_any(&self) -> bool {
        self.share > 0.0
    }

    fn is_wide(&self) -> bool {
        self.share >= NEARLY_ALL
    }
}

/// The demands of the kernels that run on a GPU at one time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Load {
    sum: f64,
    wide: usize,
    is_flooded: bool,
}

impl Load {
    #[inline]
    pub fn of(demands: impl Iterator<Item = Demand>) -> Self {
        demands.fold(Self::default(), |load, demand| Self {
            sum: load.sum + f64::from(demand.share),
            wide: load.wide + usize::from(demand.is_wide()),
            is_flooded: load.is_flooded || demand.floods && demand.is_wide(),
        })
    }

    /// By how many GPUs the demands exceed this one.
    #[inline]
    pub fn excess(self) -> f64 {
        (self.sum - 1.0).max(0.0)
    }

    /// Whether a further kernel would find hardly a compute unit free.
    pub fn is_full(self) -> bool {
        self.sum >= f64::from(NEARLY_ALL)
    }

    /// How fast one of its kernels advances, where 1 is its pace alone.
    #[inline]
    pub fn pace(self, demand: Demand) -> f64 {
        // Beside a flood, a wide kernel only gets the units that the flood gives up: the work of both adds up.
        let takes_turns = demand.is_wide() && self.wide > 1 && self.is_flooded;
        1.0 / (1.0 + self.excess() * if takes_turns { 1.0 } else { f64::from(demand.sensitivity) })
    }
}
