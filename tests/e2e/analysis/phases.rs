//! Iterations, phases, and selecting them.

use rocpd_tests::needs;
use serde_json::{Value, json};

use super::timeline::*;
use crate::sandbox::Sandbox;

const PHASES: &str = "SELECT phase, count(*) FROM iterations GROUP BY 1 ORDER BY min(iteration)";

/// One thread that launches kernels on one stream, and waits for them.
struct Program {
    t: Timeline,
    now: i64,
    gpu_free: i64,
}

impl Program {
    fn new() -> Self {
        Self { t: Timeline::new(), now: 0, gpu_free: 0 }
    }

    fn launch(&mut self, name: &str, length: i64) {
        let start = self.gpu_free.max(self.now + 4);
        self.t.launch(self.now, 1, name, start..start + length);
        (self.now, self.gpu_free) = (self.now + 2, start + length);
    }

    fn sync(&mut self) {
        let end = self.now.max(self.gpu_free) + 2;
        self.t.call("hipStreamSynchronize", self.now..end, 1);
        self.now = end + 1;
    }

    fn range(&mut self, name: &str, body: impl FnOnce(&mut Self)) {
        let start = self.now;
        self.now += 1;
        body(self);
        self.t.trace.range(name, span(start..self.now));
        self.now += 1;
    }

    fn step(&mut self, kernels: &[(&str, i64)]) {
        kernels.iter().for_each(|&(name, length)| self.launch(name, length));
        self.sync();
    }
}

fn phase<'a>(overview: &'a Value, name: &str) -> &'a Value {
    rows(&overview["recordings"][0]["phases"]).iter().find(|phase| phase["name"] == name).unwrap()
}

/// The number of kernels that some flags select, and their microseconds.
fn selected(traced: &Traced, flags: &[&str]) -> (i64, i64) {
    let sql = "SELECT count(*) AS kernels, sum(duration) / 1000 AS time FROM kernels";
    let run =
        traced.sandbox.ok(&[&["query", "-i", FILE, "-f", "json", "-o", "-", "--query", sql], flags].concat());
    let row = &serde_json::from_str::<Value>(&run.stdout).unwrap()[0];
    (number(&row["kernels"]), number(&row["time"]))
}

/// Three requests, each a prefill step and ten decode steps, with 100 µs between all steps.
fn server(name: fn(bool, i64) -> String) -> Traced {
    let mut p = Program::new();
    for nth in 0..33 {
        let is_prefill = nth % 11 == 0;
        p.range(&name(is_prefill, nth), |p| {
            p.step(&[("gemm", if is_prefill { 3000 } else { 200 }), ("sample", 5)])
        });
        p.now += 100;
    }
    p.t.finish()
}

fn sglang(is_prefill: bool, nth: i64) -> String {
    if is_prefill { format!("step[EXTEND bs=1 toks={nth}]") } else { format!("step[DECODE bs={nth}]") }
}

#[test]
fn set_up_and_warm_up_are_one_time_work_and_get_no_advice() {
    let mut p = Program::new();
    p.step(&[("init", 10)]);
    p.t.call("hipMalloc", p.now..p.now + 400_000, 0);
    p.now += 400_001;
    for nth in 0..50 {
        p.launch("gemm", 300);
        p.now += if nth < 2 { 90_000 } else { 0 };
        p.step(&[("norm", 60)]);
    }
    let traced = p.t.finish();
    assert_eq!(traced.query(PHASES), json!([["warm-up", 2], ["loop", 48]]));
    let periods = "SELECT DISTINCT US(period_ns) FROM iterations WHERE phase = 'loop'";
    assert_eq!(traced.query(periods), json!([[367], [null]]));
    let overview = traced.json(&[]);
    assert_eq!(overview["recordings"][0]["advice"][0]["kind"], "kernel");
    assert!(number(&overview["recordings"][0]["active"]["elapsed_ns"]) > 580_000_000);
    for name in ["set-up", "warm-up"] {
        assert_eq!(
            (&phase(&overview, name)["is_one_time"], &phase(&overview, name)["advice"]),
            (&json!(true), &json!([]))
        );
    }
    assert_eq!(selected(&traced, &["--phase", "set-up"]), (1, 10));
    assert_eq!(selected(&traced, &["--phase", "warmup"]), (4, 720));
}

#[test]
fn a_servers_steps_are_told_apart_whatever_numbers_their_names_hold() {
    let vllm = |is_prefill: bool, nth| {
        format!("execute_{nth}_context_{}(sq{nth}sk0)_generation_{nth}(sq1sk{nth})", u8::from(is_prefill))
    };
    for name in [vllm, sglang] {
        assert_eq!(server(name).query(PHASES), json!([["prefill", 3], ["decode", 30]]));
    }
    assert_eq!(server(|_, _| "forward".to_owned()).query(PHASES), json!([["loop-1", 3], ["loop-2", 30]]));
}

#[test]
fn phases_that_take_turns_have_findings_of_their_own() {
    let traced = server(sglang);
    let overview = traced.json(&[]);
    let decode = phase(&overview, "decode");
    assert_eq!(
        (number(&decode["period_ns"]), number(&decode["time"]["gpu_busy_ns"])),
        (314_000, 30 * 205_000)
    );
    assert_eq!(number(&decode["between_steps_ns"]), 29 * 101_000);
    assert_eq!(number(&phase(&overview, "prefill")["time"]["gpu_busy_ns"]), 3 * 3_005_000);
    let screen = traced.sandbox.ok(&["analyze", "-i", FILE]).stdout;
    assert!(
        screen.contains("decode: 30 steps, one every 314 µs") && screen.contains("Main loss"),
        "{screen}"
    );
}

#[test]
fn a_phase_or_some_steps_can_be_selected() {
    let traced = server(sglang);
    assert_eq!(selected(&traced, &["--phase", "decode"]), (60, 30 * 205));
    assert_eq!(selected(&traced, &["--steps", "10-12"]), (6, 205 + 3005 + 205));
    assert_eq!(selected(&traced, &["--steps", "5-", "--phase", "prefill"]), (4, 2 * 3005));
    traced.sandbox.ok(&["slice", "-i", FILE, "--phase", "prefill", "-d", ".", "-o", "part"]);
    assert_eq!(
        traced.sandbox.query(&["part.db"], "SELECT count(*), sum(duration) FROM kernels"),
        json!([[6, 9_015_000]])
    );
    let info = |flags: &[&str]| traced.sandbox.run(&[&["info", "-i", FILE], flags].concat());
    info(&["--phase", "train"]).expect(1).says(&["steps are 0 to 32", "prefill, decode"]);
    info(&["--steps", "7-3"]).expect(2).says(&["3-7"]);
}

#[test]
fn a_range_selects_what_was_launched_in_it_and_leaves_no_false_idle_time() {
    let mut p = Program::new();
    for _ in 0..10 {
        p.range("step", |p| {
            p.range("assemble", |p| p.launch("gemm", 100));
            p.range("solve", |p| p.launch("gemm", 700));
            p.sync();
        });
    }
    let traced = p.t.finish();
    assert_eq!(selected(&traced, &["--range", "solve"]), (10, 7000));
    let overview = &traced.json(&["--range", "solve"])["recordings"][0];
    assert_eq!(overview["active"]["idle"], json!([]));
    assert_eq!(
        (&overview["active"]["path"][0]["name"], &overview["advice"][0]["kind"]),
        (&json!("gemm"), &json!("kernel"))
    );
    assert_eq!(traced.json(&["--step", "solve"])["recordings"][0]["steps"]["name"], "solve");
    traced.sandbox.run(&["analyze", "-i", FILE, "--step", "salve"]).expect(1).says(&["\"solve\""]);
}

#[test]
fn operators_with_running_ids_are_one_row() {
    let mut p = Program::new();
    for id in 100..110 {
        p.range(&format!("aten::mm, op_id = {id}, sizes = [[8, 8]]"), |p| p.step(&[("gemm", 80)]));
    }
    let totals = p.t.finish().json(&["steps"]);
    assert_eq!(
        (rows(&totals).len(), &totals[0]["name"], &totals[0]["count"]),
        (1, &json!("aten::mm"), &json!(10))
    );
}

#[test]
fn a_started_and_stopped_range_holds_the_work_of_every_thread_and_fills_are_no_kernels() {
    let mut t = Timeline::new();
    t.trace.region("MARKER_CORE_RANGE_API", "roctxProcessRangeA", span(0..50), &[], r#"{"message": "step"}"#);
    t.launch(1, 1, "forward", 5..100);
    t.launch(3, 1, "__amd_rocclr_fillBufferAligned", 100..110);
    t.trace.thread(101);
    t.launch(10, 1, "backward", 110..200);
    t.launch(12, 1, "__amd_rocclr_copyBuffer", 200..210);
    assert_eq!(t.finish().query("SELECT kernels, copies, fills FROM steps"), json!([[2, 1, 1]]));
}

#[test]
fn the_real_vllm_trace_is_prefill_and_then_one_graph() {
    let Some(trace) = needs::shared("traces/legacy-graphs.rpd") else { return };
    let screen = Sandbox::new().ok(&["analyze", "-i", &trace]).stdout;
    for words in [
        "prefill: 2 steps",
        "decode: 20 steps, one every 6.69 ms, GPU 81% busy",
        "Main loss the GPU is idle for 18.3 ms (13.7%) between the \"execute_model\" ranges",
        "20 launches of one graph",
        "very short",
    ] {
        assert!(screen.contains(words), "no {words:?} in:\n{screen}");
    }
}

#[test]
fn the_real_wave_solver_has_640_iterations() {
    let Some(trace) = needs::shared("traces/wave2d-streams.db") else { return };
    assert_eq!(Sandbox::new().query(&[&trace], PHASES), json!([["warm-up", 1], ["loop", 639]]));
}
