//! The table `memory_usage`. It needs no graph.

use std::sync::Arc;

use super::{Ledger, Level};
use crate::analysis::only_guid;
use crate::model::records::Device;
use crate::tables::{Column, Row, Rows};
use crate::{Job, Result};

pub struct UsageRow {
    guid: Arc<str>,
    device: Device,
    level: Level,
}

impl Row<Job> for UsageRow {
    const TABLE: &'static str = "memory_usage";
    const DESCRIPTION: &'static str = "the memory in use on a device after an allocation or a free";
    const COLUMNS: &'static [Column<Job, Self>] = &[
        Column::text("guid", |_, row| Some(&row.guid)),
        Column::integer("time", |_, row| Some(row.level.time)),
        Column::integer("agent_id", |_, row| row.device.agent_id),
        Column::text("agent_type", |_, row| Some(row.device.agent_type())),
        Column::integer("gpu", |_, row| row.device.gpu),
        Column::integer("live_bytes", |_, row| Some(row.level.live_bytes)),
        Column::integer("reserved_bytes", |_, row| row.level.reserved_bytes),
    ];

    fn all(job: &Arc<Job>) -> Result<Rows<Self>> {
        let mut devices = Vec::new();
        for recording in job.recordings() {
            let (guid, ledger) = (Arc::<str>::from(only_guid(recording)?), Ledger::of(recording)?);
            let levels = ledger.changes.devices.into_iter().zip(ledger.levels);
            devices.extend(levels.map(|(device, levels)| (Arc::clone(&guid), device, levels)));
        }
        Ok(Box::new(devices.into_iter().flat_map(|(guid, device, levels)| {
            levels.into_iter().map(move |level| Self { guid: Arc::clone(&guid), device, level })
        })))
    }
}
