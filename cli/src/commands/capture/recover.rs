//! `rocpd recover`.

use std::path::PathBuf;

use clap::Args;

use super::report;
use crate::exit::{DONE, FAILED, Outcome};
use crate::terminal;

/// Complete the databases of a trace whose launcher was killed, or whose disk was full
#[derive(Args)]
#[command(after_help = "Examples:\n  rocpd recover app_results.db\n  rocpd recover traces/")]
pub struct Recover {
    /// Databases, their .spool directories, or directories that hold them [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The same, as the other commands take them
    #[arg(short, long, value_name = "PATH", num_args = 1..)]
    input: Vec<PathBuf>,
    /// Go on until the traced program has ended, and report only problems
    #[arg(long)]
    follow: bool,
}

impl Recover {
    pub fn run(self) -> Outcome {
        // SAFETY: ignoring a signal has no preconditions. A limit on file size then gives an error.
        unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
        let mut paths = [self.paths, self.input].concat();
        if paths.is_empty() {
            paths.push(".".into());
        }
        let mut status = DONE;
        for path in paths {
            let spools = rocpd_capture::spools_at(&path).unwrap_or_else(|error| {
                report::failure(&error);
                status = FAILED;
                Vec::new()
            });
            if spools.is_empty() && path.exists() {
                terminal::say(format!("{} has no spool, so there is nothing to recover", path.display()));
            }
            for spool in spools {
                match if self.follow { rocpd_capture::follow(&spool) } else { rocpd_capture::recover(&spool) }
                {
                    Ok(done) if self.follow => report::problems(&done),
                    Ok(done) => report::show(&done, "its program is still running"),
                    Err(error) => {
                        report::failure(&error);
                        status = FAILED;
                    }
                }
            }
        }
        Ok(status)
    }
}
