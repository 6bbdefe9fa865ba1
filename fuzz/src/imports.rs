//! Edits a small trace of each imported format, so that a few random bytes reach past its parser.

use crate::jobs::{lot, read};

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
{"ph": "i", "name": "[memory]", "tid": 5, "ts": 4, "args": {"Bytes": 512, "Device Type": 1}},
{"ph": "X", "cat": "cuda_event", "name": "e", "ts": 3, "dur": 0, "args": {"correlation": 1, "event_id": 2, "stream": 9}},
{"ph": "X", "cat": "cuda_runtime", "name": "hipDeviceSynchronize", "tid": 5, "ts": 6, "dur": 9, "args": {"correlation": 2}},
{"ph": "X", "cat": "overhead", "name": "Command Buffer Full", "pid": -1, "tid": 0, "ts": 7, "dur": 1}
], "baseTimeNanoseconds": 1000}"#;

/// The names and the texts of the files of one directory.
type Files = &'static [(&'static str, &'static str)];

/// Two counter passes, as rocprofv3 writes them.
const TRACED: Files = &[
    (
        "5_agent_info",
        "Node_Id,Logical_Node_Id,Agent_Type,Capability,Name\n0,0,CPU,0,host\n1,1,GPU,5,gfx942\n",
    ),
    (
        "5_hip_api_trace",
        "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp
HIP_RUNTIME_API,hipLaunchKernel,5,5,1,10,20\nMARKER_CORE_API,m,5,5,2,30,30\n",
    ),
    (
        "5_kernel_trace",
        "Agent_Id,Queue_Id,Dispatch_Id,Kernel_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp
\"Agent 1\",1,1,3,\"k<a, b>\",1,30,40\n",
    ),
    (
        "5_memory_copy_trace",
        "Direction,Source_Agent_Id,Destination_Agent_Id,Correlation_Id,Start_Timestamp,End_Timestamp
HOST_TO_DEVICE,0,1,1,50,60\n",
    ),
    (
        "5_counter_collection",
        "Dispatch_Id,Agent_Id,Grid_Size,Kernel_Name,Counter_Name,Counter_Value\n1,1,64,k,SQ_WAVES,2.5\n",
    ),
    (
        "6_counter_collection",
        "Dispatch_Id;Agent_Id;Grid_Size;Kernel_Name;Counter_Name;Counter_Value\r\n1;1;64;k;FETCH_SIZE;0,5\r\n",
    ),
];

/// The kinds of file and the columns that `rocpd convert` adds.
const CONVERTED: Files = &[
    (
        "out_memory_allocation_trace",
        "Guid,Operation,Agent_Id,Allocation_Size,Address,Correlation_Id,Start_Timestamp,End_Timestamp
a,MEMORY_ALLOCATION_ALLOCATE,GPU 0,64,0x10,1,10,20\n",
    ),
    (
        "out_scratch_memory_trace",
        "Guid,Operation,Agent_Id,Queue_Id,Alloc_Flags,Start_Timestamp,End_Timestamp
a,SCRATCH_MEMORY_ALLOC,GPU 0,1,2,10,20\n",
    ),
    (
        "out_graph_launch_trace",
        "Guid,Agent_Id,Queue_Id,Graph_Exec_Id,Kernel_Dispatch_Count,Start_Timestamp,End_Timestamp\na,GPU 0,1,2,3,30,40\n",
    ),
    (
        "out_hip_event_trace",
        "Guid,Operation,Queue_Id,Source_Queue_Id,Stream_Id,Event_Handle,Start_Timestamp,End_Timestamp\na,WAIT,1,2,3,0x20,50,60\n",
    ),
    (
        "out_samples_trace",
        "Guid,Domain,Name,Process_Id,Thread_Id,Timestamp,Value,Units\na,smi,'=power,5,6,70,1.5,W\n",
    ),
    (
        "out_spm_counter_collection_trace",
        "Guid,Dispatch_Id,Agent_Id,Kernel_Name,Counter_Name,Counter_Value,Timestamp
a,1,GPU 0,k,\"SQ[XCC: 0, SE: 1, WGP: 2]\",3,80\n",
    ),
];

/// An edit can double a line, so without a limit the text could grow out of bounds.
const MOST_EDITS: usize = 16;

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

/// Each three bytes give a place, and what happens to the number, the byte or the line there.
fn edited(text: &str, edits: &[u8]) -> Vec<u8> {
    let mut text = text.as_bytes().to_vec();
    for &[low, high, choice] in edits.as_chunks().0.iter().take(MOST_EDITS) {
        let start = usize::from(u16::from_le_bytes([low, high])) % text.len().max(1);
        let digits = text[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let value = start..text.len().min(start + digits.max(1));
        let after_break = |at: usize| at + 1;
        let line = text[..start].iter().rposition(|&byte| byte == b'\n').map_or(0, after_break)
            ..text[start..]
                .iter()
                .position(|&byte| byte == b'\n')
                .map_or(text.len(), |at| after_break(start + at));
        let (place, new) = match choice {
            // Those from 128 on are bad UTF-8.
            ..132 => (value, vec![choice]),
            132..240 => (value, WORDS[usize::from(choice) % WORDS.len()].into()),
            240..250 => (line.end..line.end, text[line].to_vec()),
            250..255 => (line, Vec::new()),
            255 => (start..text.len(), Vec::new()),
        };
        text.splice(place, new);
    }
    text
}

/// Imports a PyTorch trace after `edits`, and reads it.
pub fn pytorch(edits: &[u8]) -> bool {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("trace.json");
    std::fs::write(&path, edited(PYTORCH, edits)).unwrap();
    read(&path, directory.path(), lot(edits)).is_ok()
}

/// Imports a directory of CSV files, and reads it. The first byte chooses it, and the file that the others edit.
pub fn csv(input: &[u8]) -> bool {
    let (directory, (&choice, edits)) =
        (tempfile::tempdir().unwrap(), input.split_first().unwrap_or((&0, &[])));
    let files = if choice < 128 { TRACED } else { CONVERTED };
    for (index, (name, text)) in files.iter().enumerate() {
        let edits = if index == usize::from(choice) % files.len() { edits } else { &[] };
        std::fs::write(directory.path().join(format!("{name}.csv")), edited(text, edits)).unwrap();
    }
    read(directory.path(), &directory.path().join("outputs"), lot(input)).is_ok()
}
