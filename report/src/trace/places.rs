//! Finds the place on a timeline that a finding or a row is about.
//!
//! Of many candidates it takes one that the page holds exactly, so that there is something to see.

use rocpd_analysis::{Advice, AdviceKind, WaitTotal};
use rocpd_query::Span;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::Context;
use super::activity::{Activity, Item, ItemId, Name, TrackKind, Wait};
use super::timeline::Exact;

/// Times count from the trace's start.
#[derive(Clone, Copy, Serialize)]
pub struct Place {
    start: i64,
    end: i64,
    /// The track of the item that it is, if it is one.
    track: Option<usize>,
}

impl Place {
    pub fn of(span: Span, context: Context<'_>) -> Self {
        let [start, end] = context.times(span);
        Self { start, end, track: None }
    }
}

pub struct Places<'a> {
    activity: &'a Activity,
    exact: &'a Exact,
    context: Context<'a>,
    /// The dispatches of each kernel.
    pub kernels: FxHashMap<&'a str, Vec<ItemId>>,
}

impl<'a> Places<'a> {
    pub fn new(activity: &'a Activity, exact: &'a Exact, context: Context<'a>) -> Self {
        let mut by_number = FxHashMap::<u32, Vec<ItemId>>::default();
        for (id, item) in activity.items(|kind| kind == TrackKind::Queue) {
            by_number.entry(item.name).or_default().push(id);
        }
        let text = |(number, ids)| (&*activity.names.get(number).text, ids);
        Self { activity, exact, context, kernels: by_number.into_iter().map(text).collect() }
    }

    pub fn of_span(&self, span: Span) -> Place {
        Place::of(span, self.context)
    }

    /// The dispatch of a kernel whose duration is nearest to `duration_ns`.
    pub fn of_kernel(&self, name: &str, duration_ns: i64) -> Option<Place> {
        let distance = |id: &&ItemId| {
            let span = self.activity.item(**id).span;
            (!self.exact.covers(span), span.duration().abs_diff(duration_ns))
        };
        Some(self.of_item(*self.kernels.get(name)?.iter().min_by_key(distance)?))
    }

    /// The longest instance of what `advice` is about in `scope`, whose spans are in order.
    pub fn of_advice(&self, advice: &Advice, scope: &[Span]) -> Option<Place> {
        let named =
            |tracks: fn(TrackKind) -> bool| self.longest(tracks, scope, |it| it.text == advice.subject);
        let gap = |cause: &str| self.longest(|it| it == TrackKind::Idle, scope, |it| it.kind == cause);
        let on_path = |it| it == TrackKind::Path;
        match advice.kind {
            AdviceKind::Kernel | AdviceKind::ExposedCopy | AdviceKind::ExposedCollective => {
                named(TrackKind::is_work).or_else(|| named(on_path))
            }
            AdviceKind::Synchronisation | AdviceKind::BlockingCopy => named(|it| it == TrackKind::Calls),
            AdviceKind::HostBound => named(on_path).or_else(|| gap("host")),
            AdviceKind::Tracer => named(on_path),
            _ => None,
        }
    }

    /// The longest stretch of one kind on the critical path, or the longest gap with one cause.
    pub fn of_kind(&self, track: TrackKind, kind: &str, scope: &[Span]) -> Option<Place> {
        self.longest(|it| it == track, scope, |name| name.kind == kind)
    }

    /// The waiter that stalled longest, of those that `total` sums up.
    pub fn of_waits(&self, total: &WaitTotal) -> Option<Place> {
        let Activity { waits, .. } = self.activity;
        let is_one = |wait: &&Wait| {
            self.activity.text(wait.waiter) == total.waiter
                && self.activity.text(wait.producer) == total.producer
        };
        let merit = |wait: &&Wait| (self.exact.covers(self.activity.item(wait.waiter).span), wait.stall_ns);
        Some(self.of_item(waits.iter().filter(is_one).max_by_key(merit)?.waiter))
    }

    /// For each operator, the longest kernel or copy that it launched itself, and how good a place that is.
    pub fn of_operators(&self) -> FxHashMap<i64, (impl Ord + Copy + use<>, Place)> {
        let mut best = FxHashMap::default();
        for (id, item) in self.activity.items(TrackKind::is_work) {
            let Some(operator) = item.operator else { continue };
            let candidate = (self.merit(item), self.of_item(id));
            let known = best.entry(i64::from(operator)).or_insert(candidate);
            if candidate.0 > known.0 {
                *known = candidate;
            }
        }
        best
    }

    fn longest(
        &self,
        tracks: impl Fn(TrackKind) -> bool,
        scope: &[Span],
        is_wanted: impl Fn(&Name) -> bool,
    ) -> Option<Place> {
        let is_inside = |span: Span| {
            let middle = span.start.midpoint(span.end);
            scope.get(scope.partition_point(|it| it.end < middle)).is_some_and(|it| it.start <= middle)
        };
        let wanted =
            self.activity.items(tracks).filter(|(_, it)| is_wanted(self.activity.names.get(it.name)));
        Some(self.of_item(wanted.max_by_key(|(_, item)| (is_inside(item.span), self.merit(item)))?.0))
    }

    fn merit(&self, item: &Item) -> (bool, bool, i64) {
        (self.exact.touches(item.span), item.is_critical, item.span.duration())
    }

    fn of_item(&self, id: ItemId) -> Place {
        Place { track: Some(id.track), ..self.of_span(self.activity.item(id).span) }
    }
}
