//! Short names for kernels. Different kernels never share one.

use std::collections::{BTreeMap, BTreeSet};

use rocpd_convert::screen::abbreviate;
use rocpd_query::short_name;

const WIDTH: usize = 44;
/// How much of that shows where namesakes differ.
const DETAIL_WIDTH: usize = 18;

pub struct Names<'a>(BTreeMap<&'a str, String>);

impl<'a> Names<'a> {
    pub fn of(names: impl IntoIterator<Item = &'a str>) -> Self {
        let bare = |name: &str| if name.is_empty() { "(unnamed)".to_owned() } else { short_name(name) };
        let head = |name: &str| bare(name).chars().take(WIDTH - DETAIL_WIDTH - 1).collect::<String>();
        let sorted: BTreeSet<&str> = names.into_iter().collect();
        let mut labelled = Vec::new();
        for (short, namesakes) in group(sorted.into_iter().map(|name| (name, abbreviate(&bare(name), WIDTH))))
        {
            labelled.extend(namesakes.iter().enumerate().map(|(place, &name)| match namesakes.len() {
                1 => (name, short.clone()),
                _ => (name, format!("{}…{}", head(name), detail(&namesakes, place))),
            }));
        }
        let mut shorts = BTreeMap::new();
        for (label, names) in group(labelled.into_iter()) {
            let spell = |number| if names.len() == 1 { label.clone() } else { format!("{label} #{number}") };
            shorts.extend(names.iter().zip(1..).map(|(&name, number)| (name, spell(number))));
        }
        Self(shorts)
    }

    pub fn short(&self, name: &str) -> String {
        self.0.get(name).cloned().unwrap_or_else(|| abbreviate(name, WIDTH))
    }
}

fn group<'a>(labelled: impl Iterator<Item = (&'a str, String)>) -> BTreeMap<String, Vec<&'a str>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    labelled.for_each(|(name, label)| groups.entry(label).or_default().push(name));
    groups
}

/// A name from the word in which it parts from the most similar of the sorted `names`.
fn detail(names: &[&str], place: usize) -> String {
    let name: Vec<char> = names[place].chars().collect();
    let shared = |other: &&str| other.chars().zip(&name).take_while(|(a, b)| a == *b).count();
    let neighbours = names[..place].last().into_iter().chain(names.get(place + 1));
    let parting = neighbours.map(shared).max().unwrap_or(0);
    let word =
        name[..parting].iter().rev().take(DETAIL_WIDTH / 2).take_while(|c| c.is_alphanumeric()).count();
    name[parting - word..].iter().take(DETAIL_WIDTH).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn namesakes_show_where_they_differ() {
        let [a, b] = ["AddOp", "AbsOp"].map(|last| format!("void scan<{}{last}>()", "float, ".repeat(600)));
        let names = Names::of([&*b, &*a, &*b, "gemm(int)"]);
        assert_eq!(
            [&*a, &*b, "gemm(int)"].map(|name| names.short(name)),
            ["scan…AddOp>()", "scan…AbsOp>()", "gemm"]
        );
    }

    #[test]
    fn those_that_still_look_alike_are_numbered() {
        let all = ["f<A, x>()", "f<A, y>()", "f<B, x>()", "f<B, y>()"];
        let names = Names::of(all);
        assert_eq!(all.map(|name| names.short(name)), ["f…x>() #1", "f…y>() #1", "f…x>() #2", "f…y>() #2"]);
    }
}
