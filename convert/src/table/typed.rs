//! A table in a format that fixes each column's type before the first row.

use arrow_array::RecordBatch;
use rocpd_query::CommonSchema;

use super::{Output, Sink, Written};
use crate::Result;
use crate::columnar::{Container, Spool};

/// SQL settles a column's type only with its last row, so the batches wait on disk until then.
pub struct Typed {
    container: Container,
    common: CommonSchema,
    spool: Spool,
}

impl Typed {
    pub fn new(container: Container) -> Self {
        Self { container, common: CommonSchema::default(), spool: Spool::default() }
    }
}

impl Sink for Typed {
    fn write(&mut self, batch: &RecordBatch, _: Option<u64>, _: Output<'_>) -> Result<()> {
        self.common.include(batch);
        self.spool.push(batch)
    }

    fn finish(&mut self, _: &mut Written, out: Output<'_>) -> Result<()> {
        self.container.write_spool(std::mem::take(&mut self.spool), &self.common, out)
    }
}
