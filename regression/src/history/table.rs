//! The metrics of runs as a table.

use arrow_array::RecordBatch;
use rocpd_query::Kind::{Integer, Real, Text};
use rocpd_query::{BatchBuilder, Value};

use super::entry::Entry;
use super::parquet_file::labels_json;
use crate::Result;

pub fn of(entries: &[Entry]) -> Result<RecordBatch> {
    let mut table = BatchBuilder::with_columns([
        ("run_id", Text),
        ("time_us", Integer),
        ("commit", Text),
        ("branch", Text),
        ("labels", Text),
        ("ranks", Integer),
        ("steps", Integer),
        ("metric", Text),
        ("name", Text),
        ("launch", Text),
        ("value_ns", Integer),
        ("error_ns", Integer),
        ("share", Real),
        ("count", Real),
    ]);
    for Entry { run, values } in entries {
        let labels = labels_json(run);
        for value in values {
            table.push([
                Value::Text(&run.id),
                Value::Integer(run.time_us),
                run.commit.as_deref().map_or(Value::Null, Value::Text),
                run.branch.as_deref().map_or(Value::Null, Value::Text),
                Value::Text(&labels),
                Value::Integer(run.ranks),
                Value::Integer(run.steps),
                Value::Text(value.metric.key()),
                Value::Text(&value.name),
                Value::Text(&value.launch),
                Value::Integer(value.value_ns),
                Value::Integer(value.error_ns),
                value.share.map_or(Value::Null, Value::Real),
                value.count.map_or(Value::Null, Value::Real),
            ]);
        }
    }
    Ok(table.finish()?)
}
