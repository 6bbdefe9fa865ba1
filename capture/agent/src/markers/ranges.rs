//! Records marks, ranges and pauses.

use std::ffi::{CString, c_int};
use std::sync::LazyLock;

use rocpd_spool::delivery::{Activity, Kind, Phase};
use rocpd_spool::records::{Marker, MarkerKind, RangeEnd};
use rocpd_spool::{Domain, now_ns};

use crate::apis::Api;
use crate::buffers::{Lane, clipped};
use crate::context::{Context, Frame, Range};
use crate::signature::{FIRST_MARKER_ID, Parameter, Signature};
use crate::support::lock;
use crate::writer::Writer;
use crate::{calls, panics};

/// Opens a range or sets a mark, and gives its stack id; 0 if it is not collected.
fn begin(context: &Context, kind: MarkerKind, message: &str) -> u64 {
    let (session, time_ns) = (context.session, now_ns());
    if !session.traces(Domain::Marker) || !session.collects_at(time_ns) || panics::has_panicked() {
        return 0;
    }
    Writer::activate(session);
    let (stack_id, thread) = (session.stack_ids.next(), context.thread);
    let parent_stack_id = context.stacks(|stacks| stacks.parent()).unwrap_or(0);
    let marker = Marker { kind, thread, stack_id, parent_stack_id, time_ns, message };
    context.emit_to(lane(context, kind), &marker.into());
    let phase = if kind == MarkerKind::Mark { Phase::Complete } else { Phase::Enter };
    announce(context, phase, message, stack_id, time_ns);
    stack_id
}

fn end(context: &Context, kind: MarkerKind, stack_id: u64) {
    if stack_id != 0 {
        let time_ns = now_ns();
        context.emit_to(lane(context, kind), &RangeEnd { stack_id, time_ns }.into());
        announce(context, Phase::Exit, "", stack_id, time_ns);
    }
}

/// Any thread may stop a range, and its end must not overtake its start.
fn lane(context: &Context, kind: MarkerKind) -> &Lane {
    if kind == MarkerKind::ProcessRange { &context.session.buffers.shared } else { context.lane }
}

fn announce(context: &Context, phase: Phase, message: &str, stack_id: u64, time_ns: u64) {
    context.call_back(Kind::Marker, |deliver| {
        let message = CString::new(message).unwrap_or_default();
        let mut activity = Activity::new(Kind::Marker, phase, &message);
        (activity.stack_id, activity.thread) = (stack_id, context.thread);
        (activity.start_ns, activity.end_ns) = (time_ns, time_ns);
        deliver(&activity);
    });
}

pub fn mark(message: &str) {
    begin(Context::get(), MarkerKind::Mark, clipped(message));
}

pub fn push(message: &str) -> c_int {
    let (context, message) = (Context::get(), clipped(message));
    let range = Range { stack_id: begin(context, MarkerKind::ThreadRange, message), message: message.into() };
    let level = context.stacks(|stacks| {
        stacks.ranges.push(range);
        stacks.ranges.len() as c_int - 1
    });
    level.unwrap_or(-1)
}

pub fn start(message: &str, id: u64) {
    let context = Context::get();
    let stack_id = begin(context, MarkerKind::ProcessRange, clipped(message));
    if stack_id != 0 {
        lock(&context.session.open_ranges).insert(id, stack_id);
    }
}

pub fn pop() -> c_int {
    let context = Context::get();
    let popped = context.stacks(|stacks| Some((stacks.ranges.pop()?, stacks.ranges.len() as c_int)));
    let Some((range, level)) = popped.flatten() else { return -1 };
    end(context, MarkerKind::ThreadRange, range.stack_id);
    level
}

pub fn stop(id: u64) {
    let context = Context::get();
    let stack_id = lock(&context.session.open_ranges).remove(&id);
    end(context, MarkerKind::ProcessRange, stack_id.unwrap_or(0));
}

/// The two functions that resume and pause.
static CONTROLS: LazyLock<[Signature; 2]> = LazyLock::new(|| {
    [(0, "roctxProfilerResume"), (1, "roctxProfilerPause")].map(|(index, name)| {
        let parameters = vec![Parameter::new("tid", "uint64_t", 0)];
        Signature::new(FIRST_MARKER_ID + index, Api::MarkerControl, name, "int", parameters)
    })
});

/// It acts on the whole process, whichever thread is named.
pub fn control(pause: bool, thread: u64) {
    let (context, start_ns) = (Context::get(), now_ns());
    let session = context.session;
    let was_collecting = session.collects_at(start_ns);
    session.set_paused(pause);
    if session.traces(Domain::Marker) && (was_collecting || session.collects_at(start_ns)) {
        let parent_stack_id = context.stacks(|stacks| stacks.parent()).unwrap_or(0);
        let frame = Frame { stack_id: session.stack_ids.next(), parent_stack_id, start_ns };
        let signature = &CONTROLS[usize::from(pause)];
        signature.introduce(session);
        // SAFETY: the one argument is a `u64`.
        unsafe { calls::record(context, signature, frame, (&raw const thread).cast(), 0) };
    }
}
