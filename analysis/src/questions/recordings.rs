//! The table `recordings`: which process each guid stands for, and which file it came from.

use std::sync::Arc;

use rocpd_query::{ProcessInfo, Trace};

use crate::analysis::only_guid;
use crate::tables::{Column, Row, Rows};
use crate::{Job, Result};

pub struct RecordingRow {
    guid: String,
    process: Option<ProcessInfo>,
    file: Option<String>,
}

impl Row<Job> for RecordingRow {
    const TABLE: &'static str = "recordings";
    const DESCRIPTION: &'static str = "a recorded process, and the file that it came from";
    const COLUMNS: &'static [Column<Job, Self>] = &[
        Column::text("guid", |_, row| Some(&row.guid)),
        Column::text("rank", |_, row| row.process.as_ref()?.rank.as_deref()),
        Column::text("hostname", |_, row| row.process.as_ref()?.hostname.as_deref()),
        Column::integer("pid", |_, row| Some(row.process.as_ref()?.pid)),
        Column::text("command", |_, row| row.process.as_ref()?.command.as_deref()),
        Column::text("file", |_, row| row.file.as_deref()),
    ];

    fn all(job: &Arc<Job>) -> Result<Rows<Self>> {
        let row = |recording: &Trace| {
            Ok(Self {
                guid: only_guid(recording)?,
                process: recording.processes()?.into_iter().next(),
                file: recording.inputs().first().map(|input| input.path().display().to_string()),
            })
        };
        Ok(Box::new(job.recordings().map(row).collect::<Result<Vec<_>>>()?.into_iter()))
    }
}
