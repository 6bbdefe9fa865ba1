//! What is stored of kernels, and of the machine and process that ran them.

use serde_json::json;

use super::bed::{DB, bed};

#[test]
fn a_compiled_kernel_has_its_names_sizes_and_times() {
    let (db, _) = bed!().trace("", "hip_work compiled_launch");
    let sizes = "SELECT grid_x, grid_y, grid_z, workgroup_x, workgroup_y, workgroup_z, lds_size, static_lds_size, scratch_size,
                        queue, stream FROM kernels";
    assert_eq!(db.rows(sizes), json!([[128, 6, 4, 64, 2, 1, 256 + 512, 256, 0, "Queue 0", "Stream 0"]]));
    let symbol = "SELECT kernel_name, display_name, truncated_kernel_name, s.sgpr_count, arch_vgpr_count BETWEEN 4 AND 16,
                         storage_type_str, c.agent_abs_index
                  FROM kernels k JOIN kernel_symbols s ON s.id = k.kernel_id JOIN code_objects c ON c.id = k.code_object_id";
    let row = db.rows(symbol)[0].clone();
    assert_eq!(row.as_array().unwrap()[..3], ["_Z5scaleIfEvPT_.kd", "void scale<float>(float*)", "scale"]);
    assert_eq!([&row[3], &row[4], &row[6]], [16, 1, 1]);
    // The GPU's clock has its own epoch and rate, so this holds only after conversion.
    let order = "SELECT k.start > launch.start, k.end < sync.end + 100000, k.duration > 0, k.parent_stack_id = k.stack_id
                 FROM kernels k JOIN regions launch USING (stack_id, tid), regions sync WHERE sync.name = 'hipStreamSynchronize'";
    assert_eq!(db.rows(order), json!([[1, 1, 1, 1]]));
}

#[test]
fn a_new_stream_at_an_old_address_has_a_new_id() {
    let (db, _) = bed!().trace("", "hip_work short_lived_streams");
    assert_eq!(db.list("SELECT stream_id FROM kernels ORDER BY id"), json!([1, 1, 2, 2, 3, 3]));
}

#[test]
fn a_gpu_keeps_its_node_id_whichever_are_visible() {
    for variable in ["HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"] {
        let bed = bed!().with("SIMULATED_GPUS", "gfx90a,gfx90a").with(variable, "1");
        let (db, _) = bed.trace("", "hip_lives exits 1");
        assert_eq!(
            db.rows("SELECT agent_abs_index, agent_log_index, agent_type_index FROM kernels"),
            json!([[2, 2, 1]])
        );
    }
}

#[test]
fn the_file_describes_the_run_and_keeps_no_secret() {
    let secret = "hf_dummy_0123456789";
    let bed = bed!().with("HF_TOKEN", secret).with("HSA_MY_TOKEN", secret).with("GPU_MAX_HW_QUEUES", "3");
    let (db, _) = bed.trace("--sys-trace", "hip_lives exits 1");
    assert_eq!(
        [db.tag("schema_version"), db.tag("capture_state"), db.tag("capture_ending")],
        ["3.0.4", "complete", "exit 0"]
    );
    let process = "SELECT id = pid, start <= init AND init < fini, command LIKE '%hip_lives exits 1',
                          json_extract(environment, '$.GPU_MAX_HW_QUEUES'), json_extract(extdata, '$.output_file') FROM rocpd_info_process";
    assert_eq!(db.rows(process), json!([[1, 1, 1, "3", "t"]]));

    bed.run(&format!("rocpd convert -i {DB} -d out -f csv pftrace")).expect(0);
    let gpu = &bed.sandbox.csv("out/out_agent_info.csv")[1];
    let facts = [
        "Node_Id",
        "Name",
        "Gfx_Target_Version",
        "Wave_Front_Size",
        "Cu_Count",
        "Cap_Doorbelltype",
        "Workgroup_Max_Dim_X",
    ];
    assert_eq!(facts.map(|name| &gpu[name][..]), ["1", "gfx90a", "90010", "64", "8", "2", "1024"]);
    bed.run(&format!("grep -rl {secret} {DB} out")).expect(1);
}
