//! Links and columns that many views share.

use super::{Expr, Link};
use crate::records::{Agent, Event, InternedString, KernelSymbol, Process, Queue, Record, Stream, Thread};

pub(super) type Named = (&'static str, Expr);

pub(super) fn col(name: &'static str) -> Expr {
    Expr::Column(name)
}

pub(super) fn string(key: &'static str) -> Expr {
    Link::by_id(col(key), InternedString::TABLE).column("string")
}

pub(super) fn event() -> Link {
    Link::by_id(col("event_id"), Event::TABLE)
}

pub(super) fn agent(key: &'static str) -> Link {
    Link::by_id(col(key), Agent::TABLE)
}

pub(super) fn symbol() -> Link {
    Link::by_id(col("kernel_id"), KernelSymbol::TABLE)
}

pub(super) fn process() -> Link {
    Link::by_id(col("pid"), Process::TABLE)
}

/// Every known writer keys a process by its pid, so the key stands in when the row is missing.
pub(super) fn os_pid() -> Expr {
    process().column("pid").or_else(col("pid"))
}

pub(super) fn os_tid() -> Expr {
    Link::by_id(col("tid"), Thread::TABLE).column("tid")
}

pub(super) fn queue_name() -> Expr {
    Link::by_id(col("queue_id"), Queue::TABLE).column("name")
}

pub(super) fn stream_name() -> Expr {
    Link::by_id(col("stream_id"), Stream::TABLE).column("name")
}

pub(super) fn category() -> Expr {
    event().get(string("category_id"))
}

pub(super) fn duration() -> Expr {
    col("end").minus(col("start"))
}

pub(super) fn owner() -> [Named; 3] {
    [("nid", col("nid")), ("pid", os_pid()), ("tid", os_tid())]
}

pub(super) fn times() -> [Named; 3] {
    [("start", col("start")), ("end", col("end")), ("duration", duration())]
}

pub(super) fn correlation() -> [Named; 3] {
    [
        ("stack_id", event().column("stack_id")),
        ("parent_stack_id", event().column("parent_stack_id")),
        ("corr_id", event().column("correlation_id")),
    ]
}

/// The agent's absolute, logical and type index and its type, under these four names.
pub(super) fn agent_indexes_as(key: &'static str, names: [&'static str; 4]) -> impl Iterator<Item = Named> {
    names
        .into_iter()
        .zip(["absolute_index", "logical_index", "type_index", "type"].map(|name| agent(key).column(name)))
}

pub(super) fn agent_indexes() -> impl Iterator<Item = Named> {
    agent_indexes_as("agent_id", ["agent_abs_index", "agent_log_index", "agent_type_index", "agent_type"])
}
