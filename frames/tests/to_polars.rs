//! Frames hold what scans and SQL return.

use rocpd_frames::polars::prelude::{DataFrame, DataType};
use rocpd_frames::{Error, ToPolars};
use rocpd_query::{Session, Trace};
use rocpd_tests::{Kernel, TraceBuilder, TraceOptions};
use tempfile::TempDir;

/// Two files, so that a scan has two batches with different dictionaries.
fn two_ranks() -> (TempDir, Trace) {
    two_ranks_until(i64::MAX)
}

fn two_ranks_until(end: i64) -> (TempDir, Trace) {
    let directory = tempfile::tempdir().unwrap();
    for (file, name, span) in [("a.db", "gemm", 100..350), ("b.db", "softmax<µ>", 100..end)] {
        let mut trace = TraceBuilder::create(&directory.path().join(file), TraceOptions::default());
        trace.kernel(Kernel::new(name, span));
        trace.finish();
    }
    let trace = Trace::open([directory.path()]).unwrap();
    (directory, trace)
}

fn sql(trace: &Trace, sql: &str) -> Result<DataFrame, Error> {
    Session::new(trace)?.table(sql, Default::default())?.to_polars()
}

fn texts<'a>(frame: &'a DataFrame, name: &str) -> Vec<Option<&'a str>> {
    frame.column(name).unwrap().str().unwrap().iter().collect()
}

#[test]
fn a_scan_keeps_names_and_exact_integers() {
    let (_directory, trace) = two_ranks();
    let frame = trace.scan("kernels").to_polars().unwrap();
    assert_eq!(texts(&frame, "name"), [Some("gemm"), Some("softmax<µ>")]);
    assert_eq!(frame.column("duration").unwrap().i64().unwrap().to_vec(), [Some(250), Some(i64::MAX - 100)]);
}

#[test]
fn a_table_without_rows_keeps_its_columns() {
    let (_directory, trace) = two_ranks();
    let frame = trace.scan("memory_copies").columns(&["name", "size"]).to_polars().unwrap();
    assert_eq!((frame.height(), frame.dtypes()), (0, vec![DataType::String, DataType::Int64]));
}

#[test]
fn a_column_of_several_types_takes_the_widest() {
    let (_directory, trace) = two_ranks();
    let rows = "SELECT 1 AS number, 2 AS word, NULL AS void \
                UNION ALL SELECT 0.5, 'x', NULL UNION ALL SELECT NULL, NULL, NULL";
    let frame = sql(&trace, rows).unwrap();
    assert_eq!(frame.column("number").unwrap().f64().unwrap().to_vec(), [Some(1.0), Some(0.5), None]);
    assert_eq!(texts(&frame, "word"), [Some("2"), Some("x"), None]);
    assert_eq!(frame.column("void").unwrap().null_count(), 3);
}

#[test]
fn an_unknown_table_and_batches_of_different_tables_are_errors() {
    let (_directory, trace) = two_ranks();
    assert!(trace.scan("kernel").to_polars().unwrap_err().to_string().contains("kernels"));
    let session = Session::new(&trace).unwrap();
    let batches =
        ["SELECT 1 AS a", "SELECT 1 AS b"].map(|sql| session.table(sql, Default::default()).unwrap());
    assert!(matches!(batches.concat().to_polars(), Err(Error::DifferentColumns)));
}

#[test]
fn every_view_becomes_a_frame_of_its_size() {
    // The views that sum durations fail on an overflow, as in SQLite.
    let (_directory, trace) = two_ranks_until(900);
    for table in trace.tables() {
        let scan = trace.scan(&table.name);
        let size = (scan.clone().count().unwrap() as usize, scan.schema().unwrap().fields().len());
        assert_eq!(scan.to_polars().unwrap().shape(), size, "{}", table.name);
    }
}
