//! Gives ids to the GPUs, queues and streams of one process, in the order of their first use.

use rustc_hash::FxHashMap;
use serde_json::json;

use crate::ids::{AgentId, QueueId, StreamId};
use crate::records::{Queue, Stream};
use crate::{Error, Json, Recorder};

/// The CPU, which is one end of uploads and downloads.
pub(super) const HOST: AgentId = AgentId(0);

pub(super) struct Lanes {
    gpus: FxHashMap<i64, AgentId>,
    queues: FxHashMap<(i64, i64), QueueId>,
    streams: FxHashMap<i64, StreamId>,
}

impl Lanes {
    pub fn new(recorder: &mut Recorder, host_index: i64) -> Result<Self, Error> {
        recorder.queue(QueueId(0))?;
        recorder.bare_agent(HOST, "CPU", host_index, 0)?;
        let streams = FxHashMap::from_iter([(0, recorder.stream(StreamId(0))?)]);
        Ok(Self { gpus: FxHashMap::default(), queues: FxHashMap::default(), streams })
    }

    /// The file has one number for a GPU, which serves as all three of its indexes.
    pub fn gpu(&mut self, recorder: &mut Recorder, number: i64) -> Result<AgentId, Error> {
        let next = AgentId(self.gpus.len() as i64 + 1);
        recorder.bare_agent(*self.gpus.entry(number).or_insert(next), "GPU", number, number)
    }

    /// The file numbers the queues of each GPU from 0, which in rocpd stands for no queue.
    pub fn queue(&mut self, recorder: &mut Recorder, gpu: i64, number: i64) -> Result<QueueId, Error> {
        if let Some(&id) = self.queues.get(&(gpu, number)) {
            return Ok(id);
        }
        let id = QueueId(self.queues.len() as i64 + 1);
        self.queues.insert((gpu, number), id);
        let (name, origin) =
            (format!("Queue {}", id.0 - 1), json!({"gpuId": gpu, "queueId": number}).to_string());
        recorder.define_queue(Queue { id, name: Some(&name), extdata: Json(&origin), ..Queue::default() })
    }

    pub fn stream(&mut self, recorder: &mut Recorder, handle: i64) -> Result<StreamId, Error> {
        if let Some(&id) = self.streams.get(&handle) {
            return Ok(id);
        }
        let id = StreamId(self.streams.len() as i64);
        self.streams.insert(handle, id);
        let (name, origin) =
            (format!("Stream {}", id.0 - 1), json!({"handle": format!("{handle:#x}")}).to_string());
        recorder.define_stream(Stream { id, name: Some(&name), extdata: Json(&origin), ..Stream::default() })
    }
}
