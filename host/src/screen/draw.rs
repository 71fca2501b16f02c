//! One frame. It is laid out for 80 by 24, and a wider screen gets more columns.

use madcap_model::NamedPlace;
use madcap_model::text::{grouped, safe};
use ratatui::Frame;
use ratatui::layout::Constraint::{self, Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{self, Paragraph, Table};

use super::state::{HISTORY, Page, State};
use crate::render::top::words::{TIER_TITLES, brief, percent, wait_title, waiting};
use crate::render::top::{Board, Order, Row};

const WIDE: u16 = 120;
const NOTE: u16 = 9;

pub fn draw(frame: &mut Frame<'_>, state: &mut State) {
    let [title, body, keys] = Layout::vertical([Length(1), Fill(1), Length(1)]).areas(frame.area());
    let heading = state.board.as_ref().map_or("reading the fabric".into(), Board::heading);
    frame.render_widget(Line::from(vec!["madcap top  ".bold(), heading.into()]), title);
    let paused = if state.is_paused { " PAUSED ".black().on_yellow() } else { "".into() };
    frame.render_widget(
        Line::from(vec![paused, format!(" {}", state.time).into()]).right_aligned(),
        title,
    );
    match state.page.take() {
        Some(mut page) => {
            draw_page(frame, body, state, &mut page);
            state.page = Some(page);
        }
        None => draw_list(frame, body, state),
    }
    frame.render_widget(key_line(state), keys);
}

fn key_line(state: &State) -> Line<'_> {
    let filter = safe(state.filter.as_bytes());
    let keys: &[(&str, &str)] = match state.page {
        _ if state.is_typing => {
            return Line::from(format!("Filter: {filter}_   Enter keeps it, Esc clears it"));
        }
        Some(_) => &[("Esc", "back"), ("↑↓", "scroll"), ("p", "pause"), ("q", "quit")],
        None => &[
            ("c", "cause"),
            ("u", "use"),
            ("w", "wait"),
            ("e", "errors"),
            ("/", if filter.is_empty() { "filter" } else { &filter }),
            ("p", "pause"),
            ("Enter", "open"),
            ("q", "quit"),
        ],
    };
    keys.iter()
        .flat_map(|(key, what)| [key.to_string().bold().cyan(), format!(" {what}  ").into()])
        .collect()
}

/// Text that wraps, with the height that it takes at most.
fn prose(text: String, width: u16, most: u16) -> (Paragraph<'static>, Constraint) {
    let lines = textwrap::fill(&text, usize::from(width.max(1)));
    let height = lines.lines().count().min(most.into());
    (Paragraph::new(lines), Length(height as u16))
}

fn draw_list(frame: &mut Frame<'_>, area: Rect, state: &mut State) {
    let Some(board) = &state.board else { return };
    let (verdict, verdict_height) = prose(board.verdict(), area.width, 3);
    let (cautions, cautions_height) = prose(board.cautions().join(" "), area.width, 2);
    let tiers_height = if area.height < 16 { 0 } else { board.tiers.len().min(4) as u16 + 1 };
    let heights = [Length(tiers_height), verdict_height, cautions_height, Fill(1)];
    let [tiers, verdict_area, cautions_area, list] = Layout::vertical(heights).areas(area);

    let aligned = |cells: Vec<String>| {
        widgets::Row::new(
            cells
                .into_iter()
                .zip(0..)
                .map(|(it, column)| if column == 0 { Line::from(it) } else { right(it) }),
        )
    };
    let table =
        Table::new(board.tiers.iter().map(|it| aligned(it.cells())), [12, 7, 8, 5, 8, 10, 5, 8, 8]);
    frame.render_widget(table.header(aligned(TIER_TITLES.map(Into::into).into()).dim()), tiers);
    let tone = if board.rows.iter().any(Row::is_suspect) {
        Style::new().yellow().bold()
    } else {
        Style::new().green()
    };
    frame.render_widget(verdict.style(tone), verdict_area);
    frame.render_widget(cautions.dim(), cautions_area);

    state.room = usize::from(list.height.saturating_sub(1)).max(1);
    state.first_shown =
        state.first_shown.clamp((state.selected + 1).saturating_sub(state.room), state.selected);
    draw_links(frame, list, state, board);
}

fn right(text: String) -> Line<'static> {
    Line::from(text).right_aligned()
}

fn draw_links(frame: &mut Frame<'_>, area: Rect, state: &State, board: &Board) {
    let (is_wide, as_share) = (area.width >= WIDE, board.knows_tick());
    let (history, note) = if is_wide { (HISTORY as u16 * 2 / 3, 2 * NOTE) } else { (8, NOTE) };
    let used = ("Use", 4, Some(Order::Use));
    let extra = if is_wide { vec![("Rate", 7, None), used, ("Back", 4, None)] } else { vec![used] };
    let numbers = [
        (wait_title(as_share), 6, Some(Order::Wait)),
        ("Err", 4, Some(Order::Errors)),
        ("History", history, None),
        ("Note", note, Some(Order::Cause)),
    ];
    let taken: u16 = extra.iter().chain(&numbers).map(|it| it.1 + 1).sum();
    let name = (area.width.saturating_sub(taken + 1) / 2).min(44);
    let columns = [&[("From", name, None), ("To", name, None)][..], &extra, &numbers].concat();
    let titles = columns.iter().map(|&(title, width, order)| {
        let title =
            if order == Some(state.order) { title.bold().underlined() } else { title.into() };
        if width < 8 { Line::from(title).right_aligned() } else { Line::from(title) }
    });

    let shown =
        (state.first_shown..).take(state.room).map_while(|place| Some((place, state.row(place)?)));
    let rows = shown.map(|(place, row)| {
        let mut cells =
            Vec::from_iter(row.ends.iter().map(|end| Line::from(end_name(end, name.into()))));
        cells.extend(is_wide.then(|| right(row.rate.map_or("-".into(), |it| it.to_string()))));
        cells.push(right(percent(if is_wide { row.loads[0].share } else { row.highest_use() })));
        cells.extend(is_wide.then(|| right(percent(row.loads[1].share))));
        let mut marks = row.marks();
        while marks.join(" ").len() > note.into() {
            marks.pop();
        }
        cells.extend([
            right(waiting(row.waiting(), as_share)),
            right(brief(row.new_errors().map(|it| it as f64))),
            // Reversed, a full bar would look empty.
            Line::from(sparkline(state, row, history.into())).cyan().not_reversed(),
            Line::from(marks.join(" ")),
        ]);
        let style = if row.is_suspect() { Style::new().yellow().bold() } else { Style::new() };
        widgets::Row::new(cells).style(if place == state.selected {
            style.reversed()
        } else {
            style
        })
    });
    let table = Table::new(rows, columns.iter().map(|it| it.1));
    frame.render_widget(table.header(widgets::Row::new(titles).black().on_cyan()), area);
    if state.listed.is_empty() {
        let text = format!(
            "None of the {} links fits the filter. Esc clears it.",
            grouped(board.rows.len())
        );
        let below = Rect { y: area.y + 1, ..area }.intersection(area);
        frame.render_widget(
            Line::from(if board.rows.is_empty() { "No link was found.".into() } else { text }),
            below,
        );
    }
}

/// `leaf-1:20`. A name that does not fit loses its middle, since both ends tell nodes apart.
fn end_name(end: &NamedPlace, width: usize) -> String {
    let port = end.port.map(|port| format!(":{port}")).unwrap_or_default();
    let (letters, room) = (Vec::from_iter(end.name().chars()), width.saturating_sub(port.len()));
    if letters.len() <= room {
        return format!("{}{port}", end.name());
    }
    let [head, tail] = [room / 2, room.saturating_sub(1) / 2];
    format!(
        "{}…{}{port}",
        String::from_iter(&letters[..head]),
        String::from_iter(&letters[letters.len() - tail..])
    )
}

fn sparkline(state: &State, row: &Row, width: usize) -> String {
    const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let Some(history) = state.histories.get(&row.key()) else { return String::new() };
    let bar = |percent: &Option<u8>| match *percent {
        None => ' ',
        Some(0) => '·',
        Some(percent) => BARS[(usize::from(percent) * BARS.len() / 101).min(BARS.len() - 1)],
    };
    history.iter().skip(history.len().saturating_sub(width)).map(bar).collect()
}

fn draw_page(frame: &mut Frame<'_>, area: Rect, state: &mut State, page: &mut Page) {
    let Some(board) = &state.board else { return };
    let Some(row) = board.rows.iter().find(|row| page.ends.iter().all(|at| row.ids.contains(at)))
    else {
        return frame
            .render_widget(Line::from("This link is no longer in view. Esc goes back."), area);
    };
    let summary = row.explanation().map(|why| format!("This link {why}.")).unwrap_or_default();
    let (summary, height) = prose(summary, area.width, 3);
    let [summary_area, table_area] = Layout::vertical([height, Fill(1)]).areas(area);
    frame.render_widget(summary.yellow(), summary_area);

    let order = if row.ids == page.ends { [0, 1] } else { [1, 0] };
    let line = |title: &str, cell: &dyn Fn(usize) -> String| {
        [title.into(), cell(order[0]), cell(order[1])]
    };
    let as_share = board.knows_tick();
    let mut rows = vec![
        line("Use, as a sender", &|end| percent(row.loads[end].share)),
        line(if as_share { "Waiting" } else { "Ticks of waiting a second" }, &|end| {
            waiting(row.loads[end], as_share)
        }),
        ["History".into(), sparkline(state, row, HISTORY), String::new()],
    ];
    rows.extend(page.counters.iter().cloned().chain([Default::default()]));
    let cable = |text: String| vec![["Cable".into(), text, String::new()]];
    rows.extend(match &page.cable {
        Some(rows) => rows.clone().unwrap_or_else(|why| cable(safe(why.as_bytes()))),
        None => cable("being read".into()),
    });

    let (title_width, cell_width) = (26, area.width.saturating_sub(28) / 2);
    let lines = Vec::from_iter(rows.iter().flat_map(|cells| wrapped(cells, cell_width.into())));
    state.room = usize::from(table_area.height.saturating_sub(1)).max(1);
    page.first_shown = page.first_shown.min(lines.len().saturating_sub(state.room));
    let is_more = page.first_shown + state.room < lines.len();
    let header = line(if is_more { "↓ more" } else { "" }, &|end| {
        end_name(&row.ends[end], cell_width.into())
    });
    let table = Table::new(
        lines.into_iter().skip(page.first_shown).map(widgets::Row::new),
        [title_width, cell_width, cell_width],
    );
    frame.render_widget(table.header(widgets::Row::new(header).black().on_cyan()), table_area);
}

/// A row of a page, over as many lines as its cells need.
fn wrapped([title, a, b]: &[String; 3], width: usize) -> Vec<[String; 3]> {
    let cells = [a, b].map(|text| textwrap::wrap(text, width.max(1)));
    let line = |index: usize| {
        let [a, b] =
            [0, 1].map(|end| cells[end].get(index).map(|it| it.to_string()).unwrap_or_default());
        [if index == 0 { title.clone() } else { String::new() }, a, b]
    };
    (0..cells[0].len().max(cells[1].len())).map(line).collect()
}
