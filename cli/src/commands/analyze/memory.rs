//! `rocpd analyze memory`.

use clap::Args;

use super::answer::{Answer, PROCESS};
use super::output::{CONSOLE, Common};
use crate::exit::Outcome;

const DEVICE: &str =
    "CASE agent_type WHEN 'CPU' THEN 'host' ELSE 'GPU' || coalesce(' ' || gpu, '') END AS device";
/// What follows the last slash of `source`.
const FILE_NAME: &str = "substr(source, length(rtrim(source, replace(source, '/', ''))) + 1)";
const MOST_DEVICES: usize = 64;
const MOST_SITES: usize = 10;
const TEXT_WIDTH: usize = 36;

/// The peak of memory and what held it, what was never freed, and the growth per step
#[derive(Args)]
#[command(after_help = "Example:
  rocpd analyze memory app_results.db")]
pub struct Memory {
    #[command(flatten)]
    common: Common,
}

impl Memory {
    pub fn run(self) -> Outcome {
        let mut answer = Answer::about("memory_summary", &self.common, &self.common.open()?)?;
        if self.common.format() != CONSOLE {
            return answer.write_table();
        }
        let devices = format!(
            r#"SELECT {PROCESS}, {DEVICE}, peak_bytes, peak_reserved_bytes AS reserved_bytes,
                      final_bytes AS "at the end_bytes", allocations, nullif(steps, 0) AS steps,
                      growth_per_step_bytes AS "growth per step_bytes",
                      CASE WHEN grows_steadily THEN 'grows steadily: a leak?' END AS verdict
               FROM memory_summary JOIN recordings USING (guid) ORDER BY agent_type DESC, peak_bytes DESC"#
        );
        let before_the_trace = "UNION ALL
            SELECT guid, agent_type, gpu, untraced_at_peak_bytes, NULL, '(before the trace)', NULL, NULL, NULL
            FROM memory_summary";
        let most = self.common.most(MOST_SITES);
        for (heading, sql, limit) in [
            ("Memory in use", devices, MOST_DEVICES),
            ("Live at the peak, by where it was allocated", sites("at_peak", before_the_trace), most),
            ("Not freed by the end, by where it was allocated", sites("unfreed", ""), most),
        ] {
            if let Some(rows) = answer.top(&sql, limit)? {
                answer.show(heading, &rows, TEXT_WIDTH)?;
            }
        }
        answer.write_text()
    }
}

/// The places with the most bytes in the two columns of `memory_sites` that begin with `tally`.
fn sites(tally: &str, more_rows: &str) -> String {
    format!(
        "SELECT {PROCESS}, {DEVICE}, size, blocks, range, operator,
                {FILE_NAME} || coalesce(':' || line, '') AS line
         FROM (SELECT guid, agent_type, gpu, {tally}_bytes AS size, {tally}_blocks AS blocks, range, operator,
                      file AS source, line
               FROM memory_sites {more_rows})
         JOIN recordings USING (guid) WHERE size > 0 ORDER BY agent_type DESC, size DESC"
    )
}
