//! Copies, allocations and scratch memory.

use serde_json::json;

use super::bed::bed;

#[test]
fn each_kind_of_copy_is_a_copy_or_a_kernel_as_documented() {
    let (db, run) = bed!().trace("", "hip_work copies");
    let copies =
        "SELECT region_name, substr(c.name, 13), SUM(size), r.name, MIN(c.duration) > 0 FROM memory_copies c
                  JOIN regions r USING (stack_id) GROUP BY 1, 2, 4 ORDER BY MIN(c.id)";
    let expected = json!([
        ["upload", "HOST_TO_DEVICE", 4 << 20, "hipMemcpyAsync", 1],
        ["download", "DEVICE_TO_HOST", 2 << 20, "hipMemcpyAsync", 1],
        ["synchronous download", "DEVICE_TO_HOST", 4 << 20, "hipMemcpy", 1],
        ["synchronous upload", "HOST_TO_DEVICE", 64 << 10, "hipMemcpy", 1],
    ]);
    assert_eq!(db.rows(copies), expected);
    let kernels =
        json!([["on device", "__amd_rocclr_copyBuffer"], ["fill", "__amd_rocclr_fillBufferAligned"]]);
    assert_eq!(db.rows("SELECT region, name FROM kernels ORDER BY id"), kernels);
    let kinds =
        db.list("SELECT arg_value FROM events_args WHERE arg_name = 'kind' ORDER BY stack_id LIMIT 3");
    assert_eq!(kinds, json!(["HostToDevice", "DeviceToDevice", "DeviceToHost"]));

    let life = format!(
        "SELECT type, level, size, agent_type, r.name FROM memory_allocations m JOIN regions r ON r.stack_id = m.parent_stack_id
         WHERE address = {} ORDER BY m.start",
        run.stdout
    );
    assert_eq!(
        db.rows(&life),
        json!([
            ["ALLOC", "REAL", (4 << 20) + 4096, "GPU", "hipMalloc"],
            ["FREE", "REAL", 0, null, "hipFree"]
        ])
    );
}

#[test]
fn copies_that_share_a_signal_are_each_timed() {
    let (db, _) = bed!().trace("", "hsa_work shared_copy_signal");
    assert_eq!(
        db.rows("SELECT size, start > 0 FROM memory_copies ORDER BY id"),
        json!([[1000, 1], [2000, 1]])
    );
    assert_eq!(db.value("SELECT COUNT(DISTINCT start) FROM memory_copies"), 2);
}

#[test]
fn scratch_memory_is_recorded_with_its_queue() {
    let (db, _) = bed!().trace("", "hip_work scratch");
    let scratch =
        "SELECT s.size >= 64 * k.scratch_size, k.scratch_size >= 1024, s.agent_abs_index, alloc_flags
                   FROM scratch_memory s JOIN kernels k USING (queue_id) WHERE operation = 'ALLOC'";
    assert_eq!(db.rows(scratch), json!([[1, 1, 1, "0"]]));
}
