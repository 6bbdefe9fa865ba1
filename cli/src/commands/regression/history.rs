//! `rocpd history add`, `list` and `check`.

use std::io::Write;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use rocpd_convert::{Staging, TableFormat, TableOptions};
use rocpd_regression::{History, RunInfo, parse_time, runs_table};

use super::args::{CheckArgs, GateArgs, SamplingArgs, SelectionArgs, label};
use super::publish::PublishArgs;
use crate::args::{InputArgs, OutputArgs, table_format};
use crate::exit::{DONE, Outcome};
use crate::tables::Tables;
use crate::{json, terminal};

pub const EXAMPLES: &str = "Examples:
  rocpd history add app_results.db --commit 1a2b3c4 --branch main
  rocpd history check";

#[derive(Subcommand)]
pub enum Command {
    Add(Add),
    List(List),
    Check(Check),
}

impl Command {
    pub fn run(self) -> Outcome {
        match self {
            Self::Add(command) => command.run(),
            Self::List(command) => command.run(),
            Self::Check(command) => command.run(),
        }
    }
}

#[derive(Args)]
struct Folder {
    /// The folder of the history
    #[arg(long, value_name = "DIR", env = "ROCPD_HISTORY", default_value = "rocpd-history")]
    history: PathBuf,
}

/// Measure a run, keep its metrics and print its id. Adding it again changes nothing
#[derive(Args)]
#[command(after_help = "Example:
  rocpd history add ranks/ --commit \"$(git rev-parse HEAD)\" --branch main --label gpu=mi300x")]
pub struct Add {
    #[command(flatten)]
    folder: Folder,
    /// The commit that it ran
    #[arg(long)]
    commit: Option<String>,
    /// That commit's branch
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// What else it has to share with the runs that it is held against; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    label: Vec<(String, String)>,
    /// Its place in the order of runs: an RFC 3339 time, or seconds since 1970 [default: now]
    #[arg(long, value_parser = parse_time)]
    time: Option<i64>,
    #[command(flatten)]
    sampling: SamplingArgs,
    #[command(flatten)]
    input: InputArgs,
}

impl Add {
    fn run(self) -> Outcome {
        let labels = self.label.into_iter().collect();
        let info = RunInfo { commit: self.commit, branch: self.branch, labels, time_us: self.time };
        let added = History::new(&self.folder.history).add(
            &self.input.open()?,
            &self.sampling.sampling(&self.input.read),
            &info,
        )?;
        added.notes.iter().for_each(terminal::notice);
        if !added.is_new {
            terminal::notice(format_args!("{} has this run already", self.folder.history.display()));
        }
        let mut out = terminal::stdout();
        match json::is_on() {
            true => writeln!(out, "{}", serde_json::json!({"id": added.run.id, "is_new": added.is_new}))?,
            false => writeln!(out, "{}", added.run.id)?,
        }
        out.flush()?;
        Ok(DONE)
    }
}

/// List the runs, oldest first
#[derive(Args)]
#[command(after_help = "Example:
  rocpd history list --branch main --last 20")]
pub struct List {
    #[command(flatten)]
    folder: Folder,
    /// Any format of `rocpd query`; to standard output, unless -o or -d is given
    #[arg(short, long, default_value = "console", value_parser = table_format())]
    format: TableFormat,
    /// Only the newest runs
    #[arg(long, value_name = "N")]
    last: Option<usize>,
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    output: OutputArgs,
}

impl List {
    fn run(self) -> Outcome {
        let runs = History::new(&self.folder.history).list(&self.selection.selection())?;
        if runs.is_empty() {
            terminal::notice("no run matches");
        }
        let table = runs_table(&runs[self.last.map_or(0, |last| runs.len().saturating_sub(last))..])?;
        let mut options = TableOptions::default();
        (options.human_units, options.title) = (true, "rocpd history".to_owned());
        self.output.notice_other_format([self.format.extension()]);
        let files = self
            .output
            .names_files()
            .then(|| (self.output.destination("history"), Staging::new([&self.folder.history])));
        Tables::new(self.format, options, files).one(None, |rows| rows(table))?;
        Ok(DONE)
    }
}

/// Gate the newest run against recent ones and name lasting shifts; exit with 3 on a regression
#[derive(Args)]
#[command(after_help = "Examples:
  rocpd history check --branch main
  rocpd history check --run 1a2b3c4 --against main --budgets budgets.toml -f md junit -d report")]
pub struct Check {
    #[command(flatten)]
    folder: Folder,
    #[command(flatten)]
    check: CheckArgs,
    #[command(flatten)]
    gate: GateArgs,
    #[command(flatten)]
    publish: PublishArgs,
}

impl Check {
    fn run(self) -> Outcome {
        let outputs = self.publish.outputs("check")?;
        let check = self.check.check(&self.folder.history, &self.gate)?;
        outputs.publish(&check, check.outcome, rocpd_report::history_report, Staging::new(&self.gate.budgets))
    }
}
