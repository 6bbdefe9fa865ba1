//! Ranks, matched by their collectives.

use rocpd_analysis::{RankProfile, Ranks, rank_profiles};
use rocpd_query::Trace;
use rocpd_tests::{Kernel, TraceBuilder, TraceOptions};
use serde_json::Value;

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
fn a_drifting_clock_and_a_missing_collective_are_reported() {
    let sandbox = Sandbox::new();
    write_rank(&sandbox, 0, 11, |_| 890, |_| 0);
    write_rank(&sandbox, 1, 10, |_| 890, |step| 50 * step);
    sandbox.ok(&["analyze", "ranks", "-i", "job"]).says(&["between 10 and 11 collectives", "clocks drift"]);
    let table = analyze(&sandbox, &["ranks", "-i", "job"]);
    // The offset runs from 0 to 450, give or take a collective's length.
    assert_eq!(
        [column(&table, "clock_offset_ns")[1], column(&table, "clock_error_ns")[1]],
        [200_000, 240_000]
    );
    sandbox
        .ok(&["analyze", "ranks", "-i", "job/0.db", "--step", "stop"])
        .says(&["fewer than two ranks", "\"stop\""]);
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
    assert!(
        sandbox
            .ok(&["analyze", "-i", "job"])
            .stdout
            .contains("rank 2, on node2, the longest of 3 recordings")
    );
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
