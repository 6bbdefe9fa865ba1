//! Kernel names as the screen shows them.

use std::collections::HashMap;

use anyhow::Result;
use arrow_array::RecordBatch;
use rocpd_convert::screen;
use rocpd_query::{BatchBuilder, Cells, Value, short_name};

/// Shortens names, and numbers those that would then look alike.
pub struct Names {
    width: usize,
    shown: HashMap<String, String>,
    namesakes: HashMap<String, usize>,
}

impl Names {
    pub fn new(width: usize) -> Self {
        Self { width, shown: HashMap::new(), namesakes: HashMap::new() }
    }

    pub fn show(&mut self, name: &str) -> &str {
        if !self.shown.contains_key(name) {
            let short = screen::abbreviate(&short_name(name), self.width);
            let count = self.namesakes.entry(short.clone()).or_default();
            *count += 1;
            self.shown.insert(name.to_owned(), if *count == 1 { short } else { format!("{short} #{count}") });
        }
        &self.shown[name]
    }

    /// The batch, with each column whose name ends in `name` shortened.
    pub fn show_in(&mut self, batch: &RecordBatch) -> Result<RecordBatch> {
        let are_names = batch.schema_ref().fields().iter().map(|field| field.name().ends_with("name"));
        let columns: Vec<(Cells, bool)> = Cells::of_batch(batch)?.into_iter().zip(are_names).collect();
        let mut builder = BatchBuilder::new(batch.schema());
        for row in 0..batch.num_rows() {
            let cells = || columns.iter().map(|(cells, is_name)| (cells.get(row), *is_name));
            for cell in cells() {
                if let (Value::Text(name), true) = cell {
                    self.show(name);
                }
            }
            builder.push(cells().map(|cell| match cell {
                (Value::Text(name), true) => Value::Text(&self.shown[name]),
                (value, _) => value,
            }));
        }
        Ok(builder.finish()?)
    }
}
