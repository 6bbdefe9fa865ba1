//! Replays the job's outline with one rank made faster. It needs no rank's graph.

use crate::questions::ranks::joined::Joined;
use crate::questions::ranks::profile::{Lead, Leads};

/// The shares of a rank's kernel time and host time that go away.
#[derive(Clone, Copy)]
pub struct Mending {
    pub kernels: f32,
    pub host: f32,
}

impl Joined {
    /// How much shorter the job is if `mended` is.
    pub(super) fn saving(&self, mended: usize, mending: Mending) -> i64 {
        let (roster, count) = (&self.roster, self.roster.parts.len() as u32);
        let mut order: Vec<(i64, u32)> = (0..count).map(|part| (self.span(part).start, part)).collect();
        // For each part, the latest start among it and those of its collective that started before it.
        let mut arrivals: Vec<i64> = order.iter().map(|&(start, _)| start).collect();
        let mut latest = vec![i64::MIN; self.collectives.len()];
        order.sort_unstable();
        let shift = |arrivals: &[i64], leads: &Leads, is_mended: bool| {
            let of_lead = |lead: &Lead| {
                let awaited = lead.part().map(|part| self.awaited(part as u32));
                let inherited =
                    awaited.map_or(0, |part| arrivals[part as usize].saturating_sub(self.span(part).start));
                let gain = if is_mended {
                    mending.kernels * lead.kernel_ns + mending.host * lead.host_ns
                } else {
                    0.0
                };
                inherited.saturating_sub((lead.slack_ns + gain) as i64)
            };
            leads.0.iter().map(of_lead).max().unwrap_or(0)
        };
        for (start, part) in order {
            let mut start = start.saturating_add(shift(
                &arrivals,
                &roster.part(part).leads,
                roster.member(part) == mended,
            ));
            if let Some(id) = self.collectives.of(part) {
                latest[id] = latest[id].max(start);
                start = latest[id];
            }
            arrivals[part as usize] = start;
        }
        let measured = |recording: usize| self.recording_span(recording).end;
        let replayed = |recording: usize| {
            let is_mended = recording == roster.members[mended].recording;
            measured(recording).saturating_add(shift(
                &arrivals,
                &roster.recordings[recording].last_leads,
                is_mended,
            ))
        };
        self.elapsed_ns(measured).saturating_sub(self.elapsed_ns(replayed)).max(0)
    }
}
