use std::fs;

use rocpd_tests::TraceOptions;
use serde_json::{Value, json};

use super::database::{ranks, small_trace};
use crate::sandbox::{Run, Sandbox};

fn kernels(sandbox: &Sandbox, package: &str) -> Value {
    sandbox.query(&[package], "SELECT COUNT(*) FROM kernels")[0][0].clone()
}

#[test]
fn an_index_points_at_files_where_they_are() {
    let sandbox = Sandbox::new();
    ranks(&sandbox, 2);
    sandbox.ok(&["package", "-i", "ranks/*/*.db"]).says(&["rocPD package created at", "index.yaml"]);
    assert_eq!(
        sandbox.read("index.yaml"),
        "rocprofiler-sdk:\n  rocpd:\n    files:\n    - ranks/0/results.db\n    - ranks/1/results.db\n    \
         path: .\n    rocpd_package_version: '1.0'\n"
    );
    for name in ["deep/job", "deep/job.rpdb/"] {
        sandbox.ok(&["package", "-i", "index.yaml", "-d", name]);
        assert_eq!(sandbox.list("deep"), ["job.rpdb"]);
    }
    assert!(sandbox.read("deep/job.rpdb/index.yaml").contains("- ../../ranks/1/results.db\n"));
    assert_eq!(kernels(&sandbox, "deep/job.rpdb"), 2);
}

#[test]
fn files_with_one_base_name_all_survive_a_move() {
    let sandbox = Sandbox::new();
    let names = ["a/0/results.db", "a/1/results.db", "b/1/results.db", "b/2/own.db"];
    names.iter().for_each(|name| small_trace(&sandbox, name, TraceOptions::default(), 1));
    sandbox.ok(&["package", "-i", "*/*/*.db", "-c", "-d", "job"]);
    assert_eq!(
        sandbox.list("job.rpdb"),
        ["0_results.db", "1_2_results.db", "1_results.db", "index.yaml", "own.db"]
    );
    assert!(names.iter().all(|name| !sandbox.path(name).exists()));

    small_trace(&sandbox, "c/own.db", TraceOptions::default(), 1);
    sandbox.ok(&["package", "-i", "c", "-c", "-d", "job"]).says(&["4 more"]);
    sandbox.ok(&["package", "-i", "job.rpdb", "-c", "-d", "job"]);
    fs::rename(sandbox.path("job.rpdb"), sandbox.path("a/moved.rpdb")).unwrap();
    assert_eq!(kernels(&sandbox, "a/moved.rpdb"), 5);
}

#[test]
fn a_copy_leaves_the_files_and_can_be_repeated() {
    let sandbox = Sandbox::new();
    ranks(&sandbox, 2);
    sandbox.ok(&["package", "-i", "ranks/*/*.db", "-c", "--copy"]);
    let folder = sandbox.list("").remove(1);
    assert!(regex::Regex::new(r"^rocpd-\d{8}-\d{6}\.rpdb$").unwrap().is_match(&folder), "{folder}");
    sandbox.ok(&["package", "-i", "ranks/*/*.db", "-c", "--copy", "-d", &folder]);
    assert_eq!(sandbox.list(&folder), ["0_results.db", "1_results.db", "index.yaml"]);
    assert_eq!((kernels(&sandbox, &folder), kernels(&sandbox, "ranks/*/*.db")), (json!(2), json!(2)));
}

#[test]
fn a_move_that_stopped_among_the_removals_is_finished_by_running_it_again() {
    let sandbox = Sandbox::new();
    ranks(&sandbox, 3);
    sandbox.ok(&["package", "-i", "ranks/*/*.db", "--copy", "-d", "job"]);
    fs::remove_file(sandbox.path("ranks/0/results.db")).unwrap();
    sandbox.ok(&["package", "-i", "ranks/*/*.db", "-c", "-d", "job"]);
    assert_eq!(kernels(&sandbox, "job.rpdb"), 3);
    assert!(sandbox.list("ranks/2").is_empty());
}

#[test]
fn two_files_with_one_uuid_are_both_kept() {
    let sandbox = Sandbox::new();
    ranks(&sandbox, 1);
    sandbox.write("ranks/1/results.db", fs::read(sandbox.path("ranks/0/results.db")).unwrap());
    sandbox.ok(&["package", "-i", "ranks/*/*.db", "-c", "-d", "job"]).says(&["same uuid"]);
    assert_eq!(sandbox.list("job.rpdb"), ["0_results.db", "1_results.db", "index.yaml"]);
}

#[test]
fn odd_names_stay_names_in_yaml() {
    let sandbox = Sandbox::new();
    let names = ["a: b #c.db", "\"q\\\n.db", "null", "007", "[é]*.db", "- x.db"];
    let paths = names.map(|name| format!("./{name}"));
    names.iter().for_each(|name| small_trace(&sandbox, name, TraceOptions::default(), 1));
    sandbox.ok(&[&["package", "-i"], &paths.each_ref().map(String::as_str)[..]].concat());
    assert_eq!(kernels(&sandbox, "index.yaml"), 6);
    sandbox.ok(&["package", "-i", "index.yaml", "-c", "-d", "job"]);
    assert_eq!(kernels(&sandbox, "job.rpdb"), 6);
}

#[test]
fn nothing_moves_if_one_input_is_bad() {
    let sandbox = Sandbox::new();
    ranks(&sandbox, 1);
    sandbox.write("ranks/1/results.db", "not a trace");
    sandbox
        .run(&["package", "-i", "ranks/*/*.db", "-c", "-d", "job"])
        .expect(1)
        .says(&["ranks/1/results.db"]);
    sandbox.run(&["package", "-i", "missing.db"]).expect(2);
    assert_eq!(
        (sandbox.list(""), sandbox.list("ranks/0")),
        (vec!["ranks".into()], vec!["results.db".into()])
    );
}

#[test]
fn a_file_that_is_being_written_is_copied_with_its_log_and_never_moved() {
    let sandbox = Sandbox::new();
    small_trace(&sandbox, "a.db", TraceOptions::default(), 1);
    let mut writer = rocpd_schema::Writer::open(&sandbox.path("a.db")).unwrap();
    writer.connection().unwrap().pragma_update(None, "journal_mode", "WAL").unwrap();
    writer.string("only in the log").unwrap();
    writer.commit().unwrap();
    sandbox.run(&["package", "-i", "a.db", "-c", "-d", "job"]).expect(1).says(&["--copy"]);
    sandbox.ok(&["package", "-i", "a.db", "--copy", "-d", "job"]);
    assert_eq!(sandbox.list("job.rpdb"), ["a.db", "index.yaml"]);
    assert_eq!(
        sandbox.query(&["job.rpdb"], "SELECT COUNT(*) FROM rocpd_string WHERE string LIKE 'only%'"),
        json!([[1]])
    );
}

#[test]
fn more_files_than_can_be_open_move() {
    let sandbox = Sandbox::new();
    ranks(&sandbox, 126);
    let script = r#"ulimit -n 64 && exec "$0" package -i 'ranks/*/results.db' -c -d job"#;
    Run::of(sandbox.command("sh").args(["-c", script, crate::sandbox::ROCPD])).expect(0);
    assert_eq!(kernels(&sandbox, "job.rpdb"), 126);
}

#[test]
fn a_file_that_a_writer_holds_stays_though_nothing_is_in_its_log() {
    for journal_mode in ["WAL", "DELETE"] {
        let sandbox = Sandbox::new();
        small_trace(&sandbox, "a.db", TraceOptions::default(), 1);
        let writer = rusqlite::Connection::open(sandbox.path("a.db")).unwrap();
        let idle = format!(
            "PRAGMA journal_mode = {journal_mode}; CREATE TABLE t (x); PRAGMA wal_checkpoint(TRUNCATE)"
        );
        writer.execute_batch(&idle).unwrap();
        let before = sandbox.list("");
        sandbox.run(&["package", "-i", "a.db", "-c", "-d", "job"]).expect(1).says(&["a.db", "--copy"]);
        assert_eq!(sandbox.list(""), before);
        sandbox.ok(&["package", "-i", "a.db", "--copy", "-d", "copy"]);
        writer.execute_batch("INSERT INTO t VALUES (1)").unwrap();
        drop(writer);
        sandbox.ok(&["package", "-i", "a.db", "-c", "-d", "job"]);
        let rows = |package| sandbox.query(&[package], "SELECT count(*) FROM t");
        assert_eq!((rows("copy.rpdb"), rows("job.rpdb")), (json!([[0]]), json!([[1]])));
    }
}
