//! The data of a line chart. `assets/chart.js` draws it, at the width that the reader's screen has.

use serde::Serialize;

use crate::{Result, page};

/// Values over points that count from 0.
#[derive(Default, Serialize)]
pub struct Chart {
    pub unit: Unit,
    pub lines: Vec<Line>,
    pub bands: Vec<Band>,
    /// What each point is called. Without any, the chart takes those that its page has for all.
    pub points: Vec<Point>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    #[default]
    Nanoseconds,
    Bytes,
}

#[derive(Serialize)]
pub struct Line {
    pub label: &'static str,
    /// Whether it is what the chart is about, and not there to compare with.
    pub is_main: bool,
    pub values: Vec<Option<i64>>,
}

/// A stretch of points that share a level and its noise.
#[derive(Serialize)]
pub struct Band {
    pub first: usize,
    pub last: usize,
    pub level: i64,
    pub low: f64,
    pub high: f64,
    /// The relative change with which it begins.
    pub shift: Option<f64>,
}

#[derive(Default, Serialize)]
pub struct Point {
    /// What stands below it. Without a tick and a title, it goes by the time of its place.
    pub tick: String,
    /// What heads its values when it is read.
    pub title: String,
    /// Its start and end on the timeline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<[i64; 2]>,
}

impl Line {
    pub fn main(label: &'static str, values: impl IntoIterator<Item = impl Into<Option<i64>>>) -> Self {
        Self { label, is_main: true, values: values.into_iter().map(Into::into).collect() }
    }

    pub fn beside(label: &'static str, values: impl IntoIterator<Item = impl Into<Option<i64>>>) -> Self {
        Self { is_main: false, ..Self::main(label, values) }
    }
}

impl Chart {
    pub fn json(&self) -> Result<String> {
        page::script_json(self)
    }
}
