//! Searching sorted slices.

/// As `partition_point`, but quick when that point is near the front.
pub fn gallop<T>(items: &[T], is_before: impl Fn(&T) -> bool) -> usize {
    let mut reach = 1;
    while items.get(reach).is_some_and(&is_before) {
        reach *= 2;
    }
    items[..reach.min(items.len())].partition_point(is_before)
}

/// As `partition_point`, but quick when that point is close to `guess`.
pub fn near<T>(items: &[T], guess: usize, is_before: impl Fn(&T) -> bool) -> usize {
    const REACH: usize = 128;
    let high = items.len().min(guess.saturating_add(REACH));
    let low = high.saturating_sub(2 * REACH);
    if items[..low].last().is_none_or(&is_before) && !items.get(high).is_some_and(&is_before) {
        low + items[low..high].partition_point(is_before)
    } else {
        items.partition_point(is_before)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_find_the_point_wherever_it_lies() {
        let items: Vec<usize> = (0..600).collect();
        for point in 0..=items.len() {
            assert_eq!(gallop(&items, |&item| item < point), point);
            for guess in [0, 129, 300, 600, usize::MAX] {
                assert_eq!(near(&items, guess, |&item| item < point), point, "from {guess}");
            }
        }
    }
}
