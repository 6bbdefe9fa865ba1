//! Results go to stdout, and messages to stderr.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use rocpd_convert::{Written, screen};

use crate::{json, progress};

static PIPE_CLOSED: AtomicBool = AtomicBool::new(false);

/// Standard output, buffered. It has to be flushed.
pub fn stdout() -> impl Write + Send {
    BufWriter::with_capacity(1 << 16, Stdout { is_terminal: io::stdout().is_terminal() })
}

/// Whether the reader of standard output has gone.
pub fn is_pipe_closed() -> bool {
    PIPE_CLOSED.load(Ordering::Relaxed)
}

struct Stdout {
    is_terminal: bool,
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some(taken) = json::take_output(bytes) {
            return taken;
        }
        if self.is_terminal {
            progress::stop();
        }
        // The standard handle would search every buffer for its last line.
        rustix::io::write(io::stdout(), bytes).map_err(io::Error::from).map_err(|error| {
            PIPE_CLOSED.fetch_or(error.kind() == ErrorKind::BrokenPipe, Ordering::Relaxed);
            io::Error::new(error.kind(), format!("cannot write to standard output: {error}"))
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The columns of the terminal that results go to, if they go to one.
pub fn width() -> Option<usize> {
    rustix::termios::tcgetwinsize(io::stdout())
        .ok()
        .map(|size| usize::from(size.ws_col))
        .filter(|&width| width > 0)
}

/// Prints a message. It may quote a trace's text, so its control characters are spelled out.
pub fn say(message: impl Display) {
    let lines: String =
        message.to_string().lines().map(|line| format!("{}\n", screen::printable(line))).collect();
    // With stderr gone there is nowhere left to complain.
    let _ = progress::suspend(|| io::stderr().write_all(lines.as_bytes()));
}

/// Tells the user something about a command that still succeeds.
pub fn notice(message: impl Display) {
    let message = message.to_string();
    if !json::take_notice(&message) {
        say(format_args!("note: {message}"));
    }
}

/// Names the files that a command has written.
pub fn exported(paths: &[PathBuf]) {
    json::add_files(paths);
    paths.iter().for_each(|path| say(format_args!("Exported to: {}", path.display())));
}

/// Says, once per command, what a writer did to the user's text.
pub fn notice_changes(written: Written) {
    if written.guarded_formulas {
        notice(
            "text that a spreadsheet would run as a formula got a leading '; --raw-text leaves it as it is",
        );
    }
}

/// Says that statistics lack some rows.
pub fn notice_suspect(rows: u64) {
    if rows > 0 {
        notice(format_args!(
            "suspect rows (zero or reversed times) kept out of statistics: {}",
            screen::count(rows)
        ));
    }
}
