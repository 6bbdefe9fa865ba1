//! What the ranks of a simulated job do, and when, on one true clock.

use std::ops::Range;

use super::JobSimulation;
use crate::simulator::START_NS;
use crate::simulator::program::Random;

pub const COMPUTE: usize = 0;
pub const GRADIENTS: usize = 1;
pub const COLLECTIVE_KERNEL: &str = "ncclDevKernel_Generic(ncclDevKernelArgs*)";
/// How long the host takes for a call, and from one call to the next.
pub const CALL_NS: i64 = 4_000;
pub const CALL_PERIOD_NS: i64 = 6_000;
const LAUNCH_LATENCY_NS: i64 = 7_000;
const DISPATCH_NS: i64 = 2_500;
const LOADING_NS: i64 = 50_000;

pub struct Launch {
    pub name: &'static str,
    pub stream: usize,
    /// When its call began. If it waits for the other stream, two calls for that come just before.
    pub called: i64,
    pub follows_other_stream: bool,
    pub run: Range<i64>,
    /// Its place in [`Cluster::collectives`].
    pub collective: Option<usize>,
}

pub struct Step {
    pub start: i64,
    pub loaded: i64,
    pub synchronising: i64,
    pub end: i64,
    pub launches: Range<usize>,
}

pub struct Rank {
    pub launches: Vec<Launch>,
    pub steps: Vec<Step>,
    host: i64,
    /// When each stream has run all that it was given.
    free: [i64; 2],
    noise: Random,
}

pub struct Collective {
    pub operation: &'static str,
    pub group: Vec<usize>,
}

pub struct Cluster<'a> {
    pub ranks: Vec<Rank>,
    pub collectives: Vec<Collective>,
    options: &'a JobSimulation,
}

impl<'a> Cluster<'a> {
    pub fn new(options: &'a JobSimulation) -> Self {
        let rank = |number: usize| Rank {
            launches: Vec::new(),
            steps: Vec::new(),
            host: START_NS,
            free: [0; 2],
            noise: Random(options.seed << 32 | number as u64),
        };
        Self { ranks: (0..options.size()).map(rank).collect(), collectives: Vec::new(), options }
    }

    fn is_changed(&self, rank: usize) -> bool {
        self.options.only.is_none_or(|only| only == rank)
    }

    fn factor(&self, rank: usize, name: &str) -> f64 {
        let rules =
            self.options.scale.iter().filter(|rule| self.is_changed(rank) && rule.pattern.matches(name));
        rules.map(|rule| rule.factor).product()
    }

    pub fn begin_step(&mut self, number: usize) {
        let loading = LOADING_NS + if self.is_changed(number) { self.options.loading } else { 0 };
        let rank = &mut self.ranks[number];
        let (start, first) = (rank.host, rank.launches.len());
        rank.host += loading + rank.noise.around(20_000.0, 0.9) as i64;
        rank.steps.push(Step { start, loaded: rank.host, synchronising: 0, end: 0, launches: first..first });
        rank.host += CALL_PERIOD_NS;
    }

    pub fn end_step(&mut self, number: usize) {
        self.run(number, "optimizer", 250_000.0, self.options.replicas > 1);
        let rank = &mut self.ranks[number];
        let step = rank.steps.last_mut().unwrap();
        (step.synchronising, step.launches.end) = (rank.host, rank.launches.len());
        step.end = rank.host.max(rank.free[COMPUTE]) + 9_000;
        rank.host = step.end + 15_000;
    }

    pub fn compute(&mut self, rank: usize, name: &'static str, length: f64) {
        self.run(rank, name, length, false);
    }

    fn run(&mut self, number: usize, name: &'static str, length: f64, follows_other_stream: bool) {
        let length = length * self.factor(number, name);
        let rank = &mut self.ranks[number];
        let end =
            rank.launch(name, COMPUTE, follows_other_stream, None) + rank.noise.around(length, 0.025) as i64;
        rank.finish(end);
    }

    /// It ends on all its ranks once the last has started it. Of a broadcast, each waits for the first alone.
    pub fn collective(&mut self, operation: &'static str, group: &[usize], stream: usize, length: f64) {
        if group.len() < 2 {
            return;
        }
        let id = Some(self.collectives.len());
        self.collectives.push(Collective { operation, group: group.to_vec() });
        let launch =
            |&rank: &usize| self.ranks[rank].launch(COLLECTIVE_KERNEL, stream, stream == GRADIENTS, id);
        let starts: Vec<i64> = group.iter().map(launch).collect();
        let length =
            self.factor(group[0], COLLECTIVE_KERNEL) * self.ranks[group[0]].noise.around(length, 0.1);
        let last = starts.iter().copied().max().unwrap();
        let node = |rank: usize| rank / self.options.ranks_per_node;
        let crosses_nodes = group.iter().any(|&rank| node(rank) != node(group[0]));
        let spread = self.options.network_spread.filter(|_| crosses_nodes).unwrap_or(self.options.end_spread);
        for (&rank, &start) in group.iter().zip(&starts) {
            let (rank, ready) =
                (&mut self.ranks[rank], if operation == "Broadcast" { start.max(starts[0]) } else { last });
            let end = ready + (length + rank.noise.around(spread / 2.0, 1.0)) as i64;
            rank.finish(end);
        }
    }
}

impl Rank {
    /// Returns when the kernel starts.
    fn launch(
        &mut self,
        name: &'static str,
        stream: usize,
        follows_other_stream: bool,
        collective: Option<usize>,
    ) -> i64 {
        let mut ready = self.free[stream];
        if follows_other_stream {
            self.host += 2 * CALL_PERIOD_NS;
            ready = ready.max(self.free[1 - stream] + DISPATCH_NS);
        }
        let start = (ready + DISPATCH_NS).max(self.host + CALL_NS + LAUNCH_LATENCY_NS);
        self.launches.push(Launch {
            name,
            stream,
            called: self.host,
            follows_other_stream,
            run: start..start,
            collective,
        });
        self.host += CALL_PERIOD_NS;
        start
    }

    fn finish(&mut self, end: i64) {
        let launch = self.launches.last_mut().unwrap();
        (launch.run.end, self.free[launch.stream]) = (end, end);
    }
}
