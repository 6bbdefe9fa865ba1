//! How large each kernel's launch is, and how large the GPU that runs it.

use arrow_array::{Int64Array, RecordBatch};
use rocpd_query::{Columns, Trace};

use super::{Records, or_zero, read};
use crate::Result;
use crate::ids::*;
use crate::model::vocabulary::Purpose;

/// The columns of `kernels` that a [`Shape`] is made from.
pub(super) const SIZE_COLUMNS: [&str; 6] =
    ["grid_x", "grid_y", "grid_z", "workgroup_x", "workgroup_y", "workgroup_z"];

/// A kernel at one launch size on one GPU. Its runs mostly do the same amount of work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub name: NameId,
    pub gpu: GpuId,
    /// 0 for a copy, and where the file gives no grid.
    pub workgroups: u32,
    pub workgroup_size: u32,
}

/// The [`SIZE_COLUMNS`] of a batch.
pub(super) struct Sizes<'a>(Vec<&'a Int64Array>);

impl<'a> Sizes<'a> {
    pub fn of(batch: &'a RecordBatch) -> Result<Self> {
        Ok(Self(SIZE_COLUMNS.iter().map(|name| batch.integers(name)).collect::<Result<_, _>>()?))
    }

    /// How many workgroups a row's grid has, and how many work-items each of them.
    #[inline]
    pub fn get(&self, row: usize) -> (u32, u32) {
        let size = |column: usize| u32::try_from(or_zero(self.0[column], row).max(0)).unwrap_or(u32::MAX);
        (0..3).fold((1, 1), |(workgroups, items): (u32, u32), axis| {
            let workgroup = size(axis + 3).max(1);
            // Some writers leave the axes that a launch does not use at 0.
            let grid = size(axis).max(u32::from(axis > 0));
            (workgroups.saturating_mul(grid.div_ceil(workgroup)), items.saturating_mul(workgroup))
        })
    }
}

impl Records {
    pub(super) fn load_compute_units(&mut self, recording: &Trace) -> Result<()> {
        read(recording, "rocpd_info_agent", &["id", "extdata"], |batch| {
            let (ids, properties) = (batch.integers("id")?, batch.texts("extdata")?);
            let of_agent = |row| {
                let properties: serde_json::Value = serde_json::from_str(properties.get(row)?).ok()?;
                let count = u32::try_from(properties.get("cu_count")?.as_u64()?).ok()?;
                (count > 0).then(|| (or_zero(ids, row), count))
            };
            self.compute_units.extend((0..batch.num_rows()).filter_map(of_agent));
            Ok(())
        })
    }

    /// Whether it is a kernel of unknown size. A fill has no grid in some files, and is too short to matter.
    pub fn lacks_grid(&self, shape: &Shape) -> bool {
        shape.workgroups == 0 && shape.workgroup_size > 0 && self.purposes[shape.name] != Purpose::Fill
    }

    /// How many compute units a GPU has, if the file says.
    pub fn compute_units(&self, gpu: GpuId) -> Option<u32> {
        self.compute_units.get(&self.gpus[gpu]).copied()
    }
}
