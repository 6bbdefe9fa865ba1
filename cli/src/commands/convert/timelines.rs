//! The flags of the timeline formats.

use clap::Args;
use rocpd_convert::{Destination, Naming, Staging};
use rocpd_query::Trace;

/// What every format of one conversion shares.
#[allow(dead_code)]
pub struct Job<'a> {
    pub trace: &'a Trace,
    pub naming: Naming,
    pub analysis: bool,
    pub destination: &'a Destination,
    pub staging: &'a Staging,
}

#[derive(Args)]
pub struct TimelineArgs {}

impl TimelineArgs {
    pub fn write_perfetto(&self, _job: &Job<'_>) -> anyhow::Result<()> {
        anyhow::bail!("this build does not write Perfetto traces")
    }

    pub fn write_otf2(&self, _job: &Job<'_>) -> anyhow::Result<()> {
        anyhow::bail!("this build does not write OTF2 archives")
    }
}
