//! Deals the rows of a job's tables out to its recordings.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use rocpd_query::{Batches, Columns, DerivedTable, Trace};
use rustc_hash::FxHashMap;

use super::{Offered, REGISTRY, Table};
use crate::analysis::only_guid;
use crate::{Job, Result};

/// The tables whose rows depend on the other ranks.
const OF_ALL_RANKS: [&str; 4] = ["ranks", "rank_steps", "collectives", "job_path"];

/// The rows that one recording has in a table of the whole job.
struct Share {
    table: &'static Table,
    batches: Vec<RecordBatch>,
}

impl Job {
    /// Each recording as a trace of its own, with the [`TABLES`](super::TABLES). In those that join the ranks,
    /// it has its rows of the whole job's, if they are among `wanted`.
    pub fn split_with_tables(&self, wanted: &[&str]) -> Result<impl Iterator<Item = Trace> + Send + use<>> {
        let mut shares = FxHashMap::<(String, &str), Vec<RecordBatch>>::default();
        let is_shared = |table: &&Table| OF_ALL_RANKS.contains(&table.name) && wanted.contains(&table.name);
        let shared: Vec<&'static Table> = REGISTRY.iter().filter(is_shared).collect();
        for &table in &shared {
            for batch in (Offered { job: self.clone(), table }).batches()? {
                let batch = batch?;
                let (guids, mut first) = (batch.texts("guid")?, 0);
                for end in (1..=batch.num_rows())
                    .filter(|&end| end == batch.num_rows() || guids.key(end) != guids.key(end - 1))
                {
                    let guid = guids.get(first).unwrap_or_default().to_owned();
                    shares.entry((guid, table.name)).or_default().push(batch.slice(first, end - first));
                    first = end;
                }
            }
        }
        let recordings = self.recordings().map(|recording| Ok((only_guid(recording)?, recording.clone())));
        Ok(recordings.collect::<Result<Vec<_>>>()?.into_iter().map(move |(guid, recording)| {
            let job = Job::of(&recording);
            let offer = |table: &'static Table| -> Arc<dyn DerivedTable> {
                match shared.iter().any(|it| it.name == table.name) {
                    true => Arc::new(Share {
                        table,
                        batches: shares.remove(&(guid.clone(), table.name)).unwrap_or_default(),
                    }),
                    false => Arc::new(Offered { job: job.clone(), table }),
                }
            };
            recording.with_tables(REGISTRY.iter().map(offer))
        }))
    }
}

impl DerivedTable for Share {
    fn name(&self) -> &str {
        self.table.name
    }

    fn description(&self) -> &str {
        self.table.description
    }

    fn schema(&self) -> rocpd_query::Result<SchemaRef> {
        Ok((self.table.schema)())
    }

    fn batches(&self) -> rocpd_query::Result<Batches> {
        Ok(Box::new(self.batches.clone().into_iter().map(Ok)))
    }
}
