//! Says in a sentence where the time of a regression went.

use super::words::{duration, growth};
use crate::{Change, Comparison, KernelUse, Metric, Outcome, PartChange, Side};

/// A critical path that grew by less than this share explains nothing.
const LEAST_GROWTH: f64 = 0.01;

impl Comparison {
    /// For a regression, a sentence on where the time went: mostly, which part of the critical path grew.
    pub fn explanation(&self) -> Option<String> {
        if self.outcome != Outcome::Regression || !self.changes().any(Change::fails) {
            return None;
        }
        // The critical path is that of the steps after warm-up, which may lack a phase.
        let slower_phase = self.phases.iter().find(|phase| phase.change.fails());
        if let Some(phase) = slower_phase.filter(|_| !self.times.iter().any(|time| time.change.fails())) {
            let grew = duration(phase.change.new_ns.saturating_sub(phase.change.base_ns));
            return Some(format!("Each step of {} grew by {grew}.", phase.name));
        }
        let time = |metric| self.times.iter().find(|time| time.metric == metric).map(|time| &time.change);
        let grew = |change: &Change| change.new_ns.saturating_sub(change.base_ns);
        // Each time lies within the one before, and the critical path is that of the last.
        let layers = [
            (Metric::Elapsed, Metric::Steady, 1.0, "start-up, warm-up or shutdown"),
            (Metric::Steady, Metric::Step, self.new.steps as f64, "the gaps between steps"),
        ];
        for (outer, inner, repetitions, place) in layers {
            if let (Some(outer), Some(inner)) = (time(outer), time(inner))
                && outer.fails()
                && 2.0 * repetitions * (grew(inner) as f64) < grew(outer) as f64
            {
                return Some(format!("Most of the added {} went into {place}.", duration(grew(outer))));
            }
        }
        self.path_explanation()
    }

    fn path_explanation(&self) -> Option<String> {
        let sum =
            |of: fn(&PartChange) -> i64| self.critical_path.iter().map(|part| of(part) as f64).sum::<f64>();
        let (length, grew) = (sum(|part| part.base_ns), sum(PartChange::growth_ns));
        let (most, unit) = (self.critical_path.first()?, self.unit());
        if grew < LEAST_GROWTH * length {
            return Some("The critical path did not grow.".to_owned());
        }
        let (part, by) = (self.part_name(most, &self.short_names()), growth(most.growth_ns()));
        let path = format!(
            "The critical path grew by {} {unit}, most of all in {part} ({by}).",
            duration(grew as i64)
        );
        // Kernels that used to run beside others now take their turn on the path.
        let busy = self.gpu.iter().find(|part| part.kind == "busy").map_or(0, PartChange::growth_ns) as f64;
        let work = self.work_growth();
        let lost_overlap = 2.0 * busy > grew && 2.0 * work < busy;
        Some(if lost_overlap {
            format!("{path} Kernels take little more time, so overlap was lost.")
        } else {
            path
        })
    }

    /// How much the summed kernel time of a rank grew, in the unit of the critical path.
    fn work_growth(&self) -> f64 {
        let per_unit = |total_ns: i64, side: &Side, warmup: usize| {
            total_ns as f64 / (side.ranks * if self.per_step { side.steps + warmup } else { 1 }).max(1) as f64
        };
        let matched = self.kernels.iter().filter(|kernel| kernel.launch.is_some());
        let matched = matched.map(|kernel| {
            per_unit(kernel.new.total_ns, &self.new, 0) - per_unit(kernel.base.total_ns, &self.base, 0)
        });
        let total = |kernel: Option<&KernelUse>, side: &Side| {
            kernel.map_or(0.0, |kernel| per_unit(kernel.total_ns, side, side.warmup_steps))
        };
        matched
            .chain(self.unmatched().map(|(_, base, new)| total(new, &self.new) - total(base, &self.base)))
            .sum()
    }
}
