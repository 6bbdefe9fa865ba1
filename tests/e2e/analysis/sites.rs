//! Where kernels were launched, and the tree of ranges and operators.

use std::ops::Range;

use rocpd_schema::ids::Timestamp;
use rocpd_schema::records::{CallStack, FrameworkOperator, PythonFrame, StackFrame};
use rocpd_tests::{TraceOptions, needs};
use serde_json::json;

use super::timeline::*;
use crate::sandbox::Sandbox;

fn extended() -> Timeline {
    Timeline::with(TraceOptions { extended: true, ..TraceOptions::default() })
}

/// Rows here are told apart by their starts. A negative `sequence` makes it a backward operator.
fn operator(t: &mut Timeline, name: &str, time: Range<i64>, sequence: Option<i64>) {
    let name_id = t.trace.writer.string(name).unwrap();
    t.trace.insert(FrameworkOperator {
        id: time.start,
        nid: t.trace.nid,
        pid: t.trace.pid,
        tid: t.trace.tid,
        start: Timestamp(ns(time.start)),
        end: Timestamp(ns(time.end)),
        name_id,
        input_shapes: Some(&format!("[[{}]]", time.start)),
        sequence_number: sequence.map(i64::abs),
        forward_thread: sequence.map(|number| i64::from(number < 0)),
        ..FrameworkOperator::default()
    });
}

fn python(t: &mut Timeline, (file, line, function): (&str, i64, &str), time: Range<i64>) {
    let [file, name_id] = [file, function].map(|text| t.trace.writer.string(text).unwrap());
    t.trace.insert(PythonFrame {
        id: time.start,
        nid: t.trace.nid,
        pid: t.trace.pid,
        tid: t.trace.tid,
        parent_id: None,
        start: Timestamp(ns(time.start)),
        end: Timestamp(ns(time.end)),
        name_id,
        file_name_id: Some(file),
        line: Some(line),
    });
}

/// A forward pass on the main thread, and its backward pass on another.
fn training() -> Traced {
    let mut t = extended();
    python(&mut t, ("train.py", 1, "main"), 0..200);
    python(&mut t, ("torch/autograd/profiler.py", 7, "__enter__"), 1..4);
    t.trace.range("step 1", span(2..190));
    python(&mut t, ("model.py", 20, "forward"), 10..40);
    python(&mut t, ("torch/nn/functional.py", 9, "linear"), 11..39);
    operator(&mut t, "aten::linear", 12..38, Some(5));
    operator(&mut t, "aten::addmm", 14..30, Some(5));
    t.launch(20, 1, "gemm", 25..55);
    t.trace.range("backward", span(50..150));
    t.trace.thread(101);
    operator(&mut t, "autograd::engine::evaluate_function: AddmmBackward0", 60..90, Some(-5));
    operator(&mut t, "AddmmBackward0", 61..89, Some(-5));
    operator(&mut t, "aten::mm", 62..80, None);
    t.launch(70, 1, "gemm_t", 75..135);
    t.finish()
}

#[test]
fn a_kernel_leads_to_its_range_operator_and_line_and_a_backward_one_to_the_forward() {
    let traced = training();
    assert_eq!(
        traced.query(
            "SELECT dispatch_id, range, operator, shapes, forward_operator, file, line FROM launch_sites"
        ),
        json!([
            [1, "step 1", "aten::addmm", "[[14]]", null, "model.py", 20],
            [2, "backward", "aten::mm", "[[62]]", "aten::addmm", "model.py", 20]
        ])
    );
    assert_eq!(
        traced.query("SELECT stack FROM launch_sites LIMIT 1")[0][0],
        "main (train.py:1);step 1;forward (model.py:20);linear (torch/nn/functional.py:9);aten::linear;aten::addmm"
    );
}

#[test]
fn a_time_window_keeps_the_frames_that_reach_into_it() {
    let (start, end, sql) =
        (ns(19).to_string(), ns(58).to_string(), "SELECT operator, file FROM launch_sites");
    let args =
        ["query", "-i", FILE, "--start", &start, "--end", &end, "--format", "csv", "-o", "-", "--query", sql];
    assert!(training().sandbox.ok(&args).stdout.replace('"', "").contains("aten::addmm,model.py"));
}

#[test]
fn the_tree_has_own_and_inclusive_time_and_folds_for_flame_graphs() {
    let traced = training();
    assert_eq!(
        traced.query("SELECT depth, name, US(gpu_ns), US(own_gpu_ns) FROM operator_tree WHERE gpu_ns > 0"),
        json!([
            [0, "step", 90, 0],
            [1, "backward", 60, 0],
            [2, "AddmmBackward0", 60, 0],
            [3, "aten::mm", 60, 60],
            [1, "aten::linear", 30, 0],
            [2, "aten::addmm", 30, 30]
        ])
    );
    let run = |format| traced.sandbox.ok(&["analyze", "operators", "-i", FILE, "--format", format]).stdout;
    assert_eq!(
        run("folded"),
        "step;aten::linear;aten::addmm;gemm 30000\nstep;backward;AddmmBackward0;aten::mm;gemm_t 60000\n"
    );
    assert!(run("console").contains("\n      aten::mm "), "{}", run("console"));
    traced.sandbox.run(&["analyze", "idle", "-i", FILE, "--format", "folded"]).expect(2).says(&["operators"]);
}

#[test]
fn recorded_stacks_give_the_innermost_line_of_the_users_code() {
    let mut t = extended();
    let frames = [
        (None, None, None, "/lib/libc.so.6"),
        (Some("main"), Some("/src/main.cpp"), Some(10), "/src/app"),
        (Some("relax(Grid&)"), Some("/src/solver.cpp"), Some(42), "/src/app"),
        (Some("__device_stub__sweep(float*)"), Some("/src/sweep.hip"), Some(3), "/src/app"),
        (Some("hipLaunchKernel"), None, None, "/opt/rocm/lib/libamdhip64.so.6"),
    ];
    for (id, (function, file, line, module)) in (1..).zip(frames) {
        let (parent_id, module, offset) = ((id > 1).then_some(id - 1), Some(module), Some(0x2a));
        t.trace.insert(StackFrame {
            id,
            parent_id,
            function,
            file,
            line,
            module,
            offset,
            language: "native",
        });
    }
    // A damaged file can have a frame that calls itself.
    t.trace.insert(StackFrame { id: 9, parent_id: Some(9), function: Some("f"), ..StackFrame::default() });
    t.trace.range("solve", span(0..8));
    for (at, frame_id) in [(1, 5), (10, 9), (20, 77)] {
        let stack_id = t.call("hipLaunchKernel", at..at + 1, 1);
        t.trace.insert(CallStack { id: None, stack_id, frame_id });
        t.kernel(stack_id, (2, 1), "sweep", at + 3..at + 6);
    }
    let traced = t.finish();
    assert_eq!(
        traced.query("SELECT range, file, line, substr(stack, 1, 45) FROM launch_sites"),
        json!([
            ["solve", "/src/solver.cpp", 42, "solve;libc.so.6+0x2a;main (/src/main.cpp:10);"],
            [null, null, null, "f;".repeat(22) + "f"],
            [null, null, null, null]
        ])
    );
    let paths = traced.query("SELECT path FROM operator_kernels ORDER BY 1");
    assert_eq!(paths, json!([["(outside)"], ["solve;main;relax"]]));
}

#[test]
fn ranges_that_overlap_or_never_close_still_give_the_innermost() {
    const COUNT: i64 = 1_000;
    let mut t = Timeline::new();
    t.trace.range("a;b", span(0..20));
    t.trace.range("overlapping", span(10..30));
    for at in [5, 15, 25, 35] {
        let call = t.call("hipMemcpyAsync", at..at + 1, 1);
        t.upload(call, 1, at + 2..at + 3);
    }
    for at in (10..COUNT).map(|nth| 10 * nth) {
        t.trace.range("leaked", span(at..10 * COUNT));
        t.trace.range("op", span(at + 1..at + 4));
        t.launch(at + 2, 1, "k", at + 5..at + 8);
    }
    let traced = t.finish();
    let copies = traced.query("SELECT range, dispatch_id FROM launch_sites WHERE kind = 'copy'");
    assert_eq!(copies, json!([["a;b", null], ["overlapping", null], ["overlapping", null], [null, null]]));
    let kernels = "SELECT range, count(*), max(length(stack)) < 2000 FROM launch_sites WHERE kind = 'kernel' GROUP BY 1";
    assert_eq!(traced.query(kernels), json!([["op", COUNT - 10, 1]]));
    assert_eq!(
        traced.query("SELECT count(*) FROM operator_tree WHERE path = 'a,b;overlapping'"),
        json!([[1]])
    );
}

#[test]
fn on_real_traces_the_tree_holds_all_gpu_time_and_backward_kernels_find_their_forward() {
    let Some(path) = needs::shared("traces/pytorch/normalization.json.gz") else { return };
    let sql = "SELECT (SELECT sum(own_gpu_ns) FROM operator_tree) = sum(duration),
                      (SELECT sum(gpu_ns) FROM operator_tree WHERE depth = 0) = sum(duration),
                      min(operator IS NOT NULL), max(file LIKE 'torch/%'),
                      min(forward_operator LIKE '%norm%') FILTER (WHERE operator LIKE '%norm_backward')
               FROM launch_sites";
    assert_eq!(Sandbox::new().query(&[&path], sql), json!([[1, 1, 1, 0, 1]]));
}

#[test]
fn the_hosts_own_time_is_laid_on_the_operator_range_or_line_in_which_it_passes() {
    let mut t = extended();
    t.launch(0, 1, "k", 5..10);
    t.trace.range("load 7", span(100..3000));
    operator(&mut t, "aten::stack", 2000..2900, None);
    operator(&mut t, "aten::cat", 2100..2800, None);
    python(&mut t, ("/src/data.py", 8, "augment"), 3100..3500);
    t.launch(3600, 1, "k", 3605..3610);
    let traced = t.finish();
    assert_eq!(
        traced.query("SELECT name, US(duration) FROM critical_path WHERE kind = 'host' ORDER BY seq"),
        json!([
            ["host code", 99],
            ["load", 1900],
            ["aten::stack", 900],
            ["load", 100],
            ["host code", 100],
            ["data.py:8 (augment)", 400],
            ["host code", 100]
        ])
    );
    assert_eq!(traced.query("SELECT blame_name FROM idle_gaps WHERE cause = 'host'"), json!([["load"]]));
    let advice = traced.query("SELECT subject, finding FROM advice WHERE kind = 'host_bound'");
    assert_eq!(advice[0][0], "load");
    assert!(advice[0][1].as_str().unwrap().contains("56% of it in load"), "{advice}");
}

#[test]
fn code_between_calls_with_stacks_is_named_after_the_next_line() {
    let mut t = extended();
    let frame = StackFrame {
        id: 1,
        function: Some("relax()"),
        file: Some("/a/s.cpp"),
        line: Some(42),
        ..StackFrame::default()
    };
    t.trace.insert(frame);
    t.launch(0, 1, "k", 5..10);
    let stack_id = t.call("hipLaunchKernel", 900..901, 1);
    t.trace.insert(CallStack { id: None, stack_id, frame_id: 1 });
    t.kernel(stack_id, (2, 1), "k", 905..910);
    let blamed = t.finish().query("SELECT blame_name FROM idle_gaps WHERE cause = 'host'");
    assert_eq!(blamed, json!([["code before s.cpp:42 (relax)"]]));
}

#[test]
fn advice_on_synchronisation_names_the_operator_that_the_program_called() {
    let mut t = extended();
    for at in (0..10).map(|step| 1000 * step) {
        t.launch(at, 1, "k", at + 5..at + 600);
        operator(&mut t, "aten::item", at + 10..at + 620, None);
        operator(&mut t, "aten::_local_scalar_dense", at + 11..at + 615, None);
        t.call("hipStreamSynchronize", at + 12..at + 605, 1);
    }
    let names_item =
        "SELECT finding LIKE '%Synchronize in aten::item%' FROM advice WHERE kind = 'synchronisation'";
    assert_eq!(t.finish().query(names_item), json!([[1]]));
    let Some(path) = needs::shared("gpu-truth/train_item/base-r1.json.gz") else { return };
    assert_eq!(Sandbox::new().query(&[&path], names_item), json!([[1]]));
}
