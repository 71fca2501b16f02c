//! Writing a file so that it is either the old one or the whole new one.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use flate2::Compression;
use flate2::write::GzEncoder;
use madcap_topology::FileError;
use serde::Serialize;
use tempfile::NamedTempFile;

/// The temporary file that is being written.
static UNFINISHED: Mutex<Option<PathBuf>> = Mutex::new(None);

fn unfinished() -> MutexGuard<'static, Option<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes a file that is half written. No other is begun while the result is held.
pub fn abandon_saving() -> impl Sized {
    let unfinished = unfinished();
    if let Some(path) = &*unfinished {
        let _ = fs::remove_file(path);
    }
    unfinished
}

/// Fails now, and not after a long scan, if [`save`] could not even begin.
pub fn check_writable(path: &Path) -> Result<(), FileError> {
    replacement(path).map(drop).map_err(|error| failed(path, &error))
}

/// As JSON, and with gzip if the name ends in `.gz`.
pub fn save(path: &Path, document: &impl Serialize) -> Result<(), FileError> {
    let write = |out: &mut dyn Write| {
        // Each call to the encoder has a cost of its own, and JSON comes a few bytes at a time.
        let mut out = BufWriter::with_capacity(1 << 16, out);
        serde_json::to_writer(&mut out, document)?;
        writeln!(out).and_then(|()| out.flush())
    };
    save_with(path, |out| match path.extension().is_some_and(|it| it.eq_ignore_ascii_case("gz")) {
        true => {
            let mut packed = GzEncoder::new(out, Compression::default());
            write(&mut packed).and_then(|()| packed.try_finish())
        }
        false => write(out),
    })
}

pub fn save_with(
    path: &Path,
    contents: impl Fn(&mut dyn Write) -> io::Result<()>,
) -> Result<(), FileError> {
    let write = |file: &File| {
        let mut out = BufWriter::new(file);
        contents(&mut out)?;
        out.flush()
    };
    let saved = replacement(path).and_then(|replacement| match replacement {
        None => write(&File::create(path)?),
        Some((temporary, destination)) => {
            write(temporary.as_file())?;
            temporary.as_file().sync_all()?;
            temporary.persist(destination).map(drop).map_err(|error| error.error)
        }
    });
    saved.map_err(|error| failed(path, &error))
}

/// A new file beside the one that `path` leads to. `None` for a device or pipe, which is written
/// in place, since replacing it would destroy it.
fn replacement(path: &Path) -> io::Result<Option<(NamedTempFile, PathBuf)>> {
    let (destination, old_permissions) = match fs::metadata(path) {
        Ok(old) if old.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
        Ok(old) if !old.is_file() => return Ok(None),
        Ok(old) => (fs::canonicalize(path)?, Some(old.permissions())),
        Err(_) => (std::path::absolute(path)?, None),
    };
    let folder = destination.parent().unwrap_or(&destination);
    let mut builder = tempfile::Builder::new();
    builder.prefix(".madcap-").permissions(Permissions::from_mode(0o666));
    let mut unfinished = unfinished();
    // The library's own error would name the temporary file, which means nothing to the user.
    let temporary = builder.tempfile_in(folder).map_err(|error| error.kind())?;
    *unfinished = Some(temporary.path().into());
    if let Some(permissions) = old_permissions {
        temporary.as_file().set_permissions(permissions)?;
    }
    Ok(Some((temporary, destination)))
}

fn failed(path: &Path, error: &io::Error) -> FileError {
    match error.kind() {
        io::ErrorKind::NotFound => {
            FileError::new(path, "cannot save it: the folder does not exist")
        }
        _ => FileError::new(path, format!("cannot save it: {error}")),
    }
}
