//! The program's names, help and usage errors.

use super::{with_sample, words};
use crate::sandbox::{ROCPD, Run, Sandbox};

#[test]
fn help_and_version_succeed_and_wrong_usage_exits_2() {
    let sandbox = with_sample();
    assert!(sandbox.ok(&[]).stdout.contains("convert"));
    assert!(sandbox.ok(&["-v"]).stdout.starts_with(concat!("version: ", env!("CARGO_PKG_VERSION"), "\n")));
    for line in [
        "convert -i a.db",
        "convert -f csv",
        "convert -i a.db -f xml",
        "summary -i a.db --domain",
        "summary -i a.db -f parquet -o -",
    ] {
        assert_eq!(sandbox.run(&words(line)).expect(2).stdout, "", "{line}");
    }
}

#[test]
fn inputs_can_be_given_by_position() {
    let sandbox = with_sample();
    for command in ["analyze", "analyze idle", "summary", "info"] {
        let [by_position, by_flag] =
            ["", "-i "].map(|flag| sandbox.ok(&words(&format!("{command} {flag}a.db"))));
        assert_eq!(by_position.stdout, by_flag.stdout);
    }
    sandbox.ok(&words("convert -f csv parquet a.db -d after"));
    sandbox.ok(&words("convert a.db -f csv parquet -d before"));
    assert!(sandbox.list("after").len() > 2 && sandbox.list("after") == sandbox.list("before"));
    sandbox.run(&words("diff a.db")).expect(2);
}

#[test]
fn a_time_that_a_screen_shows_selects_its_row() {
    let sandbox = with_sample();
    let screen = sandbox.ok(&words("analyze critical-path --all a.db")).stdout;
    let row = screen.lines().filter(|line| line.contains(" gemm ")).nth(3).unwrap();
    let times: Vec<&str> = row.split(' ').filter(|word| word.len() > 2 && word.ends_with("ms")).collect();
    let inputs = ["a.db", "--start", times[0], "--end", times[1]];
    assert_eq!(sandbox.query(&inputs, "SELECT count(*) FROM kernels WHERE name LIKE '%gemm%'")[0][0], 1);
}

#[test]
fn top_cuts_and_lengthens_lists() {
    let sandbox = with_sample();
    sandbox.ok(&words("summary a.db --top 2 -f csv -d ."));
    assert_eq!(sandbox.csv("out_kernels_summary.csv").len(), 2);
    assert_eq!(sandbox.ok(&words("analyze critical-path a.db --top 3 -f csv")).stdout.lines().count(), 1 + 3);
    let lines = |top: u32| sandbox.ok(&words(&format!("analyze a.db --top {top}"))).stdout.lines().count();
    assert!(lines(1) < lines(2) && lines(2) < lines(20));
}

#[test]
fn a_name_that_promises_another_format_gets_a_notice() {
    let sandbox = with_sample();
    for line in
        ["analyze a.db -o out.json", "summary a.db -f csv -o out.json", "diff a.db a.db -f md -o out.json"]
    {
        sandbox.ok(&words(line)).says(&["out.json ends in .json, but the output is"]);
    }
    assert!(!sandbox.ok(&words("analyze a.db -f json -o out.json")).stderr.contains("ends in"));
}

#[test]
fn amds_other_names_and_idle_flags_work() {
    let sandbox = with_sample();
    let run = |name, line| Run::of(sandbox.command(name).args(words(line))).expect(0);
    run(env!("CARGO_BIN_EXE_rocpd2csv"), "-i a.db -d . --automerge-limit 4 --export-backend pandas native");
    run(
        env!("CARGO_BIN_EXE_rocpd2summary"),
        "-i a.db -d . -f csv --kernel-rename --agent-index-value absolute",
    );
    assert_eq!(
        (sandbox.csv("out_kernel_trace.csv").len(), sandbox.csv("out_kernels_summary.csv").len()),
        (210, 5)
    );
}

#[test]
fn the_program_needs_nothing_from_its_environment() {
    let sandbox = with_sample();
    Run::of(sandbox.command(ROCPD).env_clear().args(words("convert -i a.db -f csv parquet -d ."))).expect(0);
    assert!(sandbox.path("out_kernels.parquet").exists() && sandbox.path("out_kernel_trace.csv").exists());
}

#[test]
fn completions_and_the_man_page_know_the_flags() {
    let sandbox = Sandbox::new();
    sandbox.write("completions", sandbox.ok(&words("completions bash")).stdout);
    let script = "source completions; COMP_WORDS=(rocpd convert --split-r); COMP_CWORD=2; _rocpd rocpd --split-r convert; echo $COMPREPLY";
    assert_eq!(Run::of(sandbox.command("bash").args(["-c", script])).stdout, "--split-regions\n");
    let page = sandbox.ok(&["man"]).stdout;
    assert!(page.contains(".SH \"ROCPD CONVERT\"") && page.contains(r"\-\-split\-regions"));
}
