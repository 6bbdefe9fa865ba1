//! The traces in `examples/`: a made-up training loop on three streams.
//!
//! ```text
//! upload   ─copy─┐
//! compute        └─gemm─relu─gemm─softmax─┬─gemm─╌╌╌╌╌╌╌╌┬─adam─
//! reduce                                  └─all-reduce───┘
//! ```

use std::path::Path;

use rocpd_schema::ids::StackId;
use rocpd_schema::{Guid, SchemaVersion};
use serde_json::json;

use crate::{Kernel, TraceBuilder, TraceOptions};

const STEPS: usize = 30;
const MICROSECOND: i64 = 1000;
/// From the end of a call to the earliest start of its work.
const LATENCY: i64 = 6 * MICROSECOND;

/// Each stream has the queue of the same number.
const COMPUTE: usize = 1;
const UPLOAD: usize = 2;
const REDUCE: usize = 3;

/// Writes `sample.db`, and `sample-slower.db`, in which the gemm kernel takes 15% longer.
pub fn write_samples(directory: &Path) {
    for (seed, name, gemm_factor) in [(1, "sample.db", 1.0), (2, "sample-slower.db", 1.15)] {
        let _ = std::fs::remove_file(directory.join(name));
        let guid = Guid::from_bits(0x0000_0001_5a3b_7000_8000_0000_0000_0000 + u128::from(seed));
        let options = TraceOptions {
            version: SchemaVersion::V3_0_4,
            guid,
            pid: 4242,
            gpu_properties: json!({"cu_count": 304}),
            ..TraceOptions::default()
        };
        let trace = TraceBuilder::create(&directory.join(name), options);
        Program { trace, noise: seed, host: 1_000_000_000, busy_until: [0; 4] }.run(gemm_factor);
    }
}

struct Program {
    trace: TraceBuilder,
    noise: u64,
    host: i64,
    busy_until: [i64; 4],
}

/// A recorded event.
struct Event {
    handle: i64,
    stream: usize,
    done: i64,
}

impl Program {
    fn run(mut self, gemm_factor: f64) {
        self.trace.allocation(self.host..self.host + 80 * MICROSECOND, 0x7f00_0000_0000, 256 << 20);
        self.host += 100 * MICROSECOND;
        for step in 0..STEPS {
            if step == 2 {
                self.trace.mark("warmed up", self.host);
            }
            let start = self.host;
            self.step(gemm_factor);
            self.trace.range("step", start..self.host);
            self.host += 5 * MICROSECOND;
        }
        self.trace.finish();
    }

    fn step(&mut self, gemm_factor: f64) {
        let gemm = "void gemm<float, 128, 64>(float const*, float const*, float*, int)";
        self.host += self.about(90.0);
        self.upload(8 << 20, 330.0);
        let uploaded = self.record(UPLOAD, 0xe100);
        self.wait(COMPUTE, &uploaded);
        self.launch(COMPUTE, gemm, 420.0 * gemm_factor);
        self.launch(COMPUTE, "relu(float*, int)", 45.0);
        self.launch(COMPUTE, gemm, 420.0 * gemm_factor);
        self.launch(COMPUTE, "softmax(float*, int)", 80.0);
        let computed = self.record(COMPUTE, 0xe200);
        self.wait(REDUCE, &computed);
        self.launch(REDUCE, "ncclDevKernel_AllReduce_Sum_f32(ncclDevKernelArgs)", 700.0);
        self.launch(COMPUTE, gemm, 420.0 * gemm_factor);
        let reduced = self.record(REDUCE, 0xe300);
        self.wait(COMPUTE, &reduced);
        self.launch(COMPUTE, "adam_update(float*, float const*, int)", 130.0);
        let end = self.busy_until[COMPUTE] + self.about(8.0);
        self.trace.call("hipStreamSynchronize", self.host..end, &[("stream", &handle_of(COMPUTE))]);
        self.host = end;
    }

    /// So many microseconds, give or take 2%, in nanoseconds.
    fn about(&mut self, microseconds: f64) -> i64 {
        self.noise =
            self.noise.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let uniform = (self.noise >> 40) as f64 / f64::from(1 << 24);
        (microseconds * MICROSECOND as f64 * (0.98 + 0.04 * uniform)) as i64
    }

    /// Makes a call on `stream`, and returns it with the time at which its work can start.
    fn call(&mut self, name: &str, stream: usize, args: &[(&str, &str)]) -> (StackId, i64) {
        let (start, end, handle) = (self.host + MICROSECOND, self.host + self.about(5.0), handle_of(stream));
        self.host = end;
        let call = self.trace.call(name, start..end, &[args, &[("stream", &handle)]].concat());
        (call, (end + LATENCY).max(self.busy_until[stream] + 2 * MICROSECOND))
    }

    fn launch(&mut self, stream: usize, name: &str, microseconds: f64) {
        let (call, start) = self.call("hipLaunchKernel", stream, &[]);
        self.busy_until[stream] = start + self.about(microseconds);
        // Together they leave room on the GPU, as their times here do not depend on each other.
        let workgroups = if name.starts_with("nccl") { 32 } else { 256 };
        let kernel =
            Kernel { grid: [256 * workgroups, 1, 1], ..Kernel::new(name, start..self.busy_until[stream]) };
        self.trace.kernel(kernel.on(stream as i64, stream as i64).launched_by(call));
    }

    fn upload(&mut self, bytes: i64, microseconds: f64) {
        let (call, start) = self.call("hipMemcpyAsync", UPLOAD, &[("kind", "HostToDevice")]);
        self.busy_until[UPLOAD] = start + self.about(microseconds);
        self.trace.copy(call, UPLOAD as i64, start..self.busy_until[UPLOAD], (0, 1), bytes);
    }

    fn record(&mut self, stream: usize, handle: i64) -> Event {
        let (call, done) = self.call("hipEventRecord", stream, &[("event", &format!("{handle:#x}"))]);
        self.barrier(call, stream, done, handle, None);
        Event { handle, stream, done }
    }

    fn wait(&mut self, stream: usize, event: &Event) {
        let (call, ready) =
            self.call("hipStreamWaitEvent", stream, &[("event", &format!("{:#x}", event.handle))]);
        self.barrier(
            call,
            stream,
            ready.max(event.done + MICROSECOND),
            event.handle,
            Some(event.stream as i64),
        );
    }

    fn barrier(&mut self, call: StackId, stream: usize, done: i64, handle: i64, source_queue: Option<i64>) {
        self.busy_until[stream] = done;
        let lane = (stream as i64, stream as i64);
        self.trace.hip_event(call, lane, self.host - MICROSECOND..done, handle, source_queue);
    }
}

fn handle_of(stream: usize) -> String {
    format!("{:#x}", 0x5000 + 0x100 * stream)
}
