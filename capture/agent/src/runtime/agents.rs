//! The CPUs and GPUs, and what the runtime and the driver say about them.

use std::ffi::{CStr, CString};

use rocpd_spool::records::{self, AgentKind, NO_AGENT};
use rustc_hash::FxHashMap;

use super::functions::original;
use super::words::{collect, query};
use crate::session::Session;

const NAME: u64 = 0;
const VENDOR_NAME: u64 = 1;
const WORKGROUP_MAX_DIM: u64 = 7;
const GRID_MAX_DIM: u64 = 9;
const DEVICE: u64 = 17;
const DRIVER_NODE_ID: u64 = 0xa004;
const PRODUCT_NAME: u64 = 0xa009;
const DRIVER_UID: u64 = 0xa112;

/// What the driver's list of properties lacks, and the attribute that has it.
const GPU_PROPERTIES: [(&str, u64); 7] = [
    ("workgroup_max_size", 8),
    ("grid_max_size", 10),
    ("cu_count", 0xa002),
    ("max_waves_per_cu", 0xa00a),
    ("num_shader_banks", 0xa00c),
    ("family_id", 0xa107),
    ("gpu_id", DRIVER_UID),
];

#[derive(Clone, Copy)]
pub struct Agent {
    pub handle: u64,
    /// The driver's node id, which is the same in every process of the machine.
    pub node: u32,
    pub kind: AgentKind,
}

impl Agent {
    fn attribute<T: Default>(self, attribute: u64) -> T {
        // SAFETY: the agent is the runtime's, and each use asks for the attribute's own type.
        query(|value| unsafe { original::hsa_agent_get_info(self.handle, attribute, value) })
            .unwrap_or_default()
    }

    fn text(self, attribute: u64) -> String {
        let bytes: [[u8; 32]; 3] = self.attribute(attribute);
        CStr::from_bytes_until_nul(bytes.as_flattened()).unwrap_or_default().to_string_lossy().into()
    }

    /// For a GPU, its instruction set, such as `gfx90a`.
    pub fn name(self) -> String {
        self.text(NAME)
    }

    /// The runtime numbers only the nodes that it may open, which in a container are not all.
    fn driver_node(self, logical: u32) -> u32 {
        const MOST_NODES: u32 = 256;
        let id: u32 = self.attribute(DRIVER_UID);
        let has_id = |node: &u32| node_file(*node, "gpu_id").trim().parse() == Ok(id);
        let is_gpu = self.kind == AgentKind::Gpu && id != 0;
        is_gpu.then(|| (logical..MOST_NODES).find(has_id)).flatten().unwrap_or(logical)
    }

    fn properties(self) -> String {
        let mut lines = node_file(self.node, "properties");
        if self.kind == AgentKind::Gpu {
            for (name, attribute) in GPU_PROPERTIES {
                lines += &format!("{name} {}\n", self.attribute::<u32>(attribute));
            }
            let workgroup: [u16; 3] = self.attribute(WORKGROUP_MAX_DIM);
            let grid: [u32; 3] = self.attribute(GRID_MAX_DIM);
            for ((axis, workgroup), grid) in "xyz".chars().zip(workgroup).zip(grid) {
                lines += &format!("workgroup_max_dim.{axis} {workgroup}\ngrid_max_dim.{axis} {grid}\n");
            }
        }
        lines
    }
}

/// A file about a node in sysfs, read as the runtime reads it; empty if there is none.
fn node_file(node: u32, name: &str) -> String {
    let path = CString::new(format!("/sys/devices/virtual/kfd/kfd/topology/nodes/{node}/{name}"));
    let mut bytes = [0u8; 4096];
    // SAFETY: both arguments are C strings, and `fread` is told how much room it has.
    let length = unsafe {
        let file = libc::fopen(path.unwrap_or_default().as_ptr(), c"re".as_ptr());
        if file.is_null() {
            return String::new();
        }
        let length = libc::fread(bytes.as_mut_ptr().cast(), 1, bytes.len(), file);
        libc::fclose(file);
        length
    };
    String::from_utf8_lossy(&bytes[..length]).into()
}

pub struct Agents {
    all: Vec<Agent>,
    /// The node of each memory pool and region.
    owners: FxHashMap<u64, u32>,
}

impl Agents {
    /// Finds the agents, and defines them in `session`.
    pub fn survey(session: &Session) -> Self {
        // SAFETY: `collect` passes a callback of the right shape.
        let handles = collect::<2>(|add, list| unsafe { original::hsa_iterate_agents(add, list) });
        let mut agents = Self { all: Vec::new(), owners: FxHashMap::default() };
        for handle in handles {
            let mut agent = Agent { handle, node: 0, kind: AgentKind::Cpu };
            agent.kind = if agent.attribute::<u32>(DEVICE) == 0 { AgentKind::Cpu } else { AgentKind::Gpu };
            let logical_index: u32 = agent.attribute(DRIVER_NODE_ID);
            agent.node = agent.driver_node(logical_index);
            // CPUs come first, and none is ever hidden.
            let earlier_kinds = agents.all.iter().filter(|other| other.kind != agent.kind).count() as u32;
            session.define(records::Agent {
                node: agent.node,
                logical_index,
                type_index: logical_index.saturating_sub(earlier_kinds),
                kind: agent.kind,
                name: &agent.name(),
                vendor: &agent.text(VENDOR_NAME),
                product: &agent.text(PRODUCT_NAME),
                properties: &agent.properties(),
            });
            // SAFETY: as above.
            let memories = unsafe {
                let pools =
                    collect::<2>(|add, list| original::hsa_amd_agent_iterate_memory_pools(handle, add, list));
                [pools, collect::<2>(|add, list| original::hsa_agent_iterate_regions(handle, add, list))]
            };
            for memory in memories.concat() {
                // A GPU lists the host's regions too.
                agents.owners.entry(memory).or_insert(agent.node);
            }
            agents.all.push(agent);
        }
        agents
    }

    pub fn find(&self, handle: u64) -> Agent {
        let unknown = Agent { handle, node: NO_AGENT, kind: AgentKind::Cpu };
        self.all.iter().copied().find(|agent| agent.handle == handle).unwrap_or(unknown)
    }

    /// The first CPU.
    pub fn host(&self) -> Agent {
        self.all.first().copied().unwrap_or_else(|| self.find(0))
    }

    pub fn owner_of(&self, pool: u64) -> u32 {
        self.owners.get(&pool).copied().unwrap_or(NO_AGENT)
    }
}
