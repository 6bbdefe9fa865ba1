//! A table as aligned columns. Each batch is laid out as it comes, and columns only ever widen.

use std::collections::HashMap;

use arrow_array::RecordBatch;
use rocpd_query::{Cells, Value};
use tabled::builder::Builder;
use tabled::grid::util::string::get_line_width;
use tabled::settings::object::Columns;
use tabled::settings::{Alignment, Padding, Style, Width};

use super::{Output, Sink, TableOptions, column_names, plain};
use crate::units::{Unit, without_unit};
use crate::{Result, screen};

pub struct Console {
    human_units: bool,
    text_width: usize,
    widths: Vec<usize>,
    /// For each abbreviation in use, the texts that it stands for.
    abbreviated: HashMap<String, Vec<String>>,
}

impl Console {
    pub fn new(options: &TableOptions) -> Self {
        let (human_units, text_width) = (options.human_units, options.text_width.unwrap_or(usize::MAX));
        Self { human_units, text_width, widths: Vec::new(), abbreviated: HashMap::new() }
    }

    fn show(&mut self, value: Value<'_>, unit: Option<Unit>) -> String {
        let number = match value {
            Value::Null => return if self.human_units { "-" } else { "NULL" }.to_owned(),
            Value::Text(text) => return self.shorten(text),
            Value::Integer(number) => number as f64,
            Value::Real(number) => number,
        };
        match (unit, value) {
            (Some(Unit::Duration), _) => screen::duration(number),
            (Some(Unit::Bytes), _) => screen::bytes(number),
            (Some(Unit::Percent), _) => format!("{number:.1}%"),
            (_, Value::Real(_)) if number == 0.0 || (1e-4..1e15).contains(&number.abs()) => {
                let decimals = if self.human_units { 2 } else { 6 };
                format!("{number:.decimals$}")
            }
            _ => plain(value).into_owned(),
        }
    }

    fn shorten(&mut self, text: &str) -> String {
        if text.len() <= self.text_width {
            return screen::printable(text).into_owned();
        }
        let short = screen::abbreviate(text, self.text_width);
        let namesakes = self.abbreviated.entry(short.clone()).or_default();
        let place = namesakes.iter().position(|known| known == text).unwrap_or_else(|| {
            namesakes.push(text.to_owned());
            namesakes.len() - 1
        });
        if place == 0 { short } else { format!("{short} #{}", place + 1) }
    }
}

impl Sink for Console {
    fn write(&mut self, batch: &RecordBatch, rows_before: Option<u64>, out: Output<'_>) -> Result<()> {
        let (columns, mut rows) = (Cells::of_batch(batch)?, Vec::<Vec<String>>::new());
        let units: Vec<_> =
            column_names(batch).map(|name| Unit::of(name).filter(|_| self.human_units)).collect();
        if rows_before.is_none() {
            let names =
                column_names(batch).map(|name| if self.human_units { without_unit(name) } else { name });
            rows.push(names.map(|name| screen::printable(name).into_owned()).collect());
        }
        for row in 0..batch.num_rows() {
            rows.push(
                columns.iter().zip(&units).map(|(cells, &unit)| self.show(cells.get(row), unit)).collect(),
            );
        }
        self.widths.resize(columns.len(), 0);
        for (index, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
            self.widths[index] = self.widths[index].max(get_line_width(cell));
        }

        // The blank style puts one space between columns, and the padding a second.
        let mut table = Builder::from(rows).build();
        table.with(Style::blank()).with(Padding::new(0, 1, 0, 0));
        table.with(Width::list(self.widths.iter().map(|width| width + 1)));
        for (index, _) in columns.iter().enumerate().filter(|(_, cells)| !matches!(cells, Cells::Texts(_))) {
            table.modify(Columns::one(index), Alignment::right());
        }
        table.to_string().lines().try_for_each(|line| writeln!(out, "{}", line.trim_end()))?;
        Ok(())
    }
}
