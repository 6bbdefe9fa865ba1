//! What holds for any trace, however little sense its rows make.

use std::ops::Range;
use std::sync::Arc;

use proptest::prelude::*;
use rocpd_analysis::{Analysis, Scenario, TABLES, links, ranks, what_if};
use rocpd_query::{Columns, Trace};
use rocpd_schema::ids::*;
use rocpd_schema::records::{Barrier, BarrierDependency, Stall};
use rocpd_tests::{Kernel, TraceOptions};

use super::timeline::*;

fn column(analysis: &Arc<Analysis>, table: &str, name: &str) -> Vec<i64> {
    let batches = analysis.table(table).unwrap().map(Result::unwrap);
    batches
        .flat_map(|batch| batch.integers(name).unwrap().iter().map(Option::unwrap).collect::<Vec<_>>())
        .collect()
}

/// The path tiles the run, the accounts add up, the replay gives back the run, and nothing is negative.
pub fn check(recording: &Trace) {
    let analysis = Arc::new(Analysis::of(recording).unwrap());
    let whole = analysis.breakdown();
    let (starts, ends) =
        (column(&analysis, "critical_path", "start"), column(&analysis, "critical_path", "end"));
    assert_eq!([&starts[..], &[whole.end]].concat(), [&[whole.start], &ends[..]].concat());
    for breakdown in [whole.clone(), analysis.active()]
        .into_iter()
        .chain(analysis.steps(None).unwrap().into_iter().flat_map(|it| it.steps))
    {
        assert_eq!(breakdown.path.iter().map(|it| it.duration_ns).sum::<i64>(), breakdown.elapsed_ns);
        assert!((0..=breakdown.elapsed_ns).contains(&breakdown.gpu_busy_ns));
    }
    let answer = what_if(recording, &Scenario { no_launch_overhead: true, ..Scenario::default() }).unwrap();
    assert_eq!([answer.measured_ns, answer.replayed_ns], [whole.elapsed_ns; 2]);
    for (table, name, least) in [
        ("critical_path", "duration", 1),
        ("idle_gaps", "duration", 1),
        ("slack", "slack_ns", 0),
        ("dependencies", "stall_ns", 0),
    ] {
        assert!(column(&analysis, table, name).iter().all(|&value| value >= least), "{table}.{name}");
    }
    assert!(TABLES.iter().all(|table| analysis.table(table).unwrap().all(|batch| batch.is_ok())));
    assert_eq!(links(recording).unwrap().len(), analysis.links().len());
    assert!(analysis.overview().advice.iter().all(|advice| advice.at_stake_ns > 0));
    assert!(!ranks(recording, None).unwrap().ranks.is_empty());
}

const CALLS: [&str; 18] = [
    "hipLaunchKernel",
    "hipLaunchKernel",
    "hipGraphLaunch",
    "hipMemcpy",
    "hipMemcpyAsync",
    "hipEventRecord",
    "hipEventRecord",
    "hipStreamWaitEvent",
    "hipStreamWaitEvent",
    "hipStreamSynchronize",
    "hipEventSynchronize",
    "hipDeviceSynchronize",
    "hipStreamQuery",
    "hipStreamBeginCapture",
    "hipStreamEndCapture",
    "hipStreamDestroy",
    "hipLaunchHostFunc",
    "hsa_signal_wait_scacquire",
];

fn times() -> impl Strategy<Value = Range<i64>> {
    prop_oneof![
        40 => (0..3_000_000_i64, 0..400_000_i64).prop_map(|(start, length)| 1_000_000 + start..1_000_000 + start + length),
        1 => (any::<i64>(), any::<i64>()).prop_map(|(start, end)| start / 2..end / 2),
        1 => Just(1..i64::MAX),
    ]
}

/// A row of some kind, on some thread, queue and stream, that belongs to some earlier call or to none.
fn row() -> impl Strategy<Value = (u8, usize, [i64; 4], Range<i64>)> {
    (0..16_u8, 0..CALLS.len(), [0..3_i64, 0..3, 0..4, 0..4], times())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 40,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn random_rows_keep_the_invariants(rows in prop::collection::vec(row(), 0..150), has_barriers: bool) {
        let mut t = Timeline::with(TraceOptions { gpus: 2, extended: true, ..TraceOptions::default() });
        let (nid, pid, mut last) = (t.trace.nid, t.trace.pid, 0);
        for (id, (kind, name, [thread, queue, stream, back], time)) in (1..).zip(rows) {
            t.trace.thread(100 + thread);
            let (call, tid) = (StackId(last + 1 - back), Some(t.trace.tid));
            let (start, end) = (Timestamp(time.start), Timestamp(time.end));
            match kind {
                0..7 => last = t.trace.call(CALLS[name], time, &[("stream", &handle(stream)), ("event", &handle(queue + 1))]).0,
                7..11 => {
                    let kernel = Kernel::new(["a", "ncclKernel"][name % 2], time).on(queue, stream).launched_by(call);
                    t.trace.kernel(Kernel { agent: 1 + queue % 2, ..kernel });
                }
                11 => t.trace.copy(call, stream, time, (0, 1), 1),
                12 => t.trace.hip_event(call, (queue, stream), time, 0x7100, (name % 2 == 0).then_some(1)),
                13 => _ = t.trace.range("step", time),
                14 if has_barriers => {
                    let (queue_id, role) = (t.trace.lane(queue, stream).0, ["RECORD", "WAIT", "OTHER"][name % 3]);
                    let (agent_id, stack_id) = (AgentId(1), Some(call));
                    t.trace.insert(Barrier { id, nid, pid, tid, agent_id, queue_id, stack_id, role, enqueue: start, start, end, ..Barrier::default() });
                    let producer_kind = ["DISPATCH", "BARRIER", "COPY"][thread as usize];
                    t.trace.insert(BarrierDependency { id: None, barrier_id: id, producer_kind, producer_id: Some(id / (1 + back)) });
                }
                _ => t.trace.insert(Stall { id: None, nid, pid, tid, queue_id: None, reason: "", start, end }),
            }
        }
        let traced = t.finish();
        check(&Trace::open([traced.sandbox.path(FILE)]).unwrap());
    }
}
