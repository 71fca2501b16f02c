//! What the screen shows, and what each key does to that.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use madcap_model::PortId;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use rustc_hash::FxHashMap;

use super::News;
use crate::render::top::{Board, CablePage, Order, PageRows, Row};

/// How many sweeps a link's history has.
pub const HISTORY: usize = 24;

pub struct State {
    pub board: Option<Board>,
    /// The local time at which it came.
    pub time: String,
    /// The indexes of the board's rows that pass the filter, in order.
    pub listed: Vec<usize>,
    /// Each link's use in hundredths, the latest last.
    pub histories: FxHashMap<[PortId; 2], VecDeque<Option<u8>>>,
    pub order: Order,
    pub filter: String,
    pub is_typing: bool,
    pub is_paused: bool,
    /// The selected place in `listed`, and the first that is on the screen.
    pub selected: usize,
    pub first_shown: usize,
    /// How many rows the screen has room for.
    pub room: usize,
    pub page: Option<Page>,
}

pub struct Page {
    pub ends: [PortId; 2],
    pub counters: PageRows,
    /// `None` while it is being read.
    pub cable: Option<CablePage>,
    pub first_shown: usize,
}

impl State {
    pub fn new(order: Order) -> Self {
        Self {
            board: None,
            time: String::new(),
            listed: Vec::new(),
            histories: FxHashMap::default(),
            order,
            filter: String::new(),
            is_typing: false,
            is_paused: false,
            selected: 0,
            first_shown: 0,
            room: 1,
            page: None,
        }
    }

    pub fn open_link(&self) -> Option<[PortId; 2]> {
        self.page.as_ref().map(|page| page.ends)
    }

    pub fn row(&self, place: usize) -> Option<&Row> {
        self.board.as_ref()?.rows.get(*self.listed.get(place)?)
    }

    pub fn take(&mut self, news: News) {
        match (news, &mut self.page) {
            (News::Board(_), _) if self.is_paused => {}
            (News::Board(board), _) => self.show(board),
            (News::Counters(..), Some(page)) if self.is_paused && !page.counters.is_empty() => {}
            (News::Counters(ends, rows), Some(page)) if page.ends == ends => page.counters = rows,
            (News::Cable(ends, cable), Some(page)) if page.ends == ends => page.cable = Some(cable),
            _ => {}
        }
    }

    fn show(&mut self, board: Board) {
        let mut before = std::mem::take(&mut self.histories);
        for row in &board.rows {
            let mut history = before.remove(&row.key()).unwrap_or_default();
            history.drain(..history.len().saturating_sub(HISTORY - 1));
            history.push_back(row.highest_use().map(|share| (100.0 * share).round() as u8));
            self.histories.insert(row.key(), history);
        }
        // At the top, it is the first place that is being watched. Below that, it is a link.
        let followed = self.row(self.selected).map(Row::key).filter(|_| self.selected > 0);
        (self.board, self.time) =
            (Some(board), jiff::Zoned::now().strftime("%H:%M:%S").to_string());
        self.list();
        let place = (0..self.listed.len()).find(|&place| self.row(place).map(Row::key) == followed);
        self.selected = place.unwrap_or(0);
    }

    fn list(&mut self) {
        let Some(board) = &self.board else { return };
        let filter = self.filter.to_lowercase();
        let passes = |row: &Row| {
            // The screen's own spelling of a port has a colon.
            let text = || {
                format!(
                    "{0} {1} {2}",
                    row.name(),
                    row.name().replace(" port ", ":"),
                    row.marks().join(" ")
                )
                .to_lowercase()
            };
            filter.is_empty() || filter.split_whitespace().all(|word| text().contains(word))
        };
        self.listed = board.in_order(self.order);
        self.listed.retain(|&index| passes(&board.rows[index]));
        self.selected = 0;
    }

    pub fn press(&mut self, key: KeyEvent) -> ControlFlow<()> {
        let has_control = key.modifiers.contains(KeyModifiers::CONTROL);
        match key.code {
            KeyCode::Char('c') if has_control => return ControlFlow::Break(()),
            KeyCode::Char(_) if has_control => {}
            code if self.is_typing => self.edit_filter(code),
            KeyCode::Char('q') | KeyCode::F(10) => return ControlFlow::Break(()),
            KeyCode::Char('p' | ' ') => self.is_paused = !self.is_paused,
            KeyCode::Esc | KeyCode::Left | KeyCode::Enter | KeyCode::Backspace
                if self.page.is_some() =>
            {
                self.page = None
            }
            code => match &mut self.page {
                Some(page) => page.first_shown = moved(page.first_shown, code, self.room),
                None => self.press_in_list(code),
            },
        }
        ControlFlow::Continue(())
    }

    fn press_in_list(&mut self, code: KeyCode) {
        let orders =
            [('c', Order::Cause), ('u', Order::Use), ('w', Order::Wait), ('e', Order::Errors)];
        match code {
            _ if let Some(&(_, order)) = orders.iter().find(|it| KeyCode::Char(it.0) == code) => {
                self.order = order;
                self.list();
            }
            KeyCode::Char('/') => self.is_typing = true,
            KeyCode::Esc => self.edit_filter(code),
            KeyCode::Enter | KeyCode::Right => {
                let page = |row: &Row| Page {
                    ends: row.ids,
                    counters: Vec::new(),
                    cable: None,
                    first_shown: 0,
                };
                self.page = self.row(self.selected).map(page);
            }
            _ => {
                self.selected =
                    moved(self.selected, code, self.room).min(self.listed.len().saturating_sub(1))
            }
        }
    }

    fn edit_filter(&mut self, code: KeyCode) {
        match code {
            KeyCode::Char(letter) if !letter.is_control() => self.filter.push(letter),
            KeyCode::Backspace => drop(self.filter.pop()),
            KeyCode::Esc => (self.filter, self.is_typing) = (String::new(), false),
            KeyCode::Enter | KeyCode::Down => self.is_typing = false,
            _ => {}
        }
        self.list();
    }
}

fn moved(place: usize, code: KeyCode, room: usize) -> usize {
    match code {
        KeyCode::Up | KeyCode::Char('k') => place.saturating_sub(1),
        KeyCode::Down | KeyCode::Char('j') => place.saturating_add(1),
        KeyCode::PageUp => place.saturating_sub(room),
        KeyCode::PageDown => place.saturating_add(room),
        KeyCode::Home | KeyCode::Char('g') => 0,
        KeyCode::End | KeyCode::Char('G') => usize::MAX,
        _ => place,
    }
}
