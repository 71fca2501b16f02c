//! `madcap completions`.

use std::io::{self, Write};

use clap_complete::Shell;

use super::exit::Exit;
use crate::error::Result;

pub fn run(mut madcap: clap::Command, shell: Shell) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut madcap, "madcap", &mut script);
    Exit::after(io::stdout().write_all(&script), true)
}
