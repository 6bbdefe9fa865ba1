//! Choosing what to keep.

use serde_json::json;

use super::bed::bed;
use super::queues::packets;

#[test]
fn each_flag_gives_its_own_records_only() {
    let bed = bed!();
    let views = [
        "kernels",
        "regions WHERE category LIKE 'HIP%'",
        "regions WHERE category LIKE 'HSA%'",
        "regions WHERE category LIKE 'MARKER%'",
        "memory_copies",
        "memory_allocations",
    ];
    let flags = ["kernel", "hip", "hsa", "marker", "memory-copy", "memory-allocation"];
    for flag in flags {
        let (db, _) = bed.trace(&format!("--{flag}-trace"), "hip_work copies");
        assert_eq!(views.map(|view| db.count(view) > 0), flags.map(|other| other == flag), "{flag}");
    }
    let (db, _) = bed.trace("--hip-event-trace", "two_streams");
    assert_eq!(["hip_events", "kernels", "regions"].map(|view| db.count(view)), [3, 0, 0]);
    let (db, _) = bed.trace("", "hip_work copies");
    assert_eq!(views.map(|view| db.count(view) > 0), flags.map(|flag| flag != "hsa"));
}

#[test]
fn kernels_are_picked_by_either_name() {
    let bed = bed!();
    let (db, _) =
        bed.trace("--kernel-include-regex 'e$' --kernel-exclude-regex '^(gate|con\\w+)$'", "two_streams");
    assert_eq!(db.list("SELECT name FROM kernels"), json!(["produce", "produce"]));
    assert_eq!(db.count("hip_events"), 3);
    for pattern in ["scale<float>", "^_Z5scale"] {
        assert_eq!(
            bed.trace(&format!("--kernel-include-regex '{pattern}'"), "hip_work compiled_launch")
                .0
                .count("kernels"),
            1
        );
    }
}

fn pause_after(kernels: u64) {
    let (db, _) = bed!().trace("", &format!("hip_work paused_in_the_middle {kernels}"));
    assert_eq!(
        db.rows("SELECT name, COUNT(*) FROM kernels GROUP BY 1"),
        json!([["produce", kernels], ["spin", 1]])
    );
    let controls = db.list("SELECT name FROM regions WHERE category = 'MARKER_CONTROL_API' ORDER BY start");
    assert_eq!(controls, json!(["roctxProfilerPause", "roctxProfilerResume"]));
}

#[test]
fn a_pause_drops_what_is_submitted_meanwhile_and_the_program_goes_on() {
    pause_after(2000);
}

#[test]
#[ignore = "a long test"]
fn a_pause_after_a_million_records() {
    pause_after(500_000);
}

#[test]
fn while_nothing_is_collected_packets_pass_unchanged() {
    let bed = bed!();
    let untraced = packets(&bed, "", "hsa_work shared_signal");
    for (name, flags) in [("paused", "--paused"), ("early", "--delay 1h"), ("late", "--duration 1ns")] {
        assert_eq!(
            packets(&bed, &format!("rocpd trace -o {name} {flags} --"), "hsa_work shared_signal"),
            untraced
        );
        assert_eq!(bed.open(&format!("{name}_results.db")).count("rocpd_event"), 0);
    }
}

#[test]
fn only_what_begins_within_the_window_is_kept() {
    let (db, _) = bed!().trace("--delay 0.3 --duration 900ms", "hip_lives ticks 1400");
    let marks = "SELECT MIN(timestamp - start) >= 300000000, MAX(timestamp - start) < 1200000000 FROM samples, processes";
    assert_eq!(db.rows(marks), json!([[1, 1]]));
}
