//! Arrows. Each has a flow id of its own, as Perfetto chains all the slices that share one.

use rustc_hash::FxHashMap;

pub type FlowId = u64;

/// Marks an end that a slice has taken.
const TAKEN: FlowId = 0;
/// On average, at most. Finer buckets would take as much memory as the ends.
const ENDS_PER_BUCKET: usize = 4;

/// The ends of arrows in one recording, each waiting for the slice that has its key.
#[derive(Clone, Default)]
pub struct Ends {
    ends: Vec<(i64, FlowId)>,
    /// Those of `ends` once they are sorted.
    buckets: Option<Buckets>,
}

/// Equal stretches of keys. Ids are mostly handed out in sequence, so each has few ends.
#[derive(Clone)]
struct Buckets {
    lowest: i64,
    width_bits: u32,
    /// Where the ends of each begin, and where the last one's end.
    bounds: Vec<usize>,
}

impl Ends {
    #[inline]
    pub fn add(&mut self, key: i64, flow: FlowId) {
        self.ends.push((key, flow));
        self.buckets = None;
    }

    /// Gives the ends with this key to the first slice that asks.
    #[inline]
    pub fn take(&mut self, key: i64, mut receive: impl FnMut(FlowId)) {
        let buckets = self.buckets.get_or_insert_with(|| Buckets::sort(&mut self.ends));
        let Some(&[from, to, ..]) = buckets.bounds.get(buckets.of(key)..) else { return };
        let bucket = &mut self.ends[from..to];
        let first = bucket.partition_point(|end| end.0 < key);
        for end in bucket[first..].iter_mut().take_while(|end| end.0 == key && end.1 != TAKEN) {
            receive(std::mem::replace(&mut end.1, TAKEN));
        }
    }
}

impl Buckets {
    /// A counting sort, and then one within each bucket.
    #[cold]
    fn sort(ends: &mut Vec<(i64, FlowId)>) -> Self {
        let (lowest, highest) =
            ends.iter().fold((i64::MAX, i64::MIN), |(low, high), end| (low.min(end.0), high.max(end.0)));
        let width_bits =
            (highest.abs_diff(lowest) / (ends.len() / ENDS_PER_BUCKET).max(1) as u64).max(1).ilog2();
        let mut buckets = Self { lowest, width_bits, bounds: Vec::new() };
        let (mut bounds, mut total) = (vec![0; buckets.of(highest) + 2], 0);
        ends.iter().for_each(|end| bounds[buckets.of(end.0) + 1] += 1);
        for count in &mut bounds {
            total += std::mem::replace(count, total);
        }
        let mut sorted = vec![(0, TAKEN); ends.len()];
        for &end in &*ends {
            let next = &mut bounds[buckets.of(end.0) + 1];
            sorted[*next] = end;
            *next += 1;
        }
        bounds.windows(2).for_each(|bounds| sorted[bounds[0]..bounds[1]].sort_unstable());
        (*ends, buckets.bounds) = (sorted, bounds);
        buckets
    }

    /// A key below the lowest gets some bucket, which does not have it.
    #[inline]
    fn of(&self, key: i64) -> usize {
        (key.abs_diff(self.lowest) >> self.width_bits) as usize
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

    #[test]
    fn keys_may_lie_anywhere_and_be_added_late() {
        let (keys, mut ends) = ([i64::MAX, 5, i64::MIN, 5, -5, 1 << 40, 6], Ends::default());
        let take = |ends: &mut Ends, key| {
            let mut flows = Vec::new();
            ends.take(key, |flow| flows.push(flow));
            flows
        };
        for (key, flow) in keys.into_iter().zip(1..) {
            assert!(take(&mut ends, 4).is_empty());
            ends.add(key, flow);
        }
        let taken = keys.map(|key| take(&mut ends, key));
        assert_eq!(taken, [&[1][..], &[2, 4], &[3], &[], &[5], &[6], &[7]]);
    }
}
