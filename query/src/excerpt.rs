//! Parts of recordings that no single time window describes, such as every decode step.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;

use rocpd_schema::Table;
use rocpd_schema::records::{Barrier, KernelDispatch, MemoryCopy, Record, Sample};

use crate::{Span, TimeWindow, Trace};

/// What is kept of one recording. `rocpd_analysis::Selection` makes these.
#[doc(hidden)]
#[derive(Clone, Default)]
pub struct Excerpt {
    /// When the host did what is kept: disjoint spans in order.
    pub host: Vec<Span>,
    /// When the GPU did, which may be much later.
    pub gpu: Vec<Span>,
    /// The start, end and id of each kernel, sorted.
    pub kernels: Vec<(i64, i64, i64)>,
    /// The same for copies.
    pub copies: Vec<(i64, i64, i64)>,
    /// Whether rows that lie only partly inside a span are kept too.
    pub overlapping: bool,
    /// What its maker knew of the whole recording, and could not tell from the excerpt.
    pub context: Option<Arc<dyn Any + Send + Sync>>,
    /// Whether the rows between its spans are kept as well.
    pub keeps_surroundings: bool,
}

/// What decides whether an excerpt keeps a row.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowKind {
    Kernel,
    Copy,
    /// It has the times of a kernel, as a counter's value does.
    OfKernel,
    OnGpu,
    OnHost,
}

impl RowKind {
    pub fn of(table: &Table) -> Self {
        match table {
            _ if table == KernelDispatch::TABLE => Self::Kernel,
            _ if table == MemoryCopy::TABLE => Self::Copy,
            _ if table == Barrier::TABLE || table == Sample::TABLE => Self::OnGpu,
            _ => Self::OnHost,
        }
    }
}

impl Excerpt {
    pub fn keeps(&self, kind: RowKind, start: i64, end: i64, id: i64) -> bool {
        let within = |spans: &[Span]| {
            let next = spans.get(spans.partition_point(|span| span.end < start));
            next.is_some_and(|&span| TimeWindow { span, overlapping: self.overlapping }.keeps(start, end))
        };
        match kind {
            _ if self.keeps_surroundings => true,
            RowKind::Kernel => self.kernels.binary_search(&(start, end, id)).is_ok(),
            RowKind::Copy => self.copies.binary_search(&(start, end, id)).is_ok(),
            RowKind::OfKernel if start < end => {
                self.kernels.binary_search_by_key(&(start, end), |&(start, end, _)| (start, end)).is_ok()
            }
            RowKind::OfKernel => within(&self.gpu),
            RowKind::OnGpu => within(&self.gpu) || within(&self.host),
            RowKind::OnHost => within(&self.host),
        }
    }

    fn hull(&self) -> Option<Span> {
        let work = self.kernels.iter().chain(&self.copies).map(|&(start, end, _)| Span { start, end });
        work.chain(self.host.iter().chain(&self.gpu).copied()).reduce(Span::hull)
    }
}

/// By guid.
pub(crate) type Excerpts = HashMap<String, Arc<Excerpt>>;

impl Trace {
    /// The same recordings, with only the rows of their excerpts, which are given by guid. Its window covers them all.
    #[doc(hidden)]
    pub fn with_excerpts(
        &self,
        excerpts: impl IntoIterator<Item = (String, Excerpt)>,
        notice: String,
    ) -> Trace {
        let excerpts: Excerpts = excerpts.into_iter().map(|(guid, it)| (guid, Arc::new(it))).collect();
        let hull = excerpts.values().filter_map(|excerpt| excerpt.hull()).reduce(Span::hull);
        let narrowed = |hull: Span| match self.window {
            Some(window) if !window.overlapping => {
                let span =
                    Span { start: hull.start.max(window.span.start), end: hull.end.min(window.span.end) };
                TimeWindow { span, ..window }
            }
            _ => TimeWindow { span: hull, overlapping: excerpts.values().any(|excerpt| excerpt.overlapping) },
        };
        Trace {
            window: hull.map(narrowed).or(self.window),
            excerpts: Some(Arc::new(excerpts)),
            derived: Vec::new(),
            notices: self.notices.iter().cloned().chain([notice]).collect(),
            ..self.clone()
        }
    }

    /// What is kept of the recording with this guid, if more than a window decides that.
    #[doc(hidden)]
    pub fn excerpt(&self, guid: &str) -> Option<&Arc<Excerpt>> {
        self.excerpts.as_ref()?.get(guid)
    }
}
