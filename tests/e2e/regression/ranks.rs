//! Several files on a side: ranks, repeats and helper processes.

use super::program::*;
use crate::sandbox::Sandbox;

const NCCL: &str = "ncclDevKernel_AllReduce";

/// Writes a file for each of `ranks` ranks, which `change` may alter.
fn job(sandbox: &Sandbox, name: &str, ranks: u32, seed: u64, change: impl Fn(u32, Program) -> Program) {
    for rank in 0..ranks {
        let program = Program { rank: Some(rank), steps: 10, ..Program::new(100 * seed + u64::from(rank)) };
        change(rank, program).write(sandbox, &format!("{name}-{rank}.db"));
    }
}

#[test]
fn one_slow_rank_of_many_is_caught_and_named() {
    let sandbox = Sandbox::new();
    job(&sandbox, "base", 12, 1, |_, program| program);
    job(&sandbox, "new", 12, 2, |rank, program| program.scale("gemm", if rank == 7 { 1.15 } else { 1.0 }));
    let result = diff(&sandbox, &[]);
    assert_eq!(failures(&result), ["steady", "step", "gemm"]);
    let new = &result["new"];
    assert_eq!((&new["ranks"], &new["repeats"], &new["slowest_rank"]), (&12.into(), &1.into(), &"7".into()));
}

#[test]
fn the_same_rank_again_is_a_repeat() {
    let sandbox = Sandbox::new();
    for (seed, name) in (1..).zip(["base1", "base2", "new1", "new2", "new3"]) {
        job(&sandbox, name, 2, seed, |rank, program| program.scale("gemm", 1.0 + f64::from(rank)));
    }
    let result = diff(&sandbox, &[]);
    assert_eq!([&result["base"]["repeats"], &result["new"]["repeats"], &result["new"]["ranks"]], [2, 3, 2]);
    assert_eq!(measure(&result, "elapsed")["verdict"], "within_threshold");
}

#[test]
fn waiting_in_a_collective_is_blamed_on_the_rank_that_is_late() {
    // Each rank's collective lasts until the slowest has arrived, and then 100 µs.
    let in_step = |gemms: [f64; 3]| {
        let latest = gemms.into_iter().fold(0.0, f64::max);
        move |rank: u32, program| {
            let own = gemms[rank as usize];
            Program {
                work: vec![Work::new("gemm", own), Work::new(NCCL, latest - own + 100.0)],
                steps: 40,
                ..program
            }
        }
    };
    let sandbox = Sandbox::new();
    job(&sandbox, "base", 3, 1, in_step([600.0; 3]));
    job(&sandbox, "new", 3, 2, in_step([300.0, 600.0, 600.0]));
    assert_eq!(diff(&sandbox, &[])["outcome"], "pass", "a rank that got faster waits longer");

    job(&sandbox, "late", 3, 3, in_step([600.0, 800.0, 600.0]));
    let result = gate(&sandbox, &["diff", "--base", "base*.db", "--new", "late*.db"]);
    assert_eq!(failures(&result), ["steady", "step", "gemm"]);
    assert_eq!(
        (&result["new"]["slowest_rank"], &result["critical_path"][0]["name"]),
        (&"1".into(), &"gemm".into())
    );
}

#[test]
fn workers_without_a_rank_are_one_run_and_their_launcher_is_left_out() {
    let sandbox = Sandbox::new();
    for (seed, side) in [(10, "base"), (20, "new")] {
        for pid in [1, 2] {
            Program { pid, ..Program::new(seed + pid as u64) }.write(&sandbox, &format!("{side}-{pid}.db"));
        }
        Program { pid: 3, steps: 0, ..Program::new(seed) }.write(&sandbox, &format!("{side}-launcher.db"));
    }
    let result = diff(&sandbox, &[]);
    assert_eq!((&result["new"]["ranks"], &result["new"]["repeats"]), (&2.into(), &1.into()));
    assert_has(&result["notes"].to_string(), &["without GPU work are left out: 1 of 3"]);
}
