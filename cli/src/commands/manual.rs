//! Shell completions and the man page, both made from the definitions of the flags.

use std::io::{self, Write};

use clap::Args;
use clap_complete::Shell;

use crate::exit::{DONE, Outcome};
use crate::{command, terminal};

/// Print the completion script for a shell
#[derive(Args)]
#[command(after_help = "Example:\n  source <(rocpd completions bash)")]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Outcome {
        // The generator panics on an error of its writer, so it gets one that has none.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command(), "rocpd", &mut script);
        print(&script)
    }
}

/// Print the man page
#[derive(Args)]
#[command(after_help = "Example:\n  rocpd man | man -l -")]
pub struct Man {}

impl Man {
    pub fn run(self) -> Outcome {
        let mut cli = command().disable_help_subcommand(true);
        cli.build();
        let (man, mut page) = (clap_mangen::Man::new(cli.clone()), Vec::new());
        man.render_title(&mut page)?;
        man.render_name_section(&mut page)?;
        man.render_synopsis_section(&mut page)?;
        man.render_options_section(&mut page)?;
        cli.get_subcommands().try_for_each(|command| describe(command, &mut page))?;
        print(&page)
    }
}

/// Adds a section for `command` and each of its subcommands, so that one page holds the whole manual.
fn describe(command: &clap::Command, page: &mut Vec<u8>) -> io::Result<()> {
    if command.is_hide_set() {
        return Ok(());
    }
    let (man, mut sections) = (clap_mangen::Man::new(command.clone()), Vec::new());
    man.render_synopsis_section(&mut sections)?;
    man.render_description_section(&mut sections)?;
    man.render_options_section(&mut sections)?;
    writeln!(page, ".SH \"{}\"", command.get_bin_name().unwrap_or_default().to_uppercase())?;
    page.extend(String::from_utf8_lossy(&sections).replace("\n.SH ", "\n.SS ").bytes());
    if let Some(example) = command.get_after_help() {
        let escaped = example.to_string().replace('\\', "\\e").replace('-', "\\-").replace('\'', "\\(aq");
        writeln!(page, ".PP\n.nf\n{escaped}\n.fi")?;
    }
    command.get_subcommands().try_for_each(|command| describe(command, page))
}

fn print(text: &[u8]) -> Outcome {
    let mut out = terminal::stdout();
    out.write_all(text)?;
    out.flush()?;
    Ok(DONE)
}
