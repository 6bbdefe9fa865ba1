//! The agents and streams of one rank.

use rocpd_schema::ids::{AgentId, StreamId};
use rocpd_schema::records::{Agent, Stream};
use rocpd_schema::{Json, Recorder};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::Facts;
use super::collector::Rank;
use crate::import::Result;

/// The CPU, which is one end of uploads and downloads.
pub(super) const HOST: AgentId = AgentId(0);

pub(super) struct Devices {
    agents: FxHashMap<i64, AgentId>,
    /// By device and the file's number.
    streams: FxHashMap<(i64, i64), StreamId>,
    /// For each number, the device whose stream has it as its id.
    owners: FxHashMap<i64, i64>,
    last_stream: i64,
}

impl Devices {
    /// Stores the host, and each GPU that ran something. The file's number serves as all its indexes.
    pub fn new(facts: &Facts, rank: &Rank, recorder: &mut Recorder) -> Result<Self> {
        let host_index = rank
            .devices
            .last()
            .filter(|_| rank.devices.contains(&0))
            .map_or(0, |last| last.saturating_add(1));
        recorder.bare_agent(HOST, "CPU", host_index, 0)?;
        let mut agents = FxHashMap::default();
        for (id, &number) in (1..).map(AgentId).zip(&rank.devices) {
            agents.insert(number, id);
            match properties(facts, rank, number) {
                Some(properties) => store_gpu(recorder, id, number, properties, rank.calls_hip)?,
                None => drop(recorder.bare_agent(id, "GPU", number, number)?),
            }
        }
        let (streams, owners) = Default::default();
        Ok(Self { agents, streams, owners, last_stream: rank.last_stream })
    }

    pub fn agent(&self, device: i64) -> AgentId {
        self.agents.get(&device).copied().unwrap_or(HOST)
    }

    /// A stream keeps its number as its id, unless a stream of another device has taken that.
    pub fn stream(&mut self, recorder: &mut Recorder, device: Option<i64>, number: i64) -> Result<StreamId> {
        if let Some(&id) = device.and_then(|device| self.streams.get(&(device, number))) {
            return Ok(id);
        }
        let mut id = StreamId(number);
        if let Some(device) = device {
            if *self.owners.entry(number).or_insert(device) != device {
                self.last_stream += 1;
                id = StreamId(self.last_stream);
            }
            self.streams.insert((device, number), id);
        }
        let name = format!("Stream {number}");
        Ok(recorder.define_stream(Stream { id, name: Some(&name), ..Stream::default() })?)
    }
}

/// The entry of `deviceProperties` that describes the GPU `number`, if that can be told.
fn properties<'a>(facts: &'a Facts, rank: &Rank, number: i64) -> Option<&'a Value> {
    let all = facts.header["deviceProperties"].as_array()?;
    // Roctracer gives the driver's number for a GPU, which counts the CPUs and the hidden GPUs too.
    let is_index = !rank.calls_hip || facts.is_from_rocprofiler_sdk();
    let indexed = all.iter().find(|it| is_index && it["id"].as_i64() == Some(number));
    let is_like_first = |it: &Value| ["name", "numSms"].iter().all(|&key| it[key] == all[0][key]);
    indexed.or_else(|| all.first().filter(|_| all.iter().all(is_like_first)))
}

fn store_gpu(
    recorder: &mut Recorder,
    id: AgentId,
    number: i64,
    properties: &Value,
    calls_hip: bool,
) -> Result<()> {
    let product = properties["name"].as_str().filter(|name| !name.is_empty());
    let is_amd = calls_hip || product.is_some_and(|name| name.starts_with("AMD"));
    let architecture = architecture(properties).filter(|_| is_amd);
    let mut extdata = json!({"node_id": number, "logical_node_id": number});
    let keys = [
        ("cu_count", "numSms"),
        ("wave_front_size", "warpSize"),
        ("workgroup_max_size", "maxThreadsPerBlock"),
        ("local_mem_size", "totalGlobalMem"),
        ("max_threads_per_cu", "maxThreadsPerMultiprocessor"),
    ];
    for (ours, theirs) in keys.into_iter().filter(|(_, theirs)| properties[theirs].is_number()) {
        extdata[ours] = properties[theirs].clone();
    }
    recorder.define_agent(Agent {
        id,
        r#type: Some("GPU"),
        absolute_index: Some(number),
        logical_index: Some(number),
        type_index: Some(number),
        name: architecture.or(product).or(Some(&format!("GPU {number}"))),
        vendor_name: if is_amd {
            Some("AMD")
        } else {
            product.filter(|it| it.starts_with("NVIDIA")).and(Some("NVIDIA"))
        },
        product_name: product,
        extdata: Json(&extdata.to_string()),
        ..Agent::default()
    })?;
    Ok(())
}

/// The file gives the first two parts of an AMD GPU's version. For Instinct GPUs that is enough.
fn architecture(properties: &Value) -> Option<&'static str> {
    let number = |key: &str| properties[key].as_i64();
    match (number("computeMajor")?, number("computeMinor")?, number("numSms")) {
        (9, 0, Some(120)) => Some("gfx908"),
        (9, 0, Some(104 | 110)) => Some("gfx90a"),
        (9, 4, _) => Some("gfx942"),
        (9, 5, _) => Some("gfx950"),
        _ => None,
    }
}
