//! `rocpd history add`, `list` and `check`.

use rocpd_tests::needs;
use serde_json::Value;

use super::program::*;
use crate::sandbox::{Run, Sandbox};

const RUNS: &str = "rocpd-history/v1/runs";
const CHECK: [&str; 2] = ["history", "check"];

/// Adds run `number` as the commit `c<number>`, with its gemm `factor` times slower. Returns its id.
fn add(sandbox: &Sandbox, number: u64, factor: f64, more: &[&str]) -> String {
    let (file, commit) = (format!("{number}.db"), format!("c{number}"));
    Program::new(number).scale("gemm", factor).write(sandbox, &file);
    let args = [&["history", "add", "-i", &file, "--commit", &commit], more].concat();
    sandbox.ok(&args).stdout.trim().to_owned()
}

fn check(sandbox: &Sandbox, more: &[&str]) -> Value {
    gate(sandbox, &[&CHECK, more].concat())
}

fn commits(sandbox: &Sandbox, more: &[&str]) -> Vec<Value> {
    let listed = sandbox.ok(&[&["history", "list", "-f", "json"], more].concat()).stdout;
    serde_json::from_str::<Vec<Value>>(&listed).unwrap().iter().map(|run| run["commit"].clone()).collect()
}

#[test]
fn noise_passes_a_slowdown_fails_and_a_lasting_shift_is_traced_to_its_run() {
    let sandbox = Sandbox::new();
    let ids: Vec<String> =
        (0..12).map(|run| add(&sandbox, run, if run < 8 { 1.0 } else { 1.15 }, &[])).collect();
    let outcome = |run| check(&sandbox, &["--run", run])["outcome"].clone();
    assert_eq!(["c2", "c3", "c7", "c8"].map(outcome), ["too_few_samples", "pass", "pass", "regression"]);

    let result = check(&sandbox, &[]);
    assert_eq!(failures(&result), ["elapsed", "step", "gemm"]);
    let shift = &measure(&result, "gemm")["levels"][1];
    assert_eq!(result["runs"][shift["first_run"].as_u64().unwrap() as usize]["id"], *ids[8]);
    assert_near(&shift["shift"], 0.15, 0.01);
    assert_has(&sandbox.run(&CHECK).stdout, &["lasting shift", &format!("commit c8 (run {})", ids[8])]);

    assert_eq!(check(&sandbox, &["--since", &ids[8][..7]])["outcome"], "pass");
    sandbox.write("budgets.toml", "threshold = '20%'\n[[kernel]]\nname = 'norm'\nmax = '80us'");
    assert_eq!(failures(&check(&sandbox, &["--budgets", "budgets.toml"])), ["norm"]);
    assert_has(&sandbox.run(&[&CHECK[..], &["-f", "junit"]].concat()).stdout, &[r#"failures="3""#]);
}

#[test]
fn a_run_is_held_against_those_of_its_labels_and_branch() {
    let sandbox = Sandbox::new();
    for run in 0..8 {
        let (gpu, factor) = if run % 2 == 0 { ("gpu=fast", 1.0) } else { ("gpu=slow", 2.0) };
        add(&sandbox, run, factor, &["--branch", "main", "--label", gpu, "--label", &format!("build={run}")]);
    }
    let result = check(&sandbox, &[]);
    assert_eq!((&result["outcome"], result["runs"].as_array().unwrap().len()), (&"pass".into(), 4));

    add(&sandbox, 8, 1.5, &["--branch", "feature", "--label", "gpu=fast"]);
    assert_eq!(check(&sandbox, &[])["outcome"], "regression", "a new branch is held against main");
    assert_eq!(check(&sandbox, &["--against", "feature"])["outcome"], "too_few_samples");
    assert_eq!(check(&sandbox, &["--branch", "main", "--label", "gpu=fast"])["outcome"], "pass");
    assert_eq!(commits(&sandbox, &["--branch", "main", "--label", "gpu=fast", "--last", "2"]), ["c4", "c6"]);
}

#[test]
fn adding_a_run_again_changes_nothing() {
    let sandbox = Sandbox::new();
    let file = sandbox.path(format!("{RUNS}/{}.parquet", add(&sandbox, 1, 1.0, &[])));
    let before = std::fs::read(&file).unwrap();
    std::fs::rename(sandbox.path("1.db"), sandbox.path("moved.db")).unwrap();
    sandbox.ok(&["history", "add", "-i", "moved.db", "--commit", "c1"]).says(&["already"]);
    assert_eq!((sandbox.list(RUNS).len(), std::fs::read(&file).unwrap()), (1, before));
}

#[test]
fn jobs_add_at_once_and_runs_take_the_order_of_their_times() {
    let sandbox = Sandbox::new();
    Program::new(1).write(&sandbox, "a.db");
    std::thread::scope(|scope| {
        for job in 0..12 {
            let (sandbox, commit, time) = (&sandbox, format!("c{}", job / 2), (100 - job / 2).to_string());
            scope.spawn(move || {
                sandbox.ok(&["history", "add", "-i", "a.db", "--commit", &commit, "--time", &time])
            });
        }
    });
    assert_eq!(commits(&sandbox, &[]), ["c5", "c4", "c3", "c2", "c1", "c0"]);
    assert_eq!(sandbox.list("rocpd-history/v1"), ["runs"]);
}

#[test]
fn duckdb_reads_the_folder() {
    let Some(python) = needs::python() else { return };
    let sandbox = Sandbox::new();
    add(&sandbox, 1, 1.0, &["--label", "gpu=mi300x", "--time", "2026-03-01T12:00:00Z"]);
    add(&sandbox, 2, 2.0, &["--branch", "main", "--time", "2026-03-02T12:00:00Z"]);
    let sql = "SELECT epoch(time)::INT, commit, branch, labels->>'gpu', launch, round(value_ns / 1e4)::INT, count \
               FROM 'rocpd-history/**/*.parquet' WHERE metric = 'kernel' AND name = 'gemm' ORDER BY time";
    let script = "import duckdb, sys; print(*duckdb.sql(sys.argv[1]).fetchall(), sep='\\n')";
    assert_eq!(
        Run::of(sandbox.command(python).args(["-c", script, sql])).expect(0).stdout,
        "(1772366400, 'c1', None, 'mi300x', '1024/256', 60, 1.0)\n\
         (1772452800, 'c2', 'main', None, '1024/256', 120, 1.0)\n"
    );
}

#[test]
fn trouble_with_the_folder_is_named() {
    let sandbox = Sandbox::new();
    sandbox.run(&CHECK).expect(1).says(&["rocpd-history holds no history"]);
    add(&sandbox, 1, 1.0, &[]);
    sandbox
        .run(&[&CHECK[..], &["--branch", "mian"]].concat())
        .expect(1)
        .says(&["no run on the branch \"mian\""]);
    sandbox.run(&["history", "add", "-i", "1.db", "--label", "gpu"]).expect(2).says(&["KEY=VALUE"]);
    sandbox
        .run(&["history", "add", "-i", "1.db", "--history", "1.db"])
        .expect(1)
        .says(&["cannot write 1.db"]);

    sandbox.write(&format!("{RUNS}/cut.parquet"), "PAR1");
    sandbox.run(&["history", "list"]).expect(1).says(&["cut.parquet", "remove it"]);
    add(&sandbox, 2, 1.0, &[]);
    sandbox.write("rocpd-history/v2/runs/x.parquet", "");
    sandbox.run(&CHECK).expect(1).says(&["newer layout"]);
}

#[test]
fn a_branch_answers_only_for_what_it_adds_to_the_head_of_its_base() {
    for slow_runs in [1, 3] {
        let sandbox = Sandbox::new();
        for run in 0..6 + slow_runs {
            add(&sandbox, run, if run < 6 { 1.0 } else { 1.2 }, &["--branch", "main"]);
        }
        assert_eq!(check(&sandbox, &[])["outcome"], "regression");
        for (run, factor, outcome) in [(20, 1.2, "pass"), (21, 1.0, "pass"), (22, 1.5, "regression")] {
            add(&sandbox, run, factor, &["--branch", &format!("topic{run}")]);
            assert_eq!(check(&sandbox, &["--against", "main"])["outcome"], outcome, "{slow_runs}, {factor}");
        }
    }
}

#[test]
fn a_kernel_without_a_past_is_new_and_an_interval_around_the_threshold_is_unclear() {
    let sandbox = Sandbox::new();
    for (run, factor) in (0..).zip([0.99, 1.01, 1.0, 0.99, 1.01, 1.0]) {
        add(&sandbox, run, factor, &[]);
    }
    let mut program = Program::new(9).scale("gemm", 1.04);
    program.work.push(Work { queue: 2, ..Work::new("dropout", 100.0) });
    program.write(&sandbox, "new.db");
    sandbox.ok(&["history", "add", "-i", "new.db"]);
    let result = check(&sandbox, &[]);
    assert_eq!(["dropout", "gemm"].map(|name| &measure(&result, name)["verdict"]), ["new", "unclear"]);
    let screen = sandbox.ok(&CHECK).stdout;
    let line = screen.lines().find(|line| line.starts_with("dropout")).unwrap();
    assert!(line.trim_end().ends_with("new") && !line.contains('%'), "{line}");
}
