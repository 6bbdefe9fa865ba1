//! How far a prediction can be off, given what this trace leaves open.
//!
//! Where the trace allows other readings, the edits are replayed under those too. There are also
//! margins for shared time that may be more one kernel's than another's, and for noise. These causes
//! do not depend on each other, so on each side their widths add up as squares.

use serde::Serialize;

use crate::graph::Reason;
use crate::replay::{Edits, Guesses, Model};
use crate::sharing::{Assumption, Sharing};
use crate::{Analysis, PathKind, PathTotal};

/// A cause that moves a bound by less than one part in so many of the run is not worth words.
const LEAST_SHARE: i64 = 1000;

/// How much the speed of a GPU, and of a host, differed between runs of unchanged programs. One run cannot show it.
const GPU_DRIFT: f64 = 0.02;
const HOST_DRIFT: f64 = 0.2;

/// Something that widens the interval of a prediction.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Uncertainty {
    /// `competition`, `unlinked_waits`, `unknown_gaps` or `noise`.
    pub cause: &'static str,
    /// What is uncertain, in words.
    pub description: &'static str,
    /// How much shorter than predicted it could make the run.
    pub below_ns: i64,
    /// How much longer.
    pub above_ns: i64,
}

impl Analysis {
    /// What is uncertain about the `saving` of `model`, the widest first.
    /// `path` is the critical path of its replay, and `scatter_ns` what its steps differ by.
    pub(crate) fn uncertainties(
        &self,
        model: Model<'_>,
        saving: i64,
        path: &[PathTotal],
        scatter_ns: i64,
    ) -> Vec<Uncertainty> {
        let drift = |part: &PathTotal| {
            let is_host = matches!(part.kind, PathKind::Host | PathKind::Launch);
            part.duration_ns as f64 * if is_host { HOST_DRIFT } else { GPU_DRIFT }
        };
        let noise_ns = path.iter().map(drift).sum::<f64>().hypot(scatter_ns as f64) as i64;
        let noise = Uncertainty {
            cause: "noise",
            description: "steps and runs differ from each other, and more so on the host than on the GPU",
            below_ns: noise_ns,
            above_ns: noise_ns,
        };
        let mut all = vec![
            competition(model, saving),
            unlinked_waits(model, saving),
            unknown_gaps(self, saving),
            noise,
        ];
        all.retain(|it| it.below_ns.max(it.above_ns) > self.active_span().duration() / LEAST_SHARE);
        all.sort_by_key(|it| std::cmp::Reverse(it.below_ns.saturating_add(it.above_ns)));
        all
    }
}

/// The bounds around `predicted_ns`.
pub fn around(predicted_ns: i64, uncertainties: &[Uncertainty]) -> (i64, i64) {
    let width = |side: fn(&Uncertainty) -> i64| {
        uncertainties.iter().map(|it| side(it) as f64).fold(0.0, f64::hypot) as i64
    };
    ((predicted_ns - width(|it| it.below_ns)).max(0), predicted_ns.saturating_add(width(|it| it.above_ns)))
}

/// How much more than `saving` the edits save under another model, which may be negative.
fn further_saving(model: Model<'_>, saving: i64) -> i64 {
    let unedited = Model { edits: &Edits::default(), ..model }.elapsed();
    model.analysis.saving_between(unedited, model.elapsed()).saturating_sub(saving)
}

fn competition(model: Model<'_>, saving: i64) -> Uncertainty {
    let (analysis, records) = (model.analysis, model.analysis.records());
    let equal = Sharing::of(analysis, Assumption::EqualShares);
    let further =
        if equal.is_empty() { 0 } else { further_saving(Model { sharing: &equal, ..model }, saving) };
    // The model gives each of two kernels half of the time that they cost each other. It may all be one's.
    let mut margin = 0.0;
    model.sharing.for_each_overlap(analysis, |duration, running, load| {
        let factors = running.iter().map(|&(work, _)| model.edits.factor(records, work));
        let spread = factors.clone().fold(0.0, f64::max) - factors.fold(f64::MAX, f64::min);
        margin += duration as f64 * load.excess().min(1.0) * spread / 2.0;
    });
    Uncertainty {
        cause: "competition",
        description: "kernels compete for the GPU, and the trace does not show how they divide it",
        below_ns: further.max(0).saturating_add(margin as i64),
        above_ns: (margin as i64).saturating_sub(further.min(0)),
    }
}

fn unlinked_waits(model: Model<'_>, saving: i64) -> Uncertainty {
    let readings = [(Reason::Likely, Guesses::None), (Reason::Possible, Guesses::All)];
    let further = readings.map(|(reason, guesses)| match model.analysis.graph.has_edge(reason) {
        true => further_saving(Model { guesses, ..model }, saving),
        false => 0,
    });
    Uncertainty {
        cause: "unlinked_waits",
        description: "the trace does not link some waits or graph edges, and one that held nothing up may come to",
        below_ns: further.into_iter().fold(0, i64::max),
        above_ns: further.into_iter().fold(0, i64::min).saturating_neg(),
    }
}

/// Without calls, a gap may be the host's pace, which no kernel changes, and not the fixed delay that it is replayed as.
fn unknown_gaps(analysis: &Analysis, saving: i64) -> Uncertainty {
    let unknown_ns = || {
        let kinds = analysis.active().path_by_kind();
        kinds.into_iter().find(|&(kind, _)| kind == PathKind::Unknown).map_or(0, |(_, duration)| duration)
    };
    let unknown_ns = if analysis.program.traced_calls == 0 { unknown_ns() } else { 0 };
    let may_set_pace = unknown_ns > analysis.active_span().duration() / 100;
    Uncertainty {
        cause: "unknown_gaps",
        description: "without calls, the gaps between kernels may be a host that sets the pace",
        below_ns: saving.saturating_neg().clamp(0, unknown_ns),
        above_ns: if may_set_pace { saving.max(0) } else { 0 },
    }
}
