//! `links`: each cable, with its rate beside the best that its ends can do.

use std::cmp::Reverse;
use std::io;

use comfy_table::Cell;
use madcap_analysis::check::Severity;
use madcap_core::policy::Rate;
use madcap_core::policy::link::Verdict;
use madcap_core::wire::{PortNumber, PortState};
use madcap_model::{Gap, Link, Node, NodeRef, Port, Tagged, Technology};
use rustc_hash::FxHashSet;
use serde::Serialize;

use super::out::{Column, Out, Tone, cell, gap_cell, unread};
use super::{Labels, Scene, Streamed, View};

pub struct Links;

/// What is wrong with a link. The worst sorts first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Concern {
    /// As `check` would have it.
    pub severity: Severity,
    /// The thousandths of its rate that the link has lost.
    loss: Reverse<u64>,
    pub text: String,
}

/// `expects_active` says that a subnet manager has run.
pub fn concern(link: &Link<'_>, expects_active: bool) -> Option<Concern> {
    let rate = match (link.verdict(), link.rate()) {
        (Ok(Verdict::Degraded { expected }), Ok(rate)) => {
            Some(link.downgrade().map(|it| it.to_string()).unwrap_or_else(|| {
                let limit = link.likely_limit().map(|it| format!("; {it} is the likely limit"));
                format!("runs at {rate}, not {expected}{}", limit.unwrap_or_default())
            }))
        }
        _ => None,
    };
    let state = link.state().ok().filter(|&state| expects_active && state != PortState::ACTIVE);
    let is_error = state.is_some() || (rate.is_some() && link.likely_limit().is_none());
    let concerns = [
        rate,
        state.map(|it| format!("stays in {it}")),
        link.poor_quality().map(|it| format!("link quality is {it}")),
    ];
    Some(Concern {
        text: concerns.into_iter().flatten().reduce(|all, next| format!("{all}; {next}"))?,
        severity: if is_error { Severity::Error } else { Severity::Warning },
        loss: Reverse(if state.is_some() { 1000 } else { link.shortfall() }),
    })
}

/// One word if the ends agree, and otherwise that of each.
fn quality_cell(link: &Link<'_>) -> Cell {
    let ends = link.qualities();
    let tone = if link.poor_quality().is_some() { Tone::Warning } else { Tone::Plain };
    let [near, far] =
        ends.map(|end| end.map_or_else(|gap| unread(gap).content(), |it| it.to_string()));
    tone.cell(if near == far { near } else { format!("{near} / {far}") })
}

/// A port without a known link is listed when it was asked about, or might have one.
fn is_listed_unlinked(scene: &Scene<'_>, port: &Port) -> bool {
    let is_named = scene.selection.port.is_some();
    let is_asked_about =
        !scene.selection.is_fabric() && (is_named || port.number != PortNumber::MANAGEMENT);
    port.peer.is_err_and(|gap| is_asked_about || gap.failure().is_some())
}

impl View for Links {
    fn text(&self, out: &mut Out, scene: &Scene<'_>, labels: &Labels<'_>) -> io::Result<()> {
        let mut rows = Vec::new();
        let has_quality = scene.snapshot.technology() == Technology::OmniPath;
        let mut listed = FxHashSet::default();
        for node in labels.in_order(scene.selection) {
            for port in scene.selection.ports(node) {
                let link = scene.snapshot.link(node, port);
                let rest = match link {
                    Some(_) if port.peer.is_ok_and(|peer| listed.contains(&peer)) => continue,
                    Some(link) => linked(&link, labels),
                    None if is_listed_unlinked(scene, port) => unlinked(port),
                    None => continue,
                };
                listed.insert(node.id(port.number));
                let mut row: Vec<Cell> = [
                    cell(labels.node(node.guid)),
                    cell(labels.port_number(node.guid, port.number)),
                ]
                .into_iter()
                .chain(rest)
                .collect();
                if has_quality {
                    row.insert(row.len() - 1, link.as_ref().map_or_else(|| cell(""), quality_cell));
                }
                rows.push(row);
            }
        }
        let mut columns = vec![
            Column::Text("Node"),
            Column::Number("Port"),
            Column::Text("Peer"),
            Column::Number("Port"),
            Column::Short("Rate"),
            Column::Number("Gb/s"),
            Column::Short("State"),
        ];
        columns.extend(has_quality.then_some(Column::Short("Quality")));
        columns.push(Column::Text("Note"));
        out.table(&columns, rows)
    }

    fn json<'a>(&'a self, scene: &'a Scene<'a>) -> impl Serialize {
        #[derive(Serialize)]
        struct Form<L, U> {
            links: L,
            unlinked_ports: U,
        }
        #[derive(Serialize)]
        struct Unlinked<'a> {
            #[serde(flatten)]
            node: NodeRef<'a>,
            port: u8,
            state: Option<String>,
            rate: Tagged<Rate>,
            peer: Tagged<()>,
        }
        let Scene { snapshot, selection, .. } = *scene;
        let is_selected = move |(node, port): (&Node, &Port)| {
            selection.has_node(snapshot, node.guid)
                && selection.port.is_none_or(|only| only == port.number)
        };
        let unlinked = move || {
            let ports = selection
                .nodes(snapshot)
                .flat_map(move |node| selection.ports(node).map(move |port| (node, port)));
            ports.filter(move |it| is_listed_unlinked(scene, it.1)).map(|(node, port)| Unlinked {
                node: node.node_ref(),
                port: port.number.0,
                state: port.state().map(|state| state.to_string()),
                rate: port.rate.into(),
                peer: port.peer.map(drop).into(),
            })
        };
        Form {
            links: Streamed(move || {
                snapshot.links().filter(move |link| link.ends.into_iter().any(is_selected))
            }),
            unlinked_ports: Streamed(unlinked),
        }
    }
}

fn linked(link: &Link<'_>, labels: &Labels<'_>) -> [Cell; 6] {
    let [_, (peer, peer_port)] = link.ends;
    let note = match (link.verdict(), link.best_rate()) {
        (Ok(Verdict::Degraded { expected }), _) if let Some(limit) = link.likely_limit() => {
            Tone::Warning.cell(format!("both ends allow {expected}; {limit} is the likely limit"))
        }
        (Ok(Verdict::Degraded { expected }), _) => Tone::Failed.cell(
            link.downgrade()
                .map(|it| it.to_string())
                .unwrap_or_else(|| format!("degraded: both ends allow {expected}")),
        ),
        (Ok(Verdict::Configured), Some(best)) => Tone::Skipped
            .cell(format!("limited by the enabled speeds or widths; both ends support {best}")),
        (Err(gap @ Gap::Failed(_)), _) => gap_cell(gap),
        _ => cell(""),
    };
    let state = match link.state() {
        Ok(PortState::ACTIVE) => cell(PortState::ACTIVE),
        Ok(state) => Tone::Warning.cell(state),
        Err(gap) => unread(gap),
    };
    let gbps = link
        .rate()
        .ok()
        .and_then(|rate| rate.data_mbps())
        .map(|mbps| (f64::from(mbps) / 100.0).round() / 10.0);
    let gbps = gbps.map_or_else(|| cell(""), cell);
    [
        cell(labels.node(peer.guid)),
        cell(labels.port_number(peer.guid, peer_port.number)),
        link.rate().map_or_else(unread, cell),
        gbps,
        state,
        note,
    ]
}

fn unlinked(port: &Port) -> [Cell; 6] {
    let note = match (port.peer, port.attribute()) {
        (Err(Gap::Skipped(_)), Ok(info)) if info.state() == PortState::DOWN => {
            Tone::Skipped.cell(info.physical_state())
        }
        (Err(Gap::NOT_IN_FILE), _) => Tone::Skipped.cell("the file has no link here"),
        (peer, _) => peer.err().map_or_else(|| cell(""), gap_cell),
    };
    let state =
        port.state().map_or_else(|| port.attribute().map_or_else(unread, |_| cell("")), cell);
    let peer = port.peer.err().map_or_else(|| cell(""), unread);
    [peer, cell(""), port.rate.map_or_else(unread, cell), cell(""), state, note]
}
