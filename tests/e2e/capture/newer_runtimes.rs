//! What runtimes after ROCm 7.2 do differently, on stand-ins that follow their headers.

use serde_json::json;

use super::bed::{DB, bed};

#[test]
fn a_described_compute_queue_is_traced_with_its_priority_and_mask() {
    let bed = bed!();
    let run = bed.run("rocpd trace -o t -- $PROGRAMS/stub_table described_queues").expect(0);
    let expected = [
        "the runtime is asked for 4096 bytes on engine 1",
        "the runtime is asked for 100 bytes on engine 0",
        "priority 2",
        "mask of 32 bits: f0",
        "16384 slots",
    ];
    assert_eq!(run.stdout.lines().collect::<Vec<_>>(), expected);
    // The batch crosses the end of the ring, which such a runtime can bear.
    assert_eq!(["kernels", "ext_stall"].map(|view| bed.open(DB).count(view)), [300, 0]);
}

#[test]
fn a_batch_of_copies_is_one_copy_whoever_shares_its_signal() {
    for batches in [1, 3] {
        let bed = bed!();
        bed.run(&format!("rocpd trace -o t -- $PROGRAMS/stub_table batched_copies {batches}")).expect(0);
        let copies =
            bed.open(DB).rows("SELECT size, src_address, dst_address, start > 0 FROM rocpd_memory_copy");
        assert_eq!(copies, json!(vec![[1320, 0x1000, 0x2000, 1]; batches]));
    }
}

#[test]
fn a_wait_that_a_dispatch_carries_is_a_barrier_before_it() {
    let (db, _) = bed!().trace("", "hsa_work wait_within_a_dispatch");
    let wait = "SELECT w.queue_id, w.end = k.start, r.role FROM ext_barrier w JOIN kernels k USING (stack_id)
                JOIN ext_barrier_dependency d ON d.barrier_id = w.id JOIN ext_barrier r ON r.id = d.producer_id
                WHERE w.role = 'WAIT'";
    assert_eq!(db.rows(wait), json!([[2, 1, "RECORD"]]));
    assert_eq!(
        db.rows("SELECT queue_id, source_queue_id FROM hip_events WHERE name = 'HIP_EVENT_WAIT'"),
        json!([[2, 1]])
    );
}

#[test]
fn direct_doorbells_are_switched_off_with_a_notice() {
    let bed = bed!().with("DEBUG_CLR_DIRECT_DOORBELL", "1");
    let run = bed.run("rocpd trace -- $PROGRAMS/load_hips $PROGRAMS/stand_in/renamed.so").expect(0);
    assert_eq!(run.says(&["DEBUG_CLR_DIRECT_DOORBELL was unset"]).stdout, "1 1\n");
    let run = bed.run("rocpd trace --no-preload -- printenv DEBUG_CLR_DIRECT_DOORBELL").expect(0);
    assert_eq!(run.says(&["DEBUG_CLR_DIRECT_DOORBELL is set to 0"]).stdout, "0\n");
}
