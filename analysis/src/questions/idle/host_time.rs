//! What a thread was busy with while the GPU waited for it.

use rocpd_query::Span;
use rustc_hash::FxHashMap;

use crate::Analysis;
use crate::graph::{Instant, Reason};
use crate::ids::*;
use crate::questions::path::Activity;
use crate::time::{add, shared};

/// A walk along a thread gives way to the [`CallIndex`] after so many nodes. With thousands of queues,
/// every gap of each would otherwise walk through the launches of all the others.
const LONGEST_WALK: usize = 64;

/// The calls of each thread, arranged so that their time in a span takes no walk.
pub struct CallIndex(Vec<ThreadCalls>);

#[derive(Clone, Default)]
struct ThreadCalls {
    /// For each function, its calls in order, each with the time of those up to and including it.
    functions: FxHashMap<ApiId, Vec<(CallId, i64)>>,
    /// The calls that waited for the GPU.
    blocked: Vec<CallId>,
}

/// The time in each function, with its latest call.
#[derive(Default)]
struct Tally {
    functions: Vec<(i64, CallId)>,
    code_ns: i64,
    thread: Option<ThreadId>,
    blocked_in: Option<CallId>,
}

impl Analysis {
    /// What a thread spent most of `span` on, up to `node`; and the last call in which it waited for the GPU.
    pub(super) fn host_activity(&self, mut node: NodeId, span: Span) -> (Activity, Option<CallId>) {
        let (graph, mut tally) = (&self.graph, Tally::default());
        for walked in 0.. {
            let edges = graph.edges(node);
            let on_host = edges
                .iter()
                .find(|edge| matches!(edge.reason, Reason::Call | Reason::Code | Reason::Handoff));
            let (true, Some(edge)) = (graph.time(node) > span.start, on_host) else { break };
            let duration = shared(Span { start: graph.time(edge.from), end: graph.time(node) }, span);
            match graph.instant(node) {
                Instant::CallEnd(call) | Instant::CallProgress(call) => {
                    self.count_call(&mut tally, call, duration);
                    tally.blocked_in =
                        tally.blocked_in.or(Some(call).filter(|_| edges[0].reason == Reason::Wake));
                }
                Instant::CallStart(call) => {
                    let thread = self.records().calls[call].thread;
                    tally.thread = tally.thread.or(Some(thread));
                    if walked >= LONGEST_WALK {
                        self.count_by_index(
                            &mut tally,
                            thread,
                            Span { end: graph.time(node).min(span.end), ..span },
                        );
                        break;
                    }
                    add(&mut tally.code_ns, duration);
                }
                _ => break,
            }
            node = edge.from;
        }
        let longest = tally.functions.into_iter().max().filter(|&(sum, _)| sum > tally.code_ns);
        (longest.map_or(Activity::Code(tally.thread), |(_, call)| Activity::Call(call)), tally.blocked_in)
    }

    fn count_call(&self, tally: &mut Tally, call: CallId, duration: i64) {
        let calls = &self.records().calls;
        match tally.functions.iter_mut().find(|(_, known)| calls[*known].api == calls[call].api) {
            Some((sum, _)) => add(sum, duration),
            None => tally.functions.push((duration, call)),
        }
    }

    fn count_by_index(&self, tally: &mut Tally, thread: ThreadId, span: Span) {
        let (calls, index) =
            (&self.records().calls, &self.call_index.get_or_init(|| CallIndex::of(self)).0[thread]);
        let mut code_ns = span.duration();
        for list in index.functions.values() {
            let first = list.partition_point(|&(call, _)| calls[call].end <= span.start);
            let inside =
                &list[first..list.partition_point(|&(call, _)| calls[call].start < span.end).max(first)];
            if let (Some(&(earliest, until_earliest)), Some(&(latest, until_latest))) =
                (inside.first(), inside.last())
            {
                let of_earliest =
                    shared(Span { start: calls[earliest].start, end: calls[earliest].end }, span);
                let duration = (until_latest - until_earliest).saturating_add(of_earliest);
                self.count_call(tally, latest, duration);
                code_ns = code_ns.saturating_sub(duration);
            }
        }
        add(&mut tally.code_ns, code_ns.max(0));
        let blocked =
            index.blocked[..index.blocked.partition_point(|&call| calls[call].end <= span.end)].last();
        tally.blocked_in = tally.blocked_in.or(blocked.copied().filter(|&call| calls[call].end > span.start));
    }
}

impl CallIndex {
    fn of(analysis: &Analysis) -> Self {
        let (graph, records) = (&analysis.graph, analysis.records());
        let mut threads = vec![ThreadCalls::default(); records.threads.len()];
        for node in NodeId::all(graph.len()) {
            let Instant::CallEnd(id) = graph.instant(node) else { continue };
            let call = &records.calls[id];
            let list = threads[call.thread].functions.entry(call.api).or_default();
            list.push((id, list.last().map_or(0, |&(_, sum)| sum).saturating_add(call.end - call.start)));
            threads[call.thread].blocked.extend((graph.edges(node)[0].reason == Reason::Wake).then_some(id));
        }
        Self(threads)
    }
}
