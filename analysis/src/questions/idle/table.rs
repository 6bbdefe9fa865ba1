//! The table `idle_gaps`.

use std::sync::Arc;

use super::Gap;
use crate::tables::{Column, Row, Rows};
use crate::{Analysis, Result};

impl Row for Gap {
    const TABLE: &'static str = "idle_gaps";
    const DESCRIPTION: &'static str = "an interval in which a queue ran nothing, and why";
    const COLUMNS: &'static [Column<Analysis, Self>] = &[
        Column::text("guid", |a, _| Some(a.guid())),
        Column::integer("agent_id", |a, gap| Some(a.records().gpus[a.records().place(gap.next?).gpu])),
        Column::integer("queue_id", |a, gap| a.queue_id_of(gap.next)),
        Column::integer("start", |_, gap| Some(gap.span.start)),
        Column::integer("end", |_, gap| Some(gap.span.end)),
        Column::integer("duration", |_, gap| Some(gap.span.duration())),
        Column::text("cause", |_, gap| Some(gap.cause.as_str())),
        Column::text("blame_name", |a, gap| Some(gap.culprit(a)?.text(a.records()))),
        Column::integer("blame_dispatch_id", |a, gap| a.work_at(gap.blame.work())?.dispatch_id()),
        Column::integer("blame_correlation_id", |a, gap| gap.blame.correlation(a.records())),
        Column::integer("next_dispatch_id", |a, gap| a.work_at(gap.next)?.dispatch_id()),
        Column::integer("stream_id", |a, gap| Some(a.records().place(gap.next?).stream_id)),
    ];

    fn all(analysis: &Arc<Analysis>) -> Result<Rows<Self>> {
        let analysis = Arc::clone(analysis);
        let queues = analysis.queues_in_order().into_iter();
        Ok(Box::new(queues.flat_map(move |kernels| analysis.queue_gaps(&kernels))))
    }
}
