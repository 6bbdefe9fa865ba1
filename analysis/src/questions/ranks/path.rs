//! The critical path of a job. It follows one rank back to the end of a collective, and goes on
//! from the start of the rank that came last to it:
//!
//! ```text
//! rank 0   ── compute ──▮·········waiting·········▮═transfer═▮══ compute ══▶
//! rank 1   ══ compute ════════════════════════════▮ transfer ▮── compute ──
//! ```

use std::sync::Arc;

use rocpd_query::Span;
use rustc_hash::FxHashSet;

use super::joined::Joined;
use crate::graph::Instant;
use crate::ids::*;
use crate::model::vocabulary::Purpose;
use crate::{Analysis, Job, PathKind, Result};

/// The kind of the segment in which a collective moves its data.
const TRANSFER: &str = "transfer";

/// A stretch of the path on one rank, up to the start of a part or the end of the recording.
#[derive(Clone, Copy)]
pub struct Leg {
    pub member: usize,
    pub span: Span,
    until: Option<u32>,
    /// The part whose end it begins with.
    after: Option<u32>,
}

/// A row of `job_path`.
pub struct JobSegment {
    pub member: usize,
    pub kind: &'static str,
    pub name: Arc<str>,
    pub dispatch_id: Option<i64>,
    pub collective: Option<usize>,
    pub span: Span,
}

impl Joined {
    /// From the job's end back to its start.
    pub(super) fn legs(&self) -> Vec<Leg> {
        let roster = &self.roster;
        let Some((job, last)) = self.longest(|recording| self.recording_span(recording).end) else {
            return Vec::new();
        };
        let (mut member, mut leads) = (roster.recordings[last].member, &roster.recordings[last].last_leads);
        let (mut legs, mut until, mut end, mut seen) = (Vec::new(), None, job.end, FxHashSet::default());
        loop {
            // Times that contradict each other could lead in a circle.
            let after = leads.0[0].part().map(|part| part as u32).filter(|&part| seen.insert(part));
            let next = after.map(|part| self.awaited(part));
            let start = next.map_or(job.start, |part| self.span(part).start.max(job.start)).min(end);
            legs.push(Leg { member, span: Span { start, end }, until, after });
            (until, end) = (next, start);
            let Some(part) = until else { return legs };
            (member, leads) = (roster.member(part), &roster.part(part).leads);
        }
    }

    /// In order, tiling the job's time.
    pub(super) fn path(&self, job: &Job) -> Result<Vec<JobSegment>> {
        let legs = self.legs();
        let mut of_recording = vec![Vec::new(); self.roster.recordings.len()];
        legs.iter().for_each(|&leg| of_recording[self.roster.members[leg.member].recording].push(leg));
        let places: Vec<usize> =
            (0..of_recording.len()).filter(|&place| !of_recording[place].is_empty()).collect();
        let segments = job.each_of(&places, |place, analysis| {
            Ok(of_recording[place].iter().flat_map(|&leg| self.segments(analysis, leg)).collect::<Vec<_>>())
        })?;
        let mut segments: Vec<JobSegment> = segments.into_iter().flatten().collect();
        segments.sort_by_key(|segment| segment.span.start);
        Ok(segments)
    }

    fn segments(&self, analysis: &Analysis, leg: Leg) -> Vec<JobSegment> {
        let (graph, records, clock) = (&analysis.graph, analysis.records(), self.clock(leg.member));
        let work = |part: u32| WorkId::at(self.roster.part(part).work as usize);
        let is_collective_end = |node: NodeId| matches!(graph.instant(node), Instant::WorkEnd(work) if records.purpose(&records.work[work]) == Purpose::Collective);
        let last = leg.until.map_or(graph.end(), |part| graph.work_start(work(part)));
        let own = last.map_or(Vec::new(), |node| analysis.path_back(node, is_collective_end));

        let (mut segments, mut end) = (Vec::new(), leg.span.end);
        let mut add = |start: i64, kind, name: Arc<str>, work: Option<WorkId>, collective| {
            let span = Span { start: start.clamp(leg.span.start, end), end };
            let dispatch_id = analysis.work_at(work).and_then(|work| work.dispatch_id());
            end = span.start;
            if span.duration() > 0 {
                segments.push(JobSegment { member: leg.member, kind, name, dispatch_id, collective, span });
            }
        };
        for segment in own.iter().rev() {
            let (kind, name) = (
                segment.activity.kind(records),
                analysis.label_of(segment.activity, segment.span).text(records),
            );
            add(clock.align(segment.span.start), kind.as_str(), name.into(), segment.activity.work(), None);
        }
        match leg.after {
            Some(part) => {
                let name = records.work_name(work(part)).into();
                add(leg.span.start, TRANSFER, name, Some(work(part)), self.collectives.of(part));
            }
            None => add(leg.span.start, PathKind::Unknown.as_str(), "before the trace".into(), None, None),
        }
        segments
    }
}
