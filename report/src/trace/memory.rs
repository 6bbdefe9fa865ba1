//! The memory in use on each device: its course, its peak, and what held that.

use std::cmp::Reverse;
use std::sync::Arc;

use rocpd_analysis::Analysis;
use rocpd_query::{Columns, Span};
use serde::Serialize;

use super::Context;
use super::places::Place;
use super::rows::Row;
use crate::Result;
use crate::chart::{Chart, Line, Point, Unit};

/// A chart is about as many pixels wide.
const MOST_POINTS: usize = 400;
const MOST_SITES: usize = 12;

#[derive(Serialize)]
pub struct Memory {
    devices: Vec<Device>,
    /// The rows of `memory_sites` that held most at the peak or at the end. They lead to the peak.
    sites: Vec<Row>,
    lacks: Vec<String>,
}

#[derive(Serialize)]
struct Device {
    /// Its row of `memory_summary`, which leads to the peak.
    summary: Row,
    chart: String,
}

/// The bytes that are live, and those that the allocator holds.
type Level = (Option<i64>, Option<i64>);

/// The highest level in each of some equal stretches of a run.
#[derive(Default)]
struct Course {
    highest: Vec<Level>,
    now: Level,
}

impl Course {
    /// Levels come in order, and each lasts until the next.
    fn reach(&mut self, stretch: usize, level: Level) {
        self.highest.resize(self.highest.len().max(stretch + 1), self.now);
        let (live, reserved) = &mut self.highest[stretch];
        (*live, *reserved, self.now) = (level.0.max(*live), level.1.max(*reserved), level);
    }
}

impl Memory {
    /// `run` is the time that the charts cover.
    pub fn of(analysis: &Arc<Analysis>, run: Span, context: Context<'_>) -> Result<Self> {
        let summaries = Row::all(analysis, "memory_summary")?;
        let mut memory =
            Self { devices: Vec::new(), sites: Vec::new(), lacks: analysis.lacks("memory_summary")? };
        if summaries.is_empty() {
            return Ok(memory);
        }
        let count = context.room.shared_by(summaries.len()).points().min(MOST_POINTS);
        let stretch_ns = (run.duration() / count as i64).saturating_add(1);
        let mut courses: Vec<Course> = summaries.iter().map(|_| Course::default()).collect();
        let devices: Vec<_> = summaries.iter().map(device_of).collect();
        for batch in analysis.table("memory_usage")? {
            let batch = batch?;
            let (times, types, live) =
                (batch.integers("time")?, batch.texts("agent_type")?, batch.integers("live_bytes")?);
            let ids = batch.integers("agent_id")?.iter().zip(batch.integers("gpu")?);
            for (row, ((agent, gpu), reserved)) in ids.zip(batch.integers("reserved_bytes")?).enumerate() {
                let device = (types.get(row).unwrap_or_default(), agent, gpu);
                let Some(place) = devices.iter().position(|it| *it == device) else { continue };
                let stretch =
                    (times.value(row).saturating_sub(run.start) / stretch_ns).clamp(0, count as i64 - 1);
                courses[place].reach(stretch as usize, (Some(live.value(row)), reserved));
            }
        }
        let stretch = |place: usize| {
            let start = run.start.saturating_add(stretch_ns.saturating_mul(place as i64));
            Span { start, end: start.saturating_add(stretch_ns) }
        };
        for (mut summary, mut course) in summaries.into_iter().zip(courses) {
            course.reach(count - 1, course.now);
            summary.place =
                summary.integer("peak_time").map(|it| Place::of(Span { start: it, end: it }, context));
            let times = (0..count).map(|place| context.times(stretch(place)));
            memory.devices.push(Device { summary, chart: chart(&course.highest, times).json()? });
        }
        let held = |site: &Row| site.integer("at_peak_bytes").max(site.integer("unfreed_bytes"));
        memory.sites = Row::all(analysis, "memory_sites")?;
        memory.sites.retain(|site| held(site) > Some(0));
        memory.sites.sort_by_key(|site| Reverse((site.text("agent_type") == "GPU", held(site))));
        memory.sites.truncate(MOST_SITES);
        for site in &mut memory.sites {
            let mut summaries = memory.devices.iter().map(|device| &device.summary);
            site.place = summaries.find(|it| device_of(it) == device_of(site)).and_then(|it| it.place);
        }
        Ok(memory)
    }
}

fn device_of(row: &Row) -> (&str, Option<i64>, Option<i64>) {
    (row.text("agent_type"), row.integer("agent_id"), row.integer("gpu"))
}

fn chart(levels: &[Level], times: impl Iterator<Item = [i64; 2]>) -> Chart {
    let point = |place| Point { place: Some(place), ..Point::default() };
    let mut lines = vec![
        Line::beside("reserved", levels.iter().map(|it| it.1)),
        Line::main("in use", levels.iter().map(|it| it.0)),
    ];
    lines.retain(|line| line.values.iter().any(Option::is_some));
    Chart { unit: Unit::Bytes, lines, points: times.map(point).collect(), ..Chart::default() }
}
