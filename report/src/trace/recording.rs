//! All that the page shows of a recording that it shows in full.

use std::sync::Arc;

use rocpd_analysis::{Analysis, Overview, PhaseOverview};
use rocpd_query::{Span, Trace};
use serde::Serialize;

use super::activity::Activity;
use super::kernels::KernelTable;
use super::memory::Memory;
use super::phases::{Explanation, Scope};
use super::places::{Place, Places};
use super::timeline::{Exact, Timeline};
use super::{Context, TraceReportOptions, causes, tracks};
use crate::Result;

#[derive(Serialize)]
pub struct Section {
    timeline: Timeline,
    /// A page that is only a timeline has none.
    details: Option<Details>,
}

#[derive(Serialize)]
struct Details {
    /// One for each of the overview's phases.
    phase_places: Vec<Place>,
    scopes: Vec<Explanation>,
    operators: causes::Table,
    kernels: KernelTable,
    occupancy: causes::Table,
    memory: Memory,
    /// One for each of the overview's waits.
    wait_places: Vec<Option<Place>>,
}

impl Section {
    /// Also returns what it drew, for the timeline of a job.
    pub fn of(
        recording: &Trace,
        analysis: &Arc<Analysis>,
        overview: &Overview,
        options: &TraceReportOptions,
        context: Context<'_>,
    ) -> Result<(Self, Activity)> {
        // A launcher or a data loader lacks the ranges that mark the others' steps.
        let has_steps = overview.steps.is_some();
        let phases = if has_steps { analysis.phases(options.step.as_deref())? } else { Vec::new() };
        let queue = if overview.queues == 0 { "stream" } else { "queue" };
        let activity = tracks::of(recording, analysis, &phases, queue)?;
        let scopes = Scope::all(overview, &phases);
        let centres: Vec<Span> = scopes.iter().filter_map(Scope::middle_step).collect();
        let exact = Exact::choose(&activity, &centres, context.room.items());
        let timeline = Timeline::new(&activity, &exact, Scope::opening(&scopes), context)?;
        if options.timeline_only {
            return Ok((Self { timeline, details: None }, activity));
        }

        let places = Places::new(&activity, &exact, context);
        let of_phase = |it: &PhaseOverview| places.of_span(Span { start: it.time.start, end: it.time.end });
        let of_scope = context.shared_by(scopes.len());
        let details = Details {
            phase_places: overview.phases.iter().map(of_phase).collect(),
            scopes: scopes.iter().map(|it| it.explain(analysis, &places, of_scope)).collect::<Result<_>>()?,
            operators: causes::operators(analysis, &places, context.room)?,
            kernels: KernelTable::of(&activity, &places, context.room),
            occupancy: causes::occupancy(analysis, &places, context.room)?,
            memory: Memory::of(analysis, exact.whole, context)?,
            wait_places: overview.waits.iter().map(|waits| places.of_waits(waits)).collect(),
        };
        Ok((Self { timeline, details: Some(details) }, activity))
    }
}
