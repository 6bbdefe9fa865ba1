//! However a program ends, its status is kept and its database is whole.

use std::os::unix::process::ExitStatusExt;
use std::thread::sleep;
use std::time::Duration;

use libc::{SIGABRT, SIGINT, SIGKILL, SIGTERM};
use serde_json::json;

use super::bed::{Bed, DB, bed, eventually, signal};

/// More than the 50 ms that are promised, as tests share their cores.
const SETTLING: Duration = Duration::from_millis(500);

#[track_caller]
fn assert_ended(bed: &Bed, kernels: u64, state: &str, ending: &str) {
    let db = bed.open(DB);
    assert_eq!(
        (db.count("kernels"), db.tag("capture_state"), db.tag("capture_ending")),
        (kernels, state.into(), ending.into())
    );
}

#[test]
fn the_exit_status_is_the_programs() {
    let bed = bed!();
    bed.run("rocpd trace -o t -- on_gpu hip_lives exits 3 42")
        .expect(42)
        .says(&["Wrote t_results.db: 3 kernels"]);
    assert_ended(&bed, 3, "complete", "exit 42");
    bed.run("rm t_results.db; rocpd trace -o t -- on_gpu hip_lives quits 3 8").expect(8);
    assert_ended(&bed, 3, "complete", "exit 8");
    bed.run("rm t_results.db; rocpd trace -o t -- on_gpu hip_lives vanishes 3 9")
        .expect(9)
        .says(&["exit handlers"]);
    assert_ended(&bed, 3, "unfinished", "_exit 9");
}

#[test]
fn sigkill_leaves_all_that_had_finished() {
    let bed = bed!();
    let mut live =
        bed.start("exec rocpd trace -o t --kernel-trace --marker-trace -- on_gpu hip_lives waits 10000");
    let program = live.program();
    sleep(SETTLING);
    signal(program, SIGKILL);
    assert_eq!(live.wait().signal(), Some(SIGKILL));
    assert!(live.stderr().contains("killed by SIGKILL"));
    assert_ended(&bed, 10_000, "unfinished", "signal 9");
    let range =
        "SELECT json_extract(extdata, '$.unclosed'), end >= (SELECT MAX(end) FROM kernels) FROM regions";
    assert_eq!(bed.open(DB).rows(range), json!([[1, 1]]));
}

#[test]
fn sigterm_to_the_launcher_reaches_the_program() {
    let bed = bed!();
    let mut live = bed.start("exec rocpd trace -o t -- on_gpu hip_lives waits 100");
    live.program();
    sleep(SETTLING);
    signal(live.pid(), SIGTERM);
    assert_eq!(live.wait().signal(), Some(SIGTERM));
    assert_ended(&bed, 100, "unfinished", "signal 15");
}

/// As a harness ends its workers. The program is gone at once, and the launcher may not be done in time.
#[test]
#[ignore = "a long test"]
fn a_million_dispatches_outlive_sigterm_and_then_sigkill() {
    let bed = bed!();
    let mut live = bed.start("exec rocpd trace -o t --kernel-trace -- on_gpu hip_lives waits 1000000");
    live.program();
    sleep(SETTLING);
    signal(-live.pid(), SIGTERM);
    sleep(Duration::from_secs(2));
    signal(-live.pid(), SIGKILL);
    live.wait();
    bed.run("rocpd recover").expect(0);
    let db = bed.open(DB);
    assert_eq!(
        (db.count("rocpd_kernel_dispatch"), db.tag("capture_state")),
        (1_000_000, "unfinished".into())
    );
}

#[test]
fn an_interrupt_arrives_once_whether_sent_to_the_launcher_or_to_its_group() {
    let bed = bed!();
    let mut live = bed.start("exec rocpd trace -o t -- on_gpu hip_lives counts_interrupts 1");
    live.program();
    for target in [-live.pid(), live.pid()] {
        signal(target, SIGINT);
        sleep(SETTLING);
    }
    live.release();
    assert_eq!(live.wait().code(), Some(2));
}

#[test]
fn a_handler_that_raises_again_ends_the_program_as_if_untraced() {
    let bed = bed!();
    assert_eq!(
        bed.start("exec rocpd trace -o t -- on_gpu hip_lives aborts 5").wait().signal(),
        Some(SIGABRT)
    );
    assert_ended(&bed, 5, "unfinished", "signal 6");
}

#[test]
fn no_ending_waits_for_a_child() {
    // Each child lives until its `Live` is dropped.
    let bed = bed!();
    let mut live = bed.start("exec rocpd trace -o t -- on_gpu hip_lives leaves_a_child 5 0");
    assert!(live.wait().success());
    assert_ended(&bed, 5, "complete", "exit 0");

    let mut live = bed.start("rm t_results.db; exec rocpd trace -o t -- on_gpu hip_lives leaves_a_child 5 1");
    live.program();
    sleep(SETTLING);
    signal(-live.pid(), SIGINT);
    assert_eq!(live.wait().signal(), Some(SIGINT));
    assert_ended(&bed, 5, "unfinished", "signal 2");
}

#[test]
fn work_during_exit_is_safe_and_recorded() {
    let bed = bed!();
    bed.trace("", "hip_lives works_at_exit 5");
    assert_ended(&bed, 6, "complete", "exit 0");
}

#[test]
fn recover_completes_what_a_killed_launcher_began() {
    let bed = bed!();
    let mut live = bed.start("exec rocpd trace -o t -- on_gpu hip_lives waits 100 50");
    live.program();
    eventually(|| bed.peek(DB).count("kernels") == 100);
    bed.run("rocpd recover").expect(1).says(&["still being written"]);
    signal(live.pid(), SIGKILL);
    live.wait();
    bed.run("rocpd recover").expect(0).says(&["100 kernels", "still running"]);

    // The program has not noticed.
    live.release();
    live.stderr();
    bed.run("rocpd recover t_results.db").expect(0).says(&["150 kernels"]);
    assert_ended(&bed, 150, "complete", "exit 0");
    assert_eq!(bed.open(DB).count("regions WHERE name = 'whole run'"), 1);
    bed.run("rocpd recover t_results.db").expect(0).says(&["nothing to recover"]);
    bed.run("rocpd recover missing.db").expect(1).says(&["missing.db"]);
}
