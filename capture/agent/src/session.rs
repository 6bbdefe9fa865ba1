//! The trace of one process: its settings, and when it collects.

use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicU64};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use rocpd_spool::records::{Notice, Record};
use rocpd_spool::{Counter, Domain, Domains, InvalidSetting, Settings};

use crate::buffers::Buffers;
use crate::markers::OpenRanges;
use crate::subscribers::Subscribers;
use crate::writer::Writer;
use crate::{complain, lock, process};

/// Sessions are never freed: wrappers may run until the process is gone.
static CURRENT: AtomicPtr<Session> = AtomicPtr::new(null_mut());

/// Counts from 1.
#[derive(Default)]
#[repr(align(64))]
pub struct Ids(AtomicU64);

impl Ids {
    pub const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    #[inline]
    pub fn next(&self) -> u64 {
        self.0.fetch_add(1, Relaxed) + 1
    }
}

#[derive(Default)]
pub struct Session {
    pub pid: u32,
    /// They can change until the session is [activated](Self::activate).
    settings: Mutex<Settings>,
    domains: AtomicU8,
    begin_ns: AtomicU64,
    end_ns: AtomicU64,
    paused: AtomicBool,
    counters: [AtomicU64; Counter::ALL.len()],
    notices: Mutex<Vec<String>>,
    writer: OnceLock<Writer>,
    pub buffers: Buffers,
    pub subscribers: Subscribers,
    pub open_ranges: OpenRanges,
    pub stack_ids: Ids,
}

impl Session {
    /// This process's session.
    pub fn get() -> &'static Self {
        Self::existing().unwrap_or_else(Self::create)
    }

    fn existing() -> Option<&'static Self> {
        // SAFETY: it is null or leaked.
        unsafe { CURRENT.load(Acquire).as_ref() }
    }

    #[cold]
    fn create() -> &'static Self {
        let (settings, invalid) = Settings::from_environment();
        let session = Box::leak(Box::<Self>::default());
        session.apply(&settings);
        (session.pid, session.settings) = (std::process::id(), Mutex::new(settings));
        invalid.iter().for_each(|setting| session.notice(&format!("{setting}; it was ignored")));
        // Of two threads that come at once, one leaks a session that nobody sees.
        let _ = CURRENT.compare_exchange(null_mut(), session, AcqRel, Acquire);
        Self::get()
    }

    fn apply(&self, settings: &Settings) {
        let nanoseconds = |time: Duration| u64::try_from(time.as_nanos()).unwrap_or(u64::MAX);
        let begin = process::start_ns().saturating_add(nanoseconds(settings.delay));
        self.begin_ns.store(if settings.delay.is_zero() { 0 } else { begin }, Relaxed);
        self.end_ns.store(begin.saturating_add(settings.duration.map_or(u64::MAX, nanoseconds)), Relaxed);
        self.domains.store(settings.domains.0, Relaxed);
        self.paused.store(settings.paused, Relaxed);
        self.buffers.set_limit(settings.buffer_kib as usize * 1024);
    }

    /// Changes a setting. Gives `None` if it is too late.
    pub fn configure(&self, name: &str, value: &str) -> Option<Result<(), InvalidSetting>> {
        let mut settings = lock(&self.settings);
        self.writer.get().is_none().then(|| settings.set(name, value).map(|()| self.apply(&settings)))
    }

    pub fn settings(&self) -> Settings {
        lock(&self.settings).clone()
    }

    /// Starts the output. Until then, a process that only links HIP leaves nothing behind.
    #[inline]
    pub fn activate(&'static self) -> &'static Writer {
        self.writer.get_or_init(|| Writer::start(self))
    }

    #[inline]
    pub fn traces(&self, domain: Domain) -> bool {
        Domains(self.domains.load(Relaxed)).has(domain)
    }

    /// Whether activity that begins at `time_ns` is to be kept.
    #[inline]
    pub fn collects_at(&self, time_ns: u64) -> bool {
        !self.paused.load(Relaxed)
            && (self.begin_ns.load(Relaxed)..self.end_ns.load(Relaxed)).contains(&time_ns)
    }

    pub fn set_paused(&self, paused: bool) {
        self.paused.store(paused, Relaxed);
    }

    pub fn count(&self, counter: Counter, amount: u64) {
        self.counters[counter as usize].fetch_add(amount, Relaxed);
    }

    pub fn counters(&self) -> [u64; Counter::ALL.len()] {
        self.counters.each_ref().map(|counter| counter.load(Relaxed))
    }

    pub fn define<'a>(&self, record: impl Into<Record<'a>>) {
        self.buffers.define([record.into()]);
    }

    /// Stores something that the user should know, once.
    pub fn notice(&self, text: &str) {
        let mut notices = lock(&self.notices);
        if !notices.iter().any(|notice| notice == text) {
            notices.push(text.into());
            self.define(Notice { text });
        }
    }

    /// Shows the notices of a session that has no database to hold them.
    pub fn show_notices(&self) {
        lock(&self.notices).iter().for_each(|notice| complain(notice));
    }

    /// Lets a forked child start anew.
    pub fn forget() {
        CURRENT.store(null_mut(), Release);
    }

    /// The writer of this process's session, if that is active.
    pub fn active_writer() -> Option<&'static Writer> {
        Self::existing()?.writer.get()
    }
}
