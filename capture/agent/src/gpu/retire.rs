//! Turns finished packets into records.

use std::mem::{swap, take};
use std::sync::atomic::Ordering::Acquire;

use rocpd_spool::Counter;
use rocpd_spool::records::{Barrier, Dependency, Dispatch, Role, Span};

use super::events::Passed;
use super::packet::Kind;
use super::state::Gpu;
use super::work::{BarrierRow, DispatchRow, Pending, Queue, Work};
use crate::context::{Context, Place};
use crate::panics::{self, Site};
use crate::runtime::Clock;
use crate::support::lock;

/// How far to look past a packet that is still running, for others that overlap it.
const MOST_OVERLAPPING: usize = 512;

impl Gpu {
    /// Records all that has finished, and gives the number of packets and copies that have not.
    pub(super) fn retire(&self) -> usize {
        self.all_queues().into_iter().map(|queue| self.retire_queue(queue)).sum::<usize>()
            + self.retire_copies()
    }

    /// Records the queue's finished packets, and gives the number of the others.
    pub fn retire_queue(&self, queue: &Queue) -> usize {
        let context = Context::get();
        let Pending { works, timeline, arrived, running, done, finished, freed } = &mut *lock(&queue.pending);
        swap(arrived, &mut lock(&queue.intake).submitted);
        works.extend(arrived.drain(..));
        while let Some(work) = works.pop_front() {
            let is_claimable = work
                .owner
                .claimant
                .is_some_and(|lane| lane.claiming.load(Acquire) == work.owner.origin.stack_id);
            let clock = Clock::Packet(queue.agent.handle);
            if let Some(times) =
                (!is_claimable).then(|| self.read(work.timer, clock, work.enqueue_ns, freed)).flatten()
            {
                panics::inject(Site::Poller);
                finished.push(times);
                done.push(work);
                continue;
            }
            // Nothing starts behind an unfinished barrier, or behind a packet that waits for this.
            let is_barrier = work.packet.kind() == Kind::Barrier;
            let blocks =
                !is_claimable && (is_barrier || !running.is_empty() && work.packet.waits_for_earlier());
            running.push(work);
            if blocks || running.len() >= MOST_OVERLAPPING {
                break;
            }
        }
        running.drain(..).rev().for_each(|work| works.push_front(work));
        self.pool.give_back(freed);
        timeline.fit(finished);
        for (work, times) in done.drain(..).zip(finished.drain(..)) {
            self.record(context, queue, &work, times.span);
        }
        works.len()
    }

    fn record(&self, context: &Context, queue: &Queue, work: &Work, span: Span) {
        let agent = queue.agent.node;
        let passed = Passed { place: Place { queue: queue.id, index: work.index }, agent, span };
        if let Some(row) = work.barrier {
            if work.packet.kind() == Kind::Barrier {
                return self.record_barrier(context, work, row, &passed);
            }
            // Of a wait that a dispatch carries, all that is known is that it ended when the kernel began.
            let span = Span { start: span.start, end: span.start };
            self.record_barrier(context, work, row, &Passed { span, ..passed });
        }
        if let Some(DispatchRow { id, kernel, graph }) = work.dispatch {
            let (private_segment_size, group_segment_size) = work.packet.segment_sizes();
            context.emit(Dispatch {
                id,
                origin: work.owner.origin,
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
        if work.owner.claimant.is_some() {
            self.ledger().events.pass(context, &passed);
        }
    }

    fn record_barrier(&self, context: &Context, work: &Work, row: BarrierRow, passed: &Passed) {
        let (mut ledger, mut role) = (self.ledger(), Role::Other);
        ledger.remove_barrier(passed.place, |ledger, producer| {
            context.emit(Dependency { barrier: row.id, kind: producer.kind, producer: producer.id });
            if producer.place.is_some_and(|source| ledger.events.pass_wait(context, passed, source)) {
                role = Role::Wait;
            }
        });
        if work.packet.kind() == Kind::Barrier && ledger.events.pass(context, passed) {
            role = Role::Record;
        }
        drop(ledger);
        context.emit(Barrier {
            id: row.id,
            origin: work.owner.origin,
            agent: passed.agent,
            queue: passed.place.queue,
            packet_index: work.index,
            previous_dispatch: row.previous_dispatch,
            graph_exec: work.owner.graph_exec,
            role,
            enqueue_ns: work.enqueue_ns,
            span: passed.span,
        });
    }

    /// Gives up the packets of a queue that has been destroyed, and frees what it held.
    pub fn abandon(&self, queue: &Queue) {
        if self.retire_queue(queue) > 0 {
            self.store_abandoned(queue);
        }
        let works = take(&mut *lock(&queue.pending)).works;
        self.session.count(Counter::Unfinished, works.len() as u64);
        for work in works {
            self.ledger().remove_barrier(Place { queue: queue.id, index: work.index }, |_, _| {});
            self.discard(work.timer);
        }
        self.return_signals(queue);
        take(&mut *lock(&queue.intake));
    }

    pub(super) fn return_signals(&self, queue: &Queue) {
        self.pool.give_back(&mut take(&mut *lock(&queue.workbench)).signals);
    }
}
