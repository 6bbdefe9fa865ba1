//! Records API calls, whichever runtime they belong to.

use std::ffi::CStr;

use rocpd_spool::delivery::{Activity, Kind, Phase};
use rocpd_spool::now_ns;
use rocpd_spool::records::{Call, Format, Span};

use crate::buffers::clipped;
use crate::context::{Context, Frame};
use crate::panics;
use crate::signature::Signature;

/// More than any function has arguments, result and outputs.
const MOST_VALUES: usize = 24;

/// Opens a call and gives its stack id, unless nothing is being collected.
#[inline]
pub fn enter(context: &Context, signature: &Signature, start_ns: u64) -> Option<u64> {
    let session = context.session;
    if !session.collects_at(start_ns) {
        return None;
    }
    signature.introduce(session);
    let stack_id = context.stacks(|stacks| {
        let stack_id = session.stack_ids.next();
        context.lane.open_calls.enter(stacks.frames.len(), signature.id, context.thread, stack_id, start_ns);
        stacks.frames.push(Frame { stack_id, parent_stack_id: stacks.parent(), start_ns });
        if signature.has_call_stack && stacks.hip.is_none() {
            context.record_call_stack(stacks, stack_id);
        }
        stack_id
    })?;
    if session.records(signature.api) {
        announce(context, signature, Phase::Enter, stack_id, Span { start: start_ns, end: 0 });
    }
    Some(stack_id)
}

/// Closes the call `stack_id`, and any within it that a `longjmp` has left open.
///
/// # Safety
/// As for [`record`].
#[inline]
pub unsafe fn exit(
    context: &Context,
    signature: &Signature,
    stack_id: u64,
    arguments: *const u8,
    result: u64,
) {
    let frame = context.stacks(|stacks| {
        let depth = stacks.frames.iter().rposition(|frame| frame.stack_id == stack_id)?;
        let frame = stacks.frames[depth];
        stacks.frames.truncate(depth);
        context.lane.open_calls.leave(depth);
        Some(frame)
    });
    if let Some(frame) = frame.flatten().filter(|_| context.session.records(signature.api)) {
        // SAFETY: the caller's promise.
        unsafe { record(context, signature, frame, arguments, result) };
    }
}

/// Tells the subscribers that a call begins or ends.
#[inline]
fn announce(context: &Context, signature: &Signature, phase: Phase, stack_id: u64, span: Span) {
    context.call_back(Kind::Call, |deliver| {
        let mut activity = Activity::new(Kind::Call, phase, signature.name);
        (activity.stack_id, activity.thread) = (stack_id, context.thread);
        (activity.start_ns, activity.end_ns) = (span.start, span.end);
        deliver(&activity);
    });
}

/// Records a call that has returned `result`.
///
/// # Safety
/// `arguments` has each parameter at its offset, with 8 readable bytes or the parameter's size if
/// that is more. Text and output arguments are null or readable.
#[inline]
pub unsafe fn record(
    context: &Context,
    signature: &Signature,
    frame: Frame,
    arguments: *const u8,
    result: u64,
) {
    let span = Span { start: frame.start_ns, end: now_ns() };
    let (mut values, mut count) = ([[0u8; 8]; MOST_VALUES], 0);
    let mut push = |value: u64| {
        if let Some(slot) = values.get_mut(count) {
            *slot = value.to_le_bytes();
            count += 1;
        }
    };
    // SAFETY: the caller's promise.
    let argument = |offset: usize| unsafe { arguments.add(offset).cast::<u64>().read_unaligned() };
    let mut text = String::new();
    for parameter in &signature.parameters {
        let value = argument(parameter.offset);
        push(value);
        match parameter.format {
            Format::Dimensions => push(argument(parameter.offset + 4) >> 32),
            Format::Text if value != 0 => {
                // SAFETY: the caller's promise.
                text += &unsafe { CStr::from_ptr(value as *const _) }.to_string_lossy();
                text.push('\0');
            }
            _ => {}
        }
    }
    push(result);
    // Only a function that returns a status can fail.
    if signature.has_outputs && (signature.result != Format::I32 || result as u32 == 0) {
        for parameter in signature.parameters.iter().filter(|parameter| parameter.output != Format::Nothing) {
            let (pointer, mut value) = (argument(parameter.offset) as *const u8, [0; 8]);
            if !pointer.is_null() {
                // SAFETY: the caller's promise.
                unsafe {
                    pointer.copy_to_nonoverlapping(value.as_mut_ptr(), parameter.output.bytes().min(8))
                };
            }
            push(u64::from_le_bytes(value));
        }
    }
    context.emit(Call {
        function: signature.id,
        thread: context.thread,
        stack_id: frame.stack_id,
        parent_stack_id: frame.parent_stack_id,
        span,
        values: values[..count].as_flattened(),
        text: clipped(&text),
    });
    announce(context, signature, Phase::Exit, frame.stack_id, span);
}

/// Runs `function` as a call that is only recorded.
///
/// # Safety
/// As for [`record`], once `function` has returned.
#[inline]
pub unsafe fn trace(signature: &Signature, arguments: *const u8, function: &dyn Fn() -> u64) -> u64 {
    let entered = panics::tracing(|| {
        let context = Context::get();
        Some((context, context.session.records(signature.api).then(|| enter(context, signature, now_ns()))??))
    });
    let result = function();
    if let Some((context, stack_id)) = entered.flatten() {
        // SAFETY: the caller's promise.
        panics::tracing(|| unsafe { exit(context, signature, stack_id, arguments, result) });
    }
    result
}
