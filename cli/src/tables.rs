//! Sends tables to standard output or to files, in the format that the user chose.

use std::io::{IsTerminal, Write};
use std::num::NonZeroUsize;

use anyhow::Result;
use arrow_array::RecordBatch;
use rocpd_convert::{Destination, Staging, TableFormat, TableOptions, TableWriter, Written};

use crate::exit::wrong_usage;
use crate::{json, terminal};

/// Takes the batches of a table. One without rows is given as one empty batch.
pub type Rows<'a> = &'a mut dyn FnMut(RecordBatch) -> Result<()>;

pub struct Tables {
    format: TableFormat,
    pub options: TableOptions,
    /// Without them, tables go to standard output.
    files: Option<(Destination, Staging)>,
}

impl Tables {
    pub fn new(format: TableFormat, options: TableOptions, files: Option<(Destination, Staging)>) -> Self {
        Self { format: if files.is_some() { format } else { json::on_stdout(format) }, options, files }
    }

    /// Writes a command's only table. Its file is `<name>.<format>`, or `<name>_<suffix>.<format>`.
    ///
    /// A table without rows gets no file.
    pub fn one(self, suffix: Option<&str>, produce: impl FnOnce(Rows<'_>) -> Result<()>) -> Result<Written> {
        let written = self.write(suffix, produce)?;
        self.finish(written)
    }

    /// Writes each table to `<name>_<its name>.<format>`, or to standard output under its name.
    pub fn several(self, tables: &[(String, RecordBatch)]) -> Result<Written> {
        if self.files.is_none() && (self.format.is_binary() || self.format == TableFormat::Dashboard) {
            return Err(wrong_usage(
                "in this format each table is a file of its own; name a directory with -d",
            ));
        }
        let is_json = self.format == TableFormat::Json;
        let frame = |text: &str| {
            let mut out = terminal::stdout();
            self.files
                .is_none()
                .then(|| out.write_all(text.as_bytes()).and_then(|()| out.flush()))
                .transpose()
        };
        let mut written = Written::default();
        frame(if is_json { "{\n" } else { "" })?;
        for (place, (name, batch)) in tables.iter().enumerate() {
            frame(&match self.format {
                TableFormat::Json => {
                    format!("{}{}:", if place == 0 { "" } else { "," }, serde_json::json!(name))
                }
                TableFormat::Markdown => format!("\n### {name}\n\n"),
                _ => format!("\n{}:\n", name.to_uppercase()),
            })?;
            written += self.write(Some(name), |rows| rows(batch.clone()))?;
        }
        frame(if is_json { "}\n" } else { "" })?;
        self.finish(written)
    }

    fn write(&self, suffix: Option<&str>, produce: impl FnOnce(Rows<'_>) -> Result<()>) -> Result<Written> {
        let extension = self.format.extension();
        let out: Box<dyn Write + Send> = match (&self.files, suffix) {
            (Some((destination, staging)), None) => {
                Box::new(staging.create(&destination.with_extension(extension))?)
            }
            (Some((destination, staging)), Some(suffix)) => {
                Box::new(staging.create(&destination.with_suffix(&format!("{suffix}.{extension}")))?)
            }
            (None, _) if self.format.is_binary() && std::io::stdout().is_terminal() => {
                return Err(wrong_usage(
                    "this format is not for a terminal; redirect it, or name a directory with -d",
                ));
            }
            (None, _) => Box::new(terminal::stdout()),
        };
        let mut writer = TableWriter::new(self.format, &self.options, out)?;
        produce(&mut |batch| Ok(writer.write(&batch)?))?;
        Ok(writer.finish()?)
    }

    fn finish(self, written: Written) -> Result<Written> {
        if let Some((_, staging)) = self.files.filter(|_| written.rows > 0) {
            terminal::exported(&staging.commit()?);
        }
        terminal::notice_changes(written);
        Ok(written)
    }
}

/// The first `most` rows, or all.
pub fn top_rows(table: &RecordBatch, most: Option<NonZeroUsize>) -> RecordBatch {
    table.slice(0, most.map_or(usize::MAX, NonZeroUsize::get).min(table.num_rows()))
}
