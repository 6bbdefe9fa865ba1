//! Runs `rocpd` in a scratch directory and reads what it wrote.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use assert_cmd::Command;
use rocpd_tests::{TraceBuilder, TraceOptions};
use serde_json::Value;
use tempfile::TempDir;

pub const ROCPD: &str = env!("CARGO_BIN_EXE_rocpd");

/// Generous, as it only has to turn a hang into a failure.
const TIMEOUT: Duration = Duration::from_secs(300);

pub struct Sandbox {
    directory: TempDir,
}

#[derive(Debug)]
pub struct Run {
    /// `None` if a signal ended the process.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub type CsvRow = BTreeMap<String, String>;

impl Sandbox {
    pub fn new() -> Self {
        Self { directory: tempfile::tempdir().unwrap() }
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.directory.path().join(name)
    }

    /// Starts a trace of one process, at the newest schema version.
    pub fn trace(&self, name: &str) -> TraceBuilder {
        TraceBuilder::create(&self.path(name), TraceOptions::default())
    }

    /// Any program, set to run here and free of the variables that change rocpd's defaults.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).timeout(TIMEOUT);
        command.env_remove("ROCPD_OUTPUT_NAME").env_remove("ROCPD_OUTPUT_PATH");
        command
    }

    pub fn run(&self, args: &[&str]) -> Run {
        Run::of(self.command(ROCPD).args(args))
    }

    /// Runs a command that has to succeed.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> Run {
        self.run(args).expect(0)
    }

    /// The rows of a query over `inputs`, each an array of its values.
    #[track_caller]
    pub fn query(&self, inputs: &[&str], sql: &str) -> Value {
        let run =
            self.ok(&[&["query", "--format", "json", "-o", "-", "--query", sql, "-i"], inputs].concat());
        let rows: Vec<serde_json::Map<String, Value>> = serde_json::from_str(&run.stdout).unwrap();
        rows.into_iter().map(|row| row.into_values().collect::<Value>()).collect()
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    /// Parses strictly: rows of unequal width fail the test.
    #[track_caller]
    pub fn csv(&self, name: &str) -> Vec<CsvRow> {
        csv::Reader::from_reader(self.read(name).as_bytes()).deserialize().map(Result::unwrap).collect()
    }

    /// The sorted names in a directory, hidden ones included; none if it does not exist.
    pub fn list(&self, directory: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(directory)).into_iter().flatten();
        let mut names: Vec<String> =
            entries.map(|entry| entry.unwrap().file_name().to_string_lossy().into()).collect();
        names.sort();
        names
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn expect(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Checks that stderr has each of `words`.
    #[track_caller]
    pub fn says(self, words: &[&str]) -> Self {
        for word in words {
            assert!(self.stderr.contains(word), "no {word:?} in:\n{}", self.stderr);
        }
        self
    }
}
