//! Stores ROCTx marks and ranges.
//!
//! A range that is open at a commit is stored at once, flagged `"unclosed":true`, and corrected
//! when it ends. So it shows while the program runs, and survives whatever ends the program.

use rocpd_schema::ids::*;
use rocpd_schema::records::{self as rows, Record as _};
use rocpd_schema::{Error, Json};
use rocpd_spool::records::{Marker, MarkerKind, RangeEnd, Span};
use rustc_hash::FxHashMap;
use serde_json::json;

use super::store::{Store, Tally};

const CATEGORY: &str = "MARKER_CORE_RANGE_API";

/// A range that has no row yet.
struct Fresh {
    marker: Marker<'static>,
    message: String,
}

/// The open ranges, by stack id.
#[derive(Default)]
pub struct Ranges {
    fresh: FxHashMap<u64, Fresh>,
    /// The ids of the region and of its event.
    stored: FxHashMap<u64, (i64, i64)>,
}

impl Store {
    pub(super) fn reload_ranges(&mut self) -> Result<(), Error> {
        let sql = format!(
            r#"SELECT e.stack_id, r.id, e.id FROM {} r JOIN {} e ON e.id = r.event_id WHERE e.extdata LIKE '%"unclosed":true}}'"#,
            self.name(rows::Region::TABLE),
            self.name(rows::Event::TABLE),
        );
        let mut statement = self.writer.connection()?.prepare(&sql)?;
        let ranges =
            statement.query_map([], |row| Ok((row.get::<_, i64>(0)? as u64, (row.get(1)?, row.get(2)?))))?;
        self.ranges.stored = ranges.collect::<Result<_, _>>()?;
        Ok(())
    }

    pub(super) fn add_marker(&mut self, marker: &Marker<'_>) -> Result<(), Error> {
        let (timestamp, _) = self.times(Span { start: marker.time_ns, end: marker.time_ns });
        if marker.kind != MarkerKind::Mark {
            let Marker { kind, thread, stack_id, parent_stack_id, time_ns, message } = *marker;
            let marker = Marker { kind, thread, stack_id, parent_stack_id, time_ns, message: "" };
            self.ranges.fresh.insert(stack_id, Fresh { marker, message: message.into() });
            return Ok(());
        }
        let ((nid, pid), thread, category) =
            (self.owner()?, self.thread(marker.thread)?, self.writer.string(CATEGORY)?);
        let track_id = TrackId(thread.0);
        if self.known.tracks.insert(track_id.0) {
            let (pid, tid, name_id) = (Some(pid), Some(thread), Some(category));
            self.writer.insert(&rows::Track {
                id: track_id,
                nid,
                pid,
                tid,
                name_id,
                extdata: Json::default(),
            })?;
        }
        let extdata = json!({"message": marker.message}).to_string();
        let event_id = self.event(category, marker.stack_id, marker.parent_stack_id, Json(&extdata))?;
        self.tallies[Tally::Mark as usize] += 1;
        self.writer.insert(&rows::Sample {
            id: None,
            track_id,
            timestamp,
            event_id,
            extdata: Json::default(),
        })
    }

    pub(super) fn end_range(&mut self, end: &RangeEnd) -> Result<(), Error> {
        if let Some(range) = self.ranges.fresh.remove(&end.stack_id) {
            self.store_range(&range, Some(end.time_ns))?;
        } else if let Some((region, event)) = self.ranges.stored.remove(&end.stack_id) {
            self.set_end(region, end.time_ns)?;
            let events = self.name(rows::Event::TABLE);
            self.update(
                &format!("UPDATE {events} SET extdata = json_remove(extdata, '$.unclosed') WHERE id = ?"),
                [event],
            )?;
        }
        Ok(())
    }

    /// Gives the ids of the region and of its event.
    fn store_range(
        &mut self,
        Fresh { marker, message }: &Fresh,
        end: Option<u64>,
    ) -> Result<(i64, i64), Error> {
        let extdata = if end.is_some() {
            json!({"message": message})
        } else {
            json!({"message": message, "unclosed": true})
        };
        let (category, name) = (self.writer.string(CATEGORY)?, self.writer.string(message)?);
        let event =
            self.event(category, marker.stack_id, marker.parent_stack_id, Json(&extdata.to_string()))?;
        let span = Span { start: marker.time_ns, end: end.unwrap_or(self.last_ns) };
        Ok((self.add_region(marker.thread, name, span, event)?, event.unwrap_or_default().0))
    }

    fn set_end(&mut self, region: i64, end_ns: u64) -> Result<(), Error> {
        let (_, end) = self.times(Span { start: end_ns, end: end_ns });
        self.update(
            &format!(r#"UPDATE {} SET "end" = ? WHERE id = ?"#, self.name(rows::Region::TABLE)),
            [end.0, region],
        )
    }

    pub(super) fn store_open_ranges(&mut self) -> Result<(), Error> {
        let mut fresh: Vec<(u64, Fresh)> = self.ranges.fresh.drain().collect();
        fresh.sort_by_key(|(stack_id, _)| *stack_id);
        for (stack_id, range) in fresh {
            let ids = self.store_range(&range, None)?;
            self.ranges.stored.insert(stack_id, ids);
        }
        Ok(())
    }

    /// Lets the ranges that never ended last as long as the process.
    pub(super) fn extend_open_ranges(&mut self) -> Result<(), Error> {
        std::mem::take(&mut self.ranges.stored)
            .into_values()
            .try_for_each(|(region, _)| self.set_end(region, self.last_ns))
    }
}
