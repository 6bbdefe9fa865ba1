//! What each kind of event in a PyTorch trace becomes.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// An event on thread 11 of process 10, with times in microseconds.
pub fn event(category: &str, name: &str, start: i64, duration: i64, args: Value) -> Value {
    json!({"ph": "X", "cat": category, "name": name, "pid": 10, "tid": 11, "ts": start, "dur": duration, "args": args})
}

fn call(name: &str, start: i64, correlation: i64) -> Value {
    event("cuda_runtime", name, start, 2, json!({"correlation": correlation}))
}

fn with_trace(mut header: Value, events: &[Value]) -> Sandbox {
    let sandbox = Sandbox::new();
    header["traceEvents"] = events.into();
    sandbox.write("t", format!("\n{header:#}"));
    sandbox
}

#[test]
fn times_are_exact_and_count_from_a_base_that_comes_last() {
    let sandbox = Sandbox::new();
    let kernel =
        r#"{"ph": "X", "cat": "kernel", "name": "k", "ts": 9007199254740.993, "dur": 0.001, "args": {}}"#;
    sandbox
        .write("t", format!(r#"{{"traceEvents": [{kernel}], "baseTimeNanoseconds": 1700000000000000000}}"#));
    assert_eq!(
        sandbox.query(&["t"], "SELECT start, duration FROM kernels"),
        json!([[1_709_007_199_254_740_993_i64, 1]])
    );
}

#[test]
fn what_the_profiler_writes_beyond_json_is_read() {
    let sandbox = Sandbox::new();
    let text = b"{\"traceEvents\": [{\"ph\": \"X\", \"cat\": \"user_annotation\", \"name\": \"say \"hi\" \xff\", \"pid\": \"x\",
        \"tid\": -1, \"ts\": 1, \"dur\": 1, \"args\": {\"bandwidth\": inf, \"group\": , \"id\": 18446744073709551615}}]}";
    sandbox.write("t", text);
    assert_eq!(sandbox.query(&["t"], "SELECT message FROM markers"), json!([["say \"hi\" \u{fffd}"]]));
}

#[test]
fn work_takes_its_thread_and_sizes_from_its_call() {
    let launch = |name, correlation| {
        event(
            "cuda_runtime",
            name,
            correlation,
            1,
            json!({"correlation": correlation, "grid": [512, 2, 1], "block": [64, 1, 1]}),
        )
    };
    let work = |category, name, correlation: i64| {
        event(
            category,
            name,
            10 * correlation,
            5,
            json!({"correlation": correlation, "device": 2, "stream": 4}),
        )
    };
    let gpu =
        json!({"id": 0, "name": "AMD Instinct MI300X", "computeMajor": 9, "computeMinor": 4, "numSms": 304});
    let sandbox = with_trace(
        json!({"deviceProperties": [gpu]}),
        &[
            work("kernel", "by_group", 2),
            work("kernel", "by_item", 3),
            work("kernel", "queued_earlier", 1),
            work("kernel", "node", 4),
            work("gpu_memset", "Memset (Device)", 4),
            work("gpu_memcpy", "Memcpy HtoD (Pageable -> Device)", 5),
            work("gpu_user_annotation", "shadow", 2),
            launch("hipLaunchKernel", 2),
            launch("hipExtModuleLaunchKernel", 3),
            call("hipGraphLaunch", 4, 4),
            event("cuda_runtime", "hipMemcpyAsync", 7, 1, json!({"correlation": 5, "size": 99})),
        ],
    );
    let query = |sql| sandbox.query(&["t"], sql);
    assert_eq!(
        query(
            "SELECT name, stack_id, tid, grid_x, grid_y, graph_exec_id, queue_id, stream_id FROM kernels ORDER BY 2, 1"
        ),
        json!([
            ["queued_earlier", 1, 10, 0, 0, 0, 0, 4],
            ["by_group", 2, 11, 32768, 2, 0, 0, 4],
            ["by_item", 3, 11, 512, 2, 0, 0, 4],
            ["Memset (Device)", 4, 11, 0, 0, 1, 0, 4],
            ["node", 4, 11, 0, 0, 1, 0, 4],
        ])
    );
    assert_eq!(query("SELECT kernel_dispatch_count FROM graph_launches"), json!([[2]]));
    assert_eq!(
        query("SELECT name, region_name, size, src_agent_type FROM memory_copies"),
        json!([["MEMORY_COPY_HOST_TO_DEVICE", "Memcpy HtoD (Pageable -> Device)", 99, "CPU"]])
    );
    assert_eq!(
        query("SELECT name, type_index, extdata ->> 'cu_count' FROM agents WHERE type = 'GPU'"),
        json!([["gfx942", 2, 304]])
    );
}

#[test]
fn a_grid_and_a_block_that_the_profiler_swapped_are_put_back() {
    let kernel = event("kernel", "k", 1, 1, json!({"grid": [256, 1, 1], "block": [65536, 1, 1]}));
    let sandbox = with_trace(json!({"rocprofiler-sdk_version": 1.1}), &[kernel]);
    assert_eq!(sandbox.query(&["t"], "SELECT grid_x, workgroup_x FROM kernels"), json!([[65536, 256]]));
}

#[test]
fn a_wait_shares_its_event_with_the_record_that_it_names() {
    let wait = |correlation, record: i64, event_id: i64| {
        let args = json!({"correlation": correlation, "device": 0, "stream": 9, "wait_on_stream": 7,
            "wait_on_cuda_event_record_corr_id": record, "wait_on_cuda_event_id": event_id});
        [
            call("cudaStreamWaitEvent", 10 * correlation, correlation),
            event("cuda_sync", "Stream Wait Event", 1, 1, args),
        ]
    };
    let record = event(
        "cuda_event",
        "cudaEvent",
        1,
        0,
        json!({"correlation": 3, "event_id": 8, "stream": 13, "device": 0}),
    );
    let records = [call("cudaEventRecord", 10, 1), call("cudaEventRecord", 30, 3), record];
    let sandbox =
        with_trace(json!({}), &[&wait(2, 1, 5)[..], &wait(4, -1, 8), &wait(5, -1, -1), &records].concat());
    assert_eq!(
        sandbox
            .query(&["t"], "SELECT stack_id, group_concat(name || '=' || value, ' ') FROM args GROUP BY 1"),
        json!([
            [1, "stream=7 event=1"],
            [2, "stream=9 event=1"],
            [3, "stream=13 event=3"],
            [4, "stream=9 event=3"],
            [5, "stream=9"]
        ])
    );
}

#[test]
fn equal_stream_numbers_on_two_gpus_are_two_streams() {
    let kernel = |device: i64| event("kernel", "k", 1 + device, 1, json!({"device": device, "stream": 7}));
    let sandbox = with_trace(json!({}), &[kernel(0), kernel(1)]);
    assert_eq!(
        sandbox.query(&["t"], "SELECT stream_id, stream FROM kernels"),
        json!([[7, "Stream 7"], [8, "Stream 7"]])
    );
}

#[test]
fn operators_frames_and_allocations_have_tables_and_are_no_regions() {
    let memory = json!({"ph": "i", "name": "[memory]", "pid": 10, "tid": 11, "ts": 4,
        "args": {"Bytes": -512, "Device Type": 1, "Device Id": 0, "Total Allocated": 1024}});
    let mut stall = event("overhead", "Command Buffer Full", 5, 1, json!({}));
    (stall["pid"], stall["tid"]) = (json!(-1), json!(0));
    let sandbox = with_trace(
        json!({}),
        &[
            event("cpu_op", "aten::mm", 3, 5, json!({"Input Dims": [[2, 3], []], "Sequence number": 6})),
            event("cpu_op", "aten::linear", 3, 7, json!({})),
            event("python_function", "<built-in function f>", 2, 9, json!({})),
            event("python_function", "my (copy)/a.py(12): forward", 1, 20, json!({})),
            event("user_annotation", "ProfilerStep#1", 1, 30, json!({})),
            call("cudaLaunchKernel", 4, 1),
            memory,
            stall,
        ],
    );
    sandbox.ok(&["convert", "-f", "parquet", "-i", "t", "-d", "tables"]);
    for view in ["operators", "python_frames", "allocator_events"] {
        assert!(sandbox.list("tables").contains(&format!("out_{view}.parquet")), "{view}");
    }
    sandbox.ok(&["migrate", "-i", "t", "-d", ".", "-o", "m"]);
    for input in ["t", "m.db"] {
        let query = |sql| sandbox.query(&[input], sql);
        assert_eq!(
            query("SELECT id, parent_id, name, input_shapes, sequence_number FROM operators"),
            json!([[1, null, "aten::linear", null, null], [2, 1, "aten::mm", "[[2,3],[]]", 6]])
        );
        assert_eq!(
            query("SELECT parent_id, function, file, line FROM python_frames"),
            json!([[null, "forward", "my (copy)/a.py", 12], [1, "<built-in function f>", null, null]])
        );
        assert_eq!(
            query("SELECT device_type, bytes, total_allocated FROM allocator_events"),
            json!([["GPU", -512, 1024]])
        );
        assert_eq!(
            query("SELECT category, tid, stack_id, parent_stack_id FROM regions"),
            json!([
                ["MARKER_CORE_RANGE_API", 11, 2, 0],
                ["CUDA_API", 11, 1, 2],
                ["TRACER_OVERHEAD", 11, 3, 1]
            ])
        );
    }
}

#[test]
fn a_fused_file_gives_a_recording_for_each_rank() {
    let events = [1, 0].map(|rank: i64| {
        let args = json!({"rank": rank, "pid_raw": 2, "correlation": 1000 * rank + 5, "correlation_raw": 5,
            "Collective name": "_allgather_base", "In msg nelems": 4, "Out msg nelems": 8, "dtype": "BFloat16",
            "Group size": 2, "Process Group Name": "0", "Process Group Ranks": "[0, 1]"});
        event("kernel", "ncclDevKernel_Generic", 1, 1, args)
    });
    let sandbox = with_trace(json!({}), &events);
    let sql = "SELECT environment ->> 'RANK', stack_id, operation, bytes, group_rank, members
        FROM ext_collective JOIN processes USING (guid) ORDER BY guid";
    assert_eq!(
        sandbox.query(&["t"], sql),
        json!([["0", 5, "AllGather", 16, 0, "[0,1]"], ["1", 5, "AllGather", 16, 1, "[0,1]"]])
    );
}

#[test]
fn the_guid_comes_from_the_content_and_not_from_its_layout() {
    let sandbox = Sandbox::new();
    let trace = |rank: i64, duration| json!({"distributedInfo": {"rank": rank}, "traceEvents": [event("kernel", "k", 1, duration, json!({}))]});
    let utf16: Vec<u8> =
        format!("\u{feff}{:#}", trace(0, 1)).encode_utf16().flat_map(u16::to_le_bytes).collect();
    sandbox.write("saved", utf16);
    for (name, trace) in [("a", trace(0, 1)), ("rank", trace(1, 1)), ("slower", trace(0, 2))] {
        sandbox.write(name, trace.to_string());
    }
    assert_eq!(
        sandbox.query(&["a", "rank", "slower"], "SELECT COUNT(DISTINCT guid) FROM kernels"),
        json!([[3]])
    );
    sandbox.run(&["info", "-i", "a", "saved"]).expect(1).says(&["both hold the recording"]);
}

#[test]
fn a_trace_longer_than_the_window_is_read_whole_and_a_fault_in_it_is_placed() {
    let sandbox = Sandbox::new();
    let lines: Vec<String> =
        (1..=4000).map(|at| event("kernel", "k", at, 1, json!({})).to_string()).collect();
    let text = format!("{{\"traceEvents\": [\n{}\n]}}", lines.join(",\n"));
    sandbox.write("whole", &text);
    assert_eq!(
        sandbox.query(&["whole"], "SELECT COUNT(*), SUM(start) FROM kernels"),
        json!([[4000, 8_002_000_000_i64]])
    );
    for (text, words) in [
        (text[..text.len() - 9].to_owned(), ["line 4001, column", "cut off"]),
        (text.replace("\"ts\":3000,", "\"ts\":3000 "), ["line 3001, column", "expected `,` or `}`"]),
        (text.replace("\"ts\":3000,", "\"ts\":soon,"), ["line 3001, column", "a time in `ts`"]),
        (format!("{text}\n{text}"), ["line 4003, column 1", "more follows"]),
    ] {
        sandbox.write("bad.json", text);
        sandbox.run(&["info", "-i", "bad.json"]).expect(1).says(&["bad.json"]).says(&words);
    }
}
