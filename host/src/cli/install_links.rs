//! `madcap install-links`.

use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::symlink;
use std::path::Path;
use std::{env, fs};

use madcap_model::text::safe;
use madcap_topology::FileError;

use super::exit::Exit;
use crate::compat;
use crate::error::Result;

/// Links this program into `folder` under each tool's name.
pub fn run(folder: &Path) -> Result<Exit> {
    let program = env::current_exe()?;
    fs::create_dir_all(folder).map_err(|error| FileError::new(folder, error))?;
    let mut taken = Vec::new();
    for name in compat::names() {
        let link = folder.join(name);
        match symlink(&program, &link) {
            Err(_) if link.canonicalize().is_ok_and(|target| target == program) => {}
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                taken.push(name);
                continue;
            }
            made => made.map_err(|error| FileError::new(&link, error))?,
        }
        writeln!(io::stdout(), "{}", safe(link.as_os_str().as_encoded_bytes()))?;
    }
    if taken.is_empty() {
        return Ok(Exit::Complete);
    }
    Err(FileError::new(
        folder,
        format!("these exist already, and were left as they are: {}", taken.join(", ")),
    )
    .into())
}
