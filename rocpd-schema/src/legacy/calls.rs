//! Turns `rocpd_api` into regions, with their arguments and their nesting.

use rusqlite::Row;
use serde_json::json;

use super::arguments;
use super::source::{Source, SourceProcess, integer, text};
use crate::ids::{StackId, Timestamp};
use crate::records::Event;
use crate::{Error, Json, Nesting, Recorder};

/// A range comes before what it encloses.
const CALLS: &str = r#"
    SELECT api.id, tid, start, "end", name.string, args.string, COALESCE(launch.stream, copy.stream),
        dst, src, size, kind
    FROM api
    LEFT JOIN string AS name ON name.id = apiName_id
    LEFT JOIN argument_text AS args ON args.id = args_id
    LEFT JOIN launch ON launch.api_ptr_id = api.id
    LEFT JOIN copy ON copy.api_ptr_id = api.id
    WHERE api.id BETWEEN ?1 AND ?2 AND COALESCE(CAST(pid AS INTEGER), 0) = ?3
    ORDER BY start, "end" DESC, api.id"#;

/// What the tracer calls a ROCTx range or mark. Its message is in the place of the arguments.
const MARKER: &str = "UserMarker";

pub(super) fn import(
    source: &Source<'_>,
    process: &SourceProcess,
    recorder: &mut Recorder,
) -> Result<(), Error> {
    let mut statement = source.prepare(CALLS)?;
    let mut rows = statement.query((process.calls.0, process.calls.1, process.pid))?;
    let mut nesting = Nesting::default();
    while let Some(row) = rows.next()? {
        let [id, tid, start, end] = [0, 1, 2, 3].map(|column| integer(row, column).unwrap_or_default());
        let [function, details] = [4, 5].map(|column| text(row, column).unwrap_or_default());
        let parent_stack_id = nesting.enter(tid, id, start, end).map(StackId);

        let is_marker = function == MARKER;
        let message = is_marker.then(|| json!({"message": details}).to_string());
        let extdata = message.as_deref().map(Json).unwrap_or_default();
        let event = Event { stack_id: Some(StackId(id)), parent_stack_id, extdata, ..Event::default() };
        let event_id = recorder.event(category(&function), event)?;
        let name = if is_marker { &details } else { &function };
        recorder.region(name, tid, (Timestamp(start), Timestamp(end)), event_id)?;
        if !is_marker {
            let all = all_arguments(row, &details);
            recorder.arguments(
                event_id,
                all.iter().map(|(name, value)| (argument_type(name), &**name, &**value)),
            )?;
        }
    }
    Ok(())
}

/// Those in the call's text, and then those in the tables of launches and copies, under HIP's names.
fn all_arguments(row: &Row<'_>, details: &str) -> Vec<(String, String)> {
    let filled = |column| text(row, column).filter(|value| !value.is_empty()).map(String::from);
    let kind = integer(row, 10).and_then(arguments::copy_kind).map(String::from);
    let tabled = [
        ("dst", filled(7)),
        ("src", filled(8)),
        ("sizeBytes", filled(9)),
        ("kind", kind),
        ("stream", filled(6)),
    ];
    let mut all = arguments::parse(details);
    for (name, value) in tabled {
        if let (Some(value), None) = (value, arguments::find(&all, name)) {
            all.push((name.to_owned(), value));
        }
    }
    for (name, value) in &mut all {
        // As rocprofv3 spells the null stream.
        if name == "stream" && arguments::address(value) == Some(0) {
            "0".clone_into(value);
        }
    }
    all
}

fn argument_type(name: &str) -> &'static str {
    match name {
        "stream" => "hipStream_t",
        "event" => "hipEvent_t",
        "graph" => "hipGraph_t",
        "graphExec" => "hipGraphExec_t",
        "kind" => "hipMemcpyKind",
        "dst" | "src" | "ptr" => "void*",
        "size" | "sizeBytes" => "size_t",
        _ => "unknown",
    }
}

fn category(function: &str) -> &'static str {
    // The capital keeps "hipblasSgemm" out of the runtime's calls.
    let in_api =
        |prefix| function.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(char::is_uppercase));
    let is_overhead = matches!(function, "hcc_activity_callback" | "rpdflush" | "BLOCKING")
        || function.ends_with("Table::writeRows")
        || function.ends_with("DataSource::buffer_callback");
    match function {
        MARKER => "MARKER_CORE_RANGE_API",
        _ if in_api("hip") => "HIP_RUNTIME_API_EXT",
        _ if in_api("__hip") => "HIP_COMPILER_API_EXT",
        _ if in_api("nccl") => "RCCL_API",
        _ if in_api("cuda") || in_api("cu") => "CUDA_API",
        _ if function.starts_with("hsa_") => "HSA_CORE_API",
        _ if is_overhead => "TRACER_OVERHEAD",
        // The program named it, through the tracer's own range calls.
        _ => "USER_RANGE",
    }
}
