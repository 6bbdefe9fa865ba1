//! The flags of the timeline formats.

use std::num::NonZeroU64;

use clap::Args;
use rocpd_convert::PerfettoOptions;

use crate::args::byte_size;

#[derive(Args)]
#[command(next_help_heading = "Perfetto")]
pub struct TimelineArgs {
    /// Give each hardware queue a track, in place of each stream
    #[arg(long)]
    group_by_queue: bool,
    /// Annotate calls with their arguments
    #[arg(long)]
    annotate_args: bool,
    /// Annotate regions with their counter values; kernels always have theirs
    #[arg(long)]
    annotate_pmc: bool,
    /// Leave out the fields of the kernel driver's events
    #[arg(long)]
    no_annotate_kfd: bool,
    /// Leave out the arrows from each producer to the work that waited for it
    #[arg(long)]
    no_dependencies: bool,
    /// Put all ranks on one clock, with an arrow from the last to arrive at a collective to those that waited
    #[arg(long)]
    align_clocks: bool,
    /// Compress the packets; Perfetto opens the file as it is
    #[arg(long)]
    compress: bool,
    /// Cut the trace into windows of time, each at most this large before compression, such as 500M
    #[arg(long, value_name = "SIZE", value_parser = byte_size)]
    split_size: Option<u64>,
    #[command(flatten)]
    _buffers: BufferArgs,
}

/// AMD's tool tunes a tracing session with these. Our output is streamed, and needs none.
#[derive(Args)]
struct BufferArgs {
    /// Accepted for AMD's tool; no effect
    #[arg(long, value_name = "NAME", value_parser = ["inprocess", "system"], hide_short_help = true)]
    perfetto_backend: Option<String>,
    /// Accepted for AMD's tool; no effect
    #[arg(long, value_name = "POLICY", value_parser = ["discard", "ring_buffer"], hide_short_help = true)]
    perfetto_buffer_fill_policy: Option<String>,
    /// Accepted for AMD's tool; no effect, and nothing is ever dropped
    #[arg(long, value_name = "KB", hide_short_help = true)]
    perfetto_buffer_size: Option<u64>,
    /// Accepted for AMD's tool; no effect
    #[arg(long, value_name = "KB", hide_short_help = true)]
    perfetto_shmem_size_hint: Option<u64>,
}

impl TimelineArgs {
    pub fn perfetto_options(&self) -> PerfettoOptions {
        let mut options = PerfettoOptions::default();
        options.group_by_queue = self.group_by_queue;
        options.annotate_args = self.annotate_args;
        options.annotate_pmc = self.annotate_pmc;
        options.annotate_kfd = !self.no_annotate_kfd;
        options.dependencies = !self.no_dependencies;
        options.align_clocks = self.align_clocks;
        options.compress = self.compress;
        options.split_size = self.split_size.and_then(NonZeroU64::new);
        options
    }
}
