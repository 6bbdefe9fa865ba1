//! A full disk or a signal leaves earlier outputs whole, and nothing partial under a final name.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use super::database::{Database, ranks};
use crate::sandbox::{ROCPD, Run, Sandbox};

const INPUTS: &str = "ranks/*/results.db";
const RANKS: usize = 24;

fn visible(sandbox: &Sandbox, directory: &str) -> Vec<String> {
    sandbox.list(directory).into_iter().filter(|name| !name.starts_with('.')).collect()
}

/// Sends `signal` as soon as `is_due`, and tells whether that is what ended the command.
fn interrupt(sandbox: &Sandbox, args: &[&str], signal: Signal, is_due: impl Fn() -> bool) -> bool {
    let mut child =
        Command::new(ROCPD).args(args).current_dir(sandbox.path("")).stderr(Stdio::null()).spawn().unwrap();
    while !is_due() {
        if child.try_wait().unwrap().is_some() {
            return false;
        }
        std::thread::sleep(std::time::Duration::from_micros(200));
    }
    kill_process(Pid::from_child(&child), signal).unwrap();
    child.wait().unwrap().signal() == Some(signal.as_raw())
}

/// A limit on the size of files makes writes fail as a full disk does, and needs no privileges.
fn without_room(sandbox: &Sandbox, blocks: u32, args: &[&str]) -> Run {
    let script = format!(r#"ulimit -f {blocks} && exec "$0" "$@""#);
    Run::of(sandbox.command("sh").args(["-c", &script, ROCPD]).args(args))
}

#[test]
fn a_full_disk_leaves_the_earlier_database() {
    let sandbox = Sandbox::new();
    ranks(&sandbox, 3);
    sandbox.write("out/job.db", "earlier");
    for (command, blocks) in [("merge", 0), ("merge", 500), ("migrate", 300), ("slice", 100)] {
        let args = [command, "-i", INPUTS, "-o", "job", "-d", "out"];
        without_room(&sandbox, blocks, &args).expect(1).says(&["cannot write", "job.db"]);
        assert_eq!(
            (sandbox.list("out"), sandbox.read("out/job.db")),
            (vec!["job.db".into()], "earlier".into())
        );
    }
}

#[test]
fn a_full_disk_leaves_the_earlier_package_and_moves_nothing() {
    let sandbox = Sandbox::new();
    ranks(&sandbox, 3);
    sandbox.ok(&["package", "-i", "ranks/0", "-c", "-d", "job"]);
    let earlier = (sandbox.list("job.rpdb"), sandbox.read("job.rpdb/index.yaml"));
    for (how, blocks) in [("-c", 0), ("--copy", 100)] {
        without_room(&sandbox, blocks, &["package", "-i", INPUTS, how, "-d", "job"])
            .expect(1)
            .says(&["cannot write"]);
        assert_eq!((sandbox.list("job.rpdb"), sandbox.read("job.rpdb/index.yaml")), earlier);
        assert!(sandbox.path("ranks/1/results.db").exists() && sandbox.path("ranks/2/results.db").exists());
    }
}

#[test]
fn a_signal_leaves_the_earlier_database() {
    let sandbox = Sandbox::new();
    ranks(&sandbox, RANKS);
    // SIGTERM stands in for Ctrl-C, which a test that runs in the background would inherit as ignored.
    for (command, signal) in [("merge", Signal::TERM), ("migrate", Signal::KILL), ("slice", Signal::KILL)] {
        let target = format!("{command}/job.db");
        let is_writing = || {
            let staged = |home: &String| fs::metadata(sandbox.path(format!("{command}/{home}/job.db")));
            sandbox.list(command).iter().flat_map(staged).any(|file| file.len() > 0)
        };
        // On a busy machine the signal may come too late, and then the new file has to be whole.
        let was_cut_short = (0..10).any(|_| {
            sandbox.write(&target, "earlier");
            let was_ended =
                interrupt(&sandbox, &[command, "-i", INPUTS, "-o", "job", "-d", command], signal, is_writing);
            let is_earlier = fs::read(sandbox.path(&target)).unwrap() == b"earlier";
            assert!(is_earlier || Database::open(sandbox.path(&target)).count("kernels") == RANKS as i64);
            was_ended && is_earlier
        });
        assert!(was_cut_short, "{command} was never caught writing");
        let left = if signal == Signal::KILL { visible(&sandbox, command) } else { sandbox.list(command) };
        assert_eq!(left, ["job.db"]);
    }
}

#[test]
fn a_move_that_is_killed_at_any_stage_loses_nothing() {
    let stages: [fn(&Sandbox) -> bool; 3] = [
        |sandbox| !sandbox.list("job.rpdb").is_empty(),
        |sandbox| !visible(sandbox, "job.rpdb").is_empty(),
        |sandbox| sandbox.list("ranks/0").is_empty(),
    ];
    for has_begun in stages {
        let sandbox = Sandbox::new();
        ranks(&sandbox, RANKS);
        let args = ["package", "-i", INPUTS, "-c", "-d", "job"];
        interrupt(&sandbox, &args, Signal::KILL, || has_begun(&sandbox));
        if (0..RANKS).any(|rank| sandbox.path(format!("ranks/{rank}/results.db")).exists()) {
            sandbox.ok(&args);
        }
        assert_eq!(visible(&sandbox, "job.rpdb").len(), RANKS + 1);
        assert_eq!(sandbox.query(&["job.rpdb"], "SELECT COUNT(DISTINCT guid) FROM kernels")[0][0], RANKS);
    }
}
