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
    File::open(path).and_then(decode_text).map_err(|error| FileError::new(path, error))
}

/// Like [`read_file`], for text that is already open.
pub fn decode_text(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.utf8_passthru(true).strip_bom(true).build(source).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Each line of `text` with its number from 1, whether lines end in LF, CRLF or CR.
pub fn numbered_lines(text: &[u8]) -> impl Iterator<Item = (&[u8], usize)> {
    text.lines().flat_map(|line| line.split_str("\r")).zip(1..)
}

/// Like [`read_file`], for a format that must be Unicode.
pub fn read_text(path: &Path) -> Result<String, FileError> {
    String::from_utf8(read_file(path)?).map_err(|error| {
        let offset = error.utf8_error().valid_up_to();
        FileError::at_offset(path, error.as_bytes(), offset, "not UTF-8; save the file as UTF-8")
    })
}
