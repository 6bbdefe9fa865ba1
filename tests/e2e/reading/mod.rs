//! Reading traces, and the commands `convert`, `query`, `summary` and `info`.

mod bad_inputs;
mod columnar;
mod command_line;
mod csv_files;
mod damage;
mod edited;
mod info;
mod inputs;
mod interruption;
mod json_flag;
mod live;
mod memory_limit;
mod query;
mod real_traces;
mod scripts;
mod shell;
mod summary;
mod views;
mod windows;

use std::path::Path;

use rocpd_tests::{Kernel, TraceBuilder, TraceOptions, needs};
use rusqlite::Connection;

use crate::sandbox::{Run, Sandbox};

/// A sandbox that holds a copy of the sample trace as `a.db`.
fn with_sample() -> Sandbox {
    let sandbox = Sandbox::new();
    std::fs::copy(needs::repository().join("examples/sample.db"), sandbox.path("a.db")).unwrap();
    sandbox
}

/// A trace of one kernel that takes `duration` ns.
fn one_kernel(path: &Path, options: TraceOptions, name: &str, duration: i64) {
    let mut trace = TraceBuilder::create(path, options);
    trace.kernel(Kernel::new(name, 1000..1000 + duration));
    trace.finish();
}

/// A trace with a row or more of every kind that the builder makes.
fn varied(path: &Path, options: TraceOptions) {
    let has_events = options.version >= rocpd_schema::SchemaVersion::V3_0_4;
    let mut trace = TraceBuilder::create(path, options);
    for step in 1..=6 {
        let at = step * 1000;
        let call = trace.call("hipLaunchKernel", at + 10..at + 20, &[("stream", "0x10"), ("blocks", "4")]);
        let counters = [("SQ_WAVES", 2.0), ("SQ_WAVES", 3.0), ("GRBM_COUNT", step as f64)];
        let kernel = Kernel {
            counters: &counters,
            ..Kernel::new(["a<int>(int)", "b()"][step as usize % 2], at + 30..at + 90)
        };
        trace.kernel(kernel.on(1 + step % 2, 1 + step % 3).launched_by(call));
        let call = trace.call("hipMemcpyAsync", at + 100..at + 110, &[]);
        trace.copy(call, 1, at + 120..at + 150, (0, 1), 64 * step);
        if has_events {
            let call = trace.call("hipEventRecord", at + 160..at + 170, &[("event", "0x20")]);
            trace.hip_event(call, (1, 1), at + 165..at + 190, 0x20, None);
        }
        trace.allocation(at + 200..at + 210, 0x7f00, 64 * (step % 2));
        trace.mark("tick", at + 300);
        trace.metrics(1, at + 400, &[("power", 100.5 + step as f64), ("temperature", 60.0)]);
        trace.range(&format!("step {step}"), at..at + 900);
    }
    trace.finish();
}

/// Runs `statements` on a trace, in which `{}` stands for the suffix of its tables.
fn alter(path: &Path, statements: &str) {
    let db = Connection::open(path).unwrap();
    let suffix = rocpd_schema::recordings(&db).unwrap().remove(0).suffix;
    db.execute_batch(&format!(
        "PRAGMA foreign_keys = OFF; PRAGMA synchronous = OFF; {}",
        statements.replace("{}", &suffix)
    ))
    .unwrap();
}

/// Makes the trace at `path` hold `2^doublings` times as many kernels, each later than the one before.
fn multiply_kernels(path: &Path, doublings: u32) {
    let doubling = r#"CREATE TEMP TABLE more AS SELECT * FROM rocpd_kernel_dispatch{};
        CREATE TEMP TABLE step AS SELECT max(id) AS ids, max("end") AS time FROM more;
        UPDATE more SET id = id + (SELECT ids FROM step), dispatch_id = dispatch_id + (SELECT ids FROM step),
            start = start + (SELECT time FROM step), "end" = "end" + (SELECT time FROM step);
        INSERT INTO rocpd_kernel_dispatch{} SELECT * FROM more; DROP TABLE more; DROP TABLE step;"#;
    alter(path, &doubling.repeat(doublings as usize));
}

/// Runs a Python script in the sandbox, and returns what it prints. `None` if there is no Python to run it.
#[track_caller]
fn python(sandbox: &Sandbox, script: &str) -> Option<String> {
    let mut command = sandbox.command(needs::python()?);
    Some(Run::of(command.args(["-c", script]).env("ROCPD", crate::sandbox::ROCPD)).expect(0).stdout)
}

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}
