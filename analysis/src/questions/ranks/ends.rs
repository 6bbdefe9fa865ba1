//! A rank's parts by their ends, with an index: clocks and matching look up hundreds of millions of times.

use std::ops::Deref;

#[derive(Clone, Copy)]
pub struct End {
    pub time: i64,
    pub part: u32,
}

pub struct Ends {
    list: Vec<End>,
    /// For each stretch of `1 << stretch_bits` nanoseconds from the first end, how many ends lie before it.
    before: Vec<u32>,
    stretch_bits: u32,
}

impl Ends {
    pub fn of(parts: &[u32], end: impl Fn(u32) -> i64) -> Self {
        let mut list: Vec<End> = parts.iter().map(|&part| End { time: end(part), part }).collect();
        list.sort_unstable_by_key(|end| (end.time, end.part));
        let first = list.first().map_or(0, |end| end.time);
        let length = list.last().map_or(0, |end| end.time.abs_diff(first));
        let stretch_bits = (length / list.len().max(1) as u64).max(1).ilog2();
        let mut before = Vec::new();
        for (end, count) in list.iter().zip(0..) {
            before.resize((end.time.abs_diff(first) >> stretch_bits) as usize + 1, count);
        }
        before.push(list.len() as u32);
        Self { list, before, stretch_bits }
    }

    /// How many lie before `time`.
    #[inline]
    pub fn before(&self, time: i64) -> usize {
        let Some(first) = self.list.first().filter(|first| first.time < time) else { return 0 };
        let stretch = (time.abs_diff(first.time) >> self.stretch_bits) as usize;
        let Some(&[from, to, ..]) = self.before.get(stretch..) else { return self.list.len() };
        from as usize + self.list[from as usize..to as usize].partition_point(|end| end.time < time)
    }

    /// The mean of the gaps around the end at `place`. One gap alone can be that of two parts back to back.
    #[inline]
    pub fn gap_around(&self, place: usize) -> i64 {
        let (first, last) = (place.saturating_sub(3), (place + 2).min(self.list.len() - 1));
        self.list[last].time.saturating_sub(self.list[first].time) / (last - first).max(1) as i64
    }

    /// All of them, the nearest to `time` first.
    #[inline]
    pub fn around(&self, time: i64) -> impl Iterator<Item = End> {
        let (mut earlier, mut later) = self.list.split_at(self.before(time));
        std::iter::from_fn(move || {
            let distance = |end: Option<&End>| end.map_or(u64::MAX, |end| end.time.abs_diff(time));
            if distance(later.first()) < distance(earlier.last()) {
                later.split_off_first().copied()
            } else {
                earlier.split_off_last().copied()
            }
        })
    }
}

impl Deref for Ends {
    type Target = [End];

    fn deref(&self) -> &[End] {
        &self.list
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_index_agrees_with_counting() {
        for times in [&[][..], &[5], &[7, 7, 7], &[3, 900, 4, 5, 64, 65, -20], &[i64::MIN, 0, i64::MAX]] {
            let ends = Ends::of(&Vec::from_iter(0..times.len() as u32), |part| times[part as usize]);
            for time in (-30..1000).chain([i64::MIN, i64::MAX]) {
                assert_eq!(
                    ends.before(time),
                    times.iter().filter(|&&it| it < time).count(),
                    "{times:?} {time}"
                );
                assert!(ends.around(time).map(|end| end.time.abs_diff(time)).is_sorted());
            }
            assert_eq!(ends.around(6).count(), times.len());
        }
    }
}
