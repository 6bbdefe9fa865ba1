//! Simulates a tensor-, pipeline- and data-parallel job, and gives a trace of each rank with the true answers.
//!
//! A rerun that differs only in which kernels are slow has the same noise, and so is the true answer to a what-if.

mod ranks;
mod traces;

use std::path::Path;

use clap::{Parser, ValueEnum};
use serde::Serialize;

use self::ranks::{COMPUTE, Cluster, GRADIENTS};
use super::{START_NS, Scale};

const MICROBATCHES: usize = 3;
const LAYERS: usize = 3;

/// What job to simulate.
#[derive(Clone, Debug, Parser)]
pub struct JobSimulation {
    /// The ranks that share each layer
    #[arg(long, default_value = "2")]
    tensor: usize,
    /// The stages of the pipeline. The last also computes the loss
    #[arg(long, default_value = "2")]
    stages: usize,
    /// The copies of the model
    #[arg(long, default_value = "2")]
    replicas: usize,
    #[arg(long, default_value = "10")]
    steps: usize,
    #[arg(long, default_value = "1")]
    seed: u64,
    /// The ranks that share a clock
    #[arg(long, default_value = "4")]
    ranks_per_node: usize,
    /// How much faster each node's clock runs than the one before, in parts per million
    #[arg(long, default_value = "0")]
    drift: i64,
    /// How far apart the parts of a collective end, in nanoseconds
    #[arg(long, default_value = "4000")]
    end_spread: f64,
    /// The same for a collective that crosses nodes, if that differs
    #[arg(long)]
    network_spread: Option<f64>,
    /// What the traces say of collectives
    #[arg(long, value_enum, default_value = "kernels")]
    record: Detail,
    /// Multiply the work of the kernels whose whole name matches
    #[arg(long, value_name = "GLOB=FACTOR", value_parser = Scale::parse)]
    scale: Vec<Scale>,
    /// Apply --scale and --loading to this rank alone
    #[arg(long)]
    only: Option<usize>,
    /// The further nanoseconds that loading a batch takes
    #[arg(long, default_value = "0")]
    loading: i64,
    /// Begin each step with a broadcast among the replicas, whose root waits for nobody
    #[arg(long)]
    broadcast: bool,
    /// Leave the first steps out of some traces: none, one or two, by rank
    #[arg(long)]
    staggered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Detail {
    /// One kernel name for all, as rocprofv3 stores them
    Kernels,
    /// Also the names of RCCL's calls
    Calls,
    /// Also their communicators and sizes
    Communicators,
}

/// What the analysis of a job has to find.
#[derive(Debug, Default, Serialize)]
pub struct JobTruth {
    /// From the start of the first step to the end of the last.
    pub span_ns: i64,
    /// Each rank's clock minus the first one's, when the job starts.
    pub clock_offsets_ns: Vec<i64>,
    /// The rank and the dispatch id of each traced part of each collective.
    pub collectives: Vec<Vec<(usize, i64)>>,
}

impl JobSimulation {
    /// From the flags of the `simulate-job` program, such as `--stages 4 --record calls`.
    pub fn with(flags: &str) -> Self {
        Self::try_parse_from(["simulate-job"].into_iter().chain(flags.split_whitespace())).unwrap()
    }

    /// Writes `<rank>.db` for each rank, in a directory that has none of them.
    pub fn write(&self, directory: &Path) -> JobTruth {
        let mut cluster = Cluster::new(self);
        (0..self.steps).for_each(|_| self.run_step(&mut cluster));
        let end = cluster.ranks.iter().filter_map(|rank| Some(rank.steps.last()?.end)).max();
        JobTruth { span_ns: end.map_or(0, |end| end - START_NS), ..traces::write(self, &cluster, directory) }
    }

    fn size(&self) -> usize {
        self.tensor * self.stages * self.replicas
    }

    fn ranks_of(&self, stage: usize) -> Vec<usize> {
        let width = self.tensor * self.replicas;
        (stage * width..(stage + 1) * width).collect()
    }

    fn replica_groups(&self, stage: usize) -> Vec<Vec<usize>> {
        let group = |shard| self.ranks_of(stage).into_iter().skip(shard).step_by(self.tensor).collect();
        (0..self.tensor).map(group).collect()
    }

    /// Each microbatch goes through all stages in turn, which is an order in which every rank can run its part.
    fn run_step(&self, cluster: &mut Cluster) {
        (0..self.size()).for_each(|rank| cluster.begin_step(rank));
        for group in (0..self.stages).filter(|_| self.broadcast).flat_map(|stage| self.replica_groups(stage))
        {
            cluster.collective("Broadcast", &group, COMPUTE, 12_000.0);
        }
        let (forth, back): (Vec<usize>, Vec<usize>) =
            ((0..self.stages).collect(), (0..self.stages).rev().collect());
        for (order, is_backward) in [(forth, false), (back, true)] {
            for microbatch in 0..MICROBATCHES {
                for (place, &stage) in order.iter().enumerate() {
                    self.run_stage(
                        cluster,
                        stage,
                        is_backward,
                        is_backward && microbatch + 1 == MICROBATCHES,
                    );
                    let receivers = order.get(place + 1).map_or(Vec::new(), |&next| self.ranks_of(next));
                    for (sender, receiver) in self.ranks_of(stage).into_iter().zip(receivers) {
                        cluster.collective("Send", &[sender, receiver], COMPUTE, 90_000.0);
                    }
                }
            }
        }
        (0..self.size()).for_each(|rank| cluster.end_step(rank));
    }

    fn run_stage(&self, cluster: &mut Cluster, stage: usize, is_backward: bool, has_gradients: bool) {
        let ranks = self.ranks_of(stage);
        let (name, length) =
            if is_backward { ("gemm_backward", 620_000.0) } else { ("gemm_forward", 330_000.0) };
        for _ in 0..LAYERS {
            for &rank in &ranks {
                cluster.compute(rank, "norm", 40_000.0);
                cluster.compute(rank, name, length);
            }
            ranks
                .chunks(self.tensor)
                .for_each(|group| cluster.collective("AllReduce", group, COMPUTE, 130_000.0));
            for group in self.replica_groups(stage).iter().filter(|_| has_gradients) {
                cluster.collective("AllReduce", group, GRADIENTS, 550_000.0);
            }
        }
        for &rank in ranks.iter().filter(|_| stage + 1 == self.stages && !is_backward) {
            cluster.compute(rank, "loss", 450_000.0);
        }
    }
}
