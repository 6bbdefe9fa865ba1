//! Imports the CSV files of rocprofv3, and those that `rocpd convert` writes.
//!
//! As for PyTorch's traces, a first pass turns lines into compact rows and sorts those, and a second
//! writes each recording. Files with a `Guid` column may hold several; all others hold one.

mod activities;
mod agents;
mod collector;
mod dispatches;
mod passes;
mod rows;
mod set;
mod table;

use std::path::Path;

use rocpd_schema::ids::Timestamp;
use rocpd_schema::records::Process;

use self::agents::Agents;
use self::collector::Collector;
pub(crate) use self::passes::{Run, runs};
pub(crate) use self::set::Set;
pub(super) use self::table::Header;
use super::Result;
use super::output::{Origin, start_recording};
use crate::{InputProblem, Monitor};

/// Writes the files of `run` to a new rocpd file at `target`.
pub(crate) fn import(run: &Run, target: &Path, monitor: &Monitor) -> crate::Result<()> {
    let mut collector = Collector::default();
    for (pass, file) in run.files() {
        collector.read(file, pass, monitor).map_err(|fault| fault.blame(&file.named))?;
    }
    write(collector, run.pid(), target).map_err(|fault| fault.blame(run.name()))
}

fn write(collector: Collector, named_pid: Option<i64>, target: &Path) -> Result<()> {
    let Collector { recordings, texts, activities, dispatches, values, version, mut fingerprint, .. } =
        collector;
    if recordings.is_empty() {
        let problem = "there is a header, but no record".to_owned();
        return Err(InputProblem::Malformed { place: "line 1".to_owned(), problem }.into());
    }
    texts.texts().for_each(|text| fingerprint.add_text(text.as_bytes()));
    let (mut activities, mut dispatches, mut values) =
        (activities.finish()?, dispatches.finish()?, values.finish()?);
    let mut previous = None;
    for (key, mut recording) in recordings {
        let pid = recording.pid.or(named_pid).unwrap_or_default();
        fingerprint.add([pid]);
        let (start, end) = recording.span.map(|span| (Timestamp(span.start), Timestamp(span.end))).unzip();
        let origin = Origin {
            format: "rocprofv3-csv",
            guid: texts.get(key).map_or_else(|| fingerprint.guid(pid).to_string(), str::to_owned),
            version,
            hostname: None,
            process: Process { pid, start, end, ..Process::default() },
        };
        let mut recorder = start_recording(previous, target, origin)?;
        let agents = Agents::store(&recording, &texts, &mut recorder)?;
        let scratch = std::mem::take(&mut recording.scratch);
        let mut output = rows::Output { key, texts: &texts, agents, recorder, last_counter: 0 };
        dispatches::write(&mut output, recording.last_kernel_id, &mut dispatches, &mut values)?;
        activities::write(&mut output, scratch, &mut activities)?;
        previous = Some(output.recorder);
    }
    Ok(previous.map_or(Ok(()), |last| last.into_writer().finish())?)
}
