//! Counter tracks in Perfetto, and counter values as annotations.

use rocpd_schema::ids::{AgentId, CounterId, QueueId, StackId, Timestamp};
use rocpd_schema::records::{Counter, CounterValue, MemoryAllocation, Region};
use rocpd_tests::{Kernel, needs};

use super::viewer::Timeline;
use crate::sandbox::Sandbox;

#[test]
fn counter_values_belong_to_their_own_dispatch() {
    let sandbox = Sandbox::new();
    let mut trace = sandbox.trace("a.db");
    // Kernels start in pairs, and have more values than one batch holds, so the join has ties and seams.
    let count = 3000;
    for index in 0..count {
        let value = index as f64;
        let counters = [("WAVES", value), ("WAVES", 0.5), ("HITS", 2.0 * value), ("MISSES", 3.0 * value)];
        let start = 100 + index / 2 * 10;
        trace.kernel(Kernel {
            counters: &counters,
            ..Kernel::new("k", start..start + 5).launched_by(StackId(index))
        });
    }
    trace.finish();
    let Some(timeline) = Timeline::of(&sandbox, "a.db", &[]) else { return };
    assert_eq!(timeline.slices.len(), count as usize);
    for slice in &timeline.slices {
        let value = slice.notes["corr_id"].as_f64().unwrap();
        let values = ["WAVES", "HITS", "MISSES"].map(|name| slice.notes[name].as_f64().unwrap());
        assert_eq!(values, [value + 0.5, 2.0 * value, 3.0 * value]);
    }
    let pairs =
        (0..count / 2).flat_map(|pair| [(100 + pair * 10, (8 * pair + 2) as f64), (105 + pair * 10, 0.0)]);
    assert!(timeline.counters["Agent [1] PMC HITS"] == pairs.collect::<Vec<_>>());
    assert_eq!(timeline.counters.len(), 3);
}

#[test]
fn byte_counters_are_exact() {
    let sandbox = Sandbox::new();
    let mut trace = sandbox.trace("a.db");
    trace.copy(StackId(0), 1, 10..30, (0, 1), 1000);
    trace.copy(StackId(0), 2, 20..40, (0, 1), 25);
    trace.copy(StackId(0), 2, 50..60, (1, 0), 3);
    // An address is used again with another size, and one is freed that was never seen.
    for (time, address, size) in
        [(100, 16, 1000), (110, 32, 7), (120, 16, 0), (130, 16, 50), (140, 16, 0), (150, 99, 0)]
    {
        trace.allocation(time..time + 5, address, size);
    }
    let others = [(200, "ALLOC", "VIRTUAL", 9), (210, "ALLOC", "SCRATCH", 64), (220, "FREE", "SCRATCH", 0)];
    for (time, kind, level, size) in others {
        let (nid, pid, start, end) = (trace.nid, trace.pid, Timestamp(time), Timestamp(time + 5));
        let (agent_id, queue_id, address) = (Some(AgentId(1)), Some(QueueId(0)), Some(time));
        let row = MemoryAllocation {
            nid,
            pid,
            start,
            end,
            agent_id,
            queue_id,
            address,
            size,
            ..Default::default()
        };
        trace.insert(MemoryAllocation { r#type: Some(kind), level: Some(level), ..row });
    }
    trace.finish();
    let Some(timeline) = Timeline::of(&sandbox, "a.db", &[]) else { return };
    let expected = [
        ("COPY BYTES to Agent [1] (GPU)", vec![(10, 1000.0), (20, 1025.0), (30, 25.0), (40, 0.0)]),
        ("COPY BYTES to Agent [0] (CPU)", vec![(50, 3.0), (60, 0.0)]),
        (
            "ALLOCATE BYTES on Agent [1] (GPU)",
            vec![(100, 1000.0), (110, 1007.0), (120, 7.0), (130, 57.0), (140, 7.0)],
        ),
        ("ALLOCATE VIRTUAL BYTES on Agent [1] (GPU)", vec![(200, 9.0)]),
        ("SCRATCH MEMORY on Agent [1] (GPU)", vec![(210, 64.0), (220, 0.0)]),
    ];
    assert_eq!(timeline.counters, expected.map(|(name, points)| (name.to_owned(), points)).into());
    assert!(timeline.units.values().all(|unit| unit == "bytes"), "{:?}", timeline.units);
}

#[test]
fn sampled_metrics_are_counters_and_nothing_else() {
    let sandbox = Sandbox::new();
    let mut trace = sandbox.trace("a.db");
    for (time, load, power) in [(10, 0.25, 300.0), (20, 0.5, 310.5)] {
        trace.metrics(0, time, &[("load", load)]);
        trace.metrics(1, time + 1, &[("power", power), ("temperature", 70.0)]);
    }
    trace.mark("mark", 15);
    trace.finish();
    let Some(timeline) = Timeline::of(&sandbox, "a.db", &["--agent-index-value", "type-relative"]) else {
        return;
    };
    assert_eq!(timeline.counters["CPU [0] load"], [(10, 0.25), (20, 0.5)]);
    assert_eq!(timeline.counters["GPU [0] power"], [(11, 300.0), (21, 310.5)]);
    assert_eq!(timeline.counters["GPU [0] temperature"], [(11, 70.0), (21, 70.0)]);
    assert_eq!(timeline.spans(), [("mark".into(), 15, 0)]);
    assert_eq!(timeline.arrow_names(), []);
}

#[test]
fn real_metrics_and_streamed_counters_have_tracks() {
    let Some(sampled) = needs::shared("traces/systems-transpose.db") else { return };
    let Some(timeline) = Timeline::of(&Sandbox::new(), &sampled, &[]) else { return };
    let metrics = timeline.counters.iter().filter(|(name, _)| name.contains("] device_"));
    assert_eq!(metrics.map(|(_, points)| points.len()).collect::<Vec<_>>(), [324; 4]);
    assert!(timeline.units.iter().any(|(name, unit)| name.ends_with("device_temp") && unit == "°C"));

    let Some(streamed) = needs::shared("traces/versions/every-table-3.0.5.db") else { return };
    let Some(timeline) = Timeline::of(&Sandbox::new(), &streamed, &[]) else { return };
    assert_eq!(timeline.counters["Agent [1] SPM SQ_WAVES"], [(1_678_314_000_003_100, 2.0)]);
}

#[test]
fn regions_get_their_counter_values_on_request() {
    let sandbox = Sandbox::new();
    let mut trace = sandbox.trace("a.db");
    let event_id = Some(trace.event("KFD_PAGE_MIGRATE", StackId(0), StackId(0), "{}"));
    let (nid, pid, tid, name_id) = (trace.nid, trace.pid, trace.tid, trace.writer.string("migrate").unwrap());
    let (start, end) = (Timestamp(10), Timestamp(20));
    trace.insert(Region { nid, pid, tid, name_id, start, end, event_id, ..Region::default() });
    trace.insert(Counter {
        id: CounterId(1),
        nid,
        pid,
        name: "moved",
        symbol: "moved",
        ..Counter::default()
    });
    trace.insert(CounterValue {
        event_id,
        pmc_id: CounterId(1),
        value: Some(4096.0),
        ..CounterValue::default()
    });
    trace.finish();
    for (flags, expected) in [(&["--annotate-pmc"][..], Some(4096.0)), (&[], None)] {
        let Some(timeline) = Timeline::of(&sandbox, "a.db", flags) else { return };
        assert_eq!(timeline.slice("migrate").notes["moved"].as_f64(), expected);
    }
}
