//! The sections of a `.db_csv`, each a table between `START_NAME` and `END_NAME`.

use std::path::Path;

use bstr::ByteSlice;
use csv::{ByteRecord, ReaderBuilder, Trim};
use madcap_core::wire::{Guid, PortNumber};
use madcap_model::{PortId, number};
use madcap_topology::{FileError, numbered_lines};
use rustc_hash::FxHashMap;

use crate::load::unquoted;

/// A spreadsheet pads each line with commas.
fn marker<'a>(line: &'a [u8], prefix: &[u8]) -> Option<&'a [u8]> {
    let name =
        unquoted(line).trim_end_with(|c| c == ',' || c.is_whitespace()).strip_prefix(prefix)?;
    name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').then_some(name)
}

pub fn section_start(line: &[u8]) -> Option<&[u8]> {
    marker(line, b"START_")
}

pub struct Sections<'a> {
    path: &'a Path,
    /// Each line with its number.
    lines: FxHashMap<&'a [u8], Vec<(&'a [u8], usize)>>,
}

pub struct Row<'a> {
    /// By their titles in small letters.
    columns: &'a FxHashMap<String, usize>,
    cells: &'a ByteRecord,
}

impl<'a> Sections<'a> {
    pub fn split(path: &'a Path, text: &'a [u8]) -> Result<Self, FileError> {
        let (mut lines, mut open) = (FxHashMap::default(), None);
        let unclosed = |name: &[u8], line| {
            let name = name.as_bstr();
            FileError::on_line(
                path,
                line,
                format!("START_{name} has no END_{name}: the file is cut short, or lost a line"),
            )
        };
        for (text, number) in numbered_lines(text) {
            if number > 30_000_000 {
                return Err(FileError::new(path, "it has more than the limit of 30 million lines"));
            }
            match (&mut open, section_start(text)) {
                (None, start) => open = start.map(|name| (name, number, Vec::new())),
                (Some((name, line, _)), Some(_)) => return Err(unclosed(name, *line)),
                (Some((name, ..)), None) if marker(text, b"END_") == Some(name) => {
                    lines.extend(open.take().map(|(name, _, rows)| (name, rows)));
                }
                (Some((.., rows)), None) => {
                    let text = unquoted(text);
                    rows.extend(
                        (!text.starts_with(b"#") && text.iter().any(|&it| it != b','))
                            .then_some((text, number)),
                    );
                }
            }
        }
        open.map_or(Ok(Self { path, lines }), |(name, line, _)| Err(unclosed(name, line)))
    }

    pub fn has(&self, name: &str) -> bool {
        self.lines.contains_key(name.as_bytes())
    }

    /// Gives `take` each row of a section, if the file has that.
    pub fn each(
        &self,
        name: &str,
        mut take: impl FnMut(&Row<'_>) -> Result<(), String>,
    ) -> Result<(), FileError> {
        let lines = self.lines.get(name.as_bytes()).map_or(&[][..], Vec::as_slice);
        let text = bstr::join("\n", lines.iter().map(|it| it.0));
        let mut reader = ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .trim(Trim::All)
            .from_reader(&text[..]);
        let (mut columns, mut cells) = (FxHashMap::default(), ByteRecord::new());
        for (index, &(_, line)) in lines.iter().enumerate() {
            let error = |cause| FileError::on_line(self.path, line, cause);
            reader.read_byte_record(&mut cells).map_err(|it| error(it.to_string()))?;
            if index == 0 {
                let titles = cells.iter().map(|it| it.to_str_lossy().to_ascii_lowercase()).zip(0..);
                columns.extend(titles.filter(|it| !it.0.is_empty()));
            } else if cells.len() < columns.len() || cells.as_slice().contains(&b'\n') {
                return Err(error(format!(
                    "this row of {name} lacks cells or a closing quote; the line may be wrapped"
                )));
            } else {
                take(&Row { columns: &columns, cells: &cells })
                    .map_err(|cause| error(format!("in {name}, {cause}")))?;
            }
        }
        Ok(())
    }
}

impl Row<'_> {
    /// `None` if the file lacks the column.
    pub fn bytes(&self, title: &str) -> Option<&[u8]> {
        let mut buffer = [0; 64];
        let lower = buffer.get_mut(..title.len())?;
        lower.copy_from_slice(title.as_bytes());
        lower.make_ascii_lowercase();
        self.cells.get(*self.columns.get(lower.to_str().ok()?)?)
    }

    /// `None` also for each of the ways in which the file says that it has no value.
    pub fn text(&self, title: &str) -> Option<&str> {
        let text = self.bytes(title)?.to_str().ok()?;
        (!["", "N/A", "NA", "-1", "0xfffffffffffffffe"]
            .iter()
            .any(|it| it.eq_ignore_ascii_case(text)))
        .then_some(text)
    }

    pub fn number<T: TryFrom<u64>>(&self, title: &str) -> Option<T> {
        number::parse(self.text(title)?)
    }

    pub fn required<T: TryFrom<u64>>(&self, title: &str) -> Result<T, String> {
        self.number(title)
            .ok_or_else(|| format!("{title} is missing, or is not a number in its range"))
    }

    pub fn node(&self) -> Result<Guid, String> {
        self.required("NodeGUID").map(Guid)
    }

    /// The column's title differs from section to section.
    pub fn port(&self, title: &str) -> Result<PortId, String> {
        Ok(PortId { guid: self.node()?, port: PortNumber(self.required(title)?) })
    }
}
