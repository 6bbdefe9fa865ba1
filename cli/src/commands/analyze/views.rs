//! `rocpd analyze deps | critical-path | idle | steps`: one analysis table, summed or whole.

use std::io::Write;

use anyhow::Result;
use arrow_array::RecordBatch;
use clap::Args;
use rocpd_analysis::{Tables, Totals};
use rocpd_convert::{TableFormat, TableWriter, screen};
use rocpd_query::{BatchBuilder, Columns, Kind, ShortNames, Trace, Value};

use super::output::{CONSOLE, Common, Format, time, width};
use super::queue_graph;
use crate::exit::{DONE, Outcome};
use crate::terminal;

/// So many of the largest groups fit on a screen.
const SCREEN_ROWS: usize = 30;

#[derive(Args)]
pub struct View {
    /// Give every row of the table, not totals
    #[arg(long, conflicts_with = "top")]
    all: bool,
    #[command(flatten)]
    common: Common,
}

pub struct Table {
    name: &'static str,
    totals: fn(&Trace) -> rocpd_analysis::Result<Totals>,
    /// What it means for it to have no rows.
    when_empty: &'static str,
    names_kernels: bool,
    /// What the percentages of its totals are of.
    base: Option<&'static str>,
}

pub const DEPENDENCIES: Table = Table {
    name: "dependencies",
    totals: Totals::dependencies,
    when_empty: "no waits were found",
    names_kernels: true,
    base: None,
};
pub const CRITICAL_PATH: Table = Table {
    name: "critical_path",
    totals: Totals::critical_path,
    when_empty: "there are no timed records",
    names_kernels: true,
    base: Some("the whole critical path, from the first record to the last"),
};
pub const IDLE_GAPS: Table = Table {
    name: "idle_gaps",
    totals: Totals::idle_gaps,
    when_empty: "no queue has a gap between its kernels",
    names_kernels: true,
    base: Some("the idle time of all queues"),
};
pub const STEPS: Table = Table {
    name: "steps",
    totals: Totals::steps,
    when_empty: "there are no marker ranges; put roctxRangePush and roctxRangePop around a step, \
                 and add --marker-trace to rocprofv3",
    names_kernels: false,
    base: None,
};

impl View {
    pub fn run(self, table: &Table) -> Outcome {
        let (rows, notices) = match self.common.format() {
            Format::Dot if table.name == DEPENDENCIES.name => self.draw()?,
            _ if self.all => self.every_row(table)?,
            _ => self.totals(table)?,
        };
        if rows == 0 {
            terminal::notice(table.when_empty);
        }
        notices.iter().for_each(terminal::notice);
        Ok(DONE)
    }

    fn draw(&self) -> Result<(u64, Vec<String>)> {
        let trace = self.common.open_for_any_format()?;
        let totals = Totals::dependencies(&trace)?;
        self.common.write_text(
            &trace,
            DEPENDENCIES.name,
            &queue_graph::dot(&totals.table, &ShortNames::of_trace(&trace)?)?,
        )?;
        Ok((totals.table.num_rows() as u64, totals.notices))
    }

    fn every_row(&self, table: &Table) -> Result<(u64, Vec<String>)> {
        let trace = self.common.open()?;
        let tables = Tables::of(&trace);
        let scan = tables.add_to(trace.clone()).scan(table.name);
        let (show, text_width) = self.presenter(table, &trace)?;
        let written = self.common.tables(&trace, text_width).one(Some(table.name), |rows| {
            let mut is_empty = true;
            scan.run(Ok, |batch| {
                is_empty = false;
                rows(show(batch)?)
            })?;
            if is_empty { rows(RecordBatch::new_empty(scan.schema()?)) } else { Ok(()) }
        })?;
        Ok((written.rows, tables.notices()))
    }

    fn totals(&self, table: &Table) -> Result<(u64, Vec<String>)> {
        let trace = self.common.open()?;
        let Totals { table: all, mut notices, .. } = (table.totals)(&trace)?;
        let is_screen = self.common.format() == CONSOLE;
        let shown = all.num_rows().min(self.common.most(if is_screen { SCREEN_ROWS } else { usize::MAX }));
        let (show, text_width) = self.presenter(table, &trace)?;
        let batch = show(all.slice(0, shown))?;
        let (tables, suffix) = (self.common.tables(&trace, text_width), format!("{}_summary", table.name));
        if is_screen && shown > 0 {
            let mut text = Vec::new();
            let mut writer = TableWriter::new(TableFormat::Console, &tables.options, &mut text)?;
            writer.write(&narrowed(&batch)?)?;
            writer.finish()?;
            if let Some(base) = table.base {
                let whole =
                    all.integers("duration")?.values().iter().fold(0, |sum: i64, &it| sum.saturating_add(it));
                writeln!(text, "\nPercentages are of {base}: {}.", time(whole))?;
            }
            self.common.write_text(&trace, &suffix, &String::from_utf8(text)?)?;
        } else {
            tables.one(Some(&suffix), |rows| rows(batch))?;
        }
        if shown < all.num_rows() && self.common.top.is_none() {
            let hidden = (all.num_rows() - shown) as u64;
            let (rest, verb) =
                (screen::counted(hidden, "smaller group"), if hidden == 1 { "is" } else { "are" });
            notices.insert(
                0,
                format!("{rest} {verb} not shown; --top shows more, and any other --format has them all"),
            );
        }
        Ok((shown as u64, notices))
    }

    /// What to do to each batch before it is written, and how wide its text may be.
    fn presenter(
        &self,
        table: &Table,
        trace: &Trace,
    ) -> Result<(impl Fn(RecordBatch) -> Result<RecordBatch>, usize)> {
        let has_names = self.common.format() == CONSOLE && table.names_kernels;
        let names = has_names.then(|| ShortNames::of_trace(trace)).transpose()?;
        let needs_origin = self.all && self.common.format() == CONSOLE;
        let origin = if needs_origin { trace.bounds()?.map(|span| span.start) } else { None };
        let show = move |mut batch| {
            if let Some(names) = &names {
                batch = names.shorten(&batch, |column| column.ends_with("name"))?;
            }
            origin.map_or_else(|| Ok(batch.clone()), |origin| since(origin, &batch))
        };
        // A range's name has no short form, and what tells it from others may be anywhere in it.
        Ok((show, if table.names_kernels { ShortNames::WIDTH } else { width() }))
    }
}

/// With headings no wider than they need be, so that the names get the room.
fn narrowed(totals: &RecordBatch) -> Result<RecordBatch> {
    let fields = totals.schema_ref().fields().iter().map(|field| field.name().as_str());
    let columns = fields.zip(totals.columns()).filter_map(|(name, column)| {
        let heading = match name {
            "max_stall_ns" => return None,
            "source_queue_id" => "from",
            "queue_id" => "queue",
            other => other.trim_end_matches("_name"),
        };
        Some((heading, column.clone(), true))
    });
    Ok(RecordBatch::try_from_iter_with_nullable(columns)?)
}

/// With each instant as the time since `origin`, in the form that `--start` takes.
fn since(origin: i64, rows: &RecordBatch) -> Result<RecordBatch> {
    let fields = rows.schema_ref().fields().iter().map(|field| field.name().as_str());
    let columns = fields.zip(rows.columns()).map(|(name, column)| {
        if !["start", "end", "enqueue", "gpu_start", "gpu_end"].contains(&name) {
            return Ok((name, column.clone(), true));
        }
        let mut texts = BatchBuilder::with_columns([(name, Kind::Text)]);
        for time in rows.integers(name)? {
            let text = time.map(|time| format!("{:.6}ms", time.saturating_sub(origin) as f64 / 1e6));
            texts.push([text.as_deref().map_or(Value::Null, Value::Text)]);
        }
        Ok((name, texts.finish()?.column(0).clone(), true))
    });
    Ok(RecordBatch::try_from_iter_with_nullable(columns.collect::<Result<Vec<_>>>()?)?)
}
