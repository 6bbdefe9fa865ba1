//! Runs a program with the agent, and collects the spool of each of its processes.

mod environment;
mod signals;

use std::collections::HashSet;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::OnceLock;
use std::thread;
use std::time::{Duration, Instant};

use rocpd_spool::{Settings, Spool, local_inbox};

use crate::collect::{Collector, Overseer};
use crate::{Ending, Error, Report};
pub use environment::{environment, shell_word};
use signals::Relay;

const POLL_INTERVAL: Duration = Duration::from_millis(5);
/// How long processes that outlive the program get to end, before they are left to a collector of
/// their own. What killed the program has often hit them too.
const GRACE: Duration = Duration::from_millis(300);
/// How long after the program's end an interrupt still counts as meant for the program.
const PATIENCE: Duration = Duration::from_secs(2);

/// How a traced program went.
#[derive(Debug)]
#[non_exhaustive]
pub struct Run {
    /// The program's status.
    pub status: ExitStatus,
    /// One for each process that used the GPU or set a marker, in the order in which they did.
    pub reports: Vec<Result<Report, Error>>,
}

struct Program {
    pid: u32,
    end: OnceLock<(ExitStatus, Instant)>,
    relay: Relay,
}

impl Overseer for Program {
    fn status_of(&self, pid: u32) -> Option<ExitStatus> {
        // A dying process lets go of its spool a moment before it can be waited for.
        let start = Instant::now();
        while pid == self.pid && self.end.get().is_none() && start.elapsed() < PATIENCE {
            thread::sleep(POLL_INTERVAL);
        }
        self.end.get().filter(|_| pid == self.pid).map(|end| end.0)
    }

    fn has_ended(&self) -> bool {
        self.end.get().is_some()
    }

    fn wants_to_leave(&self, is_agent_alive: bool) -> bool {
        let waited = self.end.get().map_or(Duration::ZERO, |end| end.1.elapsed());
        waited > GRACE && is_agent_alive || self.relay.was_signalled_after(PATIENCE, waited)
    }
}

/// Runs `program` under the agent, and returns when it has ended and its databases are complete.
///
/// With `preload`, the agent is in the program from its start, and so sees markers and kernel
/// registrations that come before the first use of the GPU.
///
/// Meanwhile, this process passes on to the program the signals that would end it.
pub fn trace(mut program: Command, settings: &Settings, preload: bool) -> Result<Run, Error> {
    // Before anything is written, so that a limit on file size gives an error.
    let mut relay = Relay::install().map_err(Error::at(Path::new("a pipe")))?;
    let home = tempfile::Builder::new()
        .prefix("rocpd-trace-")
        .tempdir()
        .map_err(Error::at(&std::env::temp_dir()))?;
    let (inbox, closed) = (local_inbox(home.path()), home.path().join("closed"));
    let watch = fs::create_dir(&inbox).and_then(|()| fs::File::open(&inbox)).map_err(Error::at(&inbox))?;
    // Where locks fail, they fail for the agents too, who take that for a launcher.
    let _ = watch.lock();
    let mut settings = settings.clone();
    settings.inbox = Some(home.path().into());
    prepare_directory(&settings)?;
    for name in Settings::VARIABLES {
        program.env_remove(name);
    }
    let variables = environment::extend(&settings, preload, |name| {
        let own = program.get_envs().find(|(own, _)| *own == name);
        own.map_or_else(|| std::env::var_os(name), |(_, value)| value.map(Into::into))
    })?;
    let mut child = (program.envs(variables).spawn())
        .map_err(|cause| Error::Start { program: program.get_program().into(), cause })?;
    relay.pass_to(child.id());
    let program = Program { pid: child.id(), end: OnceLock::new(), relay };
    thread::scope(|scope| {
        let (mut seen, mut collectors) = (HashSet::new(), Vec::new());
        let mut look_in = |inbox: &Path| {
            for spool in new_spools(inbox, &mut seen) {
                collectors.push(scope.spawn(|| collect(spool, &program, &settings)));
            }
        };
        let status = wait(&mut child, &program.relay, || look_in(&inbox));
        program.end.get_or_init(|| (status, Instant::now()));
        // A process that starts from now on finds no inbox, and sees to a collector itself.
        look_in(if fs::rename(&inbox, &closed).is_ok() { &closed } else { &inbox });
        let join = |collector: thread::ScopedJoinHandle<'_, _>| {
            collector.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        Ok(Run { status, reports: collectors.into_iter().map(join).collect() })
    })
}

/// Finds out now, not after a long run, that the databases cannot be written.
fn prepare_directory(settings: &Settings) -> Result<(), Error> {
    let stem = settings.directory.join(&settings.name);
    let is_literal =
        |part: &std::path::Component<'_>| !part.as_os_str().to_string_lossy().contains(['%', '{']);
    let directory: PathBuf = stem.parent().unwrap_or(&stem).components().take_while(is_literal).collect();
    let directory = Path::new(".").join(directory);
    let probe = || fs::create_dir_all(&directory).and_then(|()| tempfile::tempfile_in(&directory));
    if settings.database { probe().map(drop).map_err(Error::at(&settings.directory)) } else { Ok(()) }
}

fn wait(child: &mut Child, relay: &Relay, mut meanwhile: impl FnMut()) -> ExitStatus {
    loop {
        // With `SIGCHLD` ignored there is no status to be had, and an error says that it has ended.
        if let Some(status) = child.try_wait().unwrap_or(Some(ExitStatus::default())) {
            relay.program_has_ended();
            return status;
        }
        meanwhile();
        thread::sleep(POLL_INTERVAL);
    }
}

/// The spools that agents have linked in `inbox` since the last look, the oldest first.
fn new_spools(inbox: &Path, seen: &mut HashSet<std::ffi::OsString>) -> Vec<Spool> {
    let mut links: Vec<_> = fs::read_dir(inbox).into_iter().flatten().flatten().collect();
    links.retain(|link| seen.insert(link.file_name()));
    links.sort_by_key(fs::DirEntry::file_name);
    links.iter().filter_map(|link| fs::read_link(link.path()).ok()).map(|path| Spool::at(&path)).collect()
}

fn collect(spool: Spool, program: &Program, settings: &Settings) -> Result<Report, Error> {
    let report = Collector::open(spool.clone())?.run(program)?;
    if report.ending == Ending::Running {
        let mut shell = Command::new("/bin/sh");
        shell.arg("-c").arg(format!(r#"{} recover --follow "$0" &"#, settings.collector)).arg(spool.path());
        // It must not keep open the pipes on which our caller waits.
        shell.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        shell.status().map_err(Error::at(Path::new("/bin/sh")))?;
    }
    Ok(report)
}
