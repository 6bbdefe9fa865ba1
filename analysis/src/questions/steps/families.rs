//! Takes ranges whose names differ only in their numbers as repeats of one range.

use rustc_hash::FxHashMap;

use crate::ids::*;
use crate::model::records::Records;
use crate::model::vocabulary::{is_step_marker, without_operator_ids};

/// What stands for a number in a family's label.
const ANY_NUMBER: char = '*';

/// The families of a recording's ranges.
pub struct Families {
    numbers: FxHashMap<NameId, usize>,
    labels: Vec<String>,
}

impl Families {
    /// For finding steps: `epoch 2 batch 7 of 90` is a repeat of `epoch 0 batch 0 of 90`.
    pub fn of(records: &Records) -> Self {
        Self::by(records, pattern)
    }

    /// For listing ranges: `layer 3 forward` keeps a row of its own, but ids and sizes make none.
    pub fn for_listing(records: &Records) -> Self {
        let has_values = |name: &str| is_step_marker(name) || name.contains(['=', '#', '[', '(']);
        Self::by(records, |name| if has_values(stem(name)) { pattern(name) } else { stem(name).to_owned() })
    }

    fn by(records: &Records, pattern: impl Fn(&str) -> String) -> Self {
        let mut families = Self { numbers: FxHashMap::default(), labels: Vec::new() };
        let mut by_pattern: FxHashMap<String, usize> = FxHashMap::default();
        for range in &records.ranges {
            families.numbers.entry(range.name).or_insert_with(|| {
                let (stem, pattern) = (stem(&records.names[range.name]), pattern(&records.names[range.name]));
                let number = *by_pattern.entry(pattern.clone()).or_insert(families.labels.len());
                match families.labels.get_mut(number) {
                    // Numbers that never change, as in `ResNet-50 forward`, stay in the label.
                    None => families.labels.push(stem.to_owned()),
                    Some(label) if label != stem => *label = pattern,
                    Some(_) => {}
                }
                number
            });
        }
        families
    }

    /// `name` is that of a range.
    pub fn number(&self, name: NameId) -> usize {
        self.numbers[&name]
    }

    pub fn label(&self, name: NameId) -> &str {
        &self.labels[self.number(name)]
    }

    /// The names of the ranges that a user means by `wanted`: that very name, or else its family, or
    /// else all that begin with it up to a bracket or its final `*`.
    pub fn meant_by(&self, wanted: &str, records: &Records) -> Vec<NameId> {
        let (family, head) = (pattern(wanted), wanted.trim_end_matches(ANY_NUMBER));
        let is_label = self.labels.iter().any(|label| label == wanted);
        // `step 99` must not stand for all steps where there is no such step.
        let is_counted = stem(wanted) != wanted;
        let tests: [&dyn Fn(&str) -> bool; 3] =
            [&|name| !is_label && name == wanted, &|name| !is_counted && pattern(name) == family, &|name| {
                name.strip_prefix(head).is_some_and(|rest| head != wanted || rest.starts_with(['[', '(']))
            }];
        let passing = |test: &&dyn Fn(&str) -> bool| -> Vec<NameId> {
            self.numbers.keys().copied().filter(|&name| test(&records.names[name])).collect()
        };
        let mut names = tests.iter().map(passing).find(|names| !names.is_empty()).unwrap_or_default();
        names.sort();
        names
    }
}

/// The name without a counter at its end: `step 12` and `ProfilerStep#3` are steps like the others.
fn stem(name: &str) -> &str {
    let name = without_operator_ids(name);
    let bare = name.trim_end_matches([')', ']']).trim_end_matches(|c: char| c.is_ascii_digit());
    let stem = bare.trim_end_matches([' ', '#', '_', '-', ':', '=', '(', '[', '/']);
    let has_counter = name[bare.len()..].starts_with(|c: char| c.is_ascii_digit());
    let is_whole = stem.matches(['(', '[']).count() == stem.matches([')', ']']).count();
    if has_counter && is_whole && !stem.is_empty() { stem } else { name }
}

/// The stem with its numbers blanked. Outside brackets, digits after a letter are part of a word, as in `conv2d`.
fn pattern(name: &str) -> String {
    let (mut pattern, mut depth) = (String::new(), 0_usize);
    for character in stem(name).chars() {
        match character {
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if !character.is_ascii_digit() || depth == 0 && pattern.ends_with(char::is_alphanumeric) {
            pattern.push(character);
        } else if !pattern.ends_with(ANY_NUMBER) {
            pattern.push(ANY_NUMBER);
        }
    }
    pattern
}

#[cfg(test)]
mod tests {
    use super::{pattern, stem};

    #[test]
    fn a_counter_at_the_end_is_no_part_of_the_name() {
        for name in ["step", "step 12", "step#3", "step_0", "step[4]", "step (7)", "step=1"] {
            assert_eq!(stem(name), "step");
        }
        for name in ["42", "f()", "a[i]", "", "étape", "mm [[8, 8]]"] {
            assert_eq!(stem(name), name);
        }
    }

    #[test]
    fn numbers_are_blanked_unless_they_are_part_of_a_word() {
        for (name, expected) in [
            ("step[DECODE bs=32]", "step[DECODE bs=*]"),
            (
                "execute_context_0(sq0sk0)_generation_32(sq32sk550)",
                "execute_context_*(sq*sk*)_generation_*(sq*sk*)",
            ),
            ("aten::mm, seq = 4, op_id = 107, sizes = [[8, 8]]", "aten::mm"),
            ("layer 12 conv2d fp16 forward", "layer * conv2d fp16 forward"),
        ] {
            assert_eq!(pattern(name), expected);
            assert_eq!(pattern(expected), expected);
        }
    }
}
