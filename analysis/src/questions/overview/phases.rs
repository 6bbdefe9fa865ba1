//! The findings about each phase of a run.

use rocpd_query::Span;

use crate::questions::steps::Loop;
use crate::time::{length, total};
use crate::{Analysis, Breakdown};

impl Analysis {
    /// The time that advice on the whole run is about: its steps, without what happens only once.
    /// Warm-up is left out only if it costs over a tenth of the rest, so that stakes mostly cover all steps.
    pub(crate) fn advice_scope(&self, found: Option<&Loop>) -> Breakdown {
        let Some(found) = found else { return self.active() };
        let (steady, usual) = (found.spans(|step| found.is_steady(step)), found.median_period(|_| true));
        let warm_up = found.steps.iter().filter(|step| !found.is_steady(step));
        let excess = total(warm_up.map(|step| step.tile().duration() - usual.unwrap_or(0)));
        let spans =
            if !steady.is_empty() && excess > length(&steady) / 10 { steady } else { found.spans(|_| true) };
        let active = self.active_span();
        let clip = |span: Span| Span { start: span.start.max(active.start), end: span.end.min(active.end) };
        let spans: Vec<Span> = spans.into_iter().map(clip).filter(|span| span.start < span.end).collect();
        if spans.is_empty() { self.active() } else { self.breakdown_over(&spans) }
    }
}
