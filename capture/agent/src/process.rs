//! Describes the process and its machine.

use std::fs;

use rocpd_spool::now_ns;
use rocpd_spool::placeholders::{self, RANK_VARIABLES, SIZE_VARIABLES};
use rocpd_spool::records::Process;

use crate::buffers::clipped;

/// The variables that are stored, besides a parallel job's rank and size. Any other might hold a
/// secret, and so might an unknown one with a familiar prefix.
const STORED_VARIABLES: &[&str] = &[
    "AMD_DIRECT_DISPATCH",
    "AMD_SERIALIZE_COPY",
    "AMD_SERIALIZE_KERNEL",
    "CUDA_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
    "GPU_MAX_HW_QUEUES",
    "HIP_FORCE_DEV_KERNARG",
    "HIP_LAUNCH_BLOCKING",
    "HIP_VISIBLE_DEVICES",
    "HSA_CU_MASK",
    "HSA_ENABLE_INTERRUPT",
    "HSA_ENABLE_SDMA",
    "HSA_OVERRIDE_GFX_VERSION",
    "HSA_XNACK",
    "LOCAL_RANK",
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "OMP_NUM_THREADS",
    "ROCM_PATH",
    "ROCR_VISIBLE_DEVICES",
    "ROC_AQL_QUEUE_SIZE",
    "SLURM_JOB_ID",
    "SLURM_LOCALID",
    "TORCHELASTIC_RUN_ID",
];

/// When the process started, to the kernel's tick.
pub fn start_ns() -> u64 {
    /// `starttime` is field 22, and the name in brackets is field 2.
    const AFTER_NAME: usize = 19;
    let stat = fs::read("/proc/self/stat").unwrap_or_default();
    let stat = String::from_utf8_lossy(&stat);
    let ticks = stat.rsplit_once(')').and_then(|(_, rest)| rest.split_whitespace().nth(AFTER_NAME));
    // SAFETY: `sysconf` has no preconditions.
    let tick_ns = 1_000_000_000 / unsafe { libc::sysconf(libc::_SC_CLK_TCK) }.max(1) as u64;
    let now = now_ns();
    ticks.and_then(|ticks| ticks.parse::<u64>().ok()).map_or(now, |ticks| now.min(ticks * tick_ns))
}

/// The definition of this process, encoded.
pub fn describe() -> Vec<u8> {
    let names = STORED_VARIABLES.iter().chain(RANK_VARIABLES).chain(SIZE_VARIABLES);
    let environment: String =
        names.filter_map(|name| Some(format!("{name}={}\0", std::env::var(name).ok()?))).collect();
    let process = Process {
        pid: std::process::id(),
        ppid: std::os::unix::process::parent_id(),
        start_ns: start_ns(),
        init_ns: now_ns(),
        command: &placeholders::command_line().join(" "),
        environment: clipped(&environment),
        rank: &placeholders::rank().unwrap_or_default(),
        machine_id: &fs::read_to_string("/etc/machine-id").unwrap_or_default(),
        system: &system(),
    };
    let process =
        Process { command: clipped(process.command), machine_id: process.machine_id.trim(), ..process };
    let mut bytes = Vec::new();
    rocpd_spool::records::Entry::from(process).encode(&mut bytes);
    bytes
}

fn system() -> String {
    // SAFETY: a `utsname` may be all zeros, and `uname` fills it.
    let names = unsafe {
        let mut names: libc::utsname = std::mem::zeroed();
        libc::uname(&mut names);
        names
    };
    let fields =
        [names.sysname, names.nodename, names.release, names.version, names.machine, names.domainname];
    let text = |field: &[libc::c_char; 65]| {
        let bytes: Vec<u8> = field.iter().map(|&byte| byte as u8).take_while(|&byte| byte != 0).collect();
        format!("{}\0", String::from_utf8_lossy(&bytes))
    };
    fields.iter().map(text).collect()
}
