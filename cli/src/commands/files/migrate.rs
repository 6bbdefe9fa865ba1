//! `rocpd migrate`.

use clap::Args;
use rocpd_query::{OpenOptions, Trace};
use rocpd_schema::SchemaVersion;

use super::{database_path, report};
use crate::args::{OutputArgs, Paths};
use crate::exit::Outcome;
use crate::progress;

/// Upgrade a database to a later schema, or import another kind of trace; by default as migrated.db
#[derive(Args)]
#[command(
    after_help = "Examples:\n  rocpd migrate old_results.db -o new -d .\n  rocpd migrate trace.rpd -o trace -d . --to 3.0.3"
)]
pub struct Migrate {
    #[command(flatten)]
    paths: Paths,
    /// The schema version to reach [default: the newest]
    #[arg(long, value_name = "VERSION", value_parser = known_version)]
    to: Option<SchemaVersion>,
    #[command(flatten)]
    output: OutputArgs,
}

impl Migrate {
    pub fn run(self) -> Outcome {
        let target = database_path(&self.output, "migrated")?;
        let mut options = OpenOptions::default();
        options.monitor = progress::monitor();
        let trace = Trace::open_with(self.paths.all()?, options)?;
        report(rocpd_files::migrate(&trace, self.to, &target), "Migrated to")
    }
}

fn known_version(text: &str) -> Result<SchemaVersion, String> {
    let known = SchemaVersion::V3_0_0..=SchemaVersion::NEWEST;
    let version = text.parse().ok().filter(|version| known.contains(version));
    version.ok_or_else(|| format!("the known versions are 3, and 3.0.1 to {}", known.end()))
}
