//! A table as a Markdown pipe table.

use arrow_array::RecordBatch;
use rocpd_query::{Cells, Value};

use super::{Output, Sink, column_names, plain};
use crate::{Result, screen};

pub struct Markdown;

impl Sink for Markdown {
    fn write(&mut self, batch: &RecordBatch, rows_before: Option<u64>, out: Output<'_>) -> Result<()> {
        let (columns, mut text) = (Cells::of_batch(batch)?, String::new());
        if rows_before.is_none() {
            push_row(column_names(batch).map(Value::Text), &mut text);
            let is_number = |cells: &Cells| matches!(cells, Cells::Integers(_) | Cells::Reals(_));
            text.extend(columns.iter().map(|cells| if is_number(cells) { "|---:" } else { "|:---" }));
            text.push_str("|\n");
        }
        for row in 0..batch.num_rows() {
            push_row(columns.iter().map(|cells| cells.get(row)), &mut text);
        }
        Ok(out.write_all(text.as_bytes())?)
    }
}

fn push_row<'a>(values: impl Iterator<Item = Value<'a>>, out: &mut String) {
    for value in values {
        out.push_str("| ");
        out.push_str(&screen::markdown(&plain(value)));
        out.push(' ');
    }
    out.push_str("|\n");
}
