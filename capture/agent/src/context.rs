//! What each thread is doing: its open calls and ranges, which its GPU work is attributed to.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::ptr::null;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use rocpd_spool::delivery::{Activity, Kind};
use rocpd_spool::records::{CallStack, Entry, Origin, Span, Stall};
use rocpd_spool::{Counter, now_ns};

use crate::buffers::Lane;
use crate::call_stacks::Walker;
use crate::session::Session;
use crate::streams::{Stream, StreamCache};

thread_local! {
    // No destructor: Rust's would run before the program's global destructors, which call HIP.
    static CONTEXT: Cell<*const Context> = const { Cell::new(null()) };
}

/// Frees the context of a thread that ends. Unlike a `thread_local`'s destructor, not at `exit`.
static CLEANUP: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();

/// A call that has not returned.
#[derive(Clone, Copy, Default)]
pub struct Frame {
    pub stack_id: u64,
    pub parent_stack_id: u64,
    pub start_ns: u64,
}

/// A packet's slot: unique within the process.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    pub queue: u32,
    pub index: u64,
}

/// What the outermost open HIP call has asked for, and submitted so far.
#[derive(Clone, Copy, Default)]
pub struct HipCall {
    pub stack_id: u64,
    pub stream: Stream,
    pub known_stream_id: Option<u32>,
    pub graph_exec: u32,
    pub packets: u64,
    pub last: Option<Place>,
    pub before_last: Option<Place>,
}

impl HipCall {
    #[inline]
    pub fn stream_id(&mut self, session: &Session, cache: &mut StreamCache) -> u32 {
        *self.known_stream_id.get_or_insert_with(|| session.streams.id(cache, self.stream))
    }
}

/// A HIP call that has submitted a kernel.
pub struct Launch {
    pub stream: Stream,
    pub stack_id: u64,
}

/// What a thread does that is to be attributed to its open call.
#[derive(Clone, Copy)]
pub enum Deed {
    Packets { first: Place, count: u64 },
    Copy,
    Allocation,
}

/// A pushed ROCTx range.
pub struct Range {
    /// 0 if it was pushed while nothing was collected.
    pub stack_id: u64,
    pub message: Arc<str>,
}

/// What GPU work inherits from the thread that submits it.
#[derive(Clone, Default)]
pub struct Attribution {
    pub origin: Origin,
    pub graph_exec: u32,
    pub label: Option<Arc<str>>,
    /// Set if the call will say, on returning, what its packets mean for an event.
    pub claimant: Option<&'static Lane>,
}

#[derive(Default)]
pub struct Stacks {
    pub frames: Vec<Frame>,
    pub ranges: Vec<Range>,
    pub hip: Option<HipCall>,
    pub streams: StreamCache,
    /// HIP's current device.
    pub device: u32,
    /// The launches within the open RCCL call, if there is one.
    pub launches: Option<Vec<Launch>>,
    walker: Option<Box<Walker>>,
}

impl Stacks {
    /// The innermost open call, or else range.
    #[inline]
    pub fn parent(&self) -> u64 {
        let range = || self.ranges.last().map_or(0, |range| range.stack_id);
        self.frames.last().map_or_else(range, |frame| frame.stack_id)
    }
}

pub struct Context {
    pub session: &'static Session,
    pub thread: u32,
    pub lane: &'static Lane,
    is_emitting: Cell<bool>,
    stacks: RefCell<Stacks>,
}

impl Context {
    /// The calling thread's context. It must not be kept beyond the hook that asked for it.
    #[inline]
    pub fn get() -> &'static Self {
        Self::existing().unwrap_or_else(Self::create)
    }

    #[inline]
    fn existing() -> Option<&'static Self> {
        // SAFETY: it is null, or lives until its thread ends.
        unsafe { CONTEXT.get().as_ref() }
    }

    #[cold]
    fn create() -> &'static Self {
        let session = Session::get();
        let context = Box::leak(Box::new(Self {
            session,
            // SAFETY: `gettid` has no preconditions.
            thread: unsafe { libc::syscall(libc::SYS_gettid) } as u32,
            lane: session.buffers.take_lane(),
            is_emitting: Cell::new(false),
            stacks: RefCell::default(),
        }));
        CLEANUP.get_or_init(|| {
            let mut key = 0;
            // SAFETY: `key` is writable, and `destroy` takes what `install` stores.
            (unsafe { libc::pthread_key_create(&mut key, Some(Self::destroy)) } == 0).then_some(key)
        });
        Self::install(context);
        context
    }

    fn install(context: *const Self) {
        CONTEXT.set(context);
        if let Some(&Some(key)) = CLEANUP.get() {
            // SAFETY: the key is never deleted.
            unsafe { libc::pthread_setspecific(key, context.cast()) };
        }
    }

    unsafe extern "C" fn destroy(context: *mut c_void) {
        CONTEXT.set(null());
        // SAFETY: `create` leaked it, and its thread is in no hook now.
        unsafe { Box::from_raw(context.cast::<Self>()) }.lane.release();
    }

    /// Abandons the calling thread's context.
    pub fn forget() {
        Self::install(null());
    }

    /// Gives `None` in a signal handler that has interrupted the agent.
    #[inline]
    pub fn stacks<T>(&self, visit: impl FnOnce(&mut Stacks) -> T) -> Option<T> {
        self.stacks.try_borrow_mut().ok().map(|mut stacks| visit(&mut stacks))
    }

    #[inline]
    pub fn emit<'a>(&self, record: impl Into<Entry<'a>>) {
        self.emit_to(self.lane, &record.into());
    }

    #[inline]
    pub fn emit_to(&self, lane: &Lane, record: &Entry<'_>) {
        // A signal handler must not wait for the lock that its own thread holds.
        let is_reentered = self.is_emitting.replace(true);
        if is_reentered || !self.session.buffers.write(lane, record) {
            self.session.count(Counter::Overrun, 1);
        }
        self.is_emitting.set(is_reentered);
    }

    /// Records where in the program this thread is, if stacks were asked for, as the place of `stack_id`.
    #[inline]
    pub fn record_call_stack(&self, stacks: &mut Stacks, stack_id: u64) {
        if self.session.records_call_stacks() {
            self.walk(stacks, stack_id);
        }
    }

    #[inline(never)]
    fn walk(&self, stacks: &mut Stacks, stack_id: u64) {
        let walker = stacks.walker.get_or_insert_with(|| Box::new(Walker::for_this_thread()));
        if let Some(frame) = walker.innermost_frame(self.session) {
            self.emit(CallStack { stack_id, frame });
        }
    }

    /// Records that the agent has held up this thread since `start_ns`.
    pub fn stalled(&self, reason: &str, queue: u32, start_ns: u64) {
        self.emit(Stall {
            thread: self.thread,
            queue,
            reason,
            span: Span { start: start_ns, end: now_ns() },
        });
    }

    /// If anyone wants callbacks for `kind`, lets `describe` pass them an activity.
    #[inline]
    pub fn call_back(&self, kind: Kind, describe: impl FnOnce(&dyn Fn(&Activity<'_>))) {
        if let Some(start_ns) = self.session.subscribers.call_back(kind, describe) {
            self.stalled("subscriber", 0, start_ns);
        }
    }

    /// For work whose submitter is not known.
    pub fn unattributed(&self) -> Attribution {
        let origin = Origin { thread: self.thread, stack_id: self.session.stack_ids.next(), stream: 0 };
        Attribution { origin, ..Attribution::default() }
    }

    /// Attributes what is done at `time_ns`; `None` if it is not to be traced.
    #[inline]
    pub fn attribute(&self, time_ns: u64, deed: Deed) -> Option<Attribution> {
        self.stacks(|stacks| {
            let label = |ranges: &[Range]| ranges.last().map(|range| range.message.clone());
            let Some(call) = &mut stacks.hip else {
                let fresh = || self.session.collects_at(time_ns).then(|| self.session.stack_ids.next());
                let stack_id = stacks.frames.last().map(|frame| frame.stack_id).or_else(fresh)?;
                self.record_call_stack(stacks, stack_id);
                let origin = Origin { thread: self.thread, stack_id, stream: 0 };
                return Some(Attribution { origin, label: label(&stacks.ranges), ..Attribution::default() });
            };
            if let Deed::Packets { first, count: count @ 1.. } = deed {
                call.before_last = call.last.replace(Place { index: first.index + count - 1, ..first });
                call.packets += count;
            }
            let stream = match deed {
                Deed::Allocation => call.known_stream_id.unwrap_or(0),
                _ => call.stream_id(self.session, &mut stacks.streams),
            };
            Some(Attribution {
                origin: Origin { thread: self.thread, stack_id: call.stack_id, stream },
                graph_exec: call.graph_exec,
                label: label(&stacks.ranges),
                claimant: (self.lane.claiming.load(Relaxed) != 0).then_some(self.lane),
            })
        })?
    }
}
