//! Standard output, with its colours and width.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};
use std::os::fd::AsFd;

use anstream::{AutoStream, ColorChoice};
use comfy_table::{
    Attribute, Cell, CellAlignment, Color, ColumnConstraint, ContentArrangement, Table, presets,
};
use madcap_model::Gap;
use madcap_model::text::inert_json;
use serde::Serialize;

#[derive(Clone, Copy)]
pub enum Tone {
    Plain,
    Heading,
    /// Worth a look, though it was read.
    Warning,
    Skipped,
    Failed,
}

impl Tone {
    pub fn of<F>(gap: Gap<F>) -> Self {
        if gap.is_failure() { Self::Failed } else { Self::Skipped }
    }

    pub fn cell(self, text: impl ToString) -> Cell {
        let cell = Cell::new(text);
        match self {
            Self::Plain => cell,
            Self::Heading => cell.add_attribute(Attribute::Bold),
            Self::Warning => cell.fg(Color::DarkYellow),
            Self::Skipped => cell.add_attribute(Attribute::Dim),
            Self::Failed => cell.fg(Color::DarkRed),
        }
    }
}

pub fn cell(text: impl ToString) -> Cell {
    Cell::new(text)
}

pub fn gap_cell(gap: Gap) -> Cell {
    Tone::of(gap).cell(gap)
}

/// Stands for a value in a narrow column: `?` if it failed, and `-` if it was skipped.
pub fn unread(gap: Gap) -> Cell {
    Tone::of(gap).cell(if gap.failure().is_some() { "?" } else { "-" })
}

#[derive(Clone, Copy)]
pub enum Column {
    /// Wraps when the terminal is narrow.
    Text(&'static str),
    Short(&'static str),
    Number(&'static str),
}

impl Column {
    pub fn title(self) -> &'static str {
        let (Self::Text(title) | Self::Short(title) | Self::Number(title)) = self;
        title
    }
}

pub struct Out {
    writer: BufWriter<StdoutLock<'static>>,
    has_colour: bool,
}

impl Out {
    pub(crate) fn new() -> Self {
        let has_colour = AutoStream::choice(&io::stdout()) != ColorChoice::Never;
        Self { writer: BufWriter::with_capacity(1 << 16, io::stdout().lock()), has_colour }
    }

    /// That of the terminal, if there is one.
    pub fn width(&self) -> Option<usize> {
        Table::new().width().filter(|&width| width > 0).map(Into::into)
    }

    /// A line of its own, which wraps at words.
    pub fn line(&mut self, tone: Tone, text: impl ToString) -> io::Result<()> {
        self.table(&[Column::Text("")], [vec![tone.cell(text)]])
    }

    /// A table without borders. It has a heading row if any column has a title.
    pub fn table(
        &mut self,
        columns: &[Column],
        rows: impl IntoIterator<Item = Vec<Cell>>,
    ) -> io::Result<()> {
        let mut table = Table::new();
        table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
        let titles = columns.iter().map(|column| column.title());
        if titles.clone().any(|title| !title.is_empty()) {
            table.set_header(titles.map(|title| Tone::Heading.cell(title)));
        }
        table.add_rows(rows);
        for (index, (column, kind)) in table.column_iter_mut().zip(columns).enumerate() {
            column.set_padding((if index == 0 { 0 } else { 2 }, 0));
            if !matches!(kind, Column::Text(_)) {
                column.set_constraint(ColumnConstraint::ContentWidth);
            }
            if matches!(kind, Column::Number(_)) {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        // A pseudo-terminal that nobody has sized reports no columns at all.
        match table.width() {
            Some(0) => table.set_content_arrangement(ContentArrangement::Disabled),
            _ => &mut table,
        }
        .style_text_only();
        if self.has_colour {
            table.enforce_styling()
        } else {
            keep_width_without_styles(&mut table)
        };
        table.lines().try_for_each(|line| writeln!(self, "{}", line.trim_end()))
    }

    /// Indented for a person, and on one line for a program.
    pub fn json(&mut self, document: &impl Serialize) -> io::Result<()> {
        if io::stdout().is_terminal() {
            self.write_all(json_text(document)?.as_bytes())?;
        } else {
            serde_json::to_writer(&mut *self, document)?;
        }
        writeln!(self)
    }

    /// Writes the keys of `head`, and leaves the document open for [`Self::end_json`].
    pub fn begin_json(&mut self, head: &impl Serialize) -> io::Result<()> {
        let text = json_text(head)?;
        self.write_all(text.strip_suffix('}').unwrap_or(&text).trim_end().as_bytes())
    }

    pub fn end_json(&mut self, rest: &impl Serialize) -> io::Result<()> {
        writeln!(self, "{}", json_text(rest)?.replacen('{', ",", 1))
    }

    /// Flushes, and for a file waits until the disk has it: some report being full only then.
    pub fn sync(&mut self) -> io::Result<()> {
        self.flush()?;
        sync_stdout()
    }
}

pub fn sync_stdout() -> io::Result<()> {
    let file = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    if file.metadata()?.is_file() { file.sync_data() } else { Ok(()) }
}

fn json_text(document: &impl Serialize) -> io::Result<String> {
    Ok(match io::stdout().is_terminal() {
        true => inert_json(&serde_json::to_string_pretty(document)?),
        false => serde_json::to_string(document)?,
    })
}

/// The table library ties both styles and width to being on a terminal.
fn keep_width_without_styles(table: &mut Table) -> &mut Table {
    if let Some(width) = table.width() {
        table.set_width(width);
    }
    table.force_no_tty()
}

impl Write for Out {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.writer.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
