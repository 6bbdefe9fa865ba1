//! What a rank spent its own time on, by name, so that it can be compared with its peers.

use rocpd_query::Span;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::ids::*;
use crate::model::records::Work;
use crate::model::vocabulary::Purpose;
use crate::questions::ranks::cover::Cover;
use crate::questions::steps::Families;
use crate::time::{add, reaching, shared};
use crate::{Analysis, PathKind};

/// Of a program with more names, those with the least time are left out.
const MOST_NAMES: usize = 256;

/// Each list is sorted by name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Usage {
    /// Its kernels and copies, without the collectives.
    pub kernels: Vec<Tally>,
    /// The time of its own critical path that was the host's.
    pub host_ns: i64,
    /// The parts of that which lie in each marker range, and in each call.
    pub ranges: Vec<Tally>,
    pub calls: Vec<Tally>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tally {
    pub name: String,
    pub count: u64,
    pub duration_ns: i64,
}

impl Tally {
    pub fn find<'a>(sorted: &'a [Self], name: &str) -> Option<&'a Self> {
        sorted.binary_search_by(|tally| tally.name.as_str().cmp(name)).ok().map(|place| &sorted[place])
    }
}

impl Analysis {
    pub(super) fn usage_within(&self, work: &[&Work], window: Span) -> Usage {
        let records = self.records();
        let own = work.iter().filter(|work| records.purpose(work) != Purpose::Collective);
        let kernels = own.filter(|work| (window.start..window.end).contains(&work.start));
        let on_host = reaching(self.path(), window, |segment| segment.span).iter().filter(|segment| {
            matches!(segment.activity.kind(records), PathKind::Host | PathKind::Launch | PathKind::Unknown)
        });
        let host = Cover::of(on_host.clone().map(|segment| segment.span));
        let ranges = records.ranges.iter().filter(|range| shared(range.span, window) > 0).map(|range| {
            let span =
                Span { start: range.span.start.max(window.start), end: range.span.end.min(window.end) };
            (range.name, host.within(span))
        });
        let calls =
            on_host.filter_map(|it| Some((records.api(it.activity.call()?).name, shared(it.span, window))));
        let (families, stored) = (Families::for_listing(records), |name| &*records.names[name]);
        Usage {
            kernels: self.tallies(kernels.map(|work| (work.name, work.span().duration())), stored),
            host_ns: host.within(window),
            ranges: self.tallies(ranges, |name| families.label(name)),
            calls: self.tallies(calls, stored),
        }
    }

    fn tallies<'a>(
        &self,
        times: impl Iterator<Item = (NameId, i64)>,
        key: impl Fn(NameId) -> &'a str,
    ) -> Vec<Tally> {
        let names = &self.records().names;
        let mut by_name = vec![(0, 0); names.len()];
        for (name, duration) in times {
            by_name[name].0 += 1;
            add(&mut by_name[name].1, duration);
        }
        let mut by_key = FxHashMap::<&str, (u64, i64)>::default();
        for (name, (count, duration)) in NameId::all(names.len()).zip(by_name).filter(|(_, sum)| sum.1 > 0) {
            let sum = by_key.entry(key(name)).or_default();
            *sum = (sum.0 + count, sum.1.saturating_add(duration));
        }
        let mut sums: Vec<_> = by_key.into_iter().collect();
        sums.sort_by_key(|&(name, (_, duration))| (-duration, name));
        sums.truncate(MOST_NAMES);
        sums.sort_unstable();
        let tally =
            |(name, (count, duration_ns)): (&str, _)| Tally { name: name.to_owned(), count, duration_ns };
        sums.into_iter().map(tally).collect()
    }
}
