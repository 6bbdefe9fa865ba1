//! `rocpd` under the name `rocpd2pftrace`.

mod alias;

fn main() -> std::process::ExitCode {
    alias::run("rocpd2pftrace")
}
