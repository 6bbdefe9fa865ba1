//! Turns the rows of a sorted scan into enter and leave events that balance on every location.

use std::io;

use arrow_array::RecordBatch;
use rocpd_query::{Columns, Span, Texts};
use rustc_hash::FxHashMap;

use super::archive::Archive;
use super::definitions::{ATTRIBUTES, Definitions, LocationRef, RegionRef};
use super::layers::{Activity, Layer, Subject, memory_operation};
use super::locations::{Event, Locations};
use crate::Result;
use crate::timeline::{
    Category, Lanes, Numbers, OddTimes, ProcessKey, Roster, TrackKey, TrackKeys, category_of,
};

/// A location, with the end and the region of each slice that has been entered but not left.
struct Lane {
    location: LocationRef,
    open: Vec<(i64, RegionRef)>,
}

/// Slices that overlap without nesting go to further locations, as OTF2 has no lanes.
struct Track {
    placer: Lanes,
    lanes: Vec<Lane>,
}

pub struct EventWriter<'a> {
    roster: &'a Roster,
    locations: Locations,
    definitions: Definitions,
    odd_times: OddTimes,
    /// The recording that `tracks` belong to.
    recording: usize,
    tracks: FxHashMap<(Activity, TrackKey), Track>,
}

impl<'a> EventWriter<'a> {
    pub fn new(roster: &'a Roster, archive: Archive) -> Self {
        let (definitions, odd_times) = (Definitions::new(), OddTimes::default());
        Self {
            roster,
            locations: Locations::new(archive),
            definitions,
            odd_times,
            recording: 0,
            tracks: FxHashMap::default(),
        }
    }

    pub fn write(&mut self, layer: &Layer, batch: &RecordBatch) -> Result<()> {
        let recording = self.roster.recording(batch)?;
        if recording != self.recording {
            self.close_locations()?;
            self.recording = recording;
        }
        let (starts, ends, keys) =
            (batch.integers("start")?, batch.integers("end")?, TrackKeys::of(batch, layer.keys)?);
        let texts =
            layer.subject_columns().iter().map(|name| batch.texts(name)).collect::<Result<Vec<_>, _>>()?;
        let (categories, graphs) = (batch.texts("category").ok(), Numbers::of(batch, "graph_exec_id").ok());
        let attributes = ATTRIBUTES.iter().enumerate().filter(|(_, name)| layer.attributes.contains(name));
        let attributes: Vec<_> =
            attributes.map(|(id, name)| Ok((id, Numbers::of(batch, name)?))).collect::<Result<_>>()?;
        for row in 0..batch.num_rows() {
            let Some(span) = self.odd_times.drawn_span(starts.value(row), ends.value(row)) else { continue };
            let (name, activity) = subject(&layer.subject, &texts, row);
            let category = match layer.category {
                Category::Fixed(category) => category,
                Category::OfRow => {
                    category_of(categories.as_ref().and_then(|all| all.get(row)).unwrap_or_default())
                }
            };
            let (region, category) =
                (self.definitions.region(name, activity.role()), self.definitions.string(category));
            let location = self.make_room(activity, keys.get(row), span, region)?;
            // Graph 0 stands for none.
            if graphs.as_ref().is_none_or(|graphs| graphs.get(row) != Some(0)) {
                for (id, value) in attributes.iter().filter_map(|(id, values)| Some((*id, values.get(row)?)))
                {
                    self.locations.add(location, Event::Number { attribute: id as u32, value })?;
                }
            }
            self.locations.add(location, Event::Enter { time: span.start, region, category })?;
        }
        Ok(())
    }

    /// Finds the location for a slice, and leaves all that has ended there before it starts.
    fn make_room(
        &mut self,
        activity: Activity,
        mut key: TrackKey,
        span: Span,
        region: RegionRef,
    ) -> io::Result<LocationRef> {
        if matches!(activity, Activity::Frees | Activity::OtherMemory) {
            key[2] = None;
        }
        let new_track = || Track { placer: Lanes::new(activity == Activity::Calls), lanes: Vec::new() };
        let track = self.tracks.entry((activity, key)).or_insert_with(new_track);
        let number = track.placer.place(span);
        while track.lanes.len() <= number {
            let [pid, tid, agent, queue] = key;
            let name = activity.location_name(tid, self.roster.agent(self.recording, agent), queue);
            let name =
                if track.lanes.is_empty() { name } else { format!("{name}, Lane {}", track.lanes.len() + 1) };
            let group =
                self.definitions.group(self.roster, ProcessKey { recording: self.recording, pid }, agent);
            let location = self.definitions.location(&name, activity.location_kind(), group);
            track.lanes.push(Lane { location, open: Vec::new() });
        }
        let lane = &mut track.lanes[number];
        lane.leave_until(span.start, &mut self.locations)?;
        lane.open.push((span.end, region));
        self.definitions.cover(span);
        self.definitions.locations[lane.location].events += 2;
        Ok(lane.location)
    }

    /// Ends a scan, or its part in one recording.
    pub fn close_locations(&mut self) -> io::Result<()> {
        for mut lane in self.tracks.drain().flat_map(|(_, track)| track.lanes) {
            lane.leave_until(i64::MAX, &mut self.locations)?;
        }
        self.locations.close_all()
    }

    /// Completes the archive, and returns its notices.
    pub fn finish(mut self) -> io::Result<Vec<String>> {
        // Readers refuse an archive without locations.
        if self.definitions.locations.is_empty() {
            let (process, calls) = (self.roster.first_process(0), Activity::Calls);
            let group = self.definitions.group(self.roster, process, None);
            let name = calls.location_name(process.pid, self.roster.agent(0, None), None);
            self.locations.archive.close_location(self.definitions.location(
                &name,
                calls.location_kind(),
                group,
            ))?;
        }
        self.locations.archive.finish(&self.definitions)?;
        Ok(self.odd_times.notices())
    }
}

impl Lane {
    fn leave_until(&mut self, time: i64, locations: &mut Locations) -> io::Result<()> {
        while let Some((end, region)) = self.open.pop_if(|(end, _)| *end <= time) {
            locations.add(self.location, Event::Leave { time: end, region })?;
        }
        Ok(())
    }
}

fn subject<'a>(subject: &Subject, texts: &'a [Texts], row: usize) -> (&'a str, Activity) {
    match *subject {
        Subject::Named(_, activity) => {
            let name = texts.iter().filter_map(|column| column.get(row)).find(|name| !name.is_empty());
            (name.unwrap_or(crate::timeline::UNNAMED), activity)
        }
        Subject::Fixed(name, activity) => (name, activity),
        Subject::Memory => memory_operation(texts[0].get(row), texts[1].get(row)),
    }
}
