//! Marker ranges, projected onto the GPU.

use rocpd_analysis::{Analysis, Error};
use rocpd_query::Trace;
use serde_json::json;

use super::timeline::*;

#[test]
fn a_range_owns_what_was_launched_in_it_whenever_that_runs() {
    let mut t = Timeline::new();
    t.trace.range("outer", span(0..20));
    t.trace.range("inner", span(1..6));
    t.launch(2, 1, "a", 100..200);
    t.launch(4, 2, "b", 150..220);
    let call = t.call("hipMemcpyAsync", 10..11, 1);
    t.upload(call, 1, 300..310);
    t.trace.range("empty", span(100..200));
    t.trace.thread(101);
    t.launch(12, 3, "of_another_thread", 20..30);
    let sql = "SELECT name, kernels, copies, T(gpu_start), T(gpu_end), US(gpu_busy_ns) FROM steps";
    let expected = json!([
        ["outer", 2, 1, 100, 310, 130],
        ["inner", 2, 0, 100, 220, 120],
        ["empty", 0, 0, null, null, 0]
    ]);
    assert_eq!(t.finish().query(sql), expected);
}

#[test]
fn thousands_of_ranges_that_were_never_closed_each_hold_what_follows() {
    const COUNT: i64 = 2_000;
    let mut t = Timeline::new();
    for at in (0..COUNT).map(|nth| 10 * nth) {
        t.trace.range("leaked", span(at..10 * COUNT));
        t.trace.range("op", span(at + 1..at + 4));
        t.launch(at + 2, 1, "k", at + 5..at + 8);
    }
    let sql = "SELECT name, count(*), sum(kernels), US(sum(gpu_busy_ns)) FROM steps GROUP BY 1 ORDER BY 1";
    let triangle = COUNT * (COUNT + 1) / 2;
    assert_eq!(
        t.finish().query(sql),
        json!([["leaked", COUNT, triangle, 3 * triangle], ["op", COUNT, COUNT, 3 * COUNT]])
    );
}

#[test]
fn steps_are_found_and_last_as_long_as_the_gpu_takes() {
    let mut t = Timeline::new();
    t.trace.range("run", span(0..200));
    // The host runs ahead: each range takes 10, and its kernel 100.
    for nth in 0..6 {
        let at = 10 * nth;
        t.trace.range(&format!("step {nth}"), span(at..at + 10));
        t.trace.range("layer", span(at + 1..at + 4));
        t.launch(at + 2, 1, "k", 5 + 100 * nth..105 + 100 * nth);
    }
    let traced = t.finish();
    let analysis = Analysis::of(&Trace::open([traced.sandbox.path(FILE)]).unwrap()).unwrap();
    let found = analysis.steps(None).unwrap().unwrap();
    assert_eq!(found.name, "step");
    let times: Vec<_> =
        found.steps.iter().map(|step| (step.elapsed_ns / 1000, step.gpu_busy_ns / 1000)).collect();
    assert_eq!(times, [(105, 100), (100, 100), (100, 100), (100, 100), (100, 100), (100, 100)]);
    assert_eq!(analysis.steps(Some("step")).unwrap().unwrap(), found);
    assert_eq!(analysis.steps(Some("step 3")).unwrap().unwrap().steps.len(), 1);
    assert!(matches!(analysis.steps(Some("stop")), Err(Error::UnknownStep { .. })));
    let totals = traced.json(&["steps"]);
    assert_eq!(rows(&totals).iter().find(|row| row["name"] == "step").unwrap()["count"], 6);
}
