//! Each process has a database of its own.

use serde_json::json;

use super::bed::{DB, bed, eventually};

#[test]
fn forked_children_leave_the_parents_trace_alone() {
    let bed = bed!();
    let (db, _) = bed.trace("", "hip_lives forks 5");
    assert_eq!(db.list("SELECT dispatch_id FROM kernels ORDER BY 1"), json!((1..=10).collect::<Vec<_>>()));
    assert_eq!((bed.databases(""), db.tag("capture_ending")), (vec![DB.into()], "exit 0".into()));
}

#[test]
fn a_child_that_is_first_to_use_the_gpu_is_traced() {
    let bed = bed!();
    let (parent, _) = bed.trace("", "hip_lives forks_early 5");
    let child = bed.open(&bed.databases("")[0]);
    assert_eq!(
        [&parent, &child].map(|db| ["samples", "kernels"].map(|view| db.count(view))),
        [[1, 0], [0, 5]]
    );
    assert_eq!(child.value("SELECT ppid FROM processes"), parent.value("SELECT pid FROM processes"));
}

#[test]
fn eight_grandchildren_under_one_name_all_survive() {
    let bed = bed!();
    let script = "rocpd trace -o t -d out -- sh -c 'cd /; for n in 1 2 3 4 5 6 7 8; do (on_gpu hip_lives exits $n 0; :) & done; wait'";
    let run = bed.run(script).expect(0).says(&["Wrote out/t_results.db", ": 1 kernel,", ": 8 kernels"]);
    assert_eq!(run.stderr.matches("Wrote ").count(), 8);
    let mut counts: Vec<u64> =
        bed.databases("out").iter().map(|name| bed.open(&format!("out/{name}")).count("kernels")).collect();
    counts.sort_unstable();
    assert_eq!(counts, [1, 2, 3, 4, 5, 6, 7, 8]);
}

#[test]
fn six_ranks_with_a_launcher_each_are_labelled() {
    let bed = bed!().with("OMPI_COMM_WORLD_SIZE", "6");
    let script = "for n in 0 1 2 3 4 5; do OMPI_COMM_WORLD_RANK=$n rocpd trace -o job -- on_gpu hsa_work shared_signal & done; wait";
    bed.run(script).expect(0).says(&["job_rank5_results.db (rank 5): 4 kernels"]);
    assert_eq!(
        bed.databases(""),
        (0..6).map(|rank| format!("job_rank{rank}_results.db")).collect::<Vec<_>>()
    );
    let rank = "SELECT json_extract(environment, '$.OMPI_COMM_WORLD_RANK') FROM rocpd_info_process";
    assert_eq!(bed.open("job_rank3_results.db").value(rank), "3");

    bed.run("rocpd trace -d 'by-%q{WHO}' -o '%rank%' -- env WHO=me OMPI_COMM_WORLD_RANK=4 on_gpu hip_lives marks 1").expect(0);
    assert_eq!(bed.databases("by-me"), ["4_results.db"]);
}

#[test]
fn an_earlier_run_is_not_overwritten() {
    let bed = bed!();
    bed.trace("", "hip_lives marks 1");
    bed.run("rocpd trace -o t -- on_gpu hip_lives marks 2").expect(0).says(&["from an earlier run"]);
    assert_eq!(
        bed.databases("").iter().map(|name| bed.open(name).count("samples")).collect::<Vec<_>>(),
        [2, 1]
    );
}

#[test]
fn a_process_that_outlives_the_program_is_collected_to_its_end() {
    let bed = bed!();
    let program =
        "exec 3<&0; on_gpu hip_lives waits 5 7 <&3 >ready & until [ -s ready ]; do sleep 0.05; done";
    let mut live = bed.start(&format!("exec rocpd trace -o t -- sh -c '{program}'"));
    assert!(live.wait().success());
    live.release();
    assert!(live.stderr().contains("completed in the background"));
    eventually(|| !bed.sandbox.path("t_results.db.spool").exists());
    assert_eq!(bed.open(DB).count("kernels"), 12);
}

#[test]
fn a_program_may_reuse_every_descriptor() {
    let bed = bed!();
    let (db, _) = bed.trace("", "hip_lives reuses_descriptors 5");
    assert_eq!((db.count("kernels"), bed.sandbox.read("own")), (5, String::new()));
}
