//! The table `problems`: each kind of damage is found, and what only looks like it is not.

use rocpd_tests::{Kernel, TraceBuilder, needs};
use serde_json::Value;

use super::timeline::span;
use crate::regression::program::edit;
use crate::sandbox::Sandbox;

const STEPS: i64 = 20;

/// Each step of 1 ms launches gemm and norm, which are the dispatches 2n + 1 and 2n + 2, and waits for them.
fn sound_loop(more: impl FnOnce(&mut TraceBuilder)) -> Sandbox {
    let sandbox = Sandbox::new();
    let mut trace = sandbox.trace("t.db");
    for now in (0..STEPS).map(|step| 1000 * step) {
        for (name, at, run) in [("gemm", 0, 10..810), ("norm", 6, 812..912)] {
            let call = trace.call("hipLaunchKernel", span(now + at..now + at + 5), &[]);
            trace.kernel(Kernel::new(name, span(now + run.start..now + run.end)).launched_by(call));
        }
        trace.call("hipDeviceSynchronize", span(now + 12..now + 918), &[]);
        trace.range("step", span(now..now + 919));
    }
    more(&mut trace);
    trace.finish();
    sandbox
}

fn edited(sql: &str) -> Sandbox {
    let sandbox = sound_loop(|_| {});
    edit(&sandbox, "t.db", sql);
    sandbox
}

fn rows(sandbox: &Sandbox, input: &str, sql: &str) -> Vec<Value> {
    serde_json::from_str(&sandbox.ok(&["query", "-i", input, "--query", sql, "-f", "json", "-o", "-"]).stdout)
        .unwrap()
}

/// As `kind count`, with a `!` if it is severe.
fn problems_of(sandbox: &Sandbox, input: &str) -> Vec<String> {
    let sql = "SELECT kind || ' ' || count || iif(is_severe, '!', '') AS it FROM problems";
    rows(sandbox, input, sql).iter().map(|row| row["it"].as_str().unwrap().to_owned()).collect()
}

fn problems(sandbox: &Sandbox) -> String {
    problems_of(sandbox, "t.db").join(", ")
}

fn moved(start_ms: i64, end_ms: i64, which: &str) -> Sandbox {
    edited(&format!(
        r#"UPDATE rocpd_kernel_dispatch{{u}}
           SET start = start + {start_ms} * 1000000, "end" = "end" + {end_ms} * 1000000 WHERE {which}"#
    ))
}

#[test]
fn a_late_end_is_named_first_and_stays_in_exports_only() {
    let sandbox = moved(0, 1600, "id = 12");
    assert_eq!(problems(&sandbox), "overlaps_queue 1!");
    for command in ["info", "analyze"] {
        let screen = sandbox.ok(&[command, "-i", "t.db"]).stdout;
        assert!(screen.to_lowercase().starts_with("problem") && screen.contains("norm"), "{screen}");
    }
    sandbox.ok(&["analyze", "idle", "-i", "t.db"]).says(&["norm (dispatch 12"]);
    let json: Value =
        serde_json::from_str(&sandbox.ok(&["analyze", "-i", "t.db", "-f", "json"]).stdout).unwrap();
    let overview = &json["recordings"][0];
    assert_eq!([&overview["steps"]["max_ns"], &overview["elapsed_ns"]], [919_000, 19_919_000]);
    assert_eq!(rows(&sandbox, "t.db", "SELECT max(duration) AS most FROM kernels")[0]["most"], 1_600_100_000);
}

#[test]
fn a_time_is_held_against_its_queue_its_launch_and_its_process() {
    for (sandbox, expected) in [
        (moved(0, 3, "id IN (4, 12)"), "overlaps_queue 2!"),
        (moved(-5, 0, "id = 12"), "starts_before_launch 1!"),
        (moved(0, 5, "id = 40"), "ends_after_synchronisation 1!"),
        (moved(900, 900, "id = 12"), "ends_after_synchronisation 1!"),
        (moved(-2, -2, "true"), "clock_skew 40"),
        (edited("UPDATE rocpd_kernel_dispatch{u} SET start = 0 WHERE id = 3"), "untimed 1!"),
        (
            edited(r#"UPDATE rocpd_region{u} SET "end" = "end" + 1000000000 WHERE id = 8"#),
            "outside_process 1!",
        ),
        (edited(r#"UPDATE rocpd_info_process{u} SET "end" = start + 1"#), ""),
    ] {
        assert_eq!(problems(&sandbox), expected);
    }
}

#[test]
fn kernels_may_overlap_by_a_little_in_a_graph_or_as_a_rule() {
    let sandbox = sound_loop(|trace| {
        let graph = trace.call("hipGraphLaunch", span(30_000..30_005), &[]);
        for (name, run) in [("gemm", 30_010..33_000), ("norm", 30_020..30_120), ("norm", 32_999..33_100)] {
            trace.kernel(Kernel::new(name, span(run)).launched_by(graph));
        }
        for now in [40_000, 41_000, 42_000] {
            trace.kernel(Kernel::new("resident", span(now..now + 900)));
            trace.kernel(Kernel::new("norm", span(now + 100..now + 200)));
        }
    });
    assert_eq!(problems(&sandbox), "");
}

#[test]
fn launches_without_kernels_are_counted() {
    for (which, expected) in [
        ("id > 4", "launches_without_work 36!"),
        ("id < 9", "launches_without_work 8!"),
        ("id IN (7, 20)", "launches_without_work 2!"),
        ("true", ""),
    ] {
        assert_eq!(
            problems(&edited(&format!("DELETE FROM rocpd_kernel_dispatch{{u}} WHERE {which}"))),
            expected
        );
    }
}

#[test]
fn a_launch_may_be_captured_cut_off_or_numbered_otherwise() {
    let sandbox = sound_loop(|trace| {
        let calls = ["hipStreamBeginCapture", "hipLaunchKernel", "hipStreamEndCapture", "hipLaunchKernel"];
        for (now, name) in (30_000..).step_by(10).zip(calls) {
            trace.call(name, span(now..now + 5), &[]);
        }
        trace
            .kernel(Kernel::new("unlinked", span(30_040..30_050)).launched_by(rocpd_schema::ids::StackId(0)));
        let call = trace.call("hipLaunchKernel", span(31_000..31_005), &[]);
        trace.kernel(Kernel::new("gemm", span(31_010..31_810)).launched_by(call));
        for now in (31_010..31_100).step_by(10) {
            trace.call("hipLaunchKernel", span(now..now + 5), &[]);
        }
    });
    assert_eq!(problems(&sandbox), "");
    assert!(
        !sandbox.ok(&["info", "-i", "t.db", "--start", "10%", "--end", "30%"]).stdout.contains("problem")
    );
}

#[test]
fn a_writer_that_died_and_the_losses_of_capture_are_told() {
    let noted = |tags: &str| edited(&format!("INSERT INTO rocpd_metadata{{u}} (tag, value) VALUES {tags}"));
    let stub = edited(
        "PRAGMA foreign_keys = OFF; DELETE FROM rocpd_kernel_dispatch{u}; DELETE FROM rocpd_region{u}; \
         DELETE FROM rocpd_info_process{u}",
    );
    assert!(stub.ok(&["info", "-i", "t.db"]).stdout.contains("t.db is unfinished"));
    for (sandbox, expected) in [
        (stub, "unfinished 1!"),
        (noted("('capture_state', 'complete'), ('capture_lost_overrun', '0')"), ""),
        (noted("('capture_state', 'unfinished'), ('capture_ending', 'signal 9')"), "unfinished 1!"),
        (noted("('capture_state', 'unfinished'), ('capture_ending', '_exit 0')"), "unfinished 1"),
        (noted("('capture_state', 'complete'), ('capture_lost_unwritten', '12')"), "lost_records 12!"),
    ] {
        assert_eq!(problems(&sandbox), expected);
    }
}

#[test]
fn counters_that_are_all_zero_are_a_problem_unless_they_can_be() {
    for (counters, expected) in [
        ([("SQ_WAVES", 0.0), ("LDSInsts", 0.0)], "counters_all_zero 2"),
        ([("SQ_WAVES", 4.0), ("LDSInsts", 0.0)], ""),
        ([("GDSInsts", 0.0), ("LDSInsts", 0.0)], ""),
    ] {
        let counted = Kernel { counters: &counters, ..Kernel::new("gemm", span(30_000..30_800)) };
        assert_eq!(problems(&sound_loop(|trace| _ = trace.kernel(counted))), expected);
    }
}

#[test]
fn real_traces_are_sound() {
    let sandbox = Sandbox::new();
    for name in [
        "api-only.db",
        "kernels-only.db",
        "systems-no-uuid.db",
        "systems-transpose.db",
        "wave2d-streams.db",
        "legacy-appended.rpd",
        "legacy-graphs.rpd",
        "pytorch/ddp4/rank1.json.gz",
        "pytorch/resnet-rank0.json.gz",
    ] {
        let Some(trace) = needs::shared(&format!("traces/{name}")) else { return };
        assert_eq!(problems_of(&sandbox, &trace), [""; 0], "{name}");
    }
}
