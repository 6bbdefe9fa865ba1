//! The tables of a job as a whole.

mod collectives;
mod path;
mod ranks;
mod steps;

pub use self::collectives::CollectiveRow;
pub use self::path::JobPathRow;
pub use self::ranks::RankRow;
pub use self::steps::RankStepRow;
