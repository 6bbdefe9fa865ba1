//! JUnit XML, which CI systems show as tests.

use rocpd_convert::screen::printable;

use super::words;
use crate::{Change, MemoryChange, Metric};

/// A gated measure.
pub struct Case {
    metric: Metric,
    /// Whole, and the same from run to run, since CI systems follow tests by name.
    name: String,
    fails: bool,
    is_judged: bool,
    message: String,
    exact: String,
}

impl Case {
    pub fn of_time(metric: Metric, name: String, change: &Change) -> Option<Self> {
        change.gated.then(|| Self {
            metric,
            name,
            fails: change.fails(),
            is_judged: change.verdict.is_judged(),
            message: words::sentence(change),
            exact: format!("{} ns to {} ns", change.base_ns, change.new_ns),
        })
    }

    pub fn of_memory(memory: &MemoryChange) -> Option<Self> {
        memory.gated.then(|| Self {
            metric: Metric::PeakMemory,
            name: Metric::PeakMemory.to_string(),
            fails: memory.fails(),
            is_judged: memory.verdict.is_judged(),
            message: words::memory_sentence(memory),
            exact: format!("{} bytes", memory.new_bytes),
        })
    }
}

/// `summary` is the suite's output.
pub fn write(suite: &str, gated: &[Case], summary: &str) -> String {
    let failures = gated.iter().filter(|case| case.fails).count();
    let skipped = gated.iter().filter(|case| !case.is_judged).count();
    let totals = format!(
        r#"name="{suite}" tests="{}" failures="{failures}" errors="0" skipped="{skipped}""#,
        gated.len()
    );
    let mut lines = vec![
        r#"<?xml version="1.0" encoding="UTF-8"?>"#.to_owned(),
        format!("<testsuites {totals}>"),
        format!("  <testsuite {totals}>"),
    ];
    for Case { metric, name, fails, is_judged, message, exact } in gated {
        let (class, name, message) = (metric.key(), escape(name), escape(message));
        lines.push(format!(r#"    <testcase classname="rocpd.{class}" name="{name}">"#));
        lines.push(if *fails {
            format!(r#"      <failure type="regression" message="{message}">{exact}</failure>"#)
        } else if *is_judged {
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
