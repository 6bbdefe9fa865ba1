//! `rocpd query`.

use rocpd_tests::TraceOptions;
use serde_json::json;

use super::{alter, one_kernel, with_sample, words};
use crate::sandbox::{ROCPD, Run, Sandbox};

const AWKWARD: &str =
    "SELECT 'a|<b>\"&' || char(10, 27) AS \"my name\", 7 AS n, 2.5 AS x UNION ALL SELECT NULL, 1000, NULL";

fn query(sandbox: &Sandbox, sql: &str, flags: &str) -> Run {
    sandbox.run(&[&["query", "-i", "a.db", "--query", sql], &words(flags)[..]].concat())
}

#[test]
fn each_format_keeps_text_as_text() {
    let sandbox = with_sample();
    let cases = [
        (
            "console",
            "my name             n         x\na|<b>\"&\\n\\u{1b}     7  2.500000\nNULL             1000      NULL\n",
        ),
        ("csv", "\"My Name\",\"N\",\"X\"\n\"a|<b>\"\"&\n\x1b\",7,2.5\n\"\",1000,\"\"\n"),
        (
            "MD",
            "| my name | n | x |\n|:---|---:|---:|\n| a\\|&lt;b&gt;\"&amp;<br>  | 7 | 2.5 |\n|  | 1000 |  |\n",
        ),
    ];
    for (format, expected) in cases {
        assert_eq!(query(&sandbox, AWKWARD, &format!("--format {format} -o -")).expect(0).stdout, expected);
    }
    assert_eq!(sandbox.query(&["a.db"], AWKWARD), json!([["a|<b>\"&\n\x1b", 7, 2.5], [null, 1000, null]]));
    let html = query(&sandbox, AWKWARD, "--format html -o -").expect(0).stdout;
    assert!(
        html.starts_with("<table border=\"1\" class=\"dataframe\">")
            && html.contains("<td>a|&lt;b&gt;&quot;&amp;")
    );
    assert_eq!(sandbox.list("."), ["a.db"]);
}

#[test]
fn a_result_is_a_file_unless_it_is_empty() {
    let sandbox = with_sample();
    query(&sandbox, "SELECT 1 AS one", "--format csv -o r.csv").expect(0);
    assert_eq!(sandbox.read("rocpd-output-data/r.csv"), "\"One\"\n1\n");
    query(&sandbox, "SELECT * FROM graph_launches", "--format json -d none")
        .expect(0)
        .says(&["No results found for query"]);
    assert!(!sandbox.path("none").exists());
    assert_eq!(sandbox.query(&["a.db"], "SELECT * FROM graph_launches"), json!([]));
}

#[test]
fn a_failed_query_exits_1_with_a_suggestion_and_no_file() {
    let sandbox = with_sample();
    let late = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT iif(i < 20000, i, json('{')) FROM n";
    let cases = [
        ("SELECT durration FROM kernels", "did you mean duration?"),
        ("SELECT k.grid_size_x FROM kernels k", "grid_x"),
        ("SELECT * FROM kernel", "kernels"),
        ("SELECT mediann(1)", "median"),
        ("SELEC 1", "syntax error"),
        ("SELECT percentile(start, 101) FROM kernels", "0 to 100"),
        ("SELECT 'a' REGEXP '('", "unclosed group"),
        ("DELETE FROM rocpd_region", "may not be modified"),
        (late, "malformed JSON"),
    ];
    for (sql, hint) in cases {
        assert_eq!(query(&sandbox, sql, "--format csv").expect(1).says(&[hint]).stdout, "");
    }
    assert_eq!(sandbox.list("."), ["a.db"]);
}

#[test]
fn no_statement_can_change_an_input() {
    let sandbox = with_sample();
    let before = std::fs::read(sandbox.path("a.db")).unwrap();
    for name in ["'a.db'", "'file:./a.db?mode=rw'", "'a' || '.db'"] {
        query(&sandbox, &format!("ATTACH {name} AS own; CREATE TABLE own.t (x)"), "-o -").expect(1);
    }
    assert!(std::fs::read(sandbox.path("a.db")).unwrap() == before);
    query(&sandbox, "ATTACH 'mine.db' AS mine; CREATE TABLE mine.t AS SELECT id FROM kernels", "-o -")
        .expect(0);
    assert!(sandbox.path("mine.db").exists());
}

#[test]
fn an_analysis_table_with_thin_evidence_says_what_to_record() {
    let sandbox = Sandbox::new();
    one_kernel(&sandbox.path("a.db"), TraceOptions::default(), "k", 5);
    query(&sandbox, "SELECT * FROM dependencies", "-o -").expect(0).says(&["--hip-"]);
    sandbox.ok(&words("convert -i a.db -f csv --analysis")).says(&["--hip-"]);
    assert_eq!(query(&sandbox, "SELECT * FROM kernels; -- all", "-o -").expect(0).stderr, "");
}

#[test]
fn the_added_functions() {
    let sandbox = with_sample();
    let sql = "WITH v(x) AS (VALUES (1), (2), (3), (10), (NULL))
        SELECT median(x), percentile(x, 100), percentile(x, 25), round(stddev(x), 6), stddev(nullif(x > 3, 0)),
            demangle('_Z1kIiEvv.kd'), short_name('void a::k<int>()'), 'gemm_1' REGEXP '^gemm_\\d$', sqrt(16) FROM v";
    assert_eq!(
        sandbox.query(&["a.db"], sql),
        json!([[2.5, 10.0, 1.75, 4.082483, null, "void k<int>()", "k", 1, 4.0]])
    );
}

#[test]
fn a_kernel_has_three_spellings() {
    let sandbox = Sandbox::new();
    one_kernel(&sandbox.path("a.db"), TraceOptions::default(), "void axpy<float>(float*)", 5);
    let spellings = sandbox.query(&["a.db"], "SELECT name, mangled_name, truncated_name FROM kernels");
    assert_eq!(spellings, json!([["void axpy<float>(float*)", "_Z4axpyv.kd", "axpy"]]));
}

#[test]
fn graph_nodes_tell_the_runs_of_one_kernel_apart() {
    let sandbox = with_sample();
    alter(
        &sandbox.path("a.db"),
        "DELETE FROM rocpd_kernel_dispatch{} WHERE kernel_id != 1 OR id > 70 OR id % 7 = 6;
        UPDATE rocpd_kernel_dispatch{} SET graph_exec_id = 1, graph_node_id = id % 7",
    );
    let groups = sandbox.query(&["a.db"], "SELECT graph_node_id, count(*) FROM kernels GROUP BY 1");
    assert_eq!(groups, json!([[1, 10], [3, 10]]));
}

#[test]
fn a_script_runs_first_or_alone_and_may_reuse_the_names_of_added_views() {
    let sandbox = with_sample();
    sandbox.write(
        "s.sql",
        "-- a; comment\nCREATE TABLE markers AS SELECT 'a;b' AS text;\nSELECT count(*) AS n FROM kernels;",
    );
    assert_eq!(sandbox.query(&words("a.db --script s.sql"), "SELECT * FROM markers"), json!([["a;b"]]));
    assert_eq!(sandbox.ok(&words("query -i a.db --script s.sql")).stdout, "  n\n210\n");
    let piped =
        Run::of(sandbox.command(ROCPD).args(words("query -i a.db --query -")).write_stdin("SELECT 5 AS n"));
    assert_eq!(piped.stdout, "n\n5\n");
    sandbox.run(&words("query -i a.db")).expect(2).says(&["--query"]);
}

#[test]
fn an_endless_result_streams_until_the_pipe_closes() {
    let sandbox = with_sample();
    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n";
    for format in ["console", "csv", "json", "md", "html"] {
        let script = r#"set -o pipefail; "$0" query -i a.db --query "$1" --format "$2" -o - | head -3"#;
        let run = Run::of(sandbox.command("bash").args(["-c", script, ROCPD, endless, format])).expect(0);
        assert_eq!((run.stdout.lines().count(), &*run.stderr), (3, ""), "{format}");
    }
}

#[test]
fn a_dashboard_escapes_all_but_the_table_itself() {
    let sandbox = with_sample();
    query(&sandbox, "SELECT '</script>' AS x", "--format dashboard -d .").expect(0);
    let page = sandbox.read("out.dashboard");
    assert!(
        page.starts_with("<!DOCTYPE html>")
            && page.contains("<td>&lt;/script&gt;</td>")
            && !page.contains("</script>")
    );
    sandbox.write("t.j2", "[{{ title }}] {{ timestamp | length }} {{ table_html | safe }}");
    let own = query(&sandbox, "SELECT 1<2", "--format dashboard --template-path t.j2 -o -").expect(0).stdout;
    assert!(own.starts_with("[SELECT 1&lt;2] 19 <table"), "{own}");
    sandbox.write("t.j2", "{% if %}");
    query(&sandbox, "SELECT 1", "--format dashboard --template-path t.j2").expect(1).says(&["template"]);
}

#[test]
fn pdf_clipboard_and_mail_name_a_command_that_does_it() {
    let sandbox = with_sample();
    let cases = [
        ("--format pdf", "chromium"),
        ("--format clipboard", "xclip"),
        ("--email-to a@b --smtp-port 25", "mail -s"),
        ("--zip-attachments", "mail -s"),
    ];
    for (flags, command) in cases {
        query(&sandbox, "SELECT 1", flags).expect(2).says(&[command]);
    }
}
