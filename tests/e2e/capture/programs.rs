//! Other people's programs. Their kernels are held against the device's log, and their calls
//! against HIP's own.

use std::collections::BTreeMap;
use std::path::PathBuf;

use regex::Regex;
use rocpd_tests::needs;
use serde_json::json;

use super::bed::{Bed, DB, Db, bed};
use super::llama_model;
use super::tables::check_against_header;

const ROCRAND: &str = "usr/libexec/rocm/librocrand1-tests/test_rocrand_hipgraphs";
const LLAMA: &str = "usr/bin/llama-bench";
const RCCL: &str = "lib/librccl.so.1";

type Counts = BTreeMap<String, u64>;

fn counts<'a>(names: impl Iterator<Item = &'a str>) -> Counts {
    let mut counts = Counts::new();
    names.for_each(|name| *counts.entry(name.into()).or_default() += 1);
    counts
}

fn stored(db: &Db, sql: &str) -> Counts {
    counts(db.list(sql).as_array().unwrap().iter().map(|name| name.as_str().unwrap()))
}

/// Traces a command on the device, and checks that the trace has each kernel and call and no more.
fn trace_and_compare(bed: &Bed, flags: &str, command: &str) -> Db {
    let logs = "SIMULATED_PACKET_LOG=packets AMD_LOG_LEVEL=3 AMD_LOG_MASK=1";
    let run = bed
        .run(&format!("rm -f packets {DB}; {logs} rocpd trace -o t {flags} -- $PROGRAMS/run {command}"))
        .expect(0);
    assert!(!run.stderr.contains("note: t_results.db"), "{}", run.stderr.rsplit("Wrote").next().unwrap());
    let (db, packets) = (bed.open(DB), bed.sandbox.read("packets"));

    let ran = counts(
        packets.lines().filter_map(|line| line.split(' ').nth(1)).filter(|name| name.ends_with(".kd")),
    );
    let kernels = "SELECT kernel_name FROM rocpd_kernel_dispatch d JOIN rocpd_info_kernel_symbol s ON s.id = d.kernel_id";
    assert!(!ran.is_empty());
    assert_eq!(stored(&db, kernels), ran);

    // HIP's log is of the functions behind its table: it drops their suffixes, and has the agent's own calls.
    let entry = Regex::new(r"\b(hip\w+) \( ").unwrap();
    let logged = counts(entry.captures_iter(&run.stderr).map(|found| found.get(1).unwrap().as_str()));
    let calls = "SELECT name FROM regions WHERE category = 'HIP_RUNTIME_API_EXT'";
    let comparable = |counts: Counts| -> Counts {
        let asked_by_the_agent =
            ["hipGraphGetNodes", "hipGraphGetEdges", "hipGraphNodeGetType", "hipGraphKernelNodeGetParams"];
        let never_logged = ["hipGetErrorString", "hipGetErrorName", "hipGetStreamDeviceId"];
        let kept = counts
            .into_iter()
            .filter(|(name, _)| !asked_by_the_agent.contains(&&**name) && !never_logged.contains(&&**name));
        kept.map(|(name, count)| (name.replace("R0600", ""), count)).collect()
    };
    assert_eq!(comparable(stored(&db, calls)), comparable(logged));
    db
}

fn trace_rocrand(bed: &Bed) {
    let db = trace_and_compare(bed, "", &format!("'{}'", bed.rocm().join(ROCRAND).display()));
    assert!(db.count("kernels WHERE graph_exec_id > 0") > 0);
}

#[test]
fn rocrands_graph_tests_pass_with_every_kernel_and_call() {
    trace_rocrand(&bed!(with ROCRAND));
}

#[test]
#[ignore = "a long test"]
fn rocrands_graph_tests_pass_in_twenty_runs_in_a_row() {
    let bed = bed!(with ROCRAND);
    (0..20).for_each(|_| trace_rocrand(&bed));
}

#[test]
fn tinygrad_runs_with_every_kernel_and_call() {
    let bed = bed!(with "site-packages/tinygrad");
    let Some(python) = bed.python("3.12") else { return };
    let path = |relative: &str| bed.rocm().join(relative).display().to_string();
    let (packages, hip, compiler) =
        (path("site-packages"), path("lib/libamdhip64.so.7"), path("lib/libamd_comgr.so.3"));
    let bed =
        bed.with("PYTHONPATH", &packages).with("DEV", "HIP").with("HIP_PATH", &hip).with("CACHELEVEL", "0");
    let bed = bed.with("COMGR_PATH", &compiler).with("COMGR_3_PATH", &compiler);
    let script = "from tinygrad import Tensor\n\
                  x = Tensor.ones(32, 32).contiguous().realize()\n\
                  def square(x): return (x @ x).realize()\n\
                  square(x).tolist()\n";
    bed.sandbox.write("model.py", script);
    let db = trace_and_compare(&bed, "--stacks", &format!("'{python}' model.py"));
    assert_eq!(db.count("kernels JOIN regions r USING (stack_id) WHERE r.name = 'hipModuleLaunchKernel'"), 2);
    let sites = "SELECT substr(file, -8), line, stack LIKE '%<module> (%;%realize (%tinygrad/tensor.py:%' FROM launch_sites
                 WHERE kind = 'kernel' AND name NOT LIKE '__amd%' ORDER BY dispatch_id";
    assert_eq!(bed.sandbox.query(&[DB], sites), json!([["model.py", 2, 1], ["model.py", 3, 1]]));
}

#[test]
#[ignore = "a long test"]
fn llama_cpp_runs_with_every_kernel_and_call() {
    let bed = bed!(with LLAMA, from "7.2-llama");
    bed.sandbox.write("model.gguf", llama_model::gguf());
    let find = |name: &str| {
        let found = bed.run(&format!("find '{}/usr' -name '{name}'", bed.rocm().display())).expect(0).stdout;
        PathBuf::from(found.lines().next().unwrap())
    };
    let (backend, kernels) = (find("libggml-hip.so"), find("TensileLibrary*gfx90a.dat").with_file_name(""));
    // It looks for its other back ends in the working directory.
    std::os::unix::fs::symlink(find("libggml-cpu-x64.so"), bed.sandbox.path("libggml-cpu-x64.so")).unwrap();
    let command =
        format!("'{}' -m model.gguf -p 256 -ub 64 -n 16 -r 1 -t 1", bed.rocm().join(LLAMA).display());
    let libraries = find("libllama-bench-impl.so").with_file_name("");
    let bed = bed.with("LD_LIBRARY_PATH", libraries.to_str().unwrap());
    let bed = bed.with("GGML_BACKEND_PATH", backend.to_str().unwrap());
    let bed = bed.with("ROCBLAS_TENSILE_LIBPATH", kernels.to_str().unwrap());
    let db = trace_and_compare(&bed, "--stacks --hip-runtime-trace --kernel-trace", &command);
    assert!(db.count("kernels") > 1000);
    assert_eq!(db.count("regions WHERE name LIKE '__hip%'"), 0);
    let elsewhere = "SELECT COUNT(*) FROM launch_sites WHERE name NOT LIKE '__amd%' AND IFNULL(stack, '') NOT LIKE '%llama_context::decode%'";
    assert_eq!(bed.sandbox.query(&[DB], elsewhere), json!([[0]]));
}

fn for_rccl(bed: Bed) -> Bed {
    let topology = needs::repository().join("tests/e2e/capture/programs/rccl_topology.xml");
    let settings = [
        ("SIMULATED_GPUS", "gfx90a,gfx90a"),
        ("SIMULATED_MEETING_FILE", "meetings"),
        ("NCCL_TOPO_FILE", topology.to_str().unwrap()),
        ("NCCL_SOCKET_IFNAME", "lo"),
        ("NCCL_IB_DISABLE", "1"),
        ("NCCL_P2P_DISABLE", "1"),
        ("NCCL_RAS_ENABLE", "0"),
        ("RCCL_MSCCL_ENABLE", "0"),
        ("RCCL_MSCCLPP_ENABLE", "0"),
        ("HSA_NO_SCRATCH_RECLAIM", "1"),
        ("HSA_FORCE_FINE_GRAIN_PCIE", "1"),
    ];
    settings.into_iter().fold(bed, |bed, (name, value)| bed.with(name, value))
}

#[test]
fn rccls_slots_and_argument_types_are_those_of_its_header() {
    let headers = ["rccl/amd_detail/api_trace.h"];
    check_against_header(
        &bed!(with RCCL),
        "rccl/functions.txt",
        &headers,
        "rcclApiFuncTable",
        "{}_fn_t",
        "ncclResult_t",
    );
}

#[test]
fn each_grouped_rccl_call_is_linked_to_the_kernel_on_its_gpu() {
    let bed = for_rccl(bed!(with RCCL));
    let db = trace_and_compare(&bed, "", "$PROGRAMS/rccl_work one_process");
    let matched = "SELECT operation, matched_by, COUNT(*), COUNT(DISTINCT collective_id), COUNT(DISTINCT gpu), MIN(bytes)
                   FROM collectives GROUP BY 1, 2";
    let expected = json!([
        ["AllGather", "communicator", 2, 1, 2, 8000],
        ["Broadcast", "communicator", 2, 1, 2, 4000],
        ["SendRecv", "communicator", 2, 1, 2, 12000]
    ]);
    assert_eq!(bed.sandbox.query(&[DB], matched), expected);
    let collectives = "SELECT operation, element_count, element_type, bytes, root, peer, group_rank, group_size, k.agent_abs_index
                       FROM ext_collective c LEFT JOIN kernels k ON k.stack_id = c.stack_id AND k.name LIKE '%cclDev%' ORDER BY c.id";
    let expected = json!([
        ["AllGather", 1000, "float32", 8000, null, null, 0, 2, 1],
        ["AllGather", 1000, "float32", 8000, null, null, 1, 2, 2],
        ["Broadcast", 2000, "float16", 4000, 1, null, 0, 2, 1],
        ["Broadcast", 2000, "float16", 4000, 1, null, 1, 2, 2],
        ["Send", 3000, "float32", 12000, null, 1, 0, 2, 1],
        ["Recv", 3000, "float32", 12000, null, 1, 0, 2, 1],
        ["Send", 3000, "float32", 12000, null, 0, 1, 2, 2],
        ["Recv", 3000, "float32", 12000, null, 0, 1, 2, 2]
    ]);
    assert_eq!(db.rows(collectives), expected);
    assert_eq!(
        db.rows("SELECT COUNT(DISTINCT stack_id), COUNT(DISTINCT communicator) FROM ext_collective"),
        json!([[6, 1]])
    );
    let arguments = "SELECT arg_name, arg_value FROM events_args WHERE arg_name IN ('count', 'root', 'comm_rank', 'comm_size', 'comm_id')
                     AND event_id = (SELECT MAX(event_id) FROM regions WHERE name = 'ncclBroadcast' AND category = 'RCCL_API')
                     ORDER BY arg_position";
    let identity = db.value("SELECT communicator FROM ext_collective");
    let expected = json!([
        ["count", "2000"],
        ["root", "1"],
        ["comm_rank", "1"],
        ["comm_size", "2"],
        ["comm_id", identity]
    ]);
    assert_eq!(db.rows(arguments), expected);
}

#[test]
fn a_communicator_and_its_split_have_one_identity_in_every_process() {
    let bed = for_rccl(bed!(with RCCL));
    bed.run("rocpd trace --rccl-trace --kernel-trace -- on_gpu rccl_work two_processes").expect(0);
    let databases = bed.databases("");
    let databases: Vec<&str> = databases.iter().map(String::as_str).collect();
    let groups = "SELECT COUNT(DISTINCT c.guid), SUM(group_rank), MIN(group_size) FROM ext_collective c
                  JOIN kernels k ON k.guid = c.guid AND k.stack_id = c.stack_id WHERE communicator IS NOT NULL GROUP BY communicator";
    assert_eq!(bed.sandbox.query(&databases, groups), json!([[2, 1, 2], [2, 1, 2]]));
    let matched =
        "SELECT operation, matched_by, COUNT(DISTINCT guid) FROM collectives GROUP BY collective_id";
    assert_eq!(
        bed.sandbox.query(&databases, matched),
        json!(vec![json!(["AllReduce", "communicator", 2]); 2])
    );
    assert_eq!(bed.sandbox.query(&databases, "SELECT DISTINCT category FROM regions"), json!([["RCCL_API"]]));
}
