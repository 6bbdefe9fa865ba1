//! Advice on streams that wait for each other although the program never asked them to.

use super::{Advice, AdviceKind, Scope, Tally};
use crate::graph::{Instant, Reason};
use crate::ids::*;

pub(super) fn shared_queues(scope: &Scope<'_>) -> Option<Advice> {
    let subject = most_entangled(scope, Reason::SharedQueue)?;
    Some(Advice {
        kind: AdviceKind::SharedQueue,
        at_stake_ns: scope.stake(AdviceKind::SharedQueue)?,
        finding: format!(
            "Independent streams hold each other up in a hardware queue that they share ({subject})."
        ),
        action: "Raise GPU_MAX_HW_QUEUES, or use fewer streams.".into(),
        subject,
    })
}

pub(super) fn null_stream(scope: &Scope<'_>) -> Option<Advice> {
    let subject = most_entangled(scope, Reason::NullStream)?;
    Some(Advice {
        kind: AdviceKind::NullStream,
        at_stake_ns: scope.stake(AdviceKind::NullStream)?,
        finding: format!("The null stream and the other streams wait for each other ({subject})."),
        action: "Move its work to a stream, or create streams with hipStreamNonBlocking.".into(),
        subject,
    })
}

/// The two streams between which edges with this reason bind most often, in words; `None` if none binds.
fn most_entangled(scope: &Scope<'_>, reason: Reason) -> Option<String> {
    let (program, graph, records) =
        (&scope.analysis.program, &scope.analysis.graph, scope.analysis.records());
    if !graph.has_edge(reason) {
        return None;
    }
    let stream = |node| {
        program.stream_id(match graph.instant(node) {
            Instant::WorkStart(work) | Instant::WorkEnd(work) => Some(records.work[work].stream),
            Instant::Barrier(barrier) => Some(records.barriers[barrier].stream),
            Instant::Record(call) | Instant::Wait(call) => records.calls[call].stream,
            _ => None,
        })
    };
    let mut pairs = Tally::default();
    for node in NodeId::all(graph.len()) {
        if let Some(edge) =
            graph.edges(node).first().filter(|it| it.reason == reason && scope.holds(graph.time(node)))
        {
            let (one, other) = (stream(edge.from), stream(node));
            pairs.add((one.min(other), one.max(other)), 1);
        }
    }
    Some(match pairs.top()? {
        (Some(one), Some(other)) => format!("streams {one} and {other}"),
        (_, Some(known)) => format!("stream {known} and another"),
        _ => "streams without an id".to_owned(),
    })
}
