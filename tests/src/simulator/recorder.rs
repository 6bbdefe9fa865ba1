//! Stores a simulated step as rocprofv3 would, and notes what is true of it.

use std::collections::{BTreeMap, HashMap};

use rocpd_schema::SchemaVersion;
use rocpd_schema::ids::StackId;

use super::host::{Call, Step};
use super::program::{Action, Random};
use super::{COMPUTE_UNITS, Simulation, TrueWait, Truth};
use crate::{Kernel, TraceBuilder};

const WORKGROUP: i64 = 256;
const UPLOAD_BYTES: i64 = 4 << 20;

pub struct Recorder<'a> {
    pub trace: TraceBuilder,
    pub truth: Truth,
    options: &'a Simulation,
    /// For each stream, its latest work if that is a kernel.
    last_dispatch: BTreeMap<i64, Option<i64>>,
    /// For each stream, the places in `truth.waits` of those that no work has followed yet.
    open_waits: BTreeMap<i64, Vec<usize>>,
    /// The tracer's own noise, which must not change the program's.
    tracer_noise: Random,
}

impl<'a> Recorder<'a> {
    pub fn new(trace: TraceBuilder, options: &'a Simulation) -> Self {
        let (truth, last_dispatch, open_waits) = Default::default();
        Self { trace, truth, options, last_dispatch, open_waits, tracer_noise: Random(0) }
    }

    pub fn store(&mut self, step: &Step, span: std::ops::Range<i64>) {
        self.trace.parent = StackId(0);
        self.trace.parent = self.trace.range("step", span);
        // By the place of a record's call, a wait for it as far as the record settles that.
        let mut waits_by_record = HashMap::new();
        let mut dispatches = HashMap::new();
        for (place, call) in step.calls.iter().enumerate() {
            let ran = call.packet.and_then(|id| Some(step.packets[id].start?..step.packets[id].end?));
            match (call.action, ran) {
                (Action::Upload { stream }, Some(ran)) => {
                    let args = [("kind", "HostToDevice"), ("stream", &stream_handle(stream))];
                    let id = self.trace.call("hipMemcpyAsync", call.span.clone(), &args);
                    self.trace.copy(id, stream, ran, (0, 1), UPLOAD_BYTES);
                    self.note_work(stream, None);
                }
                (Action::Launch { stream, name, .. }, Some(ran)) => {
                    let args = [("function_address", "0x20a3f0"), ("stream", &stream_handle(stream))];
                    let id = self.trace.call("hipLaunchKernel", call.span.clone(), &args);
                    let workgroups = if self.options.fill_gpu { 64 * COMPUTE_UNITS } else { 4 };
                    let kernel =
                        Kernel::new(name, ran).on(self.options.queue_of(stream), stream).launched_by(id);
                    let dispatch =
                        self.trace.kernel(Kernel { grid: [workgroups * WORKGROUP, 1, 1], ..kernel });
                    dispatches.insert(call.packet, dispatch);
                    self.note_work(stream, Some(dispatch));
                }
                (Action::Record { stream, event }, Some(ran)) => {
                    let args = [
                        ("event", &*format!("{:#x}", event_handle(event))),
                        ("stream", &stream_handle(stream)),
                    ];
                    let id = self.trace.call("hipEventRecord", call.span.clone(), &args);
                    self.store_barrier(id, call, ran.end, (stream, event), None);
                    let wait = TrueWait {
                        record_correlation_id: id.0,
                        source_queue_id: self.options.queue_of(stream),
                        producer_dispatch_id: self.last_dispatch.get(&stream).copied().flatten(),
                        ..TrueWait::default()
                    };
                    waits_by_record.insert(place, wait);
                }
                (Action::Wait { stream, event }, ran) => {
                    let (handle, event_text) = (stream_handle(stream), format!("{:#x}", event_handle(event)));
                    let args = [("stream", &*handle), ("event", &event_text), ("flags", "0")];
                    let id = self.trace.call("hipStreamWaitEvent", call.span.clone(), &args);
                    let Some(&wait) = call.record.map(|record| &waits_by_record[&record]) else { continue };
                    if let Some(ran) = &ran {
                        self.store_barrier(id, call, ran.end, (stream, event), Some(wait.source_queue_id));
                    }
                    self.open_waits.entry(stream).or_default().push(self.truth.waits.len());
                    let (queue_id, has_barrier) = (self.options.queue_of(stream), ran.is_some());
                    self.truth.waits.push(TrueWait {
                        wait_correlation_id: id.0,
                        queue_id,
                        has_barrier,
                        ..wait
                    });
                }
                (action, _) => unreachable!("{action:?} is no call, or its packet did not run"),
            }
        }
        self.trace.call("hipDeviceSynchronize", step.synchronisation.clone(), &[]);
        let critical = step.critical_packets.iter().rev().filter_map(|&id| dispatches.get(&Some(id)));
        self.truth.critical_dispatch_ids.extend(critical);
    }

    fn note_work(&mut self, stream: i64, dispatch: Option<i64>) {
        self.last_dispatch.insert(stream, dispatch);
        for wait in self.open_waits.remove(&stream).unwrap_or_default() {
            self.truth.waits[wait].consumer_dispatch_id = dispatch;
        }
    }

    /// rocprofv3 times a barrier on the host: from its enqueueing to a handler that runs some time after its end.
    fn store_barrier(
        &mut self,
        id: StackId,
        call: &Call,
        end: i64,
        (stream, event): (i64, usize),
        source_queue: Option<i64>,
    ) {
        if self.options.schema >= SchemaVersion::V3_0_4 {
            let seen = call.span.start + 250..end + self.tracer_noise.around(9_000.0, 0.6) as i64;
            self.trace.hip_event(
                id,
                (self.options.queue_of(stream), stream),
                seen,
                event_handle(event),
                source_queue,
            );
        }
    }
}

fn stream_handle(stream: i64) -> String {
    format!("{:#x}", 0x5581_c000 + 0x400 * stream)
}

fn event_handle(event: usize) -> i64 {
    0x5590_1000 + 0x100 * event as i64
}
