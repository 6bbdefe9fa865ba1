//! `rocpd` under the name `rocpd2csv`.

mod alias;

fn main() -> std::process::ExitCode {
    alias::run("rocpd2csv")
}
