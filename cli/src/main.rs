//! The `rocpd` binary.

#[global_allocator]
static ALLOCATOR: rocpd_spill::Allocator = rocpd_spill::Allocator;

fn main() -> std::process::ExitCode {
    rocpd_cli::run(std::env::args_os()).into()
}
