//! A full disk or a signal leaves earlier outputs whole, and no partial file under a final name.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use super::{with_sample, words};
use crate::sandbox::{ROCPD, Run, Sandbox};

fn contents(sandbox: &Sandbox) -> Vec<(String, Vec<u8>)> {
    let read = |name: String| std::fs::read(sandbox.path("out").join(&name)).map(|bytes| (name, bytes));
    sandbox.list("out").into_iter().filter_map(|name| read(name).ok()).collect()
}

#[test]
fn a_write_that_fails_changes_nothing() {
    let sandbox = with_sample();
    let commands = [
        "convert -f csv",
        "convert -f parquet",
        "convert -f arrow",
        "summary -f parquet",
        "query --format json --query 'SELECT * FROM kernels'",
    ];
    for command in commands {
        let run = |before: &str, after: &str| {
            let script = format!("{before} \"$0\" {command} -i a.db -d out {after}");
            Run::of(sandbox.command("sh").args(["-c", &script, ROCPD]))
        };
        run("", "--end 50%").expect(0);
        let (earlier, names) = (contents(&sandbox), sandbox.list("out"));
        run("ulimit -f 2;", "").expect(1).says(&["cannot write", "out/out"]);
        assert!(contents(&sandbox) == earlier && sandbox.list("out") == names, "{command}");
    }
    let full = Run::of(sandbox.command("sh").args(["-c", "\"$0\" summary -i a.db >/dev/full", ROCPD]));
    full.expect(1).says(&["standard output", "No space left"]);
}

#[test]
fn a_signal_ends_the_command_and_leaves_the_earlier_file() {
    let sandbox = with_sample();
    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n";
    sandbox.write("out/out.csv", "earlier");
    for signal in [Signal::INT, Signal::TERM, Signal::HUP, Signal::KILL] {
        let mut command = Command::new("env");
        command
            .args(["--default-signal", ROCPD])
            .args(words("query -i a.db --format csv -d out --query"))
            .arg(endless);
        let mut child = command.current_dir(sandbox.path("")).stderr(Stdio::null()).spawn().unwrap();
        while sandbox.list("out").len() < 2 {
            assert!(child.try_wait().unwrap().is_none());
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(signal.as_raw()));
        assert_eq!(contents(&sandbox), [("out.csv".to_owned(), b"earlier".to_vec())]);
        // Nothing can clean up after SIGKILL, so its hidden directory stays.
        assert_eq!(sandbox.list("out").len(), if signal == Signal::KILL { 2 } else { 1 });
    }
}
