//! `--layout`: which of AMD's releases the CSV files and summaries follow.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use clap::ValueEnum;
use rocpd_analysis::{Summary, SummaryOptions, summarize};
use rocpd_query::Trace;

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Layout {
    /// AMD's code of November 2025, about ROCm 7.1 and 7.2
    #[value(name = "2025")]
    Of2025,
    /// AMD's code of late 2026
    #[default]
    #[value(name = "2026")]
    Of2026,
}

impl Layout {
    /// What the names of summary files start with, unless `-o` says.
    pub fn summary_name(self) -> &'static str {
        if self == Self::Of2025 { "" } else { "out" }
    }

    /// In 2025 there was no `files` table and no `Rank`, and the tables by rank came after the plain ones.
    pub fn summarize(self, trace: &Trace, options: &SummaryOptions) -> rocpd_query::Result<Summary> {
        let mut summary = summarize(trace, options)?;
        if self == Self::Of2026 {
            return Ok(summary);
        }
        if options.by_rank {
            for (_, table) in &mut summary.tables {
                *table = with_process_columns_of_2025(table)?;
            }
            let mut plain = options.clone();
            plain.by_rank = false;
            summary.tables.splice(0..0, summarize(trace, &plain)?.tables);
        }
        summary.tables.retain(|(name, _)| name != "files");
        Ok(summary)
    }
}

fn with_process_columns_of_2025(table: &RecordBatch) -> rocpd_query::Result<RecordBatch> {
    let columns = table.schema_ref().fields().iter().zip(table.columns());
    let (fields, columns): (Vec<_>, Vec<_>) = (columns.filter(|(field, _)| field.name() != "Rank"))
        .map(|(field, column)| {
            let name = if field.name() == "Process_Id" { "ProcessID" } else { field.name() };
            (field.as_ref().clone().with_name(name), Arc::clone(column))
        })
        .unzip();
    Ok(RecordBatch::try_new(Arc::new(Schema::new(fields)), columns)?)
}
