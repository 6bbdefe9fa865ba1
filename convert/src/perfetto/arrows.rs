//! Arrows. Each has a flow id of its own, as Perfetto chains all the slices that share one.

use rayon::slice::ParallelSliceMut;
use rustc_hash::FxHashMap;

pub type FlowId = u64;

/// Marks an end that a slice has taken.
const TAKEN: FlowId = 0;
/// Slices come in nearly the order of their keys, so most ends lie this close to the last one found.
const NEAR: usize = 32;

/// The ends of arrows in one recording, each waiting for the slice that has its key.
#[derive(Clone, Default)]
pub struct Ends {
    ends: Vec<(i64, FlowId)>,
    is_sorted: bool,
    cursor: usize,
}

impl Ends {
    #[inline]
    pub fn add(&mut self, key: i64, flow: FlowId) {
        self.ends.push((key, flow));
        self.is_sorted = false;
    }

    /// Gives the ends with this key to the first slice that asks.
    #[inline]
    pub fn take(&mut self, key: i64, mut receive: impl FnMut(FlowId)) {
        if !self.is_sorted {
            self.ends.par_sort_unstable();
            self.is_sorted = true;
        }
        self.seek(key);
        while let Some(end) = self.ends.get_mut(self.cursor).filter(|end| end.0 == key && end.1 != TAKEN) {
            receive(std::mem::replace(&mut end.1, TAKEN));
            self.cursor += 1;
        }
    }

    /// Moves the cursor to the first end whose key is not below `key`.
    #[inline]
    fn seek(&mut self, key: i64) {
        let is_before = |&(other, _): &(i64, FlowId)| other < key;
        for reach in [0, NEAR, self.ends.len()] {
            let range = self.cursor.saturating_sub(reach)..self.ends.len().min(self.cursor + reach);
            if self.ends[..range.start].last().is_none_or(is_before)
                && !self.ends.get(range.end).is_some_and(is_before)
            {
                self.cursor = range.start + self.ends[range].partition_point(is_before);
                return;
            }
        }
    }
}

/// The views whose rows can be joined by a dependency.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Work {
    Kernel,
    Copy,
}

/// The arrows that leave and reach the rows of one view, by row id.
#[derive(Clone, Default)]
pub struct Dependents {
    pub producers: Ends,
    pub consumers: Ends,
    /// Those that reach a row at its end.
    pub waiters: Ends,
}

#[derive(Clone)]
pub struct Arrows {
    next: FlowId,
    /// For each recording, the arrows that reach GPU work, by the correlation id of their call.
    pub launches: FxHashMap<usize, Ends>,
    pub dependencies: FxHashMap<(usize, Work), Dependents>,
}

impl Arrows {
    /// `first` is not 0.
    pub fn starting_at(first: FlowId) -> Self {
        Self { next: first, launches: FxHashMap::default(), dependencies: FxHashMap::default() }
    }

    /// The first of `count` new ids.
    pub fn reserve(&mut self, count: usize) -> FlowId {
        self.next += count as FlowId;
        self.next - count as FlowId
    }

    /// From one kernel to another that had begun before it. Each is a recording and a row id.
    pub fn add_arrival(&mut self, last: (usize, i64), waiter: (usize, i64)) {
        let flow = self.reserve(1);
        self.dependencies.entry((last.0, Work::Kernel)).or_default().producers.add(last.1, flow);
        self.dependencies.entry((waiter.0, Work::Kernel)).or_default().waiters.add(waiter.1, flow);
    }

    pub fn add_dependency(&mut self, recording: usize, producer: (Work, i64), consumer: (Work, i64)) {
        let flow = self.reserve(1);
        self.dependencies.entry((recording, producer.0)).or_default().producers.add(producer.1, flow);
        self.dependencies.entry((recording, consumer.0)).or_default().consumers.add(consumer.1, flow);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_end_is_taken_once_whatever_the_order_of_asking() {
        for stride in [1, 7, 389, 999] {
            let mut ends = Ends::default();
            (1..=1500).for_each(|flow| ends.add(flow as i64 % 500 * 2, flow));
            for round in 0..2 {
                for key in (0..1000).map(|step| step * stride % 1000) {
                    let mut flows = Vec::new();
                    ends.take(key, |flow| flows.push(flow));
                    let expected = (1..=1500).filter(|&flow| round == 0 && flow as i64 % 500 * 2 == key);
                    assert_eq!(flows, expected.collect::<Vec<FlowId>>());
                }
            }
        }
    }
}
