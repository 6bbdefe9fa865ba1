//! The flags that `diff`, `history` and `report` share.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use clap::builder::RangedU64ValueParser;
use rocpd_query::Trace;
use rocpd_regression::{Check, CheckOptions, Gate, History, Sampling, Selection, parse_percentage};

use crate::args::ReadArgs;

pub const GATE: &str = "Gate";
const SELECTION: &str = "Choice of runs";

#[derive(Args)]
pub struct SidesArgs {
    /// The traces before. Files of different ranks are one run, and files of one rank are repeats
    #[arg(long, value_name = "PATH", num_args = 1.., requires = "new")]
    base: Vec<PathBuf>,
    /// The traces after
    #[arg(long, value_name = "PATH", num_args = 1.., requires = "base")]
    new: Vec<PathBuf>,
}

impl SidesArgs {
    pub fn are_given(&self) -> bool {
        !self.base.is_empty()
    }

    /// One trace on each side.
    pub fn of_pair(base: &Path, new: &Path) -> Self {
        Self { base: vec![base.to_owned()], new: vec![new.to_owned()] }
    }

    /// The base side and the new one, each with the window applied.
    pub fn open(&self, read: &ReadArgs) -> Result<[Trace; 2]> {
        Ok([read.open(&self.base)?, read.open(&self.new)?])
    }
}

#[derive(Args)]
pub struct SamplingArgs {
    /// The steps to set aside or, without steps, the dispatches of each kernel [default: automatic]
    #[arg(long, value_name = "N")]
    warmup: Option<usize>,
}

impl SamplingArgs {
    pub fn sampling(&self, read: &ReadArgs) -> Sampling {
        Sampling { step: read.step.clone(), warmup: self.warmup }
    }
}

#[derive(Args)]
pub struct GateArgs {
    /// The slowdown that is allowed [default: that of the budgets, else 5%]
    #[arg(long, value_name = "PERCENT", help_heading = GATE, value_parser = parse_percentage)]
    threshold: Option<f64>,
    /// A TOML file of thresholds and limits for steps, kernels and memory
    #[arg(long, value_name = "FILE", help_heading = GATE, alias = "budget")]
    pub budgets: Option<PathBuf>,
}

impl GateArgs {
    pub fn gate(&self) -> Result<Gate> {
        let mut gate = self.budgets.as_ref().map(Gate::from_file).transpose()?.unwrap_or_default();
        gate.threshold = self.threshold.unwrap_or(gate.threshold);
        Ok(gate)
    }
}

#[derive(Args)]
pub struct SelectionArgs {
    /// Only runs of this branch
    #[arg(long, value_name = "NAME", help_heading = SELECTION)]
    branch: Option<String>,
    /// Only runs with this label; may be repeated
    #[arg(long, value_name = "KEY=VALUE", help_heading = SELECTION, value_parser = label)]
    label: Vec<(String, String)>,
}

impl SelectionArgs {
    pub fn selection(&self) -> Selection {
        Selection { branch: self.branch.clone(), labels: self.label.iter().cloned().collect() }
    }
}

#[derive(Args)]
pub struct CheckArgs {
    #[command(flatten)]
    selection: SelectionArgs,
    /// Gate the run with this id or commit, and not the newest
    #[arg(long, value_name = "RUN", help_heading = SELECTION, visible_alias = "commit")]
    run: Option<String>,
    /// Hold it against the runs of this branch [default: its own or, if that has too few, the busiest]
    #[arg(long, value_name = "BRANCH", help_heading = SELECTION)]
    against: Option<String>,
    /// Forget the runs before the one with this id or commit, to accept a shift
    #[arg(long, value_name = "RUN", help_heading = SELECTION)]
    since: Option<String>,
    /// How many earlier runs show the spread
    #[arg(long, value_name = "N", help_heading = SELECTION, default_value_t = CheckOptions::default().window)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(3..))]
    window: usize,
    /// How many earlier runs are searched for shifts
    #[arg(long, value_name = "N", help_heading = SELECTION, default_value_t = CheckOptions::default().depth)]
    depth: usize,
}

impl CheckArgs {
    pub fn check(&self, history: &Path, gate: &GateArgs) -> Result<Check> {
        let options = CheckOptions {
            selection: self.selection.selection(),
            run: self.run.clone(),
            against: self.against.clone(),
            since: self.since.clone(),
            window: self.window,
            depth: self.depth,
        };
        Ok(History::new(history).check(&options, &gate.gate()?)?)
    }
}

pub fn label(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(key, _)| !key.is_empty());
    pair.map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("write KEY=VALUE, such as gpu=mi300x")
}
