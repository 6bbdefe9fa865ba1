//! A host that was slower throughout is told from a program that got slower.

use rocpd_tests::Kernel;

use super::program::*;
use crate::sandbox::Sandbox;

/// A loop that is bound by its launches, with the nanoseconds of each launch call, of the code
/// between them and of each kernel.
fn write(sandbox: &Sandbox, file: &str, [call, code, kernel]: [i64; 3]) {
    let (mut trace, mut now) = (sandbox.trace(file), 1_000_000);
    for _ in 0..12 {
        let start = now;
        for _ in 0..5 {
            let launch = trace.call("hipLaunchKernel", now..now + call, &[]);
            trace.kernel(Kernel::new("small", now + call..now + call + kernel).launched_by(launch));
            now += call + code;
        }
        trace.range("step", start..now);
    }
    trace.finish();
}

const USUAL: [i64; 3] = [5_000, 40_000, 4_000];
const SLOW_HOST: [i64; 3] = [6_000, 52_000, 4_000];

fn step_verdict(base: [i64; 3], new: [i64; 3], repeats: usize) -> serde_json::Value {
    let sandbox = Sandbox::new();
    for repeat in 0..repeats {
        write(&sandbox, &format!("base{repeat}.db"), base);
        write(&sandbox, &format!("new{repeat}.db"), new);
    }
    measure(&diff(&sandbox, &[]), "step")["verdict"].clone()
}

#[test]
fn one_run_on_a_slower_or_faster_host_is_unclear_and_repeats_settle_it() {
    assert_eq!(step_verdict(USUAL, SLOW_HOST, 1), "unclear");
    assert_eq!(step_verdict(SLOW_HOST, USUAL, 1), "unclear");
    assert_eq!(step_verdict(USUAL, SLOW_HOST, 2), "slower");
}

#[test]
fn what_the_host_cannot_explain_still_fails() {
    assert_eq!(step_verdict(USUAL, [5_000, 46_000, 4_000], 1), "slower", "slower code");
    assert_eq!(step_verdict(USUAL, [6_000, 80_000, 4_000], 1), "slower", "far slower code on a slower host");
    assert_eq!(step_verdict(USUAL, [6_000, 52_000, 5_000], 1), "slower", "slower kernels");
}
