//! Works out which stream each call and packet is on.
//!
//! Calls name a stream by its handle, and GPU rows by a `stream_id`. Only a call that submits
//! something ties the two together. A handle is reused once its stream is destroyed, and the null
//! handle means another stream on each GPU.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Order;
use crate::ids::*;
use crate::model::records::{Packet, Place, Records};
use crate::model::vocabulary::Role;

/// `hipStreamLegacy` and `hipStreamPerThread`.
const LEGACY: i64 = 1;
const PER_THREAD: i64 = 2;

#[derive(Clone, Debug)]
pub struct Stream {
    /// Its `stream_id`, if any row gives it.
    pub id: Option<i64>,
    pub gpu: GpuId,
    pub is_null: bool,
}

/// What a handle means to the call that uses it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Name {
    Null(GpuId),
    PerThread(ThreadId, GpuId),
    Handle(HandleId),
}

/// A handle, from its first use until its stream is destroyed.
struct Lifetime {
    name: Name,
    gpu: GpuId,
    stream_id: Option<i64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Identity {
    Id(i64),
    Null(GpuId),
    /// No row tells its id.
    Lifetime(usize),
    /// The file does not tell streams apart, so the queue stands in.
    Queue(QueueId),
}

#[derive(Default)]
struct Streams {
    identities: Interner<StreamId, Identity>,
    streams: Vec<Stream>,
}

impl Streams {
    fn get(&mut self, identity: Identity, gpu: GpuId) -> StreamId {
        let stream = self.identities.id(identity);
        if stream.index() == self.streams.len() {
            let id = match identity {
                Identity::Id(id) => Some(id),
                Identity::Lifetime(_) => None,
                Identity::Null(_) | Identity::Queue(_) => Some(0),
            };
            self.streams.push(Stream { id, gpu, is_null: matches!(identity, Identity::Null(_)) });
        }
        stream
    }
}

/// Fills in the stream of every call and packet.
pub fn resolve(records: &mut Records, order: &Order) -> Vec<Stream> {
    let mut streams = Streams::default();
    let (lifetimes, lifetime_of_call) = lifetimes(records, order);
    let gpu_of_id: FxHashMap<i64, GpuId> = match records.tool.names_streams_by_id() {
        true => records.places.values().iter().map(|place| (place.stream_id, place.gpu)).collect(),
        false => FxHashMap::default(),
    };
    let stream_of = |(at, lifetime): (usize, &Lifetime)| {
        let identity = match (lifetime.stream_id, lifetime.name) {
            (Some(id), _) => Identity::Id(id),
            (None, Name::Null(gpu)) => Identity::Null(gpu),
            (None, _) => Identity::Lifetime(at),
        };
        let stream = streams.get(
            identity,
            lifetime.stream_id.and_then(|id| gpu_of_id.get(&id).copied()).unwrap_or(lifetime.gpu),
        );
        streams.streams[stream].is_null |= matches!(lifetime.name, Name::Null(_));
        stream
    };
    let stream_of_lifetime: Vec<StreamId> = lifetimes.iter().enumerate().map(stream_of).collect();
    (records.calls.par_iter_mut().zip(lifetime_of_call))
        .for_each(|(call, lifetime)| call.stream = lifetime.map(|at| stream_of_lifetime[at]));

    let goes_by_queue = gpus_without_stream_ids(records);
    let mut stream_at = |place: Place| {
        let identity = match (place.stream_id, place.queue) {
            (0, Some(queue)) if goes_by_queue[place.gpu] => Identity::Queue(queue),
            (0, _) => Identity::Null(place.gpu),
            (id, _) => Identity::Id(id),
        };
        streams.get(identity, place.gpu)
    };
    let Records { calls, work, barriers, places, event_rows, apis, .. } = records;
    if !event_rows.is_empty() {
        for call in
            calls.iter_mut().filter(|call| call.stream.is_none() && apis[call.api].role.puts_barrier())
        {
            call.stream = call.event_row(event_rows).map(|row| stream_at(places[row.place]));
        }
    }
    let mut stream_of_packet = |call: Option<CallId>, place: PlaceId| match call {
        Some(call) => *calls[call].stream.get_or_insert_with(|| stream_at(places[place])),
        None => stream_at(places[place]),
    };
    work.iter_mut().for_each(|work| work.stream = stream_of_packet(work.call, work.place));
    barriers.iter_mut().for_each(|barrier| barrier.stream = stream_of_packet(barrier.call, barrier.place));
    streams.streams
}

fn lifetimes(records: &Records, order: &Order) -> (Vec<Lifetime>, Vec<Option<LifetimeId>>) {
    let mut lifetimes: Vec<Lifetime> = Vec::new();
    let mut lifetime_of_call = table_of(None, records.calls.len());
    let mut live: FxHashMap<Name, usize> = FxHashMap::default();
    let (mut devices, names_by_id) = (Devices::learn(records, order), records.tool.names_streams_by_id());
    for (id, packets) in order.iter().filter_map(|(call, packets)| Some((call?, packets))) {
        let (call, api) = (&records.calls[id], records.api(id));
        let place = place_of_call(records, id, packets);
        let current = devices.gpu_at(records, id);
        let gpu = place.filter(|place| place.queue.is_some()).map_or(current, |place| place.gpu);
        let on_device = matches!(api.role, Role::DeviceSync | Role::ImplicitSync);
        let handle = call.target.map(|handle| (records.handles[handle], handle));
        let name = match handle {
            _ if api.role == Role::SetDevice => continue,
            Some((_, handle)) if names_by_id => Name::Handle(handle),
            Some((PER_THREAD, _)) => Name::PerThread(call.thread, gpu),
            Some((LEGACY, _)) => Name::Null(gpu),
            Some((number, handle)) if number != 0 => Name::Handle(handle),
            None if !api.implies_null_stream && !on_device => continue,
            _ if api.is_per_thread => Name::PerThread(call.thread, gpu),
            _ => Name::Null(gpu),
        };
        let named_id = handle.filter(|_| names_by_id).map(|(number, _)| number);
        let stream_id = named_id.or(place.map(|place| place.stream_id)).filter(|&id| id != 0);
        // A graph's kernels may carry the ids of the runtime's own streams.
        let is_sure = api.role != Role::GraphLaunch;
        let is_reused =
            |known: &Lifetime| is_sure && known.stream_id.zip(stream_id).is_some_and(|(old, new)| old != new);
        let at = live.get(&name).copied().filter(|&at| !is_reused(&lifetimes[at])).unwrap_or_else(|| {
            lifetimes.push(Lifetime { name, gpu, stream_id: None });
            live.insert(name, lifetimes.len() - 1);
            lifetimes.len() - 1
        });
        let lifetime = &mut lifetimes[at];
        if lifetime.stream_id.is_none()
            && stream_id.is_some()
            && (is_sure || has_one_stream_id(records, packets))
        {
            *lifetime = Lifetime { name, gpu, stream_id };
        }
        lifetime_of_call[id] = Some(LifetimeId::at(at));
        if api.role == Role::DestroyStream {
            live.remove(&name);
        }
    }
    (lifetimes, lifetime_of_call)
}

pub(super) fn work_of(packets: &[Packet]) -> impl Iterator<Item = WorkId> {
    packets.iter().filter_map(|packet| packet.work())
}

fn has_one_stream_id(records: &Records, packets: &[Packet]) -> bool {
    let mut ids = work_of(packets).map(|work| records.place(work).stream_id);
    ids.next().is_some_and(|first| ids.all(|id| id == first))
}

/// Where the call's first kernel or copy ran, or the barrier of its event.
#[inline]
pub(super) fn place_of_call(records: &Records, call: CallId, packets: &[Packet]) -> Option<Place> {
    if records.role(call).puts_barrier() {
        records.calls[call].event_row(&records.event_rows).map(|row| records.places[row.place])
    } else {
        work_of(packets).next().map(|work| records.place(work))
    }
}

/// Each thread's current device. Calls number devices in their own way, so the first kernel
/// launched under a number tells which GPU it is.
struct Devices {
    current: Vec<Device>,
    gpus: FxHashMap<Device, GpuId>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Device {
    Set(HandleId),
    /// Whichever the thread had when the trace, or the window, began.
    Initial(ThreadId),
}

impl Devices {
    fn learn(records: &Records, order: &Order) -> Self {
        let initial: Vec<Device> = ThreadId::all(records.threads.len()).map(Device::Initial).collect();
        let mut devices = Self { current: initial.clone(), gpus: FxHashMap::default() };
        let mut by_copies = FxHashMap::default();
        if records.gpus.len() > 1 {
            for (call, packets) in order.iter().filter_map(|(call, packets)| Some((call?, packets))) {
                let device = devices.device_at(records, call);
                if let Some(place) = work_of(packets).next().map(|work| records.place(work)) {
                    // A copy's agents need not be the current device, so a kernel's word counts for more.
                    let known = if place.queue.is_some() { &mut devices.gpus } else { &mut by_copies };
                    known.entry(device).or_insert(place.gpu);
                }
            }
        }
        by_copies.extend(devices.gpus);
        Self { current: initial, gpus: by_copies }
    }

    /// Has to be asked about every call, in order.
    fn device_at(&mut self, records: &Records, id: CallId) -> Device {
        let call = &records.calls[id];
        if let (Role::SetDevice, Some(device)) = (records.role(id), call.target) {
            self.current[call.thread] = Device::Set(device);
        }
        self.current[call.thread]
    }

    fn gpu_at(&mut self, records: &Records, call: CallId) -> GpuId {
        let device = self.device_at(records, call);
        self.gpus.get(&device).copied().unwrap_or(GpuId::at(0))
    }
}

/// For each GPU, whether work that claims stream 0, with no handle to confirm it, is on several queues.
fn gpus_without_stream_ids(records: &Records) -> Vec<bool> {
    let (mut seen, mut several) = (vec![None; records.gpus.len()], vec![false; records.gpus.len()]);
    if records.places.values().iter().all(|place| place.stream_id != 0) {
        return several;
    }
    for work in &records.work {
        if let Place { gpu, queue: Some(queue), stream_id: 0 } = records.places[work.place]
            && work.call.is_none_or(|call| records.calls[call].stream.is_none())
        {
            several[gpu] |= *seen[gpu].get_or_insert(queue) != queue;
        }
    }
    several
}
