//! Sets of rocprofv3's CSV files, their counter passes, and what spreadsheets do to them.

use rocpd_tests::needs;
use serde_json::json;

use crate::sandbox::Sandbox;

const KERNELS: &str = r#""Kind","Agent_Id","Queue_Id","Kernel_Id","Kernel_Name","Correlation_Id","Start_Timestamp","End_Timestamp","Private_Segment_Size","Group_Segment_Size"
"KERNEL_DISPATCH",2,1,17,"k(int, char; x)",5,2073121808501601,2073121808843042,0,512
"#;
const CALLS: &str = "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp
HIP_RUNTIME_API,hipMemcpy,7,8,6,100,200
";

fn counters(pid: i64, kernels: [&str; 2], counter: &str) -> String {
    let line = |id: usize| {
        format!("{id},{id},Agent 2,{pid},64,{},{counter},{pid}.5,{pid}{id}0,{pid}{id}5\n", kernels[id - 1])
    };
    let header = "Correlation_Id,Dispatch_Id,Agent_Id,Process_Id,Grid_Size,Kernel_Name,Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp";
    format!("{header}\n{}{}", line(1), line(2))
}

#[test]
fn any_file_of_a_set_or_its_directory_gives_the_whole_set() {
    let sandbox = Sandbox::new();
    sandbox.write("out/host/7_kernel_trace.csv", KERNELS);
    sandbox.write("out/host/7_hip_api_trace.csv", CALLS);
    sandbox.write("out/host/7_kernel_stats.csv", "Name,Calls,TotalDurationNs\nk,1,341441\n");
    sandbox.write(
        "out/host/7_marker_api_trace.csv",
        CALLS.replace("HIP_RUNTIME_API,hipMemcpy,7,8,6,100", "MARKER_CORE_API,here,7,8,9,200"),
    );
    let copies =
        "Direction,Source_Agent_Id,Destination_Agent_Id,Correlation_Id,Start_Timestamp,End_Timestamp";
    sandbox.write("out/host/7_memory_copy_trace.csv", format!("{copies}\nHOST_TO_DEVICE,0,2,6,150,190\n"));
    let sql =
        "SELECT k.name, k.duration, k.lds_size, k.pid, k.agent_abs_index, c.name, c.tid, m.kind, m.message
        FROM kernels k, memory_copies c, markers m";
    for input in
        ["out", "out/host", "out/host/7_hip_api_trace.csv", "out/host/7_kernel_stats.csv", "out/host/*.csv"]
    {
        let expected =
            json!([["k(int, char; x)", 341_441, 512, 7, 2, "MEMORY_COPY_HOST_TO_DEVICE", 8, "mark", "here"]]);
        assert_eq!(sandbox.query(&[input], sql), expected, "{input}");
    }
    sandbox
        .run(&["convert", "-f", "csv", "-i", "out/host/7_hip_api_trace.csv", "-d", "out/host", "-o", "7"])
        .expect(1);
    sandbox.run(&["package", "-i", "out", "-d", "job", "-c"]).expect(1).says(&["set of CSV files"]);
    assert_eq!(sandbox.read("out/host/7_kernel_trace.csv"), KERNELS);
}

#[test]
fn passes_that_line_up_become_one_row_for_each_dispatch() {
    let sandbox = Sandbox::new();
    sandbox.write("run/pmc_1/host/1_counter_collection.csv", counters(1, ["a", "b"], "WAVES"));
    sandbox.write("run/pmc_2/host/2_counter_collection.csv", counters(2, ["a", "b"], "HITS"));
    let sql = "SELECT pid, kernel_name, WAVES, HITS FROM kernel_counters ORDER BY 1, 2";
    assert_eq!(sandbox.query(&["run"], sql), json!([[1, "a", 1.5, 2.5], [1, "b", 1.5, 2.5]]));

    sandbox.write("run/pmc_2/host/2_counter_collection.csv", counters(2, ["b", "a"], "HITS"));
    assert_eq!(
        sandbox.query(&["run"], sql),
        json!([[1, "a", 1.5, null], [1, "b", 1.5, null], [2, "a", null, 2.5], [2, "b", null, 2.5]])
    );
    sandbox.ok(&["info", "-i", "run"]).says(&["do not line up", "pmc_1", "pmc_2"]);
}

#[test]
fn ranks_that_count_the_same_stay_apart_without_a_notice() {
    let sandbox = Sandbox::new();
    sandbox.write("run/1_counter_collection.csv", counters(1, ["a", "b"], "WAVES"));
    sandbox.write("run/2_counter_collection.csv", counters(2, ["a", "b"], "WAVES"));
    assert_eq!(sandbox.query(&["run"], "SELECT COUNT(*) FROM kernel_counters"), json!([[4]]));
    assert!(!sandbox.ok(&["info", "-i", "run"]).stderr.contains("line up"));
}

#[test]
fn a_file_that_a_spreadsheet_saved_reads_the_same() {
    let (sandbox, clean) = (Sandbox::new(), counters(1, ["a", "b"], "WAVES"));
    let sql =
        "SELECT kernel_name, counter_name, value, start, grid_size, agent_abs_index FROM counters_collection";
    sandbox.write("clean.csv", &clean);
    let (header, rows) = clean.split_once('\n').unwrap();
    for saved in [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        format!("sep=;\n{}", clean.replace(',', ";").replace('.', ",")),
        format!("{}\n,,,\n\n{rows},,,,,,,,,\n", header.to_uppercase()),
        clean.replace(",64,", ",64.00,").replace("Agent 2", "2.0"),
        clean.replace(',', "\t").trim_end().to_owned(),
    ] {
        sandbox.write("saved.csv", &saved);
        assert_eq!(sandbox.query(&["saved.csv"], sql), sandbox.query(&["clean.csv"], sql), "{saved}");
    }
}

#[test]
fn a_damaged_file_is_refused_with_its_line_and_the_cause() {
    let sandbox = Sandbox::new();
    sandbox.write("7_hip_api_trace.csv", CALLS);
    for (text, cause) in [
        (KERNELS.replace("2073121808501601", "2.07E+15"), "a spreadsheet has rounded it"),
        (KERNELS.replace("2073121808501601", "2.073.121.808.501.601"), "thousands separators"),
        (KERNELS.replace("512", "1.000"), "thousands separators"),
        (KERNELS.replace("2073121808501601", "soon"), "start_timestamp is \"soon\""),
        (CALLS.replace("HIP_RUNTIME_API,hipMemcpy", "Total,"), "the row is no record"),
        (KERNELS[..KERNELS.len() - 20].to_owned(), "cut off"),
        (KERNELS[..KERNELS.len() - 4].to_owned(), "cut off"),
        (CALLS[..CALLS.len() - 2].to_owned(), "cut off"),
    ] {
        sandbox.write("7_kernel_trace.csv", text);
        sandbox
            .run(&["info", "-i", "7_hip_api_trace.csv"])
            .expect(1)
            .says(&["7_kernel_trace.csv: line 2", cause]);
    }
}

#[test]
fn a_fault_is_placed_on_its_line_whatever_ends_the_lines() {
    let sandbox = Sandbox::new();
    for line_end in ["\n", "\r\n", "\r"] {
        for ending in ["", "\n", "\nHIP,hipFree,7,8,8,500,600\n"] {
            let text = format!("{CALLS}\n\nHIP,hipFree,7,8,7,300,later{ending}");
            sandbox.write("calls.csv", text.replace('\n', line_end));
            sandbox.run(&["info", "-i", "calls.csv"]).expect(1).says(&["line 5:", "later"]);
        }
    }
}

#[test]
fn a_counter_file_that_lost_a_column_is_not_taken_for_kernels() {
    let sandbox = Sandbox::new();
    let text = counters(1, ["a", "b"], "WAVES").replace("Counter_Name,", "").replace("WAVES,", "");
    sandbox.write("1_counter_collection.csv", text);
    sandbox.run(&["info", "-i", "1_counter_collection.csv"]).expect(1).says(&["lacks columns"]);
}

#[test]
fn a_round_trip_keeps_each_exported_value() {
    let sandbox = Sandbox::new();
    let samples = ["sample.db", "sample-slower.db", "pytorch-upload.json.gz"];
    let samples = samples.map(|name| needs::repository().join("examples").join(name).display().to_string());
    let mut inputs = vec![vec![&*samples[0], &samples[1]], vec![&samples[2]]];
    let real = [
        "traces/versions/every-table-3.0.4.db",
        "traces/versions/every-table-3.0.5.db",
        "traces/systems-transpose.db",
    ];
    let real: Vec<String> = real.into_iter().filter_map(needs::shared).collect();
    inputs.extend(real.iter().map(|path| vec![path.as_str()]));
    for (index, inputs) in inputs.iter().enumerate() {
        let (first, second) = (format!("first{index}"), format!("second{index}"));
        sandbox.ok(&[&["convert", "-f", "csv", "-d", &first, "-i"], &inputs[..]].concat());
        sandbox.ok(&["convert", "-f", "csv", "-d", &second, "-i", &first]);
        assert_eq!(sandbox.list(&first), sandbox.list(&second));
        for file in sandbox.list(&first) {
            let [before, after] = [&first, &second].map(|folder| {
                let mut rows = sandbox.csv(&format!("{folder}/{file}"));
                rows.sort();
                rows
            });
            assert_eq!(before.len(), after.len(), "{inputs:?} {file}");
            before
                .iter()
                .zip(&after)
                .for_each(|(before, after)| assert_eq!(before, after, "{inputs:?} {file}"));
        }
    }
}
