//! Runs as Parquet: one row for each value, which repeats what is known of its run.
//!
//! The columns are a promise to other programs, which `docs/regression.md` spells out.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::{
    Array, ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray, TimestampMicrosecondArray,
};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::basic::{Compression, ZstdLevel};
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::Run;
use super::entry::{Entry, Value};
use crate::Metric;

type Row<'a> = (&'a Run, &'a Value);

fn rows(entries: &[Entry]) -> Vec<Row<'_>> {
    entries.iter().flat_map(|entry| entry.values.iter().map(|value| (&entry.run, value))).collect()
}

pub fn labels_json(run: &Run) -> String {
    serde_json::json!(run.labels).to_string()
}

pub fn encode(entries: &[Entry]) -> Result<Vec<u8>> {
    let rows = rows(entries);
    let texts = |of: for<'a> fn(Row<'a>) -> Option<&'a str>| -> ArrayRef {
        Arc::new(rows.iter().copied().map(of).collect::<StringArray>())
    };
    let integers = |of: fn(Row<'_>) -> i64| -> ArrayRef {
        Arc::new(rows.iter().copied().map(of).collect::<Int64Array>())
    };
    let reals = |of: fn(Row<'_>) -> Option<f64>| -> ArrayRef {
        Arc::new(rows.iter().copied().map(of).collect::<Float64Array>())
    };
    let times = TimestampMicrosecondArray::from_iter_values(rows.iter().map(|(run, _)| run.time_us));
    let labels = StringArray::from_iter_values(rows.iter().map(|(run, _)| labels_json(run)));
    let columns = [
        ("run_id", texts(|(run, _)| Some(&run.id))),
        ("time", Arc::new(times.with_timezone("UTC"))),
        ("commit", texts(|(run, _)| run.commit.as_deref())),
        ("branch", texts(|(run, _)| run.branch.as_deref())),
        ("labels", Arc::new(labels)),
        ("ranks", integers(|(run, _)| run.ranks)),
        ("steps", integers(|(run, _)| run.steps)),
        ("metric", texts(|(_, value)| Some(value.metric.key()))),
        ("name", texts(|(_, value)| Some(&value.name))),
        ("launch", texts(|(_, value)| Some(&value.launch))),
        ("value_ns", integers(|(_, value)| value.value_ns)),
        ("error_ns", integers(|(_, value)| value.error_ns)),
        ("share", reals(|(_, value)| value.share)),
        ("count", reals(|(_, value)| value.count)),
    ];
    // All are nullable, so that the schema does not depend on the values.
    let batch = RecordBatch::try_from_iter_with_nullable(columns.map(|(name, array)| (name, array, true)))?;
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_statistics_enabled(EnabledStatistics::Chunk);
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build()))?;
    writer.write(&batch)?;
    writer.into_inner()
}

/// Columns and metrics that a later release has added are passed over.
pub fn decode(file: Vec<u8>) -> Result<Vec<Entry>> {
    // The parquet crate panics on some damaged pages.
    std::panic::catch_unwind(|| read_file(file))
        .unwrap_or_else(|_| Err(ParquetError::General("a page is damaged".to_owned())))
}

fn read_file(file: Vec<u8>) -> Result<Vec<Entry>> {
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let mut runs = Vec::new();
    for batch in
        ParquetRecordBatchReaderBuilder::try_new_with_options(bytes::Bytes::from(file), options)?.build()?
    {
        read_batch(&batch?, &mut runs)?;
    }
    Ok(runs.into_iter().map(|(run, values)| Entry::new(run, values)).collect())
}

fn column<'a, T: 'static>(batch: &'a RecordBatch, name: &str) -> Result<&'a T> {
    let typed = batch.column_by_name(name).and_then(|array| array.as_any().downcast_ref());
    typed.ok_or_else(|| ParquetError::General(format!("the column {name} is missing or has another type")))
}

fn read_batch(batch: &RecordBatch, runs: &mut Vec<(Run, Vec<Value>)>) -> Result<()> {
    let texts = |name| column::<StringArray>(batch, name);
    let integers = |name| column::<Int64Array>(batch, name);
    let reals = |name| column::<Float64Array>(batch, name);
    let (ids, times) = (texts("run_id")?, column::<TimestampMicrosecondArray>(batch, "time")?);
    let (commits, branches, labels) = (texts("commit")?, texts("branch")?, texts("labels")?);
    let (ranks, steps) = (integers("ranks")?, integers("steps")?);
    let (metrics, names, launches) = (texts("metric")?, texts("name")?, texts("launch")?);
    let (values, errors) = (integers("value_ns")?, integers("error_ns")?);
    let (shares, counts) = (reals("share")?, reals("count")?);
    for row in 0..batch.num_rows() {
        let text = |column: &StringArray| column.is_valid(row).then(|| column.value(row).to_owned());
        let real = |column: &Float64Array| column.is_valid(row).then(|| column.value(row));
        if runs.last().is_none_or(|(run, _)| run.id != ids.value(row)) {
            let labels: BTreeMap<String, String> =
                serde_json::from_str(labels.value(row)).map_err(|error| {
                    ParquetError::General(format!("the labels are no JSON object of texts: {error}"))
                })?;
            let run = Run {
                id: ids.value(row).to_owned(),
                time_us: times.value(row),
                commit: text(commits),
                branch: text(branches),
                labels,
                ranks: ranks.value(row),
                steps: steps.value(row),
                ..Run::default()
            };
            runs.push((run, Vec::new()));
        }
        if let (Some(metric), Some((_, of_run))) = (Metric::from_key(metrics.value(row)), runs.last_mut()) {
            of_run.push(Value {
                metric,
                name: names.value(row).to_owned(),
                launch: launches.value(row).to_owned(),
                value_ns: values.value(row),
                error_ns: errors.value(row),
                share: real(shares),
                count: real(counts),
            });
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_file_is_refused_or_read_but_never_panics() {
        let entry = Entry::outline(Run { id: "a".to_owned(), step_ns: Some(1), ..Run::default() });
        let file = encode(std::slice::from_ref(&entry)).unwrap();
        assert_eq!(decode(file.clone()).unwrap(), [entry]);
        let damage = |place: usize| {
            let mut damaged = file.clone();
            damaged[place] ^= 1 << (place % 8);
            damaged
        };
        let refused = (0..file.len()).filter(|&place| decode(damage(place)).is_err()).count();
        assert!(refused > 100, "{refused} of {}", file.len());
    }
}
