//! Reading files as people save them, and saying where one is wrong.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use encoding_rs_io::DecodeReaderBytesBuilder;

/// What is wrong with a file, and where.
#[derive(Debug, thiserror::Error)]
pub struct FileError {
    path: PathBuf,
    line: Option<usize>,
    cause: String,
}

impl FileError {
    /// A fault of the file as a whole.
    pub fn new(path: &Path, cause: impl ToString) -> Self {
        Self { path: path.to_owned(), line: None, cause: cause.to_string() }
    }

    /// A fault on `line`, counted from 1.
    pub fn on_line(path: &Path, line: usize, cause: impl ToString) -> Self {
        Self { line: Some(line), ..Self::new(path, cause) }
    }

    /// A fault at byte `offset` of the file's `text`.
    pub fn at_offset(path: &Path, text: &[u8], offset: usize, cause: impl ToString) -> Self {
        let before = &text[..offset.min(text.len())];
        Self::on_line(path, before.find_iter("\n").count() + 1, cause)
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        write!(f, ": {}", self.cause)
    }
}

/// Reads a text file without its byte order mark, and as UTF-8 if the mark says UTF-16.
/// Any other bytes are kept as they are, since a node's description may hold any.
pub fn read_file(path: &Path) -> Result<Vec<u8>, FileError> {
    decode_text(&read_bytes(path)?).map_err(|error| FileError::new(path, error))
}

/// Reads a file, or a pipe, of up to 2 GiB. A snapshot of a full subnet with its routes has under 1.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>, FileError> {
    read_up_to(path, 2 << 30)
}

fn read_up_to(path: &Path, limit: u64) -> Result<Vec<u8>, FileError> {
    let read = || {
        let (file, mut bytes) = (File::open(path)?, Vec::new());
        let size = file.metadata()?.len();
        if size > limit || file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
            return Err(io::Error::other(format!(
                "the file is larger than the limit of {} MiB",
                limit >> 20
            )));
        }
        Ok(bytes)
    };
    read().map_err(|error: io::Error| FileError::new(path, error))
}

/// Like [`read_file`], for a file that is already read.
pub fn decode_text(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.utf8_passthru(true).strip_bom(true).build(bytes).read_to_end(&mut text)?;
    Ok(text)
}

/// Each line of `text` with its number from 1, whether lines end in LF, CRLF or CR.
pub fn numbered_lines(text: &[u8]) -> impl Iterator<Item = (&[u8], usize)> {
    text.lines().flat_map(|line| line.split_str("\r")).zip(1..)
}

/// Like [`read_file`], for a format that people type. It must be Unicode, and of up to 16 MiB.
pub fn read_text(path: &Path) -> Result<String, FileError> {
    let text =
        decode_text(&read_up_to(path, 16 << 20)?).map_err(|error| FileError::new(path, error))?;
    String::from_utf8(text).map_err(|error| {
        let offset = error.utf8_error().valid_up_to();
        FileError::at_offset(path, error.as_bytes(), offset, "not UTF-8; save the file as UTF-8")
    })
}
