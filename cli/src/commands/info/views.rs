//! The tables that can be queried, and their columns.

use std::io::Write;

use anyhow::Result;
use arrow_array::RecordBatch;
use arrow_schema::DataType;
use rocpd_convert::screen;
use rocpd_query::{BatchBuilder, Kind, TableInfo, Trace, Value};

use crate::terminal;

/// The tables with these names, or all.
fn chosen_tables(trace: &Trace, names: &[String]) -> Result<Vec<TableInfo>> {
    names.iter().try_for_each(|name| trace.scan(name).schema().map(drop))?;
    Ok(trace.tables().into_iter().filter(|table| names.is_empty() || names.contains(&table.name)).collect())
}

pub fn describe_views(trace: &Trace, names: &[String], out: &mut impl Write) -> Result<()> {
    let width = terminal::width().unwrap_or(100);
    let wrapped = |words: &[String]| {
        let mut lines = vec![String::from(" ")];
        for word in words {
            if lines.last().is_some_and(|line| line.len() + word.len() + 2 > width) {
                lines.push(String::from(" "));
            }
            lines.last_mut().into_iter().for_each(|line| line.extend([" ", &screen::printable(word), ","]));
        }
        lines.join("\n").trim_end_matches(',').to_owned()
    };
    for table in chosen_tables(trace, names)? {
        let schema = trace.scan(&table.name).schema()?;
        let columns: Vec<String> = schema.fields().iter().map(|field| field.name().clone()).collect();
        writeln!(out, "{}: {}\n{}", table.name, table.description, wrapped(&columns))?;
        let hidden = trace.hidden_columns(&table.name)?;
        if !hidden.is_empty() {
            writeln!(out, "  by name only: {}", hidden.join(", "))?;
        }
    }
    Ok(())
}

pub fn columns_table(trace: &Trace, names: &[String]) -> Result<RecordBatch> {
    let mut table =
        BatchBuilder::with_columns([("view", Kind::Text), ("column", Kind::Text), ("type", Kind::Text)]);
    for view in chosen_tables(trace, names)? {
        for field in trace.scan(&view.name).schema()?.fields() {
            let kind = match field.data_type() {
                DataType::Int64 => Kind::Integer,
                DataType::Float64 => Kind::Real,
                _ => Kind::Text,
            };
            table.push([&view.name, field.name(), kind.sql_name()].map(Value::Text));
        }
    }
    Ok(table.finish()?)
}
