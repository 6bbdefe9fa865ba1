//! Runs the commands and queries that the README and the docs show.

use std::path::{Path, PathBuf};

use rocpd_tests::needs;

use crate::sandbox::{ROCPD, Run, Sandbox};

fn pages() -> Vec<(PathBuf, String)> {
    let docs = needs::repository().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let pages = docs
        .filter(|path| path.extension() == Some("md".as_ref()))
        .chain([needs::repository().join("README.md")]);
    pages.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

fn sandbox_with_examples() -> Sandbox {
    let sandbox = Sandbox::new();
    Run::of(sandbox.command("cp").arg("-r").arg(needs::repository().join("examples")).arg(".")).expect(0);
    sandbox
}

fn path_with_rocpd() -> String {
    format!("{}:{}", Path::new(ROCPD).parent().unwrap().display(), std::env::var("PATH").unwrap())
}

#[test]
fn every_sh_block_succeeds() {
    let path = path_with_rocpd();
    let mut ran = 0;
    for (page, text) in pages() {
        let sandbox = sandbox_with_examples();
        for block in blocks(&text, "sh") {
            // The test has built the program already.
            let script = block.replace("cargo run --release --", "rocpd");
            let run = Run::of(sandbox.command("bash").args(["-ec", &script]).env("PATH", &path));
            assert_eq!(run.status, Some(0), "{}:\n{block}\n{}", page.display(), run.stderr);
            ran += 1;
        }
    }
    assert!(ran > 10);
}

#[test]
fn the_walk_throughs_print_what_they_show() {
    let (sandbox, path) = (sandbox_with_examples(), path_with_rocpd());
    let page = std::fs::read_to_string(needs::repository().join("docs/walkthroughs.md")).unwrap();
    let all: Vec<&str> = page.split("```").skip(1).step_by(2).collect();
    let shown =
        all.windows(2).filter_map(|pair| pair[0].strip_prefix("sh\n").zip(pair[1].strip_prefix("text\n")));
    for (script, output) in shown.clone() {
        assert_eq!(Run::of(sandbox.command("bash").args(["-ec", script]).env("PATH", &path)).stdout, output);
    }
    assert!(shown.count() >= 5);
}

#[test]
fn the_readme_s_first_command_gives_the_answers_that_it_shows() {
    let page = std::fs::read_to_string(needs::repository().join("README.md")).unwrap();
    let (_, arguments) = blocks(&page, "sh").next().unwrap().split_once(" -- ").unwrap();
    let screen = sandbox_with_examples().ok(&arguments.split_whitespace().collect::<Vec<_>>()).stdout;
    for shown in blocks(&page, "text").next().unwrap().lines() {
        assert!(screen.lines().any(|line| line == shown), "{shown}");
    }
}

#[test]
fn every_sql_block_gives_rows() {
    let (sandbox, pages) = (sandbox_with_examples(), pages());
    let queries: Vec<_> =
        pages.iter().flat_map(|(page, text)| blocks(text, "sql").map(move |sql| (page, sql))).collect();
    for (page, sql) in &queries {
        assert_ne!(
            sandbox.query(&["examples/sample.db"], sql),
            serde_json::json!([]),
            "{}:\n{sql}",
            page.display()
        );
    }
    assert!(queries.len() > 3);
}

#[test]
fn every_link_between_files_leads_somewhere() {
    let link = regex::Regex::new(r"\]\(([^)#:]+)[)#]").unwrap();
    for (page, text) in pages() {
        for found in link.captures_iter(&text) {
            assert!(page.with_file_name(&found[1]).exists(), "{}: {}", page.display(), &found[1]);
        }
    }
}
