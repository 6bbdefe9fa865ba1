//! `rocpd convert -f csv`.

use rocpd_tests::{Kernel, TraceOptions};

use super::{alter, multiply_kernels, one_kernel, varied, with_sample, words};
use crate::sandbox::{ROCPD, Run, Sandbox};

fn column(sandbox: &Sandbox, file: &str, name: &str) -> Vec<String> {
    sandbox.csv(&format!("out_{file}.csv")).into_iter().map(|row| row[name].clone()).collect()
}

fn convert(sandbox: &Sandbox, flags: &str) -> Run {
    sandbox.ok(&words(format!("convert -i a.db -f csv -d . {flags}").trim()))
}

#[test]
fn a_strict_parser_gets_back_any_name_and_equal_widths() {
    let sandbox = Sandbox::new();
    let names = ["a, \"b\"", "line\nbreak\r", "\"", "ünï", ""];
    let mut trace = sandbox.trace("a.db");
    (1..).zip(names).for_each(|(start, name)| _ = trace.kernel(Kernel::new(name, start..9)));
    trace.finish();
    alter(
        &sandbox.path("a.db"),
        "UPDATE rocpd_kernel_dispatch{} SET tid = NULL, group_segment_size = NULL WHERE id = 2",
    );
    convert(&sandbox, "");
    assert_eq!(column(&sandbox, "kernel_trace", "Kernel_Name"), names);
    assert_eq!(column(&sandbox, "kernel_trace", "Lds_Block_Size"), ["0", "", "0", "0", "0"]);
}

#[test]
fn formulas_get_an_apostrophe_and_one_notice_unless_text_is_raw() {
    let sandbox = Sandbox::new();
    let mut trace = sandbox.trace("a.db");
    trace.kernel(Kernel::new("=HYPERLINK(1)", 1..2));
    trace.range("@a", 1..2);
    trace.range("-12", 3..4);
    trace.finish();
    assert_eq!(convert(&sandbox, "").stderr.matches("--raw-text").count(), 1);
    assert_eq!(column(&sandbox, "kernel_trace", "Kernel_Name"), ["'=HYPERLINK(1)"]);
    assert_eq!(column(&sandbox, "regions_trace", "Function"), ["'@a", "-12"]);
    assert!(!convert(&sandbox, "--raw-text").stderr.contains("note"));
    assert_eq!(column(&sandbox, "regions_trace", "Function"), ["@a", "-12"]);
    sandbox.ok(&words("summary -i a.db -f csv -d .")).says(&["--raw-text"]);
    assert_eq!(column(&sandbox, "markers_summary", "Name"), ["-12", "'@a"]);
}

#[test]
fn each_agent_index_labels_all_files_alike() {
    let sandbox = Sandbox::new();
    varied(&sandbox.path("a.db"), TraceOptions::default());
    alter(
        &sandbox.path("a.db"),
        "UPDATE rocpd_info_agent{} SET absolute_index = 5, logical_index = 2 WHERE type = 'GPU'",
    );
    for (index, label) in [("absolute", "Agent 5"), ("relative", "Agent 2"), ("type-relative", "GPU 0")] {
        convert(&sandbox, &format!("--agent-index-value {index}"));
        for file in ["kernel_trace", "counter_collection_trace", "hip_event_trace", "memory_allocation_trace"]
        {
            assert_eq!(column(&sandbox, file, "Agent_Id")[0], label, "{file}");
        }
        assert_eq!(column(&sandbox, "memory_copy_trace", "Destination_Agent_Id")[0], label);
    }
    assert_eq!(column(&sandbox, "memory_copy_trace", "Source_Agent_Id")[0], "CPU 0");
}

#[test]
fn renaming_leaves_a_kernel_without_a_label_its_name() {
    let sandbox = Sandbox::new();
    let mut trace = sandbox.trace("a.db");
    trace.kernel(Kernel { label: "forward", ..Kernel::new("a", 1..2) });
    trace.kernel(Kernel::new("b", 3..4).on(2, 7));
    trace.finish();
    convert(&sandbox, "--kernel-rename");
    let found = ["Kernel_Name", "Queue_Id", "Stream_Id", "Duration"]
        .map(|name| column(&sandbox, "kernel_trace", name));
    assert_eq!(found, [["forward", "b"], ["1", "2"], ["1", "7"], ["1", "1"]]);
}

#[test]
fn split_regions_gives_each_api_a_file_and_loses_no_row() {
    let sandbox = Sandbox::new();
    let files = [
        ("HIP_COMPILER_API_EXT", "hip_api"),
        ("HSA_CORE_API", "hsa_api"),
        ("MARKER_CORE_API", "marker_api"),
        ("HIPFILE_API_EXT", "other_regions"),
        ("rocm_rccl_api", "rccl_api"),
        ("ROCDECODE_API_EXT", "rocdecode_api"),
        ("ROCJPEG_API", "rocjpeg_api"),
    ];
    let mut trace = sandbox.trace("a.db");
    files.iter().for_each(|(category, _)| _ = trace.region(category, "f", 1..2, &[], "{}"));
    trace.finish();
    convert(&sandbox, "--split-regions");
    for (category, file) in files {
        assert_eq!(column(&sandbox, &format!("{file}_trace"), "Domain"), [category]);
    }
    assert!(!sandbox.path("out_regions_trace.csv").exists());
}

#[test]
fn extra_columns_follow_amds_and_samples_have_a_file() {
    let sandbox = Sandbox::new();
    varied(&sandbox.path("a.db"), TraceOptions::default());
    convert(&sandbox, "");
    let plain = sandbox.read("out_memory_copy_trace.csv");
    convert(&sandbox, "--extra-columns");
    assert!(
        sandbox
            .read("out_memory_copy_trace.csv")
            .lines()
            .zip(plain.lines())
            .all(|(longer, line)| longer.starts_with(line))
    );
    assert_eq!(column(&sandbox, "memory_copy_trace", "Bytes")[..2], ["64", "128"]);
    assert_eq!(column(&sandbox, "kernel_trace", "Process_Id")[0], "100");
    assert_eq!(column(&sandbox, "samples_trace", "Name")[..3], ["tick", "power", "temperature"]);
    assert_eq!(column(&sandbox, "samples_trace", "Value")[..3], ["", "101.5", "60.0"]);
}

#[test]
fn rows_are_sorted_alike_in_memory_and_on_disk() {
    let sandbox = Sandbox::new();
    one_kernel(&sandbox.path("a.db"), TraceOptions::default(), "k", 1000);
    multiply_kernels(&sandbox.path("a.db"), 15);
    alter(
        &sandbox.path("a.db"),
        r#"UPDATE rocpd_kernel_dispatch{} SET start = 1 + id * 7919 % 5003, "end" = 6000 + id % 11"#,
    );
    convert(&sandbox, "");
    let in_memory = sandbox.read("out_kernel_trace.csv");
    let times = in_memory.lines().skip(1).map(|line| {
        let cells: Vec<i64> = line.split(',').skip(12).take(2).map(|cell| cell.parse().unwrap()).collect();
        (cells[0], -cells[1])
    });
    assert!(times.clone().count() == 1 << 15 && times.is_sorted());
    convert(&sandbox, "--memory-limit 64K");
    assert!(sandbox.read("out_kernel_trace.csv") == in_memory);
}

#[test]
fn outputs_are_named_by_flags_then_the_environment_then_the_defaults() {
    let sandbox = with_sample();
    let cases = [
        (&[][..], &[][..], "rocpd-output-data/out_kernel_trace.csv"),
        (&[], &[("ROCPD_OUTPUT_NAME", "n"), ("ROCPD_OUTPUT_PATH", "p")], "p/n_kernel_trace.csv"),
        (&["-o", "sub/x", "-d", "q"], &[("ROCPD_OUTPUT_NAME", "n")], "q/sub/x_kernel_trace.csv"),
        (&["-o", "", "-d", "q"], &[], "q/kernel_trace.csv"),
        (&["-o", "%q{ME}", "-d", "q"], &[("ME", "%q{ME}")], "q/%q{ME}_kernel_trace.csv"),
        (
            &["-o", "%q{WHO}_%rank%", "-d", "%env{WHO}%"],
            &[("WHO", "w"), ("OMPI_COMM_WORLD_RANK", "3")],
            "w/w_3_kernel_trace.csv",
        ),
    ];
    for (flags, environment, file) in cases {
        let mut command = sandbox.command(ROCPD);
        command.args(words("convert -i a.db -f CSV")).args(flags).envs(environment.iter().copied());
        Run::of(&mut command).expect(0).says(&[&format!("Exported to: {}", sandbox.path(file).display())]);
        assert_eq!(sandbox.csv(file).len(), 210);
    }
}

#[test]
fn the_layout_of_2025_has_the_files_and_columns_of_that_year() {
    let sandbox = Sandbox::new();
    varied(&sandbox.path("a.db"), TraceOptions { rank: Some(3), ..TraceOptions::default() });
    alter(&sandbox.path("a.db"), "UPDATE rocpd_memory_allocate{} SET level = 'VIRTUAL'");
    sandbox.ok(&words("convert -i a.db -f csv --layout 2025 -d csv"));
    assert!(sandbox.read("csv/out_kernel_trace.csv").contains(r#""End_Timestamp","Lds_Block_Size""#));
    assert_eq!(
        sandbox.csv("csv/out_memory_allocation_trace.csv")[0]["Operation"],
        "MEMORY_ALLOCATION_ALLOCATE"
    );
    sandbox.ok(&words(
        "summary -i a.db -f csv --layout 2025 --summary-by-rank --region-categories KERNEL -d sums",
    ));
    assert_eq!(sandbox.list("sums"), ["kernels_summary.csv", "kernels_summary_by_rank.csv"]);
    assert!(sandbox.read("sums/kernels_summary.csv").starts_with(r#""Name","Calls""#));
    assert!(sandbox.read("sums/kernels_summary_by_rank.csv").starts_with(r#""Processid","Hostname","Name""#));
}
