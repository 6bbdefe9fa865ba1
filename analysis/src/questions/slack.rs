//! The table `slack`: how much longer each kernel and copy could take at no cost.

use std::sync::Arc;

use crate::ids::*;
use crate::tables::{Column, Row, Rows};
use crate::{Analysis, Result};

pub struct SlackRow {
    work: WorkId,
    slack_ns: Option<i64>,
}

impl Row for SlackRow {
    const TABLE: &'static str = "slack";
    const DESCRIPTION: &'static str = "a kernel or copy, and how much longer it could take at no cost";
    const COLUMNS: &'static [Column<Analysis, Self>] = &[
        Column::text("guid", |a, _| Some(a.guid())),
        Column::text("kind", |a, row| a.kind_of(Some(row.work))),
        Column::integer("id", |a, row| Some(a.records().work[row.work].row)),
        Column::integer("dispatch_id", |a, row| a.records().work[row.work].dispatch_id()),
        Column::text("name", |a, row| Some(a.records().work_name(row.work))),
        Column::integer("queue_id", |a, row| a.queue_id_of(Some(row.work))),
        Column::integer("stream_id", |a, row| Some(a.records().place(row.work).stream_id)),
        Column::integer("start", |a, row| Some(a.records().work[row.work].start)),
        Column::integer("end", |a, row| Some(a.records().work[row.work].end)),
        Column::integer("duration", |a, row| Some(a.records().work[row.work].span().duration())),
        Column::integer("slack_ns", |_, row| row.slack_ns),
    ];

    fn all(analysis: &Arc<Analysis>) -> Result<Rows<Self>> {
        let slack = analysis.slack();
        let row =
            |&work: &WorkId| Self { work, slack_ns: analysis.graph.work_end(work).map(|end| slack[end]) };
        Ok(Box::new(analysis.work_by_start().iter().map(row).collect::<Vec<_>>().into_iter()))
    }
}
