//! What every importer writes alike: the file, a recording's identity, and kernel symbols.

use std::collections::BTreeMap;
use std::path::Path;

use rocpd_schema::ids::*;
use rocpd_schema::records::{CodeObject, KernelSymbol, Metadata, Node, Process};
use rocpd_schema::{Guid, Json, Recorder, SchemaVersion, Writer};
use serde_json::json;

use super::Result;
use crate::{InputProblem, demangle, short_name};

/// Each recording gets tables of its own, and SQLite slows down with their number.
const MOST_RECORDINGS: usize = 1024;
const NODE: NodeId = NodeId(1);
/// No imported format says where kernels were loaded from, but every symbol needs a code object.
const CODE_OBJECT: CodeObjectId = CodeObjectId(1);

/// Makes a guid of a recording's content, so that it is the same at every import.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Fingerprint(u128);

impl Fingerprint {
    pub fn add(&mut self, numbers: impl IntoIterator<Item = i64>) {
        /// Any large odd number will do: multiplying by it loses no bit.
        const MULTIPLIER: u128 = 0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645;
        for number in numbers {
            self.0 = (self.0.rotate_left(61) ^ u128::from(number.cast_unsigned())).wrapping_mul(MULTIPLIER);
        }
    }

    pub fn add_text(&mut self, text: &[u8]) {
        let (words, rest) = text.as_chunks();
        self.add(words.iter().map(|&word| i64::from_le_bytes(word)));
        self.add(rest.iter().map(|&byte| i64::from(byte)).chain([text.len() as i64]));
    }

    /// It begins with `place`, because recordings are listed in the order of their guids.
    pub fn guid(self, place: i64) -> Guid {
        Guid::from_bits(u128::from(place as u32) << 96 | self.0 >> 32)
    }
}

/// Fails if the recording `key` would be one too many for a file.
pub(super) fn check_room<T>(recordings: &BTreeMap<i64, T>, key: i64) -> Result<()> {
    if recordings.len() >= MOST_RECORDINGS && !recordings.contains_key(&key) {
        return Err(InputProblem::TooLarge(format!("a file may hold {MOST_RECORDINGS} ranks")).into());
    }
    Ok(())
}

/// What is known of a recording before its rows are written.
pub(super) struct Origin<'a> {
    /// The value of `imported_from`.
    pub format: &'a str,
    pub guid: String,
    /// The same for all recordings of a file.
    pub version: SchemaVersion,
    pub hostname: Option<&'a str>,
    pub process: Process<'a>,
}

/// Starts a recording: after the `previous` one in its file, or else in a new file at `target`.
pub(super) fn start_recording(
    previous: Option<Recorder>,
    target: &Path,
    origin: Origin<'_>,
) -> Result<Recorder> {
    let mut writer = match previous {
        Some(previous) => previous.into_writer().add_recording(&origin.guid)?,
        None => Writer::create_scratch(target, &origin.guid, origin.version)?,
    };
    writer.insert(&Metadata { tag: "imported_from", value: origin.format })?;
    writer.insert(&Node { id: NODE, hostname: origin.hostname.or(Some("unknown")), ..Node::default() })?;
    let (pid, start, end) = (ProcessId(origin.process.pid), origin.process.start, origin.process.end);
    writer.insert(&Process { id: pid, nid: NODE, init: start, fini: end, ..origin.process })?;
    writer.insert(&CodeObject { id: CODE_OBJECT, nid: NODE, pid, ..CodeObject::default() })?;
    Ok(Recorder::new(writer, NODE, pid))
}

/// Stores `symbol` under `name`, which may be mangled.
pub(super) fn store_symbol(recorder: &mut Recorder, name: &str, symbol: KernelSymbol<'_>) -> Result<()> {
    let demangled = demangle(name);
    let spellings = json!({
        "formatted_kernel_name": name,
        "demangled_kernel_name": demangled,
        "truncated_kernel_name": short_name(&demangled),
    });
    let (nid, pid) = (recorder.nid(), recorder.pid());
    Ok(recorder.writer().insert(&KernelSymbol {
        nid,
        pid,
        code_object_id: CODE_OBJECT,
        kernel_name: Some(name),
        display_name: Some(name),
        extdata: Json(&spellings.to_string()),
        ..symbol
    })?)
}
