//! Kernel names as the screen shows them.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use arrow_array::RecordBatch;
use rocpd_convert::screen;
use rocpd_query::{BatchBuilder, Cells, Value, demangle, short_name};

/// Shortens names, and keeps apart those that would then look alike.
pub struct Names {
    width: usize,
    shown: HashMap<String, String>,
    uses: HashMap<String, usize>,
}

impl Names {
    pub fn new(width: usize) -> Self {
        Self { width, shown: HashMap::new(), uses: HashMap::new() }
    }

    /// Settles how to show names that will be seen together. Of the instances of a template, each
    /// gets the first word that not all of them have, such as its functor or its tile size.
    pub fn introduce<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) {
        let (mut namesakes, mut seen) = (BTreeMap::<String, Vec<&str>>::new(), HashSet::new());
        for name in names.into_iter().filter(|&name| !self.shown.contains_key(name) && seen.insert(name)) {
            namesakes.entry(screen::abbreviate(&short_name(name), self.width)).or_default().push(name);
        }
        for (short, names) in namesakes {
            let spelled: Vec<_> = names.iter().map(|name| demangle(name)).collect();
            let mut holders: HashMap<&str, usize> = HashMap::new();
            for word in spelled.iter().flat_map(|name| words(name).collect::<HashSet<_>>()) {
                *holders.entry(word).or_default() += 1;
            }
            for (name, spelled) in names.iter().zip(&spelled) {
                let own = words(spelled).find(|word| holders[word] < names.len());
                let text = own.map_or(short.clone(), |word| {
                    let word = screen::abbreviate(word, self.width / 2);
                    format!(
                        "{} [{word}]",
                        screen::abbreviate(&short, self.width.saturating_sub(word.chars().count() + 3))
                    )
                });
                let uses = self.uses.entry(text.clone()).or_default();
                *uses += 1;
                self.shown
                    .insert((*name).to_owned(), if *uses == 1 { text } else { format!("{text} #{uses}") });
            }
        }
    }

    pub fn show(&mut self, name: &str) -> &str {
        self.introduce([name]);
        &self.shown[name]
    }

    /// The batch, with each column whose name ends in `name` shortened.
    pub fn show_in(&mut self, batch: &RecordBatch) -> Result<RecordBatch> {
        let are_names = batch.schema_ref().fields().iter().map(|field| field.name().ends_with("name"));
        let columns: Vec<(Cells, bool)> = Cells::of_batch(batch)?.into_iter().zip(are_names).collect();
        let cells = |row| columns.iter().map(move |(cells, is_name)| (cells.get(row), *is_name));
        self.introduce((0..batch.num_rows()).flat_map(cells).filter_map(|cell| match cell {
            (Value::Text(name), true) => Some(name),
            _ => None,
        }));
        let mut builder = BatchBuilder::new(batch.schema());
        for row in 0..batch.num_rows() {
            builder.push(cells(row).map(|cell| match cell {
                (Value::Text(name), true) => Value::Text(&self.shown[name]),
                (value, _) => value,
            }));
        }
        Ok(builder.finish()?)
    }
}

/// The words of a name that could mean something to a reader. Tensile's names are one long identifier.
fn words(name: &str) -> impl Iterator<Item = &str> {
    let is_signature = name.contains(['<', '(']);
    let words = name.split(move |c: char| !(c.is_alphanumeric() || is_signature && c == '_'));
    words.filter(|word| word.len() > 3 && !matches!(*word, "void" | "anonymous" | "namespace" | "const"))
}

#[cfg(test)]
mod tests {
    use super::Names;

    #[test]
    fn namesakes_are_told_apart_by_a_word_or_else_a_number() {
        let all = [
            "void at::map<4, at::add_op<float>>(int)",
            "void at::map<4, at::Gelu<float>>(int)",
            "f<1>()",
            "f<2>()",
            "g(int)",
        ];
        let mut names = Names::new(30);
        names.introduce(all);
        assert_eq!(
            all.map(|name| names.show(name).to_owned()),
            ["map [add_op]", "map [Gelu]", "f", "f #2", "g"]
        );
    }
}
