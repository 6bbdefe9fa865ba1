//! `--json`: all that a command has to say, as one object on standard output.
//!
//! The result is held back until the command has ended, so that a failure never leaves half an object.

use std::ffi::OsString;
use std::io::{self, Seek, Write};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use clap::{Arg, ArgAction, ArgMatches, Command};
use rocpd_convert::TableFormat;
use serde_json::json;
use tempfile::SpooledTempFile;

use crate::terminal;

/// It changes when a key goes away or changes its meaning, and not when one is added.
const FORMAT_VERSION: u32 = 1;
/// A larger result waits in a temporary file.
const MOST_IN_MEMORY: usize = 8 << 20;
const FLAG: &str = "json";
/// The commands that read no trace.
const WITHOUT_FLAG: [&str; 4] = ["trace", "recover", "completions", "man"];

static ANSWER: Mutex<Option<Answer>> = Mutex::new(None);

struct Answer {
    result: SpooledTempFile,
    files: Vec<String>,
    notices: Vec<String>,
}

fn answer() -> MutexGuard<'static, Option<Answer>> {
    ANSWER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Gives the flag to each subcommand of `command` that reads.
pub fn add_flag(command: Command) -> Command {
    let flag = Arg::new(FLAG).long(FLAG).action(ArgAction::SetTrue).global(true);
    let flag = flag.help("Print one JSON object: format_version, notices, and result or error");
    command
        .mut_subcommands(|it| if WITHOUT_FLAG.contains(&it.get_name()) { it } else { it.arg(flag.clone()) })
}

/// Starts collecting if the command line asks for it. A command line that could not be parsed has no `matches`.
pub fn begin(args: &[OsString], matches: Option<&ArgMatches>) {
    let is_asked = match matches {
        Some(matches) => std::iter::successors(Some(matches), |it| Some(it.subcommand()?.1))
            .any(|it| it.try_get_one::<bool>(FLAG).is_ok_and(|flag| flag == Some(&true))),
        None => args.iter().take_while(|&word| word != "--").any(|word| word == "--json"),
    };
    let new =
        || Answer { result: SpooledTempFile::new(MOST_IN_MEMORY), files: Vec::new(), notices: Vec::new() };
    *answer() = is_asked.then(new);
}

pub fn is_on() -> bool {
    answer().is_some()
}

/// The format of what goes to standard output, if `asked` would without the flag.
pub fn on_stdout(asked: TableFormat) -> TableFormat {
    if is_on() { TableFormat::Json } else { asked }
}

/// Takes what a command prints, which is JSON while the flag is on. Without the flag it returns `None`.
pub fn take_output(bytes: &[u8]) -> Option<io::Result<usize>> {
    answer().as_mut().map(|answer| answer.result.write(bytes))
}

/// Returns whether the notice was taken.
pub fn take_notice(notice: &str) -> bool {
    answer().as_mut().map(|answer| answer.notices.push(notice.to_owned())).is_some()
}

/// Notes files that were written. They are the result of a command that prints none.
pub fn add_files(paths: &[PathBuf]) {
    if let Some(answer) = answer().as_mut() {
        answer.files.extend(paths.iter().map(|path| path.display().to_string()));
    }
}

/// Prints the object, with the kind and the message of the `error` if there is one.
pub fn finish(error: Option<(&str, &str)>) -> io::Result<()> {
    let Some(Answer { mut result, files, notices }) = answer().take() else { return Ok(()) };
    let mut out = terminal::stdout();
    write!(out, "{{\n\"format_version\": {FORMAT_VERSION},\n\"notices\": {},\n", json!(notices))?;
    match error {
        Some((kind, message)) => writeln!(out, "\"error\": {}", json!({"kind": kind, "message": message}))?,
        None if result.stream_position()? == 0 => writeln!(out, "\"result\": {}", json!({"files": files}))?,
        None => {
            out.write_all(b"\"result\": ")?;
            result.rewind()?;
            io::copy(&mut result, &mut out)?;
        }
    }
    writeln!(out, "}}")?;
    out.flush()
}

/// Forgets the flag, for the help, which is text in any case.
pub fn cancel() {
    *answer() = None;
}
