//! The thread that passes records on, to the spool and to subscribers.

use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicPtr, AtomicU16, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;

use rocpd_spool::{Position, Settings, Spool, Status, now_ns};

use crate::buffers::Chunk;
use crate::handover::Collector;
use crate::output::Output;
use crate::session::Session;
use crate::subscribers::{self, Catalogue};
use crate::support::{complain, lock, spawn, wait_until};
use crate::{gpu, panics};

/// Well within the 50 ms after which a finished record has to survive the process.
const INTERVAL: Duration = Duration::from_millis(4);
const INTERVAL_WITH_SUBSCRIBERS: Duration = Duration::from_millis(1);
/// How stale the time in the status file may be. It is the end of a process that was killed.
const HEARTBEAT_NS: u64 = 40_000_000;
/// How long a caller waits for the disk, or the collector, before it goes on without.
const FLUSH_LIMIT: Duration = Duration::from_secs(10);

const RUNNING: u16 = u16::MAX;

/// Requests are atomics, so that they can be made whatever locks the caller's thread holds.
struct Requests {
    flushes_asked: AtomicU64,
    flushes_done: AtomicU64,
    exit_status: AtomicU16,
    /// How far the last flush has reached.
    flushed: Mutex<Option<(Spool, Collector, Position)>>,
}

pub struct Writer {
    pid: u32,
    thread: Option<Thread>,
    requests: Arc<Requests>,
}

/// Null or leaked. A forked child needs a new cell, as its parent's may have been in mid-use.
static CURRENT: AtomicPtr<OnceLock<Writer>> = AtomicPtr::new(null_mut());

impl Writer {
    /// Starts the output. Until then, a process that only links HIP leaves nothing behind.
    #[inline]
    pub fn activate(session: &'static Session) -> &'static Self {
        match Self::cell() {
            Some(cell) => cell.get_or_init(|| Self::start(session)),
            None => {
                // Of two threads that come at once, one leaks a cell that nobody sees.
                let _ = CURRENT.compare_exchange(null_mut(), Box::into_raw(Box::default()), AcqRel, Acquire);
                Self::activate(session)
            }
        }
    }

    pub fn active() -> Option<&'static Self> {
        Self::cell()?.get()
    }

    fn cell() -> Option<&'static OnceLock<Self>> {
        // SAFETY: it is null or leaked.
        unsafe { CURRENT.load(Acquire).as_ref() }
    }

    /// Lets a forked child start anew.
    pub fn forget() {
        CURRENT.store(null_mut(), Release);
    }

    fn start(session: &'static Session) -> Self {
        let settings = session.final_settings();
        let requests = Arc::new(Requests {
            flushes_asked: 0.into(),
            flushes_done: 0.into(),
            exit_status: RUNNING.into(),
            flushed: Mutex::new(None),
        });
        let shared = requests.clone();
        let thread = spawn("rocpd-writer", move || {
            if panics::upholding(|| run(session, &settings, &shared)).is_none() {
                panics::notice().inspect(|notice| complain(notice));
            }
            shared.flushes_done.store(u64::MAX, Release);
        });
        if thread.is_none() {
            complain("cannot start a thread, so nothing is traced");
        }
        let writer = Self { pid: std::process::id(), thread, requests };
        // Even a process that is killed at once then has its spool. The wait is short because a
        // caller in a library's constructor holds a lock that the new thread may need.
        writer.ask(Duration::from_millis(250));
        writer
    }

    /// Passes on all that has finished, and says whether that was done in time.
    pub fn flush(&self) -> bool {
        self.ask(FLUSH_LIMIT)
    }

    /// As [`flush`](Self::flush), and then waits for the records to reach the database.
    pub fn flush_to_database(&self) -> bool {
        if !self.flush() {
            return false;
        }
        let Some((spool, collector, position)) = lock(&self.requests.flushed).clone() else { return true };
        wait_until(FLUSH_LIMIT, || spool.collected() >= position || !collector.is_expected(&spool));
        spool.collected() >= position
    }

    /// Ends the trace. It is async-signal-safe.
    pub fn finish(&self, exit_status: u8, limit: Duration) {
        // A child of `vfork` shares our memory, and its end is not ours.
        if self.pid == std::process::id() {
            self.requests.exit_status.store(exit_status.into(), Release);
            self.ask(limit);
        }
    }

    fn ask(&self, limit: Duration) -> bool {
        // A child made by a bare `clone` runs no fork handlers, and has no such thread.
        let Some(thread) = self.thread.as_ref().filter(|_| self.pid == std::process::id()) else {
            return false;
        };
        if subscribers::is_in_receiver() {
            return false;
        }
        let number = self.requests.flushes_asked.fetch_add(1, AcqRel) + 1;
        thread.unpark();
        wait_until(limit, || self.requests.flushes_done.load(Acquire) >= number)
    }
}

struct Work {
    session: &'static Session,
    output: Option<Output>,
    catalogue: Catalogue,
    chunks: Vec<Chunk>,
    status: Status,
}

fn run(session: &'static Session, settings: &Settings, requests: &Requests) {
    let output = settings.database.then(|| Output::create(settings)).and_then(|output| {
        let place = settings.directory.display();
        output.inspect_err(|error| complain(&format!("cannot write a trace in {place}: {error}"))).ok()
    });
    let mut work = Work {
        session,
        output,
        catalogue: Catalogue::default(),
        chunks: Vec::new(),
        status: Status::default(),
    };
    work.pass_on(Duration::ZERO);
    let collector =
        work.output.as_ref().map_or(Collector::Missing, |output| Collector::find(settings, &output.spool));
    let exit_status = loop {
        let asked = requests.flushes_asked.load(Acquire);
        if let Ok(exit_status) = u8::try_from(requests.exit_status.load(Acquire)) {
            break exit_status;
        }
        if asked > requests.flushes_done.load(Acquire) {
            work.flush(gpu::retire_finished);
            *lock(&requests.flushed) =
                work.output.as_ref().map(|output| (output.spool.clone(), collector, output.position));
            requests.flushes_done.store(asked, Release);
        } else {
            work.pass_on(Duration::from_micros(200));
        }
        thread::park_timeout(if session.subscribers.any() { INTERVAL_WITH_SUBSCRIBERS } else { INTERVAL });
    };
    work.flush(gpu::drain);
    work.finish(exit_status, collector);
}

impl Work {
    fn flush(&mut self, retire: fn()) {
        const PATIENCE: Duration = Duration::from_millis(200);
        // First what is there, since retiring takes locks that an interrupted thread may hold.
        self.pass_on(Duration::ZERO);
        retire();
        self.pass_on(PATIENCE);
    }

    fn pass_on(&mut self, patience: Duration) {
        let session = self.session;
        panics::notice().inspect(|notice| session.notice(notice));
        session.buffers.take_activity(patience, &mut self.chunks);
        // Taken second, they cover all of that activity.
        let definitions = session.buffers.take_definitions();
        if let Some(output) = &mut self.output {
            output.define(&definitions);
            for chunk in &self.chunks {
                output.append(&chunk.bytes).unwrap_or_else(|counter| session.count(counter, chunk.records));
            }
            let status = Status { counters: session.counters(), time_ns: now_ns(), exit_status: None };
            if status.counters != self.status.counters || status.time_ns > self.status.time_ns + HEARTBEAT_NS
            {
                // A lasting failure is reported at exit.
                let _ = output.report(&status);
                self.status = status;
            }
        }
        panics::tracing(|| self.catalogue.learn(&definitions));
        for chunk in self.chunks.drain(..) {
            panics::tracing(|| session.subscribers.deliver(&mut self.catalogue, &chunk.bytes));
            session.buffers.give_back(chunk);
        }
    }

    fn finish(self, exit_status: u8, collector: Collector) {
        let Some(output) = self.output else { return self.session.show_notices() };
        let status =
            Status { counters: self.session.counters(), time_ns: now_ns(), exit_status: Some(exit_status) };
        if let Err(error) = output.report(&status) {
            complain(&format!(
                "records were lost: cannot write to {}: {error}",
                output.spool.path().display()
            ));
        }
        collector.await_database(&output.close());
    }
}
