//! The flags, columns and JSON keys of the release are all still there.
//!
//! With `ROCPD_RECORD_RELEASE` naming a binary, each test first writes its list from that binary.

use std::collections::BTreeSet;
use std::ffi::OsStr;

use regex::Regex;
use rocpd_tests::needs;
use serde_json::Value;

use crate::sandbox::{ROCPD, Run, Sandbox};

type Lines = BTreeSet<String>;

/// A `rocpd` in a directory that has the examples.
struct Program<'a> {
    path: &'a OsStr,
    sandbox: Sandbox,
}

impl<'a> Program<'a> {
    fn new(path: &'a OsStr) -> Self {
        let sandbox = Sandbox::new();
        for (name, example) in [("a.db", "sample.db"), ("b.db", "sample-slower.db")] {
            std::fs::copy(needs::repository().join("examples").join(example), sandbox.path(name)).unwrap();
        }
        Self { path, sandbox }
    }

    fn output(&self, command: &str) -> String {
        let run = Run::of(self.sandbox.command(self.path).args(command.split(' ')));
        assert!(matches!(run.status, Some(0 | 3)), "rocpd {command}: {}", run.stderr);
        run.stdout
    }
}

fn assert_nothing_is_lost(list: &str, describe: fn(&Program<'_>) -> Lines) {
    let path = super::directory().join(list);
    if let Some(release) = std::env::var_os("ROCPD_RECORD_RELEASE") {
        let lines = describe(&Program::new(&release));
        std::fs::write(&path, lines.into_iter().map(|line| line + "\n").collect::<String>()).unwrap();
    }
    let (released, today) = (std::fs::read_to_string(path).unwrap(), describe(&Program::new(ROCPD.as_ref())));
    assert!(released.lines().count() > 100, "{list} is too short to be whole");
    let lost: Vec<&str> = released.lines().filter(|&line| !today.contains(line)).collect();
    assert!(lost.is_empty(), "these lines of {list} no longer hold:\n{}", lost.join("\n"));
}

/// The completions have every subcommand, flag and choice, even those that the help hides.
fn flags(rocpd: &Program<'_>) -> Lines {
    let case = Regex::new(r"^\s+(?:rocpd(\w*)|(-\S+))\)$").unwrap();
    let word_list = Regex::new(r#"(opts=|compgen -W )"([^"$]+)""#).unwrap();
    let (mut lines, mut command, mut flag) = (Lines::new(), String::new(), String::new());
    for line in rocpd.output("completions bash").lines() {
        if let Some(found) = case.captures(line) {
            flag = found.get(2).map_or(String::new(), |flag| format!(" {}", flag.as_str()));
            if let Some(path) = found.get(1) {
                command = format!("rocpd{}", path.as_str().replace("__subcmd", "").replace("__", " "));
            }
        } else if let Some(found) = word_list.captures(line).filter(|_| !command.contains(" help")) {
            let words = found[2].split(' ').filter(|word| !word.starts_with(['<', '[']));
            lines.extend(words.map(|word| format!("{command}{flag} {word}")));
        }
    }
    lines
}

fn columns(rocpd: &Program<'_>) -> Lines {
    let listed = rocpd.output("info -i a.db --views -f csv").replace('"', "").replace(',', " ");
    let mut lines: Lines = listed.lines().skip(1).map(str::to_owned).collect();
    let hidden = Regex::new(r"(?m)^(\w+): .*\n(?:  .*\n)*?  by name only: (.*)").unwrap();
    for found in hidden.captures_iter(&rocpd.output("info -i a.db --views")) {
        lines.extend(found[2].split(", ").map(|column| format!("{} {column}", &found[1])));
    }
    // A column that was hidden may come into view.
    let untyped: Vec<_> =
        lines.iter().map(|line| line.split(' ').take(2).collect::<Vec<_>>().join(" ")).collect();
    lines.extend(untyped.into_iter().filter(|_| rocpd.path == ROCPD));

    rocpd.output("convert -i a.db -f csv --analysis -d csv");
    rocpd.output("summary -i a.db --domain-summary -f csv -d csv");
    for file in rocpd.sandbox.list("csv") {
        let text = rocpd.sandbox.read(&format!("csv/{file}"));
        let header = text.lines().next().unwrap().split(',');
        lines.extend(header.enumerate().map(|(place, column)| format!("{file} {place:02} {column}")));
    }
    lines
}

fn json_keys(rocpd: &Program<'_>) -> Lines {
    for (commit, input) in ["a.db", "a.db", "a.db", "b.db", "b.db", "b.db"].iter().enumerate() {
        rocpd.output(&format!("history add -i {input} --commit {commit} --label gpu=mi300x"));
    }
    let commands = [
        "analyze -i a.db",
        "analyze critical-path -i a.db",
        "analyze critical-path --all -i a.db",
        "analyze deps -i a.db",
        "analyze deps --all -i a.db",
        "analyze idle -i a.db",
        "analyze idle --all -i a.db",
        "analyze steps -i a.db",
        "analyze what-if --scale gemm*=0.5 -i a.db",
        "analyze ranks -i a.db b.db",
        "diff --base a.db --new b.db",
        "history list",
        "history check",
        "info -i a.db",
        "summary -o - -i a.db",
    ];
    let mut lines = Lines::new();
    for command in commands {
        let output = rocpd.output(&format!("{command} --format json"));
        for value in serde_json::Deserializer::from_str(&output).into_iter() {
            add_keys(&value.unwrap(), &format!("{command}: "), &mut lines);
        }
    }
    lines
}

fn add_keys(value: &Value, path: &str, lines: &mut Lines) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| add_keys(item, &format!("{path}[]"), lines)),
        Value::Object(fields) => {
            for (key, field) in fields {
                let path = format!("{path}.{key}");
                add_keys(field, &path, lines);
                lines.insert(path);
            }
        }
        _ => {}
    }
}

#[test]
fn no_flag_is_lost() {
    assert_nothing_is_lost("flags.txt", flags);
}

#[test]
fn no_column_is_lost() {
    assert_nothing_is_lost("columns.txt", columns);
}

#[test]
fn no_json_key_is_lost() {
    assert_nothing_is_lost("json-keys.txt", json_keys);
}
