//! Traces from AMD's tracers, against the outputs of AMD's converter and against their own stored views.

use std::path::{Path, PathBuf};

use rocpd_tests::needs;
use rusqlite::{Connection, OpenFlags};
use serde_json::json;

use super::views::{assert_scans_equal_stored_sql, rows_of_sql};
use crate::sandbox::Sandbox;

fn databases() -> Option<Vec<PathBuf>> {
    let root = PathBuf::from(needs::shared("traces")?);
    let entries =
        [root.join("versions"), root].into_iter().flat_map(|directory| directory.read_dir().unwrap());
    let paths: Vec<_> = entries
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension() == Some("db".as_ref()))
        .collect();
    assert!(paths.len() >= 12);
    Some(paths)
}

/// Rows that tie in guid and times may come in any order.
fn with_ties_sorted(text: &str) -> Vec<&str> {
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let header = reader.headers().unwrap().clone();
    let is_key = |name: &str| name == "Guid" || name.ends_with("Timestamp");
    let key = |row: csv::StringRecord| -> Vec<String> {
        header.iter().zip(&row).filter(|(name, _)| is_key(name)).map(|(_, cell)| cell.to_owned()).collect()
    };
    let mut rows: Vec<_> =
        reader.records().map(|row| key(row.unwrap())).zip(text.split_inclusive('\n').skip(1)).collect();
    rows.chunk_by_mut(|a, b| a.0 == b.0 && a.0.len() > 1).for_each(<[_]>::sort);
    text.split_inclusive('\n').take(1).chain(rows.into_iter().map(|(_, line)| line)).collect()
}

#[track_caller]
fn assert_equal_but_for_last_digits(ours: &str, expected: &str) {
    assert_eq!(ours.lines().count(), expected.lines().count());
    for (ours, expected) in ours.split([',', '\n']).zip(expected.split([',', '\n'])).filter(|(a, b)| a != b) {
        assert!(ours.contains('.') && expected.contains('.'), "{ours} for {expected}");
        let (ours, expected): (f64, f64) = (ours.parse().unwrap(), expected.parse().unwrap());
        assert!((ours / expected - 1.0).abs() < 1e-12, "{ours} for {expected}");
    }
}

#[test]
fn every_trace_converts_and_its_files_equal_the_expected_ones() {
    let (Some(databases), Some(expected)) = (databases(), needs::shared("expected")) else { return };
    let mut compared = 0;
    for database in databases {
        let (sandbox, input) = (Sandbox::new(), database.to_str().unwrap());
        sandbox.ok(&["convert", "-i", input, "-f", "csv", "parquet", "arrow", "-d", "."]);
        let converted: Vec<String> =
            sandbox.list(".").into_iter().filter(|name| name.ends_with(".csv")).collect();
        sandbox.ok(&["summary", "-i", input, "-f", "csv", "-d", "."]);
        sandbox.ok(&["info", "-i", input]);
        let Ok(files) = Path::new(&expected).join(database.file_stem().unwrap()).read_dir() else { continue };
        let files: Vec<PathBuf> = files.map(|entry| entry.unwrap().path()).collect();
        for name in converted.iter().filter(|name| *name != "out_samples_trace.csv") {
            assert!(files.iter().any(|file| file.ends_with(name)), "{input} gives a further {name}");
        }
        for file in files {
            let name = file.file_name().unwrap().to_str().unwrap();
            let (ours, expected) = (sandbox.read(name), std::fs::read_to_string(&file).unwrap());
            if name.ends_with("_summary.csv") {
                assert_equal_but_for_last_digits(&ours, &expected);
            } else {
                assert_eq!(with_ties_sorted(&ours), with_ties_sorted(&expected), "{}", file.display());
            }
            compared += 1;
        }
    }
    assert!(compared > 60);
}

#[test]
fn scans_equal_the_sql_that_is_stored_in_files() {
    for database in databases().unwrap_or_default() {
        let sandbox = Sandbox::new();
        sandbox.write("a.db", std::fs::read(database).unwrap());
        assert_scans_equal_stored_sql(&sandbox.path("a.db"));
    }
}

#[test]
fn views_agree_with_those_that_amds_tracer_stored() {
    let cases = [
        ("kernels-only", "kernels"),
        ("api-only", "regions"),
        ("api-only", "region_args"),
        ("systems-transpose", "memory_copies"),
    ];
    for (name, view) in cases {
        let Some(path) = needs::shared(&format!("traces/{name}.db")) else { return };
        let db = Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_ONLY).unwrap();
        let trace = rocpd_query::Trace::open([&path]).unwrap();
        let (ours, stored) =
            (trace.scan(view).schema().unwrap(), db.prepare(&format!("SELECT * FROM {view}")).unwrap());
        let columns: Vec<&str> = stored.column_names().filter(|name| ours.index_of(name).is_ok()).collect();
        let expected = rows_of_sql(&db, &format!("SELECT \"{}\" FROM {view}", columns.join("\", \"")));
        assert!(columns.len() >= 7 && !expected.is_empty());
        assert_eq!(super::views::rows_of_scan(trace.scan(view).columns(&columns)), expected, "{name} {view}");
    }
}

#[test]
fn samples_that_the_files_own_views_drop_come_out_with_their_values() {
    let Some(path) = needs::shared("traces/systems-transpose.db") else { return };
    let sandbox = Sandbox::new();
    let counts = "SELECT (SELECT count(*) FROM samples), count(value), sum(value) = (SELECT sum(value) FROM rocpd_pmc_event) FROM metrics";
    assert_eq!(sandbox.query(&[&path], counts), json!([[1296, 1296, 1]]));
    sandbox.ok(&["convert", "-i", &path, "-f", "csv", "-d", "."]);
    assert_eq!(
        sandbox.csv("out_samples_trace.csv").iter().filter(|row| !row["Value"].is_empty()).count(),
        1296
    );
}

#[test]
fn views_have_the_documented_columns_in_order() {
    let Some(reference) = needs::shared("reference/views.md") else { return };
    let sandbox = super::with_sample();
    let trace = rocpd_query::Trace::open([sandbox.path("a.db")]).unwrap();
    let text = std::fs::read_to_string(reference).unwrap().to_lowercase();
    let views: Vec<_> = text
        .lines()
        .filter_map(|line| line.strip_prefix("| `")?.strip_suffix(" |")?.split_once("` | "))
        .collect();
    assert_eq!(views.len(), 24);
    for (view, columns) in views {
        let schema = trace.scan(view).schema().unwrap();
        let ours: Vec<String> = schema.fields().iter().map(|field| field.name().to_lowercase()).collect();
        assert_eq!(ours.join(", "), columns, "{view}");
    }
}
