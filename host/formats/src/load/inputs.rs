//! Getting at the files in folders, tarballs and gzip files. Nothing is written to disk.

use std::fs::File;
use std::io::ErrorKind::{NotFound, UnexpectedEof};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use madcap_topology::{FileError, decode_text, read_bytes};
use walkdir::WalkDir;

use super::format::Format;
use crate::capture;

/// How deep a folder is searched. netloc puts each subnet's tables one level down.
const DEPTH: usize = 3;
/// Other files may be huge, so a format is told by this much of the start.
const START: u64 = 1 << 20;
/// All that one path may unpack to.
const LIMIT: u64 = 2 << 30;

pub struct Input {
    /// `None` only for a file that the user has named.
    pub format: Option<Format>,
    pub path: PathBuf,
    pub text: Vec<u8>,
    /// Whether it was found in a folder or a tarball.
    pub is_member: bool,
}

#[derive(Default)]
pub struct Inputs {
    pub files: Vec<Input>,
    /// The names of the members that are of no format that is read.
    pub passed_over: Vec<String>,
}

/// What is left of the limit.
struct Room(u64);

impl Room {
    fn take(&mut self, size: u64) -> io::Result<()> {
        let cause = || format!("it unpacks to more than the limit of {} GiB", LIMIT >> 30);
        self.0 = self.0.checked_sub(size).ok_or_else(|| io::Error::other(cause()))?;
        Ok(())
    }

    /// Counts before it keeps anything, so that what is too large takes no memory.
    fn gunzip(&mut self, packed: &[u8]) -> io::Result<Vec<u8>> {
        let size = io::copy(&mut MultiGzDecoder::new(packed).take(self.0 + 1), &mut io::sink())?;
        self.take(size)?;
        let mut bytes = Vec::with_capacity(size as usize);
        MultiGzDecoder::new(packed).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

/// The start of `bytes`, unpacked. Whatever is damaged there is met again when all is read.
fn start_of(bytes: &[u8]) -> Vec<u8> {
    let mut start = Vec::new();
    let _ = match infer::archive::is_gz(bytes) {
        true => MultiGzDecoder::new(bytes).take(START).read_to_end(&mut start),
        false => bytes.take(START).read_to_end(&mut start),
    };
    start
}

fn explain(path: &Path, error: io::Error) -> FileError {
    let is_cut = error.kind() == UnexpectedEof;
    FileError::new(path, if is_cut { "the archive is cut short".into() } else { error.to_string() })
}

/// A file's bytes, unpacked if it is a gzip file.
fn unpacked(path: &Path, bytes: Vec<u8>) -> Result<Vec<u8>, FileError> {
    match infer::archive::is_gz(&bytes) {
        true => Room(LIMIT).gunzip(&bytes).map_err(|error| explain(path, error)),
        false => Ok(bytes),
    }
}

/// The contents of a plain file or a gzip file, up to the limit. A pipe can be read only once, and gives `None`.
pub fn open(path: &Path) -> Option<impl Read> {
    let mut file = BufReader::new(File::open(Some(path).filter(|it| it.is_file())?).ok()?);
    let contents: Box<dyn Read> = match infer::archive::is_gz(file.fill_buf().ok()?) {
        true => Box::new(MultiGzDecoder::new(file)),
        false => Box::new(file),
    };
    Some(contents.take(LIMIT))
}

impl Inputs {
    pub fn add(&mut self, path: &Path) -> Result<(), FileError> {
        match path.is_dir() {
            true => self.add_folder(path),
            false => self.add_file(path, read_bytes(path)?),
        }
    }

    pub fn add_file(&mut self, path: &Path, bytes: Vec<u8>) -> Result<(), FileError> {
        let start = start_of(&bytes);
        if capture::starts_a_capture(&start) {
            let cause = match capture::is_capture(path) {
                true => {
                    "this is a capture of MADs, but a snapshot is needed here; make one with `madcap scan --from FILE -o SNAPSHOT`"
                }
                false => {
                    "a capture cannot come from a pipe or a gzip file; save it as a plain file first"
                }
            };
            return Err(FileError::new(path, cause));
        }
        match (infer::archive::is_tar(&start), infer::archive::is_gz(&bytes)) {
            (true, true) => self.add_tarball(path, MultiGzDecoder::new(&bytes[..])),
            (true, false) => self.add_tarball(path, &bytes[..]),
            (false, _) => {
                let text = decode_text(&unpacked(path, bytes)?).map_err(|it| explain(path, it))?;
                let format = Format::of(&text).filter(|_| !text.starts_with(b"PK\x03\x04"));
                self.files.push(Input { format, path: path.into(), text, is_member: false });
                Ok(())
            }
        }
    }

    fn add_folder(&mut self, folder: &Path) -> Result<(), FileError> {
        let is_dead_link =
            |error: &walkdir::Error| error.io_error().is_some_and(|it| it.kind() == NotFound);
        let mut room = Room(LIMIT);
        for entry in WalkDir::new(folder).max_depth(DEPTH).follow_links(true).sort_by_file_name() {
            match entry {
                Ok(entry) if entry.file_type().is_file() => {
                    let name = entry.path().strip_prefix(folder).unwrap_or(entry.path());
                    File::open(entry.path())
                        .and_then(|file| self.add_member(folder, name, file, &mut room))
                        .map_err(|error| explain(entry.path(), error))?;
                }
                Err(error) if !is_dead_link(&error) => return Err(FileError::new(folder, error)),
                _ => {}
            }
        }
        Ok(())
    }

    fn add_tarball(&mut self, path: &Path, tar: impl Read) -> Result<(), FileError> {
        // Headers and long names count too.
        let (mut archive, mut room) = (tar::Archive::new(tar.take(LIMIT + 1)), Room(LIMIT));
        let mut stated = Room(LIMIT);
        let read = archive.entries().and_then(|mut entries| {
            entries.try_for_each(|entry| {
                let mut entry = entry?;
                stated.take(entry.size())?;
                let (name, kind) = (entry.path()?.into_owned(), entry.header().entry_type());
                if kind.is_file() || kind.is_gnu_sparse() {
                    self.add_member(path, &name, &mut entry, &mut room)?;
                }
                Ok(())
            })
        });
        // A gzip file's checksum comes last.
        let mut rest = archive.into_inner();
        let read = read.and_then(|()| io::copy(&mut rest, &mut io::sink()));
        Room(LIMIT)
            .take(LIMIT + 1 - rest.limit())
            .and(read)
            .map(drop)
            .map_err(|error| explain(path, error))
    }

    fn add_member(
        &mut self,
        folder: &Path,
        name: &Path,
        mut file: impl Read,
        room: &mut Room,
    ) -> io::Result<()> {
        let (name, mut bytes) = (name.strip_prefix(".").unwrap_or(name), Vec::new());
        file.by_ref().take(START).read_to_end(&mut bytes)?;
        let start = start_of(&bytes);
        // NVIDIA's OpenSM writes sections as ibdiagnet does, but with other columns.
        let is_other = infer::archive::is_tar(&start) || name.to_string_lossy().contains("smdb");
        let Some(format) = Format::of_member(&decode_text(&start)?).filter(|_| !is_other) else {
            self.passed_over.push(name.display().to_string());
            return Ok(());
        };
        file.take(LIMIT).read_to_end(&mut bytes)?;
        room.take(bytes.len() as u64)?;
        let text =
            decode_text(&if infer::archive::is_gz(&bytes) { room.gunzip(&bytes)? } else { bytes })?;
        let path = folder.join(name.strip_prefix("/").unwrap_or(name));
        self.files.push(Input { format: Some(format), path, text, is_member: true });
        Ok(())
    }
}
