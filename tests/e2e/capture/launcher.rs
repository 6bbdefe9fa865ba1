//! What `rocpd trace` does around the program. These need no ROCm.

use crate::sandbox::{ROCPD, Run, Sandbox};

fn shell(sandbox: &Sandbox, script: &str) -> Run {
    Run::of(sandbox.command("sh").args(["-c", script, ROCPD]).env("XDG_CACHE_HOME", sandbox.path(".cache")))
}

#[test]
fn a_program_that_never_loads_the_agent_gets_a_warning_and_no_file() {
    let sandbox = Sandbox::new();
    let run = shell(&sandbox, r#"echo in | "$0" trace sh -c 'cat; exit 7'"#).expect(7);
    assert_eq!(
        run.says(&["nothing was traced", "did not use the GPU", "cleaned environment"]).stdout,
        "in\n"
    );
    assert_eq!(sandbox.list(""), [".cache"]);
}

#[test]
fn the_programs_preloads_tools_and_signal_settings_are_kept() {
    let sandbox = Sandbox::new();
    let show =
        "sh -c 'echo $LD_PRELOAD; echo $HSA_TOOLS_LIB; exec grep -E \"^Sig(Ign|Blk)\" /proc/self/status'";
    let setup = "export LD_PRELOAD=libm.so.6 HSA_TOOLS_LIB=other.so; trap '' HUP PIPE";
    let [plain, traced] = ["", r#""$0" trace --"#]
        .map(|launcher| shell(&sandbox, &format!("{setup}; {launcher} {show}")).stdout);
    let agent = regex::Regex::new(r"[: ]/\S+/librocpd_agent.so").unwrap();
    assert_eq!(agent.find_iter(&traced).count(), 2);
    assert_eq!(agent.replace_all(&traced, ""), plain);
}

#[test]
fn mistakes_are_refused_before_the_program_runs() {
    let sandbox = Sandbox::new();
    let refused = |flags: &str, status, words: &[&str]| {
        shell(&sandbox, &format!(r#"touch file; "$0" trace {flags} -- touch ran"#))
            .expect(status)
            .says(words);
        assert!(!sandbox.path("ran").exists());
    };
    refused("--pmc SQ_WAVES", 2, &["rocprofv3"]);
    refused("--kernel-include-regex '('", 2, &["--kernel-include-regex"]);
    refused("--delay soon", 2, &["200ms"]);
    refused("-d file/below", 1, &["file/below"]);
    shell(&sandbox, r#"ROCPD_TRACE_PAUSED=maybe "$0" trace true"#)
        .expect(2)
        .says(&["ROCPD_TRACE_PAUSED", "0 or 1"]);
    shell(&sandbox, r#""$0" trace ./missing"#).expect(127).says(&["cannot run ./missing"]);
    shell(&sandbox, r#""$0" trace"#).expect(2);
}

#[test]
fn printed_variables_survive_the_shell() {
    let script = r#"eval "$("$0" trace --print-env -o "it's \$(x)")"; printf %s "$ROCPD_TRACE_NAME"; test -f "$HSA_TOOLS_LIB""#;
    assert_eq!(shell(&Sandbox::new(), script).expect(0).stdout, "it's $(x)");
}

#[test]
fn the_agent_exports_only_its_entry_points() {
    let (sandbox, Some(nm)) = (Sandbox::new(), rocpd_tests::needs::program("nm")) else { return };
    sandbox.ok(&["trace", "--export-agent", "."]);
    let symbols =
        Run::of(sandbox.command(nm).args(["-Dj", "--defined-only", "librocpd_agent.so"])).expect(0).stdout;
    let is_entry = regex::Regex::new(
        "^(OnLoad|OnUnload|_exit|__gmon_start__|HSA_AMD_TOOL_PRIORITY|rocpd_.*|roctx.*|rocprofiler_register_.*)$",
    )
    .unwrap();
    assert!(symbols.lines().all(|symbol| is_entry.is_match(symbol)), "{symbols}");
    let header = sandbox.read("rocpd.h");
    let declared: Vec<&str> =
        symbols.lines().filter(|symbol| header.contains(&format!(" {symbol}("))).collect();
    assert_eq!(declared.len(), 7, "{declared:?}");
}
