//! Sums a track up in bins of equal length.
//!
//! A bin has a part for each kind of time in it. Were it named after its longest item, a single
//! pause of the host would hide the hundred short kernels around it.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::trace::activity::{Item, Names};

/// The time of one kind in one bin, on the critical path or off it.
#[derive(Debug, PartialEq)]
pub struct Part {
    pub bin: i64,
    pub covered_ns: i64,
    /// The name that has most of that time.
    pub name: u32,
    pub is_critical: bool,
}

/// The time in one bin, by name and by whether it is critical.
type Tally = FxHashMap<(u32, bool), i64>;

/// The most parts that a bin of these items can have.
pub fn most_parts(items: &[Item], names: &Names) -> usize {
    parts(0, &mut items.iter().map(|item| ((item.name, item.is_critical), 0)).collect(), names).len()
}

/// Bins count from `start`. Where items overlap, the time goes to the one that began first.
pub fn sum_up(items: &[Item], names: &Names, start: i64, bin_ns: i64) -> Vec<Part> {
    let (mut all, mut tally, mut bin, mut time) = (Vec::new(), Tally::default(), 0, 0);
    for item in items {
        time = item.span.start.saturating_sub(start).max(time);
        let end = item.span.end.saturating_sub(start);
        while time < end {
            if time / bin_ns != bin {
                all.extend(parts(bin, &mut tally, names));
                bin = time / bin_ns;
            }
            let stretch = (end - time).min(bin_ns - time % bin_ns);
            *tally.entry((item.name, item.is_critical)).or_default() += stretch;
            time += stretch;
        }
    }
    all.extend(parts(bin, &mut tally, names));
    all
}

fn parts(bin: i64, tally: &mut Tally, names: &Names) -> Vec<Part> {
    let mut kinds = BTreeMap::<_, (i64, (i64, u32))>::new();
    for ((name, is_critical), time) in tally.drain() {
        let (sum, top) = kinds.entry((&names.get(name).kind, is_critical)).or_default();
        (*sum, *top) = (*sum + time, (time, name).max(*top));
    }
    let part = |((_, is_critical), (covered_ns, (_, name)))| Part { bin, covered_ns, name, is_critical };
    kinds.into_iter().map(part).collect()
}

#[cfg(test)]
mod tests {
    use rocpd_query::Span;

    use super::*;

    #[test]
    fn many_short_kernels_outweigh_one_long_pause() {
        let mut names = Names::default();
        let [pause, short, long] = [("host code", "host"), ("short", "kernel"), ("long", "kernel")]
            .map(|(text, kind)| names.number(text, kind));
        let item = |start, end, name| Item::new(Span { start, end }, name);
        let mut items = vec![item(1000, 1026, pause), item(1026, 1040, long)];
        items.extend((1040..1110).step_by(2).map(|start| item(start, start + 2, short)));
        let part = |bin, covered_ns, name| Part { bin, covered_ns, name, is_critical: false };
        let expected = [part(0, 26, pause), part(0, 74, short), part(1, 10, short)];
        assert_eq!(sum_up(&items, &names, 1000, 100), expected);
        assert_eq!(most_parts(&items, &names), 2);
    }
}
