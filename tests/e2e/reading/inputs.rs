//! What `-i` takes.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use rocpd_schema::{Guid, SchemaVersion};
use rocpd_tests::TraceOptions;
use rusqlite::Connection;
use serde_json::json;

use super::{alter, one_kernel, varied, with_sample, words};
use crate::sandbox::{ROCPD, Run, Sandbox};

const TOTAL: &str = "SELECT sum(duration) FROM kernels";

#[test]
fn files_patterns_directories_packages_and_indexes_are_inputs() {
    let sandbox = Sandbox::new();
    for (name, duration) in [
        ("runs/a.db", 1),
        ("runs/b.db", 10),
        ("runs/deep/c.db", 100),
        ("p.rpdb/d.db", 1000),
        ("p.rpdb/e.db", 10_000),
    ] {
        one_kernel(&sandbox.path(name), TraceOptions::default(), "k", duration);
    }
    sandbox.write("runs/notes.txt", "not a trace");
    sandbox.write("p.rpdb/index.yaml", "rocprofiler-sdk:\n  rocpd:\n    files:\n    - d.db\n    path: .\n");
    sandbox.write("runs/all.yml", "rocprofiler-sdk:\n  rocpd:\n    files: '**/*.db'\n");
    let cases = [
        ("runs", 11),
        ("runs/[a]*.db runs/deep", 101),
        ("p.rpdb", 1000),
        ("runs/all.yml", 111),
        ("runs/a.db ./runs/../runs/a.db runs/?.db", 11),
        ("runs/a.db -i runs/b.db", 10),
    ];
    for (inputs, total) in cases {
        assert_eq!(sandbox.query(&words(inputs), TOTAL), json!([[total]]), "{inputs}");
    }
}

#[test]
fn any_name_will_do_and_an_existing_path_wins_over_a_pattern() {
    let sandbox = Sandbox::new();
    let names = ["a1.db", "a[1].db", "what?#%20 'é\".sqlite", "file:x?mode=rw", "new\nline"];
    for (duration, name) in (1..).zip(names) {
        one_kernel(&sandbox.path("made"), TraceOptions::default(), "k", duration);
        fs::rename(sandbox.path("made"), sandbox.path(name)).unwrap();
    }
    for (duration, name) in (1..).zip(names) {
        assert_eq!(sandbox.query(&[name], TOTAL), json!([[duration]]), "{name}");
    }
}

#[test]
fn compressed_and_piped_inputs_are_read() {
    let sandbox = with_sample();
    let plain = fs::read(sandbox.path("a.db")).unwrap();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&plain).unwrap();
    sandbox.write("b.db.gz", gzip.finish().unwrap());
    sandbox.write("c.zst", zstd::encode_all(&plain[..], 1).unwrap());
    for name in ["b.db.gz", "c.zst"] {
        assert_eq!(sandbox.query(&[name], TOTAL), sandbox.query(&["a.db"], TOTAL));
    }
    let piped =
        Run::of(sandbox.command(ROCPD).args(words("info -i /dev/stdin")).write_stdin(plain)).expect(0);
    assert!(piped.stdout.contains("210"));
}

#[test]
fn a_live_file_is_read_as_far_as_it_is_committed_and_left_unchanged() {
    let sandbox = with_sample();
    let writer = Connection::open(sandbox.path("a.db")).unwrap();
    let table = format!("rocpd_kernel_dispatch{}", rocpd_schema::recordings(&writer).unwrap()[0].suffix);
    let changes =
        format!("PRAGMA journal_mode = WAL; DELETE FROM {table} WHERE id > 100; BEGIN; DELETE FROM {table}");
    writer.execute_batch(&changes).unwrap();
    let sizes = || {
        ["a.db", "a.db-wal"]
            .map(|name| fs::metadata(sandbox.path(name)).unwrap())
            .map(|file| (file.len(), file.modified().unwrap()))
    };
    let before = sizes();
    assert_eq!(sandbox.query(&["a.db*"], "SELECT count(*) FROM kernels"), json!([[100]]));
    assert_eq!(sizes(), before);

    // What a killed writer leaves: the log, without its index.
    for name in ["a.db", "a.db-wal"] {
        sandbox.write(&format!("left/{name}"), fs::read(sandbox.path(name)).unwrap());
    }
    assert_eq!(sandbox.query(&["left"], "SELECT count(*) FROM kernels"), json!([[100]]));
    assert_eq!(sandbox.list("left"), ["a.db", "a.db-wal"]);
}

#[test]
fn schema_versions_mix_and_equal_pids_never_multiply_rows() {
    let sandbox = Sandbox::new();
    for patch in 0..=SchemaVersion::NEWEST.patch {
        let version = format!("3.0.{patch}").parse().unwrap();
        varied(
            &sandbox.path(format!("{patch}.db")),
            TraceOptions { version, rank: Some(patch), ..TraceOptions::default() },
        );
    }
    let counts = "SELECT (SELECT count(*) FROM kernels), (SELECT count(*) FROM memory_allocations),
        (SELECT count(*) FROM threads), (SELECT count(*) FROM hip_events)";
    assert_eq!(sandbox.query(&["."], counts), json!([[36, 36, 6, 12]]));
    sandbox.ok(&words("convert -i . -f csv -d out"));
    let kernels = sandbox.csv("out/out_kernel_trace.csv");
    assert!(kernels.is_sorted_by_key(|row| (&row["Guid"], &row["Start_Timestamp"])));
    assert_eq!(kernels.iter().filter(|row| row["Graph_Exec_Id"] == "0").count(), 36);
}

#[test]
fn a_newer_minor_version_is_read_with_a_notice() {
    let sandbox = with_sample();
    alter(
        &sandbox.path("a.db"),
        "UPDATE rocpd_metadata{} SET value = '3.1.0' WHERE tag = 'schema_version';
        ALTER TABLE rocpd_kernel_dispatch{} ADD COLUMN novelty TEXT; CREATE TABLE rocpd_gpu_pc_sample{} (id)",
    );
    let run = sandbox
        .ok(&["query", "-i", "a.db", "--query", "SELECT count(*) FROM kernels"])
        .says(&["a.db", "3.1.0", "newer"]);
    assert!(run.stdout.contains("210"));
}

#[test]
fn two_files_with_one_uuid_are_an_error_that_names_both() {
    let sandbox = Sandbox::new();
    for name in ["first.db", "second.db"] {
        one_kernel(
            &sandbox.path(name),
            TraceOptions { guid: Guid::from_bits(7), ..TraceOptions::default() },
            name,
            5,
        );
    }
    sandbox.run(&words("summary -i .")).expect(1).says(&["first.db", "second.db", "uuid"]);
}

#[test]
fn many_inputs_are_read_in_place_with_few_descriptors() {
    // More than SQLite can attach, and three times as many as may be open.
    const INPUTS: usize = 192;
    let sandbox = Sandbox::new();
    let guid = Guid::from_bits(0xabcd_ef12 << 96);
    one_kernel(&sandbox.path("seed"), TraceOptions { guid, ..TraceOptions::default() }, "k", 3);
    // Views are most of the schema, and the schema is most of the file.
    let views = rocpd_schema::views::all().iter().map(|view| format!("DROP VIEW {};", view.name));
    alter(&sandbox.path("seed"), &format!("{} PRAGMA page_size = 1024; VACUUM", views.collect::<String>()));
    let seed = fs::read(sandbox.path("seed")).unwrap();
    let places: Vec<usize> = (0..seed.len()).filter(|&at| seed[at..].starts_with(b"abcdef12-")).collect();
    for number in 0..INPUTS {
        let mut copy = seed.clone();
        places.iter().for_each(|&at| copy[at..at + 8].copy_from_slice(format!("{number:08x}").as_bytes()));
        sandbox.write(&format!("ranks/{number}.db"), copy);
    }
    fs::set_permissions(sandbox.path("ranks"), fs::Permissions::from_mode(0o555)).unwrap();
    let script = r#"ulimit -n 64; cd ranks; "$0" convert -i . -f csv parquet pftrace --analysis -d .. &&
        "$0" info -i . && "$0" analyze -i . && "$0" report -i . -d .. && "$0" slice -i . --end 100% -d .. &&
        "$0" summary -i '*.db' -f csv -d .. && "$0" query -i . --format csv -d .. --query "$1""#;
    let joined = "SELECT sum(duration) AS total FROM kernels JOIN processes USING (guid, pid)";
    Run::of(sandbox.command("sh").args(["-c", script, ROCPD, joined])).expect(0);
    fs::set_permissions(sandbox.path("ranks"), fs::Permissions::from_mode(0o755)).unwrap();
    assert_eq!(sandbox.list("ranks").len(), INPUTS);
    assert_eq!(["out_kernel_trace.csv", "out_slack.csv"].map(|name| sandbox.csv(name).len()), [INPUTS; 2]);
    assert_eq!(sandbox.query(&["slice.db"], "SELECT count(*) FROM kernels"), json!([[INPUTS]]));
    assert_eq!(sandbox.csv("out_kernels_summary.csv")[0]["Calls"], INPUTS.to_string());
    assert_eq!(sandbox.csv("out.csv")[0]["Total"], (3 * INPUTS).to_string());
}

#[test]
fn an_index_in_capitals_is_read_and_an_invisible_space_is_named() {
    let sandbox = with_sample();
    sandbox.write("INDEX.YAML", "rocprofiler-sdk:\n  rocpd:\n    files: a.db\n");
    assert_eq!(sandbox.query(&["INDEX.YAML"], "SELECT count(*) FROM kernels"), json!([[210]]));
    sandbox.run(&words("query -i a.db --query SELECT\u{a0}1")).expect(1).says(&["SELECT<no-break space>1"]);
}

#[test]
fn scripts_and_indexes_read_the_same_however_an_editor_saved_them() {
    let sandbox = with_sample();
    let encodings: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for encode in encodings {
        sandbox.write("index.yaml", encode("rocprofiler-sdk:\n  rocpd:\n    files:\n    - a.db\n"));
        sandbox.write("s.sql", encode("CREATE VIEW v AS\nSELECT 'µ;\ns' AS unit, count(*) FROM kernels;\n"));
        assert_eq!(
            sandbox.query(&words("index.yaml --script s.sql"), "SELECT * FROM v"),
            json!([["µ;\ns", 210]])
        );
    }
}
