//! Finds a collector for the spool: the launcher if there is one, or else a process of our own.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rocpd_spool::{Settings, Spool, local_inbox, now_ns};

use crate::support::{complain, wait_until};

/// How long a collector may take to start, and how long `exit` waits for it to finish.
const START_LIMIT: Duration = Duration::from_secs(5);
const FINISH_LIMIT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub enum Collector {
    Launcher,
    Started(Instant),
    Missing,
}

impl Collector {
    pub fn find(settings: &Settings, spool: &Spool) -> Self {
        // A launcher keeps its inbox locked, so one that can be locked is that of a killed launcher.
        let is_watched =
            |inbox: &PathBuf| File::open(inbox).is_ok_and(|inbox| inbox.try_lock_shared().is_err());
        let inbox = settings.inbox.as_deref().map(local_inbox).filter(is_watched);
        let link = inbox.map(|inbox| inbox.join(format!("{:020}-{}", now_ns(), std::process::id())));
        if link.is_some_and(|link| std::os::unix::fs::symlink(spool.path(), link).is_ok()) {
            return Self::Launcher;
        }
        // The shell ends at once, so the collector is no child that the program could wait for. It
        // inherits this thread's blocked signals, and so outlives whatever ends the program.
        let script = format!(
            r#"set -- {}; command -v "$1" >/dev/null || exit 127; "$@" recover --follow "$0" &"#,
            settings.collector
        );
        let mut shell = Command::new("/bin/sh");
        shell
            .arg("-c")
            .arg(script)
            .arg(spool.path())
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .process_group(0);
        shell.env_remove("LD_PRELOAD").env_remove("HSA_TOOLS_LIB");
        // A program that reaps every child may have taken the shell's status.
        match shell.spawn().map(|mut shell| shell.wait()) {
            Ok(Ok(status)) if !status.success() => Self::Missing,
            Ok(_) => Self::Started(Instant::now()),
            Err(_) => Self::Missing,
        }
    }

    /// Whether it is, or will soon be, at work.
    pub fn is_expected(self, spool: &Spool) -> bool {
        match self {
            Self::Launcher => spool.has_collector() || !spool.progress().exists(),
            Self::Started(when) => spool.has_collector() || when.elapsed() < START_LIMIT,
            Self::Missing => false,
        }
    }

    /// Without a launcher, the database should be whole when the program has ended.
    pub fn await_database(self, spool: &Spool) {
        if matches!(self, Self::Launcher) {
            return;
        }
        wait_until(FINISH_LIMIT, || !spool.path().exists() || !self.is_expected(spool));
        let database = spool.database();
        if spool.has_collector() {
            complain(&format!("{} is being completed in the background", database.display()));
        } else if spool.path().exists() {
            complain(&format!("to complete the trace, run: rocpd recover {}", database.display()));
        }
    }
}
