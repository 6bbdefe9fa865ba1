//! Writes the traces of a simulated job: `cargo run -p rocpd-tests --bin simulate-job -- --help`.

use std::path::PathBuf;

use clap::Parser;

/// Simulate a tensor-, pipeline- and data-parallel job, and write a trace of each rank
#[derive(Parser)]
struct Arguments {
    /// The directory to make
    output: PathBuf,
    #[command(flatten)]
    simulation: rocpd_tests::JobSimulation,
}

fn main() -> Result<(), String> {
    let Arguments { output, simulation } = Arguments::parse();
    if output.exists() {
        return Err(format!("{} exists", output.display()));
    }
    simulation.write(&output);
    Ok(())
}
