//! `rocpd summary`.

use rocpd_tests::{Kernel, TraceBuilder, TraceOptions};
use serde_json::{Value, json};

use super::{one_kernel, varied, words};
use crate::sandbox::Sandbox;

fn summary(sandbox: &Sandbox, flags: &str) -> Value {
    serde_json::from_str(&sandbox.ok(&words(&format!("summary -f json -o - -i {flags}"))).stdout).unwrap()
}

fn rows(table: &Value) -> Value {
    table
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row.as_object().unwrap().values().cloned().collect::<Value>())
        .collect()
}

#[test]
fn the_domain_summary_pools_the_calls_and_keeps_host_and_gpu_apart() {
    let sandbox = Sandbox::new();
    let mut trace = sandbox.trace("a.db");
    for (name, duration) in [("a", 10), ("a", 20), ("b", 30)] {
        trace.kernel(Kernel::new(name, 100..100 + duration));
    }
    let call = trace.call("hipMemcpy", 100..600, &[]);
    trace.copy(call, 1, 100..120, (0, 1), 8);
    trace.finish();
    let found = summary(&sandbox, "a.db --domain-summary");
    let kernels =
        json!([["a", 2, 30, 15.0, 50.0, 10, 20, 50_f64.sqrt()], ["b", 1, 30, 30.0, 50.0, 30, 30, null]]);
    assert_eq!(rows(&found["kernels_summary"]), kernels);
    let domains = json!([
        ["HIP", 1, 500, 500.0, 100.0, 500, 500, null],
        ["KERNELS", 3, 60, 20.0, 75.0, 10, 30, 10.0],
        ["MEMORY_COPIES", 1, 20, 20.0, 25.0, 20, 20, null],
    ]);
    assert_eq!(rows(&found["domain_summary"]), domains);
}

#[test]
fn categories_choose_the_tables_and_samples_make_none() {
    let sandbox = Sandbox::new();
    varied(&sandbox.path("a.db"), TraceOptions::default());
    let cases = [
        ("", "kernels memory_copies hip_events memory_allocations hip markers"),
        (" --region-categories NONE", "kernels memory_copies hip_events memory_allocations"),
        (" --region-categories hip KERNEL", "kernels hip_events hip"),
        (" --region-categories MEMORY MARKERS", "memory_copies memory_allocations markers"),
        (" --region-categories MEMORY_COPY marker", "memory_copies markers"),
    ];
    for (flags, expected) in cases {
        let found = summary(&sandbox, &format!("a.db{flags}"));
        let names: Vec<&str> =
            found.as_object().unwrap().keys().filter_map(|name| name.strip_suffix("_summary")).collect();
        assert_eq!(names.join(" "), expected, "{flags}");
    }
}

#[test]
fn families_of_other_tracers_get_tables_with_safe_names() {
    let sandbox = Sandbox::new();
    let mut trace = sandbox.trace("a.db");
    for (category, name) in [
        ("rocm_hip_api", "hipFree"),
        ("rocm_marker_api", "epoch"),
        ("../up", "f"),
        ("MARKER_CONTROL_API", "roctxProfilerPause"),
    ] {
        trace.region(category, name, 1..5, &[], "{}");
    }
    trace.finish();
    sandbox.ok(&words("summary -i a.db -f csv -d out"));
    assert_eq!(
        sandbox.list("out"),
        ["out_---up_summary.csv", "out_files.csv", "out_markers_summary.csv", "out_rocm_hip_summary.csv"]
    );
    assert_eq!(
        sandbox.csv("out/out_markers_summary.csv").iter().map(|row| &row["Name"]).collect::<Vec<_>>(),
        ["epoch"]
    );
}

#[test]
fn ranks_with_one_pid_stay_apart() {
    let sandbox = Sandbox::new();
    for rank in [10, 2] {
        let options = TraceOptions { rank: Some(rank), host: format!("n{rank}"), ..TraceOptions::default() };
        one_kernel(&sandbox.path(format!("{rank}.db")), options, "k", rank.into());
    }
    let found = summary(&sandbox, ". --summary-by-rank --domain-summary");
    assert_eq!(rows(&found["files"]), json!([["2", 100, "n2", "app"], ["10", 100, "n10", "app"]]));
    let expected = |name| {
        json!([
            ["2", 100, "n2", name, 1, 2, 2.0, 100.0, 2, 2, null],
            ["10", 100, "n10", name, 1, 10, 10.0, 100.0, 10, 10, null]
        ])
    };
    assert_eq!(rows(&found["kernels_summary_by_rank"]), expected("k"));
    assert_eq!(rows(&found["domain_summary_by_rank"]), expected("KERNELS"));
}

#[test]
fn kernels_group_by_any_spelling() {
    let sandbox = Sandbox::new();
    let mut trace = sandbox.trace("a.db");
    trace.kernel(Kernel::new("void k<int>()", 1..3));
    trace.kernel(Kernel::new("void k<float>()", 1..2));
    trace.finish();
    for (flags, name, calls) in [
        ("", "void k<int>()", 1),
        (" --truncate-kernels", "k", 2),
        (" --truncate-kernels --mangled-kernels", "_Z1kv.kd", 2),
    ] {
        let first = &summary(&sandbox, &format!("a.db{flags}"))["kernels_summary"][0];
        assert_eq!((&first["Name"], &first["Calls"]), (&json!(name), &json!(calls)));
    }
}

#[test]
fn long_names_are_short_but_distinct_on_screen_and_whole_in_files() {
    let sandbox = Sandbox::new();
    let padding = "t".repeat(2000);
    let names =
        [format!("{padding}{padding}a"), format!("{padding}{padding}b"), format!("{padding}c{padding}b")];
    let mut trace = sandbox.trace("a.db");
    (1..).zip(&names).for_each(|(start, name)| _ = trace.kernel(Kernel::new(name, start..9)));
    trace.finish();
    let screen = sandbox.ok(&words("summary -i a.db")).stdout;
    let shown: Vec<&str> = screen
        .lines()
        .filter(|line| line.starts_with("ttt"))
        .map(|line| line.split("  ").next().unwrap())
        .collect();
    assert!(shown.iter().all(|name| name.len() < 200) && screen.contains("\nKERNELS_SUMMARY:\n"));
    assert!(shown[0].ends_with('a') && shown[1].ends_with('b') && shown[2].ends_with("b #2"));
    assert_eq!(summary(&sandbox, "a.db")["kernels_summary"][2]["Name"], names[2]);
}

#[test]
#[allow(clippy::reversed_empty_ranges, reason = "a reversed span is the case under test")]
fn suspect_rows_are_exported_and_counted_but_kept_out_of_statistics() {
    let sandbox = Sandbox::new();
    let mut trace = TraceBuilder::create(&sandbox.path("a.db"), TraceOptions::default());
    [0..0, 0..5000, 900..100, 1000..1050]
        .into_iter()
        .for_each(|span| _ = trace.kernel(Kernel::new("k", span)));
    trace.finish();
    sandbox.ok(&words("summary -i a.db")).says(&["suspect rows", ": 3"]);
    assert_eq!(
        rows(&summary(&sandbox, "a.db")["kernels_summary"]),
        json!([["k", 1, 50, 50.0, 100.0, 50, 50, null]])
    );
    assert_eq!(sandbox.query(&["a.db"], "SELECT total_calls FROM top_kernels"), json!([[1]]));
    assert!(
        sandbox.ok(&words("info -i a.db")).stdout.contains("3 with zero or reversed times (3 in kernels)")
    );
    sandbox.ok(&words("convert -i a.db -f csv -d ."));
    assert_eq!(sandbox.csv("out_kernel_trace.csv").len(), 4);
}
