//! Records of HIP events, and waits for them.

use rocpd_tests::needs;
use serde_json::{Value, json};

use super::bed::{Db, bed};
use crate::sandbox::ROCPD;

/// Each event row as (operation, stream, the stream of the record on its source queue).
fn events(db: &Db) -> Value {
    db.rows(
        "SELECT substr(name, 11), stream_id,
                (SELECT r.stream_id FROM hip_events r WHERE r.name = 'HIP_EVENT_RECORD' AND r.stack_id <= e.stack_id
                 AND r.hip_event_handle = e.hip_event_handle AND r.queue_id = e.source_queue_id ORDER BY r.stack_id DESC)
         FROM hip_events e ORDER BY stack_id",
    )
}

/// How many waits have a barrier that depends on the barrier of the latest record before them.
fn waits_bound_to_their_records(db: &Db) -> u64 {
    db.count(
        "hip_events e JOIN ext_barrier w ON w.stack_id = e.stack_id AND w.role = 'WAIT'
         JOIN ext_barrier_dependency d ON d.barrier_id = w.id AND d.producer_kind = 'BARRIER'
         JOIN ext_barrier r ON r.id = d.producer_id AND r.role = 'RECORD' AND r.queue_id = e.source_queue_id
         WHERE r.stack_id = (SELECT MAX(stack_id) FROM ext_barrier WHERE role = 'RECORD' AND stack_id < w.stack_id)",
    )
}

#[test]
fn the_demo_shows_a_wait_with_its_source_queue_in_csv() {
    let bed = bed!().with("ROCPD", ROCPD);
    let run = bed.run(needs::repository().join("scripts/demo").to_str().unwrap()).expect(0);
    let rows = bed.sandbox.csv("rocpd-output-data/demo_hip_event_trace.csv");
    let mut rows: Vec<_> = rows
        .iter()
        .map(|row| ["Operation", "Queue_Id", "Source_Queue_Id"].map(|name| &row[name][..]))
        .collect();
    rows.sort_unstable();
    assert_eq!(
        rows,
        [["HIP_EVENT_RECORD", "1", "1"], ["HIP_EVENT_RECORD", "1", "1"], ["HIP_EVENT_WAIT", "2", "1"]]
    );
    let edges = "SELECT evidence, producer_name, consumer_name FROM dependencies WHERE kind = 'event' ORDER BY producer_start LIMIT 1";
    assert_eq!(
        bed.sandbox.query(&["rocpd-output-data/demo_results.db"], edges),
        json!([["observed", "produce", "consume"]])
    );
    assert!(run.stdout.contains("HIP_EVENT_WAIT"));
}

#[test]
fn only_a_wait_on_a_pending_event_has_a_row_on_either_kind_of_gpu() {
    for (gpu, record_packet) in [("gfx90a", "barrier-value"), ("gfx1100", "barrier-and")] {
        let bed = bed!().with("SIMULATED_GPUS", gpu).with("SIMULATED_PACKET_LOG", "packets");
        let (db, _) = bed.trace("", "two_streams");
        assert_eq!(events(&db), json!([["RECORD", 1, 1], ["WAIT", 2, 1], ["RECORD", 1, 1]]));
        assert_eq!(waits_bound_to_their_records(&db), 1);
        assert_eq!(db.count("regions WHERE name = 'hipStreamWaitEvent'"), 2);
        assert_eq!(db.value("SELECT name FROM rocpd_info_agent WHERE type = 'GPU'"), gpu);

        let log = bed.sandbox.read("packets");
        let queue = log.lines().find(|line| line.contains("gate")).unwrap().split(' ').next().unwrap();
        let mut after_produce = log
            .lines()
            .filter(|line| line.split(' ').next() == Some(queue))
            .skip_while(|line| !line.contains("produce"));
        assert!(after_produce.nth(1).unwrap().contains(record_packet), "{log}");

        // The gate is shut for 5 ms after the wait is submitted.
        let times = "SELECT w.end - w.enqueue > 4000000, w.end >= k.end - 100000, e.end = w.end
                     FROM ext_barrier w JOIN hip_events e USING (stack_id), kernels k WHERE role = 'WAIT' AND k.name = 'gate'";
        assert_eq!(db.rows(times), json!([[1, 1, 1]]));
    }
}

#[test]
fn each_wait_binds_to_the_record_that_was_current() {
    let (db, run) = bed!().trace("", "hip_work recorded_twice");
    assert_eq!(events(&db), json!([["RECORD", 1, 1], ["WAIT", 3, 1], ["RECORD", 2, 2], ["WAIT", 3, 2]]));
    assert_eq!(waits_bound_to_their_records(&db), 2);
    let handle: u64 = run.stdout.trim().parse().unwrap();
    assert_eq!(db.list("SELECT DISTINCT hip_event_handle FROM hip_events"), json!([handle]));
    let arguments = "SELECT DISTINCT arg_value FROM events_args JOIN hip_events USING (stack_id) WHERE arg_name = 'event'";
    assert_eq!(db.list(arguments), json!([format!("{handle:#x}")]));
}

#[test]
fn streams_that_share_a_queue_keep_their_own_ids() {
    let (db, _) = bed!().with("GPU_MAX_HW_QUEUES", "1").trace("", "two_streams");
    let rows =
        "SELECT substr(name, 11), stream_id, queue_id, source_queue_id FROM hip_events ORDER BY stack_id";
    assert_eq!(db.rows(rows), json!([["RECORD", 1, 1, 1], ["WAIT", 2, 1, 1], ["RECORD", 1, 1, 1]]));
}

#[test]
fn the_null_streams_own_barriers_are_neither_records_nor_waits() {
    for gpu in ["gfx90a", "gfx1100"] {
        let (db, _) = bed!().with("SIMULATED_GPUS", gpu).trace("", "hip_work null_stream");
        assert_eq!(events(&db), json!([["RECORD", 0, 0], ["WAIT", 2, 0], ["RECORD", 1, 1], ["WAIT", 0, 1]]));
        assert_eq!(waits_bound_to_their_records(&db), 2);
        let null_queue = db.value("SELECT queue_id FROM kernels WHERE name = 'produce'");
        assert_eq!(
            db.list("SELECT DISTINCT queue_id FROM hip_events WHERE stream_id = 0"),
            json!([null_queue])
        );
    }
}

#[test]
fn a_wait_across_gpus_names_the_other_gpus_queue() {
    let (db, _) = bed!().with("SIMULATED_GPUS", "gfx90a,gfx90a").trace("", "hip_work two_gpus");
    let wait = "SELECT e.agent_abs_index, k.agent_abs_index, k.name FROM hip_events e
                JOIN kernels k ON k.queue_id = e.source_queue_id WHERE e.name = 'HIP_EVENT_WAIT'";
    assert_eq!(db.rows(wait), json!([[2, 1, "gate"]]));
    let copy = "SELECT name, size, src_agent_abs_index, dst_agent_abs_index FROM memory_copies";
    assert_eq!(db.rows(copy), json!([["MEMORY_COPY_DEVICE_TO_DEVICE", 4 << 20, 1, 2]]));
}

#[test]
fn packets_that_reach_the_agent_late_keep_their_calls() {
    let (db, _) = bed!().with("ROC_AQL_QUEUE_SIZE", "64").trace("", "hip_work ping_pong 150");
    assert_eq!(db.count("hip_events WHERE name = 'HIP_EVENT_RECORD'"), 150);
    assert_eq!(
        db.count("kernels k JOIN regions r USING (stack_id, tid) WHERE r.name = 'hipModuleLaunchKernel'"),
        150
    );
    // A record may finish before its wait is called; but each barrier that waits is a wait.
    let waits = db.count("hip_events WHERE name = 'HIP_EVENT_WAIT'");
    let waiting = "ext_barrier b JOIN ext_barrier_dependency d ON d.barrier_id = b.id
                   JOIN regions r USING (stack_id) WHERE r.name = 'hipStreamWaitEvent'";
    assert!(waits > 0);
    assert_eq!([waits_bound_to_their_records(&db), db.count(waiting)], [waits; 2]);
}

#[test]
fn a_timed_launch_keeps_its_elapsed_time_and_can_be_waited_for() {
    let (db, run) = bed!().trace("", "hip_work compiled_timed_launch");
    let (elapsed_ms, kernel_ns) = (
        run.stdout.trim().parse::<f64>().unwrap(),
        db.value("SELECT duration FROM kernels WHERE name = 'spin'"),
    );
    assert!(elapsed_ms >= 49.0 && kernel_ns.as_f64().unwrap() >= 49e6, "{elapsed_ms} ms, {kernel_ns} ns");
    let wait = "SELECT e.name, k.name, e.source_queue_id = k.queue_id FROM hip_events e JOIN ext_barrier b USING (stack_id)
                JOIN ext_barrier_dependency d ON d.barrier_id = b.id JOIN kernels k ON k.id = d.producer_id AND producer_kind = 'DISPATCH'";
    assert_eq!(db.rows(wait), json!([["HIP_EVENT_WAIT", "spin", 1]]));
}

#[test]
fn shared_records_and_a_postponed_wait_each_get_a_row() {
    let (db, _) = bed!().trace("", "hsa_work shared_record_and_postponed_wait");
    assert_eq!(events(&db), json!([["RECORD", 1, 1], ["RECORD", 1, 1], ["WAIT", 2, 1]]));
    assert_eq!(db.value("SELECT COUNT(DISTINCT end) FROM hip_events WHERE name = 'HIP_EVENT_RECORD'"), 1);
    let calls = db.list("SELECT r.name FROM hip_events JOIN regions r USING (stack_id) ORDER BY stack_id");
    assert_eq!(calls, json!(["hipEventRecord", "hipEventRecord", "hipStreamWaitEvent"]));
}
