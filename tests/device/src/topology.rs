//! The machine that the driver describes in sysfs: one CPU at node 0, then the GPUs.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// ROCr reads the first, and RCCL the second.
const SYSFS: [&str; 2] = ["/sys/devices/virtual/kfd/kfd/topology", "/sys/class/kfd/kfd/topology"];
const FIRST_SIMD: u32 = 0x8000_1000;

static GPUS: LazyLock<String> = LazyLock::new(|| std::env::var("SIMULATED_GPUS").unwrap_or("gfx90a".into()));

/// The runtime lists directories, so the files have to exist. Processes with equal GPUs share them.
static DIRECTORY: LazyLock<PathBuf> = LazyLock::new(|| {
    // SAFETY: `getuid` has no preconditions.
    let directory = std::env::temp_dir().join(format!("simulated-{}-{}", *GPUS, unsafe { libc::getuid() }));
    if !directory.exists() {
        let draft = directory.with_extension(std::process::id().to_string());
        write_machine(&draft);
        if fs::rename(&draft, &directory).is_err() {
            fs::remove_dir_all(&draft).unwrap();
        }
    }
    directory
});

/// The driver's ids of the GPUs, in the order of their nodes.
pub fn gpu_ids() -> impl Iterator<Item = u32> {
    (4001..).take(GPUS.split(',').count())
}

/// Where `path` really is, if it lies in the driver's part of sysfs.
pub fn redirect(path: &str) -> Option<String> {
    SYSFS.iter().find_map(|root| path.strip_prefix(root)).map(|rest| format!("{}{rest}", DIRECTORY.display()))
}

fn write_machine(root: &Path) {
    let write = |name: &str, pairs: &str| {
        let words: Vec<&str> = pairs.split_whitespace().collect();
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), words.chunks(2).map(|pair| pair.join(" ") + "\n").collect::<String>())
            .unwrap();
    };
    let memory = |node: usize, heap: u32| {
        let bank = format!("heap_type {heap} size_in_bytes {} flags 0 width 64 mem_clk_max 1600", 8u64 << 30);
        write(&format!("nodes/{node}/mem_banks/0/properties"), &bank);
    };
    let link = |from: usize, index: usize, to: usize| {
        let link = format!("type 2 node_from {from} node_to {to} weight 20 flags 1");
        write(&format!("nodes/{from}/io_links/{index}/properties"), &link);
    };
    write("generation_id", "1");
    write("system_properties", "platform_oem 0 platform_id 0 platform_rev 0");
    write("nodes/0/gpu_id", "0");
    let cpu = "cpu_cores_count 2 simd_count 0 mem_banks_count 1 caches_count 0 cpu_core_id_base 0";
    write(
        "nodes/0/properties",
        &format!("{cpu} max_engine_clk_ccompute 2000 io_links_count {}", gpu_ids().count()),
    );
    memory(0, 0);
    for (node, (target, id)) in (1..).zip(GPUS.split(',').zip(gpu_ids())) {
        write(&format!("nodes/{node}/gpu_id"), &id.to_string());
        write(&format!("nodes/{node}/properties"), &gpu_properties(node, target));
        memory(node, 1);
        link(0, node - 1, node);
        link(node, 0, 0);
        for (index, level, size) in [(0, 1, 16), (1, 2, 8192)] {
            let cache =
                format!("processor_id_low {FIRST_SIMD} level {level} size {size} cache_line_size 64 type 9");
            write(&format!("nodes/{node}/caches/{index}/properties"), &cache);
        }
    }
}

fn gpu_properties(node: usize, target: &str) -> String {
    let (version, wave, simds) = match target {
        "gfx90a" => (90010, 64, 4),
        "gfx942" => (90402, 64, 4),
        "gfx1030" => (100300, 32, 2),
        "gfx1100" => (110000, 32, 2),
        _ => panic!("SIMULATED_GPUS names {target:?}; choose from gfx90a, gfx942, gfx1030 and gfx1100"),
    };
    let (location, minor) = (256 * node, 127 + node);
    format!(
        "gfx_target_version {version} wave_front_size {wave} simd_per_cu {simds} simd_id_base {FIRST_SIMD}
         location_id {location} drm_render_minor {minor} unique_id {node} domain 0 vendor_id 4098 device_id 65535
         cpu_cores_count 0 simd_count 32 mem_banks_count 1 caches_count 2 io_links_count 1 num_xcc 1
         max_waves_per_simd 8 lds_size_in_kb 64 array_count 1 simd_arrays_per_engine 1 cu_per_simd_array 8
         max_slots_scratch_cu 32 num_sdma_engines 2 num_sdma_xgmi_engines 0 num_sdma_queues_per_engine 8
         num_cp_queues 24 max_engine_clk_fcompute 1700 fw_version 500 sdma_fw_version 8 capability 8192"
    )
}
