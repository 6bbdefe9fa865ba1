//! `rocpd analyze what-if`.

use std::fmt;

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use rocpd_analysis::{AdviceKind, Changes, PathKind, RuleMatch, ScaleRule};
use rocpd_convert::screen::counted;
use rocpd_query::ShortNames;

use super::output::{CONSOLE, Common, JSON, percent, time, width};
use super::screen::Screen;
use crate::exit::{DONE, Outcome};
use crate::terminal;

const TOP_BOUNDS: usize = 3;

/// Predict the run with faster or slower kernels, or with a piece of advice followed
#[derive(Args)]
#[command(after_help = "Examples:
  rocpd analyze what-if app_results.db --scale 'gemm*=0.5'
  rocpd analyze what-if trace.json.gz --apply launch_bound --apply synchronisation
  rocpd analyze what-if job/ --scale-host 'load batch=0.5' --rank 2")]
pub struct WhatIf {
    /// Multiply the duration of the kernels that match; `*`, `?` and `[...]` are wildcards. Repeatable
    #[arg(long, value_name = "PATTERN=FACTOR")]
    scale: Vec<ScaleRule>,
    /// Multiply the host's time inside the marker ranges that match. Repeatable
    #[arg(long, value_name = "RANGE=FACTOR")]
    scale_host: Vec<ScaleRule>,
    /// Follow the advice of this kind. Repeatable
    #[arg(long, value_name = "KIND", value_parser = advice_kind())]
    apply: Vec<AdviceKind>,
    /// Let launch calls take no time, and their kernels reach the GPU at once
    #[arg(long)]
    no_launch_overhead: bool,
    /// Change only this rank of the job
    #[arg(long, value_name = "N")]
    rank: Option<String>,
    #[command(flatten)]
    common: Common,
}

fn advice_kind() -> impl TypedValueParser<Value = AdviceKind> {
    let spellings = |kind: AdviceKind| {
        let word = kind.as_str();
        PossibleValue::new(word).aliases([word.replace('_', "-").replace("isation", "ization")])
    };
    PossibleValuesParser::new(AdviceKind::applicable().map(spellings)).try_map(|word| word.parse())
}

impl WhatIf {
    pub fn run(self) -> Outcome {
        let (trace, mut changes) = (self.common.open()?, Changes::default());
        (changes.scale, changes.scale_host, changes.apply) = (self.scale, self.scale_host, self.apply);
        changes.no_launch_overhead = self.no_launch_overhead;
        if changes == Changes::default() {
            terminal::notice(
                "nothing was changed; give --scale, --scale-host, --apply or --no-launch-overhead",
            );
        }
        (changes.rank, changes.step) = (self.rank, self.common.step().map(str::to_owned));
        let answer = self.common.job(&trace)?.keeping_no_graphs().what_if(&changes)?;
        match self.common.format() {
            CONSOLE => {
                let mut screen =
                    Screen::new(ShortNames::of_trace(&trace)?, answer.predicted_ns, self.common.top);
                write_changes(&mut screen, &answer, &changes)?;
                write_prediction(&mut screen, &answer)?;
                self.common.write_text(&trace, "what_if", &screen.finish())?;
            }
            JSON => {
                self.common.write_text(&trace, "what_if", &(serde_json::to_string_pretty(&answer)? + "\n"))?
            }
            _ => {
                self.common.tables(&trace, width()).one(Some("what_if"), |rows| rows(answer.table()?))?;
            }
        }
        answer.notices.iter().for_each(terminal::notice);
        Ok(DONE)
    }
}

fn write_changes(screen: &mut Screen, answer: &rocpd_analysis::WhatIf, changes: &Changes) -> fmt::Result {
    let describe = |rule: &RuleMatch, noun| {
        let (matched, duration) = (counted(rule.matched, noun), time(rule.duration_ns));
        format!("{} × {}: {matched}, {duration} in all", rule.pattern, rule.factor)
    };
    let mut lines: Vec<String> = answer.rules.iter().map(|rule| describe(rule, "run")).collect();
    lines.extend(answer.host_rules.iter().map(|rule| format!("host time in {}", describe(rule, "range"))));
    lines.extend(answer.applied.iter().map(|kind| format!("follow the advice {}", kind.as_str())));
    lines.extend(changes.no_launch_overhead.then(|| "no launch overhead".to_owned()));
    let place = changes.rank.as_ref().map_or(String::new(), |rank| format!(", on rank {rank}"));
    lines.iter().try_for_each(|line| screen.line("Change     ", &format!("{line}{place}")))
}

fn write_prediction(screen: &mut Screen, it: &rocpd_analysis::WhatIf) -> fmt::Result {
    let recordings = (it.recordings.len() > 1).then(|| format!(", over {} recordings", it.recordings.len()));
    screen.line("Measured   ", &(time(it.measured_ns) + &recordings.unwrap_or_default()))?;
    let (predicted, change) = (time(it.predicted_ns), difference(it.measured_ns, it.predicted_ns));
    screen.line("Predicted  ", &format!("{predicted}: {change}"))?;
    screen
        .line("Interval   ", &format!("{} to {}", time(it.predicted_low_ns), time(it.predicted_high_ns)))?;
    for cause in &it.uncertainties {
        let (below, above) = (time(cause.below_ns), time(cause.above_ns));
        screen.line("           ", &format!("-{below}, +{above}: {}", cause.description))?;
    }
    for step in &it.steps {
        let phase = if it.steps.len() > 1 { format!(" of {}", step.phase) } else { String::new() };
        let (before, after) = (time(step.measured_ns), time(step.predicted_ns));
        let change = difference(step.measured_ns, step.predicted_ns);
        screen.line("Each step  ", &format!("{before}{phase} → {after}: {change}"))?;
    }
    screen.title(!it.bound_by.is_empty(), "What would bound it then, along the new critical path")?;
    for part in it.bound_by.iter().take(screen.top.map_or(TOP_BOUNDS, Into::into)) {
        let text = match part.kind {
            PathKind::Kernel => screen.name(&part.name).into_owned(),
            kind => format!("{} ({})", part.name, kind.describe()),
        };
        screen.sum(part.duration_ns, &text)?;
    }
    Ok(())
}

fn difference(before: i64, after: i64) -> String {
    if before == after {
        return "no change".to_owned();
    }
    let (amount, speedup) = ((before - after).abs(), before.max(1) as f64 / after.max(1) as f64);
    let direction = if after < before { "shorter" } else { "longer" };
    format!("{} {direction} ({:.1}%), a speed-up of {speedup:.2}", time(amount), percent(amount, before))
}
