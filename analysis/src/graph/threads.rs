//! Which threads drive the GPU, and where one waits for another.
//!
//! No trace shows a mutex or a join. But when PyTorch's main thread waits for its autograd thread,
//! one stops calling HIP just before the other starts again, and that is taken as a handoff:
//!
//! ```text
//! main       ▮▮▮▮▮▮▮▮╮                  ╭▮▮▮▮
//! autograd           ╰▮▮▮▮▮▮▮▮▮▮▮▮▮▮▮▮▮▮╯
//! ```

use rocpd_query::Span;

use crate::ids::*;
use crate::model::program::Program;
use crate::model::records::Call;
use crate::time::MICROSECOND;

/// A thread that pauses for less than this has hardly slept.
const SHORTEST_PAUSE_NS: i64 = 200 * MICROSECOND;
/// How many of the calls before a thread's next are considered as what woke it.
const CANDIDATES: usize = 8;

/// While `waiter` paused, `worker` worked in its place.
#[derive(Clone, Copy, Debug)]
pub struct Handoff {
    pub waiter: ThreadId,
    pub worker: ThreadId,
    pub pause: Span,
}

pub struct Threads {
    /// A watchdog that only polls would otherwise pin the length of the run, whatever else changes.
    drives_gpu: Vec<bool>,
    /// When the next call of each call's thread starts. It is empty if one thread does it all.
    next_starts: Vec<i64>,
}

impl Threads {
    pub fn of(program: &Program) -> Self {
        let records = &program.records;
        if records.threads.len() == 1 {
            return Self { drives_gpu: vec![true], next_starts: Vec::new() };
        }
        let calls = &records.calls[..program.traced_calls];
        let mut drives_gpu = vec![false; records.threads.len()];
        for call in calls {
            let role = records.apis[call.api].role;
            drives_gpu[call.thread] |= role.submits_work() || role.puts_barrier() || role.is_explicit_sync();
        }
        for call in records.work.iter().filter_map(|work| work.call) {
            drives_gpu[records.calls[call].thread] = true;
        }
        if !drives_gpu.contains(&true) {
            drives_gpu.fill(true);
        }
        let mut next_starts = Vec::new();
        if drives_gpu.iter().filter(|&&drives| drives).count() > 1 {
            let mut next = vec![i64::MAX; drives_gpu.len()];
            next_starts
                .extend(calls.iter().rev().map(|call| std::mem::replace(&mut next[call.thread], call.start)));
            next_starts.reverse();
        }
        Self { drives_gpu, next_starts }
    }

    #[inline]
    pub fn drives_gpu(&self, thread: ThreadId) -> bool {
        self.drives_gpu[thread]
    }

    /// The thread that woke the one which makes call `id`, after a pause since `paused`; or that spawned it.
    #[inline]
    pub fn waker(&self, program: &Program, id: CallId, paused: Option<i64>) -> Option<ThreadId> {
        let calls = &program.records.calls;
        let call = &calls[id];
        if self.next_starts.is_empty() || paused.is_some_and(|since| call.start - since < SHORTEST_PAUSE_NS) {
            return None;
        }
        // Threads that feed one stream of their own making have to agree on an order.
        let takes_turns = |other: &Call| {
            call.stream.is_some_and(|stream| other.stream == Some(stream) && !program.streams[stream].is_null)
        };
        let wakes = |&other: &CallId| {
            let (thread, delay) = (calls[other].thread, call.start - calls[other].end);
            let quiet = self.next_starts[other] - call.start;
            let is_handoff = |since: i64| {
                let is_prompt =
                    delay <= (call.start - since) / 2 && quiet / 2 >= delay.max(SHORTEST_PAUSE_NS);
                is_prompt || calls[other].start > since && takes_turns(&calls[other])
            };
            thread != call.thread
                && self.drives_gpu[thread]
                && delay >= 0
                && quiet > 0
                && paused.is_none_or(is_handoff)
        };
        let candidates = CallId::all(id.index()).rev().take(CANDIDATES);
        candidates.filter(wakes).max_by_key(|&other| calls[other].end).map(|other| calls[other].thread)
    }
}
