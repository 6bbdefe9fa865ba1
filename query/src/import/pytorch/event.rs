//! One entry of `traceEvents`, with the text of each value that is imported.

use crate::import::json::{Cursor, Stop, nanoseconds, unquote};

/// A value as the file spells it. It is empty if the event lacks it.
pub(super) type Raw<'a> = &'a [u8];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Category {
    Call,
    Kernel,
    Copy,
    Fill,
    Range,
    Operator,
    PythonFrame,
    Instant,
    /// What a call waited for.
    Synchronisation,
    /// What a call recorded.
    Record,
    Overhead,
    /// Flows, the shadows of ranges on streams, and all else that repeats or adds nothing.
    #[default]
    Ignored,
}

impl Category {
    /// The capitalised names are those of PyTorch before 1.13.
    fn of(name: &[u8]) -> Self {
        match name {
            b"cuda_runtime" | b"cuda_driver" | b"Runtime" => Self::Call,
            b"kernel" | b"Kernel" => Self::Kernel,
            b"gpu_memcpy" | b"Memcpy" => Self::Copy,
            b"gpu_memset" | b"Memset" => Self::Fill,
            b"user_annotation" => Self::Range,
            b"cpu_op" | b"Operator" => Self::Operator,
            b"python_function" => Self::PythonFrame,
            b"cpu_instant_event" => Self::Instant,
            b"cuda_sync" => Self::Synchronisation,
            b"cuda_event" => Self::Record,
            b"overhead" => Self::Overhead,
            _ => Self::Ignored,
        }
    }
}

#[derive(Default)]
pub(super) struct Event<'a> {
    pub phase: Raw<'a>,
    pub category: Category,
    /// Without its quotes.
    pub name: Raw<'a>,
    pub pid: Raw<'a>,
    pub tid: Raw<'a>,
    pub start_ns: i64,
    pub end_ns: i64,
    pub args: Args<'a>,
}

macro_rules! args {
    ($($field:ident = $keys:pat,)*) => {
        #[derive(Default)]
        pub(super) struct Args<'a> {
            $(pub $field: Raw<'a>,)*
        }

        impl<'a> Args<'a> {
            #[inline]
            fn set(&mut self, key: &[u8], value: Raw<'a>) {
                match key {
                    $($keys => self.$field = value,)*
                    _ => {}
                }
            }
        }
    };
}

args! {
    external_id = b"External id" | b"external id",
    correlation = b"correlation",
    device = b"device" | b"Device Id",
    stream = b"stream",
    grid = b"grid",
    block = b"block",
    registers = b"registers per thread",
    shared_memory = b"shared memory",
    graph = b"graph id",
    graph_node = b"graph node id",
    kind = b"kind",
    bytes = b"bytes" | b"size" | b"Bytes",
    source = b"src",
    destination = b"dst",
    event_id = b"event_id" | b"wait_on_cuda_event_id",
    awaited_stream = b"wait_on_stream",
    awaited_record = b"wait_on_cuda_event_record_corr_id",
    shapes = b"Input Dims" | b"Input dims",
    types = b"Input type",
    sequence_number = b"Sequence number",
    forward_thread = b"Fwd thread id",
    address = b"Addr",
    device_type = b"Device Type",
    total_allocated = b"Total Allocated",
    total_reserved = b"Total Reserved",
    collective = b"Collective name",
    elements_in = b"In msg nelems",
    elements_out = b"Out msg nelems",
    element_type = b"dtype",
    group_name = b"Process Group Name",
    group_size = b"Group size",
    group_members = b"Process Group Ranks",
    peer = b"Src Rank" | b"Dst Rank",
    name = b"name",
    fused_rank = b"rank",
    unfused_pid = b"pid_raw",
    unfused_correlation = b"correlation_raw",
}

impl<'a> Event<'a> {
    /// Fills a default event. It is too large to be returned cheaply.
    pub fn parse(&mut self, cursor: &mut Cursor<'a>) -> Result<(), Stop> {
        let (mut start, mut duration): (Raw<'a>, Raw<'a>) = (b"", b"");
        cursor.object(|cursor, key| {
            match key {
                b"ph" => self.phase = unquote(cursor.value()?),
                b"cat" => self.category = Category::of(unquote(cursor.value()?)),
                b"name" => self.name = unquote(cursor.name()?),
                b"pid" => self.pid = cursor.value()?,
                b"tid" => self.tid = cursor.value()?,
                b"ts" => start = cursor.value()?,
                b"dur" => duration = cursor.value()?,
                b"args" if cursor.peek()? == b'{' => self.args.parse(cursor)?,
                _ => drop(cursor.value()?),
            }
            Ok(())
        })?;
        self.category = match (self.phase, self.category) {
            (b"i" | b"I", _) if self.name == b"[memory]" => Category::Instant,
            (b"X", category) if category != Category::Instant => category,
            _ => Category::Ignored,
        };
        if self.category != Category::Ignored {
            self.start_ns =
                nanoseconds(start).ok_or(Stop::Expected("a time in `ts` of the event that ends here"))?;
            let duration_ns =
                if self.category == Category::Instant { Some(0) } else { nanoseconds(duration) };
            self.end_ns = (duration_ns.map(|duration_ns| self.start_ns.saturating_add(duration_ns)))
                .ok_or(Stop::Expected("a time in `dur` of the event that ends here"))?;
        }
        Ok(())
    }
}

impl<'a> Args<'a> {
    fn parse(&mut self, cursor: &mut Cursor<'a>) -> Result<(), Stop> {
        cursor.object(|cursor, key| {
            let is_name = matches!(key, b"name" | b"kernel");
            self.set(key, if is_name { cursor.name()? } else { cursor.value()? });
            Ok(())
        })
    }
}
