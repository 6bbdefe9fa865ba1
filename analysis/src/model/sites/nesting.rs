//! Nests the ranges, operators and Python frames of each thread by their times.
//!
//! They need not nest cleanly. A range that a Python context manager opens outlives the frame that opened it:
//!
//! ```text
//! frames  [ main                               ]
//!            [ __enter__ ]   [ forward ]
//! range           [ step                  ]
//! site             main;__enter__;step, then main;step, then main;step;forward
//! ```

use std::cmp::Reverse;

use rocpd_query::Span;
use rustc_hash::FxHashMap;

use super::{MOST_DEPTH, Site, Sites};
use crate::ids::*;
use crate::model::vocabulary::backward_step;

/// A range, an operator or a call of a Python function.
#[derive(Clone, Copy, Debug)]
pub struct Scope {
    pub span: Span,
    pub frame: FrameId,
    pub thread: ThreadId,
    /// The number that a backward operator shares with its forward one.
    pub sequence: Option<u32>,
    pub is_backward: bool,
}

#[derive(Clone, Copy)]
struct Open {
    site: SiteId,
    end: i64,
    /// The earliest end of this scope and those around it.
    first_end: i64,
}

#[derive(Clone, Default)]
struct Thread {
    open: Vec<Open>,
    /// The thread whose backward passes this one runs.
    serves: Option<ThreadId>,
}

impl Sites {
    pub fn nest(&mut self, mut scopes: Vec<Scope>, thread_count: usize) {
        scopes.sort_by_key(|scope| (scope.span.start, Reverse(scope.span.end)));
        self.changes = vec![Vec::new(); thread_count];
        let mut threads = vec![Thread::default(); thread_count];
        // Operators that need no gradient repeat the next number, so the last with a number is the one meant.
        let mut forwards: FxHashMap<u32, SiteId> = FxHashMap::default();
        for Scope { span, frame, thread, sequence, is_backward } in scopes {
            self.close_until(span.start, thread, &mut threads[thread].open);
            let forward = sequence.filter(|_| is_backward).and_then(|number| forwards.get(&number).copied());
            let origin = forward.and_then(|forward| self.tree[forward].thread);
            threads[thread].serves = origin.filter(|&origin| origin != thread).or(threads[thread].serves);

            let mut parent = threads[thread].open.last().map(|open| open.site);
            // The backward pass runs on a thread of its own, inside whatever the thread that asked for it is in.
            if let (None, Some(served)) = (parent, threads[thread].serves)
                && (is_backward || backward_step(self.name(frame)).is_some())
            {
                self.close_until(span.start, served, &mut threads[served].open);
                parent = threads[served].open.last().map(|open| open.site);
            }
            let site = self.enter(Site { parent, frame, thread: Some(thread), forward });
            if let Some(number) = sequence.filter(|_| !is_backward && self.tree[site].forward.is_none()) {
                forwards.insert(number, site);
            }
            threads[thread].open.truncate(MOST_DEPTH - 1);
            push(&mut threads[thread].open, site, span.end);
            self.change(thread, span.start, Some(site));
        }
        for (id, thread) in ThreadId::all(thread_count).zip(&mut threads) {
            self.close_until(i64::MAX, id, &mut thread.open);
            self.changes[id].shrink_to_fit();
        }
    }

    fn close_until(&mut self, time: i64, thread: ThreadId, open: &mut Vec<Open>) {
        while let Some(end) = open.last().map(|last| last.first_end).filter(|&end| end <= time) {
            let Some(place) = open.iter().rposition(|scope| scope.end == end) else { break };
            let outliving = open.split_off(place + 1);
            let mut parent = open.pop().and_then(|closed| self.tree[closed.site].parent);
            for scope in outliving {
                let site = self.enter(Site { parent, ..self.tree[scope.site] });
                push(open, site, scope.end);
                parent = Some(site);
            }
            self.change(thread, end, open.last().map(|last| last.site));
        }
    }

    fn change(&mut self, thread: ThreadId, time: i64, site: Option<SiteId>) {
        let changes = &mut self.changes[thread];
        changes.pop_if(|(changed, _)| *changed == time);
        changes.push((time, site));
    }
}

fn push(open: &mut Vec<Open>, site: SiteId, end: i64) {
    let first_end = open.last().map_or(end, |outer| outer.first_end.min(end));
    open.push(Open { site, end, first_end });
}
