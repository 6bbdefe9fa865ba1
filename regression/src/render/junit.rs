//! JUnit XML, which CI systems show as tests.

use rocpd_convert::screen::printable;

use super::words;
use crate::{Change, Metric};

pub struct Case<'a> {
    pub metric: Metric,
    /// Whole, and the same from run to run, since CI systems follow tests by name.
    pub name: String,
    pub change: &'a Change,
}

/// Only gated measures become test cases. `summary` is the suite's output.
pub fn write(suite: &str, cases: &[Case<'_>], summary: &str) -> String {
    let gated: Vec<&Case<'_>> = cases.iter().filter(|case| case.change.gated).collect();
    let failures = gated.iter().filter(|case| case.change.fails()).count();
    let skipped = gated.iter().filter(|case| !case.change.verdict.is_judged()).count();
    let totals = format!(
        r#"name="{suite}" tests="{}" failures="{failures}" errors="0" skipped="{skipped}""#,
        gated.len()
    );
    let mut lines = vec![
        r#"<?xml version="1.0" encoding="UTF-8"?>"#.to_owned(),
        format!("<testsuites {totals}>"),
        format!("  <testsuite {totals}>"),
    ];
    for Case { metric, name, change } in gated {
        let (class, name) = (metric.key(), escape(name));
        let (message, exact) =
            (escape(&words::sentence(change)), format!("{} ns to {} ns", change.base_ns, change.new_ns));
        lines.push(format!(r#"    <testcase classname="rocpd.{class}" name="{name}">"#));
        lines.push(if change.fails() {
            format!(r#"      <failure type="regression" message="{message}">{exact}</failure>"#)
        } else if change.verdict.is_judged() {
            format!("      <system-out>{message}; {exact}</system-out>")
        } else {
            format!(r#"      <skipped message="{message}"/>"#)
        });
        lines.push("    </testcase>".to_owned());
    }
    let summary: Vec<String> = summary.lines().map(escape).collect();
    lines.push(format!("    <system-out>{}</system-out>", summary.join("\n")));
    lines.join("\n") + "\n  </testsuite>\n</testsuites>\n"
}

/// XML has no way to write most control characters, or the last two of the basic plane.
fn escape(text: &str) -> String {
    let text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
