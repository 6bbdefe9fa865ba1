//! The findings about each phase of a run.

use rocpd_query::Span;
use serde::Serialize;

use super::{KernelMix, costliest};
use crate::model::program::Dependency;
use crate::questions::steps::{Loop, SET_UP, SHUTDOWN, Step};
use crate::time::{intersection, length, reaching, total};
use crate::{Advice, AdviceKind, Analysis, Breakdown, WaitTotal};

/// Long pauses between the steps of different phases.
const BREAKS: &str = "breaks";
/// A phase matters if it has at least one in so many of the steps, or of their time.
const MATTERS_ONE_IN: i64 = 20;

/// Where the time of one part of a run went, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PhaseOverview {
    /// That of a [`Phase`](crate::Phase); or `set-up`, `breaks` or `shutdown`, which have no steps.
    pub name: String,
    /// Whether a longer run would have no more of it.
    pub is_one_time: bool,
    /// Whether it is repeated work with a notable share of the run. Only then does it have advice.
    pub matters: bool,
    /// How many steps it has.
    pub steps: u64,
    /// The median time from the start of one of its steps to the start of the next.
    pub period_ns: Option<i64>,
    /// Its time, with the pauses after its steps.
    pub time: Breakdown,
    /// The time in which the GPU was idle between the end of one of its steps and the start of the next.
    pub between_steps_ns: i64,
    /// Its kernels.
    pub kernels: KernelMix,
    /// The waits that stalled longest in it.
    pub waits: Vec<WaitTotal>,
    /// What could be gained in it, the most first.
    pub advice: Vec<Advice>,
}

impl Analysis {
    /// `advice` is that for `scope`. It serves for a phase that is all but the same, which spares its replays.
    pub(super) fn phase_overviews(
        &self,
        found: &Loop,
        scope: &Breakdown,
        advice: &[Advice],
    ) -> Vec<PhaseOverview> {
        let (run, all) = (self.graph.span(), found.spans(|_| true));
        let steady_ns = length(&found.spans(|step| found.is_steady(step)));
        let of_steps = |place: usize| {
            let (info, is_own) = (&found.phases[place], |step: &Step| step.phase == place);
            let own = || found.steps.iter().filter(|step| is_own(step));
            let (spans, steps) = (found.spans(is_own), own().count());
            let pauses: Vec<Span> =
                own().map(|step| Span { start: step.span.end, end: step.until }).collect();
            let idle = |pause: &Span| pause.duration() - self.busy_time(*pause);
            let has_share = length(&spans) >= steady_ns / MATTERS_ONE_IN
                || steps as i64 > found.steps.len() as i64 / MATTERS_ONE_IN + 1;
            let mut phase = PhaseOverview {
                is_one_time: !info.is_steady,
                matters: info.is_steady && has_share,
                steps: steps as u64,
                period_ns: found.median_period(is_own),
                between_steps_ns: total(self.selected(&pauses).iter().map(idle)),
                ..self.part(&info.name, &spans)
            };
            if phase.matters {
                let active = intersection(&phase.time.spans, &[self.active_span()]);
                phase.waits = self.waits_in(&phase.time.spans);
                phase.advice = match length(&active) >= scope.elapsed_ns - scope.elapsed_ns / 100 {
                    true => advice.to_vec(),
                    false => self.advice(&self.breakdown_over(&active)),
                };
                phase.locate_host_time(found.marker.as_deref());
            }
            phase
        };
        let between = |start: i64, end: i64| Span { start, end };
        let breaks: Vec<Span> = all.windows(2).map(|pair| between(pair[0].end, pair[1].start)).collect();
        let mut phases = vec![self.part(SET_UP, &[between(run.start, all[0].start.max(run.start))])];
        phases.extend((0..found.phases.len()).map(of_steps));
        phases.push(PhaseOverview { is_one_time: false, ..self.part(BREAKS, &breaks) });
        phases.push(self.part(SHUTDOWN, &[between(all[all.len() - 1].end.min(run.end), run.end)]));
        phases.retain(|phase| phase.steps > 0 || phase.time.elapsed_ns > 0);
        phases
    }

    /// A part of the run that has no steps.
    fn part(&self, name: &str, spans: &[Span]) -> PhaseOverview {
        let time = self.breakdown_over(spans);
        PhaseOverview {
            name: name.to_owned(),
            is_one_time: true,
            matters: false,
            steps: 0,
            period_ns: None,
            between_steps_ns: 0,
            kernels: self.kernel_mix(&time.spans),
            time,
            waits: Vec::new(),
            advice: Vec::new(),
        }
    }

    /// The waits for work that ended in `spans`.
    pub(super) fn waits_in(&self, spans: &[Span]) -> Vec<WaitTotal> {
        let is_inside = |wait: &Dependency| {
            let end = wait.producer.map_or(0, |work| self.records().work[work].end);
            !reaching(spans, Span { start: end - 1, end }, |&span| span).is_empty()
        };
        costliest(self.wait_totals_of(false, is_inside))
    }

    pub(crate) fn advice_scope(&self, found: Option<&Loop>) -> Breakdown {
        self.breakdown_over(&self.advice_spans(found))
    }

    /// The time that advice on the whole run is about: its steps, without what happens only once.
    /// Warm-up is left out only if it costs over a tenth of the rest, so that stakes mostly cover all steps.
    pub(crate) fn advice_spans(&self, found: Option<&Loop>) -> Vec<Span> {
        let Some(found) = found else { return vec![self.active_span()] };
        let (steady, usual) = (found.spans(|step| found.is_steady(step)), found.median_period(|_| true));
        let warm_up = found.steps.iter().filter(|step| !found.is_steady(step));
        let excess = total(warm_up.map(|step| step.tile().duration() - usual.unwrap_or(0)));
        let spans =
            if !steady.is_empty() && excess > length(&steady) / 10 { steady } else { found.spans(|_| true) };
        let spans = intersection(&spans, &[self.active_span()]);
        if spans.is_empty() { vec![self.active_span()] } else { spans }
    }
}

impl PhaseOverview {
    /// Says where the host holds the GPU up, if that is mostly outside the marked steps.
    fn locate_host_time(&mut self, marker: Option<&str>) {
        let is_between = |it: &&mut Advice| {
            it.kind == AdviceKind::HostBound && self.between_steps_ns >= it.at_stake_ns / 2
        };
        if let Some((advice, marker)) = self.advice.iter_mut().find(is_between).zip(marker) {
            advice.finding = format!("The GPU waits for the host, above all between the {marker:?} ranges.");
            advice.action =
                "Prepare the next step while this one runs, or profile the CPU between steps.".to_owned();
        }
    }
}
