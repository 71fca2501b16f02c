//! The cells of a CSV file or a workbook.

use std::io::{self, Cursor, Read};

use calamine::{DataRef, Reader, Xlsx};

/// Each row has its number from 1, and its cells from the first column on.
pub type Rows = Vec<(usize, Vec<String>)>;

/// Stands for a cell that holds a date.
pub const DATE: &str = "\u{1}date";

/// All that a workbook may unpack to. A plan of the largest subnet takes about a tenth.
const LIMIT: u64 = 512 << 20;
/// What lies further right is somebody's notes.
const COLUMNS: usize = 256;
const CELLS: usize = 20_000_000;
/// A cell is cut to this many characters. No name is so long, though a note may be.
const CELL_LENGTH: usize = 255;

/// What is left of [`CELLS`]. A row, and a long text, count as several.
struct Room(usize);

impl Room {
    fn take(&mut self, rows: usize, cells: usize, bytes: usize) -> Result<(), &'static str> {
        let left = self.0.checked_sub(16 * rows + cells + bytes / 24);
        self.0 = left.ok_or("it has more than the limit of a million rows or 20 million cells")?;
        Ok(())
    }
}

pub fn is_workbook(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04")
}

pub fn of_text(text: &[u8], delimiter: u8) -> Result<Rows, &'static str> {
    let mut reader = csv::ReaderBuilder::new();
    let mut reader =
        reader.delimiter(delimiter).has_headers(false).flexible(true).from_reader(text);
    let (mut rows, mut record, mut number) = (Rows::new(), csv::ByteRecord::new(), 0);
    let mut room = Room(CELLS);
    let is_break = |byte: &u8| b"\r\n".contains(byte);
    while let (start, Ok(true)) =
        (reader.position().byte() as usize, reader.read_byte_record(&mut record))
    {
        // The reader passes over blank lines, which a spreadsheet counts. A cell's own line breaks it does not.
        let start = start - text[..start].iter().rev().take_while(|it| is_break(it)).count();
        let breaks =
            &text[start..start + text[start..].iter().take_while(|it| is_break(it)).count()];
        number += bstr::ByteSlice::replace(breaks, "\r\n", "\n").len() + usize::from(start == 0);
        // A spreadsheet may write a million rows of nothing but commas.
        let width = if record.as_slice().is_empty() { 0 } else { record.len().min(COLUMNS) };
        room.take(1, width, record.as_slice().len())?;
        let cells = record.iter().take(width).map(|cell| tidy(&String::from_utf8_lossy(cell)));
        rows.push((number, cells.collect()));
    }
    Ok(rows)
}

/// An apostrophe keeps a spreadsheet from taking a cell for a formula or a date.
fn tidy(cell: &str) -> String {
    let cell = cell.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    let cell = cell.char_indices().nth(CELL_LENGTH).map_or(cell, |(end, _)| &cell[..end]);
    let cell = cell.strip_prefix("=\"").and_then(|it| it.strip_suffix('"')).unwrap_or(cell);
    cell.strip_prefix('\'')
        .unwrap_or(cell)
        .replace('\u{a0}', " ")
        .replace(['\u{2010}', '\u{2011}', '\u{2013}'], "-")
}

/// Each sheet with its name.
pub fn of_workbook(bytes: &[u8]) -> Result<Vec<(String, Rows)>, String> {
    check_size(bytes).map_err(|error| error.to_string())?;
    let damaged = |error| format!("this is no .xlsx workbook, or a damaged one: {error}");
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let is_worksheet = |sheet: &&calamine::Sheet| {
        sheet.typ == calamine::SheetType::WorkSheet
            && sheet.visible == calamine::SheetVisible::Visible
    };
    let names = Vec::from_iter(
        workbook.sheets_metadata().iter().filter(is_worksheet).map(|it| it.name.clone()),
    );
    let (mut sheets, mut room) = (Vec::new(), Room(CELLS));
    for name in names {
        // A whole range would take memory for every cell up to the last, however few are filled.
        let (mut cells, mut rows) =
            (workbook.worksheet_cells_reader(&name).map_err(damaged)?, Rows::new());
        while let Some(cell) = cells.next_cell().map_err(damaged)? {
            let (number, column) =
                (cell.get_position().0 as usize + 1, cell.get_position().1 as usize);
            room.take(0, 1, 0)?;
            let text = match cell.get_value() {
                _ if column >= COLUMNS => continue,
                DataRef::Empty | DataRef::Error(_) => continue,
                DataRef::DateTime(_) | DataRef::DateTimeIso(_) => DATE.into(),
                value => calamine::Data::from(value.clone()).to_string(),
            };
            if rows.last().is_none_or(|row| row.0 != number) {
                room.take(1, 0, 0)?;
                rows.push((number, Vec::new()));
            }
            let row = &mut rows.last_mut().expect("one was just pushed").1;
            room.take(0, column.saturating_sub(row.len()), text.len())?;
            row.resize(row.len().max(column + 1), String::new());
            row[column] = tidy(&text);
        }
        sheets.push((name, rows));
    }
    Ok(sheets)
}

/// The sizes that an archive states may be false, so this counts.
fn check_size(bytes: &[u8]) -> io::Result<()> {
    let (mut archive, mut room) = (zip::ZipArchive::new(Cursor::new(bytes))?, LIMIT);
    for index in 0..archive.len() {
        let size = io::copy(&mut archive.by_index(index)?.take(room + 1), &mut io::sink())?;
        let too_large = || {
            io::Error::other(format!("it unpacks to more than the limit of {} MiB", LIMIT >> 20))
        };
        room = room.checked_sub(size).ok_or_else(too_large)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_numbered_as_a_spreadsheet_shows_them() {
        for end in ["\n", "\r\n", "\r"] {
            let text = ["", "a", "", "", "\"b\nb\",c", "d", ""].join(end);
            let numbers =
                Vec::from_iter(of_text(text.as_bytes(), b',').unwrap().iter().map(|it| it.0));
            assert_eq!(numbers, [2, 5, 6], "{end:?}");
        }
    }
}
