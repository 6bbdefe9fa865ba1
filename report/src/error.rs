//! What can go wrong while making a report.

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a report could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The trace could not be read.
    #[error(transparent)]
    Query(#[from] rocpd_query::Error),
    /// The trace could not be analysed.
    #[error(transparent)]
    Analysis(rocpd_analysis::Error),
    /// A template failed, which is a fault in this crate.
    #[error("cannot draw the report: {0}")]
    Drawing(String),
}

impl Error {
    pub(crate) fn drawing(error: impl std::fmt::Display) -> Self {
        Self::Drawing(format!("{error:#}"))
    }
}

/// A cancellation has one spelling, whichever crate noticed it.
impl From<rocpd_analysis::Error> for Error {
    fn from(error: rocpd_analysis::Error) -> Self {
        match error {
            rocpd_analysis::Error::Query(error) => Self::Query(error),
            other => Self::Analysis(other),
        }
    }
}
