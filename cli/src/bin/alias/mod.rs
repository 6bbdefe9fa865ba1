//! Hands over to the `rocpd` beside this program, so that an alias is not a second copy of it.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

pub fn run(alias: &str) -> ExitCode {
    let rocpd = std::env::current_exe().unwrap_or_default().with_file_name("rocpd");
    let error = Command::new(&rocpd).arg0(alias).args(std::env::args_os().skip(1)).exec();
    eprintln!("error: cannot run {}: {error}", rocpd.display());
    ExitCode::FAILURE
}
