//! What the agent does on the program's thread, counted. `benches/capture` times it.

use serde_json::Value;

use super::bed::{DB, bed};

#[test]
fn a_warm_dispatch_adds_no_packet_signal_or_allocation() {
    let bed = bed!().with("ROCPD_TRACE_DATABASE", "0");
    for scenario in ["dispatches", "batched_dispatches"] {
        let run = bed.run(&format!("rocpd trace -- $PROGRAMS/stub_table {scenario} 60000 1000")).expect(0);
        let counts: Value = serde_json::from_str(&run.stdout).unwrap();
        assert_eq!([&counts["operations"], &counts["packets"], &counts["signals_made"]], [60_000, 60_000, 0]);
        // Buffers still grow when the agent's threads are kept off the CPU for longer than before.
        assert!(counts["allocations"].as_u64().unwrap() < 600, "{counts}");
    }
}

#[test]
fn a_dispatch_takes_under_200_bytes_of_the_database() {
    let bed = bed!();
    bed.run("rocpd trace -o t -- $PROGRAMS/stub_table dispatches 24000 1000").expect(0);
    let dispatches = bed.open(DB).count("rocpd_kernel_dispatch");
    assert_eq!(dispatches, 48_000);
    assert!(bed.sandbox.path(DB).metadata().unwrap().len() / dispatches < 200);
}
