//! Time windows.

use rocpd_tests::{Kernel, TraceOptions};
use serde_json::{Value, json};

use super::{multiply_kernels, one_kernel, varied, words};
use crate::sandbox::Sandbox;

/// Four kernels of 100 ns, from `origin` on and 300 ns apart, and markers around the middle two.
fn timeline(origin: i64) -> Sandbox {
    let sandbox = Sandbox::new();
    let mut trace = sandbox.trace("a.db");
    (0..4).for_each(|place| {
        _ = trace.kernel(Kernel::new("k", origin + 300 * place..origin + 300 * place + 100))
    });
    trace.range("middle", origin + 300..origin + 700);
    trace.mark("late", origin + 950);
    [1, 2].into_iter().for_each(|offset| trace.mark("twice", origin + offset));
    trace.finish();
    sandbox
}

fn kernels(sandbox: &Sandbox, flags: &str) -> Value {
    sandbox.query(&words(&format!("a.db {flags}")), "SELECT group_concat(id, '') FROM kernels")[0][0].clone()
}

#[test]
fn rows_are_kept_whole_by_times_shares_or_markers() {
    let sandbox = timeline(1000);
    let cases = [
        ("--start 1300 --end 1.7e3", "23"),
        ("--start 1301 --end 1950", "3"),
        ("--start 1350 --end 1900 --inclusive false", "234"),
        ("--start 1350 --end 1900 --inclusive YES", "3"),
        ("--start 30%", "234"),
        ("--end 40%", "12"),
        ("--start-marker middle --end-marker middle", "23"),
        ("--start 50% --end-marker late", "3"),
    ];
    for (flags, expected) in cases {
        assert_eq!(kernels(&sandbox, flags), expected, "{flags}");
    }
}

#[test]
fn bounds_are_exact_after_a_year_of_uptime() {
    let origin = (1 << 55) + 1;
    assert_eq!(kernels(&timeline(origin), &format!("--start {} --end {}", origin + 1, origin + 699)), "2");
}

#[test]
fn a_window_is_announced_clamped_or_refused() {
    let sandbox = timeline(1000);
    let run = |flags: &str| sandbox.run(&words(&format!("summary -i a.db {flags}")));
    run("--start 25% --end 75%").expect(0).says(&[
        "#  Initial time bounds: 1000 : 2000 nsec (delta=1000 nsec)\n# Windowed time bounds: 1250 : 1750 nsec (delta=500 nsec)",
        "reduced the duration by  50.00%",
    ]);
    run("--start 5 --end 1500").expect(0).says(&["clamped to 1000 to 1500"]);
    run("--start 1150 --end 1160").expect(0).says(&["no record lies in the time window"]);
    run("--start 1600 --end 1200").expect(1).says(&["ends before it starts"]);
    run("--start 5000").expect(1).says(&["outside the trace"]);
    run("--start-marker midle").expect(1).says(&["did you mean middle?"]);
    run("--end-marker twice").expect(1).says(&["2 markers"]);
    run("--start 5h").expect(2).says(&["not a time"]);
    run("--start 5 --start-marker middle").expect(2);
}

#[test]
fn counters_and_arguments_follow_their_records_and_descriptions_all_stay() {
    let sandbox = Sandbox::new();
    varied(&sandbox.path("a.db"), TraceOptions::default());
    let views = [
        "kernels",
        "rocpd_kernel_dispatch",
        "pmc_events",
        "kernel_counters",
        "args",
        "metrics",
        "markers",
        "kernel_symbols",
    ];
    let counts: Vec<String> = views.iter().map(|view| format!("(SELECT count(*) FROM {view})")).collect();
    let found =
        sandbox.query(&words("a.db --start 2000 --end 2999"), &format!("SELECT {}", counts.join(", ")));
    assert_eq!(found, json!([[1, 1, 3, 1, 3, 2, 2, 2]]));
}

#[test]
fn samples_alone_give_a_trace_its_bounds() {
    let sandbox = Sandbox::new();
    let mut trace = sandbox.trace("a.db");
    (1..=5).for_each(|tick| trace.metrics(1, tick * 100, &[("power", tick as f64)]));
    trace.finish();
    assert_eq!(
        sandbox.query(&words("a.db --start 50%"), "SELECT value FROM metrics"),
        json!([[3.0], [4.0], [5.0]])
    );
}

#[test]
fn skipping_whole_chunks_loses_no_row() {
    let sandbox = Sandbox::new();
    one_kernel(&sandbox.path("a.db"), TraceOptions::default(), "k", 1000);
    multiply_kernels(&sandbox.path("a.db"), 15);
    let found = sandbox.query(
        &words("a.db --start 20001000 --end 44000000"),
        "SELECT min(id), max(id), count(*) FROM kernels",
    );
    assert_eq!(found, json!([[10_001, 22_000, 12_000]]));
}
