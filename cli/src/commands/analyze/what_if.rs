//! `rocpd analyze what-if`.

use std::fmt::Write;

use anyhow::Result;
use clap::Args;
use rocpd_analysis::{ScaleRule, Scenario, what_if};
use rocpd_convert::screen;

use super::output::{CONSOLE, Common, JSON, percent, time, width};
use crate::exit::{DONE, Outcome};
use crate::terminal;

/// Predict the run with faster or slower kernels, or with launches that cost nothing
#[derive(Args)]
#[command(after_help = "Examples:
  rocpd analyze what-if -i app_results.db --scale 'gemm*=0.5'
  rocpd analyze what-if -i app_results.db --scale 'nccl*=0' --no-launch-overhead --format json")]
pub struct WhatIf {
    /// Multiply the duration of the kernels that match; `*`, `?` and `[...]` are wildcards. Repeatable
    #[arg(long, value_name = "PATTERN=FACTOR")]
    scale: Vec<ScaleRule>,
    /// Let launch calls take no time, and their kernels reach the GPU at once
    #[arg(long)]
    no_launch_overhead: bool,
    #[command(flatten)]
    common: Common,
}

impl WhatIf {
    pub fn run(self) -> Outcome {
        let trace = self.common.open()?;
        let scenario = Scenario { scale: self.scale, no_launch_overhead: self.no_launch_overhead };
        let answer = what_if(&trace, &scenario)?;
        match self.common.format {
            CONSOLE => self.common.write_text(&trace, "what_if", &text(&answer, &scenario)?)?,
            JSON => {
                self.common.write_text(&trace, "what_if", &(serde_json::to_string_pretty(&answer)? + "\n"))?
            }
            _ => {
                self.common.tables(&trace, width()).one(Some("what_if"), |rows| rows(answer.table()?))?;
            }
        }
        if scenario == Scenario::default() {
            terminal::notice("nothing was changed; give --scale or --no-launch-overhead");
        }
        answer.notices.iter().for_each(terminal::notice);
        Ok(DONE)
    }
}

fn text(answer: &rocpd_analysis::WhatIf, scenario: &Scenario) -> Result<String> {
    let mut text = String::new();
    for rule in &answer.rules {
        let (pattern, runs) = (screen::printable(&rule.pattern), screen::counted(rule.matched, "run"));
        writeln!(text, "Change     {pattern} × {}: {runs}, {} in all", rule.factor, time(rule.duration_ns))?;
    }
    if scenario.no_launch_overhead {
        writeln!(text, "Change     no launch overhead")?;
    }
    let longest = match answer.recordings.len() {
        1 => String::new(),
        several => format!(", the longest of {several} recordings"),
    };
    writeln!(text, "Measured   {}{longest}", time(answer.measured_ns))?;
    writeln!(text, "Replayed   {}", time(answer.replayed_ns))?;
    let saving = answer.replayed_ns - answer.predicted_ns;
    let change = match saving {
        0 => "no change".to_owned(),
        _ => format!(
            "{} {} ({:.1}%), a speed-up of {:.2}",
            time(saving.abs()),
            if saving > 0 { "shorter" } else { "longer" },
            percent(saving.abs(), answer.replayed_ns),
            answer.speedup
        ),
    };
    writeln!(text, "Predicted  {}: {change}", time(answer.predicted_ns))?;
    Ok(text)
}
