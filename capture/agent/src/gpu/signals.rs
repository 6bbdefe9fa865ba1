//! What the program's signals stand for, and the loans through which we read their times.
//!
//! Work that has a signal keeps it: HIP reads `hipEventElapsedTime` from that very signal. But the
//! program may reuse the signal as soon as the work is done, so whichever comes first settles the
//! loan: the poller, or the hook on the call that changes the signal.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rocpd_spool::now_ns;
use rocpd_spool::records::{ProducerKind, Span};
use rustc_hash::FxHashMap;

use crate::context::Place;
use crate::runtime::{Clock, Signal};

/// A barrier on a signal that more work than this shares is tied to the latest only.
const MOST_PRODUCERS: usize = 1024;

/// What a call does to a signal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Reset,
    Adjust,
    Destroy,
}

/// Work that completes a signal.
#[derive(Clone, Copy)]
pub struct Producer {
    /// `Unknown` if the work gets no row.
    pub kind: ProducerKind,
    pub id: u64,
    /// A copy has none.
    pub place: Option<Place>,
}

/// Names a loan.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Ticket(u64);

/// How we learn that work has finished, and when it ran.
#[derive(Clone, Copy)]
pub enum Timer {
    Pooled(Signal),
    Borrowed(Signal, Ticket),
}

/// The times of finished work if they can be trusted, and when it was seen to have finished.
type Outcome = (Option<Span>, u64);

struct Loan {
    ticket: Ticket,
    clock: Clock,
    queue: Option<u32>,
    /// The work has finished once the value is below this. `None` while the host changes it.
    armed_at: Option<i64>,
    stale_tick: i64,
    rivals: Rivals,
}

/// Other work that completes the same signal, and overwrites its times.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rivals {
    None,
    /// The times are ours until the value falls a second time.
    Behind,
    Anywhere,
}

impl Loan {
    /// `Some` once the work has finished.
    fn outcome(&self, signal: Signal) -> Option<Outcome> {
        let has_fallen = self.armed_at.is_some_and(|armed_at| signal.value() < armed_at);
        let is_stamped = self.clock != Clock::Copy && signal.end_tick() != self.stale_tick;
        (has_fallen || is_stamped).then(|| {
            let seen_ns = now_ns();
            let times = signal.times(self.clock, self.stale_tick).filter(|_| match self.rivals {
                Rivals::None => true,
                Rivals::Behind => {
                    self.armed_at.is_some_and(|armed_at| signal.value() >= armed_at.saturating_sub(1))
                }
                Rivals::Anywhere => false,
            });
            (times, seen_ns)
        })
    }
}

/// What a signal has meant since it was last reset.
#[derive(Default)]
struct Meaning {
    latest: Option<Producer>,
    earlier: Vec<Producer>,
    /// Whether it counts several pieces of work, so that none can be timed by it.
    is_shared: bool,
    loan: Option<Loan>,
}

impl Meaning {
    fn settle_loan(&mut self, signal: Signal, settled: &mut FxHashMap<Ticket, Outcome>) {
        if let Some((ticket, times)) =
            self.loan.as_ref().and_then(|loan| Some((loan.ticket, loan.outcome(signal)?)))
        {
            settled.insert(ticket, times);
            self.loan = None;
        }
    }

    /// The signal is about to be used again.
    fn settle(&mut self, signal: Signal, settled: &mut FxHashMap<Ticket, Outcome>) {
        self.settle_loan(signal, settled);
        if self.loan.is_none() && self.is_shared && signal.value() <= 0 {
            self.latest = None;
            self.earlier.clear();
        }
    }
}

/// Tells without a lock that a signal has no meaning to us, as is so for most that are changed.
pub struct Watched(Box<[AtomicU32]>);

impl Default for Watched {
    fn default() -> Self {
        Self((0..1 << Self::BITS).map(|_| AtomicU32::new(0)).collect())
    }
}

impl Watched {
    const BITS: u32 = 15;

    #[inline]
    pub fn may_include(&self, signal: Signal) -> bool {
        self.count(signal).load(Relaxed) != 0
    }

    /// How many signals with a meaning have this one's hash.
    #[inline]
    fn count(&self, signal: Signal) -> &AtomicU32 {
        &self.0[(signal.handle().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - Self::BITS)) as usize]
    }
}

#[derive(Default)]
pub struct Signals {
    meanings: FxHashMap<Signal, Meaning>,
    settled: FxHashMap<Ticket, Outcome>,
    last_ticket: u64,
}

impl Signals {
    /// Notes that `producer` will count `signal` down `pieces` times, and borrows that unless other
    /// work shares it.
    pub fn borrow(
        &mut self,
        watched: &Watched,
        signal: Signal,
        producer: Producer,
        clock: Clock,
        pieces: u32,
    ) -> Option<Timer> {
        let meaning = self.meanings.entry(signal).or_insert_with(|| {
            watched.count(signal).fetch_add(1, Relaxed);
            Meaning::default()
        });
        meaning.settle(signal, &mut self.settled);
        let (value, queue) = (signal.value(), producer.place.map(|place| place.queue));
        // A barrier's signal starts at 2 when a host callback is to hold the queue after it.
        meaning.is_shared |=
            meaning.loan.is_some() || value > pieces.into() && producer.kind != ProducerKind::Barrier;
        let earlier = meaning.latest.replace(producer);
        if meaning.is_shared {
            if meaning.earlier.len() >= MOST_PRODUCERS {
                meaning.earlier.drain(..MOST_PRODUCERS / 2);
            }
            meaning.earlier.extend(earlier);
            if let Some(loan) = &mut meaning.loan {
                let is_behind = queue.is_some() && queue == loan.queue;
                loan.rivals = loan.rivals.max(if is_behind { Rivals::Behind } else { Rivals::Anywhere });
            }
            return None;
        }
        self.last_ticket += 1;
        let (ticket, stale_tick) = (Ticket(self.last_ticket), signal.end_tick());
        meaning.loan = Some(Loan {
            ticket,
            clock,
            queue,
            armed_at: Some(value - i64::from(pieces) + 1),
            stale_tick,
            rivals: Rivals::None,
        });
        Some(Timer::Borrowed(signal, ticket))
    }

    /// The work that completes `signal`.
    pub fn producers(&self, signal: Signal) -> impl Iterator<Item = Producer> {
        self.meanings
            .get(&signal)
            .into_iter()
            .flat_map(|meaning| meaning.earlier.iter().copied().chain(meaning.latest))
    }

    /// Ends a loan if its work has finished, and gives the times.
    pub fn redeem(&mut self, signal: Signal, ticket: Ticket) -> Option<Outcome> {
        self.settled.remove(&ticket).or_else(|| {
            let meaning = self.meanings.get_mut(&signal)?;
            let times = meaning.loan.as_ref()?.outcome(signal)?;
            meaning.loan = None;
            Some(times)
        })
    }

    /// Reads the times of a loan now, if its work has finished.
    pub fn settle_loan(&mut self, signal: Signal) {
        if let Some(meaning) = self.meanings.get_mut(&signal) {
            meaning.settle_loan(signal, &mut self.settled);
        }
    }

    /// Ends a loan whose work will never finish.
    pub fn cancel(&mut self, signal: Signal, ticket: Ticket) {
        self.settled.remove(&ticket);
        if let Some(meaning) = self.meanings.get_mut(&signal)
            && meaning.loan.take_if(|loan| loan.ticket == ticket).is_some()
        {
            meaning.latest = None;
        }
    }

    /// Says whether a loan is still open, so that [`changed`](Self::changed) has to follow.
    pub fn will_change(&mut self, watched: &Watched, signal: Signal, change: Change) -> bool {
        let Some(meaning) = self.meanings.get_mut(&signal) else { return false };
        meaning.settle(signal, &mut self.settled);
        match (&mut meaning.loan, change) {
            (Some(loan), Change::Destroy) => drop(self.settled.insert(loan.ticket, (None, now_ns()))),
            (Some(loan), _) => {
                loan.armed_at = None;
                return true;
            }
            // Counting down to 0 completes what the signal stands for; counting up from there reuses it.
            (None, Change::Adjust) if meaning.is_shared || signal.value() > 0 => return false,
            (None, _) => {}
        }
        self.meanings.remove(&signal);
        watched.count(signal).fetch_sub(1, Relaxed);
        false
    }

    pub fn changed(&mut self, signal: Signal) {
        if let Some(loan) = self.meanings.get_mut(&signal).and_then(|meaning| meaning.loan.as_mut()) {
            loan.armed_at = Some(signal.value());
        }
    }
}
