//! The cables that are there, against those of a plan.

mod absent;
mod advice;
mod expected;
mod table;

use std::collections::BTreeSet;

use expected::{End, Expected, ExpectedCable};
use madcap_model::text::few;
use madcap_model::{Absence, CablePlan, Kind, PortId, Row};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::{Area, Code, Facts, Judge};

const UNNAMED: &str = "their adapters still have factory names, so hosts cannot be told apart yet; each has an adapter at its end";

#[derive(Clone, Copy, Serialize)]
pub struct PlanTally {
    pub cables: usize,
    pub in_place: usize,
    /// The rows that list those cables, if the plan is a table. One may have two.
    pub rows: usize,
}

/// Cables in wrong ports tie together the ports that they should and do join.
struct Tangle<'a> {
    cables: Vec<&'a ExpectedCable>,
    ports: Vec<PortId>,
}

impl Judge<'_> {
    pub(super) fn cabling(&mut self, plan: Option<&CablePlan>) {
        let expected = match plan {
            Some(CablePlan::Fabric(plan)) => self.expect_fabric(plan),
            Some(CablePlan::Table(table)) => self.expect_table(table),
            None => {
                return self.not_asked(
                    Area::Cabling,
                    "there is no plan; give --expect",
                    "--expect",
                );
            }
        };
        let (in_place, wrong): (Vec<_>, Vec<_>) = expected
            .cables
            .iter()
            .partition(|cable| cable.ports().is_some_and(|[a, b]| self.actual(a) == Some(b)));
        self.cannot_judge_some(Area::Cabling, expected.unnamed, "cable", UNNAMED);
        self.plan = Some(PlanTally {
            cables: expected.cables.len(),
            in_place: in_place.len(),
            rows: expected.cables.iter().map(|cable| cable.rows.len()).sum(),
        });
        for cable in &expected.cables {
            let row = cable.rows.first();
            self.plan_rows.extend(cable.present().filter_map(|at| Some((at, row?.clone()))));
        }
        self.planned_rates(&in_place);
        let in_place: FxHashMap<PortId, &ExpectedCable> = in_place
            .into_iter()
            .flat_map(|cable| cable.present().map(move |at| (at, cable)))
            .collect();

        let mut seen = FxHashSet::default();
        for tangle in self.tangles(&wrong, &in_place) {
            // A table says nothing of the cables that it does not list.
            if self.tangle(&tangle, &expected, &in_place) || expected.whole.is_none() {
                seen.extend(tangle.ports);
            }
        }
        self.absent_nodes(&expected, &wrong);
        seen.extend(in_place.keys().chain(&expected.unjudged));
        self.extra_cables(&expected, &seen);
    }

    fn actual(&self, at: PortId) -> Option<PortId> {
        self.snapshot.port(at)?.peer.ok()
    }

    fn planned_rates(&mut self, cables: &[&ExpectedCable]) {
        let mut slow: Vec<(Facts, Vec<[PortId; 2]>)> = Vec::new();
        let mut rows = FxHashMap::default();
        for cable in cables {
            let (Some(planned), Some(link)) =
                (&cable.rate, cable.present().next().and_then(|at| self.link_at(at)))
            else {
                continue;
            };
            match link.rate().map(|rate| (rate, rate.data_mbps())) {
                Ok((rate, Some(mbps))) if !planned.is_met_by(mbps) => {
                    let facts = Facts::BelowPlan { rate, planned: planned.to_string() };
                    rows.insert(link.ids()[0], &cable.rows);
                    match slow.iter_mut().find(|it| it.0 == facts) {
                        Some((_, links)) => links.push(link.ids()),
                        None => slow.push((facts, vec![link.ids()])),
                    }
                }
                Ok(_) => {}
                Err(gap) => self.cannot_judge_unread(Area::Cabling, "planned rate", gap),
            }
        }
        for (facts, links) in slow {
            for (alike, links) in self.by_cause(links, cables.len()) {
                let places = links.iter().map(|link| self.labels.ends(link[0])).collect();
                let finding = self.raise(Code::RateBelowPlan, places, facts.clone());
                finding.rows = links.iter().flat_map(|link| rows[&link[0]]).cloned().collect();
                finding.alike = alike;
            }
        }
    }

    fn tangles<'c>(
        &self,
        wrong: &[&'c ExpectedCable],
        in_place: &FxHashMap<PortId, &ExpectedCable>,
    ) -> Vec<Tangle<'c>> {
        let free_ends =
            |index: usize| wrong[index].present().filter(|at| !in_place.contains_key(at));
        let mut planned: FxHashMap<PortId, Vec<usize>> = FxHashMap::default();
        for index in 0..wrong.len() {
            free_ends(index).for_each(|at| planned.entry(at).or_default().push(index));
        }
        let (mut left, mut seen) = (BTreeSet::from_iter(0..wrong.len()), FxHashSet::default());
        let mut tangles = Vec::new();
        while let Some(first) = left.pop_first() {
            let (mut cables, mut ports) = (vec![first], Vec::new());
            let mut queue = Vec::from_iter(free_ends(first));
            while let Some(at) = queue.pop() {
                if seen.insert(at) {
                    ports.push(at);
                    queue.extend(self.actual(at));
                    for &index in
                        planned.get(&at).into_iter().flatten().filter(|it| left.remove(it))
                    {
                        cables.push(index);
                        queue.extend(free_ends(index));
                    }
                }
            }
            cables.sort_unstable();
            ports.sort_by_key(|at| (self.snapshot.node(at.guid).kind, *at));
            tangles.push(Tangle {
                cables: cables.into_iter().map(|index| wrong[index]).collect(),
                ports,
            });
        }
        tangles
    }

    /// Returns false if all its cables lead to nodes that the fabric lacks, which are reported apart.
    fn tangle(
        &mut self,
        tangle: &Tangle<'_>,
        expected: &Expected<'_>,
        in_place: &FxHashMap<PortId, &ExpectedCable>,
    ) -> bool {
        let meant =
            Vec::from_iter(tangle.cables.iter().copied().filter(|cable| cable.ports().is_some()));
        let is_known =
            |at: PortId| expected.whole.as_ref().is_none_or(|back| back.node(at.guid).is_some());
        let is_there =
            tangle.ports.iter().any(|&at| is_known(at) && self.actual(at).is_some_and(is_known));
        let doubt = tangle.ports.iter().find_map(|&at| self.doubt(at));
        let conflict = meant
            .iter()
            .flat_map(|cable| cable.present())
            .find_map(|at| Some((at, in_place.get(&at)?)));
        let conflict = conflict.map(|(at, other)| {
            let rows = few(&other.rows);
            format!(
                "Correct the plan: it also gives {} to {rows}, which is in place.",
                self.labels.name_port(at)
            )
        });
        match (&meant[..], is_there, doubt) {
            ([], ..) => return false,
            (_, true, _) => {
                let advice = conflict.or_else(|| {
                    self.moves(&Vec::from_iter(meant.iter().filter_map(|it| it.ports())))
                });
                let (places, planned) =
                    (self.actual_links(&tangle.ports), self.planned_pairs(tangle));
                let finding =
                    self.raise(Code::CableSwapped, places, Facts::CablesSwapped { planned });
                (finding.rows, finding.advice) = (rows_of(&meant), advice);
            }
            (_, false, Some(gap)) => self.cannot_judge_unread(Area::Cabling, "cable", gap),
            (_, false, None) => {
                let places = meant.iter().map(|cable| self.place_of(cable)).collect();
                let finding = self.raise(Code::CableMissing, places, Facts::CableMissing);
                (finding.rows, finding.advice) = (rows_of(&meant), conflict);
            }
        }
        true
    }

    /// Why it is not known what is at the other end, if that was asked and failed.
    fn doubt(&self, at: PortId) -> Option<madcap_model::Gap> {
        self.snapshot.port(at)?.peer.err().filter(|gap| gap.is_failure())
    }

    fn place_of(&self, cable: &ExpectedCable) -> super::Ends {
        let name = |end: &End| match end {
            End::Present(at) => self.labels.name_port(*at),
            End::Absent { place, .. } => place.clone(),
        };
        cable.ends.iter().map(name).collect()
    }

    fn actual_links(&self, ports: &[PortId]) -> Vec<super::Ends> {
        let mut listed = FxHashSet::default();
        let firsts = ports
            .iter()
            .filter(|&&at| self.actual(at).is_some_and(|far| listed.insert(at.min(far))));
        firsts.map(|&at| self.labels.ends(at)).collect()
    }

    /// Each cable's ends, with a switch's first.
    fn planned_pairs(&self, tangle: &Tangle<'_>) -> Vec<[madcap_model::NamedPlace; 2]> {
        let rank = |end: &End| {
            end.port().map(|at| std::cmp::Reverse((self.snapshot.node(at.guid).kind, at)))
        };
        let mut pairs = Vec::from_iter(tangle.cables.iter().map(|cable| {
            let (place, ranks) = (self.place_of(cable), cable.ends.each_ref().map(rank));
            let first = usize::from(ranks[1] > ranks[0]);
            (ranks[first], [place[first].clone(), place[1 - first].clone()])
        }));
        pairs.sort_by_key(|pair| std::cmp::Reverse(pair.0));
        pairs.into_iter().map(|pair| pair.1).collect()
    }

    /// `seen` are the ports that have been judged.
    fn extra_cables(&mut self, expected: &Expected<'_>, seen: &FxHashSet<PortId>) {
        let unseen =
            self.snapshot.links().map(|link| link.ids()).filter(|ends| !seen.contains(&ends[0]));
        let Some(back) = &expected.whole else {
            return self.beyond_the_table(expected, unseen.collect());
        };
        for ends in unseen.filter(|ends| ends.iter().all(|at| back.node(at.guid).is_some())) {
            match ends.into_iter().find_map(|at| back.peer(at).err()) {
                Some(gap) => self.cannot_judge_unread(Area::Cabling, "cable", gap),
                None => drop(self.raise(
                    Code::CableExtra,
                    vec![self.labels.ends(ends[0])],
                    Facts::CableExtra,
                )),
            }
        }
        for Absence { mut nodes, doubt } in back.absences() {
            nodes.retain(|node| expected.lists_aggregation_nodes || node.kind != Kind::Aggregation);
            let ports =
                nodes.iter().flat_map(|node| node.ports.iter().map(|port| node.id(port.number)));
            let mut places = self.actual_links(&Vec::from_iter(ports));
            let (named, cables) = (
                Vec::from_iter(nodes.iter().map(|node| self.labels.name_node(node.guid))),
                places.len(),
            );
            if let Some(gap) = doubt {
                self.cannot_judge_some(Area::Cabling, cables, "cable", gap.why());
            } else if let Some(first) = named.first() {
                places.extend(places.is_empty().then(|| vec![first.clone()]));
                self.raise(Code::CableExtra, places, Facts::NodesExtra { nodes: named, cables });
            }
        }
    }
}

fn rows_of(cables: &[&ExpectedCable]) -> Vec<Row> {
    cables.iter().flat_map(|cable| &cable.rows).cloned().collect()
}
