//! Searching sorted slices.

/// As `partition_point`, but quick when that point is near the front.
pub fn gallop<T>(items: &[T], is_before: impl Fn(&T) -> bool) -> usize {
    let mut reach = 1;
    while items.get(reach).is_some_and(&is_before) {
        reach *= 2;
    }
    items[..reach.min(items.len())].partition_point(is_before)
}
