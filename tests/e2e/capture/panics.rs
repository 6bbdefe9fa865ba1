//! A bug in the agent stops the trace, and nothing else.

use super::bed::{DB, bed};

#[test]
fn after_a_panic_the_program_gets_its_signals_and_the_file_says_why() {
    for (site, program) in [
        ("packet", "hsa_work copies_owed_a_signal"),
        ("poller", "hsa_work copies_owed_a_signal"),
        ("call", "two_streams"),
    ] {
        let bed = bed!().with("ROCPD_AGENT_PANIC", site);
        // The program waits for, and checks, every signal.
        let run = bed
            .run(&format!("rocpd trace -o t -- on_gpu {program}"))
            .expect(0)
            .says(&["tracing stopped early"]);
        assert_eq!(run.stderr.matches("panicked").count(), 1, "{}", run.stderr);
        let db = bed.open(DB);
        assert!(db.tag("capture_notice").contains("ROCPD_AGENT_PANIC asked for this"));
        assert_eq!(db.count("memory_copies"), 0, "{site}");
        assert!(db.count("kernels") <= 1 && db.count("rocpd_memory_allocate") > 0, "{site}");
    }
}

#[test]
fn after_a_panic_the_runtime_is_still_kept_from_overrunning_its_buffer() {
    let bed = bed!().with("ROCPD_AGENT_PANIC", "packet");
    bed.run("rocpd trace -o t -- on_gpu hsa_work batches").expect(0).says(&["tracing stopped early"]);
}
