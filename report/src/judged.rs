//! A measure and the gate's verdict on it, as the pages of comparisons and histories show them.

use rocpd_convert::screen;
use rocpd_regression::{Change, Interval, MemoryChange, Verdict};
use serde::Serialize;

#[derive(Serialize)]
pub struct Judged {
    label: String,
    /// A measure that is new has nothing to be held against, and so no change either.
    base: Option<Figure>,
    new: Figure,
    change: Option<f64>,
    interval: Option<Interval>,
    threshold: f64,
    /// The limit that a budget sets.
    max: Option<Figure>,
    verdict: Verdict,
    words: String,
    gated: bool,
    pub fails: bool,
}

#[derive(Serialize)]
struct Figure {
    value: i64,
    text: String,
}

impl Judged {
    pub fn time(label: impl ToString, it: &Change) -> Self {
        let figure = |value: i64| Figure { value, text: screen::duration(value as f64) };
        let has_past = it.verdict != Verdict::New;
        Self {
            label: label.to_string(),
            base: has_past.then(|| figure(it.base_ns)),
            new: figure(it.new_ns),
            change: has_past.then_some(it.change),
            interval: it.interval,
            threshold: it.threshold,
            max: it.max_ns.map(figure),
            verdict: it.verdict,
            words: it.verdict.to_string(),
            gated: it.gated,
            fails: it.fails(),
        }
    }

    pub fn memory(it: &MemoryChange) -> Self {
        let figure = |value: i64| Figure { value, text: screen::bytes(value as f64) };
        Self {
            label: "peak memory on one GPU".to_owned(),
            base: it.base_bytes.map(figure),
            new: figure(it.new_bytes),
            change: it.change,
            interval: None,
            threshold: it.threshold,
            max: it.max_bytes.map(figure),
            verdict: it.verdict,
            words: it.verdict.to_string(),
            gated: it.gated,
            fails: it.fails(),
        }
    }
}
