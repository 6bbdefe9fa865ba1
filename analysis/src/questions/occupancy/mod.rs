//! How well each kernel, at each of its launch sizes, fills the GPU.

mod fit;
mod remark;
mod table;
mod traffic;

use std::cmp::Reverse;
use std::sync::Arc;

use rocpd_query::{Columns, Scan, Trace, is_suspect};
use rustc_hash::FxHashMap;

use self::fit::{Demand, Fit, divide_up};
use self::traffic::{Traffic, Values, load_counters};
use crate::ids::*;
use crate::model::records::{Memo, optional, or_zero, read};
use crate::model::vocabulary::{Architecture, kernel_class};
use crate::time::add;
use crate::{Analysis, Error, Result};

/// What the dispatches of one row have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Launch {
    name: NameId,
    agent_id: i64,
    workgroups: Option<i64>,
    demand: Demand,
    scratch_bytes: Option<i64>,
}

#[derive(Clone, Default)]
struct Gpu {
    name: Option<Arc<str>>,
    architecture: Option<Architecture>,
    compute_units: Option<i64>,
}

/// The dispatches of one kernel with one launch size.
pub struct Occupancy {
    name: Arc<str>,
    class: &'static str,
    launch: Launch,
    gpu: Gpu,
    fit: Option<Fit>,
    dispatches: i64,
    total_ns: i64,
    critical_ns: i64,
    traffic: Traffic,
}

impl Occupancy {
    pub fn unknown_architecture(&self) -> Option<&str> {
        self.gpu.architecture.is_none().then(|| self.gpu.name.as_deref().unwrap_or("this GPU"))
    }

    pub fn has_registers(&self) -> bool {
        self.launch.demand.vector_registers.is_some()
    }

    pub fn has_counters(&self) -> bool {
        self.traffic
            .read_gb_per_s()
            .or(self.traffic.write_gb_per_s())
            .or(self.traffic.hit_percent())
            .is_some()
    }

    /// How many workgroups the whole GPU runs at once.
    fn resident_workgroups(&self) -> Option<i64> {
        let blocks = self.gpu.compute_units? / self.gpu.architecture?.compute_units_per_block;
        Some(blocks.saturating_mul(self.fit?.workgroups_per_block)).filter(|&resident| resident > 0)
    }

    fn rounds(&self) -> Option<i64> {
        Some(divide_up(self.launch.workgroups?, self.resident_workgroups()?))
    }

    fn last_round_percent(&self) -> Option<f64> {
        let resident = self.resident_workgroups()?;
        Some(100.0 * ((self.launch.workgroups? - 1) % resident + 1) as f64 / resident as f64)
    }
}

impl Analysis {
    /// The row with the most time comes first.
    pub(super) fn occupancy(&self) -> Result<Vec<Occupancy>> {
        let kernels = self.records().work.iter().zip(self.critical_time_of_work());
        let critical: FxHashMap<i64, i64> = kernels
            .filter(|(work, time)| !work.is_copy && *time > 0)
            .map(|(work, time)| (work.row, time))
            .collect();
        let recording = self.recording();
        group(recording.scan("kernels"), &load_gpus(recording)?, &load_counters(recording)?, &critical)
    }
}

fn load_gpus(recording: &Trace) -> Result<FxHashMap<i64, Gpu>> {
    let mut gpus = FxHashMap::default();
    read(recording, "agents", &["id", "name", "cu_count"], |batch| {
        let (ids, names, units) = (batch.integers("id")?, batch.texts("name")?, batch.integers("cu_count")?);
        for row in 0..batch.num_rows() {
            let (name, compute_units) = (names.get(row), optional(units, row).filter(|&units| units > 0));
            let gpu = Gpu {
                name: name.map(Arc::from),
                architecture: name.and_then(Architecture::named),
                compute_units,
            };
            gpus.insert(or_zero(ids, row), gpu);
        }
        Ok(())
    })?;
    Ok(gpus)
}

/// `counters` go by a kernel's `event_id`, and `critical` by its `id`.
fn group(
    kernels: Scan,
    gpus: &FxHashMap<i64, Gpu>,
    counters: &FxHashMap<i64, Values>,
    critical: &FxHashMap<i64, i64>,
) -> Result<Vec<Occupancy>> {
    const IDENTITY: [&str; 5] = ["id", "event_id", "agent_id", "start", "end"];
    const SIZES: [&str; 6] = ["grid_x", "grid_y", "grid_z", "workgroup_x", "workgroup_y", "workgroup_z"];
    const RESOURCES: [&str; 7] = [
        "vgpr_count",
        "accum_vgpr_count",
        "sgpr_count",
        "lds_size",
        "static_lds_size",
        "scratch_size",
        "static_scratch_size",
    ];
    let (mut names, mut classes) = (Interner::<NameId, Arc<str>>::default(), FxHashMap::default());
    let (mut rows, mut places) = (Vec::<Occupancy>::new(), FxHashMap::<Launch, usize>::default());
    kernels.columns(&[&["name"], &IDENTITY[..], &SIZES, &RESOURCES].concat()).run(Ok, |batch| {
        let integers =
            |names: &[&str]| names.iter().map(|name| batch.integers(name)).collect::<Result<Vec<_>, _>>();
        let (identity, sizes, resources) = (integers(&IDENTITY)?, integers(&SIZES)?, integers(&RESOURCES)?);
        let mut name_ids = Memo::of(&batch, "name")?;
        for row in 0..batch.num_rows() {
            let [id, event_id, agent_id, start, end] =
                std::array::from_fn(|place| or_zero(identity[place], row));
            let name = name_ids.get(row, |name| names.id(name.unwrap_or("(unnamed)").into()));
            let launch = Launch::new(
                name,
                agent_id,
                std::array::from_fn(|place| or_zero(sizes[place], row)),
                std::array::from_fn(|place| optional(resources[place], row)),
            );
            let place = *places.entry(launch).or_insert_with(|| {
                let gpu = gpus.get(&agent_id).cloned().unwrap_or_default();
                rows.push(Occupancy {
                    name: Arc::clone(&names[name]),
                    class: classes.entry(name).or_insert_with(|| kernel_class(&names[name])),
                    launch,
                    fit: gpu.architecture.and_then(|architecture| launch.demand.fit(&architecture)),
                    gpu,
                    dispatches: 0,
                    total_ns: 0,
                    critical_ns: 0,
                    traffic: Traffic::default(),
                });
                rows.len() - 1
            });
            let (sums, duration) = (&mut rows[place], if is_suspect(start, end) { 0 } else { end - start });
            sums.dispatches += 1;
            add(&mut sums.total_ns, duration);
            add(&mut sums.critical_ns, critical.get(&id).copied().unwrap_or(0));
            if let Some(values) = counters.get(&event_id) {
                sums.traffic.add(values, duration);
            }
        }
        Ok::<_, Error>(())
    })?;
    rows.sort_by_key(|row| Reverse(row.total_ns));
    Ok(rows)
}

impl Launch {
    /// A size of 0 is one that the tracer did not know, and so is a count of 0 vector registers.
    fn new(name: NameId, agent_id: i64, sizes: [i64; 6], resources: [Option<i64>; 7]) -> Self {
        let (grid, workgroup) = sizes.split_at(3);
        let product = |total: i64, factor: i64| total.checked_mul(factor).filter(|_| factor > 0);
        let workgroup_size = workgroup.iter().copied().try_fold(1, product);
        let along_axes =
            grid.iter().zip(workgroup).map(|(&items, &each)| divide_up(items.max(0), each.max(1)));
        let [vector, accumulation_registers, scalar_registers, lds, static_lds, scratch, static_scratch] =
            resources;
        Self {
            name,
            agent_id,
            workgroups: workgroup_size.and(along_axes.into_iter().try_fold(1, product)),
            demand: Demand {
                workgroup_size,
                vector_registers: vector.filter(|&count| count > 0),
                accumulation_registers,
                scalar_registers,
                lds_bytes: lds.max(static_lds),
            },
            scratch_bytes: scratch.max(static_scratch),
        }
    }
}
