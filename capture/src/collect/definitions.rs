//! Fills the `info_*` tables.
//!
//! Threads, queues and streams get their rows when activity first names them. So does anything
//! whose definition was lost, so that no row ever refers to one that is not there.

use rocpd_schema::ids::*;
use rocpd_schema::records::{self as rows, Record as _};
use rocpd_schema::{Error, Json};
use rocpd_spool::display_name;
use rocpd_spool::records::{Agent, AgentKind, CodeObject, Kernel, NO_AGENT, Process};
use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use super::extdata::{agent_facts, truncated};
use super::store::Store;

/// The ids that have rows.
#[derive(Default)]
pub struct Known {
    owner: Option<(NodeId, ProcessId)>,
    ppid: Option<i64>,
    pub rank: Option<String>,
    threads: FxHashSet<i64>,
    agents: FxHashSet<i64>,
    queues: FxHashSet<i64>,
    streams: FxHashSet<i64>,
    code_objects: FxHashSet<i64>,
    kernels: FxHashSet<i64>,
    pub tracks: FxHashSet<i64>,
}

impl Store {
    pub(super) fn reload_definitions(&mut self) -> Result<(), Error> {
        let owners = self.select("nid, id", rows::Process::TABLE, |row| {
            Ok((NodeId(row.get(0)?), ProcessId(row.get(1)?)))
        })?;
        let mut ids = |table| self.integers("id", table).map(FxHashSet::from_iter);
        self.known = Known {
            owner: owners.first().copied(),
            threads: ids(rows::Thread::TABLE)?,
            agents: ids(rows::Agent::TABLE)?,
            queues: ids(rows::Queue::TABLE)?,
            streams: ids(rows::Stream::TABLE)?,
            code_objects: ids(rows::CodeObject::TABLE)?,
            kernels: ids(rows::KernelSymbol::TABLE)?,
            tracks: ids(rows::Track::TABLE)?,
            ..Known::default()
        };
        Ok(())
    }

    /// The traced process, once it is known.
    pub fn pid(&self) -> Option<u32> {
        self.known.owner.map(|(_, pid)| pid.0 as u32)
    }

    #[inline]
    pub(super) fn owner(&mut self) -> Result<(NodeId, ProcessId), Error> {
        self.known.owner.map_or_else(|| self.define_process(&Process::default()), Ok)
    }

    pub(super) fn define_process(&mut self, process: &Process<'_>) -> Result<(NodeId, ProcessId), Error> {
        self.known.ppid = Some(process.ppid.into());
        self.known.rank = Some(process.rank.to_owned()).filter(|rank| !rank.is_empty());
        if let Some(owner) = self.known.owner {
            return Ok(owner);
        }
        let system: Vec<&str> = process.system.split_terminator('\0').collect();
        let field = |index: usize| system.get(index).copied();
        // Containers often have no machine id, or all the same.
        let hash = stable_hash(&[process.machine_id, field(1).unwrap_or_default()]);
        let (nid, pid) = *self.known.owner.insert((NodeId(hash), ProcessId(process.pid.into())));
        self.writer.insert(&rows::Node {
            id: nid,
            hash,
            machine_id: process.machine_id,
            system_name: field(0),
            hostname: field(1),
            release: field(2),
            version: field(3),
            hardware_name: field(4),
            domain_name: field(5),
        })?;
        let variables = process.environment.split_terminator('\0').filter_map(|pair| pair.split_once('='));
        let environment: Value = variables.collect();
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        let output = json!({
            "output_path": self.path.parent().unwrap_or(&self.path).to_string_lossy(),
            "output_file": name.strip_suffix("_results.db").unwrap_or(&name),
        });
        let [start, init] = [process.start_ns, process.init_ns].map(|time| Some(Timestamp(time as i64)));
        self.writer.insert(&rows::Process {
            id: pid,
            nid,
            ppid: self.known.ppid,
            pid: pid.0,
            init,
            fini: init,
            start,
            end: init,
            command: Some(process.command),
            environment: Json(&environment.to_string()),
            extdata: Json(&output.to_string()),
        })?;
        self.queue(0)?;
        self.stream(0)?;
        Ok((nid, pid))
    }

    pub(super) fn close_process(&mut self) -> Result<(), Error> {
        self.owner()?;
        let sql = format!(
            r#"UPDATE {} SET fini = MAX(fini, ?1), "end" = MAX("end", ?1)"#,
            self.name(rows::Process::TABLE)
        );
        self.update(&sql, [self.last_ns as i64])
    }

    #[inline]
    pub(super) fn thread(&mut self, thread: u32) -> Result<ThreadId, Error> {
        let id = ThreadId(thread.into());
        if self.known.threads.insert(id.0) {
            let (nid, pid) = self.owner()?;
            self.writer.insert(&rows::Thread {
                id,
                nid,
                pid,
                ppid: self.known.ppid,
                tid: id.0,
                ..Default::default()
            })?;
        }
        Ok(id)
    }

    #[inline]
    pub(super) fn queue(&mut self, queue: u32) -> Result<QueueId, Error> {
        let ((nid, pid), id) = (self.owner()?, QueueId(queue.into()));
        if self.known.queues.insert(id.0) {
            let name = numbered("Queue", &self.known.queues);
            self.writer.insert(&rows::Queue { id, nid, pid, name: Some(&name), ..Default::default() })?;
        }
        Ok(id)
    }

    #[inline]
    pub(super) fn stream(&mut self, stream: u32) -> Result<StreamId, Error> {
        let ((nid, pid), id) = (self.owner()?, StreamId(stream.into()));
        if self.known.streams.insert(id.0) {
            let name = numbered("Stream", &self.known.streams);
            self.writer.insert(&rows::Stream { id, nid, pid, name: Some(&name), ..Default::default() })?;
        }
        Ok(id)
    }

    #[inline]
    pub(super) fn agent(&mut self, node: u32) -> Result<AgentId, Error> {
        if !self.known.agents.contains(&node.into()) {
            self.define_agent(&Agent {
                node,
                logical_index: node,
                kind: AgentKind::Gpu,
                ..Agent::default()
            })?;
        }
        Ok(AgentId(node.into()))
    }

    pub(super) fn optional_agent(&mut self, node: u32) -> Result<Option<AgentId>, Error> {
        (node != NO_AGENT).then(|| self.agent(node)).transpose()
    }

    pub(super) fn define_agent(&mut self, agent: &Agent<'_>) -> Result<(), Error> {
        let ((nid, pid), id) = (self.owner()?, AgentId(agent.node.into()));
        if !self.known.agents.insert(id.0) {
            return Ok(());
        }
        let facts = agent_facts(agent);
        self.writer.insert(&rows::Agent {
            id,
            nid,
            pid,
            r#type: Some(agent.kind.name()),
            absolute_index: Some(id.0),
            logical_index: Some(agent.logical_index.into()),
            type_index: Some(agent.type_index.into()),
            uuid: Some(facts["device_id"].as_i64().unwrap_or(0)),
            name: Some(agent.name),
            model_name: Some(agent.name),
            vendor_name: Some(agent.vendor),
            product_name: Some(agent.product),
            user_name: Some(agent.product),
            extdata: Json(&facts.to_string()),
        })
    }

    pub(super) fn define_code_object(&mut self, code: &CodeObject<'_>) -> Result<(), Error> {
        let ((nid, pid), id) = (self.owner()?, CodeObjectId(code.id.into()));
        if !self.known.code_objects.insert(id.0) {
            return Ok(());
        }
        let is_file = code.uri.starts_with("file:");
        let number = |key: &str| {
            let text = code.uri.rsplit_once(key)?.1.split('&').next()?;
            text.strip_prefix("0x").map_or_else(|| text.parse().ok(), |hex| u64::from_str_radix(hex, 16).ok())
        };
        let mut extdata = json!({"code_object_id": code.id, "storage_type": if is_file { 1 } else { 2 }});
        if !is_file {
            (extdata["memory_base"], extdata["memory_size"]) =
                (number("offset=").into(), number("size=").into());
        }
        let agent_id = self.optional_agent(code.agent)?;
        self.writer.insert(&rows::CodeObject {
            id,
            nid,
            pid,
            agent_id,
            uri: Some(code.uri),
            load_base: Some(code.load_base as i64),
            load_size: Some(code.load_size as i64),
            load_delta: Some(code.load_delta as i64),
            storage_type: Some(if is_file { "FILE" } else { "MEMORY" }),
            extdata: Json(&extdata.to_string()),
        })
    }

    #[inline]
    pub(super) fn kernel(&mut self, id: u32) -> Result<KernelId, Error> {
        if !self.known.kernels.contains(&id.into()) {
            self.define_kernel(&Kernel { id, symbol: "<unknown kernel>", ..Kernel::default() })?;
        }
        Ok(KernelId(id.into()))
    }

    pub(super) fn define_kernel(&mut self, kernel: &Kernel<'_>) -> Result<(), Error> {
        let ((nid, pid), id) = (self.owner()?, KernelId(kernel.id.into()));
        if !self.known.kernels.insert(id.0) {
            return Ok(());
        }
        self.define_code_object(&CodeObject {
            id: kernel.code_object,
            agent: NO_AGENT,
            ..CodeObject::default()
        })?;
        let name = display_name(kernel.symbol);
        let extdata = json!({
            "kernel_id": kernel.id,
            "kernel_code_entry_byte_offset": kernel.entry_offset as i64,
            "kernel_address": {"handle": kernel.object.wrapping_add(kernel.entry_offset)},
            "formatted_kernel_name": name,
            "demangled_kernel_name": name,
            "truncated_kernel_name": truncated(&name),
        });
        let number = |value: u32| Some(i64::from(value));
        self.writer.insert(&rows::KernelSymbol {
            id,
            nid,
            pid,
            code_object_id: CodeObjectId(kernel.code_object.into()),
            kernel_name: Some(kernel.symbol),
            display_name: Some(&name),
            kernel_object: Some(kernel.object as i64),
            kernarg_segment_size: number(kernel.kernarg_size),
            kernarg_segment_alignment: number(kernel.kernarg_alignment),
            group_segment_size: number(kernel.group_segment_size),
            private_segment_size: number(kernel.private_segment_size),
            sgpr_count: number(kernel.sgpr_count),
            arch_vgpr_count: number(kernel.arch_vgpr_count),
            accum_vgpr_count: number(kernel.accum_vgpr_count),
            extdata: Json(&extdata.to_string()),
        })
    }
}

/// Names the latest of `known` as rocprofv3 does: by the order of first use, after the default.
fn numbered(kind: &str, known: &FxHashSet<i64>) -> String {
    known.len().checked_sub(2).map_or_else(|| format!("Default {kind}"), |number| format!("{kind} {number}"))
}

/// FNV-1a, since a machine has to get the same id from every release.
fn stable_hash(texts: &[&str]) -> i64 {
    let bytes = texts.iter().flat_map(|text| text.bytes());
    bytes.fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)).into()
}
