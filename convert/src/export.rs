//! One way to ask for any format, which the command line and Python share.

use serde::Deserialize;

use crate::{CsvOptions, Destination, Naming, PerfettoOptions, Result, Staging, Written};

/// A format with its own options. As JSON, it is their fields and `"format": "csv"` or the like.
#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "format", rename_all = "lowercase")]
#[non_exhaustive]
pub enum ExportFormat {
    /// AMD's CSV files.
    Csv(CsvOptions),
    /// A Parquet file for each view.
    Parquet,
    /// An Arrow file for each view.
    Arrow,
    /// A run in a Parquet dataset. The destination's name is that of the run.
    Dataset,
    /// A Perfetto trace.
    Perfetto(PerfettoOptions),
    /// An OTF2 archive.
    Otf2,
}

impl ExportFormat {
    /// Stages `trace` in this format, and returns what was written and what the user should be told.
    ///
    /// `naming` and `analysis` take the place of the options' own. With `analysis`, the trace needs
    /// [the analysis tables](rocpd_analysis::with_tables).
    pub fn write(
        self,
        trace: &rocpd_query::Trace,
        naming: Naming,
        analysis: bool,
        destination: &Destination,
        staging: &Staging,
    ) -> Result<(Written, Vec<String>)> {
        let tables = if analysis { rocpd_analysis::TABLES } else { &[] };
        let (mut written, mut notices) = Default::default();
        match self {
            Self::Csv(options) => {
                let tables = tables.iter().map(|&table| table.to_owned()).collect();
                written =
                    crate::write_csv(trace, &CsvOptions { naming, tables, ..options }, destination, staging)?;
            }
            Self::Parquet => written = crate::write_parquet(trace, tables, destination, staging)?,
            Self::Arrow => written = crate::write_arrow(trace, tables, destination, staging)?,
            Self::Dataset => {
                written =
                    crate::write_dataset(trace, tables, &destination.directory, &destination.name, staging)?;
            }
            Self::Perfetto(options) => {
                let options = PerfettoOptions { naming, analysis, ..options };
                notices = crate::write_perfetto(trace, &options, destination, staging)?;
            }
            Self::Otf2 => notices = crate::write_otf2(trace, naming, destination, staging)?,
        }
        Ok((written, notices))
    }
}
