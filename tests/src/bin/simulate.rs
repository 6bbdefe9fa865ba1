//! Writes the trace of a simulated program: `cargo run -p rocpd-tests --bin simulate -- --help`.

use std::path::PathBuf;

use clap::Parser;

/// Simulate a multi-stream HIP program, and write its trace
#[derive(Parser)]
struct Arguments {
    /// The database to make
    output: PathBuf,
    /// Also write the true span, waits and critical path, as JSON
    #[arg(long, value_name = "FILE")]
    truth: Option<PathBuf>,
    #[command(flatten)]
    simulation: rocpd_tests::Simulation,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let Arguments { output, truth: truth_path, simulation } = Arguments::parse();
    if output.exists() {
        return Err(format!("{} exists", output.display()).into());
    }
    let truth = simulation.write(&output);
    if let Some(path) = truth_path {
        std::fs::write(path, serde_json::to_string(&truth)?)?;
    }
    Ok(())
}
