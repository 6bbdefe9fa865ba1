//! One pass over a trace, which turns all of it into blocks.

use rocpd_query::Trace;

use super::arrows::Arrows;
use super::block::{Block, Encoded, Encoding};
use super::layers::Layer;
use super::tracks::Tracks;
use super::windows::Windows;
use super::{counters, slices};
use crate::Result;
use crate::timeline::OddTimes;

/// Takes the blocks, in the order in which they have to be written.
pub type Sink<'a> = &'a mut dyn FnMut(Encoded) -> Result<()>;

pub struct Pass<'a> {
    pub trace: &'a Trace,
    pub windows: &'a Windows,
    pub encoding: Encoding,
    pub tracks: Tracks<'a>,
    pub arrows: Arrows,
    /// Without calls, GPU work needs no arrows from them.
    pub has_calls: bool,
    /// The recording and the event of each sample that is a metric's.
    pub metric_events: Vec<(usize, i64)>,
    pub odd_times: OddTimes,
}

impl Pass<'_> {
    /// Returns its notices.
    pub fn run(mut self, layers: &[Layer], sink: Sink<'_>) -> Result<Vec<String>> {
        // Processes come first, so that they keep their ids and even an empty trace loads.
        let processes: Vec<_> =
            self.tracks.roster.process_keys().map(|key| self.tracks.process(key)).collect();
        sink(Block::new(self.encoding, 0).finish(self.tracks.place(0, processes))?)?;
        counters::write(&mut self, sink)?;
        for layer in layers {
            slices::write(layer, &mut self, sink)?;
        }
        Ok(self.odd_times.notices())
    }
}

/// The jobs that a batch gave, or the error in their place.
pub fn flatten<T>(jobs: rocpd_query::Result<Vec<T>>) -> Vec<rocpd_query::Result<T>> {
    jobs.map_or_else(|error| vec![Err(error)], |jobs| jobs.into_iter().map(Ok).collect())
}
