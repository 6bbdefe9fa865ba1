//! Advice as edits: what following each kind saves, and when it is not given.

use rocpd_schema::ids::StackId;
use rocpd_tests::Kernel;
use serde_json::json;

use super::timeline::*;

/// How many microseconds these flags of what-if save.
fn saving(traced: &Traced, flags: &[&str]) -> i64 {
    let answer = traced.json(&[&["what-if"], flags].concat());
    (number(&answer["measured_ns"]) - number(&answer["predicted_ns"])) / 1000
}

/// Five steps of 1000: 200 in `load`, then ten kernels of 5 that are launched 70 apart, then a synchronisation.
fn launch_bound_steps() -> Traced {
    let mut t = Timeline::new();
    for step in (0..5).map(|nth| 1000 * nth) {
        t.trace.range("step", span(step..step + 1000));
        t.trace.range("load", span(step + 10..step + 210));
        for at in (0..10).map(|nth| step + 250 + 70 * nth) {
            t.launch(at, 1, "tiny", at + 1..at + 6);
        }
        t.call("hipStreamSynchronize", step + 882..step + 886, 1);
    }
    t.finish()
}

#[test]
fn a_graph_removes_the_code_between_launches_and_no_other() {
    let traced = launch_bound_steps();
    let answer = traced.json(&["what-if", "--apply", "launch_bound"]);
    // From the first launch to the last kernel's end, 636 become 50.
    let step = &answer["steps"][0];
    assert_eq!([number(&step["measured_ns"]), number(&step["predicted_ns"])], [1_000_000, 414_000]);
    assert_eq!(answer["bound_by"][0]["name"], "load");
    assert_eq!(traced.stake("launch_bound"), Some(saving(&traced, &["--apply", "launch_bound"])));
    assert_eq!(traced.json(&[])["recordings"][0]["advice"][0]["subject"], "hipLaunchKernel");
}

#[test]
fn host_time_is_scaled_only_inside_the_range() {
    let traced = launch_bound_steps();
    assert_eq!(saving(&traced, &["--scale-host", "lo*=0.5"]), 5 * 100);
    let run = traced.sandbox.run(&["analyze", "what-if", "-i", FILE, "--scale-host", "none=0.5"]);
    run.expect(1).says(&["\"none\"", "\"load\""]);
}

#[test]
fn a_first_call_that_loads_the_runtime_is_no_launch_overhead() {
    let mut t = Timeline::new();
    let call = t.call("hipMemset", 0..400_000, 0);
    t.kernel(call, (1, 0), "fill", 399_990..399_995);
    for at in (0..10).map(|nth| 400_010 + 10 * nth) {
        t.launch(at, 0, "k", at + 1..at + 3);
    }
    assert!((1..100).contains(&saving(&t.finish(), &["--no-launch-overhead"])));
}

#[test]
fn a_prefetched_copy_still_bounds_the_run_if_it_is_longer_than_the_compute() {
    let mut t = Timeline::new();
    for (nth, at) in (0..5).map(|nth| (nth, 10 + 400 * nth)) {
        let call = t.call("hipMemcpyAsync", 2 * nth..2 * nth + 1, 1);
        t.upload(call, 1, at..at + 300);
        t.launch(2 * nth + 1, 1, "k", at + 300..at + 400);
    }
    // The first is ready beforehand. Of the others, only the kernel's 100 can be hidden.
    assert_eq!(saving(&t.finish(), &["--apply", "exposed_copy"]), 300 + 4 * 100);
}

#[test]
fn a_small_blocking_copy_behind_a_kernel_is_a_wait_for_that_kernel() {
    let mut t = Timeline::new();
    for at in (0..5).map(|nth| 1200 * nth) {
        t.launch(at, 1, "k", at + 1..at + 1000);
        let call = t.call("hipMemcpyWithStream", at + 5..at + 1010, 1);
        t.trace.copy(call, 1, span(at + 1002..at + 1005), (1, 0), 8);
    }
    let traced = t.finish();
    assert_eq!(traced.query("SELECT DISTINCT producer_name FROM dependencies"), json!([["k"]]));
    assert_eq!((traced.stake("blocking_copy"), traced.stake("synchronisation").is_some()), (None, true));
}

#[test]
fn a_loader_that_sets_the_pace_does_not_follow_a_faster_gpu() {
    let run = |fetch: &str| {
        let mut t = Timeline::new();
        for at in (0..5).map(|nth| 5000 * nth) {
            t.trace.range(fetch, span(at..at + 3000));
            t.launch(at + 3010, 1, "k", at + 3011..at + 4991);
            t.call("hipStreamSynchronize", at + 3020..at + 4991, 1);
        }
        saving(&t.finish(), &["--scale", "k=0.5"])
    };
    assert_eq!(run("enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"), 990);
    assert_eq!(run("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"), 5 * 990);
}

#[test]
fn a_queue_that_is_reused_later_held_nothing_up() {
    let mut t = Timeline::new();
    for (stream, first) in [(1, 0), (2, 18_000)] {
        for at in (0..5).map(|nth| first + 2000 * nth) {
            t.trace.kernel(Kernel::new("k", span(at..at + 50)).on(2, stream));
        }
    }
    assert_eq!(t.finish().stake("shared_queue"), None);
}

#[test]
fn a_kernel_with_no_correlation_or_another_s_is_given_back_to_its_launch() {
    for borrows_id in [false, true] {
        let mut t = Timeline::new();
        for at in [0, 1000, 2000] {
            let first = t.call("hipLaunchKernel", at..at + 1, 1);
            t.kernel(first, (1, 1), "short", at + 2..at + 100);
            t.call("hipLaunchKernel", at + 2..at + 3, 2);
            t.kernel(if borrows_id { first } else { StackId(0) }, (2, 2), "long", at + 6..at + 995);
            t.trace.call("hipDeviceSynchronize", span(at + 4..at + 998), &[]);
        }
        let traced = t.finish();
        assert_eq!(traced.path(), "long long long");
        assert_eq!(traced.json(&[])["recordings"][0]["streams"], 2);
    }
}

#[test]
fn only_advice_that_is_an_edit_can_be_applied() {
    let run = launch_bound_steps().sandbox.run(&["analyze", "what-if", "-i", FILE, "--apply", "kernel"]);
    run.expect(2).says(&["launch_bound", "null_stream"]);
}
