//! Keeps the GPU's times within what the host has seen.
//!
//! The runtime's conversion from GPU ticks can be some microseconds off, so work may seem to start
//! before it was submitted, or to end after the program saw it finished. Such a span is shifted, and
//! takes its neighbours in the queue along. It is shortened only if it does not fit.

use rocpd_spool::records::Span;

/// Work that has finished.
#[derive(Clone, Copy)]
pub struct Finished {
    /// As the runtime gives it; zeros if it gives none.
    pub span: Span,
    pub enqueue_ns: u64,
    /// A time at which it was known to have finished.
    pub seen_ns: u64,
}

impl Finished {
    fn is_timed(&self) -> bool {
        self.span.end != 0
    }

    fn duration(&self) -> u64 {
        self.span.end - self.span.start
    }

    /// Its span, moved to lie between `floor_ns` and `seen_ns`.
    pub fn fitted(&self, floor_ns: u64) -> Span {
        if !self.is_timed() {
            return self.span;
        }
        let floor_ns = floor_ns.max(self.enqueue_ns);
        let start = self.span.start.min(self.seen_ns.saturating_sub(self.duration())).max(floor_ns);
        Span { start, end: (start + self.duration()).min(self.seen_ns).max(start) }
    }
}

/// The end of a queue's latest packet.
#[derive(Default)]
pub struct Timeline {
    reported_end_ns: u64,
    pub end_ns: u64,
}

impl Timeline {
    /// Fits the spans of packets that are in the order of their queue.
    pub fn fit(&mut self, packets: &mut [Finished]) {
        // What has ended before the next packet started also has to leave room for that one.
        let mut next: Option<Finished> = None;
        for packet in packets.iter_mut().rev().filter(|packet| packet.is_timed()) {
            match next {
                Some(next) if packet.span.end <= next.span.start => {
                    let latest_start = next.seen_ns.saturating_sub(next.duration()).max(next.enqueue_ns);
                    packet.seen_ns = packet.seen_ns.min(latest_start);
                }
                Some(next) if packet.span.end <= next.span.end => {
                    packet.seen_ns = packet.seen_ns.min(next.seen_ns)
                }
                _ => {}
            }
            next = Some(*packet);
        }
        for packet in packets.iter_mut().filter(|packet| packet.is_timed()) {
            let follows = self.reported_end_ns <= packet.span.start;
            self.reported_end_ns = packet.span.end;
            packet.span = packet.fitted(if follows { self.end_ns.min(packet.seen_ns) } else { 0 });
            self.end_ns = packet.span.end;
        }
    }
}
