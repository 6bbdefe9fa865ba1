//! `--json`: one object on standard output, from every command that reads.

use serde_json::{Value, json};

use super::{with_sample, words};
use crate::sandbox::Sandbox;

#[track_caller]
fn object(sandbox: &Sandbox, line: &str, status: i32) -> Value {
    let run = sandbox.run(&[words(line), vec!["--json"]].concat()).expect(status);
    let object: Value = serde_json::from_str(&run.stdout).unwrap_or_else(|error| panic!("{line}: {error}"));
    assert!(object["format_version"] == 1 && object["notices"].is_array(), "{line}: {object}");
    assert_ne!(object.get("result").is_some(), object.get("error").is_some(), "{line}");
    object
}

#[test]
fn the_result_is_what_the_json_format_prints() {
    let sandbox = with_sample();
    sandbox.write("count.sql", "SELECT count(*) FROM kernels");
    sandbox.ok(&words("history add a.db"));
    for line in [
        "info a.db",
        "info a.db --views kernels",
        "summary a.db -o -",
        "query a.db --script count.sql -o -",
        "analyze a.db",
        "analyze deps a.db",
        "analyze critical-path a.db --all",
        "analyze idle a.db",
        "analyze steps a.db",
        "analyze kernels a.db",
        "analyze operators a.db",
        "analyze memory a.db",
        "analyze ranks a.db",
        "analyze what-if a.db --scale gemm=0.5",
        "diff a.db a.db",
        "history list",
        "history check",
    ] {
        let printed: Value =
            serde_json::from_str(&sandbox.ok(&words(&format!("{line} -f json"))).stdout).unwrap();
        assert_eq!(object(&sandbox, line.trim_end_matches(" -o -"), 0)["result"], printed, "{line}");
    }
    assert_eq!(object(&sandbox, "history add a.db", 0)["result"]["is_new"], false);
    assert_eq!(sandbox.list(""), ["a.db", "count.sql", "rocpd-history"]);
}

#[test]
fn a_command_that_writes_files_names_them() {
    let sandbox = with_sample();
    for line in [
        "convert a.db -f csv",
        "summary a.db -f csv -d out",
        "analyze a.db -o screen",
        "report a.db -o page.html",
        "slice a.db --end 1ms",
        "merge a.db",
        "migrate a.db",
        "package a.db",
    ] {
        let files = object(&sandbox, line, 0)["result"]["files"].take();
        let exists = |file: &Value| sandbox.path(file.as_str().unwrap()).exists();
        assert!(files[0].is_string() && files.as_array().unwrap().iter().all(exists), "{line}: {files}");
    }
}

#[test]
fn notices_are_in_the_object() {
    let object = object(&with_sample(), "analyze what-if a.db", 0);
    assert!(object["notices"][0].as_str().unwrap().starts_with("nothing was changed"), "{object}");
}

#[test]
fn a_failure_has_its_kind_and_its_usual_status() {
    let sandbox = with_sample();
    sandbox.write("text.db", "no database");
    // The overflow comes in the last row, after thousands have been written.
    sandbox.write(
        "late.sql",
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 50000)
         SELECT abs(CASE i WHEN 50000 THEN -9223372036854775807 - 1 ELSE i END) FROM n",
    );
    for (line, status, kind, words) in [
        ("analyze", 2, "usage", "name a trace"),
        ("summary a.db --no-such-flag", 2, "usage", "--no-such-flag"),
        ("info absent.db", 2, "not_found", "absent.db"),
        ("info text.db", 1, "input", "text.db"),
        ("query a.db --script late.sql", 1, "query", "overflow"),
        ("analyze what-if a.db --scale absent=2", 1, "selection", "absent"),
        ("summary a.db --start 1min", 1, "selection", "outside"),
        ("convert a.db -f csv -d text.db/out", 1, "output", "text.db"),
    ] {
        let error = object(&sandbox, line, status)["error"].take();
        assert_eq!(error["kind"], json!(kind), "{line}: {error}");
        assert!(error["message"].as_str().unwrap().contains(words), "{line}: {error}");
    }
}
