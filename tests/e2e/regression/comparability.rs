//! Runs that cannot be compared get no verdict, and `--require-verdict` makes that fail.

use super::program::*;
use crate::sandbox::Sandbox;

const LOSS: &str = "INSERT INTO rocpd_metadata{u} (tag, value) VALUES ('capture_lost_overrun', '7')";

fn required<'a>(command: &[&'a str]) -> Vec<&'a str> {
    [command, &["--require-verdict"]].concat()
}

fn job(sandbox: &Sandbox, name: &str, ranks: &[u32]) {
    for &rank in ranks {
        let program = Program { rank: Some(rank), steps: 8, ..Program::new(rank.into()) };
        program.scale("gemm", if rank == 2 { 1.5 } else { 1.0 }).write(sandbox, &format!("{name}-{rank}.db"));
    }
}

#[test]
fn a_missing_rank_is_named_first_and_nothing_is_judged() {
    let sandbox = Sandbox::new();
    job(&sandbox, "base", &[0, 1, 2]);
    job(&sandbox, "new", &[0, 1]);
    let result = diff(&sandbox, &[]);
    assert_eq!([&result["outcome"], &measure(&result, "gemm")["verdict"]], ["not_comparable"; 2]);
    let screen = sandbox.run(&required(&DIFF)).expect(1).stdout;
    assert!(screen.starts_with("No verdict, not comparable: the new run lacks rank 2\n"), "{screen}");
    let reversed = gate(&sandbox, &["diff", "--base", "new*.db", "--new", "base*.db"]);
    assert_eq!(reversed["obstacles"][0], "the base run lacks rank 2");

    job(&sandbox, "new", &[3]);
    assert_eq!(diff(&sandbox, &[])["outcome"], "not_comparable", "as many ranks, but other ones");
}

#[test]
fn lost_records_are_neither_a_pass_nor_a_regression() {
    for file in ["base.db", "new.db"] {
        let sandbox = pair(Program::new(1), Program::new(2).scale("gemm", 2.0));
        edit(&sandbox, file, LOSS);
        let result = diff(&sandbox, &[]);
        assert_eq!((&result["outcome"], failures(&result).len()), (&"not_comparable".into(), 0));
        assert_has(&result["obstacles"].to_string(), &[file, "lost 7 records"]);
    }
}

#[test]
fn a_late_timestamp_in_the_base_is_no_gain() {
    let sandbox = pair(Program::new(1), Program::new(2));
    edit(
        &sandbox,
        "base.db",
        r#"UPDATE rocpd_kernel_dispatch{u} SET "end" = "end" + 1600000000 WHERE id = 23"#,
    );
    let result = diff(&sandbox, &[]);
    for name in ["steady", "step", "norm"] {
        assert_eq!(measure(&result, name)["verdict"], "within_threshold", "{name}");
    }
    assert_has(&result["notes"].to_string(), &["norm (dispatch 23"]);
}

#[test]
fn a_verdict_can_be_required() {
    let short = |seed| Program { steps: 4, ..Program::new(seed) };
    pair(short(1), short(2)).run(&required(&DIFF)).expect(1).says(&["no verdict"]);
    pair(Program::new(1), Program::new(2)).ok(&required(&DIFF));
    pair(Program::new(1), Program::new(2).scale("gemm", 2.0)).run(&required(&DIFF)).expect(3);
}

#[test]
fn a_history_neither_judges_such_runs_nor_judges_by_them() {
    let sandbox = Sandbox::new();
    let check = || gate(&sandbox, &["history", "check"]);
    let add = |files: &str, commit: &str| sandbox.ok(&["history", "add", "-i", files, "--commit", commit]);
    job(&sandbox, "whole", &[0, 2]);
    for commit in ["a", "b", "c"] {
        add("whole*.db", commit);
    }
    sandbox.run(&required(&["history", "check"])).expect(1);
    add("whole-0.db", "lost a rank");
    assert_eq!(check()["obstacles"][0], "the number of ranks went from 2 to 1");

    job(&sandbox, "torn", &[0, 1]);
    edit(&sandbox, "torn-1.db", LOSS);
    add("torn*.db", "lost records").says(&["lost 7 records"]);
    assert_eq!(check()["outcome"], "not_comparable");

    add("whole*.db", "d");
    let result = check();
    assert_eq!(result["outcome"], "pass");
    let values = measure(&result, "step")["values_ns"].as_array().unwrap();
    assert_eq!(
        values.iter().map(|it| it.is_null()).collect::<Vec<_>>(),
        [false, false, false, true, true, false]
    );
}
