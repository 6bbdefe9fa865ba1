//! `rocpd diff`.

use clap::Args;
use rocpd_convert::Staging;
use rocpd_query::Trace;

use super::args::{GateArgs, SamplingArgs, SidesArgs};
use super::publish::PublishArgs;
use crate::args::ReadArgs;
use crate::exit::Outcome;

/// Compare two runs, and exit with 3 if the new one is slower beyond noise
#[derive(Args)]
#[command(mut_arg("base", |arg| arg.required(true)), mut_arg("new", |arg| arg.required(true)))]
#[command(after_help = "Examples:
  rocpd diff --base main.db --new branch.db
  rocpd diff --base main/*.db --new branch/*.db --budgets budgets.toml -f md junit -d report")]
pub struct Diff {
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
        let traces @ [base, new] = &self.sides.open(&self.read)?;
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
