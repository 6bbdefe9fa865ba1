//! Polars data frames from rocpd tables.
//!
//! [`ToPolars`] works on a scan of any view or analysis table, and on the batches that SQL returns.
//! It has a crate of its own so that only programs that want polars have to compile it.
//!
//! ```no_run
//! use rocpd_frames::ToPolars;
//! use rocpd_query::{Session, Trace};
//!
//! let trace = Trace::open(["results.db"])?;
//! let kernels = trace.scan("kernels").columns(&["name", "duration"]).to_polars()?;
//! let longest = kernels.column("duration")?.i64()?.iter().max();
//!
//! let top = Session::new(&trace)?.table("SELECT * FROM top_kernels", Default::default())?.to_polars()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod column;

use arrow_array::RecordBatch;
pub use polars;
use polars::prelude::{DataFrame, PolarsError};
use rocpd_query::{Cells, Scan};

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why no frame could be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The table could not be read.
    #[error(transparent)]
    Query(#[from] rocpd_query::Error),
    /// Polars refused the columns, as it does when two have the same name.
    #[error("cannot make a data frame: {0}")]
    Polars(#[from] PolarsError),
    /// The batches are not parts of one table.
    #[error("cannot make one data frame of batches whose columns have different names")]
    DifferentColumns,
}

/// A table that can become a polars [`DataFrame`].
///
/// Columns become `Int64`, `Float64` or `String`. SQL can put several types in one column: integers
/// and reals together become `Float64`, and anything together with text becomes `String`.
pub trait ToPolars {
    /// Copies the whole table into a frame.
    fn to_polars(&self) -> Result<DataFrame>;
}

impl ToPolars for Scan {
    fn to_polars(&self) -> Result<DataFrame> {
        // The empty batch gives a table without rows its columns.
        let mut batches = vec![RecordBatch::new_empty(self.schema()?)];
        self.run(Ok, |batch| {
            batches.push(batch);
            Ok::<_, Error>(())
        })?;
        batches.to_polars()
    }
}

impl ToPolars for RecordBatch {
    fn to_polars(&self) -> Result<DataFrame> {
        std::slice::from_ref(self).to_polars()
    }
}

impl ToPolars for [RecordBatch] {
    fn to_polars(&self) -> Result<DataFrame> {
        let Some(first) = self.first() else { return Ok(DataFrame::empty()) };
        if !self.iter().all(|batch| names(batch).eq(names(first))) {
            return Err(Error::DifferentColumns);
        }
        let convert = |(index, name)| {
            let pieces = self.iter().map(|batch| Ok((Cells::of(batch.column(index))?, batch.num_rows())));
            Ok(column::join(name, &pieces.collect::<Result<Vec<_>>>()?))
        };
        let columns = names(first).enumerate().map(convert).collect::<Result<_>>()?;
        Ok(DataFrame::new(self.iter().map(RecordBatch::num_rows).sum(), columns)?)
    }
}

fn names(batch: &RecordBatch) -> impl Iterator<Item = &str> {
    batch.schema_ref().fields().iter().map(|field| field.name().as_str())
}
