//! Allows for a host that was slower, or faster, throughout a run.
//!
//! The speed of the host differs from one process to the next, with the core that it gets and that
//! core's clock. No sample within a run shows this, but the launch calls do: they run the same code on
//! both sides. If they took longer, so did all else that the GPU waited for, whatever the program.
//!
//! Launch calls are only a sample of the host's code, so the correction is taken to be as uncertain
//! as it is large: the host's part of a time may have changed by nothing, or by twice as much as they did.

use crate::Interval;
use crate::measure::Measured;
use crate::statistics::log;
use crate::statistics::ratio::LEAST_RUNS;

/// How long the new side's launch calls took, in those of the base side.
#[derive(Clone, Copy)]
pub struct HostPace(pub f64);

impl HostPace {
    /// None where repeats show the noise between runs, or where the sides launch in different ways.
    pub fn of(sides: &[Measured; 2]) -> Option<Self> {
        let repeats = || sides.iter().flat_map(|side| &side.repeats);
        let (function, _) = repeats().next()?.launch_cost.as_ref()?;
        let are_alike = repeats().all(|it| it.launch_cost.as_ref().is_some_and(|cost| cost.0 == *function));
        let [base, new] = sides
            .each_ref()
            .map(|side| side.mean(|repeat| repeat.launch_cost.as_ref().map_or(0.0, |cost| log(cost.1))));
        let has_kernels = sides.iter().all(Measured::has_kernels);
        (are_alike && has_kernels && repeats().count() < LEAST_RUNS).then(|| Self((new - base).exp()))
    }

    /// Widens the interval of a time, of which the new side spent `host_share` outside kernels.
    pub fn widen(self, Interval { low, high }: Interval, host_share: f64) -> Interval {
        let on_base_host = 1.0 - host_share + host_share / self.0.powi(2);
        let moved = |change: f64| (1.0 + change) * on_base_host - 1.0;
        Interval { low: low.min(moved(low)), high: high.max(moved(high)) }
    }
}
