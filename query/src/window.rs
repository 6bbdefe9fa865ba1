//! Time windows: how users give them, and which rows they keep.

use std::collections::BTreeSet;
use std::str::FromStr;

use crate::error::near_names;
use crate::{Columns, Error, Result, Span, Trace};

/// One end of a window.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Bound {
    /// A time on the trace's clock.
    Nanoseconds(i64),
    /// So far into the trace, from 0 to 100.
    Percent(f64),
    /// The start, or the end, of the one marker with this message.
    Marker(String),
    /// So many nanoseconds after the first record's start.
    SinceStart(i64),
}

const UNITS: [(&str, f64); 7] =
    [("ns", 1.0), ("us", 1e3), ("µs", 1e3), ("μs", 1e3), ("ms", 1e6), ("s", 1e9), ("min", 6e10)];

/// The nanoseconds of a duration with its unit, such as `34ms` or `1.5 s`.
#[doc(hidden)]
pub fn parse_duration(text: &str) -> Option<i64> {
    UNITS.iter().find_map(|&(unit, factor)| {
        let amount: f64 = text.trim().strip_suffix(unit)?.trim().parse().ok()?;
        (amount.is_finite() && amount >= 0.0).then(|| (amount * factor).round() as i64)
    })
}

impl FromStr for Bound {
    type Err = Error;

    /// Reads `25%`, a time from the start such as `34ms`, or a number of nanoseconds on the trace's clock.
    fn from_str(text: &str) -> Result<Self> {
        let finite = |number: &str| number.trim().parse::<f64>().ok().filter(|number| number.is_finite());
        let bound = match text.trim().strip_suffix('%') {
            Some(percent) => finite(percent).map(Self::Percent),
            None => finite(text)
                .map(|rough| Self::Nanoseconds(exact_integer(text.trim()).unwrap_or(rough as i64))),
        };
        let bound = bound.or_else(|| parse_duration(text).map(Self::SinceStart));
        bound.ok_or_else(|| Error::NotATime(text.to_owned()))
    }
}

/// The whole part of a decimal number. A double would round it past 2^53 ns, or 104 days of uptime.
fn exact_integer(text: &str) -> Option<i64> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
    let shift = exponent.parse::<i32>().ok()?.checked_sub(i32::try_from(fraction.len()).ok()?)?;
    let scale = 10_i128.checked_pow(shift.unsigned_abs())?;
    i64::try_from(if shift < 0 { digits / scale } else { digits.checked_mul(scale)? }).ok()
}

/// A window as the user asks for it. The default is the whole trace.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Window {
    /// Where it starts, if not with the trace.
    pub start: Option<Bound>,
    /// Where it ends, if not with the trace.
    pub end: Option<Bound>,
    /// Whether rows that lie only partly inside are kept too.
    pub overlapping: bool,
}

/// A window, resolved to times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TimeWindow {
    /// Its times.
    pub span: Span,
    /// Whether rows that lie only partly inside are kept too.
    pub overlapping: bool,
}

impl TimeWindow {
    /// Whether a row with these times is kept. Rows are never cut.
    #[inline]
    pub fn keeps(&self, start: i64, end: i64) -> bool {
        if self.overlapping {
            self.span.overlaps(Span { start, end })
        } else {
            let inside = self.span.start..=self.span.end;
            inside.contains(&start) && inside.contains(&end)
        }
    }
}

impl Trace {
    /// The same recordings, with only the rows in `window`. It replaces any window or selection that this trace has.
    pub fn within(&self, window: &Window) -> Result<Trace> {
        let mut trace = Trace { window: None, excerpts: None, derived: Vec::new(), ..self.clone() };
        if window.start.is_none() && window.end.is_none() {
            return Ok(trace);
        }
        let bounds = trace.bounds()?.ok_or(Error::NoTimes)?;
        let resolve = |bound: &Option<Bound>, side: fn(Span) -> i64| match bound {
            None => Ok(side(bounds)),
            Some(Bound::Nanoseconds(time)) => Ok(*time),
            Some(Bound::SinceStart(time)) => Ok(bounds.start.saturating_add(*time)),
            Some(Bound::Percent(100.0)) => Ok(bounds.end),
            Some(Bound::Percent(percent)) => {
                Ok(bounds.start.saturating_add((bounds.duration() as f64 * percent / 100.0) as i64))
            }
            Some(Bound::Marker(message)) => trace.marker(message).map(side),
        };
        let asked = Span {
            start: resolve(&window.start, |span| span.start)?,
            end: resolve(&window.end, |span| span.end)?,
        };
        if asked.end < asked.start && window.start.is_some() && window.end.is_some() {
            return Err(Error::ReversedWindow(asked));
        }
        if !asked.overlaps(bounds) {
            return Err(Error::WindowOutside { window: asked, trace: bounds });
        }
        let span = Span { start: asked.start.max(bounds.start), end: asked.end.min(bounds.end) };
        if span != asked {
            trace.notices.push(format!(
                "the time window, {asked}, reaches outside the trace and is clamped to {span}"
            ));
        }
        trace.window = Some(TimeWindow { span, overlapping: window.overlapping });
        if !trace.has_records()? {
            trace.notices.push("no record lies in the time window".to_owned());
        }
        Ok(trace)
    }

    fn has_records(&self) -> Result<bool> {
        let views = [
            "regions",
            "kernels",
            "samples",
            "memory_copies",
            "memory_allocations",
            "hip_events",
            "graph_launches",
        ];
        for view in views {
            if self.scan(view).columns(&["id"]).batches()?.next().transpose()?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The window in force.
    pub fn window(&self) -> Option<TimeWindow> {
        self.window
    }

    fn marker(&self, message: &str) -> Result<Span> {
        /// Enough to suggest from, in a trace whose every marker differs.
        const MOST_CANDIDATES: usize = 10_000;
        let (mut spans, mut others) = (Vec::new(), BTreeSet::new());
        for batch in self.scan("markers").columns(&["message", "start", "end"]).batches()? {
            let batch = batch?;
            let (messages, starts, ends) =
                (batch.texts("message")?, batch.integers("start")?, batch.integers("end")?);
            for (row, text) in (0..batch.num_rows()).filter_map(|row| Some((row, messages.get(row)?))) {
                if text == message {
                    spans.push(Span { start: starts.value(row), end: ends.value(row) });
                } else if others.len() < MOST_CANDIDATES && !others.contains(text) {
                    others.insert(text.to_owned());
                }
            }
        }
        let name = message.to_owned();
        match spans.iter().copied().min_by_key(|span| span.start) {
            None => Err(Error::UnknownMarker {
                name,
                near: near_names(message, others.iter().map(String::as_str)),
            }),
            Some(only) if spans.len() == 1 => Ok(only),
            Some(first) => Err(Error::AmbiguousMarker { name, count: spans.len(), first }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_past_the_precision_of_a_double_stay_exact() {
        for text in
            ["9007199254740993", "9007199254740993.9", "9.007199254740993e15", " 90071992547409930E-1 "]
        {
            assert_eq!(text.parse::<Bound>().unwrap(), Bound::Nanoseconds(9_007_199_254_740_993), "{text}");
        }
    }

    #[test]
    fn a_time_with_a_unit_counts_from_the_start() {
        for text in ["34ms", "34.0 ms", "0.034s", "34000us", "34000 µs", "34000000ns"] {
            assert_eq!(text.parse::<Bound>().unwrap(), Bound::SinceStart(34_000_000), "{text}");
        }
    }

    #[test]
    fn percentages_and_nonsense() {
        assert_eq!("12.5%".parse::<Bound>().unwrap(), Bound::Percent(12.5));
        for text in ["", "%", "nan", "inf%", "-5ms", "5 h", "ms", "1e999"] {
            assert!(text.parse::<Bound>().is_err(), "{text}");
        }
    }
}
