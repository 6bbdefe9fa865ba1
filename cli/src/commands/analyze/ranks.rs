//! `rocpd analyze ranks`.

use anyhow::Result;
use arrow_array::{Array, RecordBatch};
use clap::Args;
use rocpd_analysis::Rank;
use rocpd_convert::{TableFormat, TableWriter, screen};

use super::output::{CONSOLE, Common, time};
use crate::exit::{DONE, Outcome};
use crate::terminal;

const SCREEN_COLUMNS: [&str; 11] = [
    "rank",
    "hostname",
    "gpu",
    "step_ns",
    "busy_ns",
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
  rocpd analyze ranks -i 'job/*/*_results.db'")]
pub struct Ranks {
    #[command(flatten)]
    common: Common,
}

impl Ranks {
    pub fn run(self) -> Outcome {
        let trace = self.common.open()?;
        let ranks = rocpd_analysis::ranks(&trace, self.common.step())?;
        let tables = self.common.tables(&trace, HOSTNAME_WIDTH);
        if self.common.format == CONSOLE {
            let mut text = Vec::new();
            let mut writer = TableWriter::new(TableFormat::Console, &tables.options, &mut text)?;
            writer.write(&for_screen(&ranks)?)?;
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
fn for_screen(ranks: &rocpd_analysis::Ranks) -> Result<RecordBatch> {
    let table = ranks.table()?;
    let pid = ranks.ranks.iter().any(|rank| rank.rank.is_none()).then_some("pid");
    let places = pid.iter().chain(&SCREEN_COLUMNS).map(|name| table.schema_ref().index_of(name));
    let mut places = places.collect::<Result<Vec<_>, _>>()?;
    places.retain(|&place| table.column(place).null_count() < table.num_rows());
    Ok(table.project(&places)?)
}

fn verdict(ranks: &rocpd_analysis::Ranks) -> String {
    let matched = screen::counted(ranks.matched_collectives, "collective");
    match ranks.straggler.and_then(|place| ranks.ranks.get(place)) {
        Some(rank) => format!(
            "\nThe others wait for {}: it came last to {} of {matched}, which cost each of them {}.\n",
            screen::printable(&name(rank)),
            screen::count(rank.last_arrivals),
            time(rank.caused_wait_ns)
        ),
        None if ranks.matched_collectives > 0 => format!("\nNo rank stands out in {matched}.\n"),
        None => String::new(),
    }
}

fn name(rank: &Rank) -> String {
    let who = rank
        .rank
        .as_ref()
        .map_or_else(|| format!("process {}", rank.pid.unwrap_or(0)), |it| format!("rank {it}"));
    let place = [rank.hostname.clone(), rank.gpu.map(|gpu| format!("GPU {gpu}"))];
    format!("{who} ({})", place.into_iter().flatten().collect::<Vec<_>>().join(", "))
}
