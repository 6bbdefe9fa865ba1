//! Names the formats of other profilers and of archives, which are not read, and says what to do instead.

use rusqlite::Connection;

use crate::InputProblem;

const USE_ROCPROFV3: &str =
    "record the program with `rocpd trace`, or with `rocprofv3 --output-format rocpd`";
const USE_PYTORCH: &str = "for an NVIDIA GPU, record a trace with PyTorch's profiler";
pub(super) const GIVE_A_TRACE: &str =
    "give a rocpd database, rocprofv3's CSV, or a file from torch.profiler's export_chrome_trace";
/// It follows the name, the owner and the size of the first member.
const TAR_MAGIC_PLACE: usize = 257;

pub(super) fn problem(format: &'static str, remedy: &'static str) -> InputProblem {
    InputProblem::Foreign { format, remedy }
}

/// The format of a file that begins with `head`, if it is a known one.
pub(super) fn by_head(head: &[u8]) -> Option<InputProblem> {
    let has = |text: &str| memchr::memmem::find(head, text.as_bytes()).is_some();
    let first_line = head.trim_ascii_start().split(|&byte| byte == b'\n').next().unwrap_or_default();
    let has_columns =
        |names: &[&str]| names.iter().all(|it| memchr::memmem::find(first_line, it.as_bytes()).is_some());
    let is_json = head.trim_ascii_start().starts_with(b"{");
    Some(if head.starts_with(b"NVIDIA Tegra Profiler Report") {
        problem("a report of Nsight Systems", USE_PYTORCH)
    } else if head.starts_with(b"NVR\0") {
        problem("a report of Nsight Compute", USE_PYTORCH)
    } else if head.starts_with(b"PK\x03\x04") {
        problem("a zip archive or a spreadsheet's workbook", "unpack it, or save the sheet as CSV")
    } else if head.get(TAR_MAGIC_PLACE..).is_some_and(|rest| rest.starts_with(b"ustar")) {
        problem("a tar archive", "unpack it, and give its directory")
    } else if head.starts_with(b"\xfd7zXZ") || head.starts_with(b"BZh") {
        problem("compressed with xz or bzip2", "decompress it; gzip and zstd are read")
    } else if is_perfetto(head) {
        problem(
            "a Perfetto trace",
            "open it at ui.perfetto.dev, and give rocpd the database that it was made from, or record again with `rocprofv3 --output-format rocpd`",
        )
    } else if is_json && has("\"rocprofiler-sdk-tool\"") {
        problem("rocprofv3's JSON output", "record again with `rocprofv3 --output-format rocpd` or `csv`")
    } else if is_json && has("\"traceEvents\"") && (has("\"BeginNs\"") || has("\"traceEvents\":[{}")) {
        problem("the JSON of rocprof v1", USE_ROCPROFV3)
    } else if has_columns(&["Index", "KernelName", "gpu-id"]) {
        problem("the CSV of rocprof v1", USE_ROCPROFV3)
    } else if has_columns(&["Dispatch_ID", "GPU_ID"]) {
        problem("the CSV of rocprofv2", USE_ROCPROFV3)
    } else if has_columns(&["Name", "Calls", "TotalDurationNs"]) {
        problem(
            "a CSV of totals from rocprof v1 or rocprofv3",
            "give a file with the records themselves, such as rocprofv3's kernel_trace.csv",
        )
    } else if !is_json && has_columns(&["Correlation_Id"]) {
        problem(
            "a CSV file of rocprofv3's that lacks columns, or is of an unknown kind",
            "give the trace of kernels, calls, copies or counters as rocprofv3 wrote it",
        )
    } else {
        return None;
    })
}

/// Such a trace is a series of packets: each is the byte 10, a length in base 128, and binary content.
fn is_perfetto(head: &[u8]) -> bool {
    let (mut rest, mut packets) = (head, 0);
    while let [10, tail @ ..] = rest {
        let Some(last) = tail.iter().take(4).position(|&byte| byte < 0x80) else { break };
        let length = tail[..=last].iter().rev().fold(0, |sum, &byte| sum << 7 | usize::from(byte & 0x7f));
        (rest, packets) = (tail.get(last + 1 + length..).unwrap_or_default(), packets + 1);
    }
    let is_binary = head.iter().take(256).any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
    packets > 0 && rest.len() <= 4 && is_binary
}

/// The tool that wrote a SQLite database without rocpd's tables, if it is a known one.
pub(crate) fn by_tables(db: &Connection) -> Option<InputProblem> {
    let has = |table: &str| db.table_exists(Some("main"), table).unwrap_or(false);
    if has("StringIds") {
        Some(problem("a SQLite export of Nsight Systems", USE_PYTORCH))
    } else if ["A", "KERN", "OPS", "HSA", "HIP"]
        .into_iter()
        .any(|it| db.column_exists(Some("main"), it, "BeginNs").unwrap_or(false))
    {
        Some(problem("a database of rocprof v1", USE_ROCPROFV3))
    } else {
        None
    }
}
