//! CSV: the files of `rocpd convert -f csv`, and any table in the same dialect.

mod agents;
mod digits;
mod encode;
mod layout;
mod trace_files;

use std::io::Write;
use std::sync::Mutex;

use arrow_array::RecordBatch;
use rocpd_query::{Cells, Columns, Trace};

pub(crate) use self::encode::spell_real;
use self::encode::{Encoder, Field};
use self::layout::{Content, Files, Layout, file_of_api};
use crate::table::{Output, Sink};
use crate::{Destination, Naming, Result, StagedFile, Staging, Written};

/// How a trace is written as CSV. The default gives the files of AMD's tool.
#[derive(Clone, Debug, Default, serde::Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct CsvOptions {
    /// What agents and kernels are called.
    #[serde(skip)]
    pub naming: Naming,
    /// Whether there is a file per API, as in ROCm 7.0, in place of `regions_trace.csv`.
    pub split_regions: bool,
    /// Whether the columns are those of AMD's code of November 2025, about ROCm 7.1 and 7.2.
    pub layout_2025: bool,
    /// Whether lines end in columns that AMD's files lack, such as a copy's bytes and a kernel's pid.
    pub extra_columns: bool,
    /// Whether text that a spreadsheet would run as a formula is left as it is.
    pub raw_text: bool,
    /// Further tables, each to be written whole as `<name>_<table>.csv`.
    pub tables: Vec<String>,
}

/// Stages a file for each kind of record that `trace` has.
pub fn write_csv(
    trace: &Trace,
    options: &CsvOptions,
    destination: &Destination,
    staging: &Staging,
) -> Result<Written> {
    let create = |name: &str| staging.create(&destination.with_suffix(&format!("{name}.csv")));
    let mut written = agents::write(trace, options.raw_text, create)?;
    for layout in trace_files::layouts(trace, options)? {
        written += write_layout(trace, &layout, options.raw_text, create)?;
    }
    Ok(written)
}

/// The lines that one batch adds to each of a layout's files.
struct Lines {
    by_file: Vec<Vec<u8>>,
    written: Written,
}

fn write_layout(
    trace: &Trace,
    layout: &Layout,
    raw_text: bool,
    create: impl Fn(&str) -> Result<StagedFile>,
) -> Result<Written> {
    let names = layout.files.names();
    let mut files: Vec<Option<StagedFile>> = names.iter().map(|_| None).collect();
    // Fresh buffers of this size would each be mapped and faulted in anew.
    let spare_buffers = Mutex::new(Vec::new());
    let (mut header, mut written) = (Vec::new(), Written::default());
    Encoder::new(raw_text).header(layout.columns.iter().map(|(name, _)| name.as_str()), &mut header);

    let encode = |batch: RecordBatch| {
        let spare = spare_buffers.lock().ok().and_then(|mut spare| spare.pop());
        encode_batch(&batch, layout, raw_text, spare.unwrap_or_else(|| vec![Vec::new(); names.len()]))
    };
    let append = |mut lines: Lines| -> Result<()> {
        for ((file, name), text) in files.iter_mut().zip(&names).zip(&mut lines.by_file) {
            if file.is_none() && !text.is_empty() {
                file.insert(create(name)?).write_all(&header)?;
            }
            file.iter_mut().try_for_each(|file| file.write_all(text))?;
            text.clear();
        }
        written += lines.written;
        spare_buffers.lock().into_iter().for_each(|mut spare| spare.push(std::mem::take(&mut lines.by_file)));
        Ok(())
    };
    trace.scan(&layout.table).columns(&layout.inputs()).sorted().run(encode, append)?;
    files.into_iter().flatten().try_for_each(StagedFile::finish)?;
    Ok(written)
}

fn encode_batch(
    batch: &RecordBatch,
    layout: &Layout,
    raw_text: bool,
    mut by_file: Vec<Vec<u8>>,
) -> Result<Lines> {
    let cells = |name: &String| Ok(Cells::of(batch.column(batch.schema_ref().index_of(name)?))?);
    let mut fields = Vec::new();
    for (_, content) in &layout.columns {
        fields.push(match content {
            Content::Column(name) => Field::Cells(cells(name)?),
            Content::Spelled(inputs, spell) => {
                Field::Spelled(inputs.iter().map(cells).collect::<Result<_>>()?, &**spell)
            }
        });
    }
    let (mut encoder, rows) = (Encoder::new(raw_text), 0..batch.num_rows());
    match layout.files {
        Files::One(_) => encoder.lines(&fields, rows, &mut by_file[0]),
        Files::PerApi => {
            let categories = batch.texts("category")?;
            let file_by_key: Vec<usize> = categories.dictionary().map(file_of_api).collect();
            let file_of = |row| categories.key(row).map_or(file_of_api(""), |key| file_by_key[key]);
            for (file, text) in by_file.iter_mut().enumerate() {
                encoder.lines(&fields, rows.clone().filter(|&row| file_of(row) == file), text);
            }
        }
    }
    Ok(Lines {
        by_file,
        written: Written { rows: batch.num_rows() as u64, guarded_formulas: encoder.guarded },
    })
}

/// Any table, under its own column names.
pub(crate) struct CsvSink {
    encoder: Encoder,
    text: Vec<u8>,
}

impl CsvSink {
    pub fn new(raw_text: bool) -> Self {
        Self { encoder: Encoder::new(raw_text), text: Vec::new() }
    }
}

impl Sink for CsvSink {
    fn write(&mut self, batch: &RecordBatch, rows_before: Option<u64>, out: Output<'_>) -> Result<()> {
        self.text.clear();
        if rows_before.is_none() {
            let names = batch.schema_ref().fields().iter().map(|field| field.name().as_str());
            self.encoder.header(names, &mut self.text);
        }
        let fields: Vec<_> = Cells::of_batch(batch)?.into_iter().map(Field::Cells).collect();
        self.encoder.lines(&fields, 0..batch.num_rows(), &mut self.text);
        Ok(out.write_all(&self.text)?)
    }

    fn finish(&mut self, written: &mut Written, _: Output<'_>) -> Result<()> {
        written.guarded_formulas = self.encoder.guarded;
        Ok(())
    }
}
