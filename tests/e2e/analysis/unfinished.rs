//! The table `unfinished` and the first lines of `rocpd analyze`, on hangs that are hard to stage.

use rocpd_schema::ids::Timestamp;
use rocpd_schema::records::Pending;
use rocpd_tests::{TraceBuilder, TraceOptions};
use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// A kind, a name, a queue or 0, how many seconds it has been pending, and the rows that it waits for.
type Item = (&'static str, &'static str, i64, i64, &'static str);

/// The rows count from 0. Gives the headline, and each row's state, root and whether it is deadlocked.
fn explain(items: &[Item]) -> (String, Value) {
    const NOW: i64 = 1_000_000_000_000;
    let sandbox = Sandbox::new();
    let mut trace = TraceBuilder::create(
        &sandbox.path("t.db"),
        TraceOptions { extended: true, ..TraceOptions::default() },
    );
    for (id, &(kind, name, queue, seconds, waits_for)) in (0..).zip(items) {
        let queue_id = (queue != 0).then(|| trace.lane(queue, 0).0);
        let (since, observed) = (Timestamp(NOW - seconds * 1_000_000_000), Timestamp(NOW));
        let stack_id = Some(trace.next_stack());
        trace.insert(Pending {
            id,
            kind,
            name,
            queue_id,
            stack_id,
            since,
            observed,
            waits_for,
            ..Pending::default()
        });
    }
    trace.finish();
    let screen = sandbox.ok(&["analyze", "-i", "t.db"]).stdout;
    let rows =
        sandbox.query(&["t.db"], "SELECT state, blocked_by, deadlocked FROM unfinished ORDER BY stack_id");
    (screen.split("\n\n").next().unwrap().replace('\n', " "), rows)
}

#[test]
fn a_wait_is_laid_on_the_oldest_running_work_that_it_leads_to() {
    let (headline, rows) = explain(&[
        ("kernel", "young", 1, 3, "[]"),
        ("kernel", "old", 2, 300, "[99]"),
        ("kernel", "next", 2, 3, "[1]"),
        ("barrier", "barrier", 3, 3, "[0, 2]"),
        ("kernel", "join", 3, 3, "[3]"),
        ("call", "ncclGroupEnd", 0, 2, "[6]"),
        ("call", "hipStreamSynchronize", 0, 2, "[4]"),
    ]);
    let expected = "old has run for 5 min on queue 2; join on queue 3 and 1 more wait for it. \
                    young has run for 3 s on queue 1. The host waits in ncclGroupEnd.";
    assert_eq!(headline, expected);
    let (root, queued, call) =
        (json!(["running", null, 0]), json!(["queued", "old", 0]), json!(["running", "old", 0]));
    assert_eq!(rows, json!([root, root, queued, queued, queued, call, call]));
}

#[test]
fn a_cycle_through_a_copy_is_a_deadlock_for_all_behind_it_and_for_nothing_else() {
    let (headline, rows) = explain(&[
        ("kernel", "behind", 3, 9, "[4, 1]"),
        ("kernel", "scale", 1, 5, "[2]"),
        ("barrier", "barrier", 1, 5, "[3]"),
        ("copy", "upload", 0, 5, "[1]"),
        ("barrier", "barrier", 2, 5, "[]"),
    ]);
    let expected = "A deadlock: upload waits for scale on queue 1, which waits for upload. \
                    A barrier has waited for 5 s on queue 2, for the host or for work that is not traced.";
    assert_eq!(headline, expected);
    let stuck = json!(["queued", null, 1]);
    assert_eq!(rows, json!([stuck, stuck, stuck, stuck, ["running", null, 0]]));
}

#[test]
fn a_call_that_waits_for_no_work_is_told_of_only_once_it_has_lasted() {
    let (headline, rows) =
        explain(&[("call", "ncclCommInitRank", 0, 40, "not a list"), ("call", "hipMalloc", 0, 0, "[]")]);
    assert_eq!(headline, "The host has been in ncclCommInitRank for 40 s.");
    assert_eq!(rows, json!([["running", null, 0], ["running", null, 0]]));
}

#[test]
fn a_barrier_that_waits_for_its_own_queue_is_a_deadlock() {
    let (headline, _) = explain(&[("barrier", "barrier", 1, 5, "[1]"), ("barrier", "barrier", 1, 5, "[0]")]);
    assert_eq!(headline, "A deadlock: a barrier on queue 1 waits for work behind it in its own queue.");
}
