//! The quantiles of any number of durations, in bounded memory.

/// Up to this many durations are kept exactly. Past it, a quantile is off by about 0.1% in rank.
const MOST_POINTS: usize = 2048;

/// Durations, each of which may stand for several that were near it.
#[derive(Clone, Debug, Default)]
pub struct Sketch {
    /// Durations with their weights. The least and the greatest are exact.
    points: Vec<(i64, u64)>,
    count: u64,
    total: f64,
}

impl Sketch {
    pub fn of(durations: &[i64]) -> Self {
        let mut sorted = durations.to_vec();
        sorted.sort_unstable();
        let (count, total) = (sorted.len() as u64, sorted.iter().map(|&duration| duration as f64).sum());
        Self { points: thin(sorted.into_iter().map(|duration| (duration, 1)), count), count, total }
    }

    pub fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.total += other.total;
        self.points.extend_from_slice(&other.points);
        if self.points.len() > 2 * MOST_POINTS {
            self.points.sort();
            self.points = thin(self.points.iter().copied(), self.count);
        }
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn total(&self) -> f64 {
        self.total
    }

    /// For each share, the least duration that so many do not exceed; 0 if there are none.
    pub fn quantiles<const N: usize>(&self, shares: [f64; N]) -> [i64; N] {
        let mut sorted = self.points.clone();
        sorted.sort();
        shares.map(|share| {
            let (wanted, mut seen) = ((share * self.count as f64).ceil() as u64, 0);
            let reaches = |&&(_, weight): &&(i64, u64)| {
                seen += weight;
                seen >= wanted
            };
            sorted.iter().find(reaches).map_or(0, |&(duration, _)| duration)
        })
    }
}

/// Folds neighbours into their weighted mean, which no number of merges pulls to one side.
fn thin(sorted: impl ExactSizeIterator<Item = (i64, u64)>, count: u64) -> Vec<(i64, u64)> {
    let length = sorted.len();
    if length <= MOST_POINTS {
        return sorted.collect();
    }
    let most_weight = count.div_ceil(MOST_POINTS as u64 / 2);
    let mut groups: Vec<(i128, u64)> = Vec::new();
    for (place, (duration, weight)) in sorted.enumerate() {
        let sum = i128::from(duration) * i128::from(weight);
        match groups.last_mut() {
            Some(group) if place > 1 && place + 1 < length && group.1 + weight <= most_weight => {
                *group = (group.0 + sum, group.1 + weight);
            }
            _ => groups.push((sum, weight)),
        }
    }
    groups.into_iter().map(|(sum, weight)| ((sum / i128::from(weight)) as i64, weight)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_few_durations_are_exact() {
        let sketch = Sketch::of(&[40, 10, 30, 20, 1000]);
        assert_eq!(sketch.quantiles([0.0, 0.25, 0.5, 0.95, 1.0]), [10, 20, 30, 1000, 1000]);
    }

    #[test]
    fn many_merges_stay_small_and_close() {
        let mut all = Sketch::default();
        for rank in 0..200 {
            all.merge(&Sketch::of(&(0..500).map(|place| place * 200 + rank).collect::<Vec<_>>()));
        }
        assert!(all.points.len() <= 2 * MOST_POINTS);
        assert_eq!((all.count(), all.quantiles([0.0, 1.0])), (100_000, [0, 99_999]));
        for share in [0.25, 0.5, 0.95] {
            assert!((all.quantiles([share])[0] as f64 - share * 1e5).abs() < 200.0);
        }
    }
}
