//! The ways to HIP's dispatch table, and what the agent takes its slots to be.

use std::fmt::Write;

use rocpd_tests::needs;
use serde_json::json;

use super::bed::{Bed, DB, bed};

const CALLS: &str = "SELECT name, json_extract(extdata, '$.return') FROM regions ORDER BY stack_id";

/// Has the C++ compiler check each line of a list of the agent's against a table in AMD's headers.
/// `{}` in `type_name` stands for the function.
pub fn check_against_header(
    bed: &Bed,
    list: &str,
    headers: &[&str],
    table: &str,
    type_name: &str,
    status: &str,
) {
    let list = std::fs::read_to_string(needs::repository().join("capture/agent/src").join(list)).unwrap();
    let mut source: String = headers.iter().map(|header| format!("#include <{header}>\n")).collect();
    source += "#include <type_traits>\n";
    // Two of HIP's names that the agent reads as text are declared without `const`.
    source += "template <class T> struct Plain { using type = T; };
        template <> struct Plain<const char*> { using type = char*; };
        template <class R, class... A> struct Plain<R (*)(A...)> { using type = R (*)(typename Plain<A>::type...); };\n";
    let lines: Vec<&str> = list.lines().filter(|line| line.contains('(') && !line.starts_with('#')).collect();
    for (slot, line) in lines.iter().enumerate() {
        let (name, rest) = line.split_once('(').unwrap();
        let (parameters, result) = rest.split_once(") -> ").unwrap_or((rest.trim_end_matches(')'), status));
        let types = parameters
            .split(", ")
            .filter_map(|text| Some(text.rsplit_once(' ')?.0.trim_start_matches("out ")));
        let (ours, theirs) = (
            format!("{result} (*)({})", types.collect::<Vec<_>>().join(", ")),
            type_name.replace("{}", name),
        );
        writeln!(source, "static_assert(offsetof({table}, {name}_fn) == {}, \"{name}\");", 8 + 8 * slot)
            .unwrap();
        writeln!(
            source,
            "static_assert(std::is_same<Plain<{ours}>::type, Plain<{theirs}>::type>::value, \"{name}\");"
        )
        .unwrap();
    }
    writeln!(source, "static_assert(sizeof({table}) == {});", 8 + 8 * lines.len()).unwrap();
    // The sizes by which the agent places arguments that are passed by value.
    for (name, bytes) in [
        ("dim3", 12),
        ("hipExtent", 24),
        ("hipPitchedPtr", 32),
        ("hipIpcMemHandle_t", 64),
        ("hipMemLocation", 8),
    ] {
        writeln!(source, "static_assert(sizeof({name}) == {bytes});").unwrap();
    }
    std::fs::write(bed.sandbox.path("check.cpp"), source).unwrap();
    let include = bed.rocm().join("include");
    let flags = format!("-fsyntax-only -w -D__HIP_PLATFORM_AMD__ -idirafter '{}'", include.display());
    bed.run(&format!("c++ {flags} check.cpp")).expect(0);
}

#[test]
fn hips_slots_and_argument_types_are_those_of_its_headers() {
    let bed = bed!(with "include/hip/amd_detail/hip_api_trace.hpp");
    let headers = [
        "hip/hip_runtime_api.h",
        "hip/hip_deprecated.h",
        "hip/hip_gl_interop.h",
        "hip/amd_detail/hip_api_trace.hpp",
    ];
    check_against_header(&bed, "hip/runtime.txt", &headers, "HipDispatchTable", "t_{}", "hipError_t");
    check_against_header(
        &bed,
        "hip/compiler.txt",
        &headers,
        "HipCompilerDispatchTable",
        "t_{}",
        "hipError_t",
    );
}

#[test]
fn two_hips_under_any_name_each_get_their_own_calls() {
    let bed = bed!();
    let run = bed.run(
        "cd $PROGRAMS/stand_in; rocpd trace -o t -d $OLDPWD -- ../load_hips ./libamdhip64.so.6 ./renamed.so",
    );
    assert_eq!(run.expect(0).stdout, "1 1\n2 2\n");
    let expected = [1, 2].map(|hip| {
        [json!(["__hipRegisterFatBinary", format!("{hip:#x}")]), json!(["hipStreamSynchronize", hip])]
    });
    assert_eq!(bed.open(DB).rows(CALLS), json!(expected.concat()));
}

#[test]
fn a_registered_table_reaches_both_the_agent_and_another_profiler() {
    let bed = bed!();
    let run = bed.run("rocpd trace -o t -- $PROGRAMS/load_hips $PROGRAMS/stand_in/registering.so").expect(0);
    assert_eq!(run.stdout, "1 (profiler) 1\n");
    assert!(!run.stderr.contains("note:"), "{}", run.stderr);
    assert_eq!(
        bed.open(DB).rows(CALLS),
        json!([["__hipRegisterFatBinary", "0x1"], ["hipStreamSynchronize", 1]])
    );
}

#[test]
fn a_hip_whose_table_cannot_be_found_is_left_alone_with_a_notice() {
    let bed = bed!();
    let program = "on_gpu hsa_work shared_record_and_postponed_wait";
    let run =
        bed.run(&format!("LD_PRELOAD=$PROGRAMS/stand_in/opaque.so rocpd trace -o t -- {program}")).expect(0);
    run.says(&["HIP calls, streams and events were not traced", "dispatch table was not found"]);
    assert_eq!(["kernels", "regions"].map(|view| bed.open(DB).count(view)), [2, 0]);
}

#[test]
fn a_newer_hip_is_traced_as_far_as_it_is_known() {
    let bed = bed!().with("NEWER_HIP", "1");
    for (name, flag) in [("plain", ""), ("insisted", "--any-hip")] {
        let run = bed.run(&format!(
            "rocpd trace -o {name} {flag} -- on_gpu hsa_work shared_record_and_postponed_wait"
        ));
        run.expect(0).says(&["94 hip functions newer than ROCm 7.2"]);
        let db = bed.open(&format!("{name}_results.db"));
        assert_eq!(["kernels", "regions", "hip_events"].map(|view| db.count(view)), [2, 5, 3]);
    }
}
