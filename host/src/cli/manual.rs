//! `madcap manual`: manual pages, made from the help text.

use std::fs;
use std::path::Path;

use madcap_topology::FileError;

use super::exit::Exit;
use crate::error::Result;

pub fn run(madcap: clap::Command, folder: &Path) -> Result<Exit> {
    let written =
        fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(madcap, folder));
    written.map_err(|error| FileError::new(folder, error))?;
    Ok(Exit::Complete)
}
