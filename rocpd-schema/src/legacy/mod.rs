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
use crate::ids::{EventId, NodeId, ProcessId, StackId, Timestamp};
use crate::records::{Event, Metadata, Node, Process};
use crate::{Error, Guid, SchemaVersion, Writer, quote_identifier, store_views};

/// The oldest schema that has room for all that is imported, so that any later one can be reached.
const VERSION: SchemaVersion = SchemaVersion::V3_0_2;

/// An `.rpd` file does not say on which machine it was recorded.
const NODE: NodeId = NodeId(1);

/// Writes the content of the `.rpd` database `source` to a new rocpd file at `target`.
///
/// The same content always gets the same guids. `short_name` gives a kernel's truncated name. The
/// file is written without a journal, and its directory serves as scratch space: give a temporary one.
pub fn import(source: &Connection, target: &Path, short_name: fn(&str) -> String) -> Result<(), Error> {
    let source = Source::open(source)?;
    let (processes, host_index) = (source.processes()?, source.host_index()?);
    let write = |process: &SourceProcess, path: &Path| {
        let mut writer = start_recording(&source, process, path)?;
        let mut lanes = lanes::Lanes::new(&mut writer, process.id(), host_index)?;
        calls::import(&source, process, &mut lanes, &mut writer)?;
        operations::import(&source, process, short_name, &mut lanes, &mut writer)?;
        // Devices are sampled for the whole file, so their series go to one process.
        if process.pid == processes[0].pid {
            monitor::import(&source, process.id(), &mut writer)?;
        }
        Ok::<_, Error>(writer)
    };
    let mut whole = write(&processes[0], target)?;
    whole.commit()?;
    for process in &processes[1..] {
        let part = target.with_extension(format!("{}.part", process.pid));
        write(process, &part)?.finish()?;
        append(whole.connection()?, &part, &source.guid(process))?;
        // What will not go now goes with the directory.
        let _ = std::fs::remove_file(part);
    }
    if processes.len() > 1 {
        store_views(whole.connection()?)?;
    }
    whole.finish()
}

fn start_recording(source: &Source<'_>, process: &SourceProcess, path: &Path) -> Result<Writer, Error> {
    let mut writer = Writer::create(path, &source.guid(process), VERSION)?;
    writer.connection()?.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")?;
    writer.insert(&Metadata { tag: "imported_from", value: "rocmProfileData" })?;
    writer.insert(&Node { id: NODE, hostname: Some("unknown"), ..Node::default() })?;
    let (start, end) = (process.start.map(Timestamp), process.end.map(Timestamp));
    writer.insert(&Process {
        id: process.id(),
        nid: NODE,
        pid: process.pid,
        init: start,
        fini: end,
        start,
        end,
        ..Process::default()
    })?;
    Ok(writer)
}

/// Adds the one recording in the file `part` to `db`.
fn append(db: &Connection, part: &Path, guid: &Guid) -> Result<(), Error> {
    let suffix = guid.table_suffix();
    let path = Path::new(".").join(part);
    db.execute("ATTACH CAST(? AS TEXT) AS part", [path.as_os_str().as_encoded_bytes()])?;
    rocpd_migrations::migrate(db, &suffix, &guid.to_string(), None, VERSION)?;
    for table in crate::records::tables() {
        let name = format!("{}{suffix}", table.name);
        if db.table_exists(Some("part"), name.as_str())? {
            let name = quote_identifier(&name);
            db.execute_batch(&format!(
                "DELETE FROM main.{name}; INSERT INTO main.{name} SELECT * FROM part.{name}"
            ))?;
        }
    }
    Ok(db.execute_batch("DETACH part")?)
}

impl SourceProcess {
    fn id(&self) -> ProcessId {
        ProcessId(self.pid)
    }
}

/// Stores an event with the external correlation id that rocprofv3 gives by default.
fn store_event(writer: &mut Writer, category: &str, event: Event<'_>) -> Result<EventId, Error> {
    let category_id = Some(writer.string(category)?);
    let none = Some(StackId(0));
    writer.event(Event {
        category_id,
        stack_id: event.stack_id.or(none),
        parent_stack_id: event.parent_stack_id.or(none),
        correlation_id: Some(0),
        ..event
    })
}
