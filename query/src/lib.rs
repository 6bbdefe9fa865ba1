//! Reads any number of rocpd databases as one trace: views, time windows, SQL and Arrow batches.
//!
//! Inputs are read-only and untrusted. Their base tables are read by column name, their stored
//! views and triggers never run, and nothing is written beside them.
//!
//! ```no_run
//! use rocpd_query::{Columns, Session, Trace};
//!
//! let trace = Trace::open(["ranks/*.db"])?;
//! for batch in trace.scan("kernels").columns(&["name", "duration"]).batches()? {
//!     let batch = batch?;
//!     let (names, durations) = (batch.texts("name")?, batch.integers("duration")?);
//!     println!("{:?} took {} ns", names.get(0), durations.value(0));
//! }
//! let top = Session::new(&trace)?.table("SELECT * FROM top_kernels LIMIT 3", Default::default())?;
//! # Ok::<(), rocpd_query::Error>(())
//! ```

mod batch;
mod catalogue;
mod column;
mod error;
mod excerpt;
mod import;
mod input;
mod kernel_counters;
mod monitor;
mod names;
mod parallel;
mod process;
mod scan;
mod search;
mod sql;
mod storage;
mod temporary;
mod text_file;
mod timeline;
mod trace;
mod uniform;
mod window;

pub use batch::{BatchBuilder, Batches, Cells, Columns, Texts, field};
pub use catalogue::{DerivedTable, TableInfo};
pub use error::{Error, InputProblem, Result};
#[doc(hidden)]
pub use excerpt::{Excerpt, RowKind};
pub use input::parse_package_index;
pub use input::{Input, expand_inputs};
pub use monitor::{Monitor, Progress};
pub use names::{ShortNames, demangle, short_name};
pub use parallel::in_order;
pub use process::ProcessInfo;
pub use rocpd_schema::{Kind, Value};
pub use scan::Scan;
pub use sql::{Parameters, Session};
pub use temporary::remove_temporaries;
pub use text_file::read_text_file;
pub use timeline::{Span, is_suspect};
pub use trace::{OpenOptions, Trace};
#[doc(hidden)]
pub use window::parse_duration;
pub use window::{Bound, TimeWindow, Window};

// Hiding a type where it is defined would keep its automatic traits from the check of the released API.
#[doc(hidden)]
pub use self::{input::FileIdentity, temporary::Temporary, timeline::TableCensus, uniform::CommonSchema};
