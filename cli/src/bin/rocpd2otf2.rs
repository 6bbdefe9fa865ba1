//! `rocpd` under the name `rocpd2otf2`.

mod alias;

fn main() -> std::process::ExitCode {
    alias::run("rocpd2otf2")
}
