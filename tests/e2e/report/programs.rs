//! The programs whose traces the pages are made of. Each starts 1 ms after its clock did.

use std::ops::Range;

use rocpd_tests::{Kernel, TraceBuilder};

use super::HOSTILE;

/// A name that a timeline has to cut in the middle.
pub fn producer() -> String {
    format!("void producer<{}middle, {}float>(float*)", "first, ".repeat(50), "last, ".repeat(50))
}

/// From one microsecond of the trace to another.
pub fn at(from: i64, to: i64) -> Range<i64> {
    1_000_000 + from * 1000..1_000_000 + to * 1000
}

/// Launches a kernel at a microsecond of the trace, on a queue and a stream of one number.
pub fn launch(trace: &mut TraceBuilder, time: i64, name: &str, span: Range<i64>, lane: i64) {
    let call = trace.call("hipLaunchKernel", at(time, time + 2), &[("stream", &format!("0x{lane}0"))]);
    trace.kernel(Kernel::new(name, span).on(lane, lane).launched_by(call));
}

/// Steps of 1 ms, in microseconds:
///
/// ```text
/// queue 1   10 [producer] 410
/// queue 2                 415 [consumer] 715         it stalls for the producer
/// queue 3   20 [hostile] 220                 740 [late] 760    its producer has long ended
/// ```
pub fn pipeline(mut trace: TraceBuilder, steps: i64) {
    for step in (0..steps).map(|step| step * 1000) {
        let at = |from: i64, to: i64| at(step + from, step + to);
        trace.range(HOSTILE, at(0, 800));
        launch(&mut trace, step + 1, &producer(), at(10, 410), 1);
        trace.call("hipEventRecord", at(4, 5), &[("event", "0x1"), ("stream", "0x10")]);
        trace.call("hipStreamWaitEvent", at(6, 7), &[("stream", "0x20"), ("event", "0x1")]);
        launch(&mut trace, step + 8, "consumer", at(415, 715), 2);
        launch(&mut trace, step + 11, HOSTILE, at(20, 220), 3);
        trace.call("hipDeviceSynchronize", at(14, 720), &[]);
        trace.call("hipStreamWaitEvent", at(725, 726), &[("stream", "0x30"), ("event", "0x1")]);
        launch(&mut trace, step + 730, "late", at(740, 760), 3);
        trace.call("hipDeviceSynchronize", at(735, 765), &[]);
        trace.call("hipMalloc", at(800, 990), &[]);
    }
    trace.finish();
}

/// Two prefill steps of 10 ms, and then 300 decode steps of 200 µs, each of which leaks 1 MiB. Step 153
/// takes 3 ms. The runtime copies with a kernel of its own.
pub fn server(mut trace: TraceBuilder) {
    let mut time = 0;
    for step in 0..302 {
        let (phase, kernel, busy) =
            if step < 2 { ("prefill", "gemm", 9900) } else { ("decode", "gemv", 100) };
        let period = if step == 153 { 3000 } else { busy + 100 };
        trace.range(phase, at(time, time + busy + 40));
        trace.allocation(at(time, time + 1), (step + 1) << 20, 1 << 20);
        launch(&mut trace, time + 2, kernel, at(time + 10, time + 10 + busy), 1);
        launch(&mut trace, time + 5, "__amd_rocclr_copyBuffer", at(time + busy, time + busy + 30), 2);
        trace.call("hipDeviceSynchronize", at(time + 8, time + busy + 35), &[]);
        time += period;
    }
    trace.finish();
}
