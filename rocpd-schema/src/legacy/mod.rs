//! Imports the `.rpd` files of rocmProfileData, whose `rocpd_*` tables are an unrelated schema.
//!
//! Each process becomes a recording of its own, as if rocprofv3 had traced it. A call's id becomes
//! its `stack_id`, which the GPU operations that it submitted share.

mod arguments;
mod calls;
mod lanes;
mod monitor;
mod operations;
mod source;

use std::path::Path;

use rusqlite::Connection;

use self::source::{Source, SourceProcess};
use crate::ids::{NodeId, ProcessId, Timestamp};
use crate::records::{Metadata, Node, Process};
use crate::{Error, Recorder, SchemaVersion, Writer, store_views};

/// The oldest schema that has room for all that is imported, so that any later one can be reached.
const VERSION: SchemaVersion = SchemaVersion::V3_0_2;

/// An `.rpd` file does not say on which machine it was recorded.
const NODE: NodeId = NodeId(1);

/// Writes the content of the `.rpd` database `source` to a new rocpd file at `target`.
///
/// The same content always gets the same guids. `short_name` gives a kernel's truncated name. The
/// file is written without a journal, so give a temporary one.
pub fn import(source: &Connection, target: &Path, short_name: fn(&str) -> String) -> Result<(), Error> {
    let source = Source::open(source)?;
    let (processes, host_index) = (source.processes()?, source.host_index()?);
    let mut writer = Writer::create(target, &source.guid(&processes[0]), VERSION)?;
    writer.connection()?.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")?;
    for (index, process) in processes.iter().enumerate() {
        if index > 0 {
            writer = writer.add_recording(&source.guid(process))?;
        }
        let mut recorder = start_recording(writer, process)?;
        let mut lanes = lanes::Lanes::new(&mut recorder, host_index)?;
        calls::import(&source, process, &mut recorder)?;
        operations::import(&source, process, short_name, &mut lanes, &mut recorder)?;
        // Devices are sampled for the whole file, so their series go to one process.
        if index == 0 {
            monitor::import(&source, &mut recorder)?;
        }
        writer = recorder.into_writer();
    }
    if processes.len() > 1 {
        store_views(writer.connection()?)?;
    }
    writer.finish()
}

fn start_recording(mut writer: Writer, process: &SourceProcess) -> Result<Recorder, Error> {
    writer.insert(&Metadata { tag: "imported_from", value: "rocmProfileData" })?;
    writer.insert(&Node { id: NODE, hostname: Some("unknown"), ..Node::default() })?;
    let (id, start, end) = (ProcessId(process.pid), process.start.map(Timestamp), process.end.map(Timestamp));
    writer.insert(&Process {
        id,
        nid: NODE,
        pid: process.pid,
        init: start,
        fini: end,
        start,
        end,
        ..Process::default()
    })?;
    Ok(Recorder::new(writer, NODE, id))
}
