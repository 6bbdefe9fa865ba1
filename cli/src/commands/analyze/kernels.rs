//! `rocpd analyze kernels`.

use clap::Args;
use rocpd_query::ShortNames;

use super::answer::Answer;
use super::output::{CONSOLE, Common};
use crate::exit::Outcome;

const MOST_KERNELS: usize = 15;

const CLASSES: &str = "
    SELECT class, sum(total_ns) AS time_ns, 100.0 * sum(total_ns) / sum(sum(total_ns)) OVER () AS percent,
           sum(critical_ns) AS critical_ns, sum(dispatches) AS dispatches
    FROM occupancy GROUP BY class ORDER BY time_ns DESC";

/// The ranks of a job and the passes of a counter run have the same launches, which are shown as one.
const LAUNCHES: &str = r#"
    SELECT name, class, sum(total_ns) AS time_ns, sum(critical_ns) AS critical_ns, sum(dispatches) AS runs,
           workgroups, max(compute_units) AS CUs,
           max(waves_per_simd) || '/' || max(max_waves_per_simd) AS waves,
           nullif(max(limited_by), 'none') AS "limited by",
           max(rounds) AS rounds, CAST(round(max(last_round_percent)) AS INTEGER) || '%' AS "last full",
           nullif(max(scratch_size), 0) AS scratch_size,
           avg(read_gb_per_s) AS "read GB/s", avg(write_gb_per_s) AS "write GB/s",
           avg(cache_hit_percent) AS "L2 hits %"
    FROM occupancy GROUP BY name, workgroups, workgroup_size, lds_size, vgpr_count
    ORDER BY critical_ns DESC, time_ns DESC"#;

/// Why the kernels that matter are slow: class, occupancy, bandwidth and cache hits
#[derive(Args)]
#[command(after_help = "Examples:
  rocpd analyze kernels app_results.db
  rocpd analyze kernels app_results.db --format csv")]
pub struct Kernels {
    #[command(flatten)]
    common: Common,
}

impl Kernels {
    pub fn run(self) -> Outcome {
        let mut answer = Answer::about("occupancy", &self.common, &self.common.open()?)?;
        if self.common.format() != CONSOLE {
            return answer.write_table();
        }
        let most = self.common.most(MOST_KERNELS);
        if let (Some(classes), Some(launches)) = (answer.top(CLASSES, most)?, answer.top(LAUNCHES, most)?) {
            answer.show("Kernel time by class", &classes, ShortNames::WIDTH)?;
            let launches = answer.short_names()?.shorten(&launches, |column| column == "name")?;
            answer.show(
                "The launches with the most time on the critical path",
                &launches,
                ShortNames::WIDTH,
            )?;
        }
        answer.write_text()
    }
}
