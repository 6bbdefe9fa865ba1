//! The table `critical_path`.

use std::sync::Arc;

use super::Segment;
use crate::tables::{Column, Row, Rows};
use crate::{Analysis, Result};

pub struct PathRow {
    seq: usize,
    it: Segment,
}

impl Row for PathRow {
    const TABLE: &'static str = "critical_path";
    const DESCRIPTION: &'static str = "a segment of the critical path; in order they tile the run";
    const COLUMNS: &'static [Column<Analysis, Self>] = &[
        Column::text("guid", |a, _| Some(a.guid())),
        Column::integer("seq", |_, row| Some(row.seq as i64)),
        Column::text("kind", |a, row| Some(row.it.activity.kind(a.records()).as_str())),
        Column::text("name", |a, row| Some(a.label_of(row.it.activity, row.it.span).text(a.records()))),
        Column::integer("dispatch_id", |a, row| a.work_at(row.it.activity.work())?.dispatch_id()),
        Column::integer("id", |a, row| Some(a.work_at(row.it.activity.work())?.row)),
        Column::integer("correlation_id", |a, row| row.it.activity.correlation(a.records())),
        Column::integer("queue_id", |a, row| a.queue_id_of(row.it.activity.work())),
        Column::integer("stream_id", |a, row| Some(a.records().place(row.it.activity.work()?).stream_id)),
        Column::integer("tid", |a, row| a.tid(row.it.activity.thread(a.records()))),
        Column::integer("start", |_, row| Some(row.it.span.start)),
        Column::integer("end", |_, row| Some(row.it.span.end)),
        Column::integer("duration", |_, row| Some(row.it.span.duration())),
        Column::integer("held_ns", |a, row| {
            let work = row.it.activity.work()?;
            Some(a.records().work[work].start - a.sharing().hold(work)?.ready)
        }),
        Column::integer("held_by_dispatch_id", |a, row| {
            a.records().work[a.sharing().hold(row.it.activity.work()?)?.holder].dispatch_id()
        }),
    ];

    fn all(analysis: &Arc<Analysis>) -> Result<Rows<Self>> {
        let analysis = Arc::clone(analysis);
        Ok(Box::new((0..analysis.path().len()).map(move |seq| Self { seq, it: analysis.path()[seq] })))
    }
}
