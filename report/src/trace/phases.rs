//! The parts of a run that are explained one by one: its phases that matter, or else all of it.

use std::cmp::Reverse;

use rocpd_analysis::{Advice, Analysis, Breakdown, Iteration, Overview, Phase, PhaseOverview};
use rocpd_query::Span;
use serde::Serialize;

use super::Context;
use super::activity::TrackKind;
use super::places::{Place, Places};
use crate::Result;
use crate::chart::{Chart, Line, Point};

/// More phases than this are only listed.
const MOST_IN_FULL: usize = 3;

/// A phase with its steps, or the whole active time.
pub struct Scope<'a> {
    phase: Option<&'a PhaseOverview>,
    steps: &'a [Iteration],
    time: &'a Breakdown,
    advice: &'a [Advice],
}

/// What the page says of a [`Scope`].
#[derive(Serialize)]
pub struct Explanation {
    phase: Option<PhaseOverview>,
    elapsed_ns: i64,
    findings: Vec<Finding>,
    idle: Vec<Share>,
    path: Vec<Share>,
    chart: Option<String>,
    /// How many steps a point of the chart is the longest of.
    steps_per_point: usize,
}

#[derive(Serialize)]
struct Finding {
    #[serde(flatten)]
    advice: Advice,
    place: Place,
}

/// The time of one kind.
#[derive(Serialize)]
struct Share {
    kind: &'static str,
    words: &'static str,
    duration_ns: i64,
    place: Option<Place>,
}

impl<'a> Scope<'a> {
    /// In the order of their starts; there is at least one.
    pub fn all(overview: &'a Overview, phases: &'a [Phase]) -> Vec<Self> {
        let of_phase = |phase: &'a PhaseOverview| Self {
            phase: Some(phase),
            steps: phases.iter().find(|it| it.name == phase.name).map_or(&[], |it| &it.steps),
            time: &phase.time,
            advice: &phase.advice,
        };
        let mut all: Vec<Self> = overview.phases.iter().filter(|it| it.matters).map(of_phase).collect();
        all.sort_by_key(|scope| Reverse(scope.time.elapsed_ns));
        all.truncate(MOST_IN_FULL);
        all.sort_by_key(|scope| scope.time.start);
        if all.is_empty() || overview.kernels == 0 {
            return vec![Self { phase: None, steps: &[], time: &overview.active, advice: &overview.advice }];
        }
        all
    }

    /// The middle step of the scope with the most steps.
    pub fn opening(all: &[Self]) -> Option<Span> {
        all.iter().max_by_key(|scope| scope.steps.len())?.middle_step()
    }

    pub fn middle_step(&self) -> Option<Span> {
        self.steps.get(self.steps.len() / 2).map(tile)
    }

    pub fn explain(
        &self,
        analysis: &Analysis,
        places: &Places<'_>,
        context: Context<'_>,
    ) -> Result<Explanation> {
        let whole = Span { start: self.time.start, end: self.time.end };
        let spans = if self.steps.is_empty() { vec![whole] } else { self.steps.iter().map(tile).collect() };
        let usual = places.of_span(self.middle_step().unwrap_or(whole));
        let finding = |advice: &Advice| Finding {
            advice: advice.clone(),
            place: places.of_advice(advice, &spans).unwrap_or(usual),
        };
        let share = |track, kind, words, duration_ns| Share {
            kind,
            words,
            duration_ns,
            place: places.of_kind(track, kind, &spans),
        };
        let (idle, path) = (self.time.idle.iter(), self.time.path_by_kind().into_iter());
        let steps_per_point = self.steps.len().div_ceil(context.room.points()).max(1);
        let chart = (self.steps.len() > 2).then(|| self.chart(analysis, steps_per_point, context).json());
        Ok(Explanation {
            phase: self.phase.cloned(),
            elapsed_ns: self.time.elapsed_ns,
            findings: self.advice.iter().map(finding).collect(),
            idle: idle
                .map(|it| share(TrackKind::Idle, it.cause.as_str(), it.cause.describe(), it.duration_ns))
                .collect(),
            path: path
                .map(|(kind, time)| share(TrackKind::Path, kind.as_str(), kind.describe(), time))
                .collect(),
            chart: chart.transpose()?,
            steps_per_point,
        })
    }

    /// A mean would hide the one slow step that the chart is there to show.
    fn chart(&self, analysis: &Analysis, steps_per_point: usize, context: Context<'_>) -> Chart {
        let groups = self.steps.chunks(steps_per_point);
        let steps: Vec<Iteration> =
            groups.filter_map(|steps| steps.iter().copied().max_by_key(|it| tile(it).duration())).collect();
        let busy = |step: &Iteration| analysis.breakdown_of_steps(&[*step]).gpu_busy_ns;
        // The last step has no next one, and a long break is no part of the step before it.
        let period = |step: &Iteration| step.period_ns.filter(|&it| it <= tile(step).duration());
        let point = |step: &Iteration| Point {
            tick: step.number.to_string(),
            title: format!("step {}", step.number),
            place: Some(context.times(tile(step))),
        };
        Chart {
            lines: vec![
                Line::beside("GPU busy", steps.iter().map(busy)),
                Line::main("until the next", steps.iter().map(period)),
            ],
            points: steps.iter().map(point).collect(),
            ..Chart::default()
        }
    }
}

/// A step, and the pause after it.
fn tile(step: &Iteration) -> Span {
    Span { start: step.start, end: step.until }
}
