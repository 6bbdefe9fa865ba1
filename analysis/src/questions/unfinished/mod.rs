//! Why a program hangs, and the table `unfinished`.

mod story;

use std::sync::Arc;

use crate::ids::SiteId;
use crate::model::records::Pending;
use crate::tables::{Column, Row, Rows};
use crate::{Analysis, Result};

/// What keeps something from ending. Numbers are places among the pending, so the oldest has the least.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Obstacle {
    /// It waits for nothing that was traced.
    None,
    /// The running work at the root of its wait; the oldest if there are several.
    Root(usize),
    /// It is in a cycle of waits, or behind one.
    Deadlock,
}

/// Follows the waits backwards from what is running. All that this does not reach is deadlocked.
fn obstacles(pending: &[Pending]) -> Vec<Obstacle> {
    let mut waiters = vec![Vec::new(); pending.len()];
    for (waiter, it) in pending.iter().enumerate() {
        it.waits_for.iter().for_each(|&awaited| waiters[awaited].push(waiter));
    }
    let mut unexplained: Vec<usize> = pending.iter().map(|it| it.waits_for.len()).collect();
    let mut ready: Vec<usize> = (0..pending.len()).filter(|&place| unexplained[place] == 0).collect();
    let mut obstacles = vec![Obstacle::Deadlock; pending.len()];
    while let Some(place) = ready.pop() {
        let root_of =
            |&awaited: &usize| if let Obstacle::Root(root) = obstacles[awaited] { root } else { awaited };
        obstacles[place] =
            pending[place].waits_for.iter().map(root_of).min().map_or(Obstacle::None, Obstacle::Root);
        for &waiter in &waiters[place] {
            unexplained[waiter] -= 1;
            ready.extend((unexplained[waiter] == 0).then_some(waiter));
        }
    }
    obstacles
}

impl Analysis {
    /// Where the program made the call, or submitted the work, if its stack was recorded.
    fn site_of_pending(&self, pending: &Pending) -> Option<SiteId> {
        self.records().sites.recorded.get(&pending.correlation?).copied()
    }
}

pub struct UnfinishedRow {
    place: usize,
    obstacle: Obstacle,
}

impl UnfinishedRow {
    fn of<'a>(&self, analysis: &'a Analysis) -> &'a Pending {
        &analysis.records().pending[self.place]
    }
}

impl Row for UnfinishedRow {
    const TABLE: &'static str = "unfinished";
    const DESCRIPTION: &'static str = "a packet, copy or call that never ended, and what it waits for";
    const COLUMNS: &'static [Column<Analysis, Self>] = &[
        Column::text("guid", |a, _| Some(a.guid())),
        Column::text("kind", |a, row| Some(&row.of(a).kind)),
        Column::text("name", |a, row| Some(&row.of(a).name)),
        Column::integer("tid", |a, row| row.of(a).tid),
        Column::integer("queue_id", |a, row| row.of(a).queue_id),
        Column::integer("stream_id", |a, row| row.of(a).stream_id),
        Column::integer("stack_id", |a, row| row.of(a).correlation),
        Column::text("state", |a, row| {
            Some(if row.obstacle == Obstacle::None || row.of(a).is_call() { "running" } else { "queued" })
        }),
        Column::integer("since", |a, row| Some(row.of(a).since)),
        Column::integer("pending_ns", |a, row| Some(row.of(a).duration())),
        Column::text("blocked_by", |a, row| match row.obstacle {
            Obstacle::Root(root) => Some(&a.records().pending[root].name),
            Obstacle::None | Obstacle::Deadlock => None,
        }),
        Column::integer("deadlocked", |_, row| Some((row.obstacle == Obstacle::Deadlock).into())),
        Column::text("file", |a, row| a.file_of(a.site_of_pending(row.of(a)))),
        Column::integer("line", |a, row| a.line_of(a.site_of_pending(row.of(a)))),
    ];

    fn all(analysis: &Arc<Analysis>) -> Result<Rows<Self>> {
        let obstacles = obstacles(&analysis.records().pending).into_iter().enumerate();
        Ok(Box::new(obstacles.map(|(place, obstacle)| Self { place, obstacle })))
    }
}
