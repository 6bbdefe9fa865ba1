//! Parquet and Arrow: a file per view, with the view's own columns and types.

mod arrow_file;
mod dataset;
mod dictionary;
mod parquet_file;
mod spool;

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Field, Schema, SchemaRef};
use rocpd_query::{CommonSchema, Trace};

use self::arrow_file::ArrowFile;
pub use self::dataset::write_dataset;
use self::parquet_file::ParquetFile;
pub(crate) use self::spool::Spool;
use crate::units::Unit;
use crate::{Destination, Result, StagedFile, Staging, Written};

/// The views that hold each record once. The others rearrange or add up these.
const VIEWS: [&str; 25] = [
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
    "operators",
    "python_frames",
    "allocator_events",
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
trait FileWriter<W>: Sized {
    type Prepared: Send;

    fn start(schema: SchemaRef, out: W) -> Result<Self>;
    /// The work on a batch that needs no other, and so can be done by the core that has it in its cache.
    fn prepare(batch: RecordBatch) -> Result<Self::Prepared>;
    fn write(&mut self, batch: Self::Prepared) -> Result<()>;
    /// Ends the file and flushes it.
    fn finish(self) -> Result<()>;
}

type Metadata = Vec<(&'static str, String)>;

impl Container {
    /// Writes the batches of `spool` as one file, with the types that they have in common.
    pub(crate) fn write_spool(
        self,
        spool: Spool,
        common: &CommonSchema,
        out: impl Write + Send,
    ) -> Result<()> {
        fn replay<W, F: FileWriter<W>>(mut file: F, spool: Spool, common: &CommonSchema) -> Result<()> {
            spool.replay(|batch| file.write(F::prepare(common.conform(&batch)?)?))?;
            file.finish()
        }
        let schema = describe(&common.schema(), Vec::new());
        match self {
            Self::Parquet => replay(ParquetFile::start(schema, out)?, spool, common),
            Self::Arrow => replay(ArrowFile::start(schema, out)?, spool, common),
        }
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
        self.export(trace, &tables, &[], staging, |view| {
            destination.with_suffix(&format!("{view}.{extension}"))
        })
    }

    /// The files leave out the columns that are `omitted`.
    fn export(
        self,
        trace: &Trace,
        tables: &[&str],
        omitted: &[&str],
        staging: &Staging,
        path: impl Fn(&str) -> PathBuf,
    ) -> Result<Written> {
        let (trace, mut written) = (&trace.expecting_scans(tables), Written::default());
        for &table in tables {
            written.rows += match self {
                Self::Parquet => {
                    export_table::<ParquetFile<_>>(trace, table, omitted, staging, &path(table))?
                }
                Self::Arrow => export_table::<ArrowFile<_>>(trace, table, omitted, staging, &path(table))?,
            };
        }
        Ok(written)
    }
}

/// Returns the number of rows. Without any there is no file.
fn export_table<F: FileWriter<StagedFile>>(
    trace: &Trace,
    table: &str,
    omitted: &[&str],
    staging: &Staging,
    path: &Path,
) -> Result<u64> {
    let (mut file, mut total) = (None, 0);
    let prepare = |batch: RecordBatch| Ok((batch.schema(), batch.num_rows(), F::prepare(batch)?));
    let schema = trace.scan(table).schema()?;
    let names = schema.fields().iter().map(|field| field.name().as_str());
    let kept: Vec<&str> = names.filter(|name| !omitted.contains(name)).collect();
    trace.scan(table).columns(&kept).run(prepare, |(schema, rows, batch)| {
        let file = match &mut file {
            Some(file) => file,
            None => {
                file.insert(F::start(describe(&schema, provenance(trace, table)), staging.create(path)?)?)
            }
        };
        total += rows as u64;
        file.write(batch)
    })?;
    file.map_or(Ok(()), F::finish).map(|()| total)
}

/// Names the unit of each column, on the field and, for readers that show no more, on the file.
fn describe(schema: &Schema, mut metadata: Metadata) -> SchemaRef {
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
    Arc::new(Schema::new(fields).with_metadata(metadata))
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
