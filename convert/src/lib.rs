//! Writes traces and tables as files: CSV, Parquet, Arrow, Perfetto, OTF2 and formats for reading.
//!
//! Every writer puts its files into a [`Staging`]. They appear under their names when that is
//! committed, so a failure leaves nothing partial.
//!
//! ```no_run
//! use rocpd_convert::{CsvOptions, Destination, Staging, write_csv, write_parquet};
//!
//! let trace = rocpd_query::Trace::open(["app_results.db"])?;
//! let (destination, staging) = (Destination::new("exports", "app"), Staging::for_trace(&trace));
//! write_csv(&trace, &CsvOptions::default(), &destination, &staging)?;
//! write_parquet(&trace, &[], &destination, &staging)?;
//! for path in staging.commit()? {
//!     println!("{}", path.display());
//! }
//! # Ok::<(), rocpd_convert::Error>(())
//! ```

mod columnar;
mod csv;
mod destination;
mod error;
mod export;
mod facts;
mod naming;
mod otf2;
mod perfetto;

#[doc(hidden)]
pub mod screen;
mod staging;
mod table;
mod timeline;
mod units;
mod write_behind;

pub use columnar::{write_arrow, write_dataset, write_parquet};
pub use csv::{CsvOptions, write_csv};
pub use destination::Destination;
pub use error::{Error, Result};
pub use export::ExportFormat;
pub use facts::facts;
pub use naming::{AgentIndex, Naming};
pub use otf2::write_otf2;
pub use perfetto::{PerfettoOptions, write_perfetto};
pub use staging::{StagedFile, Staging};
pub use table::{TableFormat, TableOptions, TableWriter, Written};
