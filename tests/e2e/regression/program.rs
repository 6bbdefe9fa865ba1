//! A seeded loop on two queues, which a test changes in one respect, and ways to read the verdicts.

use rocpd_tests::{Kernel, TraceBuilder, TraceOptions};
use serde_json::Value;

use crate::sandbox::Sandbox;

const MICROSECOND: f64 = 1000.0;

#[derive(Clone)]
pub struct Work {
    pub name: &'static str,
    pub microseconds: f64,
    pub queue: usize,
    pub grid: i64,
}

impl Work {
    pub fn new(name: &'static str, microseconds: f64) -> Self {
        Self { name, microseconds, queue: 1, grid: 1024 }
    }
}

/// By default a step is gemm (600 µs), norm (90 µs) and tiny (5 µs) on one queue, beside attention (300 µs).
#[derive(Clone)]
pub struct Program {
    pub work: Vec<Work>,
    pub steps: usize,
    /// The range around each step.
    pub marker: Option<&'static str>,
    pub seed: u64,
    pub rank: Option<u32>,
    pub pid: i64,
    pub start_up_us: f64,
    pub between_steps_us: f64,
    /// What all durations of a step are multiplied by.
    pub slowness: fn(usize) -> f64,
    /// The first steps, which run other work.
    pub prologue: (usize, Vec<Work>),
    /// What each step allocates and frees again.
    pub bytes: i64,
}

impl Program {
    pub fn new(seed: u64) -> Self {
        let attention = Work { queue: 2, ..Work::new("attention", 300.0) };
        Self {
            work: vec![Work::new("gemm", 600.0), attention, Work::new("norm", 90.0), Work::new("tiny", 5.0)],
            steps: 20,
            marker: Some("step"),
            seed,
            rank: None,
            pid: 100,
            start_up_us: 100.0,
            between_steps_us: 2.0,
            slowness: |_| 1.0,
            prologue: (0, Vec::new()),
            bytes: 0,
        }
    }

    pub fn change(mut self, name: &str, change: impl Fn(&mut Work)) -> Self {
        self.work.iter_mut().filter(|work| work.name == name).for_each(change);
        self
    }

    pub fn scale(self, name: &str, factor: f64) -> Self {
        self.change(name, |work| work.microseconds *= factor)
    }

    pub fn write(mut self, sandbox: &Sandbox, file: &str) {
        let options = TraceOptions { rank: self.rank, pid: self.pid, ..TraceOptions::default() };
        let mut trace = TraceBuilder::create(&sandbox.path(file), options);
        let mut now = 1_000_000 + (self.start_up_us * MICROSECOND) as i64;
        trace.call("hipInit", 1_000_000..now, &[]);
        for step in 0..self.steps {
            let mut free = [now + 1000; 3];
            let work = if step < self.prologue.0 { &self.prologue.1 } else { &self.work };
            for Work { name, microseconds, queue, grid } in work.clone() {
                let start = free[queue] + 1000;
                free[queue] =
                    start + (microseconds * MICROSECOND * (self.slowness)(step) * self.noise()) as i64;
                let kernel = Kernel::new(name, start..free[queue]).on(queue as i64, queue as i64);
                trace.kernel(Kernel { grid: [grid, 1, 1], ..kernel });
            }
            let end = free.into_iter().max().unwrap() + 1000;
            if self.bytes > 0 {
                trace.allocation(now..now + 10, 0x1000, self.bytes);
                trace.allocation(end - 10..end, 0x1000, 0);
            }
            if let Some(marker) = self.marker {
                trace.range(marker, now..end);
            }
            now = end + (self.between_steps_us * MICROSECOND) as i64;
        }
        trace.finish();
    }

    /// Within 1.5% of 1.
    fn noise(&mut self) -> f64 {
        self.seed = self.seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        0.985 + 0.03 * (self.seed >> 40) as f64 / f64::from(1 << 24)
    }
}

/// A sandbox with `base.db` and `new.db`.
pub fn pair(base: Program, new: Program) -> Sandbox {
    let sandbox = Sandbox::new();
    base.write(&sandbox, "base.db");
    new.write(&sandbox, "new.db");
    sandbox
}

pub const DIFF: [&str; 5] = ["diff", "--base", "base*.db", "--new", "new*.db"];

/// The JSON of a gate, whose exit status has to agree with it.
#[track_caller]
pub fn gate(sandbox: &Sandbox, args: &[&str]) -> Value {
    let run = sandbox.run(&[args, &["--format", "json"]].concat());
    let result: Value = serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run:?}"));
    run.expect(if result["outcome"] == "regression" { 3 } else { 0 });
    result
}

#[track_caller]
pub fn diff(sandbox: &Sandbox, more: &[&str]) -> Value {
    gate(sandbox, &[&DIFF, more].concat())
}

fn measures(result: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let all = ["times", "phases", "kernels", "trends"]
        .into_iter()
        .filter_map(|list| result[list].as_array())
        .flatten();
    all.map(|measure| {
        let metric = measure["metric"].as_str().filter(|&metric| metric != "kernel" && metric != "phase");
        (metric.or(measure["name"].as_str()).unwrap(), measure)
    })
}

/// The time with this metric, or the kernel with this name.
#[track_caller]
pub fn measure<'a>(result: &'a Value, name: &str) -> &'a Value {
    measures(result).find(|&(own, _)| own == name).unwrap_or_else(|| panic!("no {name} in {result:#}")).1
}

/// The measures that fail the gate.
pub fn failures(result: &Value) -> Vec<&str> {
    let fails = |measure: &Value| {
        measure["gated"] == true && ["slower", "over_budget"].iter().any(|bad| measure["verdict"] == *bad)
    };
    measures(result).filter(|(_, measure)| fails(measure)).map(|(name, _)| name).collect()
}

#[track_caller]
pub fn assert_near(value: &Value, expected: f64, tolerance: f64) {
    assert!(
        (value.as_f64().unwrap() - expected).abs() <= tolerance,
        "{value} is not {expected} ± {tolerance}"
    );
}

#[track_caller]
pub fn assert_has(text: &str, words: &[&str]) {
    words.iter().for_each(|word| assert!(text.contains(word), "no {word:?} in:\n{text}"));
}

/// Runs SQL on a trace, in which `{u}` is the suffix of its tables.
pub fn edit(sandbox: &Sandbox, file: &str, sql: &str) {
    let db = rusqlite::Connection::open(sandbox.path(file)).unwrap();
    let uuid = "SELECT value FROM rocpd_metadata WHERE tag = 'uuid'";
    let suffix: String = db.query_row(uuid, [], |row| row.get(0)).unwrap();
    db.execute_batch(&sql.replace("{u}", &suffix)).unwrap();
}
