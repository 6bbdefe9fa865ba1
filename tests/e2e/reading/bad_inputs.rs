//! An input that cannot be read gets a message with its name and the cause, and no output.

use rusqlite::Connection;

use super::{alter, with_sample, words};
use crate::sandbox::Sandbox;

#[track_caller]
fn assert_refused(sandbox: &Sandbox, input: &str, status: i32, cause: &str) {
    let run = sandbox.run(&["convert", "-f", "csv", "parquet", "-d", "new/out", "-i", input]);
    assert_eq!(run.expect(status).says(&[input, cause]).stdout, "");
    assert!(!sandbox.path("new").exists());
}

#[test]
fn missing_empty_and_foreign_files() {
    let sandbox = Sandbox::new();
    sandbox.write("empty.db", "");
    sandbox.write("kernels.csv", "\"Kind\",\"Agent_Id\"\n1,2\n");
    sandbox.write("none/notes.txt", "");
    sandbox.write("index.yaml", "files: [");
    Connection::open(sandbox.path("other.db"))
        .unwrap()
        .execute_batch("CREATE TABLE CUPTI_ACTIVITY (id)")
        .unwrap();
    assert_refused(&sandbox, "missing.db", 2, "no such file");
    assert_refused(&sandbox, "*.none", 2, "matches nothing");
    assert_refused(&sandbox, "none", 1, "no .db file");
    assert_refused(&sandbox, "empty.db", 1, "empty");
    assert_refused(&sandbox, "kernels.csv", 1, "\"Kind\"");
    assert_refused(&sandbox, "other.db", 1, "CUPTI_ACTIVITY");
    assert_refused(&sandbox, "index.yaml", 1, "package index");
}

#[test]
fn cut_off_files() {
    let sandbox = with_sample();
    let whole = std::fs::read(sandbox.path("a.db")).unwrap();
    for length in [10, 99, 4096, whole.len() / 2, whole.len() - 1] {
        sandbox.write("cut.db", &whole[..length]);
        assert_refused(&sandbox, "cut.db", 1, "cut off");
    }
    let packed = zstd::encode_all(&whole[..], 1).unwrap();
    sandbox.write("cut.zst", &packed[..packed.len() / 2]);
    assert_refused(&sandbox, "cut.zst", 1, "cut off");
}

#[test]
fn a_locked_file() {
    let sandbox = with_sample();
    let writer = Connection::open(sandbox.path("a.db")).unwrap();
    writer.execute_batch("BEGIN EXCLUSIVE").unwrap();
    assert_refused(&sandbox, "a.db", 1, "locked");
}

#[test]
fn schema_4() {
    let sandbox = with_sample();
    alter(&sandbox.path("a.db"), "UPDATE rocpd_metadata{} SET value = '4.0.0' WHERE tag = 'schema_version'");
    assert_refused(&sandbox, "a.db", 1, "4.0.0");
}

#[test]
fn damage_that_shows_late_leaves_earlier_outputs_as_they_were() {
    let sandbox = with_sample();
    sandbox.ok(&words("convert -i a.db -f csv -d out"));
    sandbox.write("out/out_kernel_trace.csv", "earlier");
    let (before, db) = (sandbox.list("out"), Connection::open(sandbox.path("a.db")).unwrap());
    let root = "SELECT rootpage FROM sqlite_master WHERE name GLOB 'rocpd_hip_event_*' AND type = 'table'";
    let page: i64 = db.query_row(root, [], |row| row.get(0)).unwrap();
    let mut bytes = std::fs::read(sandbox.path("a.db")).unwrap();
    bytes[(page as usize - 1) * 4096] = 0xff;
    sandbox.write("damaged.db", bytes);
    sandbox.run(&words("convert -i damaged.db -f csv -d out")).expect(1).says(&["damaged.db", "is damaged"]);
    assert_eq!(
        (sandbox.list("out"), sandbox.read("out/out_kernel_trace.csv")),
        (before, "earlier".to_owned())
    );
}

#[test]
fn files_past_a_limit() {
    let sandbox = with_sample();
    let head = zstd::encode_all(&std::fs::read(sandbox.path("a.db")).unwrap()[..], 1).unwrap();
    sandbox
        .write("bomb.zst", [head, zstd::encode_all(&vec![0; 1 << 20][..], 1).unwrap().repeat(4096)].concat());
    assert_refused(&sandbox, "bomb.zst", 1, "past a limit");
    alter(
        &sandbox.path("a.db"),
        "UPDATE rocpd_info_kernel_symbol{} SET display_name = zeroblob(65 << 20) WHERE id = 1",
    );
    assert_refused(&sandbox, "a.db", 1, "past a limit");
}

#[test]
fn json_that_is_too_deep_reads_as_none() {
    let sandbox = with_sample();
    let deep = format!(r#"{{"message": {}{}}}"#, "[".repeat(100_000), "]".repeat(100_000));
    alter(
        &sandbox.path("a.db"),
        &format!(
            "UPDATE rocpd_event{{}} SET extdata = '{deep}' WHERE extdata LIKE '%warmed%'; UPDATE rocpd_info_agent{{}} SET extdata = '{deep}'"
        ),
    );
    sandbox.ok(&words("convert -i a.db -f csv -d ."));
    assert_eq!(sandbox.csv("out_samples_trace.csv")[0]["Name"], "MARKER_CORE_RANGE_API");
    assert_eq!(sandbox.csv("out_agent_info.csv")[0]["Node_Id"], "");
}

#[test]
fn an_input_is_never_an_output() {
    let sandbox = with_sample();
    std::fs::copy(sandbox.path("a.db"), sandbox.path("out_kernel_trace.csv")).unwrap();
    sandbox.run(&words("convert -i out_kernel_trace.csv -f csv -d .")).expect(1).says(&["is an input"]);
    assert_eq!(sandbox.list("."), ["a.db", "out_kernel_trace.csv"]);
    sandbox.ok(&words("info -i out_kernel_trace.csv"));
}
