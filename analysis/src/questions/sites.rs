//! Where each kernel and copy was launched, and the table `launch_sites`.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::ids::*;
use crate::model::records::Work;
use crate::tables::{Column, Row, Rows};
use crate::{Analysis, Result};

/// The texts of so many stacks are kept for the rows to come.
const CACHED_STACKS: usize = 4096;

impl Analysis {
    /// Where a thread was. A worker that is in nothing of its own is where the thread that waits for it is.
    pub(crate) fn site_at(&self, thread: ThreadId, time: i64) -> Option<SiteId> {
        self.records().sites.at(thread, time).or_else(|| self.site_of_waiter(thread, time))
    }

    pub(crate) fn site_of_waiter(&self, worker: ThreadId, time: i64) -> Option<SiteId> {
        let handoffs = &self.graph.handoffs;
        let next = handoffs.get(handoffs.partition_point(|it| it.pause.end <= time));
        self.records().sites.at(next.filter(|it| it.worker == worker && it.pause.start <= time)?.waiter, time)
    }

    pub(crate) fn site_of_call(&self, call: CallId) -> Option<SiteId> {
        let call = &self.records().calls[call];
        let recorded = self.records().sites.recorded.get(&{ call.correlation }).copied();
        // Old traces have whole microseconds, so a call's first instant can belong to the operator before.
        recorded.or_else(|| self.site_at(call.thread, call.start.midpoint(call.end)))
    }

    /// For each kernel and copy, where it was launched. When it ran says nothing about that.
    pub(crate) fn sites_of_work(&self) -> Vec<Option<SiteId>> {
        let records = self.records();
        // When calls are not traced, a dispatch can have the id of the range that was open.
        let ranges =
            records.ranges.iter().filter(|range| self.program.traced_calls == 0 && range.correlation != 0);
        let ranges: FxHashMap<i64, _> = ranges.map(|range| (range.correlation, range)).collect();
        let site = |work: &Work| match (work.call, records.sites.recorded.get(&work.correlation)) {
            (_, Some(&recorded)) => Some(recorded),
            (Some(call), _) => self.site_of_call(call),
            _ => ranges.get(&work.correlation).and_then(|range| self.site_at(range.thread, range.span.start)),
        };
        records.work.iter().map(site).collect()
    }

    pub(crate) fn range_of(&self, site: Option<SiteId>) -> Option<&str> {
        let sites = &self.records().sites;
        Some(sites.name(sites.innermost(site?).range?))
    }

    pub(crate) fn range_family_of(&self, site: Option<SiteId>) -> Option<&str> {
        let sites = &self.records().sites;
        Some(&sites.texts[sites.frames[sites.innermost(site?).range?].family])
    }

    pub(crate) fn operator_of(&self, site: Option<SiteId>) -> Option<&str> {
        let sites = &self.records().sites;
        Some(sites.name(sites.innermost(site?).operator?))
    }

    /// The operator that the program called, rather than those that it is made of.
    pub(crate) fn called_operator_of(&self, site: Option<SiteId>) -> Option<&str> {
        let sites = &self.records().sites;
        Some(&sites.texts[sites.innermost(site?).called_operator?])
    }

    pub(crate) fn shapes_of(&self, site: Option<SiteId>) -> Option<&str> {
        let sites = &self.records().sites;
        Some(&sites.texts[sites.frames[sites.innermost(site?).operator?].shapes?])
    }

    pub(crate) fn file_of(&self, site: Option<SiteId>) -> Option<&str> {
        let sites = &self.records().sites;
        Some(&sites.texts[sites.source(site?)?.file?])
    }

    pub(crate) fn line_of(&self, site: Option<SiteId>) -> Option<i64> {
        Some(self.records().sites.source(site?)?.line?.into())
    }
}

pub struct LaunchSite {
    work: WorkId,
    site: Option<SiteId>,
    stack: Option<Arc<str>>,
}

impl Row for LaunchSite {
    const TABLE: &'static str = "launch_sites";
    const DESCRIPTION: &'static str =
        "a kernel or a copy, with the range, operator and line that launched it";
    const COLUMNS: &'static [Column<Analysis, Self>] = &[
        Column::text("guid", |a, _| Some(a.guid())),
        Column::text("kind", |a, row| a.kind_of(Some(row.work))),
        Column::integer("id", |a, row| Some(a.records().work[row.work].row)),
        Column::integer("dispatch_id", |a, row| a.records().work[row.work].dispatch_id()),
        Column::text("name", |a, row| Some(a.records().work_name(row.work))),
        Column::integer("duration", |a, row| Some(a.records().work[row.work].span().duration())),
        Column::text("range", |a, row| a.range_of(row.site)),
        Column::text("operator", |a, row| a.operator_of(row.site)),
        Column::text("shapes", |a, row| a.shapes_of(row.site)),
        Column::text("forward_operator", |a, row| a.operator_of(a.records().sites.tree[row.site?].forward)),
        Column::text("file", |a, row| a.file_of(row.site)),
        Column::integer("line", |a, row| a.line_of(row.site)),
        Column::text("stack", |_, row| row.stack.as_deref()),
    ];

    fn all(analysis: &Arc<Analysis>) -> Result<Rows<Self>> {
        let (sites, analysis) = (analysis.sites_of_work(), Arc::clone(analysis));
        let mut stacks: FxHashMap<SiteId, Arc<str>> = FxHashMap::default();
        Ok(Box::new(sites.into_iter().enumerate().map(move |(place, site)| {
            if stacks.len() > CACHED_STACKS {
                stacks.clear();
            }
            let text = |site| {
                stacks.entry(site).or_insert_with(|| analysis.records().sites.stack(site).into()).clone()
            };
            Self { work: WorkId::at(place), site, stack: site.map(text) }
        })))
    }
}
