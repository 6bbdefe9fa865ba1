//! Edits a small trace of each imported format, so that a few random bytes reach past its parser.

use rocpd_query::Trace;

const PYTORCH: &str = r#"{"distributedInfo": {"rank": 1, "world_size": 2},
"deviceProperties": [{"id": 0, "name": "AMD", "computeMajor": 9, "computeMinor": 4, "numSms": 304}],
"traceEvents": [
{"ph": "M", "name": "thread_name", "pid": 5, "tid": 5, "args": {"name": "thread 5 (python)"}},
{"ph": "X", "cat": "user_annotation", "name": "step", "pid": 5, "tid": 5, "ts": 1, "dur": 90},
{"ph": "X", "cat": "cpu_op", "name": "mm", "pid": 5, "tid": 5, "ts": 2, "dur": 9, "args": {"Input Dims": [[2]]}},
{"ph": "X", "cat": "python_function", "name": "a.py(3): f", "pid": 5, "tid": 5, "ts": 2, "dur": 9},
{"ph": "X", "cat": "cuda_runtime", "name": "hipGraphLaunch", "tid": 5, "ts": 3, "dur": 1, "args": {"correlation": 1}},
{"ph": "X", "cat": "kernel", "name": "nccl", "ts": 5.5, "dur": 4, "args": {"correlation": 1, "device": 0, "stream": 7,
 "grid": [2, 1, 1], "block": [64, 1, 1], "Collective name": "allreduce", "Group size": 2, "In msg nelems": 8, "dtype": "Int"}},
{"ph": "X", "cat": "gpu_memcpy", "name": "HtoD", "ts": 10, "dur": 4, "args": {"correlation": 1, "device": 1, "stream": 7}},
{"ph": "X", "cat": "cuda_sync", "name": "Stream Wait Event", "ts": 3, "dur": 1, "args": {"correlation": 1, "stream": 7,
 "wait_on_stream": 9, "wait_on_cuda_event_record_corr_id": 1}},
{"ph": "i", "name": "[memory]", "tid": 5, "ts": 4, "args": {"Bytes": 512, "Device Type": 1}}
], "baseTimeNanoseconds": 1000}"#;

const CSV: [(&str, &str); 5] = [
    ("agent_info", "Node_Id,Logical_Node_Id,Agent_Type,Capability,Name\n0,0,CPU,0,host\n1,1,GPU,5,gfx942\n"),
    (
        "hip_api_trace",
        "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp\nHIP,hipLaunchKernel,5,5,1,10,20\nMARKER_CORE_API,m,5,5,2,30,30\n",
    ),
    (
        "kernel_trace",
        "Agent_Id,Queue_Id,Dispatch_Id,Kernel_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp\n\"Agent 1\",1,1,3,\"k<a, b>\",1,30,40\n",
    ),
    (
        "memory_copy_trace",
        "Direction,Source_Agent_Id,Destination_Agent_Id,Correlation_Id,Start_Timestamp,End_Timestamp\nHOST_TO_DEVICE,0,1,1,50,60\n",
    ),
    (
        "counter_collection",
        "Dispatch_Id,Agent_Id,Grid_Size,Kernel_Name,Counter_Name,Counter_Value\n1,1,64,k,SQ_WAVES,2.5\n",
    ),
];

/// What an edit can put in, besides any one byte.
const WORDS: [&str; 12] = [
    "",
    "-1",
    "0",
    "9223372036854775807",
    "-9223372036854775807",
    "9223372036854775",
    "1e9",
    "\"",
    ",",
    "\n",
    "[",
    "}",
];

/// Each three bytes give a place, and what replaces the number or the byte there.
fn edited(text: &str, edits: &[u8]) -> Vec<u8> {
    let mut text = text.as_bytes().to_vec();
    for &[low, high, choice] in edits.as_chunks().0 {
        let start = usize::from(u16::from_le_bytes([low, high])) % text.len().max(1);
        let digits = text[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let word = if choice < 128 { &[choice] } else { WORDS[usize::from(choice) % WORDS.len()].as_bytes() };
        text.splice(start..text.len().min(start + digits.max(1)), word.iter().copied());
    }
    text
}

fn is_read(path: &std::path::Path) -> bool {
    let views = ["kernels", "regions", "memory_copies", "operators", "kernel_counters"];
    Trace::open([path]).is_ok_and(|trace| views.iter().all(|view| trace.scan(view).count().is_ok()))
}

/// Imports a PyTorch trace after `edits`.
pub fn pytorch(edits: &[u8]) -> bool {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("trace.json");
    std::fs::write(&path, edited(PYTORCH, edits)).unwrap();
    is_read(&path)
}

/// Imports a set of CSV files. The first byte chooses the one that the others edit.
pub fn csv(edits: &[u8]) -> bool {
    let (directory, (&choice, edits)) =
        (tempfile::tempdir().unwrap(), edits.split_first().unwrap_or((&0, &[])));
    for (index, (kind, text)) in CSV.into_iter().enumerate() {
        let edits = if index == usize::from(choice) % CSV.len() { edits } else { &[] };
        std::fs::write(directory.path().join(format!("5_{kind}.csv")), edited(text, edits)).unwrap();
    }
    is_read(directory.path())
}
