//! Draws which queue waits for which, in Graphviz's language.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use anyhow::Result;
use arrow_array::{Array, RecordBatch};
use rocpd_convert::screen;
use rocpd_query::{Columns, ShortNames};

use super::output::time;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Node {
    Queue(i64),
    CopyEngine,
    Host,
}

impl Node {
    fn name(self) -> String {
        match self {
            Self::Queue(id) => format!("queue {id}"),
            Self::CopyEngine => "copy engine".to_owned(),
            Self::Host => "host".to_owned(),
        }
    }
}

#[derive(Default)]
struct Arrow {
    count: i64,
    stall_ns: i64,
    is_observed: bool,
    is_critical: bool,
    costliest: String,
}

/// `totals` are those of the dependencies, the costliest first.
pub fn dot(totals: &RecordBatch, names: &ShortNames) -> Result<String> {
    let (kinds, evidence) = (totals.texts("kind")?, totals.texts("evidence")?);
    let (producers, waiters) = (totals.texts("producer_name")?, totals.texts("waiter_name")?);
    let (sources, targets) = (totals.integers("source_queue_id")?, totals.integers("queue_id")?);
    let (counts, stalls, critical) =
        (totals.integers("count")?, totals.integers("stall_ns")?, totals.integers("critical_ns")?);
    let mut arrows = BTreeMap::<_, Arrow>::new();
    for row in 0..totals.num_rows() {
        let Some(producer) = producers.get(row) else { continue };
        let source = if sources.is_valid(row) { Node::Queue(sources.value(row)) } else { Node::CopyEngine };
        let target = match (kinds.get(row), targets.is_valid(row)) {
            (Some("host_sync"), _) => Node::Host,
            (_, true) => Node::Queue(targets.value(row)),
            _ => Node::CopyEngine,
        };
        let arrow = arrows.entry((source, target)).or_insert_with(|| {
            let producer = names.get(producer);
            let costliest = format!("{producer} → {}", names.get(waiters.get(row).unwrap_or("nothing")));
            Arrow { costliest, ..Arrow::default() }
        });
        arrow.count += counts.value(row);
        arrow.stall_ns = arrow.stall_ns.saturating_add(stalls.value(row));
        arrow.is_observed |= evidence.get(row) == Some("observed");
        arrow.is_critical |= critical.value(row) > 0;
    }

    let mut dot = String::from("digraph queues {\n  rankdir=LR;\n  node [shape=box, style=rounded];\n");
    for node in arrows.keys().flat_map(|&(source, target)| [source, target]).collect::<BTreeSet<_>>() {
        writeln!(dot, "  \"{}\"{};", node.name(), if node == Node::Host { " [shape=ellipse]" } else { "" })?;
    }
    for ((source, target), arrow) in arrows {
        let (waits, stall) = (screen::counted(arrow.count as u64, "wait"), time(arrow.stall_ns));
        writeln!(
            dot,
            "  \"{}\" -> \"{}\" [label=\"{waits}, stalled {stall}\\n{}\", style={}, color={}];",
            source.name(),
            target.name(),
            arrow.costliest.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;"),
            if arrow.is_observed { "solid" } else { "dashed" },
            if arrow.is_critical { "red" } else { "black" },
        )?;
    }
    Ok(dot + "}\n")
}
