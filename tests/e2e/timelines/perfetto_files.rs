//! Perfetto's files: whole, compressed, split, and empty.

use rocpd_tests::{Kernel, TraceBuilder, TraceOptions};

use super::stored;
use super::viewer::{Timeline, sorted};
use crate::sandbox::Sandbox;

const CONVERT: [&str; 5] = ["convert", "-f", "pftrace", "-d", "out"];

/// Steps of ten kernels, each with a name that is far longer than its slice.
fn training(sandbox: &Sandbox, name: &str, steps: i64) {
    let mut trace = sandbox.trace(name);
    trace.allocation(1..2, 16, 4096);
    for step in (1..=steps).map(|step| step * 1000) {
        trace.range("step", step..step + 990);
        for (index, time) in (step + 10..).step_by(90).take(10).enumerate() {
            let call = trace.call("hipLaunchKernel", time..time + 5, &[]);
            let name = format!("kernel{index}<{}>", "float, ".repeat(100));
            trace.kernel(Kernel::new(&name, time + 10..time + 80).launched_by(call));
        }
    }
    trace.finish();
}

fn size(sandbox: &Sandbox, name: &str) -> u64 {
    std::fs::metadata(sandbox.path(name)).unwrap().len()
}

#[test]
fn names_are_interned_and_buffer_flags_change_nothing() {
    let sandbox = Sandbox::new();
    training(&sandbox, "a.db", 50);
    sandbox.ok(&[&CONVERT[..], &["-i", "a.db"]].concat());
    let plain = std::fs::read(sandbox.path("out/out_results.pftrace")).unwrap();
    assert_eq!(plain.windows(8).filter(|bytes| bytes == b"kernel0<").count(), 1);
    let flags = "convert -i a.db -f PERFETTO -d out -o tuned --perfetto-buffer-size 1 --perfetto-backend system \
                 --perfetto-buffer-fill-policy ring_buffer --perfetto-shmem-size-hint 4";
    sandbox.ok(&flags.split_whitespace().collect::<Vec<_>>());
    assert!(std::fs::read(sandbox.path("out/tuned_results.pftrace")).unwrap() == plain);
}

#[test]
fn compression_and_a_memory_limit_lose_nothing() {
    let sandbox = Sandbox::new();
    training(&sandbox, "a.db", 300);
    sandbox.ok(&[&CONVERT[..], &["-i", "a.db"]].concat());
    let Some(small) = Timeline::of(&sandbox, "a.db", &["--compress", "--memory-limit", "1K"]) else { return };
    assert!(size(&sandbox, "out_results.pftrace") * 3 < size(&sandbox, "out/out_results.pftrace"));
    assert!(small.spans() == stored::spans(&stored::rows(sandbox.path("a.db"))));
    assert_eq!(small.arrows().count(), 3000);
}

#[test]
fn a_split_trace_is_windows_that_each_load() {
    let sandbox = Sandbox::new();
    training(&sandbox, "a.db", 40);
    training(&sandbox, "b.db", 25);
    sandbox.ok(&[&CONVERT[..], &["-i", "a.db", "b.db", "--split-size", "80K"]].concat());
    let parts = sandbox.list("out");
    assert!((3..=5).contains(&parts.len()) && parts[0] == "out_results_001.pftrace", "{parts:?}");
    let (mut spans, mut latest_start) = (Vec::new(), 0);
    for part in parts.iter().map(|part| format!("out/{part}")) {
        assert!(size(&sandbox, &part) <= 80 << 10, "{part}");
        let Some(timeline) = Timeline::load(&sandbox.path(&part)) else { return };
        assert!(timeline.slices[0].start > latest_start);
        assert_eq!(timeline.counters["ALLOCATE BYTES on Agent [1] (GPU)"][0].1, 4096.0);
        assert!(timeline.arrows().all(|(call, kernel)| kernel.start == call.start + 10));
        latest_start = timeline.slices.last().unwrap().start;
        spans.extend(timeline.spans());
    }
    let rows: Vec<_> = ["a.db", "b.db"].iter().flat_map(|name| stored::rows(sandbox.path(name))).collect();
    assert!(sorted(spans) == stored::spans(&rows));
}

#[test]
fn a_trace_that_fits_is_not_split_and_one_that_cannot_says_so() {
    let sandbox = Sandbox::new();
    training(&sandbox, "a.db", 1);
    sandbox.ok(&[&CONVERT[..], &["-i", "a.db", "--split-size", "1M"]].concat());
    assert_eq!(sandbox.list("out"), ["out_results.pftrace"]);
    sandbox.ok(&[&CONVERT[..], &["-i", "a.db", "--split-size", "100"]].concat()).says(&["cannot be cut"]);
}

#[test]
fn an_empty_trace_loads_and_a_window_keeps_what_lies_inside() {
    let sandbox = Sandbox::new();
    TraceBuilder::create(&sandbox.path("empty.db"), TraceOptions::default()).finish();
    let Some(empty) = Timeline::of(&sandbox, "empty.db", &[]) else { return };
    assert_eq!(empty.processes.into_values().collect::<Vec<_>>(), [(100, "./app".to_owned())]);

    training(&sandbox, "a.db", 3);
    let Some(window) = Timeline::of(&sandbox, "a.db", &["--start", "2000", "--end", "2999"]) else { return };
    assert_eq!((window.slices.len(), window.slice("step").start, window.arrows().count()), (21, 2000, 10));
}

#[test]
fn files_that_are_joined_with_cat_keep_their_slices_and_arrows() {
    let (sandbox, mut joined, mut spans) = (Sandbox::new(), Vec::new(), Vec::new());
    // The last two have one pid, as ranks in containers do.
    for (rank, pid) in [(0, 100), (1, 200), (2, 200)] {
        let input = format!("{rank}.db");
        let mut trace =
            TraceBuilder::create(&sandbox.path(&input), TraceOptions { pid, ..TraceOptions::default() });
        for time in (100 + 3 * rank..).step_by(100).take(5) {
            let call = trace.call(&format!("launch {rank}"), time..time + 10, &[]);
            trace.kernel(Kernel::new(&format!("kernel {rank}"), time + 20..time + 80).launched_by(call));
        }
        trace.finish();
        sandbox.ok(&[&CONVERT[..], &["-i", &input]].concat());
        joined.extend(std::fs::read(sandbox.path("out/out_results.pftrace")).unwrap());
        spans.extend(stored::spans(&stored::rows(sandbox.path(&input))));
    }
    sandbox.write("joined.pftrace", joined);
    let Some(timeline) = Timeline::load(&sandbox.path("joined.pftrace")) else { return };
    assert_eq!(timeline.spans(), sorted(spans));
    let arrows = timeline.arrow_names();
    assert!(arrows.len() == 15 && arrows.iter().all(|(from, to)| from[7..] == to[7..]), "{arrows:?}");
}
