//! Ranks, matched by their collectives.

use rocpd_analysis::{RankProfile, Ranks, rank_profiles};
use rocpd_query::Trace;
use rocpd_tests::{Kernel, TraceBuilder, TraceOptions};
use serde_json::{Value, json};

use super::timeline::*;
use crate::sandbox::Sandbox;

/// Steps of 1,000 µs: compute for as long as given, then a collective that ends at 900 on every rank.
fn write_rank(
    sandbox: &Sandbox,
    rank: u32,
    steps: i64,
    compute: impl Fn(i64) -> i64,
    clock: impl Fn(i64) -> i64,
) {
    let options = TraceOptions { rank: Some(rank), host: format!("node{rank}"), ..TraceOptions::default() };
    let mut trace = TraceBuilder::create(&sandbox.path(format!("job/{rank}.db")), options);
    for step in 0..steps {
        let at = 1000 * step + clock(step);
        trace.range("step", span(at..at + 1000));
        trace.kernel(Kernel::new("gemm", span(at..at + compute(step))));
        trace.kernel(Kernel::new(
            "ncclDevKernel_Generic(ncclDevKernelArgs*)",
            span(at + compute(step)..at + 900),
        ));
    }
    trace.finish();
}

fn column(table: &Value, name: &str) -> Vec<i64> {
    rows(table).iter().map(|row| number(&row[name])).collect()
}

#[test]
fn the_rank_that_the_others_wait_for_is_named_whatever_its_clock_says() {
    let sandbox = Sandbox::new();
    for (rank, compute, clock) in [(0, 500, 0), (2, 800, -300_000), (10, 600, 7_000_000)] {
        write_rank(&sandbox, rank, 10, |_| compute, |_| clock);
    }
    let table = analyze(&sandbox, &["ranks", "-i", "job"]);
    assert_eq!(column(&table, "straggler"), [0, 1, 0]);
    assert_eq!(column(&table, "step_ns"), [1_000_000; 3]);
    assert_eq!(column(&table, "busy_ns"), [9_000_000; 3]);
    assert_eq!(column(&table, "collective_ns"), [4_000_000, 1_000_000, 3_000_000]);
    assert_eq!(column(&table, "waiting_ns"), [3_000_000, 0, 2_000_000]);
    assert_eq!(column(&table, "caused_wait_ns"), [0, 2_500_000, 0]);
    let screen = sandbox.ok(&["analyze", "ranks", "-i", "job"]).stdout;
    assert!(
        screen.contains("The others wait for rank 2 (node2, GPU 0): it came last to 10 of 10"),
        "{screen}"
    );
}

#[test]
fn two_nodes_5_ms_apart_get_that_offset_and_a_bound() {
    let sandbox = Sandbox::new();
    // Each comes last in turn, with a transfer of 20 and of 30.
    write_rank(&sandbox, 0, 10, |step| [880, 500][step as usize % 2], |_| 0);
    write_rank(&sandbox, 1, 10, |step| [500, 870][step as usize % 2], |_| 5_000);
    let table = analyze(&sandbox, &["ranks", "-i", "job"]);
    assert_eq!(column(&table, "clock_offset_ns"), [0, 5_000_000]);
    assert_eq!(column(&table, "clock_error_ns"), [0, 30_000]);
    assert_eq!(column(&table, "straggler"), [0, 0]);
}

#[test]
fn a_drifting_clock_is_followed_and_a_missing_collective_is_counted() {
    let sandbox = Sandbox::new();
    write_rank(&sandbox, 0, 11, |_| 800, |_| 0);
    write_rank(&sandbox, 1, 10, |_| 800, |step| 700 + 5 * step);
    sandbox
        .ok(&["analyze", "ranks", "-i", "job"])
        .says(&["1 of 21 collective kernels, on rank 0, could not be matched"]);
    let table = analyze(&sandbox, &["ranks", "-i", "job"]);
    assert!(column(&table, "clock_offset_ns")[1].abs_diff(700_000) < 10, "{table}");
    // It gains 5 µs in every 1,005 of its own.
    assert_eq!(column(&table, "clock_drift_ppb"), [0, 4_975_124]);
    assert_eq!(column(&table, "unmatched"), [1, 0]);
    sandbox
        .ok(&["analyze", "ranks", "-i", "job/0.db", "--step", "stop"])
        .says(&["fewer than two ranks", "\"stop\""]);
}

/// Ranks of one node, which in each of six steps compute and then run `collective` for the given times.
fn write_node(sandbox: &Sandbox, collective: &str, ranks: &[std::ops::Range<i64>]) {
    for (rank, run) in (0..).zip(ranks) {
        let options = TraceOptions { rank: Some(rank), ..TraceOptions::default() };
        let mut trace = TraceBuilder::create(&sandbox.path(format!("job/{rank}.db")), options);
        for at in (0..6).map(|step| 2000 * step) {
            trace.range("step", span(at..at + run.end));
            trace.kernel(Kernel::new("gemm", span(at..at + run.start)));
            trace.kernel(Kernel::new(collective, span(at + run.start..at + run.end)));
        }
        trace.finish();
    }
}

#[test]
fn a_server_s_own_all_reduce_is_known_or_can_be_named() {
    for (name, flags) in [
        ("void quickreduce::allreduce_prototype_twoshot<half>(half const*)", &[][..]),
        ("void mine::exchange<half>(half*)", &["--collective", "*exchange*"]),
    ] {
        let sandbox = Sandbox::new();
        write_node(&sandbox, name, &[500..900, 800..900, 500..900]);
        assert_eq!(
            column(&analyze(&sandbox, &[&["ranks", "-i", "job"], flags].concat()), "straggler"),
            [0, 1, 0]
        );
        let overview = analyze(&sandbox, &[&["-i", "job"], flags].concat());
        assert_eq!(overview["job"]["lateness"]["causes"][0]["name"], "gemm");
        assert_ne!(overview["recordings"][0]["collective_overlap"]["busy_ns"], 0);
    }
}

#[test]
fn a_rank_that_ends_late_did_not_come_late() {
    let sandbox = Sandbox::new();
    write_node(&sandbox, "ncclDevKernel_Generic", &[500..600, 500..600, 500..1100]);
    let table = analyze(&sandbox, &["ranks", "-i", "job"]);
    assert_eq!(column(&table, "late_end_ns"), [0, 0, 6 * 500_000]);
    for name in ["straggler", "last_arrivals", "waiting_ns", "clock_offset_ns", "unmatched"] {
        assert_eq!(column(&table, name), [0; 3], "{name}");
    }
    assert!(sandbox.ok(&["analyze", "-i", "job"]).stdout.contains("Collectives end late on rank 2"));
}

#[test]
fn each_gpu_of_one_process_is_a_rank() {
    let sandbox = Sandbox::new();
    let mut trace =
        TraceBuilder::create(&sandbox.path("a.db"), TraceOptions { gpus: 2, ..TraceOptions::default() });
    for at in (0..5).map(|step| 1000 * step) {
        trace.range("step", span(at..at + 1000));
        for (agent, arrival) in [(1, at + 500), (2, at + 800)] {
            trace.kernel(Kernel { agent, ..Kernel::new("gemm", span(at..arrival)).on(agent, agent) });
            trace.kernel(Kernel {
                agent,
                ..Kernel::new("ncclDevKernel_AllGather", span(arrival..at + 900)).on(agent, agent)
            });
        }
    }
    trace.finish();
    let sql =
        r#"SELECT rank, gpu, "group", operation, sum(wait_ns), sum(transfer_ns) FROM collectives GROUP BY 1"#;
    let expected = json!([
        ["0", 0, "[0,1]", "AllGather", 1_500_000, 500_000],
        ["1", 1, "[0,1]", "AllGather", 0, 500_000]
    ]);
    assert_eq!(sandbox.query(&["a.db"], sql), expected);
    assert_eq!(analyze(&sandbox, &["-i", "a.db"])["job"]["straggler"], 1);
}

#[test]
fn profiles_made_apart_and_sent_as_json_give_the_same_answer() {
    let sandbox = Sandbox::new();
    (0..3).for_each(|rank| write_rank(&sandbox, rank, 4, |step| 500 + 40 * step * i64::from(rank), |_| 0));
    let profile = |rank| {
        let profiles =
            rank_profiles(&Trace::open([sandbox.path(format!("job/{rank}.db"))]).unwrap(), None).unwrap();
        serde_json::from_str::<RankProfile>(&serde_json::to_string(&profiles[0]).unwrap()).unwrap()
    };
    let together = rocpd_analysis::ranks(&Trace::open([sandbox.path("job")]).unwrap(), None).unwrap();
    assert_eq!(together.straggler, Some(2));
    assert_eq!(Ranks::of([2, 0, 1].map(profile).into()), together);
}

#[test]
fn the_other_commands_take_many_ranks_too() {
    let sandbox = Sandbox::new();
    (0..3).for_each(|rank| {
        write_rank(&sandbox, rank, 2 + i64::from(rank), |_| 500, |_| 50_000 * i64::from(rank))
    });
    assert_eq!(analyze(&sandbox, &["what-if", "-i", "job", "--scale", "gemm=1"])["measured_ns"], 4_000_000);
    assert_eq!(analyze(&sandbox, &["critical-path", "-i", "job"])[0]["duration"], 9 * 500_000);
    assert_eq!(
        sandbox.query(&["job"], "SELECT count(DISTINCT guid) FROM critical_path WHERE seq = 0")[0][0],
        3
    );
    assert!(sandbox.ok(&["analyze", "-i", "job"]).stdout.contains("A job of 3 ranks on 3 nodes"));
}

#[test]
fn a_table_of_many_ranks_is_each_rank_s_in_turn() {
    const PATH: &str = "SELECT guid, seq, kind, start, duration FROM critical_path";
    let sandbox = Sandbox::new();
    let ranks = 0..35;
    ranks.clone().for_each(|rank| write_rank(&sandbox, rank, 2, |step| 100 + step + i64::from(rank), |_| 0));
    let mut apart: Vec<_> = ranks.map(|rank| sandbox.query(&[&format!("job/{rank}.db")], PATH)).collect();
    apart.sort_by_key(|rows| rows[0][0].to_string());
    assert_eq!(sandbox.query(&["job"], PATH), apart.iter().flat_map(rows).cloned().collect::<Value>());
}
