//! Manual pages and shell completions, made from the help text.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use clap::CommandFactory;
use clap_complete::Shell;
use madcap_topology::FileError;

use super::Exit;
use super::args::Cli;
use crate::error::Result;

pub fn completions(shell: Shell) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "madcap", &mut script);
    Exit::after(io::stdout().write_all(&script), true)
}

pub fn pages(folder: &Path) -> Result<Exit> {
    let written =
        fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(Cli::command(), folder));
    written.map_err(|error| FileError::new(folder, error))?;
    Ok(Exit::Complete)
}
