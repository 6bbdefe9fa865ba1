//! The traced processes, and their ranks.

use serde_json::Value as Json;

use crate::{Columns, Result, Trace};

/// The variables in which launchers give the rank. The last one present wins, as in AMD's tool.
const RANK_VARIABLES: [&str; 8] = [
    "MPI_RANK",
    "MPI_LOCALRANKID",
    "MPI_RANKID",
    "OMPI_COMM_WORLD_RANK",
    "MV2_COMM_WORLD_RANK",
    "PMI_RANK",
    "SLURM_PROCID",
    "PBS_NODENUM",
];
/// What other launchers set, `torchrun` among them, and what rocprofiler-systems stores. They count only where none of the above does.
const FURTHER_RANK_VARIABLES: [&str; 3] = ["MPI_COMM_WORLD_RANK", "PMIX_RANK", "RANK"];

/// A traced process. A pid is unique only together with the guid.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProcessInfo {
    /// Its recording.
    pub guid: String,
    /// The operating system's id.
    pub pid: i64,
    /// The machine that it ran on.
    pub hostname: Option<String>,
    /// Its command line.
    pub command: Option<String>,
    /// Its rank, as its environment spells it.
    pub rank: Option<String>,
    /// The name that the tracer was told to give its output.
    pub output_file: Option<String>,
}

impl Trace {
    /// The processes, in the order of their inputs.
    pub fn processes(&self) -> Result<Vec<ProcessInfo>> {
        let texts = ["guid", "hostname", "command", "environment", "output_file"];
        let mut processes = Vec::new();
        for batch in self.scan("processes").columns(&[&texts[..], &["pid"]].concat()).batches()? {
            let batch = batch?;
            for (row, pid) in batch.integers("pid")?.iter().enumerate() {
                let text = |name| batch.texts(name).map(|column| column.get(row).map(str::to_owned));
                processes.push(ProcessInfo {
                    guid: text("guid")?.unwrap_or_default(),
                    pid: pid.unwrap_or_default(),
                    hostname: text("hostname")?,
                    command: text("command")?,
                    rank: text("environment")?.and_then(|environment| rank(&environment)),
                    output_file: text("output_file")?,
                });
            }
        }
        Ok(processes)
    }
}

fn rank(environment: &str) -> Option<String> {
    let environment: Json = serde_json::from_str(environment).ok()?;
    let value = |name: &str| match environment.get(name)? {
        Json::String(text) => Some(text.clone()),
        Json::Number(number) => Some(number.to_string()),
        _ => None,
    };
    // The workers that one `torchrun` starts share the rank that Slurm or MPI gave it.
    let of_worker = || value("TORCHELASTIC_RUN_ID").and(value("RANK"));
    let named = value("ROCPROF_MPI_RANK_VAR").and_then(|name| value(&name)).or_else(of_worker);
    named.or_else(|| RANK_VARIABLES.into_iter().rev().chain(FURTHER_RANK_VARIABLES).find_map(value))
}

#[cfg(test)]
mod tests {
    use super::rank;

    #[test]
    fn the_named_variable_wins_and_then_the_last_known_one() {
        assert_eq!(rank(r#"{"ROCPROF_MPI_RANK_VAR": "MINE", "MINE": "7", "PMI_RANK": "1"}"#).unwrap(), "7");
        assert_eq!(rank(r#"{"SLURM_PROCID": "2", "MPI_RANK": "1", "RANK": "3"}"#).unwrap(), "2");
        assert_eq!(rank(r#"{"SLURM_PROCID": "2", "TORCHELASTIC_RUN_ID": "x", "RANK": "9"}"#).unwrap(), "9");
        assert_eq!(rank(r#"{"RANK": 3}"#).unwrap(), "3");
        assert_eq!(rank(r#"{"HOME": "/"}"#), None);
    }
}
