//! Records each call, and follows what it does to streams, events and graphs.

use std::ffi::CStr;
use std::sync::atomic::Ordering::{Relaxed, Release};

use rocpd_spool::now_ns;
use rocpd_spool::records::Origin;

use super::functions::{Effect, Function};
use super::graph_reader;
use crate::calls;
use crate::context::{Context, HipCall, Launch, Stacks};
use crate::dispatch::{Invocation, Originals, Table};
use crate::gpu::{self, Gpu};
use crate::open_calls::Awaited;
use crate::panics::{self, Site};
use crate::streams::Stream;

/// Wraps the table of HIP's runtime functions. `at_entry` is told the time at which each call begins.
pub fn wrap(table: Table, at_entry: impl Fn(u64) + Copy + Send + Sync + 'static) -> bool {
    let hip = table.originals();
    table.wrap(|declaration| {
        let function = Function::new(&declaration.signature);
        move |call: &Invocation<'_>| {
            let entered = panics::tracing(|| {
                let (context, start_ns) = (Context::get(), now_ns());
                at_entry(start_ns);
                (context, enter(context, &function, call, start_ns))
            });
            let result = call.forward();
            if let Some((context, stack_id)) = entered {
                panics::tracing(|| exit(context, &function, call, hip, stack_id, result));
            }
            result
        }
    })
}

/// Gives the call's stack id, unless nothing is being collected.
#[inline]
fn enter(context: &Context, function: &Function, call: &Invocation<'_>, start_ns: u64) -> Option<u64> {
    let stack_id = calls::enter(context, call.signature(), start_ns);
    // A callback of the program may call HIP from within HIP. Work belongs to the outer call.
    let is_outermost = stack_id.and_then(|stack_id| {
        context.stacks(|stacks| {
            stacks.hip.is_none().then(|| begin(context, stacks, function, call, stack_id, start_ns))
        })?
    });
    // Handles are reused, so these calls matter even while nothing is collected.
    match (function.effect, gpu::get()) {
        (Effect::DestroyStream, _) => context.session.streams.forget(call.word(0)),
        (Effect::Record, Some(gpu)) if is_outermost.is_none() => gpu.ledger().events.forget(call.word(0)),
        (Effect::DestroyEvent, Some(gpu)) => gpu.ledger().events.forget(call.word(0)),
        (Effect::DestroyGraph, Some(gpu)) => gpu.graphs.forget(call.word(0)),
        (Effect::BeginCapture, Some(gpu)) => gpu.ledger().events.set_capturing(call.word(0), true),
        (Effect::EndCapture, Some(gpu)) => gpu.ledger().events.set_capturing(call.word(0), false),
        _ => {}
    }
    stack_id
}

/// Makes the call the one that this thread's GPU work belongs to.
#[inline]
fn begin(
    context: &Context,
    stacks: &mut Stacks,
    function: &Function,
    call: &Invocation<'_>,
    stack_id: u64,
    start_ns: u64,
) {
    let stream = Stream::new(function.stream(call), context.thread, stacks.device);
    let effect = function.effect;
    let is_about_stream =
        matches!(effect, Effect::Record | Effect::Wait | Effect::LaunchGraph | Effect::AwaitStream);
    // Most calls name no stream, and must not decide which GPU's null stream is stream 0.
    let stream_id = (is_about_stream || !stream.is_null())
        .then(|| context.session.streams.id(&mut stacks.streams, stream));
    let hip_call =
        stacks.hip.insert(HipCall { stack_id, stream, known_stream_id: stream_id, ..HipCall::default() });
    let awaited = match effect {
        Effect::AwaitStream => Awaited::Stream,
        Effect::AwaitDevice => Awaited::Device,
        Effect::AwaitEvent => Awaited::Event(call.word(0)),
        _ => Awaited::Nothing,
    };
    context.lane.open_calls.describe(stacks.frames.len().wrapping_sub(1), stream_id, awaited);
    let origin = Origin { thread: context.thread, stack_id, stream: stream_id.unwrap_or(0) };
    let claims_packets = match (effect, gpu::get()) {
        (Effect::LaunchGraph, Some(gpu)) => {
            hip_call.graph_exec = gpu.graphs.begin(call.word(0), origin, start_ns);
            false
        }
        (Effect::Wait, Some(gpu)) => {
            gpu.ledger().events.begin_wait(call.word(1), origin);
            true
        }
        (Effect::Record, Some(_)) => true,
        (Effect::TimedLaunch { start, stop }, Some(_)) => call.word(start) | call.word(stop) != 0,
        _ => false,
    };
    if claims_packets {
        context.lane.claiming.store(stack_id, Relaxed);
    }
}

#[inline]
fn exit(
    context: &Context,
    function: &Function,
    call: &Invocation<'_>,
    hip: &Originals,
    stack_id: Option<u64>,
    result: u64,
) {
    let has_succeeded = result as u32 == 0;
    if let Some(stack_id) = stack_id {
        context.stacks(|stacks| {
            let Some(hip_call) = stacks.hip.as_ref().filter(|hip_call| hip_call.stack_id == stack_id) else {
                return;
            };
            if let (Effect::Launch | Effect::TimedLaunch { .. }, Some(launches)) =
                (function.effect, &mut stacks.launches)
            {
                launches
                    .extend((hip_call.packets > 0).then_some(Launch { stream: hip_call.stream, stack_id }));
            }
            gpu::get().inspect(|gpu| end(gpu, context, function.effect, call, hip_call, has_succeeded));
            stacks.hip = None;
        });
        // SAFETY: an invocation's frame holds valid arguments at the offsets of its signature.
        unsafe { calls::exit(context, call.signature(), stack_id, call.frame(), result) };
    }
    if has_succeeded {
        learn(context, function.effect, call, hip);
    }
}

/// Tells events and graphs which packets the call has submitted.
#[inline]
fn end(
    gpu: &Gpu,
    context: &Context,
    effect: Effect,
    call: &Invocation<'_>,
    hip_call: &HipCall,
    has_succeeded: bool,
) {
    if hip_call.packets > 0 {
        panics::inject(Site::Call);
    }
    if effect == Effect::LaunchGraph {
        return gpu.graphs.end(context, hip_call.stack_id, hip_call.packets);
    }
    if context.lane.claiming.load(Relaxed) != hip_call.stack_id {
        return;
    }
    let stream = hip_call.known_stream_id.unwrap_or(0);
    let origin = Origin { thread: context.thread, stack_id: hip_call.stack_id, stream };
    let events = &mut gpu.ledger().events;
    match effect {
        Effect::Wait => events.end_wait(hip_call.stack_id, hip_call.last),
        Effect::Record if has_succeeded => events.record(context, call.word(0), origin, hip_call.last),
        Effect::TimedLaunch { start, stop } if has_succeeded => {
            events.attach(call.word(start), origin, hip_call.before_last);
            events.attach(call.word(stop), origin, hip_call.last);
        }
        _ => {}
    }
    context.lane.claiming.store(0, Release);
}

/// Notes what a call that has succeeded means for later ones.
///
/// Only now may the agent ask HIP anything: before 7.0, each call resets `hipGetLastError`.
#[inline]
fn learn(context: &Context, effect: Effect, call: &Invocation<'_>, hip: &Originals) {
    let set_device = |device| context.stacks(|stacks| stacks.device = device);
    // SAFETY: the call has accepted its arguments, and has written the handle that its first points at.
    unsafe {
        match (effect, gpu::get()) {
            (Effect::SetDevice, _) => drop(set_device(call.word(0) as u32)),
            (Effect::SetContext, _) => drop(hip.ask(c"hipGetDevice", &[]).map(set_device)),
            (Effect::GetFunction, Some(gpu)) => {
                gpu.graphs
                    .name_function(*(call.word(0) as *const u64), CStr::from_ptr(call.word(2) as *const _));
            }
            (Effect::InstantiateGraph, Some(gpu)) => {
                let shape = graph_reader::read(hip, &gpu.graphs, call.word(1));
                gpu.graphs.instantiate(*(call.word(0) as *const u64), shape);
            }
            _ => {}
        }
    }
}
