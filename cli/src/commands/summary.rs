//! `rocpd summary`.

use std::num::NonZeroUsize;

use clap::Args;
use rocpd_analysis::{KernelNames, SummaryOptions};
use rocpd_convert::{Staging, TableFormat, TableOptions};
use rocpd_query::ShortNames;

use crate::args::{InputArgs, Layout, NamingArgs, OutputArgs, table_format};
use crate::exit::{DONE, Outcome};
use crate::tables::{Tables, top_rows};
use crate::{json, terminal};

/// Count calls and sum up durations, by kernel, copy, API function and marker
#[derive(Args)]
#[command(after_help = "Examples:
  rocpd summary app_results.db --top 10
  rocpd summary ranks/ --summary-by-rank --domain-summary -f csv -d summaries")]
pub struct Summary {
    #[command(flatten)]
    input: InputArgs,
    /// Any format but console writes a file per table, or with `-o -` to standard output
    #[arg(short, long, default_value = "console", value_parser = table_format())]
    format: TableFormat,
    /// Keep the N rows of each table that took longest
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,
    /// Add a table that compares the others
    #[arg(long)]
    domain_summary: bool,
    /// Give each process rows of its own
    #[arg(long)]
    summary_by_rank: bool,
    /// Keep only these tables, such as KERNEL, HIP, HSA or MARKER; NONE drops those of calls and markers
    #[arg(long, value_name = "WORD", num_args = 1..)]
    region_categories: Vec<String>,
    /// Group kernels by their mangled names
    #[arg(long)]
    mangled_kernels: bool,
    /// Group kernels by their names without template arguments and parameters
    #[arg(long)]
    truncate_kernels: bool,
    /// Name and lay out the tables as AMD's tool of this year does
    #[arg(long, value_name = "YEAR", value_enum, default_value_t)]
    layout: Layout,
    /// CSV: leave text that a spreadsheet would run as a formula as it is
    #[arg(long)]
    raw_text: bool,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten, next_help_heading = "Accepted for AMD's scripts, to no effect")]
    naming: NamingArgs,
}

/// What the columns beside a name take up, in human units.
const STATISTICS_WIDTH: usize = 74;
/// For names on a console that is not a terminal.
const PLAIN_NAME_WIDTH: usize = 160;

impl Summary {
    pub fn run(self) -> Outcome {
        let trace = self.input.open()?;
        let mut options = SummaryOptions::default();
        (options.by_rank, options.domain_summary) = (self.summary_by_rank, self.domain_summary);
        options.region_categories = self.region_categories;
        options.kernel_names = match (self.mangled_kernels, self.truncate_kernels) {
            (true, _) => KernelNames::Mangled,
            (_, true) => KernelNames::Truncated,
            _ => KernelNames::Display,
        };
        let mut summary = self.layout.summarize(&trace, &options)?;
        for (_, table) in summary.tables.iter_mut().filter(|(name, _)| name != "files") {
            *table = top_rows(table, self.top);
        }
        let is_console = json::on_stdout(self.format) == TableFormat::Console;
        let is_screen = is_console && terminal::width().is_some();
        if is_screen && options.kernel_names == KernelNames::Display {
            for (_, table) in summary.tables.iter_mut().filter(|(name, _)| name.starts_with("kernels_")) {
                *table = ShortNames::of_trace(&trace)?.shorten(table, |column| column == "Name")?;
            }
        }

        // Piped, the console format keeps the nanoseconds and headers that scripts know from AMD's tool.
        let (mut options, width) = (TableOptions::default(), terminal::width());
        (options.raw_text, options.human_units) = (self.raw_text, width.is_some());
        options.text_width =
            Some(width.map_or(PLAIN_NAME_WIDTH, |width| {
                width.saturating_sub(STATISTICS_WIDTH).max(ShortNames::WIDTH)
            }));
        options.title = "rocpd summary".to_owned();
        self.output.notice_other_format([self.format.extension()]);
        let files = self
            .output
            .writes_file(self.format)
            .then(|| (self.output.destination(self.layout.summary_name()), Staging::for_trace(&trace)));
        Tables::new(self.format, options, files).several(&summary.tables)?;
        if summary.tables.iter().all(|(name, _)| name == "files") {
            terminal::notice("no records are left to summarise");
        } else if is_console {
            terminal::notice("each percentage is of the summed durations in its table, not of elapsed time");
        }
        terminal::notice_suspect(summary.suspect_rows);
        Ok(DONE)
    }
}
