//! Cuts a trace into windows of time, one for each file.

/// A slice belongs to the window in which it starts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Windows {
    /// The times at which the second and later windows begin.
    cuts: Vec<i64>,
}

impl Windows {
    /// As few windows as hold at most `bytes` each, given how many bytes start at which time.
    pub fn holding(bytes: u64, weights: &mut [(i64, u64)]) -> Self {
        weights.sort_unstable();
        let (mut cuts, mut filled) = (Vec::new(), 0);
        for tied in weights.chunk_by(|a, b| a.0 == b.0) {
            let weight: u64 = tied.iter().map(|&(_, weight)| weight).sum();
            if filled > 0 && filled + weight > bytes {
                cuts.push(tied[0].0);
                filled = 0;
            }
            filled += weight;
        }
        Self { cuts }
    }

    pub fn count(&self) -> usize {
        self.cuts.len() + 1
    }

    pub fn part_at(&self, time: i64) -> usize {
        self.cuts.partition_point(|&cut| cut <= time)
    }

    /// When the window after `part` begins, if there is one.
    pub fn end_of(&self, part: usize) -> Option<i64> {
        self.cuts.get(part).copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_starts_at_one_time_stays_together() {
        let windows = Windows::holding(10, &mut [(5, 4), (1, 4), (7, 9), (7, 9), (9, 1), (3, 2)]);
        assert_eq!(windows.cuts, [7, 9]);
        assert_eq!([0, 6, 7, 8, 9, 99].map(|time| windows.part_at(time)), [0, 0, 1, 1, 2, 2]);
    }
}
