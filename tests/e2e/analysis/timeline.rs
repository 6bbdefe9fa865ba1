//! Writes a program call by call, in microseconds, and reads the answers back in microseconds.

use std::ops::Range;

use rocpd_schema::ids::StackId;
use rocpd_tests::{Kernel, TraceBuilder, TraceOptions};
use serde_json::Value;

use crate::sandbox::Sandbox;

/// Time 0 of a timeline. A stored 0 would be suspect.
const EPOCH_NS: i64 = 1_000_000_000;
pub const FILE: &str = "t.db";

pub fn ns(microseconds: i64) -> i64 {
    EPOCH_NS + 1_000 * microseconds
}

pub fn span(microseconds: Range<i64>) -> Range<i64> {
    ns(microseconds.start)..ns(microseconds.end)
}

/// The handle of the stream with this id.
pub fn handle(stream: i64) -> String {
    if stream == 0 { "0".to_owned() } else { format!("{:#x}", 0x7000 + 0x100 * stream) }
}

/// Unless it is told otherwise, stream n is on queue n + 1, and a call takes 1 µs.
pub struct Timeline {
    pub trace: TraceBuilder,
    sandbox: Sandbox,
}

impl Timeline {
    pub fn new() -> Self {
        Self::with(TraceOptions::default())
    }

    pub fn with(options: TraceOptions) -> Self {
        let sandbox = Sandbox::new();
        Self { trace: TraceBuilder::create(&sandbox.path(FILE), options), sandbox }
    }

    pub fn call(&mut self, name: &str, time: Range<i64>, stream: i64) -> StackId {
        self.trace.call(name, span(time), &[("stream", &handle(stream))])
    }

    pub fn event_call(&mut self, name: &str, time: Range<i64>, stream: i64, event: &str) -> StackId {
        self.trace.call(name, span(time), &[("stream", &handle(stream)), ("event", event)])
    }

    /// Returns the dispatch id.
    pub fn launch(&mut self, at: i64, stream: i64, name: &str, run: Range<i64>) -> i64 {
        self.launch_on(at, (stream + 1, stream), name, run)
    }

    pub fn launch_on(&mut self, at: i64, (queue, stream): (i64, i64), name: &str, run: Range<i64>) -> i64 {
        let call = self.call("hipLaunchKernel", at..at + 1, stream);
        self.kernel(call, (queue, stream), name, run)
    }

    pub fn kernel(&mut self, call: StackId, (queue, stream): (i64, i64), name: &str, run: Range<i64>) -> i64 {
        self.trace.kernel(Kernel::new(name, span(run)).on(queue, stream).launched_by(call))
    }

    pub fn upload(&mut self, call: StackId, stream: i64, run: Range<i64>) {
        self.trace.copy(call, stream, span(run), (0, 1), 1 << 20);
    }

    pub fn record(&mut self, at: i64, stream: i64, event: &str) -> StackId {
        self.event_call("hipEventRecord", at..at + 1, stream, event)
    }

    pub fn wait(&mut self, at: i64, stream: i64, event: &str) -> StackId {
        self.event_call("hipStreamWaitEvent", at..at + 1, stream, event)
    }

    pub fn finish(self) -> Traced {
        self.trace.finish();
        Traced { sandbox: self.sandbox }
    }
}

pub struct Traced {
    pub sandbox: Sandbox,
}

impl Traced {
    /// In `sql`, `T(x)` is the time x on the timeline, and `US(x)` a duration in microseconds.
    #[track_caller]
    pub fn query(&self, sql: &str) -> Value {
        let macros = regex::Regex::new(r"\b(T|US)\(([^()]*(?:\([^()]*\))?)\)").unwrap();
        let expand = |found: &regex::Captures| {
            format!("(({} - {}) / 1000)", &found[2], if &found[1] == "T" { EPOCH_NS } else { 0 })
        };
        self.sandbox.query(&[FILE], &macros.replace_all(sql, expand))
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        analyze(&self.sandbox, &[args, &["-i", FILE]].concat())
    }

    /// The kernels and copies on the critical path, in order.
    #[track_caller]
    pub fn path(&self) -> String {
        let names =
            self.query("SELECT name FROM critical_path WHERE kind IN ('kernel', 'copy') ORDER BY seq");
        rows(&names).iter().map(|row| row[0].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    }

    /// How many microseconds the run takes under a rule.
    #[track_caller]
    pub fn predict(&self, rule: &str) -> i64 {
        (number(&self.json(&["what-if", "--scale", rule])["predicted_ns"]) + 500) / 1000
    }

    /// The microseconds at stake in advice of this kind, if it is given.
    #[track_caller]
    pub fn stake(&self, kind: &str) -> Option<i64> {
        let overview = self.json(&[]);
        let advice =
            rows(&overview["recordings"][0]["advice"]).iter().find(|advice| advice["kind"] == kind)?;
        Some(number(&advice["at_stake_ns"]) / 1000)
    }
}

#[track_caller]
pub fn analyze(sandbox: &Sandbox, args: &[&str]) -> Value {
    serde_json::from_str(&sandbox.ok(&[&["analyze"], args, &["--format", "json"]].concat()).stdout).unwrap()
}

#[track_caller]
pub fn rows(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[track_caller]
pub fn number(value: &Value) -> i64 {
    value.as_i64().unwrap_or_else(|| panic!("{value} is no integer"))
}
