use rocpd_schema::ids::{AgentId, Timestamp};
use rocpd_schema::records::{Barrier, BarrierDependency};
use rocpd_tests::{Kernel, TraceBuilder, TraceOptions, needs};
use serde_json::{Value, json};

use super::database::Database;
use crate::sandbox::Sandbox;

/// Steps of 100 ns every 1,000 ns from `origin` on. Each launches a kernel that runs after it has ended.
fn steps(sandbox: &Sandbox, name: &str, origin: i64, count: i64) {
    let mut trace = sandbox.trace(name);
    for step in 1..=count {
        let at = origin + 1000 * step;
        trace.range("step", at..at + 100);
        let call = trace.call("hipLaunchKernel", at + 10..at + 20, &[("step", &step.to_string())]);
        let (name, counters) = (format!("kernel_{step}"), [("WAVES", step as f64)]);
        trace.kernel(Kernel {
            counters: &counters,
            ..Kernel::new(&name, at + 200..at + 900).launched_by(call)
        });
    }
    trace.finish();
}

fn slice(sandbox: &Sandbox, args: &[&str]) -> Database {
    sandbox.ok(&[&["slice", "-d", "."], args].concat());
    Database::valid(sandbox.path("slice.db"))
}

#[test]
fn one_step_of_a_long_trace_is_small_and_has_the_work_that_it_launched() {
    let sandbox = Sandbox::new();
    steps(&sandbox, "a.db", 0, 3000);
    let db = slice(&sandbox, &["-i", "a.db", "--marker", "step", "--occurrence", "7"]);
    assert_eq!(db.column("SELECT start FROM regions ORDER BY 1"), json!([7000, 7010]));
    assert_eq!(db.rows("SELECT kernel_name, value FROM counters_collection"), json!([["kernel_7", 7.0]]));
    assert_eq!(db.column("SELECT value FROM rocpd_arg"), json!(["7"]));
    assert_eq!((db.count("rocpd_event"), db.count("kernel_symbols")), (3, 1));
    let size = |name| sandbox.path(name).metadata().unwrap().len();
    assert!(size("slice.db") < size("a.db") / 5);
}

#[test]
fn each_rank_gives_its_own_step_whatever_its_clock() {
    let sandbox = Sandbox::new();
    steps(&sandbox, "in/a.db", 0, 3);
    steps(&sandbox, "in/b.db", 1_000_000, 3);
    let db = slice(&sandbox, &["-i", "in", "--marker", "step", "--occurrence", "2"]);
    assert_eq!(db.column("SELECT start FROM kernels ORDER BY 1"), json!([2200, 1_002_200]));
}

#[test]
fn a_marker_has_to_single_out_one_range() {
    let sandbox = Sandbox::new();
    steps(&sandbox, "a.db", 0, 3);
    let run = |args: &[&str]| sandbox.run(&[&["slice", "-i", "a.db", "--marker"], args].concat());
    run(&["step"]).expect(1).says(&["3 markers", "--occurrence"]);
    run(&["step", "--occurrence", "4"]).expect(1).says(&["the last is 3"]);
    run(&["stepp"]).expect(1).says(&["did you mean step"]);
    run(&["step", "--start", "5%"]).expect(2);
    assert_eq!(sandbox.list(""), ["a.db"]);
}

#[test]
fn bounds_are_included_and_rows_are_never_cut() {
    let sandbox = Sandbox::new();
    steps(&sandbox, "a.db", 0, 4);
    let times = |args: &[&str]| {
        slice(&sandbox, &[&["-i", "a.db"], args].concat()).rows("SELECT start, end FROM kernels")
    };
    assert_eq!(times(&["--start", "2200", "--end", "3899"]), json!([[2200, 2900]]));
    assert_eq!(
        times(&["--start", "2900", "--end", "3200", "--inclusive", "false"]),
        json!([[2200, 2900], [3200, 3900]])
    );
    sandbox.ok(&["slice", "-i", "a.db", "--start", "2901", "--end", "2902"]).says(&["holds no"]);
}

#[test]
fn a_slice_of_a_real_trace_reads_as_the_same_window_of_the_whole() {
    let Some(traces) = needs::shared("traces") else { return };
    let views =
        ["kernels", "regions", "memory_copies", "samples", "metrics", "args", "hip_events", "spm_counters"];
    let sql = views.map(|view| format!("(SELECT COUNT(*) FROM {view})")).join(", ");
    let sql = format!("SELECT {sql}, (SELECT SUM(duration + length(name) + length(category)) FROM kernels)");
    for name in
        ["api-only", "event-sample", "systems-transpose", "wave2d-streams", "versions/every-table-3.0.4"]
    {
        let (sandbox, input) = (Sandbox::new(), format!("{traces}/{name}.db"));
        let window = [input.as_str(), "--start", "10%", "--end", "95%"];
        let db = slice(&sandbox, &[&["-i"], &window[..]].concat());
        let counts = db.rows(&sql);
        assert_eq!(counts, sandbox.query(&window, &sql), "{name}");
        assert!(counts[0].as_array().unwrap().iter().filter_map(Value::as_i64).sum::<i64>() > 0, "{name}");
    }
}

#[test]
fn samples_alone_have_bounds_and_markers_bound_a_window() {
    let sandbox = Sandbox::new();
    let mut trace = sandbox.trace("a.db");
    (1..=5).for_each(|tick| trace.metrics(1, 100 * tick, &[("power", tick as f64)]));
    trace.mark("from", 350);
    trace.finish();
    let values = |args: &[&str]| {
        slice(&sandbox, &[&["-i", "a.db"], args].concat()).column("SELECT value FROM metrics")
    };
    assert_eq!(values(&["--start", "25%", "--end", "50%"]), json!([2.0, 3.0]));
    assert_eq!(values(&["--start-marker", "from"]), json!([4.0, 5.0]));
}

#[test]
fn rows_with_zero_times_do_not_stretch_a_window_and_survive_a_whole_copy() {
    let sandbox = Sandbox::new();
    let mut trace = sandbox.trace("a.db");
    for (start, end) in [(0, 0), (1000, 1100), (1900, 2000), (1300, 1200)] {
        trace.kernel(Kernel::new("k", start..end));
    }
    trace.finish();
    assert_eq!(
        slice(&sandbox, &["-i", "a.db", "--start", "50%"]).column("SELECT start FROM kernels"),
        json!([1900])
    );
    for command in ["slice", "merge", "migrate"] {
        sandbox.ok(&[command, "-i", "a.db", "-o", "whole", "-d", "."]);
        assert_eq!(Database::valid(sandbox.path("whole.db")).count("kernels"), 4);
    }
}

#[test]
fn barriers_keep_their_dependencies() {
    let sandbox = Sandbox::new();
    let mut trace = TraceBuilder::create(
        &sandbox.path("a.db"),
        TraceOptions { extended: true, ..TraceOptions::default() },
    );
    trace.range("step", 10..30);
    trace.call("hipDeviceSynchronize", 50..300, &[]);
    for id in 1..=2 {
        let stack_id = Some(trace.call("hipStreamWaitEvent", 20 * id..20 * id + 5, &[]));
        let (nid, pid, start, end) = (trace.nid, trace.pid, Timestamp(100 * id), Timestamp(100 * id + 5));
        trace.insert(Barrier {
            id,
            nid,
            pid,
            agent_id: AgentId(1),
            stack_id,
            role: "WAIT",
            start,
            end,
            ..Barrier::default()
        });
        trace.insert(BarrierDependency {
            barrier_id: id,
            producer_kind: "UNKNOWN",
            ..BarrierDependency::default()
        });
    }
    trace.finish();
    for (args, id) in [(["--marker", "step"], 1), (["--start", "150"], 2)] {
        let db = slice(&sandbox, &[&["-i", "a.db"], &args[..]].concat());
        assert_eq!(
            db.column("SELECT id FROM ext_barrier UNION ALL SELECT barrier_id FROM ext_barrier_dependency"),
            json!([id, id])
        );
    }
}

#[test]
fn a_locked_input_is_reported_as_such() {
    let sandbox = Sandbox::new();
    steps(&sandbox, "a.db", 0, 1);
    let writer = rusqlite::Connection::open(sandbox.path("a.db")).unwrap();
    writer.execute_batch("BEGIN EXCLUSIVE").unwrap();
    sandbox.run(&["slice", "-i", "a.db", "--start", "10%"]).expect(1).says(&["a.db", "locked"]);
}
