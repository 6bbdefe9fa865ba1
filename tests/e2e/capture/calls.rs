//! Calls of HIP and HSA.

use rocpd_tests::needs;
use serde_json::{Value, json};

use super::bed::{Db, bed};

const STUB: &str = "rocpd trace -o t --sys-trace -- $PROGRAMS/stub_table every_function";

fn arguments(db: &Db, function: &str) -> Value {
    db.rows(&format!(
        "SELECT arg_name, arg_value FROM events_args WHERE event_id = (SELECT MIN(event_id) FROM regions WHERE name = '{function}')
         ORDER BY arg_position"
    ))
}

#[test]
fn hip_calls_have_their_categories_and_arguments() {
    let (db, run) = bed!().trace("--hip-trace", "hip_work compiled_launch");
    let expected = [
        ("__hipRegisterFatBinary", "COMPILER"),
        ("__hipRegisterFunction", "COMPILER"),
        ("__hipRegisterFunction", "COMPILER"),
        ("hipStreamCreate", "RUNTIME"),
        ("__hipPushCallConfiguration", "COMPILER"),
        ("__hipPopCallConfiguration", "COMPILER"),
        ("hipLaunchKernel", "RUNTIME"),
        ("hipStreamSynchronize", "RUNTIME"),
        // From a global destructor.
        ("__hipUnregisterFatBinary", "COMPILER"),
    ];
    let expected = expected.map(|(name, api)| [name.into(), format!("HIP_{api}_API_EXT")]);
    assert_eq!(
        db.rows("SELECT name, category FROM regions WHERE parent_stack_id = 0 ORDER BY stack_id"),
        json!(expected)
    );

    let (stream, launch) = (run.stdout.trim(), arguments(&db, "hipLaunchKernel"));
    let expected = json!([
        ["numBlocks", "{z=4, y=3, x=2}"],
        ["dimBlocks", "{z=1, y=2, x=64}"],
        ["sharedMemBytes", "512"],
        ["stream", stream]
    ]);
    assert_eq!(json!([launch[1], launch[2], launch[4], launch[5]]), expected);
    assert_eq!(arguments(&db, "__hipRegisterFunction")[3], json!(["deviceName", "_Z5scaleIfEvPT_"]));
    assert_eq!(
        db.value("SELECT json_extract(extdata, '$.out.stream') FROM regions WHERE name = 'hipStreamCreate'"),
        stream
    );
}

#[test]
fn hsa_calls_have_their_results_and_outputs() {
    let run = bed!();
    let output =
        run.run("rocpd trace -o t --hsa-trace --kernel-trace -- on_gpu hsa_work restarts 1").expect(0);
    let db = run.open("t_results.db");
    let results = db.list("SELECT extdata FROM regions WHERE name = 'hsa_queue_create' ORDER BY stack_id");
    let made = json!({"return": 0, "out": {"queue": output.stdout.trim()}});
    assert_eq!(results, json!([made.to_string(), json!({"return": 0x1001}).to_string()]));
    assert_eq!(arguments(&db, "hsa_queue_create")[1], json!(["size", "64"]));
    assert_eq!(arguments(&db, "hsa_executable_get_symbol_by_name")[1], json!(["symbol_name", "produce.kd"]));
    let nested = "SELECT DISTINCT parent.name FROM regions child JOIN regions parent ON parent.stack_id = child.parent_stack_id
                  WHERE child.name = 'hsa_agent_get_info'";
    assert_eq!(db.list(nested), json!(["hsa_iterate_agents"]));
    assert_eq!(
        db.list("SELECT r.name FROM kernels JOIN regions r USING (stack_id)"),
        json!(["hsa_queue_add_write_index_relaxed"])
    );
}

#[test]
fn all_206_hsa_functions_sit_in_the_slots_that_the_header_gives() {
    let bed = bed!();
    // Longer tables than any release has.
    // Three more are hooked, but not recorded.
    assert_eq!(bed.run(&format!("{STUB} 2 100 20")).expect(0).stdout, "209\n");
    let db = bed.open("t_results.db");
    let header = std::fs::read_to_string(bed.rocm().join("include/hsa/hsa_api_trace.h")).unwrap();
    let declared = regex::Regex::new(r"decltype\((\w+)\)").unwrap();
    let slots = |(table, count)| {
        let start = header.find(&format!("struct {table} {{")).unwrap();
        declared
            .captures_iter(&header[start..])
            .take(count)
            .map(|found| found[1].to_owned())
            .collect::<Vec<_>>()
    };
    let expected = [("CoreApiTable", 125), ("AmdExtTable", 68), ("ImageExtTable", 13)].map(slots).concat();
    assert_eq!(db.list("SELECT name FROM regions ORDER BY stack_id"), json!(expected));
    assert_eq!(
        db.value("SELECT json_extract(extdata, '$.return') FROM regions WHERE name = 'hsa_ext_image_copy'"),
        0x1000
    );

    let Some(list) = needs::shared("reference/hsa-functions.tsv") else { return };
    for line in std::fs::read_to_string(list).unwrap().lines().skip(1) {
        let fields: Vec<&str> = line.split('\t').collect();
        let names: Vec<Value> =
            arguments(&db, fields[1]).as_array().unwrap().iter().map(|row| row[0].clone()).collect();
        assert_eq!(names, fields[2].split_whitespace().collect::<Vec<_>>(), "{line}");
    }
}

#[test]
fn a_shorter_table_is_patched_to_its_end_and_a_foreign_one_not_at_all() {
    let bed = bed!();
    assert_eq!(bed.run(&format!("{STUB} 2 50 10")).expect(0).stdout, format!("{}\n", 125 + 50 + 10));
    assert_eq!(
        bed.run(&format!("{STUB} 3 68 13")).expect(0).says(&["not those of ROCm 6 or 7"]).stdout,
        "0\n"
    );
}

#[test]
fn hip_calls_have_their_results_and_keep_the_last_error() {
    // The program checks what it gets back.
    let (db, _) = bed!().trace("--hip-runtime-trace", "hip_work results");
    let results = db.rows("SELECT name, extdata FROM regions ORDER BY stack_id");
    let failed = json!({"return": 2}).to_string();
    assert_eq!(
        results,
        json!([["hipMalloc", failed], ["hipGetLastError", failed], ["hipCreateChannelDesc", "{}"]])
    );
    assert_eq!(arguments(&db, "hipCreateChannelDesc")[3], json!(["w", "32"]));
}

#[test]
fn runtime_and_compiler_calls_can_each_be_left_out() {
    let bed = bed!();
    for (flag, category, count) in
        [("runtime", "HIP_RUNTIME_API_EXT", 3), ("compiler", "HIP_COMPILER_API_EXT", 6)]
    {
        let (db, _) = bed.trace(&format!("--hip-{flag}-trace"), "hip_work compiled_launch");
        assert_eq!(db.rows("SELECT category, COUNT(*) FROM regions GROUP BY 1"), json!([[category, count]]));
    }
}

#[test]
fn each_gpu_has_its_own_null_and_per_thread_stream() {
    let (db, _) = bed!().with("SIMULATED_GPUS", "gfx90a,gfx90a").trace("", "hip_work default_streams");
    let streams = "SELECT agent_abs_index, substr(name, 1, 7), stream_id FROM kernels ORDER BY dispatch_id";
    let expected = [
        (1, "produce", 0),
        (1, "consume", 1),
        (1, "__amd_r", 1),
        (2, "produce", 2),
        (2, "consume", 3),
        (2, "__amd_r", 3),
    ];
    assert_eq!(db.rows(streams), json!(expected));
    assert_eq!(db.count("regions WHERE name = 'hipMemsetAsync_spt'"), 2);
}
