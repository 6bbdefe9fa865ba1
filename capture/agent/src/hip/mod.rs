//! Follows HIP's calls through its tracer callback, which works however HIP was linked or loaded.

mod compiler;
mod functions;
mod streams;

use std::ffi::{CStr, c_char, c_int};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, Release};

use rocpd_spool::delivery::Phase;
use rocpd_spool::records::{Origin, Span};
use rocpd_spool::{Domain, now_ns};

use crate::context::{Context, HipCall};
use crate::gpu::{self, Gpu};
use crate::libraries::Library;
use crate::session::Session;
use crate::{calls, markers};
use functions::{Effect, Function};
pub use streams::{StreamCache, Streams};

/// What HIP passes to the callback: its `hip_api_trace_data_t`, which is uninitialised.
#[repr(C)]
struct TraceData {
    correlation_id: u64,
    phase: u64,
    arguments: [u8; 1504],
    /// The call's stack id, or 0 if it is not traced.
    stack_id: u64,
    spare: u64,
    enter: Option<Callback>,
    exit: Option<Callback>,
}

type Callback = unsafe extern "C" fn(u32, *mut TraceData);

/// The last function id of HIP 7.2. A later HIP may lay out its `TraceData` otherwise, and writing
/// to the wrong place would corrupt the program's stack.
const LAST_KNOWN_ID: u32 = 449;
const KNOWN_SONAMES: [&CStr; 2] = [c"libamdhip64.so.6", c"libamdhip64.so.7"];

/// By HIP's function id.
static FUNCTIONS: OnceLock<Vec<Option<Function>>> = OnceLock::new();

/// Registers with HIP, if it is loaded.
pub fn register(session: &Session) {
    type Register = unsafe extern "C" fn(unsafe extern "C" fn(u32, u32, *mut TraceData) -> c_int);
    type NameOf = unsafe extern "C" fn(u32) -> *const c_char;
    let known = KNOWN_SONAMES.into_iter().find_map(Library::loaded);
    let Some(library) = known.or_else(|| Library::named_like("libamdhip64").next()) else { return };
    let (Some(register), Some(name_of)) =
        (library.function(c"hipRegisterTracerCallback"), library.function(c"hipApiName"))
    else {
        return session
            .notice("HIP calls, streams and events were not traced: this HIP has no tracer callback");
    };
    // SAFETY: those are the functions' types, and a name is a static C string.
    let name_of = |id| unsafe { CStr::from_ptr(std::mem::transmute::<usize, NameOf>(name_of)(id)) };
    let name_of = |id| name_of(id).to_str().ok().filter(|&name| name != "unknown");
    let is_newer = (1..=16).any(|step| name_of(LAST_KNOWN_ID + step).is_some());
    if (known.is_none() || is_newer) && !session.settings().any_hip {
        return session.notice(
            "HIP calls, streams and events were not traced: the agent knows HIP 6.0 to 7.2, and this \
             is another release. To risk it, pass --any-hip or set ROCPD_TRACE_ANY_HIP=1",
        );
    }
    let functions = FUNCTIONS.get_or_init(|| functions::describe(name_of));
    if session.traces(Domain::Hip) {
        functions.iter().flatten().for_each(|function| function.signature.define(session));
    }
    if std::env::var_os("AMD_DIRECT_DISPATCH").is_some_and(|value| value == "0") {
        session
            .notice("with AMD_DIRECT_DISPATCH=0, GPU work cannot be tied to its calls, streams and events");
    }
    // SAFETY: that is the function's type.
    unsafe { std::mem::transmute::<usize, Register>(register)(callback) };
}

#[inline]
fn function(id: u32) -> Option<&'static Function> {
    FUNCTIONS.get()?.get(id as usize)?.as_ref()
}

unsafe extern "C" fn callback(domain: u32, id: u32, data: *mut TraceData) -> c_int {
    /// Accepting another domain would switch on HIP's own profiling.
    const API: u32 = 3;
    if domain != API || data.is_null() || function(id).is_none() {
        return 1;
    }
    // SAFETY: HIP has passed room for a `TraceData`.
    unsafe {
        (*data).correlation_id = 0;
        (*data).stack_id = 0;
        (*data).enter = Some(enter);
        (*data).exit = Some(exit);
    }
    0
}

/// The arguments of a call in progress.
#[derive(Clone, Copy)]
struct Arguments(*const u8);

impl Arguments {
    /// The handle or pointer at an offset that [`functions`] has given.
    #[inline]
    fn word(self, offset: usize) -> u64 {
        // SAFETY: HIP has filled in the function's arguments.
        unsafe { self.0.add(offset).cast::<u64>().read_unaligned() }
    }
}

unsafe extern "C" fn enter(id: u32, data: *mut TraceData) {
    let (Some(function), Some(gpu)) = (function(id), gpu::get()) else { return };
    // SAFETY: `data` is the `TraceData` of this call.
    let arguments = Arguments(unsafe { (&raw const (*data).arguments).cast() });
    let (context, start) = (Context::get(), now_ns());
    markers::look_for_library(start);
    let is_collected = context.session.collects_at(start);
    let stack_id = is_collected.then(|| calls::enter(context, start)).flatten();
    // HIP calls itself at times. Work is attributed to the call that the program made.
    let outermost = stack_id.and_then(|stack_id| {
        context.stacks(|stacks| {
            stacks.hip.is_none().then(|| {
                let stream = gpu.streams.id(&mut stacks.streams, function.stream(arguments), context.thread);
                let origin = Origin { thread: context.thread, stack_id, stream };
                let graph_exec = begin(gpu, context, function.effect, arguments, origin, start);
                stacks.hip = Some(HipCall { stack_id, stream, graph_exec, ..HipCall::default() });
            })
        })?
    });
    if outermost.is_none() {
        forget_if_recorded_again(gpu, function.effect, arguments);
    }
    keep_books(gpu, function, arguments);
    let Some(stack_id) = stack_id else { return };
    // SAFETY: as above.
    unsafe { (*data).stack_id = stack_id };
    if context.session.traces(Domain::Hip) {
        calls::announce(context, &function.signature, Phase::Enter, stack_id, Span { start, end: 0 });
    }
}

unsafe extern "C" fn exit(id: u32, data: *mut TraceData) {
    // SAFETY: `data` is the `TraceData` of this call.
    let (arguments, stack_id) =
        unsafe { (Arguments((&raw const (*data).arguments).cast()), (*data).stack_id) };
    let Some(function) = function(id).filter(|_| stack_id != 0) else { return };
    let context = Context::get();
    let call = context.stacks(|stacks| stacks.hip.take_if(|call| call.stack_id == stack_id)).flatten();
    if let Some((call, gpu)) = call.zip(gpu::get()) {
        end(gpu, context, function.effect, arguments, &call);
    }
    if let Some(frame) = calls::leave(context, stack_id).filter(|_| context.session.traces(Domain::Hip)) {
        // SAFETY: the offsets are those of HIP's struct, and the program's pointers are still good.
        unsafe { calls::record(context, &function.signature, frame, arguments.0, 0) };
    }
}

/// Starts to follow what a call does to events or graphs, and gives its graph's id.
#[inline]
fn begin(
    gpu: &Gpu,
    context: &Context,
    effect: Effect,
    arguments: Arguments,
    origin: Origin,
    start: u64,
) -> u32 {
    match effect {
        Effect::LaunchGraph => return gpu.graphs.begin(arguments.word(0), origin, start),
        Effect::Wait { event } => gpu.ledger().events.begin_wait(arguments.word(event), origin),
        Effect::Record { .. } => {}
        Effect::TimedLaunch { start, stop } if arguments.word(start) | arguments.word(stop) != 0 => {}
        _ => return 0,
    }
    context.lane.claiming.store(origin.stack_id, Relaxed);
    0
}

#[inline]
fn end(gpu: &Gpu, context: &Context, effect: Effect, arguments: Arguments, call: &HipCall) {
    if effect == Effect::LaunchGraph {
        return gpu.graphs.end(context, call.stack_id, call.packets);
    }
    if context.lane.claiming.load(Relaxed) != call.stack_id {
        return;
    }
    let origin = Origin { thread: context.thread, stack_id: call.stack_id, stream: call.stream };
    let events = &mut gpu.ledger().events;
    match effect {
        Effect::Record { event } => events.record(context, arguments.word(event), origin, call.last),
        Effect::Wait { .. } => events.end_wait(call.stack_id, call.last),
        Effect::TimedLaunch { start, stop } => {
            events.attach(arguments.word(start), origin, call.before_last);
            events.attach(arguments.word(stop), origin, call.last);
        }
        _ => {}
    }
    context.lane.claiming.store(0, Release);
}

/// A record that is not traced still ends the meaning of the one before.
fn forget_if_recorded_again(gpu: &Gpu, effect: Effect, arguments: Arguments) {
    if let Effect::Record { event } = effect {
        gpu.ledger().events.forget(arguments.word(event));
    }
}

/// Handles are reused, so these calls matter even while nothing is collected.
#[inline]
fn keep_books(gpu: &Gpu, function: &Function, arguments: Arguments) {
    match function.effect {
        Effect::DestroyEvent => gpu.ledger().events.forget(arguments.word(0)),
        Effect::DestroyStream => gpu.streams.forget(arguments.word(0)),
        Effect::DestroyGraph => gpu.graphs.forget(arguments.word(0)),
        Effect::BeginCapture => gpu.ledger().events.set_capturing(arguments.word(0), true),
        Effect::EndCapture => gpu.ledger().events.set_capturing(arguments.word(0), false),
        _ => {}
    }
}
