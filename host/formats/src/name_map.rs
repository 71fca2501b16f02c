//! The node name map of infiniband-diags, and files of the same shape.

use std::path::Path;

use bstr::ByteSlice;
use madcap_model::{NameMap, number};
use madcap_topology::{FileError, numbered_lines, read_file};

/// Reads lines of `0x0002c90300001234 "name"`.
pub fn load_name_map(path: &Path) -> Result<NameMap, FileError> {
    let mut names = NameMap::default();
    for (line, guid, rest) in entries(path)? {
        let error = |cause: &str| FileError::on_line(path, line, cause);
        let guid = number::parse_guid(&guid).ok_or_else(|| {
            error(&format!("{guid:?} is not a GUID; expected 0x0002c90300001234 \"name\""))
        })?;
        let name = match rest.strip_prefix(['"', '“']) {
            Some(quoted) => {
                quoted
                    .split_once(['"', '”'])
                    .ok_or_else(|| error("the name lacks its closing quote"))?
                    .0
            }
            None => rest.split('#').next().unwrap_or_default().trim(),
        };
        if name.is_empty() {
            return Err(error("the GUID has no name after it"));
        }
        names.add(guid, name);
    }
    Ok(names)
}

/// The number, first word and rest of each line that is not blank or a `#` comment.
pub fn entries(path: &Path) -> Result<Vec<(usize, String, String)>, FileError> {
    const MOST_ENTRIES: usize = 1_000_000;
    let bytes = read_file(path)?;
    let mut entries = Vec::new();
    for (line, number) in numbered_lines(&bytes) {
        if line.trim_ascii_start().starts_with(b"#") {
            continue;
        }
        let line = line
            .to_str()
            .map_err(|_| FileError::on_line(path, number, "not UTF-8; save the file as UTF-8"))?;
        let line = line.trim();
        let (word, rest) =
            line.split_at(line.find(|c: char| c.is_whitespace() || c == '"').unwrap_or(line.len()));
        if entries.len() == MOST_ENTRIES {
            return Err(FileError::on_line(
                path,
                number,
                "more than the limit of 1,000,000 entries",
            ));
        } else if !line.is_empty() {
            entries.push((number, word.to_owned(), rest.trim().to_owned()));
        }
    }
    Ok(entries)
}
