//! `rocpd` under the name `rocpd2summary`.

mod alias;

fn main() -> std::process::ExitCode {
    alias::run("rocpd2summary")
}
