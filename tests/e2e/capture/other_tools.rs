//! The agent beside another profiler.

use serde_json::json;

use super::bed::{Bed, DB, bed};
use crate::sandbox::Run;

/// Traces `two_streams`, which runs five kernels, with the other tool loaded before the agent.
fn trace_after(bed: &Bed, way: &str) -> Run {
    let tool = format!("OTHER_TOOL={way} HSA_TOOLS_LIB=$PROGRAMS/other_tool.so");
    bed.run(&format!("{tool} rocpd trace -o t -- on_gpu two_streams")).expect(0)
}

fn count_of_the_tool(run: &Run) -> i64 {
    run.stdout.lines().last().unwrap().parse().unwrap()
}

#[test]
fn a_tool_that_intercepts_the_queues_first_still_sees_every_kernel() {
    let bed = bed!();
    let run = trace_after(&bed, "packets").says(&["another tool takes the queues' packets too"]);
    assert_eq!(count_of_the_tool(&run), 5);
    assert_eq!(["kernels WHERE start > 0", "hip_events"].map(|rows| bed.open(DB).count(rows)), [5, 3]);
}

#[test]
fn a_tool_that_comes_later_leaves_the_agent_every_kernel() {
    let bed = bed!();
    let tools = "OTHER_TOOL=packets HSA_TOOLS_LIB=\"$HSA_TOOLS_LIB $PROGRAMS/other_tool.so\"";
    let run = bed.run(&format!("rocpd trace -o t -- sh -c '{tools} exec on_gpu two_streams'")).expect(0);
    assert_eq!((count_of_the_tool(&run), bed.open(DB).count("kernels")), (5, 5));
}

#[test]
fn a_tool_that_only_wraps_calls_costs_no_kernel() {
    let bed = bed!();
    assert!(!trace_after(&bed, "calls").stderr.contains("note:"));
    assert_eq!(bed.open(DB).count("kernels"), 5);
}

#[test]
fn a_tool_that_watches_doorbells_keeps_its_queues_and_the_user_is_told() {
    let bed = bed!();
    assert!(count_of_the_tool(&trace_after(&bed, "doorbells").says(&["cannot be shared"])) >= 5);
    assert_eq!(
        ["kernels", "regions WHERE name = 'hipModuleLaunchKernel'"].map(|rows| bed.open(DB).count(rows)),
        [0, 5]
    );
}

#[test]
fn markers_reach_the_real_library_and_are_recorded_once() {
    for is_global in [0, 1] {
        let (db, run) =
            bed!().trace("--marker-trace", &format!("hip_work markers_with_a_listener {is_global}"));
        assert_eq!(run.stdout, "6 0\n6 1\n6 2\n6 3\n6 4\n");
        assert_eq!(json!([db.count("samples"), db.count("regions")]), json!([1, 2]));
    }
}
