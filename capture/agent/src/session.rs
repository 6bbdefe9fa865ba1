//! The trace of one process: its settings, and when it collects.

use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicU64};
use std::time::Duration;

use rocpd_spool::records::{Entry, Notice};
use rocpd_spool::{Counter, Domain, Domains, InvalidSetting, Settings};
use rustc_hash::FxHashMap;

use crate::apis::Api;
use crate::buffers::Buffers;
use crate::frame_tree::FrameTree;
use crate::process;
use crate::streams::Streams;
use crate::subscribers::Subscribers;
use crate::support::{Ids, complain, lock};

/// Sessions are never freed: wrappers may run until the process is gone.
static CURRENT: AtomicPtr<Session> = AtomicPtr::new(null_mut());

#[derive(Default)]
pub struct Session {
    pub pid: u32,
    settings: Mutex<Settings>,
    are_settings_final: AtomicBool,
    domains: AtomicU8,
    /// A bit for each [`Api`] whose calls are recorded.
    apis: AtomicU8,
    records_call_stacks: AtomicBool,
    begin_ns: AtomicU64,
    end_ns: AtomicU64,
    paused: AtomicBool,
    counters: [AtomicU64; Counter::ALL.len()],
    notices: Mutex<Vec<String>>,
    pub buffers: Buffers,
    pub subscribers: Subscribers,
    pub streams: Streams,
    pub frame_tree: Mutex<FrameTree>,
    /// The stack ids of the ranges that were started and not stopped, by ROCTx's id.
    pub open_ranges: Mutex<FxHashMap<u64, u64>>,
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
        let recorded = Api::ALL.iter().filter(|api| api.is_recorded_with(settings));
        self.apis.store(recorded.fold(0, |bits, &api| bits | 1 << api as u8), Relaxed);
        self.records_call_stacks.store(settings.stacks, Relaxed);
        self.paused.store(settings.paused, Relaxed);
        self.buffers.set_limit(settings.buffer_kib as usize * 1024);
    }

    /// Changes a setting. Gives `None` if it is too late.
    pub fn configure(&self, name: &str, value: &str) -> Option<Result<(), InvalidSetting>> {
        let mut settings = lock(&self.settings);
        (!self.are_settings_final.load(Relaxed))
            .then(|| settings.set(name, value).map(|()| self.apply(&settings)))
    }

    /// The settings, which cannot be changed from now on.
    pub fn final_settings(&self) -> Settings {
        let settings = lock(&self.settings);
        self.are_settings_final.store(true, Relaxed);
        settings.clone()
    }

    #[inline]
    pub fn records(&self, api: Api) -> bool {
        self.apis.load(Relaxed) & 1 << api as u8 != 0
    }

    #[inline]
    pub fn records_call_stacks(&self) -> bool {
        self.records_call_stacks.load(Relaxed)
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

    pub fn define<'a>(&self, record: impl Into<Entry<'a>>) {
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
}
