//! `rocpd analyze ranks`.

use std::cmp::Reverse;
use std::num::NonZeroUsize;

use anyhow::Result;
use arrow_array::{Array, RecordBatch};
use clap::Args;
use rocpd_convert::{TableFormat, TableWriter, screen};

use super::output::{CONSOLE, Common, time};
use crate::exit::{DONE, Outcome};
use crate::terminal;

const SCREEN_COLUMNS: [&str; 12] = [
    "rank",
    "hostname",
    "gpu",
    "step_ns",
    "busy_ns",
    "compute_ns",
    "collective_ns",
    "waiting_ns",
    "last_arrivals",
    "caused_wait_ns",
    "clock_offset_ns",
    "clock_error_ns",
];
const HOSTNAME_WIDTH: usize = 24;

/// Compare the ranks of a job, and find the one that the others wait for
#[derive(Args)]
#[command(after_help = "Example:
  rocpd analyze ranks 'job/*/*_results.db'")]
pub struct Ranks {
    #[command(flatten)]
    common: Common,
}

impl Ranks {
    pub fn run(self) -> Outcome {
        let trace = self.common.open()?;
        let ranks = self.common.job(&trace)?.keeping_no_graphs().ranks(self.common.step())?;
        let tables = self.common.tables(&trace, HOSTNAME_WIDTH);
        if self.common.format() == CONSOLE {
            let mut text = Vec::new();
            let mut writer = TableWriter::new(TableFormat::Console, &tables.options, &mut text)?;
            writer.write(&for_screen(&ranks, self.common.top)?)?;
            writer.finish()?;
            self.common.write_text(&trace, "ranks", &(String::from_utf8(text)? + &verdict(&ranks)))?;
        } else {
            tables.one(Some("ranks"), |rows| rows(ranks.table()?))?;
        }
        ranks.notices.iter().for_each(terminal::notice);
        Ok(DONE)
    }
}

/// Without the columns that are empty. Processes that have no rank go by their pid.
/// A `top` keeps the ranks that made the others wait longest.
fn for_screen(ranks: &rocpd_analysis::Ranks, top: Option<NonZeroUsize>) -> Result<RecordBatch> {
    let mut ranks = ranks.clone();
    if let Some(top) = top {
        ranks.ranks.sort_by_key(|rank| Reverse(rank.caused_wait_ns));
        ranks.ranks.truncate(top.get());
    }
    let table = ranks.table()?;
    let pid = ranks.ranks.iter().any(|rank| rank.rank.is_none()).then_some("pid");
    let places = pid.iter().chain(&SCREEN_COLUMNS).map(|name| table.schema_ref().index_of(name));
    let mut places = places.collect::<Result<Vec<_>, _>>()?;
    if ranks.ranks.iter().any(|rank| rank.clock_drift_ppb.is_some_and(|drift| drift != 0)) {
        places.push(table.schema_ref().index_of("clock_drift_ppb")?);
    }
    places.retain(|&place| table.column(place).null_count() < table.num_rows());
    Ok(table.project(&places)?)
}

fn verdict(ranks: &rocpd_analysis::Ranks) -> String {
    let lines = ranks.verdict(time).into_iter().map(|sentence| format!("{}\n", screen::printable(&sentence)));
    let lines: String = lines.collect();
    if lines.is_empty() { lines } else { format!("\nMatched {}.\n{lines}", super::job::matching(ranks)) }
}
