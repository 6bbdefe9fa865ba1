//! A table as a JSON array of objects.

use std::io::Write;

use arrow_array::RecordBatch;
use rocpd_query::{Cells, CommonSchema, Value};

use super::{Output, Sink, Written};
use crate::Result;

pub struct Json;

impl Sink for Json {
    fn write(&mut self, batch: &RecordBatch, rows_before: Option<u64>, out: Output<'_>) -> Result<()> {
        // Of two keys with one name a parser would keep one, so repeats are numbered.
        let mut distinct = CommonSchema::default();
        distinct.include(&batch.slice(0, 0));
        let key = |name: &str| format!("\n    {}:", serde_json::Value::from(name));
        let keys: Vec<String> = distinct.schema().fields().iter().map(|field| key(field.name())).collect();
        let (columns, mut text) = (Cells::of_batch(batch)?, Vec::new());
        for row in 0..batch.num_rows() {
            let is_first = row == 0 && rows_before.unwrap_or(0) == 0;
            text.extend_from_slice(if is_first { b"[\n  {" } else { b",\n  {" });
            for (index, (key, cells)) in keys.iter().zip(&columns).enumerate() {
                text.extend_from_slice(if index == 0 { b"" } else { b"," });
                text.extend_from_slice(key.as_bytes());
                push_value(cells.get(row), &mut text).map_err(std::io::Error::from)?;
            }
            text.extend_from_slice(b"\n  }");
        }
        Ok(out.write_all(&text)?)
    }

    fn finish(&mut self, written: &mut Written, out: Output<'_>) -> Result<()> {
        Ok(out.write_all(if written.rows == 0 { b"[]\n" } else { b"\n]\n" })?)
    }
}

fn push_value(value: Value<'_>, out: impl Write) -> serde_json::Result<()> {
    match value {
        Value::Null => serde_json::to_writer(out, &()),
        Value::Integer(number) => serde_json::to_writer(out, &number),
        Value::Real(number) => serde_json::to_writer(out, &number),
        Value::Text(text) => serde_json::to_writer(out, text),
    }
}
