//! A full disk, an overrun or a removed file never hurts the program, and is never silent.

use super::bed::{DB, bed, eventually};

const MARKS: u64 = 30_000;

#[test]
fn an_overrun_is_counted() {
    let bed = bed!().with("ROCPD_TRACE_BUFFER_KIB", "64");
    let run = bed.run(&format!("rocpd trace -o t -- on_gpu hip_lives marks {MARKS}")).expect(0);
    assert_eq!(run.says(&["faster than they could be written"]).stdout, "done\n");
    let db = bed.open(DB);
    assert_eq!(db.count("rocpd_sample") + db.counter("capture_lost_overrun"), MARKS);
}

#[test]
fn a_spool_that_nobody_collects_stays_within_its_limit() {
    let bed = bed!().with("ROCPD_TRACE_SPOOL_MIB", "1").with("ROCPD_TRACE_COLLECTOR", "no-such-rocpd");
    let script = format!(
        "eval \"$(rocpd trace --print-env -o t)\"; on_gpu hip_lives marks {MARKS}; cat *.spool/* | wc -c"
    );
    let run = bed.run(&script).expect(0).says(&["run: rocpd recover"]);
    assert!(run.stdout.lines().last().unwrap().trim().parse::<u64>().unwrap() < 3 << 19, "{}", run.stdout);
    bed.run("rocpd recover").expect(0).says(&["ROCPD_TRACE_SPOOL_MIB"]);
    let db = bed.open(DB);
    assert_eq!(db.count("rocpd_sample") + db.counter("capture_lost_overrun"), MARKS);
}

#[test]
fn records_that_the_agent_cannot_write_are_counted() {
    let bed = bed!();
    let script = format!("rocpd trace -o t -- sh -c 'ulimit -f 400; exec on_gpu hip_lives marks {MARKS}'");
    assert_eq!(bed.run(&script).expect(0).says(&["is the disk full?"]).stdout, "done\n");
    let db = bed.open(DB);
    assert_eq!(db.count("rocpd_sample") + db.counter("capture_lost_unwritten"), MARKS);
}

#[test]
fn records_that_do_not_fit_in_the_database_wait_for_recover() {
    let bed = bed!();
    let program = format!("sh -c 'ulimit -S -f unlimited; exec on_gpu hip_lives marks {MARKS}'");
    let script =
        format!("rocpd trace --print-env >/dev/null; ulimit -S -f 2000; rocpd trace -o t -- {program}");
    bed.run(&script).expect(0).says(&["once there is room, run: rocpd recover"]);
    assert_eq!(bed.peek(DB).tag("capture_state"), "incomplete");
    assert!(bed.peek(DB).counter("capture_waiting_bytes") > 0);
    bed.run("rocpd recover").expect(0);
    let db = bed.open(DB);
    assert_eq!((db.count("rocpd_sample"), db.tag("capture_state")), (MARKS, "complete".into()));
}

#[test]
fn a_database_that_is_removed_or_replaced_is_written_again() {
    for (sabotage, rescued) in [
        ("rm t_results.db", DB),
        ("rm t_results.db t_results.db-*; echo mine >t_results.db", "t_rescued1_results.db"),
    ] {
        let bed = bed!();
        let mut live = bed.start("exec rocpd trace -o t -- on_gpu hip_lives waits 5 7");
        live.program();
        eventually(|| bed.peek(DB).count("kernels") == 5);
        bed.run(sabotage).expect(0);
        live.release();
        assert!(live.wait().success());
        assert!(live.stderr().contains("was removed or replaced during the run"));
        assert_eq!(bed.open(rescued).count("kernels"), 12);
        assert!(rescued == DB || bed.sandbox.read(DB) == "mine\n");
    }
}

#[test]
fn a_removed_directory_is_reported() {
    let bed = bed!();
    let mut live = bed.start("exec rocpd trace -d out -o t -- on_gpu hip_lives waits 5 7");
    live.program();
    eventually(|| bed.peek("out/t_results.db").count("kernels") == 5);
    bed.run("rm -r out").expect(0);
    live.release();
    assert!(live.wait().success());
    assert!(live.stderr().contains("the records from then on are lost"));
    assert_eq!(bed.open("out/t_results.db").count("kernels"), 5);
}

#[test]
fn reversed_times_are_flagged_and_not_made_up() {
    let bed = bed!();
    bed.run("rocpd trace -o t -- $PROGRAMS/stub_table dispatches 600 0 1")
        .expect(0)
        .says(&["with times of 0"]);
    let db = bed.open(DB);
    assert_eq!(
        [db.count("kernels WHERE start = 0 AND end = 0"), db.counter("capture_untimed")],
        [1200, 1200]
    );
}
