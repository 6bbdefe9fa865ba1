//! `median`, `percentile` and `stddev`, as aggregates and as window functions.

use rusqlite::functions::{Aggregate, Context, WindowAggregate};
use rusqlite::types::ValueRef;
use rusqlite::{Error, Result};

use super::functions::number;

/// The number in an aggregate's first argument; `None` for NULL, which does not count.
fn sample(call: &Context<'_>) -> Result<Option<f64>> {
    match call.get_raw(0) {
        ValueRef::Null => Ok(None),
        value => number(value)
            .map(Some)
            .ok_or_else(|| complaint("median, percentile and stddev take numbers, not text")),
    }
}

fn complaint(message: &str) -> Error {
    Error::UserFunctionError(message.into())
}

/// `percentile(x, p)` for p from 0 to 100, interpolated between the two nearest values.
pub struct Percentile;

pub struct Samples {
    percent: f64,
    values: Vec<f64>,
    /// A plain aggregate never sorts. A window does at its first result, and keeps the order from then on.
    is_sorted: bool,
}

impl Samples {
    fn sort(&mut self) {
        if !std::mem::replace(&mut self.is_sorted, true) {
            self.values.sort_unstable_by(f64::total_cmp);
        }
    }

    fn percentile(&mut self) -> Option<f64> {
        let rank = self.percent * self.values.len().checked_sub(1)? as f64 / 100.0;
        let (below, above) = if self.is_sorted {
            (self.values[rank as usize], self.values.get(rank as usize + 1).copied())
        } else {
            let (_, &mut below, above) = self.values.select_nth_unstable_by(rank as usize, f64::total_cmp);
            (below, above.iter().copied().min_by(f64::total_cmp))
        };
        Some(below + (above.unwrap_or(below) - below) * rank.fract())
    }

    /// In sorted values, the place after the last that is not greater.
    fn place_after(&self, value: f64) -> usize {
        self.values.partition_point(|other| other.total_cmp(&value).is_le())
    }
}

impl Aggregate<Samples, Option<f64>> for Percentile {
    fn init(&self, call: &mut Context<'_>) -> Result<Samples> {
        let percent = if call.len() > 1 { number(call.get_raw(1)) } else { Some(50.0) };
        let percent = (percent.filter(|percent| (0.0..=100.0).contains(percent)))
            .ok_or_else(|| complaint("the second argument of percentile is a number from 0 to 100"))?;
        Ok(Samples { percent, values: Vec::new(), is_sorted: false })
    }

    fn step(&self, call: &mut Context<'_>, samples: &mut Samples) -> Result<()> {
        match sample(call)? {
            Some(value) if samples.is_sorted => samples.values.insert(samples.place_after(value), value),
            value => samples.values.extend(value),
        }
        Ok(())
    }

    fn finalize(&self, _: &mut Context<'_>, samples: Option<Samples>) -> Result<Option<f64>> {
        Ok(samples.and_then(|mut samples| samples.percentile()))
    }
}

impl WindowAggregate<Samples, Option<f64>> for Percentile {
    fn value(&self, samples: Option<&mut Samples>) -> Result<Option<f64>> {
        Ok(samples.and_then(|samples| {
            samples.sort();
            samples.percentile()
        }))
    }

    fn inverse(&self, call: &mut Context<'_>, samples: &mut Samples) -> Result<()> {
        samples.sort();
        if let Some(place) = sample(call)?.and_then(|value| samples.place_after(value).checked_sub(1)) {
            samples.values.remove(place);
        }
        Ok(())
    }
}

/// The sample standard deviation, by Welford's method, which stays accurate for values as large as timestamps.
pub struct Deviation;

#[derive(Clone, Copy, Default)]
struct Moments {
    count: f64,
    mean: f64,
    squares: f64,
}

impl Moments {
    fn with(self, value: f64) -> Self {
        let (count, distance) = (self.count + 1.0, value - self.mean);
        let mean = self.mean + distance / count;
        Self { count, mean, squares: self.squares + distance * (value - mean) }
    }
}

/// The values of a frame, which leave it in the order in which they came.
///
/// Subtracting a value from the moments would leave the rounding error of an outlier behind, long after it has
/// gone. So nothing is subtracted: the older values are summed up anew, from the newest back, once per frame's length.
#[derive(Default)]
pub struct Frame {
    /// For each older value, the moments of it and of all older values after it. The oldest comes last.
    older: Vec<Moments>,
    newer: Vec<f64>,
    of_newer: Moments,
}

impl Frame {
    fn deviation(&self) -> Option<f64> {
        let (older, newer) = (self.older.last().copied().unwrap_or_default(), self.of_newer);
        let count = older.count + newer.count;
        let between = (older.mean - newer.mean).powi(2) * older.count * newer.count / count;
        (count > 1.0).then(|| ((older.squares + newer.squares + between) / (count - 1.0)).sqrt())
    }
}

impl Aggregate<Frame, Option<f64>> for Deviation {
    fn init(&self, _: &mut Context<'_>) -> Result<Frame> {
        Ok(Frame::default())
    }

    fn step(&self, call: &mut Context<'_>, frame: &mut Frame) -> Result<()> {
        if let Some(value) = sample(call)? {
            frame.newer.push(value);
            frame.of_newer = frame.of_newer.with(value);
        }
        Ok(())
    }

    fn finalize(&self, _: &mut Context<'_>, frame: Option<Frame>) -> Result<Option<f64>> {
        Ok(frame.and_then(|frame| frame.deviation()))
    }
}

impl WindowAggregate<Frame, Option<f64>> for Deviation {
    fn value(&self, frame: Option<&mut Frame>) -> Result<Option<f64>> {
        Ok(frame.and_then(|frame| frame.deviation()))
    }

    fn inverse(&self, call: &mut Context<'_>, frame: &mut Frame) -> Result<()> {
        if sample(call)?.is_none() {
            return Ok(());
        }
        if frame.older.is_empty() {
            let mut moments = Moments::default();
            for value in frame.newer.drain(..).rev() {
                moments = moments.with(value);
                frame.older.push(moments);
            }
            frame.of_newer = Moments::default();
        }
        frame.older.pop();
        Ok(())
    }
}
