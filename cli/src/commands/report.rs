//! `rocpd report`.

use std::io::Write;
use std::path::PathBuf;

use clap::{ArgGroup, Args};
use rocpd_convert::Staging;
use rocpd_query::Trace;
use rocpd_report::{TraceReportOptions, diff_report, history_report, trace_report};

use super::regression::args::{CheckArgs, GateArgs, SamplingArgs, SidesArgs};
use crate::args::{OutputArgs, Paths, ReadArgs};
use crate::exit::{DONE, Outcome, wrong_usage};
use crate::{json, terminal};

/// Write one HTML page, which needs no network, about a trace, a comparison or a history
#[derive(Args)]
#[command(group(ArgGroup::new("subject").required(true).args(["traces", "input", "base", "history"])))]
#[command(mut_arg("output_file", |arg| arg.help("The page's name [default: report]. Without -d, one that ends in .html is a path, and - is standard output")))]
#[command(after_help = "Examples:
  rocpd report app_results.db -o report.html
  rocpd report --base main.db --new branch.db -o diff.html
  rocpd report --history history/ -o history.html")]
pub struct Report {
    #[command(flatten)]
    paths: Paths,
    #[command(flatten)]
    sides: SidesArgs,
    /// The folder of a history
    #[arg(long, value_name = "DIR")]
    history: Option<PathBuf>,
    #[command(flatten)]
    sampling: SamplingArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    gate: GateArgs,
    #[command(flatten)]
    check: CheckArgs,
}

impl Report {
    pub fn run(self) -> Outcome {
        if self.output.is_stdout() && json::is_on() {
            return Err(wrong_usage("the page and --json cannot share standard output; give -o a name"));
        }
        self.output.notice_other_format(["html"]);
        let (page, traces) = self.page()?;
        if self.output.is_stdout() {
            let mut stdout = terminal::stdout();
            stdout.write_all(page.as_bytes()).and_then(|()| stdout.flush())?;
            return Ok(DONE);
        }
        let inputs = traces.iter().flat_map(Trace::inputs).map(|input| input.path());
        let staging = Staging::new(inputs.chain(self.gate.budgets.as_deref()));
        let mut file = staging.create(&self.target())?;
        file.write_all(page.as_bytes())?;
        file.finish()?;
        terminal::exported(&staging.commit()?);
        Ok(DONE)
    }

    /// The page, and the traces that it was made from.
    fn page(&self) -> anyhow::Result<(String, Vec<Trace>)> {
        if let Some(history) = &self.history {
            return Ok((history_report(&self.check.check(history, &self.gate)?)?, Vec::new()));
        }
        if self.sides.are_given() {
            let (gate, [base, new]) = (self.gate.gate()?, self.sides.open(&self.read)?);
            let comparison = rocpd_regression::diff(&base, &new, &self.sampling.sampling(&self.read), &gate)?;
            return Ok((diff_report(&comparison)?, vec![base, new]));
        }
        let (trace, mut options) = (self.read.open(&self.paths.all()?)?, TraceReportOptions::default());
        options.step = self.read.step.clone();
        Ok((trace_report(&trace, &options)?, vec![trace]))
    }

    fn target(&self) -> PathBuf {
        match (&self.output.output_file, &self.output.output_path) {
            (Some(name), None) if name.ends_with(".html") => name.into(),
            _ => self.output.destination("report").with_extension("html"),
        }
    }
}
