//! `rocpd info`.

mod views;

use std::io::Write;

use clap::Args;
use rocpd_convert::{TableFormat, TableOptions, facts, screen};
use rocpd_query::Columns;

use self::views::columns_table;
pub use self::views::describe_views;
use crate::args::{InputArgs, table_format};
use crate::exit::{DONE, Outcome};
use crate::tables::Tables;
use crate::{json, terminal};

/// Show what a trace holds
#[derive(Args)]
#[command(after_help = "Examples:\n  rocpd info app_results.db\n  rocpd info app_results.db --views kernels")]
pub struct Info {
    #[command(flatten)]
    input: InputArgs,
    /// List the columns of these views and tables, or of all
    #[arg(long, value_name = "VIEW", num_args = 0..)]
    views: Option<Vec<String>>,
    /// Any format but console prints a table
    #[arg(short, long, default_value = "console", value_parser = table_format())]
    format: TableFormat,
}

impl Info {
    pub fn run(self) -> Outcome {
        let trace = rocpd_analysis::with_tables(self.input.open()?);
        let tables = Tables::new(self.format, TableOptions::default(), None);
        let mut out = terminal::stdout();
        match (&self.views, json::on_stdout(self.format)) {
            (Some(views), TableFormat::Console) => describe_views(&trace, views, &mut out)?,
            (Some(views), _) => _ = tables.one(None, |rows| rows(columns_table(&trace, views)?))?,
            (None, TableFormat::Console) => {
                let facts = facts(&trace)?;
                let (names, texts) = (facts.texts("name")?, facts.texts("text")?);
                for row in 0..facts.num_rows() {
                    let [name, text] = [&names, &texts].map(|column| column.get(row).unwrap_or_default());
                    writeln!(out, "{name:20}{}", screen::printable(text))?;
                }
            }
            (None, _) => _ = tables.one(None, |rows| rows(facts(&trace)?))?,
        }
        out.flush()?;
        Ok(DONE)
    }
}
