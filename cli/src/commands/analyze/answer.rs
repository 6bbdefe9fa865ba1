//! What the screens of `kernels`, `operators` and `memory` share: each is a few queries over the analysis tables.

use anyhow::Result;
use arrow_array::{Array, RecordBatch};
use rocpd_analysis::Job;
use rocpd_convert::{TableFormat, TableWriter, screen};
use rocpd_query::{Session, ShortNames, Trace};

use super::output::Common;
use crate::exit::{DONE, Outcome};
use crate::terminal;

/// A column for queries that join `recordings`. It is NULL, and so not shown, unless there are several.
pub const PROCESS: &str = "CASE WHEN (SELECT count(*) FROM recordings) > 1 \
                           THEN coalesce('rank ' || rank, 'pid ' || pid) END AS process";

pub struct Answer<'a> {
    common: &'a Common,
    job: Job,
    trace: Trace,
    session: Session,
    /// The table that it is about.
    table: &'static str,
    pub text: String,
}

impl<'a> Answer<'a> {
    pub fn about(table: &'static str, common: &'a Common, trace: &Trace) -> Result<Self> {
        let job = common.job(trace)?;
        let trace = job.with_tables();
        Ok(Self { common, session: Session::new(&trace)?, job, trace, table, text: String::new() })
    }

    pub fn query(&self, sql: &str) -> Result<Vec<RecordBatch>> {
        Ok(self.session.table(sql, Default::default())?)
    }

    /// The first rows of a query, of which there may be none.
    pub fn top(&self, sql: &str, limit: usize) -> Result<Option<RecordBatch>> {
        Ok(self.query(&format!("{sql} LIMIT {limit}"))?.into_iter().find(|batch| batch.num_rows() > 0))
    }

    pub fn short_names(&self) -> Result<ShortNames> {
        Ok(ShortNames::of_trace(&self.trace)?)
    }

    /// Adds a table to the screen, without its empty columns.
    pub fn show(&mut self, heading: &str, rows: &RecordBatch, text_width: usize) -> Result<()> {
        let has_values = |&place: &usize| rows.column(place).logical_null_count() < rows.num_rows();
        let rows = rows.project(&(0..rows.num_columns()).filter(has_values).collect::<Vec<_>>())?;
        let (options, mut table) = (self.common.tables(&self.trace, text_width).options, Vec::new());
        let mut writer = TableWriter::new(TableFormat::Console, &options, &mut table)?;
        writer.write(&rows)?;
        writer.finish()?;
        let gap = if self.text.is_empty() { "" } else { "\n" };
        self.text += &format!("{gap}{heading}\n{}", String::from_utf8(table)?);
        Ok(())
    }

    pub fn say(&mut self, sentence: &str) {
        self.text += &format!("{}\n", screen::printable(sentence));
    }

    pub fn write_text(self) -> Outcome {
        self.common.write_text(&self.trace, self.table, &self.text)?;
        self.finish()
    }

    /// Writes the whole table instead of a screen.
    pub fn write_table(self) -> Outcome {
        let scan = self.trace.scan(self.table);
        self.common.tables(&self.trace, usize::MAX).one(Some(self.table), |rows| {
            let mut is_empty = true;
            scan.run(Ok, |batch| {
                is_empty = false;
                rows(batch)
            })?;
            if is_empty { rows(RecordBatch::new_empty(scan.schema()?)) } else { Ok(()) }
        })?;
        self.finish()
    }

    fn finish(self) -> Outcome {
        self.job.lacks(self.table)?.iter().for_each(terminal::notice);
        Ok(DONE)
    }
}
