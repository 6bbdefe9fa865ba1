//! Writes what each rank of a simulated job did, by the clock of its node.

use std::ops::Range;
use std::path::Path;

use rocpd_schema::ids::StackId;
use rocpd_schema::records;

use super::ranks::{CALL_NS, CALL_PERIOD_NS, Cluster, Collective, Launch};
use super::{Detail, JobSimulation, JobTruth};
use crate::simulator::START_NS;
use crate::simulator::program::Random;
use crate::{Kernel, TraceBuilder, TraceOptions};

const MESSAGE_BYTES: i64 = 8 << 20;
const STREAMS: [&str; 2] = ["0x7100", "0x7200"];

struct RankTrace {
    trace: TraceBuilder,
    rank: usize,
    offset_ns: i64,
    drift_ppm: i64,
    detail: Detail,
}

pub fn write(options: &JobSimulation, cluster: &Cluster, directory: &Path) -> JobTruth {
    let mut truth =
        JobTruth { collectives: vec![Vec::new(); cluster.collectives.len()], ..JobTruth::default() };
    for (number, rank) in cluster.ranks.iter().enumerate() {
        let node = number / options.ranks_per_node;
        let offset_ns =
            if node == 0 { 0 } else { Random(options.seed + (node << 20) as u64).around(1e11, 9.0) as i64 };
        let about = TraceOptions {
            rank: Some(number as u32),
            pid: 1000 + number as i64,
            host: format!("node{node}"),
            extended: options.record == Detail::Communicators,
            ..TraceOptions::default()
        };
        let trace = TraceBuilder::create(&directory.join(format!("{number}.db")), about);
        let mut out = RankTrace {
            trace,
            rank: number,
            offset_ns,
            drift_ppm: options.drift * node as i64,
            detail: options.record,
        };
        for step in rank.steps.iter().skip(if options.staggered { number % 3 } else { 0 }) {
            out.trace.range("step", out.local(step.start..step.end));
            out.trace.range("load batch", out.local(step.start + 1_000..step.loaded));
            for launch in &rank.launches[step.launches.clone()] {
                let dispatch_id = out.launch(launch, launch.collective.map(|id| &cluster.collectives[id]));
                launch
                    .collective
                    .into_iter()
                    .for_each(|id| truth.collectives[id].push((number, dispatch_id)));
            }
            out.trace.call("hipDeviceSynchronize", out.local(step.synchronising..step.end), &[]);
        }
        out.trace.finish();
        truth.clock_offsets_ns.push(offset_ns);
    }
    truth
}

impl RankTrace {
    fn local(&self, span: Range<i64>) -> Range<i64> {
        let local = |time: i64| time + self.offset_ns + (time - START_NS) * self.drift_ppm / 1_000_000;
        local(span.start)..local(span.end)
    }

    fn call(&mut self, name: &str, start: i64, args: &[(&str, &str)]) -> StackId {
        self.trace.call(name, self.local(start..start + CALL_NS), args)
    }

    /// Returns the dispatch id.
    fn launch(&mut self, launch: &Launch, collective: Option<&Collective>) -> i64 {
        let (own, other) = (STREAMS[launch.stream], STREAMS[1 - launch.stream]);
        if launch.follows_other_stream {
            self.call(
                "hipEventRecord",
                launch.called - 2 * CALL_PERIOD_NS,
                &[("event", "0xe0"), ("stream", other)],
            );
            self.call(
                "hipStreamWaitEvent",
                launch.called - CALL_PERIOD_NS,
                &[("stream", own), ("event", "0xe0")],
            );
        }
        let call = self.call("hipLaunchKernel", launch.called, &[("stream", own)]);
        collective.into_iter().for_each(|collective| self.request(collective, launch.called, call));
        let lane = launch.stream as i64 + 1;
        self.trace
            .kernel(Kernel::new(launch.name, self.local(launch.run.clone())).on(lane, lane).launched_by(call))
    }

    fn request(&mut self, collective: &Collective, called: i64, call: StackId) {
        let mut members = collective.group.clone();
        members.sort_unstable();
        let group_rank = members.iter().position(|&member| member == self.rank).unwrap() as i64;
        let is_link = collective.operation == "Send";
        let operation =
            if is_link && collective.group[0] != self.rank { "Recv" } else { collective.operation };
        if self.detail != Detail::Kernels {
            let span = self.local(called - 500..called + CALL_NS + 500);
            self.trace.region("RCCL_API", &format!("nccl{operation}"), span, &[], "{}");
        }
        if self.detail == Detail::Communicators {
            self.trace.insert(records::Collective {
                stack_id: Some(call),
                operation,
                bytes: Some(MESSAGE_BYTES),
                peer: is_link.then_some(1 - group_rank),
                communicator: Some(&format!("{:x}-{:x}", members[0], members[1])),
                group_rank: Some(group_rank),
                group_size: Some(members.len() as i64),
                ..records::Collective::default()
            });
        }
    }
}
