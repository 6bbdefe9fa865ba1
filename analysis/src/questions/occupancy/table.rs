//! The table `occupancy`.

use std::sync::Arc;

use super::Occupancy;
use crate::tables::{Column, Row, Rows};
use crate::{Analysis, Result};

impl Row for Occupancy {
    const TABLE: &'static str = "occupancy";
    const DESCRIPTION: &'static str =
        "a kernel at one launch size: how it fills the GPU, and what limits that";
    const COLUMNS: &'static [Column<Analysis, Self>] = &[
        Column::text("guid", |a, _| Some(a.guid())),
        Column::text("name", |_, row| Some(&row.name)),
        Column::text("class", |_, row| Some(row.class)),
        Column::integer("agent_id", |_, row| Some(row.launch.agent_id)),
        Column::text("architecture", |_, row| row.gpu.name.as_deref()),
        Column::integer("dispatches", |_, row| Some(row.dispatches)),
        Column::integer("total_ns", |_, row| Some(row.total_ns)),
        Column::integer("critical_ns", |_, row| Some(row.critical_ns)),
        Column::integer("workgroups", |_, row| row.launch.workgroups),
        Column::integer("workgroup_size", |_, row| row.launch.demand.workgroup_size),
        Column::integer("compute_units", |_, row| row.gpu.compute_units),
        Column::integer("vgpr_count", |_, row| row.launch.demand.vector_registers),
        Column::integer("accum_vgpr_count", |_, row| row.launch.demand.accumulation_registers),
        Column::integer("sgpr_count", |_, row| row.launch.demand.scalar_registers),
        Column::integer("lds_size", |_, row| row.launch.demand.lds_bytes),
        Column::integer("scratch_size", |_, row| row.launch.scratch_bytes),
        Column::integer("waves_per_simd", |_, row| Some(row.fit?.waves_per_simd)),
        Column::integer("max_waves_per_simd", |_, row| Some(row.gpu.architecture?.most_waves_per_simd)),
        Column::text("limited_by", |_, row| Some(row.fit?.limit.as_str())),
        Column::integer("resident_workgroups", |_, row| row.resident_workgroups()),
        Column::integer("rounds", |_, row| row.rounds()),
        Column::real("last_round_percent", |_, row| row.last_round_percent()),
        Column::real("read_gb_per_s", |_, row| row.traffic.read_gb_per_s()),
        Column::real("write_gb_per_s", |_, row| row.traffic.write_gb_per_s()),
        Column::real("cache_hit_percent", |_, row| row.traffic.hit_percent()),
    ];

    fn all(analysis: &Arc<Analysis>) -> Result<Rows<Self>> {
        Ok(Box::new(analysis.occupancy()?.into_iter()))
    }
}
