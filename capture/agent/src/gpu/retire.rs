//! Turns finished packets into records.

use std::collections::VecDeque;
use std::mem::{swap, take};
use std::sync::atomic::Ordering::Acquire;

use rocpd_spool::Counter;
use rocpd_spool::records::{Barrier, Dependency, Dispatch, Role, Span};

use super::events::Passed;
use super::signals::Timer;
use super::submit::{Row, Work};
use super::{Gpu, Place, Queue};
use crate::context::Context;
use crate::hsa::{Clock, Signal};
use crate::lock;

/// How far to look past a packet that is still running, for others that overlap it.
const MOST_OVERLAPPING: usize = 512;

#[derive(Default)]
pub struct Pending {
    works: VecDeque<Work>,
    /// Empty between rounds; they are kept for their capacity.
    arrived: Vec<Work>,
    running: Vec<Work>,
    freed: Vec<Signal>,
}

impl Gpu {
    /// `Some` once the work has finished, with its times or else zeros. A signal of ours goes to `freed`.
    pub(super) fn read(&self, timer: Timer, clock: Clock, freed: &mut Vec<Signal>) -> Option<Span> {
        let times = match timer {
            Timer::Pooled(signal) if signal.value() > 0 => return None,
            Timer::Pooled(signal) => {
                let times = signal.times(clock, 0);
                signal.rearm();
                freed.push(signal);
                times
            }
            Timer::Borrowed(signal, ticket) => self.ledger().signals.redeem(signal, ticket)?,
        };
        Some(times.unwrap_or_else(|| {
            self.session.count(Counter::Untimed, 1);
            Span::default()
        }))
    }

    /// Records the queue's finished packets, and gives the number of the others.
    pub(super) fn retire_queue(&self, queue: &Queue) -> usize {
        let context = Context::get();
        let Pending { works, arrived, running, freed } = &mut *lock(&queue.pending);
        swap(arrived, &mut lock(&queue.intake).submitted);
        works.extend(arrived.drain(..));
        while let Some(work) = works.pop_front() {
            let is_claimable = work
                .owner
                .claimant
                .is_some_and(|lane| lane.claiming.load(Acquire) == work.owner.origin.stack_id);
            let clock = Clock::Packet(queue.agent.handle);
            if let Some(span) = (!is_claimable).then(|| self.read(work.timer, clock, freed)).flatten() {
                self.record(context, queue, &work, span);
                continue;
            }
            // Nothing starts behind an unfinished barrier, or behind a packet that waits for this.
            let is_barrier = matches!(work.row, Row::Barrier { .. });
            let blocks =
                !is_claimable && (is_barrier || !running.is_empty() && work.packet.waits_for_earlier());
            running.push(work);
            if blocks || running.len() >= MOST_OVERLAPPING {
                break;
            }
        }
        running.drain(..).rev().for_each(|work| works.push_front(work));
        self.pool.give_back(freed);
        works.len()
    }

    fn record(&self, context: &Context, queue: &Queue, work: &Work, span: Span) {
        let (origin, agent) = (work.owner.origin, queue.agent.node);
        let passed = Passed { place: Place { queue: queue.id, index: work.index }, agent, span };
        match work.row {
            Row::Barrier { id, previous_dispatch, enqueue_ns } => {
                let (mut ledger, mut role) = (self.ledger(), Role::Other);
                ledger.remove_barrier(passed.place, |ledger, producer| {
                    context.emit(Dependency { barrier: id, kind: producer.kind, producer: producer.id });
                    if producer.place.is_some_and(|source| ledger.events.pass_wait(context, &passed, source))
                    {
                        role = Role::Wait;
                    }
                });
                if ledger.events.pass(context, &passed) {
                    role = Role::Record;
                }
                drop(ledger);
                return context.emit(Barrier {
                    id,
                    origin,
                    agent,
                    queue: queue.id,
                    packet_index: work.index,
                    previous_dispatch,
                    graph_exec: work.owner.graph_exec,
                    role,
                    enqueue_ns,
                    span,
                });
            }
            Row::Dispatch { id, kernel, graph } => {
                let (private_segment_size, group_segment_size) = work.packet.segment_sizes();
                context.emit(Dispatch {
                    id,
                    origin,
                    agent,
                    queue: queue.id,
                    kernel,
                    span,
                    workgroup: work.packet.workgroup(),
                    grid: work.packet.grid(),
                    private_segment_size,
                    group_segment_size,
                    graph,
                    label: work.owner.label.as_deref().unwrap_or_default(),
                });
            }
            Row::None => {}
        }
        if work.owner.claimant.is_some() {
            self.ledger().events.pass(context, &passed);
        }
    }

    /// Gives up the packets of a queue that has been destroyed, and frees what it held.
    pub(super) fn abandon(&self, queue: &Queue) {
        self.retire_queue(queue);
        let (works, mut freed) = (take(&mut *lock(&queue.pending)).works, Vec::new());
        self.session.count(Counter::Unfinished, works.len() as u64);
        for work in works {
            let mut ledger = self.ledger();
            ledger.remove_barrier(Place { queue: queue.id, index: work.index }, |_, _| {});
            match work.timer {
                Timer::Pooled(signal) => freed.push(signal),
                Timer::Borrowed(signal, ticket) => ledger.signals.cancel(signal, ticket),
            }
        }
        freed.iter().for_each(|signal| signal.rearm());
        self.pool.give_back(&mut freed);
        self.return_signals(queue);
        take(&mut *lock(&queue.intake));
    }

    pub(super) fn return_signals(&self, queue: &Queue) {
        self.pool.give_back(&mut take(&mut *lock(&queue.workbench)).signals);
    }
}
