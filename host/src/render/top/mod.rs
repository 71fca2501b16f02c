//! `top`: links by their load. This file has its one table; `screen` has its live view.

mod board;
mod page;
pub mod words;

use std::io::{self, Write};

pub use board::{Board, Order, Row};
use board::{Status, Totals};
use madcap_analysis::traffic::{Load, RootKind};
use madcap_core::policy::Rate;
use madcap_model::text::count;
use madcap_model::{Labels, NamedPlace};
pub use page::{CablePage, PageRows, cable_page, counter_page};
use serde::Serialize;
use serde_json::json;
use words::{TIER_TITLES, brief, percent, wait_title, waiting};

use super::out::{Column, Out, Tone, cell};
use super::{Scene, View};

pub struct Table {
    pub board: Board,
    pub order: Order,
    pub limit: Option<usize>,
}

impl Table {
    fn rows(&self) -> impl Iterator<Item = &Row> {
        let rows = self.board.in_order(self.order).into_iter().map(|index| &self.board.rows[index]);
        rows.take(self.limit.unwrap_or(usize::MAX))
    }
}

impl View for Table {
    const LISTS_SKIPS: bool = false;

    fn text(&self, out: &mut Out, _: &Scene<'_>, _: &Labels<'_>) -> io::Result<()> {
        let (board, as_share) = (&self.board, self.board.knows_tick());
        let rows = self.rows().map(|row| {
            let tone = if row.is_suspect() { Tone::Warning } else { Tone::Plain };
            vec![
                cell(&row.ends[0]),
                cell(&row.ends[1]),
                cell(row.rate.map_or("-".into(), |it| it.to_string())),
                cell(percent(row.loads[0].share)),
                cell(percent(row.loads[1].share)),
                cell(waiting(row.waiting(), as_share)),
                cell(brief(row.new_errors().map(|it| it as f64))),
                tone.cell(row.marks().join(" ")),
            ]
        });
        let numbers = ["Use", "Back", wait_title(as_share), "Errors"].map(Column::Number);
        let names = [Column::Text("From"), Column::Text("To"), Column::Short("Rate")];
        out.table(&[&names[..], &numbers, &[Column::Short("Note")]].concat(), rows)?;
        if let Some(rest) =
            self.limit.and_then(|it| board.rows.len().checked_sub(it)).filter(|&it| it > 0)
        {
            out.line(
                Tone::Skipped,
                format!("Not listed: {}; --limit shows more.", count(rest, "link")),
            )?;
        }
        writeln!(out)?;
        let columns = Vec::from_iter(
            [Column::Short(TIER_TITLES[0])]
                .into_iter()
                .chain(TIER_TITLES[1..].iter().map(|it| Column::Number(it))),
        );
        out.table(
            &columns,
            board.tiers.iter().map(|it| it.cells().into_iter().map(cell).collect()),
        )?;
        writeln!(out)?;
        out.line(Tone::Heading, board.verdict())?;
        out.line(Tone::Skipped, [vec![board.heading() + "."], board.cautions()].concat().join(" "))
    }

    fn json<'a>(&'a self, _: &'a Scene<'a>) -> impl Serialize {
        let totals = |it: Totals| json!({ "mean_use": it.mean_use(), "highest_use": it.highest_use, "waiting_ports": it.waiting_ports });
        let tiers = self.board.tiers.iter().map(|it| {
            json!({ "name": it.name, "links": it.links, "up": totals(it.up), "down": totals(it.down), "new_errors": it.new_errors })
        });
        #[derive(Serialize)]
        struct Form<'a> {
            seconds: Option<f64>,
            links: Vec<LinkForm<'a>>,
            likely_cause: Option<LinkForm<'a>>,
            tiers: Vec<serde_json::Value>,
            cautions: Vec<String>,
        }
        Form {
            seconds: self.board.seconds,
            links: self.rows().map(LinkForm::of).collect(),
            likely_cause: self.board.causes().first().map(|row| LinkForm::of(row)),
            tiers: tiers.collect(),
            cautions: self.board.missing_hosts().into_iter().chain(self.board.cautions()).collect(),
        }
    }
}

#[derive(Serialize)]
struct EndForm<'a> {
    #[serde(flatten)]
    place: &'a NamedPlace,
    #[serde(flatten)]
    load: &'a Load,
}

#[derive(Serialize)]
struct LinkForm<'a> {
    a: EndForm<'a>,
    b: EndForm<'a>,
    rate: Option<Rate>,
    state: Option<String>,
    #[serde(rename = "use")]
    share: Option<f64>,
    marks: Vec<&'static str>,
    root: Option<RootKind>,
    ports_behind: Option<usize>,
    behind: Option<&'a NamedPlace>,
    text: Option<String>,
}

impl<'a> LinkForm<'a> {
    fn of(row: &'a Row) -> Self {
        let [a, b] = [0, 1].map(|end| EndForm { place: &row.ends[end], load: &row.loads[end] });
        Self {
            a,
            b,
            rate: row.rate,
            state: match row.status {
                Status::Up(state) => state.map(|it| it.to_string()),
                Status::Down => Some("Down".into()),
                Status::Unknown => None,
            },
            share: row.highest_use(),
            marks: row.marks(),
            root: row.root.map(|it| it.kind),
            ports_behind: row.root.map(|it| it.behind),
            behind: row.behind.as_ref(),
            text: row.explanation(),
        }
    }
}
