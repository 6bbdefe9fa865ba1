//! The SQL shell.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};
use rocpd_convert::{TableFormat, TableOptions, screen};
use rocpd_query::{Parameters, Session, Trace};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Config, Context, Editor};

use crate::commands::info;
use crate::exit::{DONE, Outcome};
use crate::tables::Tables;
use crate::{interrupt, progress, terminal};

const HELP: &str = "End a statement with `;`. Tab completes names, and Ctrl-C stops a query.
.tables         list the tables
.schema TABLE   list a table's columns
.format FORMAT  print results as console, csv, json, md or html
.quit           leave, as Ctrl-D does";

pub fn run(trace: &Trace, session: &Session, options: TableOptions) -> Outcome {
    progress::stop();
    interrupt::cancel_on_ctrl_c(trace.monitor());
    let config = Config::builder().completion_type(CompletionType::List).build();
    let mut editor: Editor<Names, FileHistory> = Editor::with_config(config)?;
    // The shell works without a history, as in a home that cannot be written.
    let history = history_file();
    let _ = history.as_ref().map(|path| editor.load_history(path));
    terminal::say(HELP);

    let (mut shell, mut text) =
        (Shell { trace, session, options, format: TableFormat::Console }, String::new());
    loop {
        editor.set_helper(Some(Names(session.names())));
        match editor.readline(if text.is_empty() { "rocpd> " } else { "  ...> " }) {
            Ok(line) => text.extend([&line, "\n"]),
            Err(ReadlineError::Interrupted) => text.clear(),
            Err(ReadlineError::Eof) => return Ok(DONE),
            Err(error) => return Err(error.into()),
        }
        if !text.trim().is_empty() && !text.starts_with('.') && !Session::is_complete(&text) {
            continue;
        }
        let entry = std::mem::take(&mut text);
        editor.add_history_entry(entry.trim())?;
        let _ = history.as_ref().map(|path| editor.append_history(path));
        if matches!(entry.trim(), ".quit" | ".exit" | ".q") {
            return Ok(DONE);
        }
        trace.monitor().resume();
        let outcome = shell.obey(entry.trim());
        trace.monitor().resume();
        if let Err(error) = outcome {
            terminal::say(format_args!("error: {error:#}"));
        }
    }
}

struct Shell<'a> {
    trace: &'a Trace,
    session: &'a Session,
    options: TableOptions,
    format: TableFormat,
}

impl Shell<'_> {
    fn obey(&mut self, entry: &str) -> Result<()> {
        let mut out = terminal::stdout();
        match entry.split_whitespace().collect::<Vec<_>>()[..] {
            [] => {}
            [".help"] => terminal::say(HELP),
            [".tables"] => {
                for table in self.trace.tables().iter().filter(|table| !table.is_base) {
                    writeln!(out, "{:22}{}", table.name, table.description)?;
                }
            }
            [".schema", table] => info::describe_views(self.trace, &[table.to_owned()], &mut out)?,
            [".format" | ".mode", format] => self.format = format.parse()?,
            [command, ..] if command.starts_with('.') => bail!("{entry} is not a command; .help lists them"),
            _ => {
                let tables = Tables::new(self.format, self.options.clone(), None);
                let rows = tables.one(None, |rows| self.session.query(entry, Parameters::None, rows))?.rows;
                terminal::say(format_args!("({})", screen::counted(rows, "row")));
            }
        }
        Ok(out.flush()?)
    }
}

fn history_file() -> Option<PathBuf> {
    let state = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from);
    let directory = state.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?.join("rocpd");
    std::fs::create_dir_all(&directory).ok().map(|()| directory.join("history"))
}

/// Completes the names of tables, columns and functions.
struct Names(Vec<String>);

impl Completer for Names {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let start = line[..cursor].trim_end_matches(|c: char| c.is_alphanumeric() || c == '_').len();
        let word = line[start..cursor].to_lowercase();
        Ok((start, self.0.iter().filter(|name| name.to_lowercase().starts_with(&word)).cloned().collect()))
    }
}

impl rustyline::hint::Hinter for Names {
    type Hint = String;
}

impl rustyline::highlight::Highlighter for Names {}
impl rustyline::validate::Validator for Names {}
impl rustyline::Helper for Names {}
