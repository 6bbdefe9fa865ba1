//! The records of a small spool.

use rocpd_spool::records::*;

fn encode(records: &[Record<'_>]) -> Vec<u8> {
    let mut bytes = Vec::new();
    records.iter().for_each(|record| record.encode(&mut bytes));
    bytes
}

/// A process, an agent, a function and a kernel, for [`activity`] to refer to.
pub fn definitions() -> Vec<u8> {
    let parameter =
        |name, format, output| Parameter { function: 1, name, c_type: "int", format, output }.into();
    encode(&[
        Process { pid: 7, environment: "RANK=1\0", system: "Linux\0host\0", ..Default::default() }.into(),
        Agent {
            node: 1,
            properties: "capability 8192\ncu_count 8\ngrid_max_dim.x 1\n",
            ..Default::default()
        }
        .into(),
        Function { id: 1, name: "call", result: Format::I32, ..Default::default() }.into(),
        parameter("size", Format::Dimensions, Format::Nothing),
        parameter("name", Format::Text, Format::Nothing),
        parameter("result", Format::Address, Format::F32),
        CodeObject { id: 1, uri: "memory://7#offset=0x10&size=4", ..Default::default() }.into(),
        Kernel { id: 1, code_object: 1, symbol: "_Z5scaleIfEvPT_.kd", ..Default::default() }.into(),
    ])
}

/// One of each kind of activity.
pub fn activity(id: u64) -> Vec<u8> {
    let (span, origin) = (Span { start: id, end: id + 1 }, Origin { thread: 7, stack_id: id, stream: 1 });
    encode(&[
        Marker { kind: MarkerKind::ThreadRange, stack_id: id, message: "step", ..Default::default() }.into(),
        Call { function: 1, span, values: &[1; 48], text: "text\0", ..Default::default() }.into(),
        Dispatch { id, origin, kernel: 1, span, ..Default::default() }.into(),
        Dependency { barrier: id, kind: ProducerKind::Dispatch, producer: id - 1 }.into(),
        Barrier { id, origin, span, ..Default::default() }.into(),
        HipEvent { origin, span, ..Default::default() }.into(),
        Transfer { id, origin, span, ..Default::default() }.into(),
        Allocation { origin, span, ..Default::default() }.into(),
        GraphLaunch { origin, span, ..Default::default() }.into(),
        Stall { reason: "why", span, ..Default::default() }.into(),
        RangeEnd { stack_id: id, time_ns: id }.into(),
    ])
}
