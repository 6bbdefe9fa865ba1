//! The top of the page for several ranks: whom the others wait for, when, and along which path.

mod lanes;
mod lineup;
mod steps;

use rocpd_analysis::{Job, Ranks};
use rocpd_convert::screen;
use serde::Serialize;

use self::lanes::Lanes;
pub use self::lineup::Lineup;
use self::lineup::{MOST_LANES, Member};
use self::steps::StepGrid;
use super::Context;
use super::activity::Activity;
use super::timeline::{Exact, Timeline};
use crate::{Result, page};

#[derive(Serialize)]
pub struct JobSection<'a> {
    summary: &'a Ranks,
    /// The sentences of `rocpd analyze ranks`.
    verdict: Vec<String>,
    /// Those that there is room to list.
    ranks: Vec<Member<'a>>,
    rank_count: usize,
    /// A [`StepGrid`], as JSON.
    grid: String,
    grid_rows: usize,
    timeline: Timeline,
    lanes: usize,
}

impl<'a> JobSection<'a> {
    /// `work` is what [`Lineup::work_of`] kept of the recordings.
    pub fn of(
        job: &Job,
        lineup: Lineup<'a>,
        work: Vec<(usize, Activity)>,
        context: Context<'_>,
    ) -> Result<Self> {
        let tables = job.with_tables();
        let grid = StepGrid::of(&tables, &lineup, context)?;
        let activity = Lanes::lay_out(&tables, &lineup, &job.alignment()?, &work)?;
        let exact = Exact::choose(&activity, grid.middle.as_slice(), context.room.items());
        Ok(Self {
            summary: lineup.ranks,
            verdict: lineup.ranks.verdict(|nanoseconds| screen::duration(nanoseconds as f64)),
            ranks: lineup.foremost(context.room.rows()).into_iter().cloned().collect(),
            rank_count: lineup.count(),
            grid: page::script_json(&grid)?,
            grid_rows: grid.row_count(),
            timeline: Timeline::new(&activity, &exact, grid.middle, context)?,
            lanes: lineup.count().min(MOST_LANES),
        })
    }
}
