//! `rocpd query`.

mod shell;

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use rocpd_convert::{Staging, TableFormat, TableOptions};
use rocpd_query::{Parameters, Session, read_text_file};

use crate::args::{InputArgs, NamingArgs, OutputArgs, table_format};
use crate::exit::{DONE, Outcome, wrong_usage};
use crate::tables::Tables;
use crate::{json, terminal};

/// Run SQL over a trace; with no query, open a SQL shell
#[derive(Args)]
#[command(after_help = "Examples:
  rocpd query app_results.db --query 'SELECT * FROM top_kernels LIMIT 5'
  rocpd query ranks/ --query 'SELECT * FROM dependencies' --format csv -o -
`rocpd info --views` lists the tables and their columns.")]
pub struct Query {
    #[command(flatten)]
    input: InputArgs,
    /// The query, in SQLite's dialect; `-` reads it from standard input
    #[arg(long, value_name = "SQL", allow_hyphen_values = true)]
    query: Option<String>,
    /// Statements to run first; without --query, the rows of the last are the result
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
    /// Any format but console writes <DIR>/<NAME>.<FORMAT>, or with `-o -` to standard output
    #[arg(long, short, default_value = "console", value_parser = table_format())]
    format: TableFormat,
    /// Dashboard: a Jinja template, which gets `title`, `timestamp` and `table_html`
    #[arg(long, value_name = "FILE")]
    template_path: Option<PathBuf>,
    /// CSV: leave text that a spreadsheet would run as a formula as it is
    #[arg(long)]
    raw_text: bool,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten, next_help_heading = "Accepted for AMD's scripts, to no effect")]
    naming: NamingArgs,
    /// AMD's mail options are taken only to say what to use instead.
    #[arg(long, hide = true, num_args = 0..)]
    #[arg(aliases = ["email-from", "email-subject", "smtp-server", "smtp-port", "smtp-user", "smtp-password"])]
    #[arg(aliases = ["zip-attachments", "inline-preview"])]
    email_to: Option<Vec<String>>,
}

impl Query {
    pub fn run(self) -> Outcome {
        if self.email_to.is_some() {
            return Err(wrong_usage(
                "rocpd sends no mail; write the file, then run `mail -s SUBJECT -A FILE ADDRESS`",
            ));
        }
        let is_shell =
            self.query.is_none() && !json::is_on() && io::stdin().is_terminal() && io::stdout().is_terminal();
        let script = self.script.as_deref().map(read_text_file).transpose()?;
        let query = match self.query.as_deref() {
            Some("-") => Some(read_text_file("/dev/stdin".as_ref())?),
            query => query.map(str::to_owned),
        };
        let (script, query) = if query.is_none() && !is_shell { (None, script) } else { (script, query) };
        if query.is_none() && !is_shell {
            return Err(wrong_usage("give --query SQL or --script FILE; the SQL shell needs a terminal"));
        }
        let mut options = TableOptions::default();
        options.template = self.template_path.as_deref().map(read_text_file).transpose()?;
        (options.raw_text, options.text_width) =
            (self.raw_text, terminal::width().map(|width| (width / 2).max(40)));

        let trace = self.input.open()?;
        let analysis = rocpd_analysis::Tables::of(&trace);
        let trace = analysis.add_to(trace);
        let session = Session::new(&trace)?;
        if let Some((script, path)) = script.zip(self.script.as_ref()) {
            session.execute(&script).with_context(|| path.display().to_string())?;
        }
        let Some(query) = query else { return shell::run(&trace, &session, options) };
        options.title = query.trim().to_owned();
        self.output.notice_other_format([self.format.extension()]);
        let to_files = self.output.writes_file(self.format);
        let inputs = (trace.inputs().into_iter().map(|input| input.path()))
            .chain(self.script.as_deref())
            .chain(self.template_path.as_deref());
        let files = to_files.then(|| (self.output.destination("out"), Staging::new(inputs)));
        let tables = Tables::new(self.format, options, files);
        if tables.one(None, |rows| session.query(&query, Parameters::None, rows))?.rows == 0 {
            terminal::say(format_args!("No results found for query: {}", query.trim()));
        }
        analysis.notices().iter().for_each(terminal::notice);
        Ok(DONE)
    }
}
