//! Says where in the program a finding comes from, and what is wrong there.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Advice, AdviceKind, Scope, Tally};
use crate::ids::*;
use crate::model::vocabulary::action_on_sync_in;
use crate::questions::path::Activity;
use crate::time::{add, reaching, shared, total};

/// The function of a call, and where it was made.
pub(super) type CallSite = (NameId, Option<SiteId>);

/// So many of a kernel's dispatches tell where it is launched.
const SAMPLED_DISPATCHES: usize = 256;

/// A function that costs time, and where most of that comes from.
pub(super) struct Culprit {
    pub function: NameId,
    /// Such as ` in aten::item at train.py:31`. It is empty if the trace does not tell.
    pub place: String,
    /// What to do about a synchronisation in that operator, if it is a well-known one.
    pub remedy: Option<&'static str>,
}

impl Scope<'_> {
    pub(super) fn call_site(&self, call: CallId) -> CallSite {
        (self.analysis.records().api(call).name, self.analysis.site_of_call(call))
    }

    pub(super) fn culprit(&self, times: &Tally<CallSite>) -> Option<Culprit> {
        let mut functions = Tally::default();
        times.0.iter().for_each(|(&(function, _), &time)| functions.add(function, time));
        let function = functions.top()?;
        let of_function = times.largest_first().into_iter().filter(|((own, _), _)| *own == function);
        let (site, _) = self.main_site(of_function.map(|((_, site), time)| (site, time)))?;
        let place = self.analysis.describe_site(site).map(|words| format!(" in {words}")).unwrap_or_default();
        Some(Culprit {
            function,
            place,
            remedy: self.analysis.called_operator_of(site).and_then(action_on_sync_in),
        })
    }

    /// Takes the sites that read alike as one, and gives one of those with the most time, and that time.
    fn main_site(&self, times: impl Iterator<Item = (Option<SiteId>, i64)>) -> Option<(Option<SiteId>, i64)> {
        let mut sums = BTreeMap::new();
        for (site, time) in times {
            add(&mut sums.entry(self.analysis.describe_site(site)).or_insert((site, 0)).1, time);
        }
        sums.into_values().max_by_key(|&(_, time)| time)
    }

    /// Where most of the program's own code on the critical path runs, and the percentage of it that does.
    pub(super) fn place_of_own_code(&self) -> Option<(&str, i64)> {
        let mut places = Tally::default();
        for &span in &self.breakdown.spans {
            for segment in reaching(self.analysis.path(), span, |it| it.span) {
                if let Activity::Code(thread) = segment.activity {
                    let place = thread.and_then(|thread| self.analysis.main_place(thread, segment.span));
                    places.add(place, shared(segment.span, span));
                }
            }
        }
        let (place, time) = places.largest_first().into_iter().next()?;
        let percent = (100.0 * time as f64 / places.total().max(1) as f64).round() as i64;
        Some((&self.analysis.records().sites.texts[place?], percent))
    }

    /// `advice` on a kernel, with where it is launched and with what its launch suggests.
    pub(super) fn with_causes_of_kernel(&self, name: NameId, mut advice: Advice) -> Advice {
        let (analysis, work) = (self.analysis, &self.analysis.records().work);
        let dispatches =
            || WorkId::all(work.len()).filter(|&id| work[id].name == name && self.holds(work[id].end));
        // An odd stride does not keep to one of two alternating launches.
        let stride = (dispatches().count() / SAMPLED_DISPATCHES) | 1;
        let mut sample: Vec<WorkId> = dispatches().step_by(stride).collect();
        let time = |&id: &WorkId| work[id].span().duration();

        let sites =
            sample.iter().map(|id| (work[*id].call.and_then(|call| analysis.site_of_call(call)), time(id)));
        let main = self.main_site(sites).filter(|&(_, own)| own > total(sample.iter().map(time)) / 2);
        // The range alone is mostly the step, which says nothing.
        let is_telling =
            |site: &Option<SiteId>| analysis.operator_of(*site).or(analysis.file_of(*site)).is_some();
        if let Some(words) =
            main.map(|(site, _)| site).filter(is_telling).and_then(|site| analysis.describe_site(site))
        {
            advice.action += &format!(" It is launched by {words}.");
        }

        sample.sort_by_key(|id| Reverse(time(id)));
        // The kernels were read once already, so this can only fail if the command is being cancelled.
        if let Some(remark) = sample.get(sample.len() / 4).and_then(|&long| analysis.remark_on(long).ok()?) {
            advice.finding = format!("{}; {}.", advice.finding.trim_end_matches('.'), remark.finding);
            advice.action += &format!(" {}", remark.action);
        }
        advice
    }
}

pub(super) fn leak(scope: &Scope<'_>) -> Option<Advice> {
    // `analyze memory` reports allocations that cannot be read. They need not cost the rest of the advice.
    let leak = scope.analysis.leak().ok()??;
    let place = scope.analysis.describe_site(leak.site);
    let origin = place.as_ref().map(|words| format!(" The blocks that pile up are allocated in {words}."));
    Some(Advice {
        kind: AdviceKind::Leak,
        at_stake_ns: 0,
        finding: format!(
            "Memory on {} grows by {} a step, to {} after {} steps.",
            leak.device,
            in_binary_units(leak.bytes_per_step),
            in_binary_units(leak.final_bytes),
            leak.steps
        ),
        action: format!(
            "Unless a cache is meant to grow, free what each step keeps; see rocpd analyze memory.{}",
            origin.unwrap_or_default()
        ),
        subject: place.unwrap_or(leak.device),
    })
}

fn in_binary_units(bytes: i64) -> String {
    let power = (bytes.max(1).ilog2() / 10).min(3);
    let size = bytes as f64 / f64::from(1 << (10 * power));
    format!(
        "{size:.*} {}",
        usize::from(power > 0 && size < 100.0 && size.fract() > 0.0),
        ["B", "KiB", "MiB", "GiB"][power as usize]
    )
}
