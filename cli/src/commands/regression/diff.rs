//! `rocpd diff`.

use std::path::PathBuf;

use clap::{ArgAction, Args};
use rocpd_convert::Staging;
use rocpd_query::Trace;

use super::args::{GateArgs, SamplingArgs, SidesArgs};
use super::publish::PublishArgs;
use crate::args::ReadArgs;
use crate::exit::Outcome;

/// Compare two runs, and exit with 3 if the new one is slower beyond noise
#[derive(Args)]
#[command(mut_arg("base", |arg| arg.required_unless_present("pair")))]
#[command(after_help = "Examples:
  rocpd diff main.db branch.db
  rocpd diff --base main/*.db --new branch/*.db --budgets budgets.toml -f md junit -d report")]
pub struct Diff {
    /// The trace before and the trace after; each may be a directory or a quoted pattern
    #[arg(value_names = ["BASE", "NEW"], num_args = 2, action = ArgAction::Set, conflicts_with_all = ["base", "new"])]
    pair: Vec<PathBuf>,
    #[command(flatten)]
    sides: SidesArgs,
    #[command(flatten)]
    sampling: SamplingArgs,
    #[command(flatten)]
    gate: GateArgs,
    #[command(flatten)]
    publish: PublishArgs,
    #[command(flatten)]
    read: ReadArgs,
}

impl Diff {
    pub fn run(self) -> Outcome {
        let (outputs, gate) = (self.publish.outputs("diff")?, self.gate.gate()?);
        let sides = if let [base, new] = &self.pair[..] { SidesArgs::of_pair(base, new) } else { self.sides };
        let traces @ [base, new] = &sides.open(&self.read)?;
        let comparison = rocpd_regression::diff(base, new, &self.sampling.sampling(&self.read), &gate)?;
        let inputs = traces.iter().flat_map(Trace::inputs).map(|input| input.path());
        outputs.publish(
            &comparison,
            comparison.outcome,
            rocpd_report::diff_report,
            Staging::new(inputs.chain(self.gate.budgets.as_deref())),
        )
    }
}
