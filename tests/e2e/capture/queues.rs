//! Packets and signals: the program's arrive as they were sent, and each is timed.

use serde_json::json;

use super::bed::{Bed, DB, bed, eventually};

/// The packets that reach the GPU, queue by queue, when `launcher` runs a program.
pub fn packets(bed: &Bed, launcher: &str, program: &str) -> Vec<String> {
    bed.run(&format!("rm -f packets; SIMULATED_PACKET_LOG=packets {launcher} on_gpu {program}")).expect(0);
    let mut lines: Vec<String> = bed.sandbox.read("packets").lines().map(String::from).collect();
    lines.sort_by_key(|line| line.split(' ').next().unwrap().to_owned());
    lines
}

#[test]
fn no_packet_is_added_or_reordered() {
    let bed = bed!();
    let program = "hsa_work chain 2 5";
    let without_signals =
        |lines: Vec<String>| lines.iter().map(|line| line.replace(" none", " signal")).collect::<Vec<_>>();
    let untraced = packets(&bed, "", program);
    assert!(untraced.len() > 2 * 64 * 6);
    assert_eq!(without_signals(packets(&bed, "rocpd trace --", program)), without_signals(untraced));
}

#[test]
fn batches_across_the_end_of_the_ring_keep_their_order_and_signals() {
    // The program checks its own signals.
    let (db, run) = bed!().trace("", "hsa_work batches");
    let kernels: u64 = run.stdout.trim().parse().unwrap();
    assert_eq!(
        [db.count("kernels"), db.count("kernels WHERE grid_x = dispatch_id AND start > 0")],
        [kernels; 2]
    );
    let overtaken = "(SELECT start - LAG(start) OVER (ORDER BY id) AS gap FROM rocpd_kernel_dispatch) WHERE gap < -100000";
    assert_eq!(db.count(overtaken), 0);
    assert_eq!(
        db.count("ext_barrier"),
        [1, 255, 256, 257, 4096].map(|size| size / 5 + 1).iter().sum::<u64>()
    );
}

#[test]
fn a_backlog_across_the_end_of_the_ring_does_not_crash_the_runtime() {
    let (db, _) = bed!().trace("--kernel-trace", "hip_work backlog");
    assert_eq!(db.count("rocpd_kernel_dispatch"), 34_001);
}

fn drain_beside_a_long_kernel(bursts: u64) {
    let short = 1024 * bursts;
    let bed = bed!();
    let mut live =
        bed.start(&format!("exec rocpd trace -o t -- on_gpu hsa_work bursts_beside_a_long_kernel {bursts}"));
    live.program();
    let growing = bed.peek(DB);
    eventually(|| growing.count("rocpd_kernel_dispatch") == short);
    assert_eq!(growing.tag("capture_state"), "running");
    assert_eq!(bed.sandbox.query(&[DB], "SELECT COUNT(*) FROM kernels"), json!([[short]]));
    drop(growing);
    live.release();
    assert!(live.wait().success());
    let db = bed.open(DB);
    assert_eq!(db.count("rocpd_kernel_dispatch"), short + 1);
    assert_eq!(db.counter("capture_signals_on_submit"), 0);
    assert!(db.counter("capture_signals") <= 3 * 4096, "{}", db.counter("capture_signals"));
}

#[test]
fn short_kernels_drain_beside_a_long_one_from_a_bounded_pool() {
    drain_beside_a_long_kernel(64);
}

#[test]
#[ignore = "a long test"]
fn two_hundred_thousand_short_kernels_drain_beside_a_long_one() {
    drain_beside_a_long_kernel(200);
}

#[test]
fn packets_that_share_a_signal_are_each_timed_and_waited_for() {
    let (db, _) = bed!().trace("", "hsa_work shared_signal");
    let waited = "SELECT grid_x, k.duration >= grid_x * 9900000 FROM ext_barrier_dependency d
                  JOIN kernels k ON k.id = producer_id AND producer_kind = 'DISPATCH' ORDER BY 1";
    assert_eq!(db.rows(waited), json!([[1, 1], [2, 1], [3, 1]]));
}

#[test]
fn a_signal_is_read_before_it_is_reused() {
    let (db, _) = bed!().trace("", "hsa_work reused_signal");
    assert_eq!(
        db.rows("SELECT COUNT(DISTINCT start), MIN(duration) > 190000 FROM kernels"),
        json!([[200, 1]])
    );
}

#[test]
fn tracing_goes_on_when_the_runtime_starts_again() {
    let bed = bed!();
    // ROCm 7.2 cannot start a second time on the simulated device, traced or not.
    let lives = if bed.run("on_gpu hsa_work restarts 2").status == Some(0) { 2 } else { 1 };
    let run = bed.run(&format!("rocpd trace -o t -- on_gpu hsa_work restarts {lives}")).expect(0);
    run.says(&["still running when the queue or the process ended"]);
    let db = bed.open(DB);
    assert_eq!(
        db.rows("SELECT name, COUNT(DISTINCT queue_id) FROM kernels GROUP BY 1"),
        json!([["produce", lives]])
    );
    assert_eq!(db.counter("capture_lost_unfinished"), lives);
}

#[test]
fn a_full_ring_drains_although_the_read_index_lags() {
    let bed = bed!().with("ROC_AQL_QUEUE_SIZE", "64").with("SIMULATED_READ_LAG_US", "3000");
    let (db, _) = bed.trace("--kernel-trace", "hip_work bursts 40 125");
    assert_eq!(db.count("kernels"), 5000);
}

#[test]
fn a_skewed_clock_puts_no_work_before_its_call_or_after_its_synchronisation() {
    for skew_ns in ["500000", "-500000"] {
        let (db, _) = bed!().with("SIMULATED_CLOCK_SKEW_NS", skew_ns).trace("", "hip_work bursts 50 3");
        let outside = "(SELECT stack_id, start, end FROM kernels UNION ALL SELECT stack_id, start, end FROM ext_barrier) w
                       JOIN regions r USING (stack_id) WHERE w.start < r.start OR w.end >
                       (SELECT MIN(end) FROM regions WHERE name = 'hipStreamSynchronize' AND stack_id >= w.stack_id)";
        assert_eq!(db.count(outside), 0, "{skew_ns}");
        // They are shifted, and not cut short.
        assert_eq!(db.count("kernels WHERE dispatch_id % 3 = 1 AND duration > 1900000"), 50, "{skew_ns}");
    }
}
