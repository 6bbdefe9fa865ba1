//! What `rocpd analyze` prints, where it writes, and what it refuses.

use rocpd_tests::needs;

use super::timeline::*;
use crate::sandbox::Sandbox;

fn sample() -> String {
    needs::repository().join("examples/sample.db").to_str().unwrap().to_owned()
}

#[test]
fn one_command_without_flags_gives_one_screen() {
    let run = Sandbox::new().ok(&["analyze", "-i", &sample()]);
    let headings = [
        "GPU busy",
        "GPU idle",
        "Overlap",
        "Top kernels on the critical path",
        "Costliest waits",
        "Advice",
        "Next:",
    ];
    for words in headings.into_iter().chain(["gemm", "waiting on the host"]) {
        assert!(run.stdout.contains(words), "no {words:?} in:\n{}", run.stdout);
    }
    assert!(run.stdout.lines().count() <= 40 && run.stdout.lines().all(|line| line.chars().count() <= 120));
    assert_eq!(run.stderr, "");
}

#[test]
fn every_question_answers_in_every_format_and_writes_files_only_when_told() {
    let (sandbox, sample) = (Sandbox::new(), sample());
    let questions: [(&[&str], &str); 8] = [
        (&[], "overview"),
        (&["deps"], "dependencies_summary"),
        (&["critical-path"], "critical_path_summary"),
        (&["critical-path", "--all"], "critical_path"),
        (&["idle"], "idle_gaps_summary"),
        (&["steps"], "steps_summary"),
        (&["what-if", "--no-launch-overhead"], "what_if"),
        (&["ranks"], "ranks"),
    ];
    for (question, name) in questions {
        for (format, extension) in [("console", "txt"), ("csv", "csv"), ("json", "json")] {
            let args = [&["analyze"], question, &["-i", &sample, "-f", format]].concat();
            let (printed, written) = (sandbox.ok(&args), sandbox.ok(&[&args[..], &["-d", "out"]].concat()));
            assert!(printed.stdout.lines().count() > 1 && written.stdout.is_empty(), "{args:?}");
            assert_eq!(sandbox.read(&format!("out/out_{name}.{extension}")), printed.stdout);
        }
    }
    assert_eq!(sandbox.list(""), ["out"]);
}

#[test]
fn the_screen_says_how_many_groups_it_leaves_out() {
    for (groups, words) in [(31, "1 smaller group is not shown"), (32, "2 smaller groups are not shown")] {
        let mut t = Timeline::new();
        for group in 0..groups {
            t.trace.range(&format!("pass {group} of many"), span(group * 100..group * 100 + 90));
            t.launch(group * 100 + 1, 1, "k", group * 100 + 5..group * 100 + 50);
        }
        let traced = t.finish();
        traced.sandbox.ok(&["analyze", "steps", "-i", FILE]).says(&[words]);
        assert_eq!(rows(&traced.json(&["steps"])).len() as i64, groups);
    }
}

#[test]
fn convert_writes_the_analysis_tables() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["convert", "-i", &sample(), "-f", "csv", "parquet", "--analysis", "-d", "out"]);
    // A sound trace has no rows in these, and so gets no file.
    let tables = rocpd_analysis::TABLES.iter().filter(|table| !["problems", "unfinished"].contains(table));
    for (table, extension) in tables.flat_map(|table| [(table, ".csv"), (table, ".parquet")]) {
        assert!(
            sandbox.list("out").iter().any(|file| file.contains(table) && file.ends_with(extension)),
            "{table}"
        );
    }
}

#[test]
fn a_time_window_is_analysed_on_its_own() {
    let mut t = Timeline::new();
    t.trace.range("everything", span(0..1000));
    for at in [0, 400, 800] {
        t.launch(at, 1, "k", at + 5..at + 100);
    }
    let (traced, start, end) = (t.finish(), ns(300).to_string(), ns(600).to_string());
    for (inclusive, measured_ns) in [("true", 100_000), ("false", 300_000)] {
        let answer = traced.json(&[
            "what-if",
            "--scale",
            "k=1",
            "--start",
            &start,
            "--end",
            &end,
            "--inclusive",
            inclusive,
        ]);
        assert_eq!([&answer["measured_ns"], &answer["rules"][0]["matched"]], [measured_ns, 1]);
    }
    let cut = ["analyze", "-i", FILE, "--start", &ns(403).to_string()];
    traced.sandbox.ok(&cut).says(&["1 kernel or copy has no launch call", "start the window earlier"]);
}

#[test]
fn waits_inside_a_window_are_linked_as_in_the_whole_trace() {
    let (sandbox, sample) = (Sandbox::new(), sample());
    let whole = analyze(&sandbox, &["deps", "--all", "-i", &sample]);
    let part = analyze(&sandbox, &["deps", "--all", "-i", &sample, "--start", "40%", "--end", "60%"]);
    // The first and the last step are cut.
    let inner = &rows(&part)[4..rows(&part).len() - 4];
    assert!(inner.len() >= 12 && inner.iter().all(|row| rows(&whole).contains(row)), "{part}");
}

#[test]
fn a_hostile_name_stays_text_in_the_queue_graph_and_on_the_screen() {
    let mut t = Timeline::new();
    t.launch(0, 1, "a\"; evil\\\x1b", 5..100);
    t.record(2, 1, "0xe0");
    t.wait(4, 2, "0xe0");
    t.launch(6, 2, "b", 105..120);
    let sandbox = t.finish().sandbox;
    let dot = sandbox.ok(&["analyze", "deps", "-i", FILE, "--format", "dot"]).stdout;
    let arrow = r#""queue 2" -> "queue 3" [label="1 wait, stalled 96.0 µs\na\"; evil\\\\u{1b} → b", style=dashed, color=red];"#;
    assert!(dot.starts_with("digraph") && dot.contains(arrow), "{dot}");
    for question in [&["analyze"][..], &["analyze", "deps"], &["analyze", "critical-path", "--all"]] {
        assert!(!sandbox.ok(&[question, &["-i", FILE]].concat()).stdout.contains('\x1b'));
    }
}

#[test]
fn mistakes_get_a_message_that_helps() {
    let (sandbox, sample) = (Sandbox::new(), sample());
    let what_if = |rule| sandbox.run(&["analyze", "what-if", "-i", &sample, "--scale", rule]);
    what_if("gemm").expect(2).says(&["PATTERN=FACTOR"]);
    what_if("gemm=-1").expect(2).says(&["negative"]);
    what_if("gemn*=0.5").expect(1).says(&["no kernel or copy matches", "\"gemm\""]);
    sandbox.run(&["analyze", "idle", "-i", &sample, "-f", "dot"]).expect(2).says(&["analyze deps"]);
    sandbox.run(&["analyze"]).expect(2).says(&["--input"]);
}

#[test]
fn a_trace_without_records_says_so() {
    let sandbox = Timeline::new().finish().sandbox;
    for question in
        [&[][..], &["deps"], &["critical-path", "--all"], &["idle"], &["steps"], &["what-if"], &["ranks"]]
    {
        sandbox.ok(&[&["analyze"], question, &["-i", FILE]].concat()).says(&["--kernel-trace"]);
    }
}
