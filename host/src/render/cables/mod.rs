//! `cables`: each cable with both its ends, the worst first.

mod json;
pub mod page;
mod table;

use std::cmp::Reverse;
use std::io::{self, Write};

use madcap_analysis::check::{Area, Finding, Report};
use madcap_core::wire::PortState;
use madcap_model::text::{count, safe};
use madcap_model::{BerStage, Cable, Labels, Port, PortId, Snapshot};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::check::{verdict, write_findings, write_unjudged};
use super::gaps::{is_unexplained, write_key_hint};
use super::out::{Out, Tone};
use super::{Scene, View};

pub struct Cables<'a> {
    /// The links come before the ports without one.
    cables: Vec<Cable<'a>>,
    has_pages: bool,
    /// Only what is about those cables.
    report: Report,
}

fn places(finding: &Finding) -> impl Iterator<Item = PortId> {
    finding.places.iter().flatten().filter_map(|end| end.id())
}

/// Whether a port without a link has, or once had, a cable.
fn is_in_use(port: &Port) -> bool {
    port.module().is_ok() || port.of_cable(|it| &it.last_down).is_ok_and(Option::is_some)
}

fn optional(text: Option<&String>) -> String {
    text.map(|it| safe(it.as_bytes())).unwrap_or_default()
}

impl<'a> Cables<'a> {
    /// `is_search` says that the cables are only some of those that the report is about.
    pub fn new(
        snapshot: &'a Snapshot,
        has_pages: bool,
        mut cables: Vec<Cable<'a>>,
        mut report: Report,
        is_search: bool,
    ) -> Self {
        let shown: FxHashSet<PortId> = cables.iter().flat_map(|it| it.ids()).collect();
        let mut rank: FxHashMap<PortId, usize> = FxHashMap::default();
        for list in [&mut report.findings, &mut report.notices] {
            // States and MTUs are the subnet manager's doing.
            list.retain(|it| {
                it.code.area() != Area::States && places(it).any(|at| shown.contains(&at))
            });
        }
        for (index, finding) in report.findings.iter().chain(&report.notices).enumerate() {
            places(finding).for_each(|at| _ = rank.entry(at).or_insert(index));
        }
        report
            .unjudged
            .retain(|it| [Area::BitErrors, Area::Modules].contains(&it.area) && !is_search);

        let labels = Labels::new(snapshot);
        let name = |cable: &Cable<'_>| labels.node(cable.near.0.guid);
        cables.sort_by(|a, b| {
            a.near.0.kind.cmp(&b.near.0.kind).then_with(|| natord::compare(name(a), name(b)))
        });
        cables.sort_by_cached_key(|cable| {
            // The bits of a positive number sort as the number does.
            let worst = |stage| {
                let rates =
                    cable.ends().filter_map(|end| end.1.of_cable(|it| &it.ber).ok()?.rate(stage));
                Reverse(rates.map(f64::to_bits).max().unwrap_or(0))
            };
            let rank = cable.ids().filter_map(|at| rank.get(&at)).min().copied();
            (cable.far.is_none(), rank.unwrap_or(usize::MAX), BerStage::ALL.map(worst))
        });
        Self { cables, has_pages, report }
    }

    pub fn only_faulty(mut self) -> Self {
        let all = self.report.findings.iter().chain(&self.report.notices);
        let faulty: FxHashSet<PortId> = all.flat_map(places).collect();
        let is_down = |cable: &Cable<'_>| cable.far.is_none() && is_in_use(cable.near.1);
        self.cables.retain(|cable| is_down(cable) || cable.ids().any(|at| faulty.contains(&at)));
        self
    }

    /// The links, and the ports without one.
    fn split(&self) -> (&[Cable<'a>], &[Cable<'a>]) {
        self.cables.split_at(self.cables.partition_point(|it| it.far.is_some()))
    }
}

impl View for Cables<'_> {
    fn text(&self, out: &mut Out, scene: &Scene<'_>, labels: &Labels<'_>) -> io::Result<()> {
        let (links, unlinked) = self.split();
        let (down, empty): (Vec<Cable<'_>>, _) =
            unlinked.iter().partition(|it| is_in_use(it.near.1));
        let others = (!down.is_empty())
            .then(|| format!(", and {} with a cable but no known link", count(down.len(), "port")));
        out.line(
            Tone::Heading,
            format!("{}{}.", count(links.len(), "link"), others.unwrap_or_default()),
        )?;
        write_findings(out, &self.report)?;
        if self.has_pages {
            let only = empty.iter().filter(|_| self.cables.len() == 1);
            down.iter()
                .chain(links)
                .chain(only)
                .try_for_each(|&cable| page::write(out, cable, labels))?;
        } else {
            table::write_unlinked(out, &down, labels)?;
            table::write_links(out, links, labels)?;
            table::write_empty(
                out,
                if scene.selection.is_fabric() { &[] } else { &empty },
                labels,
            )?;
        }
        write_unjudged(out, self.report.unjudged.iter().filter(|it| is_unexplained(it, scene.gaps)))
    }

    fn json<'a>(&'a self, _scene: &'a Scene<'a>) -> impl Serialize {
        let (links, unlinked) = self.split();
        json::document(links, unlinked, &self.report)
    }

    fn closing(&self, out: &mut Out, scene: &Scene<'_>) -> io::Result<()> {
        write_key_hint(out, scene.gaps)?;
        writeln!(out)?;
        let down = self
            .split()
            .1
            .iter()
            .filter(|it| it.near.1.state() == Some(PortState::DOWN) && is_in_use(it.near.1))
            .count();
        if down > 0 {
            out.line(
                Tone::Warning,
                format!("Down, with a cable or after having one: {}.", count(down, "port")),
            )?;
        }
        out.line(Tone::Heading, verdict(&self.report, scene.gaps.is_complete()))
    }
}
