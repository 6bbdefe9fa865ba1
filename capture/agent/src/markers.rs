//! ROCTx marks and ranges.
//!
//! When the agent is preloaded, its own `roctx*` functions take the place of ROCTx's, so markers
//! work from the start of the process. Callers that reach `libroctx64` nonetheless, through a
//! handle or because nothing was preloaded, arrive by its callback. No call takes both routes.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char, c_int};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, Mutex};

use rocpd_spool::delivery::{Activity, Kind, Phase};
use rocpd_spool::records::{Api, Marker, MarkerKind, RangeEnd};
use rocpd_spool::{Domain, now_ns};
use rustc_hash::FxHashMap;

use crate::buffers::{Lane, clipped};
use crate::context::{Context, Frame, Range};
use crate::libraries::{self, Library};
use crate::signature::{FIRST_MARKER_ID, Parameter, Signature};
use crate::{calls, lock};

/// The stack ids of the ranges that were started and not stopped, by ROCTx's id.
pub type OpenRanges = Mutex<FxHashMap<u64, u64>>;

/// Opens a range or sets a mark, and gives its stack id; 0 if it is not collected.
fn begin(context: &Context, kind: MarkerKind, message: &str) -> u64 {
    let (session, time_ns) = (context.session, now_ns());
    if !session.traces(Domain::Marker) || !session.collects_at(time_ns) {
        return 0;
    }
    session.activate();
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
    context.session.subscribers.call_back(context, Kind::Marker, |deliver| {
        let message = CString::new(message).unwrap_or_default();
        let mut activity = Activity::new(Kind::Marker, phase, &message);
        (activity.stack_id, activity.thread) = (stack_id, context.thread);
        (activity.start_ns, activity.end_ns) = (time_ns, time_ns);
        deliver(&activity);
    });
}

/// # Safety
/// `message` is null or a C string that outlives the result.
unsafe fn text<'a>(message: *const c_char) -> Cow<'a, str> {
    // SAFETY: the caller's promise.
    if message.is_null() { "".into() } else { unsafe { CStr::from_ptr(message) }.to_string_lossy() }
}

fn mark(message: &str) {
    begin(Context::get(), MarkerKind::Mark, clipped(message));
}

fn push(message: &str) -> c_int {
    let (context, message) = (Context::get(), clipped(message));
    let range = Range { stack_id: begin(context, MarkerKind::ThreadRange, message), message: message.into() };
    let level = context.stacks(|stacks| {
        stacks.ranges.push(range);
        stacks.ranges.len() as c_int - 1
    });
    level.unwrap_or(-1)
}

fn start(message: &str, id: u64) {
    let context = Context::get();
    let stack_id = begin(context, MarkerKind::ProcessRange, clipped(message));
    if stack_id != 0 {
        lock(&context.session.open_ranges).insert(id, stack_id);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn roctxMarkA(message: *const c_char) {
    // SAFETY: ROCTx's contract.
    mark(&unsafe { text(message) });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn roctxRangePushA(message: *const c_char) -> c_int {
    // SAFETY: ROCTx's contract.
    push(&unsafe { text(message) })
}

#[unsafe(no_mangle)]
extern "C" fn roctxRangePop() -> c_int {
    pop()
}

fn pop() -> c_int {
    let context = Context::get();
    let popped = context.stacks(|stacks| Some((stacks.ranges.pop()?, stacks.ranges.len() as c_int)));
    let Some((range, level)) = popped.flatten() else { return -1 };
    end(context, MarkerKind::ThreadRange, range.stack_id);
    level
}

#[unsafe(no_mangle)]
unsafe extern "C" fn roctxRangeStartA(message: *const c_char) -> u64 {
    /// Far from the ids of ROCTx itself, which counts from 1.
    static NEXT_ID: AtomicU64 = AtomicU64::new(1 << 30);
    let id = NEXT_ID.fetch_add(1, Relaxed);
    // SAFETY: ROCTx's contract.
    start(&unsafe { text(message) }, id);
    id
}

#[unsafe(no_mangle)]
extern "C" fn roctxRangeStop(id: u64) {
    stop(id);
}

fn stop(id: u64) {
    let context = Context::get();
    let stack_id = lock(&context.session.open_ranges).remove(&id);
    end(context, MarkerKind::ProcessRange, stack_id.unwrap_or(0));
}

#[unsafe(no_mangle)]
extern "C" fn roctxProfilerPause(thread: u64) -> c_int {
    control(true, thread)
}

#[unsafe(no_mangle)]
extern "C" fn roctxProfilerResume(thread: u64) -> c_int {
    control(false, thread)
}

/// The two functions that resume and pause.
pub static CONTROLS: LazyLock<[Signature; 2]> = LazyLock::new(|| {
    [(0, "roctxProfilerResume"), (1, "roctxProfilerPause")].map(|(index, name)| {
        let parameters = vec![Parameter::new("tid", "uint64_t", 0)];
        Signature::new(FIRST_MARKER_ID + index, Api::MarkerControl, name, "int", parameters)
    })
});

/// It acts on the whole process, whichever thread is named.
fn control(pause: bool, thread: u64) -> c_int {
    let (context, start_ns) = (Context::get(), now_ns());
    let session = context.session;
    let was_collecting = session.collects_at(start_ns);
    session.set_paused(pause);
    if session.traces(Domain::Marker) && (was_collecting || session.collects_at(start_ns)) {
        let parent_stack_id = context.stacks(|stacks| stacks.parent()).unwrap_or(0);
        let frame = Frame { stack_id: session.stack_ids.next(), parent_stack_id, start_ns };
        // SAFETY: the one argument is a `u64`.
        unsafe {
            calls::record(context, &CONTROLS[usize::from(pause)], frame, (&raw const thread).cast(), 0)
        };
    }
    0
}

#[repr(C)]
struct CallbackData {
    message: *const c_char,
    id: u64,
}

unsafe extern "C" fn callback(domain: u32, operation: u32, data: *const CallbackData) -> c_int {
    const ROCTX: u32 = 6;
    // SAFETY: ROCTx fills in the fields that each operation has.
    unsafe {
        match (domain, operation) {
            (ROCTX, 0) => mark(&text((*data).message)),
            (ROCTX, 1) => drop(push(&text((*data).message))),
            (ROCTX, 2) => drop(pop()),
            (ROCTX, 3) => start(&text((*data).message), (*data).id),
            (ROCTX, 4) => stop((*data).id),
            _ => return 1,
        }
    }
    0
}

/// Registers with `libroctx64` if it was loaded since the last look, which may be a while ago.
#[inline]
pub fn look_for_library(time_ns: u64) {
    const INTERVAL_NS: u64 = 100_000;
    static NEXT_LOOK_NS: AtomicU64 = AtomicU64::new(0);
    if time_ns >= NEXT_LOOK_NS.load(Relaxed) {
        NEXT_LOOK_NS.store(time_ns + INTERVAL_NS, Relaxed);
        register_if_new();
    }
}

#[cold]
fn register_if_new() {
    type Register = unsafe extern "C" fn(unsafe extern "C" fn(u32, u32, *const CallbackData) -> c_int);
    static SEEN: AtomicU64 = AtomicU64::new(0);
    let generation = libraries::generation();
    if SEEN.swap(generation, Relaxed) != generation {
        let libraries = Library::named_like("libroctx64");
        for register in libraries.filter_map(|library| library.function(c"roctxRegisterTracerCallback")) {
            // SAFETY: that is the function's type.
            unsafe { std::mem::transmute::<usize, Register>(register)(callback) };
        }
    }
}
