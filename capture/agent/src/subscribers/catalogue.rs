//! Turns records into what subscribers receive, which has names where records have ids.

use std::cell::OnceCell;
use std::ffi::{CStr, CString};

use rocpd_spool::delivery::{Activity, Kind, Phase};
use rocpd_spool::records::{Entry, MarkerKind, Origin, Role, Span};
use rocpd_spool::{block, display_name};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Catalogue {
    functions: FxHashMap<u16, CString>,
    /// Each symbol, and its demangled name once that is needed.
    kernels: FxHashMap<u32, (Box<str>, OnceCell<CString>)>,
    /// The names that the latest records spell out, in their order.
    spelled: Vec<CString>,
}

fn c_string(text: &str) -> CString {
    CString::new(text).unwrap_or_default()
}

fn records(mut bytes: &[u8]) -> impl Iterator<Item = Entry<'_>> {
    std::iter::from_fn(move || Entry::decode(&mut bytes))
}

fn spelled_name<'a>(record: &Entry<'a>) -> Option<&'a str> {
    match record {
        Entry::Marker(marker) => Some(marker.message),
        Entry::Transfer(copy) => Some(copy.direction()),
        Entry::Allocation(allocation) => Some(allocation.operation.name()),
        _ => None,
    }
}

impl Catalogue {
    pub fn learn(&mut self, mut definitions: &[u8]) {
        for record in std::iter::from_fn(|| block::take(&mut definitions)).flat_map(records) {
            match record {
                Entry::Callable(function) => {
                    drop(self.functions.insert(function.id, c_string(function.name)))
                }
                Entry::Kernel(kernel) => {
                    drop(self.kernels.insert(kernel.id, (kernel.symbol.into(), OnceCell::new())))
                }
                _ => {}
            }
        }
    }

    pub fn describe(&mut self, bytes: &[u8]) -> Vec<Activity<'_>> {
        self.spelled = records(bytes).filter_map(|record| spelled_name(&record)).map(c_string).collect();
        let (this, mut spelled) = (&*self, self.spelled.iter());
        let describe = |record| {
            let name = spelled_name(&record).and_then(|_| spelled.next());
            this.activity(&record, name.map_or(c"", CString::as_c_str))
        };
        records(bytes).filter_map(describe).collect()
    }

    fn activity<'a>(&'a self, record: &Entry<'_>, spelled: &'a CStr) -> Option<Activity<'a>> {
        let new = |kind, name, origin: Origin, span: Span, agent, queue| {
            let mut activity = Activity::new(kind, Phase::Complete, name);
            (activity.thread, activity.stack_id, activity.stream) =
                (origin.thread, origin.stack_id, origin.stream);
            (activity.start_ns, activity.end_ns) = (span.start, span.end);
            (activity.agent, activity.queue) = (agent, queue);
            activity
        };
        let host = |thread, stack_id| Origin { thread, stack_id, stream: 0 };
        let instant = |time| Span { start: time, end: time };
        let mut activity = match *record {
            Entry::Call(call) => new(
                Kind::Call,
                self.functions.get(&call.function)?,
                host(call.thread, call.stack_id),
                call.span,
                0,
                0,
            ),
            Entry::Marker(marker) => new(
                Kind::Marker,
                spelled,
                host(marker.thread, marker.stack_id),
                instant(marker.time_ns),
                0,
                0,
            ),
            Entry::RangeEnd(end) => new(Kind::Marker, c"", host(0, end.stack_id), instant(end.time_ns), 0, 0),
            Entry::Dispatch(work) => {
                let kernel = self.kernels.get(&work.kernel);
                let name =
                    kernel.map_or(c"", |(symbol, name)| name.get_or_init(|| c_string(&display_name(symbol))));
                new(Kind::Dispatch, name, work.origin, work.span, work.agent, work.queue)
            }
            Entry::Barrier(work) => {
                new(Kind::Barrier, c"BARRIER", work.origin, work.span, work.agent, work.queue)
            }
            Entry::HipEvent(event) => {
                let is_wait = event.role == Role::Wait;
                let (kind, name) = if is_wait {
                    (Kind::EventWait, c"HIP_EVENT_WAIT")
                } else {
                    (Kind::EventRecord, c"HIP_EVENT_RECORD")
                };
                new(kind, name, event.origin, event.span, event.agent, event.queue)
            }
            Entry::Transfer(copy) => {
                new(Kind::Copy, spelled, copy.origin, copy.span, copy.destination.agent, 0)
            }
            Entry::Allocation(memory) => {
                new(Kind::Allocation, spelled, memory.origin, memory.span, memory.agent, memory.queue)
            }
            _ => return None,
        };
        match *record {
            Entry::Marker(marker) if marker.kind != MarkerKind::Mark => activity.phase = Phase::Enter,
            Entry::RangeEnd(_) => activity.phase = Phase::Exit,
            Entry::HipEvent(event) => {
                (activity.handle, activity.source_queue) = (event.handle, event.source_queue)
            }
            Entry::Transfer(copy) => {
                (activity.handle, activity.bytes) = (copy.destination.address, copy.bytes)
            }
            Entry::Allocation(memory) => (activity.handle, activity.bytes) = (memory.address, memory.bytes),
            _ => {}
        }
        Some(activity)
    }
}
