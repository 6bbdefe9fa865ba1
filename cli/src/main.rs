//! The `rocpd` binary.

fn main() -> std::process::ExitCode {
    rocpd_cli::run(std::env::args_os()).into()
}
