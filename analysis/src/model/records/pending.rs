//! Loads the work and calls that had not ended when our capture last looked.

use std::sync::Arc;

use rocpd_query::{Columns, Trace};
use rustc_hash::FxHashMap;

use super::{Records, optional, or_zero, read};
use crate::Result;

/// A packet, a copy or a call.
pub struct Pending {
    pub kind: Arc<str>,
    pub name: Arc<str>,
    pub tid: Option<i64>,
    pub queue_id: Option<i64>,
    pub stream_id: Option<i64>,
    pub correlation: Option<i64>,
    pub since: i64,
    pub observed: i64,
    /// The places in [`Records::pending`] of what has to end first.
    pub waits_for: Vec<usize>,
}

impl Pending {
    pub fn is_call(&self) -> bool {
        &*self.kind == "call"
    }

    pub fn is_kernel(&self) -> bool {
        &*self.kind == "kernel"
    }

    pub fn is_barrier(&self) -> bool {
        &*self.kind == "barrier"
    }

    /// How long it was seen to be pending.
    pub fn duration(&self) -> i64 {
        self.observed.saturating_sub(self.since).max(0)
    }
}

impl Records {
    /// The oldest comes first.
    pub(super) fn load_pending(&mut self, recording: &Trace) -> Result<()> {
        let mut rows = Vec::new();
        let numbers = ["id", "tid", "queue_id", "stream_id", "stack_id", "since", "observed"];
        let texts = ["kind", "name", "waits_for"];
        read(recording, "ext_pending", &[&numbers[..], &texts].concat(), |batch| {
            let [ids, tids, queues, streams, stacks, since, observed] =
                numbers.map(|name| batch.integers(name));
            let (ids, tids, queues, streams, stacks) = (ids?, tids?, queues?, streams?, stacks?);
            let (since, observed) = (since?, observed?);
            let (kinds, names, waits) =
                (batch.texts("kind")?, batch.texts("name")?, batch.texts("waits_for")?);
            for row in 0..batch.num_rows() {
                let awaited: Vec<i64> =
                    waits.get(row).and_then(|list| serde_json::from_str(list).ok()).unwrap_or_default();
                let pending = Pending {
                    kind: kinds.get(row).unwrap_or_default().into(),
                    name: names.get(row).unwrap_or_default().into(),
                    tid: optional(tids, row),
                    queue_id: optional(queues, row),
                    stream_id: optional(streams, row),
                    correlation: optional(stacks, row),
                    since: or_zero(since, row),
                    observed: or_zero(observed, row),
                    waits_for: Vec::new(),
                };
                rows.push((or_zero(ids, row), awaited, pending));
            }
            Ok(())
        })?;
        rows.sort_by_key(|(id, _, pending)| (pending.since, *id));
        let places: FxHashMap<i64, usize> = rows.iter().map(|row| row.0).zip(0..).collect();
        // What has no row has ended.
        let link = |(_, awaited, pending): (i64, Vec<i64>, Pending)| Pending {
            waits_for: awaited.iter().filter_map(|id| places.get(id).copied()).collect(),
            ..pending
        };
        self.pending = rows.into_iter().map(link).collect();
        Ok(())
    }
}
