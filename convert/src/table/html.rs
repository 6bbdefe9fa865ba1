//! A table as HTML: bare, or set in a page.

use arrow_array::RecordBatch;
use minijinja::{AutoEscape, Environment, context};
use rocpd_query::{Cells, Value};

use super::{Output, Sink, TableOptions, Written, column_names, plain};
use crate::{Error, Result};

pub struct Html;

impl Sink for Html {
    fn write(&mut self, batch: &RecordBatch, rows_before: Option<u64>, out: Output<'_>) -> Result<()> {
        let (columns, mut text) = (Cells::of_batch(batch)?, String::new());
        if rows_before.is_none() {
            text.push_str("<table border=\"1\" class=\"dataframe\">\n  <thead>\n");
            push_row("th", column_names(batch).map(Value::Text), &mut text);
            text.push_str("  </thead>\n  <tbody>\n");
        }
        for row in 0..batch.num_rows() {
            push_row("td", columns.iter().map(|cells| cells.get(row)), &mut text);
        }
        Ok(out.write_all(text.as_bytes())?)
    }

    fn finish(&mut self, _: &mut Written, out: Output<'_>) -> Result<()> {
        Ok(out.write_all(b"  </tbody>\n</table>\n")?)
    }
}

fn push_row<'a>(tag: &str, values: impl Iterator<Item = Value<'a>>, out: &mut String) {
    out.push_str("    <tr>");
    for value in values {
        out.extend(["<", tag, ">"]);
        for character in plain(value).chars() {
            match character {
                '&' => out.push_str("&amp;"),
                '<' => out.push_str("&lt;"),
                '>' => out.push_str("&gt;"),
                '"' => out.push_str("&quot;"),
                '\'' => out.push_str("&#39;"),
                _ => out.push(character),
            }
        }
        out.extend(["</", tag, ">"]);
    }
    out.push_str("</tr>\n");
}

/// The table is held in memory, since a template may do anything with it.
pub struct Dashboard {
    templates: Environment<'static>,
    title: String,
    table: Vec<u8>,
}

const PAGE: &str = "dashboard";

impl Dashboard {
    pub fn new(options: &TableOptions) -> Result<Self> {
        let source = options.template.as_deref().unwrap_or(include_str!("dashboard.html"));
        let mut templates = Environment::new();
        templates.set_auto_escape_callback(|_| AutoEscape::Html);
        templates.add_template_owned(PAGE, source.to_owned()).map_err(template_error)?;
        Ok(Self { templates, title: options.title.clone(), table: Vec::new() })
    }
}

impl Sink for Dashboard {
    fn write(&mut self, batch: &RecordBatch, rows_before: Option<u64>, _: Output<'_>) -> Result<()> {
        Html.write(batch, rows_before, &mut self.table)
    }

    fn finish(&mut self, written: &mut Written, out: Output<'_>) -> Result<()> {
        Html.finish(written, &mut self.table)?;
        let values = context! {
            title => self.title.as_str(),
            timestamp => jiff::ZonedDateTime::now().strftime("%Y-%m-%d %H:%M:%S").to_string(),
            table_html => minijinja::Value::from_safe_string(String::from_utf8_lossy(&self.table).into_owned()),
        };
        let page = self.templates.get_template(PAGE).and_then(|template| template.render(values));
        Ok(writeln!(out, "{}", page.map_err(template_error)?)?)
    }
}

fn template_error(error: minijinja::Error) -> Error {
    Error::Template(error.to_string())
}
