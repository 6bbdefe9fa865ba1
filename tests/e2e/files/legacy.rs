use rocpd_tests::needs;
use serde_json::json;

use super::database::Database;
use crate::sandbox::Sandbox;

fn import(sandbox: &Sandbox, input: &str) -> Database {
    sandbox.ok(&["migrate", "-i", input, "-o", "new", "-d", "."]);
    Database::valid(sandbox.path("new.db"))
}

#[test]
fn every_operation_call_and_marker_of_real_files_arrives() {
    for (name, operations) in [("graphs", 10_124), ("appended", 1_438)] {
        let Some(input) = needs::shared(&format!("traces/legacy-{name}.rpd")) else { return };
        let sandbox = Sandbox::new();
        let (old, new) = (Database::open(&input), import(&sandbox, &input));
        let old_work = old.rows(
            "SELECT op.start, op.end, IIF(description = '', opType, description), api.start, apiName
             FROM op JOIN rocpd_api_ops ON op_id = op.id JOIN api ON api.id = api_id ORDER BY 1, 2, 3",
        );
        let new_work = new.rows(
            "WITH work AS MATERIALIZED (
                SELECT start, end, name, stack_id FROM kernels UNION ALL
                SELECT start, end, 'Copy' || IIF(src_agent_type = 'CPU', 'Host', 'Device')
                    || IIF(dst_agent_type = 'CPU', 'ToHost', 'ToDevice'), stack_id FROM memory_copies),
             calls AS MATERIALIZED (SELECT start, name, stack_id FROM regions)
             SELECT work.start, end, work.name, calls.start, calls.name FROM work JOIN calls USING (stack_id) ORDER BY 1, 2, 3",
        );
        assert_eq!(new_work.as_array().unwrap().len(), operations);
        assert!(new_work == old_work, "{name}");
        let old_calls =
            "SELECT id, pid, tid, start, end, IIF(apiName = 'UserMarker', args, apiName) FROM api ORDER BY 1";
        assert!(
            new.rows("SELECT stack_id, pid, tid, start, end, name FROM regions ORDER BY 1")
                == old.rows(old_calls)
        );
        assert_eq!(new.count("markers"), old.count("api WHERE apiName = 'UserMarker'"));
        assert_eq!(new.count("metrics"), old.count("rocpd_monitor"));
    }
}

/// Two processes, in the tracer's schema 3, with what real files lack.
const MADE_UP: &str = r#"
    CREATE TABLE rocpd_string (id INTEGER PRIMARY KEY, string);
    INSERT INTO rocpd_string VALUES (1, ''), (2, 'hipLaunchKernel'), (3, 'hipExtModuleLaunchKernel'), (4, 'hipMemcpy2DAsync'),
        (5, 'UserMarker'), (6, 'KernelExecution'), (7, 'CopyHostToDevice2D'), (8, 'void ns::gemm<4>(int)'), (9, 'FillBuffer'),
        (10, 'hipGraphLaunch');
    CREATE TABLE rocpd_ustring (id INTEGER PRIMARY KEY, string);
    INSERT INTO rocpd_ustring VALUES (1, ''), (2, 'step "1"'), (3, 'graphExec = 0x50 | stream = 0xa0');
    CREATE TABLE rocpd_api (id INTEGER PRIMARY KEY, pid, tid, start, end, apiName_id, args_id);
    INSERT INTO rocpd_api VALUES (1, 7, 7, 10, 20, 2, 1), (2, 7, 7, 20, 30, 3, 1), (3, 7, 8, 30, 40, 4, 1), (4, 7, 7, 40, 50, 10, 3),
        (9, 7, 7, 10, 35, 5, 2), (4294967297, 9, 9, 10, 20, 2, 99);
    CREATE TABLE rocpd_kernelapi (api_ptr_id INTEGER PRIMARY KEY, stream, gridX, workgroupX);
    INSERT INTO rocpd_kernelapi VALUES (1, '0xa0', 4, 64), (2, '0x0', 512, 64);
    CREATE TABLE rocpd_copyapi (api_ptr_id INTEGER PRIMARY KEY, stream, size, width, height, kind, dst, src);
    INSERT INTO rocpd_copyapi VALUES (3, '0xa0', '', 16, 4, 1, '0x100', '0x200');
    CREATE TABLE rocpd_op (id INTEGER PRIMARY KEY, gpuId, queueId, start, end, description_id, opType_id);
    INSERT INTO rocpd_op VALUES (1, 0, 1, 100, 110, 8, 6), (2, 1, 1, 110, 120, 8, 6), (3, 0, 1, 120, 130, 1, 7), (4, 0, 1, 130, 140, 1, 7),
        (5, 0, 1, 140, 150, 1, 9), (6, 0, 1, 150, 160, 8, 6), (4294967297, 0, 0, 0, 0, 8, 6);
    CREATE TABLE rocpd_api_ops (api_id, op_id);
    INSERT INTO rocpd_api_ops VALUES (1, 1), (1, 1), (2, 2), (3, 3), (3, 4), (4, 6), (4294967299, 4294967297)"#;

fn made_up(sandbox: &Sandbox, name: &str, change: &str) {
    rusqlite::Connection::open(sandbox.path(name))
        .unwrap()
        .execute_batch(&format!("{MADE_UP}; {change}"))
        .unwrap();
}

#[test]
fn streams_queues_grids_and_nesting_are_as_rocprofv3_has_them() {
    let sandbox = Sandbox::new();
    made_up(&sandbox, "a.rpd", "");
    let db = import(&sandbox, "a.rpd");
    assert_eq!(
        db.rows("SELECT pid, agent_abs_index, queue_id, stream_id, grid_x, graph_exec_id, stack_id FROM kernels ORDER BY pid, start"),
        json!([[7, 0, 1, 1, 256, 0, 1], [7, 1, 2, 0, 512, 0, 2], [7, 0, 1, 1, 0, 0, 0], [7, 0, 1, 1, 0, 1, 4], [9, 0, 1, 0, 0, 0, 0]])
    );
    assert_eq!(
        db.rows("SELECT name, tid, size, dst_address, src_agent_abs_index FROM memory_copies ORDER BY start"),
        json!([["MEMORY_COPY_HOST_TO_DEVICE", 8, 64, 256, 2], ["MEMORY_COPY_HOST_TO_DEVICE", 8, 0, 256, 2]])
    );
    assert_eq!(
        db.column("SELECT parent_stack_id FROM regions WHERE pid = 7 ORDER BY stack_id"),
        json!([9, 9, 0, 0, 0])
    );
    assert_eq!(
        db.column("SELECT value FROM args WHERE name = 'stream' ORDER BY stack_id"),
        json!(["0xa0", "0", "0xa0", "0xa0"])
    );
    assert_eq!(db.column("SELECT message FROM markers"), json!([r#"step "1""#]));
    assert_eq!(
        db.column("SELECT DISTINCT truncated_kernel_name FROM kernel_symbols ORDER BY 1"),
        json!(["FillBuffer", "gemm"])
    );
}

#[test]
fn any_command_reads_one_directly_under_guids_that_follow_from_its_content() {
    let sandbox = Sandbox::new();
    made_up(&sandbox, "a.rpd", "");
    made_up(&sandbox, "same.rpd", "VACUUM");
    made_up(&sandbox, "other.rpd", "UPDATE rocpd_op SET end = 111 WHERE id = 1");
    let guids = |inputs: &[&str]| sandbox.query(inputs, "SELECT DISTINCT guid FROM kernels ORDER BY 1");
    assert_eq!(guids(&["a.rpd"]), guids(&["same.rpd"]));
    assert_eq!(guids(&["a.rpd", "other.rpd"]).as_array().unwrap().len(), 4);
    assert_eq!(sandbox.list(""), ["a.rpd", "other.rpd", "same.rpd"]);
}

#[test]
fn a_file_without_rows_gives_an_empty_trace() {
    let sandbox = Sandbox::new();
    made_up(&sandbox, "a.rpd", "DELETE FROM rocpd_api; DELETE FROM rocpd_op; DROP TABLE rocpd_api_ops");
    let db = import(&sandbox, "a.rpd");
    assert_eq!((db.count("kernels"), db.count("regions")), (0, 0));
}
