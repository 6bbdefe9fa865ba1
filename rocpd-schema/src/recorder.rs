//! Writes the records of one process, and the rows that they refer to.

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::json;

use crate::ids::*;
use crate::records::{Agent, Arg, Event, Queue, Region, Stream, Thread};
use crate::{Error, Json, Writer};

/// A [`Writer`] for one process, which stores each thread, agent, queue and stream when first used.
///
/// The caller chooses the ids, and stores the rows of the node and the process.
pub struct Recorder {
    writer: Writer,
    nid: NodeId,
    pid: ProcessId,
    threads: FxHashSet<ThreadId>,
    agents: FxHashSet<AgentId>,
    queues: FxHashSet<QueueId>,
    streams: FxHashSet<StreamId>,
}

impl Recorder {
    /// Records the process `pid` on the node `nid`.
    pub fn new(writer: Writer, nid: NodeId, pid: ProcessId) -> Self {
        let (threads, agents, queues, streams) = Default::default();
        Self { writer, nid, pid, threads, agents, queues, streams }
    }

    /// The node, for the `nid` of a record.
    pub fn nid(&self) -> NodeId {
        self.nid
    }

    /// The process, for the `pid` of a record.
    pub fn pid(&self) -> ProcessId {
        self.pid
    }

    /// The writer, for strings and for every other row.
    pub fn writer(&mut self) -> &mut Writer {
        &mut self.writer
    }

    /// The writer, to finish the file with.
    pub fn into_writer(self) -> Writer {
        self.writer
    }

    /// The thread that the operating system knows as `tid`.
    pub fn thread(&mut self, tid: i64) -> Result<ThreadId, Error> {
        self.define_thread(Thread { id: ThreadId(tid), tid, ..Thread::default() })
    }

    /// Stores `thread` for this process, unless its id is in use.
    pub fn define_thread(&mut self, thread: Thread<'_>) -> Result<ThreadId, Error> {
        if self.threads.insert(thread.id) {
            self.writer.insert(&Thread { nid: self.nid, pid: self.pid, ..thread })?;
        }
        Ok(thread.id)
    }

    /// Stores `agent` for this process, unless its id is in use.
    pub fn define_agent(&mut self, agent: Agent<'_>) -> Result<AgentId, Error> {
        if self.agents.insert(agent.id) {
            self.writer.insert(&Agent { nid: self.nid, pid: self.pid, ..agent })?;
        }
        Ok(agent.id)
    }

    /// An agent of which only the type, the driver's number and the place among its type are known.
    pub fn bare_agent(
        &mut self,
        id: AgentId,
        kind: &str,
        index: i64,
        type_index: i64,
    ) -> Result<AgentId, Error> {
        if self.agents.contains(&id) {
            return Ok(id);
        }
        self.define_agent(Agent {
            id,
            r#type: Some(kind),
            absolute_index: Some(index),
            logical_index: Some(index),
            type_index: Some(type_index),
            name: Some(&format!("{kind} {type_index}")),
            extdata: Json(&json!({"node_id": index, "logical_node_id": index}).to_string()),
            ..Agent::default()
        })
    }

    /// The queue `id`, named as rocprofv3 names it: 0 stands for none, and the others count from 0.
    pub fn queue(&mut self, id: QueueId) -> Result<QueueId, Error> {
        if self.queues.contains(&id) {
            return Ok(id);
        }
        self.define_queue(Queue { id, name: Some(&usual_name("Queue", id.0)), ..Queue::default() })
    }

    /// Stores `queue` for this process, unless its id is in use.
    pub fn define_queue(&mut self, queue: Queue<'_>) -> Result<QueueId, Error> {
        if self.queues.insert(queue.id) {
            self.writer.insert(&Queue { nid: self.nid, pid: self.pid, ..queue })?;
        }
        Ok(queue.id)
    }

    /// The stream `id`, named as rocprofv3 names it: 0 is the null stream, and the others count from 0.
    pub fn stream(&mut self, id: StreamId) -> Result<StreamId, Error> {
        if self.streams.contains(&id) {
            return Ok(id);
        }
        self.define_stream(Stream { id, name: Some(&usual_name("Stream", id.0)), ..Stream::default() })
    }

    /// Stores `stream` for this process, unless its id is in use.
    pub fn define_stream(&mut self, stream: Stream<'_>) -> Result<StreamId, Error> {
        if self.streams.insert(stream.id) {
            self.writer.insert(&Stream { nid: self.nid, pid: self.pid, ..stream })?;
        }
        Ok(stream.id)
    }

    /// Stores `event` under `category`. An id that it lacks is stored as 0, as rocprofv3 does.
    pub fn event(&mut self, category: &str, event: Event<'_>) -> Result<EventId, Error> {
        let category_id = Some(self.writer.string(category)?);
        self.writer.event(Event {
            category_id,
            stack_id: Some(event.stack_id.unwrap_or_default()),
            parent_stack_id: Some(event.parent_stack_id.unwrap_or_default()),
            correlation_id: Some(event.correlation_id.unwrap_or_default()),
            ..event
        })
    }

    /// Stores a call or a range from `start` to `end` on the thread `tid`, for an event stored before.
    pub fn region(
        &mut self,
        name: &str,
        tid: i64,
        (start, end): (Timestamp, Timestamp),
        event_id: EventId,
    ) -> Result<(), Error> {
        let (tid, name_id) = (self.thread(tid)?, self.writer.string(name)?);
        let (nid, pid, event_id) = (self.nid, self.pid, Some(event_id));
        self.writer.insert(&Region { nid, pid, tid, start, end, name_id, event_id, ..Region::default() })
    }

    /// Stores the type, name and value of each argument of a call.
    pub fn arguments<'a>(
        &mut self,
        event_id: EventId,
        arguments: impl IntoIterator<Item = (&'a str, &'a str, &'a str)>,
    ) -> Result<(), Error> {
        (0..).zip(arguments).try_for_each(|(position, (r#type, name, value))| {
            self.writer.insert(&Arg {
                event_id,
                position,
                r#type,
                name,
                value: Some(value),
                ..Arg::default()
            })
        })
    }
}

fn usual_name(kind: &str, id: i64) -> String {
    if id == 0 { format!("Default {kind}") } else { format!("{kind} {}", id.saturating_sub(1)) }
}

/// Finds what encloses each interval of a thread. It must see them by start, the outer one first.
#[derive(Debug, Default)]
pub struct Nesting {
    /// For each thread, the ids and ends of the intervals that enclose its latest one.
    open: FxHashMap<i64, Vec<(i64, i64)>>,
}

impl Nesting {
    /// Notes the interval `id` on the thread `tid`, and returns the id of the innermost one around it.
    pub fn enter(&mut self, tid: i64, id: i64, start: i64, end: i64) -> Option<i64> {
        let enclosing = self.open.entry(tid).or_default();
        while enclosing.pop_if(|&mut (_, until)| until < end || until <= start).is_some() {}
        let parent = enclosing.last().map(|&(parent, _)| parent);
        enclosing.push((id, end));
        parent
    }
}
