//! The formats of a comparison, and where they go.

use std::process::{Command, Stdio};

use rocpd_tests::needs;

use super::program::*;
use crate::sandbox::{ROCPD, Run, Sandbox};

const HOSTILE: &str = "</script>|*\"&\u{1b}[2J\n]]>";

fn hostile() -> Sandbox {
    let program = |seed| Program::new(seed).change("gemm", |work| work.name = HOSTILE);
    pair(program(1), program(2).scale(HOSTILE, 1.2))
}

#[test]
fn the_console_shows_one_screen() {
    let sandbox =
        pair(Program::new(1), Program::new(2).scale("gemm", 1.2).change("tiny", |work| work.grid = 8));
    insta::assert_snapshot!(sandbox.run(&DIFF).expect(3).stdout);
}

#[test]
fn a_name_stays_text_in_every_format() {
    let sandbox = hostile();
    let run = sandbox.run(&[&DIFF[..], &["-f", "md", "json", "html", "-d", "out"]].concat()).expect(3);
    assert!(run.stdout.starts_with("Regression") && !run.stdout.contains('\u{1b}'));
    let markdown = sandbox.read("out/diff.md");
    assert!(markdown.starts_with("### Regression") && !markdown.contains(['<', '\u{1b}']));
    let kernels = markdown.split("\n\n").find(|block| block.starts_with("| kernel")).unwrap();
    assert!(kernels.lines().all(|row| row.replace("\\|", "").matches('|').count() == 10), "{kernels}");
    let page = sandbox.read("out/diff.html");
    assert!(page.contains("attention") && !page.contains("</script>|"));
    let json: serde_json::Value = serde_json::from_str(&sandbox.read("out/diff.json")).unwrap();
    assert_eq!((&json["format_version"], &json["kernels"][0]["name"]), (&1.into(), &HOSTILE.into()));
}

#[test]
fn an_xml_parser_finds_a_case_for_each_gated_measure() {
    let Some(python) = needs::python() else { return };
    let sandbox = hostile();
    sandbox.run(&[&DIFF[..], &["-o", "gate.xml"]].concat()).expect(3);
    let script = "import xml.etree.ElementTree as xml
suite = xml.parse('gate.xml').find('testsuite')
print(*map(suite.get, ['tests', 'failures', 'skipped']), *(case[0].tag for case in suite.iter('testcase')))
print(suite[3].get('name'))";
    let printed = Run::of(sandbox.command(python).args(["-c", script])).expect(0).stdout;
    let cases = "6 3 1 skipped failure failure failure system-out system-out";
    assert_eq!(printed, format!("{cases}\n</script>|*\"&\\u{{1b}}[2J\\n]]> [1024/256]\n"));
}

#[test]
fn an_input_is_never_overwritten_and_several_formats_need_files() {
    let sandbox = pair(Program::new(1), Program::new(2));
    sandbox.run(&[&DIFF[..], &["-o", "new.db"]].concat()).expect(1).says(&["new.db is an input"]);
    sandbox.run(&[&DIFF[..], &["-f", "md,json"]].concat()).expect(2).says(&["-d"]);
    assert_eq!(sandbox.list(""), ["base.db", "new.db"]);
}

#[test]
fn a_closed_pipe_does_not_open_the_gate() {
    let (sandbox, (reader, writer)) = (hostile(), std::io::pipe().unwrap());
    drop(reader);
    let mut command = Command::new(ROCPD);
    let output = command
        .args(DIFF)
        .current_dir(sandbox.path(""))
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(3), Vec::new()));
}
