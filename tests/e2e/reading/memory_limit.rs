//! `--memory-limit`: what does not fit goes to disk, and the results stay the same.

use rocpd_tests::{Kernel, needs};

use super::{multiply_kernels, with_sample};
use crate::sandbox::{ROCPD, Run, Sandbox};

/// Analysing half a million kernels takes about twice this.
const HEAP: &str = "ulimit -d 64000;";

fn large_trace() -> Sandbox {
    let sandbox = Sandbox::new();
    let mut trace = sandbox.trace("a.db");
    trace.kernel(Kernel::new("first", 1000..1400));
    trace.kernel(Kernel::new("second", 1200..1900).on(2, 2));
    trace.finish();
    multiply_kernels(&sandbox.path("a.db"), 18);
    sandbox
}

fn critical_path(sandbox: &Sandbox, before: &str, limit: &str) -> Run {
    let script = format!("{before} \"$0\" analyze critical-path -i a.db --memory-limit {limit}");
    // Each thread's stack and arena count as heap too.
    let few_threads = [("RAYON_NUM_THREADS", "2"), ("MALLOC_ARENA_MAX", "1")];
    Run::of(sandbox.command("sh").args(["-c", &script, ROCPD]).envs(few_threads))
}

#[test]
fn a_graph_that_outgrows_the_heap_goes_to_disk_and_failing_that_says_so() {
    let sandbox = large_trace();
    assert_ne!(critical_path(&sandbox, HEAP, "2G").status, Some(0), "the trace is too small for this test");
    let on_disk = format!("{HEAP} TMPDIR='{}'", env!("CARGO_TARGET_TMPDIR"));
    let spilled = critical_path(&sandbox, &on_disk, "48M").expect(0);
    assert!(!spilled.stderr.contains("--memory-limit") && spilled.stdout.contains("second"));

    let in_memory = critical_path(&sandbox, "TMPDIR=missing", "48M").expect(0);
    assert_eq!(in_memory.says(&["--memory-limit was not kept", "missing"]).stdout, spilled.stdout);

    let mounts = std::fs::read_to_string("/proc/mounts").unwrap();
    if needs::or_skip(mounts.contains(" /dev/shm tmpfs ").then_some(()), "a tmpfs at /dev/shm").is_some() {
        let counted = r#"TMPDIR=/dev/shm "$0" query -i a.db --memory-limit 16M --query 'SELECT median(start) FROM kernels'"#;
        Run::of(sandbox.command("sh").args(["-c", counted, ROCPD])).expect(0).says(&["tmpfs", "set TMPDIR"]);
    }
}

#[test]
fn a_limit_on_the_address_space_means_fewer_threads() {
    let sandbox = with_sample();
    let script = r#"ulimit -v 1000000; "$0" convert -i a.db -f csv parquet pftrace --analysis"#;
    Run::of(sandbox.command("sh").args(["-c", script, ROCPD]).env("RAYON_NUM_THREADS", "512")).expect(0);
    assert_eq!(sandbox.csv("rocpd-output-data/out_kernel_trace.csv").len(), 210);
}
