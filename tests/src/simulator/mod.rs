//! Simulates a multi-stream HIP program, and gives its trace with the true answers.
//!
//! A rerun that differs only in `scale` is of the same program with the same noise, and so is the true
//! answer to a what-if. The model is a simple one: it checks the analysis's logic, not its fit to a GPU.

mod device;
mod host;
mod job;
mod program;
mod recorder;

use std::num::NonZeroUsize;
use std::path::Path;

use clap::Parser;
use rocpd_schema::SchemaVersion;
use serde::Serialize;
use serde_json::json;

pub use self::job::{JobSimulation, JobTruth};
use self::program::Random;
use self::recorder::Recorder;
use crate::{TraceBuilder, TraceOptions};

/// A month after booting, so that times take as many bytes as in real files.
const START_NS: i64 = 30 * 24 * 3_600 * 1_000_000_000;
const BETWEEN_STEPS_NS: i64 = 40_000;
/// Those of one die of an MI250X.
const COMPUTE_UNITS: i64 = 110;

/// What to simulate.
#[derive(Clone, Debug, Parser)]
pub struct Simulation {
    /// How often the step of 100 kernels is repeated
    #[arg(long, default_value = "20")]
    steps: usize,
    /// From 3.0.4 on, the trace has the barriers of events
    #[arg(long, default_value = "3.0.4")]
    schema: SchemaVersion,
    /// Chooses the program
    #[arg(long, default_value = "1")]
    seed: u64,
    /// Chooses the run of that program
    #[arg(long, default_value = "1")]
    noise_seed: u64,
    /// The number of streams
    #[arg(long, default_value = "4")]
    streams: NonZeroUsize,
    /// The number of hardware queues, which the streams are dealt to in turn
    #[arg(long, default_value = "4")]
    queues: NonZeroUsize,
    /// The rank of the process
    #[arg(long)]
    rank: Option<u32>,
    /// Multiply the work of the kernels whose whole name matches
    #[arg(long, value_name = "GLOB=FACTOR", value_parser = Scale::parse)]
    scale: Vec<Scale>,
    /// Run the same kernels on one stream
    #[arg(long)]
    serial: bool,
    /// Give kernels grids that fill the GPU, so that those that overlap slow each other down
    #[arg(long)]
    fill_gpu: bool,
}

#[derive(Clone, Debug)]
struct Scale {
    pattern: glob::Pattern,
    factor: f64,
}

impl Scale {
    fn parse(text: &str) -> Result<Self, Box<dyn std::error::Error + Send + Sync>> {
        let (pattern, factor) = text.rsplit_once('=').ok_or("it has no '='")?;
        Ok(Self { pattern: pattern.parse()?, factor: factor.parse()? })
    }
}

/// What the analysis has to find.
#[derive(Debug, Default, Serialize)]
pub struct Truth {
    /// From the start of the first step to the end of the last.
    pub span_ns: i64,
    /// Every wait for another stream's event, in the order of the calls.
    pub waits: Vec<TrueWait>,
    /// The kernels of the chain in which each link released the next, in order.
    pub critical_dispatch_ids: Vec<i64>,
}

/// A call of `hipStreamWaitEvent`.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[allow(missing_docs, reason = "fields are named as the columns of `dependencies`")]
pub struct TrueWait {
    pub wait_correlation_id: i64,
    pub record_correlation_id: i64,
    pub source_queue_id: i64,
    pub queue_id: i64,
    pub producer_dispatch_id: Option<i64>,
    pub consumer_dispatch_id: Option<i64>,
    /// Whether the event was still pending, so that the wait put a barrier on the queue.
    pub has_barrier: bool,
}

impl Simulation {
    /// From the flags of the `simulate` program, such as `--steps 5 --serial`.
    pub fn with(flags: &str) -> Self {
        Self::try_parse_from(["simulate"].into_iter().chain(flags.split_whitespace())).unwrap()
    }

    /// Writes the trace, at a path where there is no file.
    pub fn write(&self, path: &Path) -> Truth {
        let gpu_properties = json!({
            "cu_count": COMPUTE_UNITS, "simd_per_cu": 4, "wave_front_size": 64,
            "max_waves_per_simd": 8, "max_waves_per_cu": 32, "lds_size_in_kb": 64,
        });
        let options =
            TraceOptions { version: self.schema, rank: self.rank, gpu_properties, ..TraceOptions::default() };
        let mut recorder = Recorder::new(TraceBuilder::create(path, options), self);
        // The complement keeps the noise apart from the program where the two seeds are equal.
        let (actions, mut noise, mut now) = (program::step(self), Random(!self.noise_seed), START_NS);
        for _ in 0..self.steps {
            let step = host::run_step(&actions, now, self, &mut noise);
            let end = step.synchronisation.end + BETWEEN_STEPS_NS;
            recorder.store(&step, now..end);
            now = end;
        }
        recorder.trace.finish();
        Truth { span_ns: now - START_NS, ..recorder.truth }
    }

    fn queue_of(&self, stream: i64) -> i64 {
        1 + (stream - 1) % self.queues.get() as i64
    }
}
