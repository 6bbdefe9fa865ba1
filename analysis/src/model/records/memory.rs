//! Loads allocations and frees, from the runtime's records or from a framework's allocator.

use rocpd_query::{Columns, Trace, Window};

use super::{Times, optional, or_zero, read};
use crate::Result;

/// A GPU, or the host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Device {
    pub is_host: bool,
    /// The number that users know a GPU by.
    pub gpu: Option<i64>,
    pub agent_id: Option<i64>,
}

impl Device {
    pub fn agent_type(self) -> &'static str {
        if self.is_host { "CPU" } else { "GPU" }
    }
}

/// What a free has in common with its allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Handle {
    Address(i64),
    /// The runtime's handle of memory that is mapped separately.
    Virtual(i64),
    /// A queue has one block of scratch memory at a time, and its records have no address.
    ScratchOfQueue(i64),
}

/// An allocation or a free.
#[derive(Clone, Copy, Debug)]
pub struct Change {
    pub time: i64,
    pub handle: Handle,
    /// `None` for a free.
    pub bytes: Option<i64>,
    /// A place in [`Changes::devices`]. The runtime does not give it for a free.
    pub device: Option<u32>,
    pub tid: i64,
    /// Its own correlation id, and that of the call around it.
    pub correlations: [i64; 2],
    /// What an allocator says is in use afterwards. That includes blocks from before the trace.
    pub total_bytes: Option<i64>,
    pub reserved_bytes: Option<i64>,
}

/// All changes of a recording in order, whatever its time window: what is live in a window was allocated before.
#[derive(Default)]
pub struct Changes {
    pub all: Vec<Change>,
    pub devices: Vec<Device>,
    pub is_from_allocator: bool,
}

impl Changes {
    pub fn load(recording: &Trace) -> Result<Self> {
        let (recording, mut changes) = (recording.within(&Window::default())?, Self::default());
        changes.load_allocator(&recording)?;
        changes.is_from_allocator = !changes.all.is_empty();
        if changes.is_from_allocator {
            changes.find_agents(&recording)?;
        } else {
            changes.load_runtime(&recording)?;
        }
        changes.all.sort_by_key(|change| change.time);
        Ok(changes)
    }

    fn place_of(&mut self, device: Device) -> u32 {
        let known = self.devices.iter().position(|known| *known == device);
        known.unwrap_or_else(|| {
            self.devices.push(device);
            self.devices.len() - 1
        }) as u32
    }

    fn load_runtime(&mut self, recording: &Trace) -> Result<()> {
        let integers = [
            "agent_id",
            "agent_type_index",
            "address",
            "size",
            "queue_id",
            "tid",
            "stack_id",
            "parent_stack_id",
        ];
        let columns = [&["type", "level", "agent_type", "start", "end"], &integers[..]].concat();
        read(recording, "memory_allocations", &columns, |batch| {
            let (types, levels, kinds) =
                (batch.texts("type")?, batch.texts("level")?, batch.texts("agent_type")?);
            let times = Times::of(&batch)?;
            let columns = integers.iter().map(|name| batch.integers(name)).collect::<Result<Vec<_>, _>>()?;
            for (row, span) in (0..batch.num_rows()).filter_map(|row| Some((row, times.get(row)?))) {
                let [agent_id, index, address, size, queue_id, tid, stack_id, parent_id] =
                    std::array::from_fn(|place| optional(columns[place], row));
                let handle = match (levels.get(row), address) {
                    (Some("SCRATCH"), _) => Handle::ScratchOfQueue(queue_id.unwrap_or(0)),
                    // The allocation failed, or the program freed a null pointer.
                    (_, None | Some(0)) => continue,
                    (Some("VIRTUAL"), Some(handle)) => Handle::Virtual(handle),
                    (_, Some(address)) => Handle::Address(address),
                };
                let allocates = matches!(types.get(row), Some("ALLOC" | "REALLOC"));
                let is_host = kinds.get(row) == Some("CPU");
                let device = Device { is_host, gpu: index.filter(|_| !is_host), agent_id };
                let change = Change {
                    // Another thread can be given the address before the call that frees it returns.
                    time: if allocates { span.end } else { span.start },
                    handle,
                    bytes: allocates.then(|| size.unwrap_or(0).max(0)),
                    device: allocates.then(|| self.place_of(device)),
                    tid: tid.unwrap_or(0),
                    correlations: [stack_id.unwrap_or(0), parent_id.unwrap_or(0)],
                    total_bytes: None,
                    reserved_bytes: None,
                };
                self.all.push(change);
            }
            Ok(())
        })
    }

    fn load_allocator(&mut self, recording: &Trace) -> Result<()> {
        let integers =
            ["timestamp", "device", "address", "bytes", "tid", "total_allocated", "total_reserved"];
        read(recording, "allocator_events", &[&["device_type"], &integers[..]].concat(), |batch| {
            let kinds = batch.texts("device_type")?;
            let columns = integers.iter().map(|name| batch.integers(name)).collect::<Result<Vec<_>, _>>()?;
            for row in 0..batch.num_rows() {
                let [time, gpu, address, bytes, tid, total_bytes, reserved_bytes] =
                    std::array::from_fn(|place| optional(columns[place], row));
                let device = Device { is_host: kinds.get(row) == Some("CPU"), gpu, agent_id: None };
                let change = Change {
                    time: time.unwrap_or(0),
                    handle: Handle::Address(address.unwrap_or(0)),
                    bytes: bytes.filter(|&bytes| bytes > 0),
                    device: Some(self.place_of(device)),
                    tid: tid.unwrap_or(0),
                    correlations: [0; 2],
                    total_bytes,
                    reserved_bytes: reserved_bytes.filter(|&bytes| bytes > 0),
                };
                self.all.push(change);
            }
            Ok(())
        })
    }

    /// On ROCm, PyTorch's allocator and its kernels number the same GPUs differently, but in the same order.
    fn find_agents(&mut self, recording: &Trace) -> Result<()> {
        let (mut host, mut agents) = (None, Vec::new());
        read(recording, "rocpd_info_agent", &["id", "type", "type_index"], |batch| {
            let (ids, kinds, indexes) =
                (batch.integers("id")?, batch.texts("type")?, batch.integers("type_index")?);
            for row in 0..batch.num_rows() {
                match kinds.get(row) {
                    Some("GPU") => agents.push((optional(indexes, row), or_zero(ids, row))),
                    _ => host = host.or(optional(ids, row)),
                }
            }
            Ok(())
        })?;
        agents.sort_unstable();
        let (hosts, mut gpus): (Vec<_>, Vec<_>) = self.devices.iter_mut().partition(|device| device.is_host);
        hosts.into_iter().for_each(|device| device.agent_id = host);
        gpus.sort_unstable();
        let pairs_up = gpus.len() == agents.len();
        for (place, device) in gpus.into_iter().enumerate() {
            let agent = if pairs_up {
                agents.get(place)
            } else {
                agents.iter().find(|(index, _)| *index == device.gpu)
            };
            if let Some(&(index, id)) = agent {
                (device.gpu, device.agent_id) = (index, Some(id));
            }
        }
        Ok(())
    }
}
