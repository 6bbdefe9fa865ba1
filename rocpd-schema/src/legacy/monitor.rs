//! Turns `rocpd_monitor` into sampled metrics, as rocprofiler-systems stores them.

use rustc_hash::FxHashMap;

use super::NODE;
use super::source::{Source, integer, text};
use crate::ids::{CounterId, ProcessId, Timestamp, TrackId};
use crate::records::{Counter, CounterValue, Event, Sample, Track};
use crate::{Error, Recorder, Writer};

const READINGS: &str =
    "SELECT deviceType, deviceId, monitorType, value, start FROM monitor ORDER BY start, id";

pub(super) fn import(source: &Source<'_>, recorder: &mut Recorder) -> Result<(), Error> {
    let pid = recorder.pid();
    let mut statement = source.prepare(READINGS)?;
    let mut rows = statement.query([])?;
    let mut series: FxHashMap<String, i64> = FxHashMap::default();
    while let Some(row) = rows.next()? {
        let [device, number, metric, value] =
            [0, 1, 2, 3].map(|column| text(row, column).unwrap_or_default());
        // The device goes into the name and is no agent: monitors and operations number GPUs differently.
        let name = format!("{device}{number} {metric}");
        let next = series.len() as i64 + 1;
        let id = *series.entry(name.clone()).or_insert(next);
        if id == next {
            describe(recorder.writer(), pid, id, &name, &metric)?;
        }
        let event_id = Some(recorder.event("amd_smi", Event::default())?);
        let writer = recorder.writer();
        let timestamp = Timestamp(integer(row, 4).unwrap_or_default());
        writer.insert(&Sample { track_id: TrackId(id), timestamp, event_id, ..Sample::default() })?;
        let value = value.trim().parse().ok();
        writer.insert(&CounterValue { event_id, pmc_id: CounterId(id), value, ..CounterValue::default() })?;
    }
    Ok(())
}

fn describe(writer: &mut Writer, pid: ProcessId, id: i64, name: &str, metric: &str) -> Result<(), Error> {
    let units = match metric {
        "sclk" | "mclk" => Some("MHz"),
        "power" => Some("W"),
        "temp" => Some("C"),
        _ => None,
    };
    let name_id = Some(writer.string(name)?);
    writer.insert(&Track { id: TrackId(id), nid: NODE, pid: Some(pid), name_id, ..Track::default() })?;
    writer.insert(&Counter {
        id: CounterId(id),
        nid: NODE,
        pid,
        name,
        symbol: metric,
        units,
        value_type: Some("ABS"),
        ..Counter::default()
    })
}
