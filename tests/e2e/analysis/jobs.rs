//! Simulated jobs with tensor, pipeline and data parallelism, against their true answers.

use std::collections::{BTreeMap, BTreeSet};

use rocpd_tests::{JobSimulation, JobTruth, needs};
use serde_json::{Value, json};

use super::timeline::{analyze, number, rows};
use crate::sandbox::Sandbox;

type Parts = BTreeSet<(usize, i64)>;

fn simulate(flags: &str) -> (Sandbox, JobTruth) {
    let sandbox = Sandbox::new();
    let truth = JobSimulation::with(flags).write(&sandbox.path("job"));
    (sandbox, truth)
}

fn job(sandbox: &Sandbox) -> Value {
    analyze(sandbox, &["-i", "job"])["job"].take()
}

/// The share of the true collectives that were found with exactly their traced parts.
fn exact_share(sandbox: &Sandbox, truth: &JobTruth) -> f64 {
    let sql = "SELECT collective_id, rank + 0, dispatch_id FROM collectives WHERE collective_id NOT NULL";
    let mut found = BTreeMap::<i64, Parts>::new();
    for row in rows(&sandbox.query(&["job"], sql)) {
        found.entry(number(&row[0])).or_default().insert((number(&row[1]) as usize, number(&row[2])));
    }
    let found: BTreeSet<Parts> = found.into_values().collect();
    let traced = truth.collectives.iter().filter(|parts| parts.len() > 1);
    traced.clone().filter(|parts| found.contains(&Parts::from_iter(parts.to_vec()))).count() as f64
        / traced.count() as f64
}

#[test]
fn healthy_jobs_are_matched_and_aligned_and_have_no_straggler() {
    for (flags, evidence, least_share) in [
        ("", "timing", 0.99),
        // At some places two stages end in step.
        ("--tensor 4 --stages 3 --replicas 1 --ranks-per-node 3 --seed 2", "timing", 0.99),
        // A stage's receive and send run back to back, and so end in step.
        ("--tensor 1 --stages 4 --replicas 1 --ranks-per-node 1", "timing", 1.0),
        // In one broadcast four ranks happen to end together, and are matched without the other two.
        ("--tensor 1 --stages 1 --replicas 6 --broadcast --staggered", "timing", 0.97),
        // The first rank of a stage runs in step with the node before it, and shares nothing with it.
        ("--tensor 4 --stages 4 --replicas 1 --ranks-per-node 1 --seed 2", "timing", 0.99),
        // The replicas share so few collectives that no one site shows their clocks' offset.
        ("--tensor 2 --stages 4 --replicas 4 --ranks-per-node 2 --steps 4", "timing", 0.99),
        ("--tensor 3 --stages 2 --replicas 3 --ranks-per-node 1 --steps 4 --seed 4", "timing", 0.99),
        ("--record calls --staggered --drift 300 --seed 3", "timing", 0.99),
        ("--record calls --end-spread 25000", "timing", 0.99),
        ("--record communicators --staggered --broadcast --end-spread 25000", "communicator", 1.0),
    ] {
        let (sandbox, truth) = simulate(flags);
        let (job, share) = (job(&sandbox), exact_share(&sandbox, &truth));
        assert!(share >= least_share, "{flags}: {share}");
        assert_eq!((&job["straggler"], &job["matched_by"][0]), (&Value::Null, &json!(evidence)), "{flags}");
        for (rank, offset) in rows(&job["ranks"]).iter().zip(&truth.clock_offsets_ns) {
            assert!(number(&rank["clock_offset_ns"]).abs_diff(*offset) < 20_000, "{flags}: {rank}");
        }
        assert_eq!(job["step"]["bubble_ns"] == 0, flags.contains("--stages 1"), "{flags}: {}", job["step"]);
    }
}

#[test]
fn ends_that_scatter_as_much_as_kernels_vary_leave_no_clock_off_and_no_part_alone() {
    for flags in [
        // A receive follows the all-reduce before its send more steadily than the send.
        "--end-spread 21000 --stages 3 --replicas 1 --ranks-per-node 2 --seed 3",
        // A site fits best where it is moved by one of its own runs.
        "--end-spread 25000 --record calls --ranks-per-node 1 --steps 6 --seed 6",
        // Some sends are closest to the receives of the pair beside them.
        "--end-spread 25000 --record calls --tensor 4 --replicas 1 --steps 4 --seed 3",
        // A whole stage is off, which only the waits of all its ranks show.
        "--end-spread 21000 --tensor 4 --stages 3 --seed 3",
        "--end-spread 21000 --stages 3 --replicas 3 --ranks-per-node 2 --steps 6 --seed 2",
        // Only the shortest sites cross nodes, and so only they show what the network adds.
        "--end-spread 1000 --network-spread 21000 --tensor 4 --stages 1 --steps 3",
    ] {
        let (sandbox, truth) = simulate(flags);
        let job = job(&sandbox);
        assert_eq!(rows(&job["ranks"]).len(), truth.clock_offsets_ns.len());
        for (rank, offset) in rows(&job["ranks"]).iter().zip(&truth.clock_offsets_ns) {
            assert!(number(&rank["clock_offset_ns"]).abs_diff(*offset) < 20_000, "{flags}: {rank}");
            assert_eq!(rank["unmatched"], 0, "{flags}: {rank}");
        }
    }
}

#[test]
fn no_clock_is_moved_to_make_the_root_of_a_broadcast_end_with_the_others() {
    let (sandbox, truth) =
        simulate("--end-spread 21000 --stages 1 --replicas 4 --steps 40 --broadcast --drift 20 --seed 6");
    let offset = number(&job(&sandbox)["ranks"][7]["clock_offset_ns"]);
    assert!(offset.abs_diff(truth.clock_offsets_ns[7]) < 20_000, "{offset}");
}

#[test]
fn the_straggler_is_named_with_its_cause_and_what_mending_it_saves() {
    for (shape, slow, fault, kind, name) in [
        ("", 5, "--scale gemm*=1.25", "kernel", "gemm_backward"),
        ("--record calls", 2, "--loading 2000000", "host", "load batch"),
        ("--tensor 1 --stages 4 --replicas 1", 1, "--scale gemm_forward=1.6", "kernel", "gemm_forward"),
        ("--tensor 1 --stages 3 --end-spread 25000", 3, "--scale gemm*=1.2", "kernel", "gemm_backward"),
    ] {
        let (sandbox, truth) = simulate(&format!("{shape} --only {slow} {fault}"));
        let (job, saving) = (job(&sandbox), truth.span_ns - simulate(shape).1.span_ns);
        let cause = &job["lateness"]["causes"][0];
        assert_eq!(
            [&job["straggler"], &cause["kind"], &cause["name"]],
            [&json!(slow), &json!(kind), &json!(name)],
            "{shape}"
        );
        let error = number(&job["lateness"]["saving_ns"]).abs_diff(saving) as i64;
        assert!(error < truth.span_ns / 100, "{shape}: {} and not {saving}", job["lateness"]);
    }
}

#[test]
fn what_if_replays_all_ranks_together() {
    let slow = "--only 5 --scale gemm*=1.25";
    for (before, change, after) in [
        ("", "--scale gemm*=0.5", "--scale gemm*=0.5"),
        ("--record calls --drift 300", "--scale gemm*=2", "--record calls --drift 300 --scale gemm*=2"),
        ("", "--scale gemm*=1.25 --rank 5", slow),
        (slow, "--scale gemm*=0.8 --rank 5", ""),
    ] {
        let (sandbox, _) = simulate(before);
        let args: Vec<&str> = ["what-if", "job"].into_iter().chain(change.split(' ')).collect();
        let (predicted, rerun) =
            (number(&analyze(&sandbox, &args)["predicted_ns"]), simulate(after).1.span_ns);
        assert!((predicted - rerun).abs() < rerun / 100, "{change}: {predicted} and not {rerun}");
    }
    let (sandbox, _) = simulate("--steps 2");
    sandbox
        .run(&["analyze", "what-if", "job", "--scale", "*=2", "--rank", "9"])
        .expect(1)
        .says(&["no rank \"9\""]);
}

#[test]
fn diff_counts_no_wait_for_a_slow_rank_against_the_collectives() {
    let (sandbox, _) = simulate("--tensor 1 --stages 3 --replicas 2");
    JobSimulation::with("--tensor 1 --stages 3 --replicas 2 --only 2 --scale gemm*=1.3")
        .write(&sandbox.path("slow"));
    let result: Value =
        serde_json::from_str(&sandbox.run(&["diff", "job", "slow", "-f", "json"]).expect(3).stdout).unwrap();
    assert_eq!(result["new"]["slowest_rank"], "2");
    let slower = rows(&result["kernels"]).iter().filter(|it| it["verdict"] == "slower");
    let names: Vec<&str> = slower.map(|it| it["name"].as_str().unwrap()).collect();
    assert!(names.len() == 2 && names.iter().all(|name| name.starts_with("gemm")), "{names:?}");
}

#[test]
fn the_job_s_path_tiles_its_time_and_runs_through_the_straggler() {
    let (sandbox, truth) = simulate("--stages 1 --replicas 3 --ranks-per-node 2 --only 3 --scale gemm*=1.3");
    let gaps =
        r#"SELECT count(*) FROM job_path a JOIN job_path b ON b.seq = a.seq + 1 WHERE a."end" != b.start"#;
    assert_eq!(sandbox.query(&["job"], gaps), json!([[0]]));
    let total = number(&sandbox.query(&["job"], "SELECT sum(duration) FROM job_path")[0][0]);
    assert!(total.abs_diff(truth.span_ns) < 20_000, "{total} and not {}", truth.span_ns);
    let gemms = "SELECT DISTINCT rank FROM job_path WHERE name LIKE 'gemm%'";
    assert_eq!(sandbox.query(&["job"], gemms), json!([["3"]]));
    let steps =
        "SELECT count(*), sum(duration != compute_ns + transfer_ns + waiting_ns + bubble_ns + idle_ns),
                 min(min(transfer_ns, waiting_ns, idle_ns)) >= 0 FROM rank_steps";
    assert_eq!(sandbox.query(&["job"], steps), json!([[60, 0, 1]]));
}

#[test]
fn a_missing_rank_is_named_and_its_partner_is_not_blamed() {
    for record in ["kernels", "communicators"] {
        let (sandbox, _) = simulate(&format!("--record {record} --only 1 --scale gemm*=1.3"));
        std::fs::remove_file(sandbox.path("job/1.db")).unwrap();
        for question in [&["ranks"][..], &["what-if", "--scale", "gemm*=0.5"]] {
            sandbox
                .ok(&[&["analyze"], question, &["-i", "job"]].concat())
                .says(&["there is no trace of rank 1", "could not be matched"]);
        }
        assert_eq!(job(&sandbox)["straggler"], Value::Null, "{record}");
    }
}

#[test]
fn recorded_sizes_give_the_bus_bandwidth() {
    let (sandbox, _) = simulate("--tensor 4 --stages 1 --replicas 1 --steps 2 --record communicators");
    let sql = r#"SELECT DISTINCT operation, "group", bytes, round(bus_bandwidth_gbps * transfer_ns / bytes, 6) FROM collectives"#;
    assert_eq!(sandbox.query(&["job"], sql), json!([["AllReduce", "[0,1,2,3]", 8 << 20, 1.5]]));
}

#[test]
fn a_dataset_has_each_rank_s_rows_of_the_whole_job() {
    let (sandbox, _) = simulate("--stages 1 --replicas 1 --steps 3 --only 1 --scale gemm*=1.3");
    sandbox.ok(&["convert", "-i", "job", "-f", "parquet", "--dataset", "runs", "--run", "a", "--analysis"]);
    assert_eq!(sandbox.list("runs/collectives/run=a"), ["rank=0", "rank=1"]);
    let Some(python) = needs::python() else { return };
    let script = "import duckdb; print(duckdb.sql(\"SELECT pid FROM 'runs/ranks/*/*/*.parquet' WHERE straggler = 1\").fetchall())";
    assert_eq!(
        crate::sandbox::Run::of(sandbox.command(python).args(["-c", script])).expect(0).stdout,
        "[(1001,)]\n"
    );
}

#[test]
fn in_a_real_job_one_rank_comes_last_to_every_collective() {
    let Some(path) = needs::shared("traces/pytorch/ddp4") else { return };
    let sandbox = Sandbox::new();
    let sql = "SELECT rank, last_arrivals, straggler, clock_offset_ns, caused_wait_ns > 0 AND rank = '0' FROM ranks";
    let expected = json!([["0", 0, 0, 0, 0], ["1", 0, 0, 0, 0], ["2", 0, 0, 0, 0], ["3", 21, 1, 0, 0]]);
    assert_eq!(sandbox.query(&[&path], sql), expected);
}
