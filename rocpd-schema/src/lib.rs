//! What a rocpd database holds, and how to write one.
//!
//! A file holds one or more *recordings*: sets of tables whose names share a suffix. The
//! [`records`] are their rows, the [`views`] are what users query, and a [`Writer`] makes a file.
//!
//! ```
//! use rocpd_schema::{Guid, SchemaVersion, Writer, recordings};
//!
//! let directory = tempfile::tempdir()?;
//! let path = directory.path().join("app_results.db");
//! let mut writer = Writer::create(&path, &Guid::random(), SchemaVersion::V3_0_4)?;
//! let name = writer.string("hipLaunchKernel")?;
//! assert_eq!(writer.string("hipLaunchKernel")?, name);
//! writer.finish()?;
//!
//! let db = rusqlite::Connection::open(&path)?;
//! assert_eq!(recordings(&db)?[0].version, SchemaVersion::V3_0_4);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[doc(hidden)]
pub mod capabilities;
mod error;
mod guid;
pub mod ids;
#[doc(hidden)]
pub mod legacy;
mod recorder;
mod recording;
pub mod records;
mod sql;
mod stored_views;
mod table;
mod value;
#[doc(hidden)]
pub mod views;
mod writer;

pub use error::Error;
pub use guid::Guid;
pub use recorder::{Nesting, Recorder};
pub use recording::{OtherTable, Recording, StoredColumn, StoredTable, recordings};
pub use rocpd_migrations::SchemaVersion;
#[doc(hidden)]
pub use sql::quote_identifier;
#[doc(hidden)]
pub use stored_views::mentions;
pub use stored_views::store_views;
pub use table::{Column, Table};
pub use value::{Json, Kind, Value};
pub use writer::Writer;
