//! Puts into words the rows whose times cannot be true.

use rocpd_query::ShortNames;

use super::{Finding, counted, is_unbearable};
use crate::model::records::{Contradiction, Records, Suspect};

/// Each with its kind, and what such a row does.
const CONTRADICTIONS: [(Contradiction, &str, &str); 4] = [
    (Contradiction::OverlapsQueue, "overlaps_queue", "lasting over other kernels of the same queue"),
    (Contradiction::StartsBeforeLaunch, "starts_before_launch", "starting before the launch"),
    (
        Contradiction::EndsAfterSynchronisation,
        "ends_after_synchronisation",
        "ending after the synchronisation that waited for the GPU",
    ),
    (Contradiction::OutsideProcess, "outside_process", "running outside the life of the process"),
];

pub fn is_contradiction(kind: &str) -> bool {
    CONTRADICTIONS.iter().any(|&(_, known, _)| known == kind)
}

pub fn findings(records: &Records) -> Vec<Finding> {
    let suspects = &records.suspects;
    let is_severe = is_unbearable(suspects.untimed + suspects.rows.len() as u64, records);
    let work = |count| counted(count, "kernel or copy is", "kernels or copies are");
    let mut findings = Vec::new();
    if suspects.untimed > 0 {
        let message = format!("{} left out, for times that are zero or reversed", work(suspects.untimed));
        findings.push(Finding { kind: "untimed", count: suspects.untimed, message, is_severe });
    }
    for (why, kind, deed) in CONTRADICTIONS {
        let rows = || suspects.rows.iter().filter(|suspect| suspect.why == why);
        let Some(longest) = rows().max_by_key(|suspect| suspect.span.duration()) else { continue };
        let count = rows().count() as u64;
        let message = format!(
            "{} left out, for {deed}: {}{}",
            counted(count, "suspect row is", "suspect rows are"),
            if count > 1 { "the longest is " } else { "" },
            describe(longest, records)
        );
        findings.push(Finding { kind, count, message, is_severe });
    }
    if let Some(&most) = suspects.skews_ns.iter().max() {
        let count = suspects.skews_ns.len() as u64;
        let message = format!(
            "{} stored as starting before the launch, by up to {}: the GPU's clock is off against the \
             host's, so durations hold but delays between the two do not",
            work(count),
            milliseconds(most)
        );
        findings.push(Finding { kind: "clock_skew", count, message, is_severe: false });
    }
    findings
}

fn describe(suspect: &Suspect, records: &Records) -> String {
    let dispatch = suspect.work.as_ref().and_then(|work| work.dispatch_id());
    format!(
        "{} ({}{} from {} ns)",
        ShortNames::family(&records.names[suspect.name]),
        dispatch.map_or(String::new(), |id| format!("dispatch {id}, ")),
        milliseconds(suspect.span.duration()),
        suspect.span.start
    )
}

fn milliseconds(time_ns: i64) -> String {
    format!("{:.3} ms", time_ns as f64 / 1e6)
}
