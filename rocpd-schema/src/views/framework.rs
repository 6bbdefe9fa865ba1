//! Views of what a framework's profiler records: operators, Python frames and its allocator.

use super::common::*;
use super::{Source, View};
use crate::records::{AllocatorEvent, FrameworkOperator, PythonFrame, Record};

pub(super) fn views() -> Vec<View> {
    vec![
        View::rows("operators", "a PyTorch operator, with its input shapes and its parent", [operators()]),
        View::rows("python_frames", "a call of a Python function, with its parent", [python_frames()]),
        View::rows(
            "allocator_events",
            "a block that PyTorch's allocator handed out or took back",
            [allocator_events()],
        ),
    ]
}

fn operators() -> Source {
    Source::of(FrameworkOperator::TABLE)
        .plain(&["id", "guid", "parent_id"])
        .column("name", string("name_id"))
        .columns(owner())
        .columns(times())
        .plain(&["input_shapes", "input_types", "sequence_number", "forward_thread", "external_id"])
}

fn python_frames() -> Source {
    Source::of(PythonFrame::TABLE)
        .plain(&["id", "guid", "parent_id"])
        .columns([("function", string("name_id")), ("file", string("file_name_id"))])
        .plain(&["line"])
        .columns(owner())
        .columns(times())
}

fn allocator_events() -> Source {
    Source::of(AllocatorEvent::TABLE).plain(&["id", "guid"]).columns(owner()).plain(&[
        "timestamp",
        "device_type",
        "device",
        "address",
        "bytes",
        "total_allocated",
        "total_reserved",
    ])
}
