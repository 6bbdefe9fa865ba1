//! The report of a trace: its problems, its job if it has ranks, and the recordings that matter.

mod activity;
mod causes;
mod choice;
mod job;
mod kernels;
mod memory;
mod phases;
mod places;
mod recording;
mod room;
mod rows;
mod timeline;
mod tracks;

use rocpd_analysis::{Job, Overview, Problem, Ranks};
use rocpd_query::{ShortNames, Span, Trace};
use serde::Serialize;

use self::choice::Choice;
use self::job::{JobSection, Lineup};
use self::recording::Section;
use self::room::{MOST_PAGE_BYTES, Room};
use crate::{Result, page};

/// The recordings that are shown in full. They share the page's room.
const MOST_SECTIONS: usize = 16;
/// Every rank of a job tends to have the same problem, and the same notice.
const MOST_PROBLEMS: usize = 8;
/// How often a page that is too large is made again with half of the room.
const MOST_HALVINGS: u32 = 4;

/// What the report of a trace shows.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TraceReportOptions {
    /// The marker range that is one step. Without it, the one that repeats is found.
    pub step: Option<String>,
    /// Whether to leave out all but the timeline, as for a notebook.
    pub timeline_only: bool,
}

/// What every part of a page goes by.
#[derive(Clone, Copy)]
struct Context<'a> {
    room: Room,
    names: &'a ShortNames,
    /// The trace's start.
    origin: i64,
}

impl Context<'_> {
    fn shared_by(self, parts: usize) -> Self {
        Self { room: self.room.shared_by(parts), ..self }
    }

    /// The start and the end of `span`, as pages count them.
    fn times(self, span: Span) -> [i64; 2] {
        [span.start, span.end].map(|time| time.saturating_sub(self.origin))
    }
}

#[derive(Serialize)]
struct Page<'a> {
    timeline_only: bool,
    files: Vec<String>,
    window: Option<[i64; 2]>,
    /// What was said on opening the trace, such as which phase is selected.
    notices: Vec<String>,
    /// The first few recordings that had not ended.
    hung: Vec<&'a Overview>,
    unlisted_hung: usize,
    /// Whether each is severe, and what it is. The severe ones come first.
    problems: Vec<(bool, String)>,
    unlisted_problems: usize,
    job: Option<JobSection<'a>>,
    /// Those that there is room to list, in the order of their ranks.
    recordings: Vec<Recording<'a>>,
    recording_count: usize,
    /// The place of the one that is shown at first.
    opening: usize,
}

#[derive(Serialize)]
struct Recording<'a> {
    place: usize,
    file: Option<String>,
    reason: Option<&'static str>,
    overview: &'a Overview,
    section: Option<Section>,
}

/// A page that explains `trace`.
pub fn trace_report(trace: &Trace, options: &TraceReportOptions) -> Result<String> {
    job_report(&Job::of(trace), options)
}

/// As [`trace_report`], from the graphs that `job` may have built already.
pub fn job_report(job: &Job, options: &TraceReportOptions) -> Result<String> {
    let (trace, step) = (job.trace(), options.step.as_deref());
    let overviews = step.map_or_else(|| job.overviews(), |step| job.overviews_by(step))?;
    let has_ranks = overviews.iter().map(|overview| overview.gpus.len()).sum::<usize>() > 1;
    let job = step.filter(|_| has_ranks).map_or_else(|| Ok(job.clone()), |step| job.joined_by(step))?;
    let ranks = has_ranks.then(|| job.ranks(None)).transpose()?.filter(|it| it.matched_collectives > 0);
    let (names, origin) = (ShortNames::of_trace(trace)?, trace.bounds()?.map_or(0, |bounds| bounds.start));

    // Names and numbers of any length come from the trace, so only the finished page tells its size.
    let mut html = String::new();
    for halvings in 0..=MOST_HALVINGS {
        let context = Context { room: Room::PAGE.shared_by(1 << halvings), names: &names, origin };
        html = page::render(
            "trace.html",
            Page::of(&job, &overviews, ranks.as_ref(), options, context)?,
            &names,
        )?;
        if html.len() < MOST_PAGE_BYTES {
            break;
        }
    }
    Ok(html)
}

impl<'a> Page<'a> {
    fn of(
        job: &Job,
        overviews: &'a [Overview],
        ranks: Option<&'a Ranks>,
        options: &TraceReportOptions,
        context: Context<'_>,
    ) -> Result<Self> {
        let choices = choice::by_importance(overviews, ranks);
        let shown: Vec<usize> = choices.iter().take(MOST_SECTIONS).map(|choice| choice.place).collect();
        let lineup = ranks.map(|ranks| Lineup::of(ranks, overviews, &choices));
        // A job's timeline has the GPU work of several ranks, and takes the room of half of them.
        let parts = shown.len() + lineup.as_ref().map_or(0, |_| shown.len().div_ceil(2));
        let split = job.trace().split();
        let sections = job.each_of(&shown, |place, analysis| {
            let section =
                Section::of(&split[place], analysis, &overviews[place], options, context.shared_by(parts));
            Ok(section.map(|(section, all)| (section, lineup.as_ref().map(|it| it.work_of(place, all)))))
        })?;
        let (sections, work): (Vec<_>, Vec<_>) = sections.into_iter().collect::<Result<_>>()?;
        let of_job =
            |lineup| JobSection::of(job, lineup, work.into_iter().flatten().collect(), context.shared_by(3));

        let mut sections = sections.into_iter();
        let recording = |&Choice { place, reason }: &Choice| Recording {
            place,
            reason,
            file: file_names(&split[place]).next(),
            overview: &overviews[place],
            section: sections.next(),
        };
        // A job lists its ranks itself.
        let listed = if ranks.is_some() { shown.len() } else { context.room.rows().max(shown.len()) };
        let mut recordings: Vec<Recording<'_>> = choices.iter().take(listed).map(recording).collect();
        let rank = |it: &Recording<'_>| it.overview.rank.as_ref().and_then(|rank| rank.parse::<u64>().ok());
        recordings.sort_by_key(|it| (rank(it).unwrap_or(u64::MAX), it.place));

        let hung = overviews.iter().filter(|overview| overview.hang.is_some());
        let mut problems: Vec<&Problem> = overviews.iter().flat_map(|overview| &overview.problems).collect();
        problems.sort_by_key(|problem| !problem.is_severe);
        Ok(Self {
            timeline_only: options.timeline_only,
            files: file_names(job.trace()).collect(),
            window: job.trace().window().map(|window| context.times(window.span)),
            notices: job.trace().notices().iter().take(MOST_PROBLEMS).cloned().collect(),
            hung: hung.clone().take(MOST_PROBLEMS).collect(),
            unlisted_hung: hung.skip(MOST_PROBLEMS).count(),
            problems: problems.iter().take(MOST_PROBLEMS).map(|it| (it.is_severe, it.to_string())).collect(),
            unlisted_problems: problems.len().saturating_sub(MOST_PROBLEMS),
            job: lineup.map(of_job).transpose()?,
            recordings,
            recording_count: overviews.len(),
            opening: shown.first().copied().unwrap_or_default(),
        })
    }
}

fn file_names(trace: &Trace) -> impl Iterator<Item = String> {
    let inputs = trace.inputs().into_iter();
    inputs.map(|input| input.path().file_name().unwrap_or_default().to_string_lossy().into_owned())
}
