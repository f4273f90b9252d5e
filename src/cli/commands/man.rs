//! `hipgen man`: one manual page for the program and all its commands.

use std::io::{self, Write};

use clap::Command;
use clap_mangen::Man;

use crate::base::error::Result;

pub fn run(program: Command) -> Result<()> {
    let mut page = Vec::new();
    write(&mut page, program.disable_help_subcommand(true)).expect("memory takes any text");
    super::print(page)
}

fn write(page: &mut Vec<u8>, program: Command) -> io::Result<()> {
    let man = Man::new(program.clone());
    man.render_title(page)?;
    man.render_name_section(page)?;
    man.render_synopsis_section(page)?;
    man.render_options_section(page)?;
    write_commands(page, "hipgen", &program)?;
    man.render_version_section(page)
}

/// clap_mangen would refer to a page for each command. Here each has a section, without the common options.
fn write_commands(page: &mut Vec<u8>, prefix: &str, parent: &Command) -> io::Result<()> {
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        let name = format!("{prefix} {}", command.get_name());
        let man =
            Man::new(command.clone().bin_name(&name).disable_help_flag(true).disable_help_subcommand(true));
        let mut sections = Vec::new();
        man.render_synopsis_section(&mut sections)?;
        sections.extend(b".PP\n");
        man.render_description_section(&mut sections)?;
        man.render_options_section(&mut sections)?;

        writeln!(page, ".SH \"{}\"", name.to_uppercase())?;
        let sections = String::from_utf8_lossy(&sections);
        sections
            .lines()
            .filter(|line| !line.starts_with(".SH"))
            .try_for_each(|line| writeln!(page, "{line}"))?;
        write_commands(page, &name, command)?;
    }
    Ok(())
}
