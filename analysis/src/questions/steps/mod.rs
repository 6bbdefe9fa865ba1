//! Cuts a run into the steps of its loop, by markers or by the kernels that repeat, and groups them into phases.

mod families;
mod grouping;
mod launches;
mod markers;
mod ranges;
mod repeats;
mod results;
mod selection;
mod table;
mod unmarked;

pub use self::families::Families;
pub use self::results::{Iteration, Phase, StepTimes, Steps};
pub use self::selection::{Selection, StepNumbers};
pub use self::table::{IterationRow, StepRow};

use std::ops::Range;
use std::sync::Arc;

use rocpd_query::Span;
use rustc_hash::FxHashMap;

use self::launches::{Launch, between};
use self::markers::Series;
use crate::model::vocabulary::Stage;
use crate::time::{median, total, union};
use crate::{Analysis, Result};

/// What comes before the first step, and after the last.
pub const SET_UP: &str = "set-up";
pub const SHUTDOWN: &str = "shutdown";

/// The steps of a run.
#[derive(Clone)]
pub struct Loop {
    /// The name of the ranges that mark them, if any do.
    pub marker: Option<String>,
    /// In order, without overlap, and at least one.
    pub steps: Vec<Step>,
    pub phases: Vec<PhaseInfo>,
    /// If a selection has left some steps out, the number and the period that each had before.
    originals: Vec<(u64, Option<i64>)>,
}

#[derive(Clone)]
pub struct Step {
    /// From its first launch, or its range's start, until its work has ended.
    pub span: Span,
    /// Where the time that counts for it ends: mostly with the start of the next.
    pub until: i64,
    /// When the host launched its work, which may be long before that ran.
    pub launched: Span,
    /// Its place in [`Loop::phases`].
    pub phase: usize,
    /// Its places in [`Analysis::launches`].
    launches: Range<u32>,
    /// What its marker says that it is for.
    stage: Option<Stage>,
}

#[derive(Clone)]
pub struct PhaseInfo {
    pub name: Arc<str>,
    /// It is no warm-up, and no one-off.
    pub is_steady: bool,
}

impl Step {
    fn new(span: Span, launched: Span, launches: Range<usize>, stage: Option<Stage>) -> Self {
        Self {
            span,
            until: span.end,
            launched,
            phase: 0,
            launches: launches.start as u32..launches.end as u32,
            stage,
        }
    }

    /// The step with the pause that follows it.
    pub fn tile(&self) -> Span {
        Span { start: self.span.start, end: self.until }
    }

    fn launches(&self) -> Range<usize> {
        self.launches.start as usize..self.launches.end as usize
    }
}

impl Loop {
    /// From the start of this step to that of the next.
    pub fn period(&self, number: usize) -> Option<i64> {
        match self.originals.get(number) {
            Some(&(_, period)) => period,
            None => Some(self.steps.get(number + 1)?.span.start - self.steps[number].span.start),
        }
    }

    /// Only the steps that pass `test`, if any do.
    fn keeping(&self, test: impl Fn(&Step) -> bool) -> Option<Self> {
        let mut kept = Self {
            marker: self.marker.clone(),
            steps: Vec::new(),
            phases: Vec::new(),
            originals: Vec::new(),
        };
        for (place, step) in self.steps.iter().enumerate().filter(|(_, step)| test(step)) {
            let (phase, iteration) = (&self.phases[step.phase], self.iteration(place));
            let phase = kept.phases.iter().position(|known| known.name == phase.name).unwrap_or_else(|| {
                kept.phases.push(phase.clone());
                kept.phases.len() - 1
            });
            kept.steps.push(Step { phase, ..step.clone() });
            kept.originals.push((iteration.number, iteration.period_ns));
        }
        Some(kept).filter(|kept| !kept.steps.is_empty())
    }

    /// The median period of the steps that pass `test`. That of a step before a break does not count, unless all are.
    pub fn median_period(&self, test: impl Fn(&Step) -> bool) -> Option<i64> {
        let period = |(number, step): (usize, &Step)| {
            self.period(number).filter(|&period| test(step) && period == step.tile().duration())
        };
        let periods = median(&mut self.steps.iter().enumerate().filter_map(period).collect::<Vec<_>>());
        let steps = self.steps.iter().filter(|step| test(step));
        periods.or_else(|| median(&mut steps.map(|step| step.span.duration()).collect::<Vec<_>>()))
    }

    /// The time that counts for the steps that pass `test`, as disjoint spans in order.
    pub fn spans(&self, test: impl Fn(&Step) -> bool) -> Vec<Span> {
        union(self.steps.iter().filter(|step| test(step)).map(Step::tile))
    }

    pub fn is_steady(&self, step: &Step) -> bool {
        self.phases[step.phase].is_steady
    }

    /// A long pause between two phases, as when a server has no requests, is a loss of neither.
    fn leave_out_breaks(&mut self) {
        for next in 1..self.steps.len() {
            let (next_phase, next_span) = (self.steps[next].phase, self.steps[next].span);
            let is_warm_up = !self.is_steady(&self.steps[next - 1]);
            let step = &mut self.steps[next - 1];
            let is_long = (step.until - step.span.end) / 2 > step.span.duration().max(next_span.duration());
            if step.phase != next_phase && is_long && !is_warm_up {
                step.until = step.span.end;
            }
        }
    }
}

/// Moves each span's start to the end of the one before it, if that is later, and keeps them all within `run`.
fn one_after_another(spans: impl Iterator<Item = Span>, run: Span) -> impl Iterator<Item = Span> {
    spans.scan(run.start, move |previous_end, span| {
        let start = span.start.clamp(*previous_end, run.end);
        *previous_end = span.end.clamp(start, run.end);
        Some(Span { start, end: *previous_end })
    })
}

impl Analysis {
    /// The steps that `marker` names; or else those of the markers, or of the kernels that repeat.
    pub(crate) fn find_loop(&self, marker: Option<&str>) -> Result<Option<Loop>> {
        if let Some(kept) = self.selected_loop()
            && (marker.is_none() || marker == kept.as_ref().and_then(|kept| kept.marker.as_deref()))
        {
            return Ok(kept.clone());
        }
        let series = self.step_series(marker)?;
        let mut steps = series.as_ref().map_or(Vec::new(), |series| self.marked_steps(series));
        let launches = self.launches();
        for step in &mut steps {
            let places = between(&launches, step.launched.start, step.launched.end);
            step.launches = places.start as u32..places.end as u32;
        }
        let is_given = marker.is_some() || series.as_ref().is_some_and(|it| it.is_declared(self.records()));
        let mut marker = series.map(|series| series.name);
        // A range that merely repeats, say around loading shards, must not hide the loop.
        let reach =
            |steps: &[Step]| steps.last().map_or(0, |last| last.launches.end - steps[0].launches.start);
        if !is_given && (reach(&steps) as usize) < launches.len().div_ceil(2) {
            let unmarked = self.unmarked_steps(&launches);
            if reach(&unmarked) / 2 > reach(&steps) && self.takes_longer(&unmarked, &steps) {
                (steps, marker) = (unmarked, None);
            }
        }
        if steps.is_empty() {
            return Ok(None);
        }
        for next in 1..steps.len() {
            steps[next - 1].until = steps[next].span.start;
        }
        let phases = grouping::into_phases(&mut steps, &launches, self.records());
        let mut found = Loop { marker, steps, phases, originals: Vec::new() };
        found.leave_out_breaks();
        Ok(Some(found))
    }

    /// Whether the GPU works longer in some steps than in others.
    fn takes_longer(&self, some: &[Step], others: &[Step]) -> bool {
        let busy = |steps: &[Step]| total(steps.iter().map(|step| self.busy_time(step.span)));
        busy(some) > busy(others)
    }

    fn marked_steps(&self, series: &Series) -> Vec<Step> {
        let (records, mut stages) = (self.records(), FxHashMap::default());
        let step = |(&place, span): (&usize, Span)| {
            let range = &records.ranges[place];
            let stage =
                *stages.entry(range.name).or_insert_with(|| Stage::of_marker(&records.names[range.name]));
            Step::new(span, range.span, 0..0, stage)
        };
        series.ranges.iter().zip(self.spans_of(series)).map(step).collect()
    }

    fn unmarked_steps(&self, launches: &[Launch]) -> Vec<Step> {
        let (records, turns) = (self.records(), self.repeats_in(launches));
        let with_work = turns.iter().map(|turn| {
            let (start, ends) =
                (launches[turn.start].0, launches[turn.clone()].iter().map(|&(_, id)| records.work[id].end));
            Span { start, end: ends.max().unwrap_or(start) }
        });
        let step = |(nth, span): (usize, Span)| {
            let turn = &turns[nth];
            let goes_on = turns.get(nth + 1).is_some_and(|next| next.start == turn.end);
            let next_launch = launches.get(turn.end).map_or(i64::MAX, |&(time, _)| time);
            let end = if goes_on { next_launch } else { next_launch.min(span.end) };
            Step::new(span, Span { start: launches[turn.start].0, end }, turn.clone(), None)
        };
        // The host may launch the first step while the GPU is still busy with the set-up.
        let first = turns.first().map_or(0, |turn| turn.start);
        let set_up_end = launches[..first].iter().map(|&(_, id)| records.work[id].end).max();
        let first_start = launches.get(first).map(|&(_, id)| records.work[id].start);
        let run = self.graph.span();
        let start = set_up_end.min(first_start).unwrap_or(run.start).clamp(run.start, run.end);
        one_after_another(with_work, Span { start, ..run }).enumerate().map(step).collect()
    }
}
