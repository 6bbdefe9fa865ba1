//! The arrows from each producer to the work that its event released.

use rocpd_query::{Columns, Result, Texts, Trace};

use super::arrows::{Arrows, Work};
use crate::timeline::{Numbers, Roster};

pub fn arrows(trace: &Trace, roster: &Roster) -> Result<Arrows> {
    let work = |kinds: &Texts, ids: &Numbers, row| match kinds.get(row)? {
        "kernel" => Some((Work::Kernel, ids.get(row)?)),
        "copy" => Some((Work::Copy, ids.get(row)?)),
        _ => None,
    };
    let edges_of = |batch| {
        let recording = roster.recording(&batch)?;
        let (producer_kinds, producers) =
            (batch.texts("producer_kind")?, Numbers::of(&batch, "producer_id")?);
        let (consumer_kinds, consumers) =
            (batch.texts("consumer_kind")?, Numbers::of(&batch, "consumer_id")?);
        let edge = |row| {
            Some((
                recording,
                work(&producer_kinds, &producers, row)?,
                work(&consumer_kinds, &consumers, row)?,
            ))
        };
        Ok((0..batch.num_rows()).filter_map(edge).collect::<Vec<_>>())
    };
    let mut edges = Vec::new();
    let columns = ["guid", "producer_kind", "producer_id", "consumer_kind", "consumer_id"];
    trace.scan("dependencies").columns(&columns).run(edges_of, |more| {
        edges.extend(more);
        Ok::<_, rocpd_query::Error>(())
    })?;
    // Two waits can join the same pair.
    edges.sort_unstable();
    edges.dedup();
    let mut arrows = Arrows::default();
    for (recording, producer, consumer) in edges {
        arrows.add_dependency(recording, producer, consumer);
    }
    Ok(arrows)
}
