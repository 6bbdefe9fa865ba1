//! Parquet and Arrow: a file per view, with the view's own columns and types.

mod arrow_file;
mod dataset;
mod dictionary;
mod parquet_file;
mod spool;

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Field, Schema};
use rocpd_query::Trace;

pub use self::dataset::write_dataset;
pub(crate) use self::spool::Spool;
use crate::units::Unit;
use crate::{Destination, Result, Staging, Written};

/// The views that hold each record once. The others rearrange or add up these.
const VIEWS: [&str; 22] = [
    "kernels",
    "regions",
    "samples",
    "memory_copies",
    "memory_allocations",
    "scratch_memory",
    "hip_events",
    "graph_launches",
    "counters_collection",
    "pmc_events",
    "spm_counters",
    "kernel_counters",
    "region_counters",
    "markers",
    "metrics",
    "args",
    "agents",
    "processes",
    "threads",
    "kernel_symbols",
    "code_objects",
    "pmc_info",
];

/// Stages `<name>_<view>.parquet` for each view that has rows, and likewise for further `tables`.
pub fn write_parquet(
    trace: &Trace,
    tables: &[&str],
    destination: &Destination,
    staging: &Staging,
) -> Result<Written> {
    Container::Parquet.export_views(trace, tables, destination, staging)
}

/// As [`write_parquet`], in Arrow's IPC file format.
pub fn write_arrow(
    trace: &Trace,
    tables: &[&str],
    destination: &Destination,
    staging: &Staging,
) -> Result<Written> {
    Container::Arrow.export_views(trace, tables, destination, staging)
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Container {
    Parquet,
    Arrow,
}

/// Writes batches of one schema as one file.
pub(crate) trait FileWriter {
    fn write(&mut self, batch: &RecordBatch) -> Result<()>;
    /// Ends the file and flushes it.
    fn finish(self: Box<Self>) -> Result<()>;
}

type Metadata = Vec<(&'static str, String)>;

impl Container {
    pub(crate) fn writer<'a>(
        self,
        schema: &Schema,
        metadata: Metadata,
        out: impl Write + Send + 'a,
    ) -> Result<Box<dyn FileWriter + 'a>> {
        let schema = Arc::new(describe(schema, metadata));
        Ok(match self {
            Self::Parquet => Box::new(parquet_file::ParquetFile::new(schema, out)?),
            Self::Arrow => Box::new(arrow_file::ArrowFile::new(schema, out)),
        })
    }

    fn export_views(
        self,
        trace: &Trace,
        further: &[&str],
        destination: &Destination,
        staging: &Staging,
    ) -> Result<Written> {
        let extension = match self {
            Self::Parquet => "parquet",
            Self::Arrow => "arrow",
        };
        let tables = [&VIEWS[..], further].concat();
        self.export(trace, &tables, staging, |view| destination.with_suffix(&format!("{view}.{extension}")))
    }

    fn export(
        self,
        trace: &Trace,
        tables: &[&str],
        staging: &Staging,
        path: impl Fn(&str) -> PathBuf,
    ) -> Result<Written> {
        let mut written = Written::default();
        for &table in tables {
            let mut file = None;
            trace.scan(table).run(Ok, |batch| {
                let file = match &mut file {
                    Some(file) => file,
                    None => {
                        let out = staging.create(&path(table))?;
                        file.insert(self.writer(batch.schema_ref(), provenance(trace, table), out)?)
                    }
                };
                written.rows += batch.num_rows() as u64;
                file.write(&batch)
            })?;
            file.map_or(Ok(()), FileWriter::finish)?;
        }
        Ok(written)
    }
}

/// Names the unit of each column, on the field and, for readers that show no more, on the file.
fn describe(schema: &Schema, mut metadata: Metadata) -> Schema {
    let mut units = serde_json::Map::new();
    let mut with_unit = |field: &Field| match Unit::of(field.name()) {
        Some(unit) if field.data_type().is_numeric() => {
            units.insert(field.name().clone(), unit.symbol().into());
            field.clone().with_metadata(HashMap::from([("unit".to_owned(), unit.symbol().to_owned())]))
        }
        _ => field.clone(),
    };
    let fields: Vec<Field> = schema.fields().iter().map(|field| with_unit(field)).collect();
    metadata.push(("rocpd.units", serde_json::Value::from(units).to_string()));
    metadata.push(("rocpd.version", env!("CARGO_PKG_VERSION").to_owned()));
    let metadata: HashMap<_, _> = metadata.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
    Schema::new(fields).with_metadata(metadata)
}

fn provenance(trace: &Trace, table: &str) -> Metadata {
    let mut sources = Vec::new();
    for input in trace.inputs() {
        let file = input.path().file_name().unwrap_or_default().to_string_lossy();
        // A part of a merged file has only some of its recordings.
        let is_read =
            |guid: &str| input.recordings().len() == 1 || trace.recordings().any(|own| own.guid == guid);
        sources.extend(input.recordings().iter().filter(|recording| is_read(&recording.guid)).map(|recording| {
            serde_json::json!({"file": file, "guid": recording.guid, "schema_version": recording.version.to_string()})
        }));
    }
    let mut metadata = vec![
        ("rocpd.view", table.to_owned()),
        ("rocpd.source", serde_json::Value::from(sources).to_string()),
    ];
    metadata.extend(trace.window().map(|window| ("rocpd.window", window.span.to_string())));
    metadata
}
