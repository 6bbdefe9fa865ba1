//! `--memory-limit`: what does not fit goes to disk, and the results stay the same.

use rocpd_tests::Kernel;

use super::multiply_kernels;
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
    let spilled = critical_path(&sandbox, HEAP, "48M").expect(0);
    assert!(!spilled.stderr.contains("--memory-limit") && spilled.stdout.contains("second"));

    let in_memory = critical_path(&sandbox, "TMPDIR=missing", "48M").expect(0);
    assert_eq!(in_memory.says(&["--memory-limit was not kept", "missing"]).stdout, spilled.stdout);
}
