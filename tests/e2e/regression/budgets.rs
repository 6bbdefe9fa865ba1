//! Budgets from a TOML file.

use super::program::*;
use crate::sandbox::Sandbox;

const BUDGETS: &str = r#"# Times in µs
[step]
threshold = "30%"

[[kernel]]
name = "gemm"
threshold = 25

[[kernel]]
name = "ti*"
max = "7µs"
"#;

fn slower() -> Sandbox {
    pair(Program::new(1), Program::new(2).scale("gemm", 1.2).scale("tiny", 2.0))
}

fn failures_with(sandbox: &Sandbox, budgets: impl AsRef<[u8]>) -> Vec<String> {
    sandbox.write("budgets.toml", budgets);
    failures(&diff(sandbox, &["--budgets", "budgets.toml"])).into_iter().map(str::to_owned).collect()
}

#[test]
fn budgets_loosen_tighten_and_ignore() {
    let sandbox = slower();
    assert_eq!(failures_with(&sandbox, BUDGETS), ["tiny"]);
    let shown = sandbox.run(&[&DIFF[..], &["--budgets", "budgets.toml"]].concat()).stdout;
    assert_has(&shown, &["ok at 25%", "OVER BUDGET of 7.00 µs"]);

    assert_eq!(failures_with(&sandbox, "threshold = '50%'\nstep.max = '0.8ms'"), ["step"]);
    assert_eq!(failures_with(&sandbox, "threshold = '50%'\nelapsed.max = '1ms'"), ["elapsed"]);
    assert_eq!(failures_with(&sandbox, "min_share = 0\nelapsed.ignore = true"), ["step", "gemm", "tiny"]);
    assert_eq!(failures_with(&sandbox, "[[kernel]]\nname = '*'\nignore = true"), ["steady", "step"]);
    sandbox.write("budgets.toml", "threshold = '1%'");
    assert_eq!(diff(&sandbox, &["--budgets", "budgets.toml", "--threshold", "40"])["outcome"], "pass");
}

#[test]
fn they_read_the_same_however_they_were_saved() {
    let (sandbox, windows) = (slower(), format!("\u{feff}{}", BUDGETS.replace('\n', "\r\n")));
    let little = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big = BUDGETS.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for saved in [windows.clone().into_bytes(), little, big] {
        assert_eq!(failures_with(&sandbox, saved), ["tiny"]);
    }
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let sandbox = Sandbox::new();
    let mistakes = [
        ("treshold = 5", ["line 1", "unknown key `treshold`"]),
        ("[step]\n\nmaks = '1ms'", ["line 3", "`maks`"]),
        ("[[kernel]]\nname = 'a'\nthreshhold = 5", ["line 3", "`threshhold`"]),
        ("[[kernels]]\nname = 'a'", ["line 1", "`kernels`"]),
        ("[[kernel]]\nmax = '1ms'", ["line 1", "`name`"]),
        ("[step]\nmax = 12", ["line 2", "\"12\" is not a length of time"]),
        ("\nthreshold = 0.05", ["line 2", "% sign"]),
    ];
    for (text, words) in mistakes {
        sandbox.write("b.toml", text);
        sandbox.run(&[&DIFF[..], &["--budgets", "b.toml"]].concat()).expect(1).says(&["b.toml"]).says(&words);
    }
}

#[test]
fn a_budget_that_matches_nothing_is_pointed_out() {
    let sandbox = slower();
    sandbox.write("budgets.toml", "[[kernel]]\nname = 'gem'\nthreshold = 50");
    assert_has(&diff(&sandbox, &["--budgets", "budgets.toml"])["notes"].to_string(), &["gem", "matches no"]);
}

#[test]
fn the_peak_of_memory_is_reported_and_gated_only_by_a_budget() {
    let using = |seed, gibibytes: i64| Program { bytes: gibibytes << 30, ..Program::new(seed) };
    let sandbox = pair(using(1, 8), using(2, 10));
    let memory = diff(&sandbox, &[])["memory"].clone();
    assert_eq!([&memory["base_bytes"], &memory["new_bytes"]], [8_i64 << 30, 10 << 30]);
    assert_has(&sandbox.ok(&DIFF).stdout, &["10.0 GiB", "+25.0%", "larger, not gated"]);
    for (commit, file) in [("a", "base.db"), ("b", "base.db"), ("c", "base.db"), ("d", "new.db")] {
        sandbox.ok(&["history", "add", "-i", file, "--commit", commit]);
    }
    for (budget, verdict, outcome) in [
        ("threshold = '10%'", "larger", "regression"),
        ("threshold = '30%'", "within_threshold", "pass"),
        ("threshold = '30%'\nmax = '9.5GiB'", "over_budget", "regression"),
    ] {
        sandbox.write("budgets.toml", format!("[memory]\n{budget}"));
        for command in [&DIFF[..], &["history", "check"]] {
            let result = gate(&sandbox, &[command, &["--budgets", "budgets.toml"]].concat());
            assert_eq!([&result["memory"]["verdict"], &result["outcome"]], [verdict, outcome], "{command:?}");
        }
    }
}
