//! Runs the programs of `programs/` under `rocpd trace`, and reads their databases with plain SQLite.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{LazyLock, mpsc};
use std::time::{Duration, Instant};

use rocpd_tests::needs;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};
use serde_json::{Value, json};

use crate::sandbox::{ROCPD, Run, Sandbox};

/// The database of a run that names no other.
pub const DB: &str = "t_results.db";
/// Generous, as it only has to turn a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(280);

/// Makes a [`Bed`], or skips the test. `with` names a file that only the ROCm of a fuller setup has.
macro_rules! bed {
    () => {
        match $crate::capture::bed::Bed::new() {
            Some(bed) => bed,
            None => return,
        }
    };
    (with $path:expr) => {
        bed!(with $path, from "7.2-programs")
    };
    (with $path:expr, from $setup:literal) => {
        match $crate::capture::bed::Bed::new().and_then(|bed| bed.having($path, $setup)) {
            Some(bed) => bed,
            None => return,
        }
    };
}
pub(crate) use bed;

fn script(name: &str) -> PathBuf {
    let output = Command::new(needs::repository().join("scripts").join(name)).output().unwrap();
    assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().into()
}

pub struct Bed {
    pub sandbox: Sandbox,
    pub programs: &'static Path,
    variables: Vec<(String, String)>,
}

impl Bed {
    pub fn new() -> Option<Self> {
        static PROGRAMS: LazyLock<PathBuf> = LazyLock::new(|| script("demo-setup"));
        let rocm = ["ROCM_PATH", "ROCPD_TEST_ROCM"].into_iter().find_map(std::env::var_os);
        needs::or_skip(rocm, "ROCm; run scripts/test, or set ROCM_PATH")?;
        let bed = Self { sandbox: Sandbox::new(), programs: &PROGRAMS, variables: Vec::new() };
        Some(bed.with("XDG_CACHE_HOME", PROGRAMS.to_str().unwrap()))
    }

    pub fn rocm(&self) -> PathBuf {
        script("rocm-setup")
    }

    /// The default ROCm has the runtimes alone. Where the fuller `setup` was asked for, the file is required.
    pub fn having(self, path: &str, setup: &str) -> Option<Self> {
        if self.rocm().join(path).exists() {
            return Some(self);
        }
        assert!(std::env::var("ROCPD_TEST_ROCM").as_deref() != Ok(setup), "{path} is missing");
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        let _ = writeln!(std::io::stderr(), "SKIPPED {test}: it needs {path}; set ROCPD_TEST_ROCM={setup}");
        None
    }

    /// The executable of a release of Python, such as `3.12`. What `PATH` has may be a script of pyenv's.
    pub fn python(&self, release: &str) -> Option<String> {
        let run = self
            .run(&format!("PYENV_VERSION={release} python{release} -c 'import sys; print(sys.executable)'"));
        let found = (run.status == Some(0)).then(|| run.stdout.trim().to_owned());
        needs::or_skip(found, &format!("python{release}, on PATH or from pyenv"))
    }

    /// Sets a variable for all that is run from now on.
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// A shell command, in which `rocpd` is the one under test and `on_gpu` runs a test program.
    fn shell(&self, script: &str) -> Command {
        let on_gpu = self.sandbox.path(".bin/on_gpu");
        if !on_gpu.exists() {
            std::fs::create_dir(self.sandbox.path(".bin")).unwrap();
            std::os::unix::fs::symlink(self.programs.join("on_gpu"), on_gpu).unwrap();
            std::os::unix::fs::symlink(ROCPD, self.sandbox.path(".bin/rocpd")).unwrap();
        }
        let path = format!("{}:{}", self.sandbox.path(".bin").display(), std::env::var("PATH").unwrap());
        // Tests that run as a background job inherit an ignored SIGINT.
        let mut command = Command::new("env");
        command.args(["--default-signal", "sh"]);
        command.args(["-c", script]).current_dir(self.sandbox.path("")).env("PATH", path);
        command
            .env("PROGRAMS", self.programs)
            .env("TMPDIR", self.sandbox.path(".bin"))
            .envs(self.variables.iter().cloned());
        command
    }

    pub fn run(&self, script: &str) -> Run {
        Run::of(assert_cmd::Command::from_std(self.shell(script)).timeout(PATIENCE))
    }

    /// Traces a test program, which has to succeed and lose nothing.
    #[track_caller]
    pub fn trace(&self, flags: &str, program: &str) -> (Db, Run) {
        let _ = std::fs::remove_file(self.sandbox.path(DB));
        let run = self.run(&format!("exec rocpd trace -o t {flags} -- on_gpu {program}")).expect(0);
        assert!(!run.stderr.contains("note:"), "{}", run.stderr);
        (self.open(DB), run)
    }

    /// Starts a shell command in a process group of its own.
    pub fn start(&self, script: &str) -> Live {
        let mut command = self.shell(script);
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (stdout, (sender, lines)) = (BufReader::new(child.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || {
            stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Live { child, lines, has_ended: false }
    }

    /// Opens a finished database, which has to be sound.
    #[track_caller]
    pub fn open(&self, name: &str) -> Db {
        let db = self.peek(name);
        assert_eq!(db.rows("PRAGMA integrity_check"), json!([["ok"]]));
        assert_eq!(db.rows("PRAGMA foreign_key_check"), json!([]));
        assert_eq!(db.value("PRAGMA journal_mode"), "delete");
        assert!(!self.sandbox.path(format!("{name}.spool")).exists());
        db
    }

    /// Opens a database that may be growing, once it exists.
    #[track_caller]
    pub fn peek(&self, name: &str) -> Db {
        eventually(|| self.sandbox.path(name).exists());
        Db(Connection::open_with_flags(self.sandbox.path(name), OpenFlags::SQLITE_OPEN_READ_ONLY).unwrap())
    }

    /// The finished databases in a directory.
    pub fn databases(&self, directory: &str) -> Vec<String> {
        self.sandbox.list(directory).into_iter().filter(|name| name.ends_with(".db")).collect()
    }
}

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "it never came to pass");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Signals a process that a test has started, or with a negative id its group.
pub fn signal(pid: i32, signal: i32) {
    assert!(pid.abs() > 1);
    // SAFETY: `kill` takes plain values.
    unsafe { libc::kill(pid, signal) };
}

pub struct Live {
    child: Child,
    pub lines: mpsc::Receiver<String>,
    has_ended: bool,
}

impl Live {
    pub fn pid(&self) -> i32 {
        self.child.id() as i32
    }

    /// Waits until the program prints its process id, which says that it is ready.
    #[track_caller]
    pub fn program(&self) -> i32 {
        self.lines.recv_timeout(PATIENCE).unwrap().parse().unwrap()
    }

    /// Lets a program that waits for the test go on.
    pub fn release(&mut self) {
        let mut stdin = self.child.stdin.take().unwrap();
        let _ = stdin.write_all(b"\n");
    }

    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        // Not `wait`, which would close stdin.
        eventually(|| self.child.try_wait().unwrap().is_some());
        self.has_ended = true;
        self.child.try_wait().unwrap().unwrap()
    }

    /// All of stderr, once every process has closed it.
    pub fn stderr(&mut self) -> String {
        let mut text = String::new();
        self.child.stderr.take().unwrap().read_to_string(&mut text).unwrap();
        text
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        if !self.has_ended {
            signal(-self.pid(), libc::SIGKILL);
            let _ = self.child.wait();
        }
    }
}

pub struct Db(Connection);

impl Db {
    /// Each row is an array of its values.
    #[track_caller]
    pub fn rows(&self, sql: &str) -> Value {
        let mut statement = self.0.prepare(sql).unwrap();
        let width = statement.column_count();
        let cell = |value: ValueRef<'_>| match value {
            ValueRef::Integer(number) => json!(number),
            ValueRef::Real(number) => json!(number),
            ValueRef::Text(text) => json!(str::from_utf8(text).unwrap()),
            _ => Value::Null,
        };
        let (mut rows, mut all) = (statement.query([]).unwrap(), Vec::new());
        while let Some(row) = rows.next().unwrap() {
            all.push((0..width).map(|index| cell(row.get_ref_unwrap(index))).collect::<Value>());
        }
        all.into()
    }

    /// The first column.
    #[track_caller]
    pub fn list(&self, sql: &str) -> Value {
        self.rows(sql).as_array().unwrap().iter().map(|row| row[0].clone()).collect()
    }

    #[track_caller]
    pub fn value(&self, sql: &str) -> Value {
        self.rows(sql)[0][0].clone()
    }

    /// The number of rows `FROM` this.
    #[track_caller]
    pub fn count(&self, from: &str) -> u64 {
        self.value(&format!("SELECT COUNT(*) FROM {from}")).as_u64().unwrap()
    }

    #[track_caller]
    pub fn tag(&self, tag: &str) -> String {
        self.value(&format!("SELECT value FROM rocpd_metadata WHERE tag = '{tag}'")).as_str().unwrap().into()
    }

    #[track_caller]
    pub fn counter(&self, tag: &str) -> u64 {
        self.tag(tag).parse().unwrap()
    }
}
