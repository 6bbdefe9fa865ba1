//! Numbers and verdicts as people read them.

use rocpd_convert::screen;

use super::document::Column::{self, Left, Right};
use super::document::Table;
use crate::{Change, MemoryChange, Verdict};

pub fn duration(time_ns: i64) -> String {
    screen::duration(time_ns as f64)
}

pub fn growth(time_ns: i64) -> String {
    format!("{}{}", if time_ns > 0 { "+" } else { "" }, duration(time_ns))
}

/// With its sign.
pub fn percent(change: f64) -> String {
    // Adding 0 turns -0 into 0.
    let rounded = (change * 1000.0).round() / 10.0 + 0.0;
    if rounded.abs() < 100.0 { format!("{rounded:+.1}%") } else { format!("{rounded:+.0}%") }
}

/// As the user would write it.
pub fn threshold(share: f64) -> String {
    format!("{}%", (share * 1e5).round() / 1e3)
}

pub fn counted(count: usize, noun: &str) -> String {
    screen::counted(count as u64, noun)
}

fn interval(change: &Change) -> String {
    change
        .interval
        .map_or(String::new(), |interval| format!("{} to {}", percent(interval.low), percent(interval.high)))
}

/// Only what fails the gate is in capitals. A threshold is named unless it is the `usual` one.
fn verdict(change: &Change, usual: f64) -> String {
    let is_budgeted =
        change.threshold != usual && change.interval.is_some() && change.verdict != Verdict::OverBudget;
    let budget = if is_budgeted { format!(" at {}", threshold(change.threshold)) } else { String::new() };
    let word = format!("{}{budget}", change.verdict);
    match (change.verdict, change.max_ns) {
        (Verdict::OverBudget, Some(max_ns)) if change.gated => {
            format!("{} of {}", word.to_uppercase(), duration(max_ns))
        }
        _ if change.fails() => word.to_uppercase(),
        (Verdict::Slower | Verdict::OverBudget, _) => format!("{word}, not gated"),
        (Verdict::Faster | Verdict::New, _) => word,
        _ if change.gated => word,
        _ => String::new(),
    }
}

/// The columns that [`cells`] fills, after those that say what changed.
pub fn columns<'a>(first: &[Column<'a>], base: &'a str) -> Vec<Column<'a>> {
    [first, &[Right(base), Right("new"), Right("change"), Right("interval"), Left("verdict")]].concat()
}

pub fn cells(first: impl IntoIterator<Item = String>, change: &Change, usual_threshold: f64) -> Vec<String> {
    let unless_new = |text: String| if change.verdict == Verdict::New { String::new() } else { text };
    let rest = [
        unless_new(duration(change.base_ns)),
        duration(change.new_ns),
        unless_new(percent(change.change)),
        interval(change),
        verdict(change, usual_threshold),
    ];
    first.into_iter().chain(rest).collect()
}

fn bytes(count: i64) -> String {
    screen::bytes(count as f64)
}

pub fn memory_table(memory: Option<&MemoryChange>, base: &str) -> Table {
    let row = |memory: &MemoryChange| {
        let verdict = match (memory.verdict, memory.max_bytes) {
            (Verdict::OverBudget, Some(max)) => format!("OVER BUDGET of {}", bytes(max)),
            (verdict, _) if memory.fails() => verdict.to_string().to_uppercase(),
            (Verdict::Larger, _) => "larger, not gated".to_owned(),
            (verdict, _) if memory.gated => verdict.to_string(),
            _ => String::new(),
        };
        let (before, change) = (memory.base_bytes.map(bytes), memory.change.map(percent));
        let name = "peak on one GPU".to_owned();
        vec![name, before.unwrap_or_default(), bytes(memory.new_bytes), change.unwrap_or_default(), verdict]
    };
    Table::new(
        &[Left("memory"), Right(base), Right("new"), Right("change"), Left("verdict")],
        1,
        memory.map(row),
    )
}

pub fn memory_sentence(memory: &MemoryChange) -> String {
    let before = memory.base_bytes.map_or(String::new(), |base| format!("{} to ", bytes(base)));
    let limit = memory.max_bytes.map_or(String::new(), |max| format!(", at most {}", bytes(max)));
    let (after, allowed) = (bytes(memory.new_bytes), threshold(memory.threshold));
    format!("{}: {before}{after}, threshold {allowed}{limit}", memory.verdict)
}

pub fn sentence(change: &Change) -> String {
    if change.verdict == Verdict::New {
        return format!("new: {}", duration(change.new_ns));
    }
    let range = change.interval.map_or(String::new(), |_| format!(" ({})", interval(change)));
    let limit = change.max_ns.map_or(String::new(), |max_ns| format!(", at most {}", duration(max_ns)));
    format!(
        "{}: {}{range}, threshold {}{limit}",
        change.verdict,
        percent(change.change),
        threshold(change.threshold)
    )
}

/// The headline of a result in which the named changes fail.
pub fn regression<'a>(
    failures: impl Iterator<Item = (String, &'a Change)>,
    memory: Option<&MemoryChange>,
) -> String {
    const MOST_NAMED: usize = 3;
    let describe = |(name, change): (String, &Change)| match change.verdict {
        Verdict::OverBudget => format!("{name} over budget"),
        _ => format!("{name} {}", percent(change.change)),
    };
    let mut all: Vec<String> = failures.map(describe).collect();
    all.extend(memory.filter(|memory| memory.fails()).map(|memory| match (memory.verdict, memory.change) {
        (Verdict::Larger, Some(change)) => format!("peak memory {}", percent(change)),
        _ => "peak memory over budget".to_owned(),
    }));
    if all.len() > MOST_NAMED {
        let more = all.drain(MOST_NAMED..).count();
        all.push(format!("and {more} more"));
    }
    format!("Regression: {}", all.join(", "))
}

/// The headline of a result whose runs cannot be compared.
pub fn not_comparable(obstacles: &[String]) -> String {
    format!("No verdict, not comparable: {}", obstacles.first().map_or("", String::as_str))
}

/// The obstacles that the headline has no room for.
pub fn further_obstacles(obstacles: &[String]) -> impl Iterator<Item = String> {
    obstacles.iter().skip(1).map(|obstacle| format!("Also, {obstacle}."))
}

/// The headline of a result in which none of `changes` fails.
pub fn pass<'a>(changes: impl Iterator<Item = &'a Change> + Clone) -> String {
    let count = |verdict| changes.clone().filter(|change| change.gated && change.verdict == verdict).count();
    match (count(Verdict::Unclear), count(Verdict::Faster)) {
        (0, 0) => "No regression".to_owned(),
        (0, faster) => format!("No regression, and faster in {}", counted(faster, "measure")),
        (unclear, _) => format!("No regression shown, but unclear in {}", counted(unclear, "measure")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentages_have_no_negative_zero() {
        assert_eq!([-0.0001, 0.1234, -0.5, 1.5].map(percent), ["+0.0%", "+12.3%", "-50.0%", "+150%"]);
        assert_eq!([0.05, 0.07, 0.025].map(threshold), ["5%", "7%", "2.5%"]);
    }
}
