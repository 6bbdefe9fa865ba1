//! The rows of an analysis table, which templates read by the table's own column names.

use std::sync::Arc;

use rocpd_analysis::Analysis;
use rocpd_query::{Cells, Value};
use serde::Serialize;
use serde_json::Map;

use super::places::Place;
use crate::Result;

#[derive(Serialize)]
pub struct Row {
    #[serde(flatten)]
    cells: Map<String, serde_json::Value>,
    pub place: Option<Place>,
}

impl Row {
    pub fn all(analysis: &Arc<Analysis>, table: &str) -> Result<Vec<Self>> {
        let mut rows = Vec::new();
        for batch in analysis.table(table)? {
            let batch = batch?;
            let columns: Vec<_> = batch.schema_ref().fields().iter().zip(Cells::of_batch(&batch)?).collect();
            rows.extend((0..batch.num_rows()).map(|row| Self {
                cells: columns.iter().map(|(it, cells)| (it.name().clone(), json(cells.get(row)))).collect(),
                place: None,
            }));
        }
        Ok(rows)
    }

    pub fn integer(&self, column: &str) -> Option<i64> {
        self.cells.get(column)?.as_i64()
    }

    pub fn text(&self, column: &str) -> &str {
        self.cells.get(column).and_then(|cell| cell.as_str()).unwrap_or_default()
    }
}

fn json(value: Value<'_>) -> serde_json::Value {
    match value {
        Value::Null => serde_json::Value::Null,
        Value::Integer(number) => number.into(),
        Value::Real(number) => number.into(),
        Value::Text(text) => text.into(),
    }
}
