//! Turns each record into its rows, filled as rocprofv3 fills them.

use rocpd_schema::ids::*;
use rocpd_schema::records as rows;
use rocpd_schema::{Error, Json};
use rocpd_spool::records::*;

use super::store::{Store, Tally};

impl Store {
    pub(super) fn add(&mut self, record: &Entry<'_>) -> Result<(), Error> {
        match record {
            Entry::Process(process) => self.define_process(process).map(drop),
            Entry::Agent(agent) => self.define_agent(agent),
            &Entry::Function(Function { id, api, name, result }) => {
                self.define_function(&Callable { id, category: api.name(), name, result })
            }
            Entry::Callable(function) => self.define_function(function),
            Entry::Parameter(parameter) => {
                self.functions.add_parameter(parameter);
                Ok(())
            }
            Entry::CodeObject(code) => self.define_code_object(code),
            Entry::Kernel(kernel) => self.define_kernel(kernel),
            Entry::Notice(notice) => self.notice(notice.text),
            Entry::Call(call) => self.add_call(call),
            Entry::Marker(marker) => self.add_marker(marker),
            Entry::RangeEnd(end) => self.end_range(end),
            Entry::Dispatch(dispatch) => self.add_dispatch(dispatch),
            Entry::Barrier(barrier) => self.add_barrier(barrier),
            Entry::Dependency(dependency) => self.add_dependency(dependency),
            Entry::HipEvent(event) => self.add_hip_event(event),
            Entry::Transfer(copy) => self.add_copy(copy),
            Entry::Allocation(allocation) => self.add_allocation(allocation),
            Entry::GraphLaunch(launch) => self.add_graph_launch(launch),
            Entry::Stall(stall) => self.add_stall(stall),
            Entry::GraphEdge(edge) => self.add_graph_edge(edge),
            Entry::Collective(collective) => self.add_collective(collective),
            Entry::Pending(pending) => self.add_pending(pending),
            Entry::PendingUpdate(update) => self.update_pending(update),
            Entry::Module(module) => {
                self.call_stacks.define_module(module);
                Ok(())
            }
            Entry::NativeFrame(frame) => self.define_native_frame(frame),
            Entry::PythonFrame(frame) => self.define_python_frame(frame),
            Entry::CallStack(stack) => self.add_call_stack(stack),
            // The agent and the collector are built together, so this has no kind that is not above.
            _ => Ok(()),
        }
    }

    #[inline]
    pub(super) fn times(&mut self, span: Span) -> (Timestamp, Timestamp) {
        self.last_ns = self.last_ns.max(span.end);
        (Timestamp(span.start as i64), Timestamp(span.end as i64))
    }

    #[inline]
    pub(super) fn event(
        &mut self,
        category: StringId,
        stack_id: u64,
        parent: u64,
        extdata: Json<'_>,
    ) -> Result<Option<EventId>, Error> {
        let event = rows::Event {
            category_id: Some(category),
            stack_id: Some(StackId(stack_id as i64)),
            parent_stack_id: Some(StackId(parent as i64)),
            correlation_id: Some(0),
            extdata,
            ..Default::default()
        };
        self.writer.event(event).map(Some)
    }

    /// The event of GPU work, which repeats its stack id as its parent's.
    #[inline]
    fn gpu_event(&mut self, category: &str, origin: Origin) -> Result<Option<EventId>, Error> {
        let category = self.writer.string(category)?;
        self.event(category, origin.stack_id, origin.stack_id, Json::default())
    }

    fn add_dispatch(&mut self, dispatch: &Dispatch<'_>) -> Result<(), Error> {
        let ((nid, pid), (start, end)) = (self.owner()?, self.times(dispatch.span));
        let [workgroup_size_x, workgroup_size_y, workgroup_size_z] = dispatch.workgroup.map(i64::from);
        let [grid_size_x, grid_size_y, grid_size_z] = dispatch.grid.map(i64::from);
        let row = rows::KernelDispatch {
            id: Some(dispatch.id as i64),
            nid,
            pid,
            tid: Some(self.thread(dispatch.origin.thread)?),
            agent_id: self.agent(dispatch.agent)?,
            kernel_id: self.kernel(dispatch.kernel)?,
            dispatch_id: dispatch.id as i64,
            queue_id: self.queue(dispatch.queue)?,
            stream_id: self.stream(dispatch.origin.stream)?,
            start,
            end,
            private_segment_size: Some(dispatch.private_segment_size.into()),
            group_segment_size: Some(dispatch.group_segment_size.into()),
            workgroup_size_x,
            workgroup_size_y,
            workgroup_size_z,
            grid_size_x,
            grid_size_y,
            grid_size_z,
            graph_exec_id: dispatch.graph.exec.into(),
            graph_node_id: dispatch.graph.node.into(),
            region_name_id: Some(self.writer.string(dispatch.label)?),
            event_id: self.gpu_event("KERNEL_DISPATCH", dispatch.origin)?,
            extdata: Json::default(),
        };
        self.tallies[Tally::Kernel as usize] += 1;
        self.writer.insert(&row)
    }

    fn add_barrier(&mut self, barrier: &Barrier) -> Result<(), Error> {
        let ((nid, pid), (start, end)) = (self.owner()?, self.times(barrier.span));
        let row = rows::Barrier {
            id: barrier.id as i64,
            nid,
            pid,
            tid: Some(self.thread(barrier.origin.thread)?),
            agent_id: self.agent(barrier.agent)?,
            queue_id: self.queue(barrier.queue)?,
            stream_id: Some(self.stream(barrier.origin.stream)?),
            packet_index: barrier.packet_index as i64,
            previous_dispatch_id: Some(barrier.previous_dispatch as i64).filter(|&id| id != 0),
            stack_id: Some(StackId(barrier.origin.stack_id as i64)),
            graph_exec_id: barrier.graph_exec.into(),
            role: barrier.role.name(),
            enqueue: Timestamp(barrier.enqueue_ns as i64),
            start,
            end,
        };
        self.tallies[Tally::Barrier as usize] += 1;
        self.writer.insert(&row)
    }

    fn add_dependency(&mut self, dependency: &Dependency) -> Result<(), Error> {
        self.writer.insert(&rows::BarrierDependency {
            id: None,
            barrier_id: dependency.barrier as i64,
            producer_kind: dependency.kind.name(),
            producer_id: Some(dependency.producer as i64)
                .filter(|_| dependency.kind != ProducerKind::Unknown),
        })
    }

    fn add_hip_event(&mut self, event: &HipEvent) -> Result<(), Error> {
        let ((nid, pid), (start, end)) = (self.owner()?, self.times(event.span));
        let row = rows::HipEvent {
            id: None,
            nid,
            pid,
            tid: Some(self.thread(event.origin.thread)?),
            start,
            end,
            name_id: self.writer.string(if event.role == Role::Wait {
                "HIP_EVENT_WAIT"
            } else {
                "HIP_EVENT_RECORD"
            })?,
            agent_id: self.optional_agent(event.agent)?,
            source_queue_id: Some(self.queue(event.source_queue)?),
            queue_id: Some(self.queue(event.queue)?),
            stream_id: Some(self.stream(event.origin.stream)?),
            hip_event_handle: event.handle as i64,
            event_id: self.gpu_event("HIP_EVENT", event.origin)?,
            extdata: Json::default(),
        };
        self.tallies[Tally::Event as usize] += 1;
        self.writer.insert(&row)
    }

    fn add_copy(&mut self, copy: &Transfer<'_>) -> Result<(), Error> {
        let ((nid, pid), (start, end)) = (self.owner()?, self.times(copy.span));
        let row = rows::MemoryCopy {
            id: Some(copy.id as i64),
            nid,
            pid,
            tid: Some(self.thread(copy.origin.thread)?),
            start,
            end,
            name_id: self.writer.string(copy.direction())?,
            dst_agent_id: self.optional_agent(copy.destination.agent)?,
            dst_address: Some(copy.destination.address as i64),
            src_agent_id: self.optional_agent(copy.source.agent)?,
            src_address: Some(copy.source.address as i64),
            size: copy.bytes as i64,
            queue_id: None,
            stream_id: Some(self.stream(copy.origin.stream)?),
            graph_exec_id: copy.graph.exec.into(),
            graph_node_id: copy.graph.node.into(),
            region_name_id: Some(self.writer.string(copy.label)?),
            event_id: self.gpu_event("MEMORY_COPY", copy.origin)?,
            extdata: Json::default(),
        };
        self.tallies[Tally::Copy as usize] += 1;
        self.writer.insert(&row)
    }

    fn add_allocation(&mut self, allocation: &Allocation) -> Result<(), Error> {
        let ((nid, pid), (start, end)) = (self.owner()?, self.times(allocation.span));
        let is_scratch = allocation.level == MemoryLevel::Scratch;
        let category = self.writer.string(if is_scratch { "SCRATCH_MEMORY" } else { "MEMORY_ALLOCATION" })?;
        let flags = format!(r#"{{"flags":"{}"}}"#, allocation.flags);
        let row = rows::MemoryAllocation {
            id: None,
            nid,
            pid,
            tid: Some(self.thread(allocation.origin.thread)?),
            agent_id: self.optional_agent(allocation.agent)?,
            r#type: Some(allocation.operation.name()),
            level: Some(allocation.level.name()),
            start,
            end,
            address: Some(allocation.address as i64),
            size: allocation.bytes as i64,
            queue_id: Some(self.queue(allocation.queue)?),
            stream_id: Some(self.stream(allocation.origin.stream)?),
            event_id: self.event(
                category,
                allocation.origin.stack_id,
                allocation.parent_stack_id,
                Json::default(),
            )?,
            extdata: if is_scratch { Json(&flags) } else { Json::default() },
        };
        self.tallies[Tally::Allocation as usize] += 1;
        self.writer.insert(&row)
    }

    fn add_graph_launch(&mut self, launch: &GraphLaunch) -> Result<(), Error> {
        let ((nid, pid), (start, end)) = (self.owner()?, self.times(launch.span));
        let row = rows::GraphLaunch {
            id: None,
            nid,
            pid,
            tid: Some(self.thread(launch.origin.thread)?),
            agent_id: self.optional_agent(launch.agent)?,
            queue_id: Some(self.queue(launch.queue)?),
            start,
            end,
            graph_exec_id: launch.exec.into(),
            kernel_dispatch_count: launch.dispatches.into(),
            event_id: self.gpu_event("HIP_GRAPH", launch.origin)?,
            extdata: Json::default(),
        };
        self.writer.insert(&row)
    }

    fn add_graph_edge(&mut self, edge: &GraphEdge) -> Result<(), Error> {
        let [graph_exec_id, from_node_id, to_node_id] = [edge.exec, edge.from, edge.to].map(i64::from);
        self.writer.insert(&rows::GraphEdge { id: None, graph_exec_id, from_node_id, to_node_id })
    }

    fn add_collective(&mut self, collective: &Collective<'_>) -> Result<(), Error> {
        let present = |value: u32| (value != ABSENT).then_some(i64::from(value));
        let element_type = Some(collective.element_type).filter(|name| !name.is_empty());
        let communicator = (collective.communicator != 0).then(|| collective.communicator.to_string());
        self.writer.insert(&rows::Collective {
            id: None,
            stack_id: (collective.stack_id != 0).then_some(StackId(collective.stack_id as i64)),
            operation: collective.operation,
            element_count: Some(collective.element_count as i64),
            element_type,
            bytes: element_type.map(|_| collective.bytes as i64),
            root: present(collective.root),
            peer: present(collective.peer),
            communicator: communicator.as_deref(),
            group_rank: present(collective.rank),
            group_size: present(collective.size),
            members: None,
        })
    }

    fn add_stall(&mut self, stall: &Stall<'_>) -> Result<(), Error> {
        let ((nid, pid), (start, end)) = (self.owner()?, self.times(stall.span));
        let tid = Some(self.thread(stall.thread)?);
        let queue_id = (stall.queue != 0).then(|| self.queue(stall.queue)).transpose()?;
        self.writer.insert(&rows::Stall {
            id: None,
            nid,
            pid,
            tid,
            queue_id,
            reason: stall.reason,
            start,
            end,
        })
    }
}
