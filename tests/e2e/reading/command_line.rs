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
