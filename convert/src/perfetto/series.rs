//! Counter tracks: turns changes of a value into the points at which Perfetto draws it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rocpd_query::Span;
use rustc_hash::FxHashMap;

use super::tracks::{Tracks, Unit, Uuid};
use super::windows::Windows;
use crate::timeline::ProcessKey;

/// Up to this many amounts in flight are added up anew at each change, so that no rounding lingers.
const MOST_RESUMMED: usize = 16;

/// What a counter track is known by.
#[derive(PartialEq, Eq, Hash)]
pub struct Heading {
    pub process: ProcessKey,
    pub tid: Option<i64>,
    pub name: String,
    pub category: &'static str,
    pub unit: Unit,
}

pub struct Point {
    pub part: usize,
    pub time: i64,
    pub track: Uuid,
    pub value: f64,
}

/// One counter. Its changes have to come in order of time.
pub struct Series<'a> {
    track: Uuid,
    windows: &'a Windows,
    /// The last change, held back because another at the same time would replace it.
    latest: Option<(i64, f64)>,
    /// The ends of the amounts in flight, each with the bits of its amount.
    in_flight: BinaryHeap<Reverse<(i64, u64)>>,
    points: Vec<Point>,
}

impl Series<'_> {
    pub fn value(&self) -> f64 {
        self.latest.map_or(0.0, |(_, value)| value)
    }

    pub fn set(&mut self, time: i64, value: f64) {
        if self.latest.is_some_and(|(latest, _)| latest != time) {
            self.release(time);
        }
        self.latest = Some((time, value));
    }

    /// Adds to the value at this very time, as the hardware instances of a counter do.
    pub fn add_at(&mut self, time: i64, amount: f64) {
        let so_far = self.latest.filter(|&(latest, _)| latest == time).map_or(0.0, |(_, value)| value);
        self.set(time, so_far + amount);
    }

    /// Raises the value for the length of `span`.
    pub fn add_during(&mut self, span: Span, amount: f64) {
        self.land_until(span.start);
        self.in_flight.push(Reverse((span.end, amount.to_bits())));
        self.change_in_flight(span.start, amount);
    }

    fn land_until(&mut self, time: i64) {
        while let Some(&Reverse((end, amount))) = self.in_flight.peek().filter(|next| next.0.0 <= time) {
            self.in_flight.pop();
            self.change_in_flight(end, -f64::from_bits(amount));
        }
    }

    fn change_in_flight(&mut self, time: i64, change: f64) {
        let total = match self.in_flight.len() {
            0..=MOST_RESUMMED => {
                self.in_flight.iter().fold(0.0, |sum, flying| sum + f64::from_bits(flying.0.1))
            }
            _ => self.value() + change,
        };
        self.set(time, total);
    }

    /// Makes a point of the last change, and repeats it in each window that opens before `next`.
    fn release(&mut self, next: i64) {
        let Some((mut time, value)) = self.latest.take() else { return };
        for part in self.windows.part_at(time).. {
            self.points.push(Point { part, time, track: self.track, value });
            match self.windows.end_of(part) {
                Some(cut) if cut < next && value != 0.0 => time = cut,
                _ => break,
            }
        }
    }
}

/// The counters that come from one scan.
pub struct Chart<'a, 'b> {
    pub tracks: &'a mut Tracks<'b>,
    windows: &'a Windows,
    numbers: FxHashMap<Heading, usize>,
    series: Vec<Series<'a>>,
}

impl<'a, 'b> Chart<'a, 'b> {
    pub fn new(tracks: &'a mut Tracks<'b>, windows: &'a Windows) -> Self {
        Self { tracks, windows, numbers: FxHashMap::default(), series: Vec::new() }
    }

    /// The number of a counter, which is made if it is new.
    pub fn number(&mut self, heading: Heading) -> usize {
        *self.numbers.entry(heading).or_insert_with_key(|heading| {
            let parent = match heading.tid {
                Some(tid) => self.tracks.thread(heading.process, tid),
                None => self.tracks.process(heading.process),
            };
            let track = self.tracks.counter(parent, &heading.name, heading.category, &heading.unit);
            let (windows, in_flight) = (self.windows, BinaryHeap::new());
            self.series.push(Series { track, windows, latest: None, in_flight, points: Vec::new() });
            self.series.len() - 1
        })
    }

    pub fn series(&mut self, number: usize) -> &mut Series<'a> {
        &mut self.series[number]
    }

    /// Ends every counter. Their last points are then ready to be taken.
    pub fn close(&mut self) {
        for series in &mut self.series {
            series.land_until(i64::MAX);
            series.release(i64::MAX);
        }
    }

    /// The points that are ready, in order of time.
    pub fn take_points(&mut self) -> Vec<Point> {
        let mut points: Vec<Point> =
            self.series.iter_mut().flat_map(|series| std::mem::take(&mut series.points)).collect();
        points.sort_by_key(|point| point.time);
        points
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn points(windows: &Windows, amounts: &[(i64, i64, f64)]) -> Vec<(usize, i64, f64)> {
        let mut series =
            Series { track: 1, windows, latest: None, in_flight: BinaryHeap::new(), points: Vec::new() };
        amounts.iter().for_each(|&(start, end, amount)| series.add_during(Span { start, end }, amount));
        series.land_until(i64::MAX);
        series.release(i64::MAX);
        series.points.iter().map(|point| (point.part, point.time, point.value)).collect()
    }

    #[test]
    fn a_large_amount_leaves_no_trace_on_a_small_one() {
        let points = points(&Windows::default(), &[(1, 5, 1e16), (3, 8, 1e-5), (8, 9, 2.0)]);
        assert_eq!(points, [(0, 1, 1e16), (0, 3, 1e16), (0, 5, 1e-5), (0, 8, 2.0), (0, 9, 0.0)]);
    }

    #[test]
    fn each_window_opens_with_the_value_in_force() {
        let windows = Windows::holding(1, &mut [(0, 1), (10, 1), (20, 1), (30, 1)]);
        assert_eq!(
            points(&windows, &[(5, 25, 7.0)]),
            [(0, 5, 7.0), (1, 10, 7.0), (2, 20, 7.0), (2, 25, 0.0)]
        );
    }
}
