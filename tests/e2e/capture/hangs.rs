//! A program that hangs: what the trace says while it does, and after it is killed.

use serde_json::{Value, json};

use super::bed::{Bed, DB, bed, eventually, signal};

const UNFINISHED: &str = "SELECT kind, name, queue_id, stream_id, state, blocked_by FROM unfinished
                          WHERE kind <> 'barrier' ORDER BY kind DESC, queue_id";

fn behind_the_gate() -> Value {
    json!([
        ["kernel", "gate", 1, 1, "running", null],
        ["kernel", "consume", 2, 2, "queued", "gate"],
        ["call", "hipStreamSynchronize", null, 2, "running", "gate"]
    ])
}

/// What `rocpd analyze` says before its first empty line, on one line.
fn headline(bed: &Bed) -> String {
    let screen = bed.run(&format!("rocpd analyze -i {DB}")).expect(0).stdout;
    screen.split("\n\n").next().unwrap().replace('\n', " ")
}

fn await_pending(bed: &Bed, rows: &str) {
    let growing = bed.peek(DB);
    eventually(|| growing.count(&format!("ext_pending WHERE {rows} AND observed - since > 1e9")) > 0);
}

#[test]
fn a_hang_is_explained_while_it_lasts_and_after_a_kill() {
    let bed = bed!();
    let mut live = bed.start("exec rocpd trace -o t -- on_gpu hip_work hang");
    let program = live.program();
    await_pending(&bed, "name = 'hipStreamSynchronize'");
    let sentence = r"^gate has run for \d+ s on queue 1; consume on queue 2 waits for it. The host waits in hipStreamSynchronize.$";
    let sentence = regex::Regex::new(sentence).unwrap();
    assert_eq!(bed.sandbox.query(&[DB], UNFINISHED), behind_the_gate());
    assert!(sentence.is_match(&headline(&bed)), "{}", headline(&bed));

    signal(program, libc::SIGKILL);
    live.wait();
    assert_eq!(bed.open(DB).list("SELECT name FROM kernels"), json!(["produce"]));
    assert_eq!(bed.sandbox.query(&[DB], UNFINISHED), behind_the_gate());
    let barriers = "SELECT DISTINCT state, blocked_by FROM unfinished WHERE kind = 'barrier'";
    assert_eq!(bed.sandbox.query(&[DB], barriers), json!([["queued", "gate"]]));
    assert!(sentence.is_match(&headline(&bed)), "{}", headline(&bed));
}

#[test]
fn with_stacks_a_hang_is_laid_on_its_lines() {
    let bed = bed!();
    let mut live = bed.start("exec rocpd trace --stacks -o t -- on_gpu hang");
    await_pending(&bed, "name = 'hipStreamSynchronize'");
    signal(live.pid(), libc::SIGTERM);
    live.wait();
    let lines = "SELECT name, substr(file, -6), line FROM unfinished WHERE kind = 'call'";
    assert_eq!(bed.sandbox.query(&[DB], lines), json!([["hipStreamSynchronize", "hang.c", 13]]));
    assert!(
        headline(&bed).ends_with("The host waits in hipStreamSynchronize (hang.c:13)."),
        "{}",
        headline(&bed)
    );
}

#[test]
fn work_that_ends_after_all_is_not_unfinished() {
    let bed = bed!();
    let mut live = bed.start("exec rocpd trace -o t -- on_gpu hip_work hang");
    live.program();
    await_pending(&bed, "name = 'gate'");
    live.release();
    assert!(live.wait().success());
    assert_eq!(["ext_pending", "kernels"].map(|table| bed.open(DB).count(table)), [0, 3]);
    assert!(!headline(&bed).contains("gate"));
}

#[test]
fn a_cycle_of_waits_is_named_a_deadlock_however_the_program_ends() {
    for is_killed in [true, false] {
        let bed = bed!();
        let mut live = bed.start("exec rocpd trace -o t -- on_gpu hsa_work deadlock");
        let program = live.program();
        if is_killed {
            await_pending(&bed, "queue_id = 2 AND kind = 'kernel'");
            signal(program, libc::SIGKILL);
        } else {
            live.release();
        }
        live.wait();
        let rows = "SELECT state, blocked_by, deadlocked, COUNT(*) FROM unfinished GROUP BY 1, 2, 3";
        assert_eq!(bed.sandbox.query(&[DB], rows), json!([["queued", null, 1, 4]]));
        let expected = "A deadlock: produce on queue 1 waits for produce on queue 2, which waits for produce on queue 1.";
        assert_eq!(headline(&bed), expected);
    }
}
