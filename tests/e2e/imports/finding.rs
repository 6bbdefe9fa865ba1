//! Which files of a directory are read, and what is said of formats that are not.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::json;

use super::pytorch::event;
use crate::sandbox::Sandbox;

fn trace(name: &str) -> String {
    json!({"traceEvents": [event("kernel", name, 1, 1, json!({}))]}).to_string()
}

#[test]
fn a_directory_stands_for_its_databases_or_else_its_traces() {
    let sandbox = Sandbox::new();
    sandbox.write("d/a.json", trace("a"));
    sandbox.write("d/no-ending", trace("b"));
    sandbox.write("d/deeper/c.json", trace("c"));
    sandbox.write("d/config.json", r#"{"batch": [1, 2"#);
    sandbox.write("d/browser.json", r#"{"traceEvents": [{"ph": "X", "cat": "v8", "ts": 1, "dur": 1}]}"#);
    sandbox.write("d/loss.csv", "step,loss\n1,0.5\n");
    assert_eq!(sandbox.query(&["d"], "SELECT name FROM kernels ORDER BY 1"), json!([["a"], ["b"]]));

    sandbox.write("d/cut.json", &trace("x")[..40]);
    sandbox.run(&["info", "-i", "d"]).expect(1).says(&["cut.json", "cut off"]);

    sandbox.ok(&["migrate", "-i", "d/a.json", "-d", "d"]);
    assert_eq!(sandbox.query(&["d"], "SELECT name FROM kernels"), json!([["a"]]));
}

#[test]
fn formats_that_are_not_read_are_named() {
    let sandbox = Sandbox::new();
    let cases: [(&[u8], &str); 9] = [
        (b"\x0a\x04\x50\x01\x68\x01\x0a\x02\x50\x01", "Perfetto"),
        (br#"{"rocprofiler-sdk-tool": [{"metadata": {}}]}"#, "rocprofv3's JSON"),
        (b"\"Index\",\"KernelName\",\"gpu-id\",\"queue-id\"\n0,\"k\",1,0\n", "rocprof v1"),
        (br#"{ "traceEvents":[{},{"ph":"X","name":"k","args":{"BeginNs":"1"}}]}"#, "rocprof v1"),
        (b"NVIDIA Tegra Profiler Report 2024\n\0\0", "Nsight Systems"),
        (b"PK\x03\x04\x14\0", "zip archive"),
        (&[&[0; 257][..], b"ustar"].concat(), "tar archive"),
        (b"\xfd7zXZ\0", "xz"),
        (br#"{"batch": 8}"#, "without `traceEvents`"),
    ];
    for (content, format) in cases {
        sandbox.write("file", content);
        sandbox.run(&["summary", "-i", "file"]).expect(1).says(&[format, "does not read"]);
    }
    sandbox.write("folder/7_results.json", cases[1].0);
    sandbox.run(&["summary", "-i", "folder"]).expect(1).says(&["7_results.json", "rocprofv3's JSON"]);
    rusqlite::Connection::open(sandbox.path("n.sqlite"))
        .unwrap()
        .execute_batch("CREATE TABLE StringIds (id)")
        .unwrap();
    sandbox.run(&["summary", "-i", "n.sqlite"]).expect(1).says(&["Nsight Systems"]);
}

#[test]
fn any_edit_of_a_trace_is_read_or_refused() {
    let mut runner = TestRunner::deterministic();
    assert!(rocpd_fuzz::csv(&[u8::MAX]), "the converted files are not sound");
    for target in [rocpd_fuzz::pytorch, rocpd_fuzz::csv] {
        assert!(target(&[]));
        let edits = prop::collection::vec(any::<u8>(), 4..10);
        let accepted = (0..100).filter(|_| target(&edits.new_tree(&mut runner).unwrap().current())).count();
        assert!((1..100).contains(&accepted), "{accepted}");
    }
}
