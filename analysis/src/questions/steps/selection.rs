//! Narrows a trace to a phase, some steps, or the work launched in a named range.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use rocpd_query::{Excerpt, Span, Trace};

use super::launches::{Launches, between};
use super::markers::ranges_named;
use super::{Families, Loop, SET_UP, SHUTDOWN, Step};
use crate::ids::*;
use crate::time::{intersection, reaching, union};
use crate::{Analysis, Error, Job, Result};

/// A part of a run, by what the program was doing. Where several fields are set, all must hold.
///
/// ```no_run
/// let mut decode = rocpd_analysis::Selection::default();
/// decode.phase = Some("decode".to_owned());
/// let trace = decode.apply(&rocpd_query::Trace::open(["results.db"])?)?;
/// # Ok::<(), rocpd_analysis::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Selection {
    /// The steps of this phase; or `set-up` or `shutdown`, for what comes before or after all steps.
    pub phase: Option<String>,
    /// The steps with these numbers.
    pub steps: Option<StepNumbers>,
    /// Every marker range of this name, with the GPU work that was launched in it.
    pub range: Option<String>,
    /// The marker range that is one step, if it is not to be found automatically.
    pub step_marker: Option<String>,
    /// Whether calls and ranges that lie only partly inside are kept too.
    pub overlapping: bool,
}

/// Steps by their numbers in the table `iterations`, written `7`, `3-7` or `3-`. Both ends are included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StepNumbers {
    first: u64,
    last: Option<u64>,
}

impl FromStr for StepNumbers {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (first, last) = text.trim().split_once('-').unwrap_or((text, text));
        let read = || {
            let last = if last.is_empty() { None } else { Some(last.trim().parse().ok()?) };
            Some(Self { first: first.trim().parse().ok()?, last })
        };
        read()
            .filter(|it| it.last.is_none_or(|last| it.first <= last))
            .ok_or_else(|| Error::BadStepNumbers(text.to_owned()))
    }
}

impl fmt::Display for StepNumbers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.last {
            Some(last) if last == self.first => write!(f, "step {last}"),
            Some(last) => write!(f, "steps {} to {last}", self.first),
            None => write!(f, "the steps from {} on", self.first),
        }
    }
}

/// What is selected of one recording.
struct Chosen {
    host: Vec<Span>,
    gpu: Vec<Span>,
    /// For each kernel and copy, whether it is.
    work: Vec<bool>,
}

impl Selection {
    /// The same recordings, with only the selected calls and ranges, and the GPU work that they launched.
    ///
    /// Each recording is selected from on its own. One that has no such part keeps no rows; it is an
    /// error if none has.
    pub fn apply(&self, trace: &Trace) -> Result<Trace> {
        if self.phase.is_none() && self.steps.is_none() && self.range.is_none() {
            return Ok(trace.clone());
        }
        let attempt = |analysis: &Analysis| {
            (analysis.guid().to_owned(), analysis.records().work.len(), self.excerpt(analysis))
        };
        let attempts = Job::for_one_question(trace).each(|analysis| Ok(attempt(analysis)))?;
        let (mut excerpts, mut failures) = (Vec::new(), Vec::new());
        for (guid, work, attempt) in attempts {
            let excerpt = attempt.unwrap_or_else(|error| {
                failures.push((work, error));
                Excerpt::default()
            });
            excerpts.push((guid, excerpt));
        }
        let lacking = failures.iter().filter(|(work, _)| *work > 0).count();
        if failures.len() == excerpts.len()
            && let Some((_, error)) = failures.into_iter().max_by_key(|(work, _)| *work)
        {
            return Err(error);
        }
        let work: usize = excerpts.iter().map(|(_, it)| it.kernels.len() + it.copies.len()).sum();
        let mut notice = format!("only {self} is read, with {work} of the kernels and copies");
        if excerpts.iter().any(|(_, it)| it.gpu.len() > 1) {
            notice +=
                "; what-if and the analysis tables take what lies between its parts for time on the host";
        }
        if lacking > 0 {
            notice +=
                &format!("; {lacking} of {} recordings have no such part, and are left out", excerpts.len());
        }
        Ok(trace.with_excerpts(excerpts, notice))
    }

    fn excerpt(&self, analysis: &Analysis) -> Result<Excerpt> {
        let found = analysis.find_loop(self.step_marker.as_deref())?;
        let by_steps =
            (self.phase.is_some() || self.steps.is_some()).then(|| self.of_steps(analysis, found.as_ref()));
        let by_range = self.range.as_deref().map(|name| of_ranges(analysis, name));
        let both = |a: Chosen, b: Chosen| Chosen {
            host: intersection(&a.host, &b.host),
            gpu: intersection(&a.gpu, &b.gpu),
            work: a.work.iter().zip(b.work).map(|(&a, b)| a && b).collect(),
        };
        let chosen = by_steps.transpose()?.into_iter().chain(by_range.transpose()?).reduce(both);
        let chosen = chosen.filter(|it| !it.host.is_empty()).ok_or_else(|| self.nothing(found.as_ref()))?;
        let rows = |is_copy: bool| {
            let work = analysis.records().work.iter().zip(&chosen.work);
            let kept = work.filter(|&(work, &is_chosen)| is_chosen && work.is_copy == is_copy);
            let mut rows: Vec<_> = kept.map(|(work, _)| (work.start, work.end, work.row)).collect();
            rows.sort_unstable();
            rows
        };
        let steps = found
            .and_then(|found| found.keeping(|step| !reaching(&chosen.gpu, step.tile(), |&it| it).is_empty()));
        Ok(Excerpt {
            kernels: rows(false),
            copies: rows(true),
            host: chosen.host,
            gpu: chosen.gpu,
            overlapping: self.overlapping,
            context: Some(Arc::new(steps)),
            keeps_surroundings: false,
        })
    }

    fn of_steps(&self, analysis: &Analysis, found: Option<&Loop>) -> Result<Chosen> {
        let found = found.ok_or(Error::NoSteps)?;
        let (run, first, last) =
            (analysis.graph.span(), &found.steps[0], &found.steps[found.steps.len() - 1]);
        let is_phase =
            |name: &str| self.phase.as_deref().is_none_or(|wanted| spelling(wanted) == spelling(name));
        let span = |start: i64, end: i64| Span { start, end };
        // The host's side of each part, and the GPU's.
        let parts: Vec<(Span, Span)> = match self.steps {
            None if is_phase(SET_UP) => {
                vec![(span(run.start, first.launched.start), span(run.start, first.span.start))]
            }
            None if is_phase(SHUTDOWN) => vec![(span(last.launched.end, run.end), span(last.until, run.end))],
            numbers => {
                let is_wanted = |&(place, step): &(usize, &Step)| {
                    let number = found.iteration(place).number;
                    is_phase(&found.phases[step.phase].name)
                        && numbers.is_none_or(|it| (it.first..=it.last.unwrap_or(u64::MAX)).contains(&number))
                };
                let part = |(place, step): (usize, &Step)| {
                    let next = found.steps.get(place + 1).filter(|next| next.span.start == step.until);
                    (
                        span(step.launched.start, next.map_or(step.launched.end, |next| next.launched.start)),
                        step.tile(),
                    )
                };
                found.steps.iter().enumerate().filter(is_wanted).map(part).collect()
            }
        };
        let host = union(parts.iter().map(|&(host, _)| host).filter(|host| host.start < host.end));
        let (launches, mut work) = (analysis.launches(), vec![false; analysis.records().work.len()]);
        for span in &host {
            launches[between(&launches, span.start, span.end)].iter().for_each(|&(_, id)| work[id] = true);
        }
        Ok(Chosen { host, gpu: union(parts.iter().map(|&(_, gpu)| gpu)), work })
    }

    fn nothing(&self, found: Option<&Loop>) -> Error {
        let describe = |found: &Loop| {
            let phases: Vec<&str> = found.phases.iter().map(|phase| &*phase.name).collect();
            let (first, last) = (found.iteration(0).number, found.iteration(found.steps.len() - 1).number);
            format!(
                "its steps are {first} to {last}, and its phases {SET_UP}, {} and {SHUTDOWN}",
                phases.join(", ")
            )
        };
        Error::NothingSelected {
            asked: self.to_string(),
            known: found.map_or("it has no steps".to_owned(), describe),
        }
    }
}

impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let range = self.range.as_ref().map(|name| format!("the ranges {name:?}"));
        let phase = self.phase.as_ref().map(|name| format!("the phase {name:?}"));
        let parts: Vec<String> =
            [range, self.steps.map(|steps| steps.to_string()), phase].into_iter().flatten().collect();
        if parts.is_empty() {
            f.write_str("all work")
        } else {
            write!(f, "the work in {}", parts.join(" of "))
        }
    }
}

/// `warmup` and `Warm_up` mean `warm-up`.
fn spelling(phase: &str) -> String {
    phase.to_lowercase().replace(['-', '_', ' '], "")
}

fn of_ranges(analysis: &Analysis, name: &str) -> Result<Chosen> {
    let records = analysis.records();
    let names = ranges_named(name, records, &Families::of(records))?;
    let is_named = |&place: &usize| names.binary_search(&records.ranges[place].name).is_ok();
    let mut places: Vec<usize> = (0..records.ranges.len()).filter(is_named).collect();
    let (launches, host) =
        (Launches::of(analysis, &places), union(places.iter().map(|&place| records.ranges[place].span)));
    places.sort_by_key(|&place| records.ranges[place].owner());
    let (mut gpu, mut work) = (Vec::new(), vec![false; records.work.len()]);
    for of_owner in places.chunk_by(|&a, &b| records.ranges[a].owner() == records.ranges[b].owner()) {
        let launches = launches.by(records.ranges[of_owner[0]].owner());
        for span in union(of_owner.iter().map(|&place| records.ranges[place].span)) {
            let launched = || launches[between(launches, span.start, span.end)].iter().map(|&(_, id)| id);
            launched().for_each(|id: WorkId| work[id] = true);
            gpu.push(launched().map(|id| records.work[id].span()).reduce(Span::hull).unwrap_or(span));
        }
    }
    gpu.sort_by_key(|span| span.start);
    Ok(Chosen { host, gpu: union(gpu), work })
}

impl Analysis {
    /// The parts of `spans` that are selected. What lies between them was left out, and is no idle time.
    pub(crate) fn selected(&self, spans: &[Span]) -> Vec<Span> {
        self.recording()
            .excerpt(self.guid())
            .map_or_else(|| spans.to_vec(), |it| intersection(spans, &it.gpu))
    }

    /// If a selection has several parts, the graph that also has what lies between them. Only that
    /// shows what the selected work waited for.
    pub(crate) fn with_surroundings(&self) -> Result<Option<Self>> {
        let excerpt = self.recording().excerpt(self.guid());
        let Some(excerpt) = excerpt.filter(|it| it.gpu.len() > 1) else { return Ok(None) };
        let widened = Excerpt { keeps_surroundings: true, ..Excerpt::clone(excerpt) };
        Self::of(&self.recording().with_excerpts([(self.guid().to_owned(), widened)], String::new()))
            .map(Some)
    }

    /// The steps that a selection kept, as they were found in the whole run; nothing if there is no selection.
    pub(super) fn selected_loop(&self) -> Option<&Option<Loop>> {
        self.recording().excerpt(self.guid())?.context.as_ref()?.downcast_ref()
    }
}
