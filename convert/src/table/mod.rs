//! Any table, in any of the formats of `rocpd query`. Each format is a sink for batches.

mod console;
mod html;
mod json;
mod markdown;
mod typed;

use std::io::Write;
use std::str::FromStr;

use arrow_array::RecordBatch;

use crate::columnar::Container;
use crate::csv::CsvSink;
use crate::{Error, Result};

/// A format for one table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TableFormat {
    /// Aligned columns, for a screen.
    #[default]
    Console,
    /// CSV as AMD's tool writes it: title-cased headers, and all text in quotes.
    Csv,
    /// An array of objects.
    Json,
    /// A Markdown pipe table.
    Markdown,
    /// A bare `<table>`.
    Html,
    /// A whole HTML page, from a template.
    Dashboard,
    /// Parquet, compressed with zstd.
    Parquet,
    /// An Arrow IPC file, compressed with zstd.
    Arrow,
}

impl TableFormat {
    /// The words that [`from_str`](Self::from_str) takes, in any case.
    pub const NAMES: &[&str] = &["console", "csv", "json", "md", "html", "dashboard", "parquet", "arrow"];
    const ALL: [Self; 8] = {
        use TableFormat::*;
        [Console, Csv, Json, Markdown, Html, Dashboard, Parquet, Arrow]
    };

    /// What the name of a file in this format ends in.
    pub fn extension(self) -> &'static str {
        if self == Self::Console { "txt" } else { Self::NAMES[self as usize] }
    }

    /// Whether it is unfit for a terminal.
    pub fn is_binary(self) -> bool {
        matches!(self, Self::Parquet | Self::Arrow)
    }
}

impl FromStr for TableFormat {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        let name = if word.eq_ignore_ascii_case("markdown") { "md" } else { word };
        let place = Self::NAMES.iter().position(|known| known.eq_ignore_ascii_case(name));
        let unknown = || Error::UnknownChoice { given: word.to_owned(), choices: Self::NAMES };
        place.map(|place| Self::ALL[place]).ok_or_else(unknown)
    }
}

/// How a table is written. Each option concerns some formats only.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TableOptions {
    /// CSV: leaves text that a spreadsheet would run as a formula as it is.
    pub raw_text: bool,
    /// Console: shows columns named `duration`, `*_ns`, `size`, `percent` and the like in human units.
    pub human_units: bool,
    /// Console: shortens text to this many characters. Different texts stay different.
    pub text_width: Option<usize>,
    /// Dashboard: the page's title.
    pub title: String,
    /// Dashboard: a Jinja template, which gets `title`, `timestamp` and `table_html`.
    pub template: Option<String>,
}

/// What a writer did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Written {
    /// The number of rows.
    pub rows: u64,
    /// Whether some CSV text got a leading `'`, lest a spreadsheet run it. Users should be told.
    pub guarded_formulas: bool,
}

impl std::ops::AddAssign for Written {
    fn add_assign(&mut self, other: Self) {
        self.rows += other.rows;
        self.guarded_formulas |= other.guarded_formulas;
    }
}

pub(crate) type Output<'a> = &'a mut (dyn Write + Send);

pub(crate) trait Sink {
    /// `rows_before` is `None` for the first batch, which may be empty.
    fn write(&mut self, batch: &RecordBatch, rows_before: Option<u64>, out: Output<'_>) -> Result<()>;

    /// Called once, if there was a batch.
    fn finish(&mut self, _written: &mut Written, _out: Output<'_>) -> Result<()> {
        Ok(())
    }
}

/// Streams the batches of one table. They have the same columns, though the types may differ.
pub struct TableWriter<W> {
    sink: Box<dyn Sink + Send>,
    out: W,
    rows: Option<u64>,
}

impl<W: Write + Send> TableWriter<W> {
    /// Fails for a template that does not parse.
    pub fn new(format: TableFormat, options: &TableOptions, out: W) -> Result<Self> {
        let sink: Box<dyn Sink + Send> = match format {
            TableFormat::Console => Box::new(console::Console::new(options)),
            TableFormat::Csv => Box::new(CsvSink::new(options.raw_text)),
            TableFormat::Json => Box::new(json::Json),
            TableFormat::Markdown => Box::new(markdown::Markdown),
            TableFormat::Html => Box::new(html::Html),
            TableFormat::Dashboard => Box::new(html::Dashboard::new(options)?),
            TableFormat::Parquet => Box::new(typed::Typed::new(Container::Parquet)),
            TableFormat::Arrow => Box::new(typed::Typed::new(Container::Arrow)),
        };
        Ok(Self { sink, out, rows: None })
    }

    /// Adds rows. A table without any is given as one empty batch, for the sake of its columns.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.sink.write(batch, self.rows, &mut self.out)?;
        *self.rows.get_or_insert(0) += batch.num_rows() as u64;
        Ok(())
    }

    /// Ends the table and flushes the output.
    pub fn finish(mut self) -> Result<Written> {
        let mut written = Written { rows: self.rows.unwrap_or(0), ..Written::default() };
        if self.rows.is_some() {
            self.sink.finish(&mut written, &mut self.out)?;
        }
        self.out.flush()?;
        Ok(written)
    }
}

/// A value as plain text. NULL is empty.
fn plain(value: rocpd_query::Value<'_>) -> std::borrow::Cow<'_, str> {
    use rocpd_query::Value;
    match value {
        Value::Null => "".into(),
        Value::Integer(number) => number.to_string().into(),
        Value::Real(number) => crate::csv::spell_real(number).into(),
        Value::Text(text) => text.into(),
    }
}

fn column_names(batch: &RecordBatch) -> impl Iterator<Item = &str> {
    batch.schema_ref().fields().iter().map(|field| field.name().as_str())
}
