//! The threads, agents, queues and streams of one process. Each gets its row when first used.

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::json;

use super::NODE;
use crate::ids::{AgentId, ProcessId, QueueId, StreamId, ThreadId};
use crate::records::{Agent, Queue, Stream, Thread};
use crate::{Error, Json, Writer};

/// The CPU, which is one end of uploads and downloads.
pub(super) const HOST: AgentId = AgentId(0);

pub(super) struct Lanes {
    pid: ProcessId,
    threads: FxHashSet<i64>,
    gpus: FxHashMap<i64, AgentId>,
    queues: FxHashMap<(i64, i64), QueueId>,
    streams: FxHashMap<i64, StreamId>,
}

impl Lanes {
    pub fn new(writer: &mut Writer, pid: ProcessId, host_index: i64) -> Result<Self, Error> {
        let (nid, extdata) = (NODE, Json::default());
        writer.insert(&Queue { id: QueueId(0), nid, pid, name: Some("Default Queue"), extdata })?;
        writer.insert(&Stream { id: StreamId(0), nid, pid, name: Some("Default Stream"), extdata })?;
        let streams = FxHashMap::from_iter([(0, StreamId(0))]);
        let lanes = Self {
            pid,
            threads: Default::default(),
            gpus: Default::default(),
            queues: Default::default(),
            streams,
        };
        lanes.store_agent(writer, HOST, "CPU", host_index, 0)?;
        Ok(lanes)
    }

    pub fn thread(&mut self, writer: &mut Writer, tid: i64) -> Result<ThreadId, Error> {
        let id = ThreadId(tid);
        if self.threads.insert(tid) {
            writer.insert(&Thread { id, nid: NODE, pid: self.pid, tid, ..Thread::default() })?;
        }
        Ok(id)
    }

    /// The file has one number for a GPU, which serves as all three of its indexes.
    pub fn gpu(&mut self, writer: &mut Writer, number: i64) -> Result<AgentId, Error> {
        if let Some(&id) = self.gpus.get(&number) {
            return Ok(id);
        }
        let id = AgentId(self.gpus.len() as i64 + 1);
        self.gpus.insert(number, id);
        self.store_agent(writer, id, "GPU", number, number)?;
        Ok(id)
    }

    /// The file numbers the queues of each GPU from 0, which in rocpd stands for no queue.
    pub fn queue(&mut self, writer: &mut Writer, gpu: i64, number: i64) -> Result<QueueId, Error> {
        if let Some(&id) = self.queues.get(&(gpu, number)) {
            return Ok(id);
        }
        let id = QueueId(self.queues.len() as i64 + 1);
        self.queues.insert((gpu, number), id);
        let (name, origin) =
            (format!("Queue {}", id.0 - 1), json!({"gpuId": gpu, "queueId": number}).to_string());
        writer.insert(&Queue { id, nid: NODE, pid: self.pid, name: Some(&name), extdata: Json(&origin) })?;
        Ok(id)
    }

    pub fn stream(&mut self, writer: &mut Writer, handle: i64) -> Result<StreamId, Error> {
        if let Some(&id) = self.streams.get(&handle) {
            return Ok(id);
        }
        let id = StreamId(self.streams.len() as i64);
        self.streams.insert(handle, id);
        let (name, origin) =
            (format!("Stream {}", id.0 - 1), json!({"handle": format!("{handle:#x}")}).to_string());
        writer.insert(&Stream { id, nid: NODE, pid: self.pid, name: Some(&name), extdata: Json(&origin) })?;
        Ok(id)
    }

    fn store_agent(
        &self,
        writer: &mut Writer,
        id: AgentId,
        kind: &str,
        index: i64,
        type_index: i64,
    ) -> Result<(), Error> {
        let properties = json!({"node_id": index, "logical_node_id": index}).to_string();
        writer.insert(&Agent {
            id,
            nid: NODE,
            pid: self.pid,
            r#type: Some(kind),
            absolute_index: Some(index),
            logical_index: Some(index),
            type_index: Some(type_index),
            name: Some(&format!("{kind} {type_index}")),
            extdata: Json(&properties),
            ..Agent::default()
        })
    }
}
