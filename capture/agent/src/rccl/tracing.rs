//! Records each call, and the requests of each group.

use std::cell::RefCell;
use std::sync::LazyLock;

use rocpd_spool::now_ns;
use rocpd_spool::records::ABSENT;

use super::communicators::{Communicators, identity};
use super::groups::{self, Group, Request};
use super::requests::Operation;
use crate::apis::Api;
use crate::context::Context;
use crate::dispatch::{self, Declaration, Invocation, NOTES, Table};
use crate::signature::{FIRST_RCCL_ID, Parameter, Signature};
use crate::streams::Stream;
use crate::{calls, panics};

/// What is recorded of an operation's communicator, after the function's own arguments.
const MEMBER_PARAMETERS: [(&str, &str); 3] =
    [("comm_rank", "int"), ("comm_size", "int"), ("comm_id", "uint64_t")];

thread_local! {
    static GROUP: RefCell<Group> = RefCell::default();
}

pub fn functions() -> &'static [Declaration] {
    static ALL: LazyLock<Vec<Declaration>> = LazyLock::new(|| {
        let mut all = dispatch::parse(include_str!("functions.txt"), Api::Rccl, FIRST_RCCL_ID);
        for Declaration { signature, .. } in
            all.iter_mut().filter(|it| Operation::of(&it.signature).is_some())
        {
            let notes = NOTES.zip(MEMBER_PARAMETERS);
            signature.parameters.extend(
                notes.map(|(word, (name, c_type))| Parameter::new(name, c_type, word * size_of::<u64>())),
            );
        }
        all
    });
    &ALL
}

#[derive(Clone, Copy)]
enum Effect {
    None,
    Request(Operation),
    StartGroup,
    EndGroup,
    InitRank,
    InitAll,
    Split,
    Shrink,
    Destroy,
}

impl Effect {
    fn of(signature: &Signature) -> Self {
        match signature.name.to_bytes() {
            b"ncclGroupStart" => Self::StartGroup,
            b"ncclGroupEnd" => Self::EndGroup,
            b"ncclCommInitRank" | b"ncclCommInitRankConfig" => Self::InitRank,
            b"ncclCommInitAll" => Self::InitAll,
            b"ncclCommSplit" => Self::Split,
            b"ncclCommShrink" => Self::Shrink,
            b"ncclCommDestroy" | b"ncclCommAbort" => Self::Destroy,
            _ => Operation::of(signature).map_or(Self::None, Self::Request),
        }
    }
}

pub fn wrap(table: Table) -> bool {
    let communicators: &Communicators = Box::leak(Box::new(Communicators::new(table.originals())));
    table.wrap(|declaration| {
        let effect = Effect::of(&declaration.signature);
        move |call: &Invocation<'_>| {
            let entered = panics::tracing(|| enter(communicators, effect, call)).flatten();
            let result = call.forward();
            entered.map(|entered| panics::tracing(|| exit(communicators, effect, call, entered, result)));
            result
        }
    })
}

struct Entered {
    /// `None` while nothing is collected.
    stack_id: Option<u64>,
    /// RCCL builds some operations from others, which are not the program's requests.
    is_outermost: bool,
}

fn enter(communicators: &Communicators, effect: Effect, call: &Invocation<'_>) -> Option<Entered> {
    let context = Context::get();
    if !context.session.records(Api::Rccl) {
        return None;
    }
    if matches!(effect, Effect::Destroy) {
        communicators.forget(call.word(0));
    }
    let is_outermost = context.stacks(|stacks| {
        let is_outermost = stacks.launches.is_none();
        stacks.launches.get_or_insert_default();
        is_outermost
    })?;
    Some(Entered { stack_id: calls::enter(context, call.signature(), now_ns()), is_outermost })
}

fn exit(communicators: &Communicators, effect: Effect, call: &Invocation<'_>, entered: Entered, result: u64) {
    /// A communicator that does not block gives this in place of success.
    const IN_PROGRESS: u32 = 7;
    let (context, is_accepted) = (Context::get(), [0, IN_PROGRESS].contains(&(result as u32)));
    call.set_notes([ABSENT.into(), ABSENT.into(), 0]);
    let mut request = None;
    if let (Effect::Request(operation), true) = (effect, is_accepted && entered.stack_id.is_some()) {
        let communicator = call.word(operation.communicator);
        // SAFETY: RCCL has accepted the call.
        let (member, record) = unsafe {
            let member = communicators.member(communicator);
            (member, operation.describe(call, member))
        };
        call.set_notes([member.rank.into(), member.size.into(), member.identity]);
        let stream = Stream::new(call.word(operation.stream), context.thread, member.device);
        request = Some(Request { record, communicator, stream });
    }
    if entered.is_outermost {
        let launches = context.stacks(|stacks| stacks.launches.take()).flatten().unwrap_or_default();
        // A global destructor may call RCCL when this thread's group is gone.
        let _ = GROUP.try_with(|group| {
            let group = &mut *group.borrow_mut();
            group.requests.extend(request);
            match effect {
                Effect::EndGroup => group.depth = group.depth.saturating_sub(1),
                // SAFETY: RCCL has accepted the call.
                _ if is_accepted => unsafe { note(communicators, effect, call, group) },
                _ => {}
            }
            if group.depth == 0 {
                groups::link(&group.requests, &launches).for_each(|record| context.emit(record));
                group.requests.clear();
                for (place, identity) in group.new_communicators.drain(..).filter(|_| is_accepted) {
                    // SAFETY: the program has to keep this place until its group has ended, which is now.
                    communicators.add(unsafe { *(place as *const u64) }, identity);
                }
            }
        });
    }
    if let Some(stack_id) = entered.stack_id {
        // SAFETY: an invocation's frame holds valid arguments at the offsets of its signature.
        unsafe { calls::exit(context, call.signature(), stack_id, call.frame(), result) };
    }
}

/// Adds to `group` what a call other than a request does.
///
/// # Safety
/// RCCL has accepted the call.
unsafe fn note(communicators: &Communicators, effect: Effect, call: &Invocation<'_>, group: &mut Group) {
    let mut expect =
        |place: u64, identity| group.new_communicators.extend((place != 0).then_some((place, identity)));
    match effect {
        Effect::StartGroup => group.depth += 1,
        Effect::InitRank => {
            // SAFETY: the third argument is an `ncclUniqueId`, which is passed by value.
            let unique_id =
                unsafe { *call.frame().add(call.signature().parameters[2].offset).cast::<[u64; 16]>() };
            expect(call.word(0), identity(&unique_id));
        }
        Effect::InitAll => {
            let shared = identity(&[std::process::id().into(), now_ns()]);
            (0..u64::from(call.word(1) as u32)).for_each(|rank| expect(call.word(0) + rank * 8, shared));
        }
        Effect::Split => {
            expect(call.word(3), communicators.split(call.word(0), (call.word(1) as u32).into()))
        }
        Effect::Shrink => expect(call.word(3), communicators.split(call.word(0), u64::MAX)),
        _ => {}
    }
}
