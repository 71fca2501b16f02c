//! The nodes that only the plan has. Those that are cabled together, or are one host, make one finding.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use petgraph::unionfind::UnionFind;

use super::expected::{End, Expected, ExpectedCable};
use super::rows_of;
use crate::check::{Area, Code, Facts, Judge};

fn absent_ends(cable: &ExpectedCable) -> impl Iterator<Item = usize> {
    cable
        .ends
        .iter()
        .filter_map(|end| if let End::Absent { node, .. } = end { Some(*node) } else { None })
}

impl Judge<'_> {
    pub(super) fn absent_nodes(&mut self, expected: &Expected<'_>, wrong: &[&ExpectedCable]) {
        let (mut together, mut cable_counts) =
            (UnionFind::new(expected.absent.len()), vec![0; expected.absent.len()]);
        let mut first_of_host = BTreeMap::new();
        for (index, node) in expected.absent.iter().enumerate() {
            if let Some(host) = &node.absent_host {
                together.union(index, *first_of_host.entry(host).or_insert(index));
            }
        }
        for cable in wrong {
            absent_ends(cable).for_each(|node| cable_counts[node] += 1);
            absent_ends(cable).reduce(|a, b| usize::from(together.union(a, b)));
        }
        let mut groups: BTreeMap<usize, (Vec<usize>, Vec<&ExpectedCable>)> = BTreeMap::new();
        for node in 0..expected.absent.len() {
            groups.entry(together.find(node)).or_default().0.push(node);
        }
        for cable in wrong {
            if let Some(node) = absent_ends(cable).next() {
                groups.entry(together.find(node)).or_default().1.push(cable);
            }
        }
        for (mut nodes, cables) in groups.into_values() {
            if let Some(gap) =
                cables.iter().flat_map(|cable| cable.present()).find_map(|at| self.doubt(at))
            {
                self.cannot_judge_some(Area::Cabling, cables.len(), "cable", gap.why());
                continue;
            }
            nodes.sort_by_key(|&node| Reverse(cable_counts[node]));
            let nodes =
                Vec::from_iter(nodes.into_iter().map(|node| expected.absent[node].place.clone()));
            let mut places = Vec::from_iter(cables.iter().map(|cable| {
                let mut place = self.place_of(cable);
                place.rotate_left(usize::from(cable.ends[0].port().is_some()));
                place
            }));
            places.extend(places.is_empty().then(|| vec![nodes[0].clone()]));
            let mut ports = cables.iter().flat_map(|cable| cable.present());
            let advice = ports.find_map(|at| Some((at, self.actual(at)?))).map(|(at, far)| {
                let [at, far] = [at, far].map(|it| self.labels.name_port(it));
                format!("{at} leads to {far}. If that is the node that is meant, correct its name or the plan.")
            });
            let finding = self.raise(
                Code::CableMissing,
                places,
                Facts::NodesMissing { nodes, cables: cables.len() },
            );
            (finding.rows, finding.advice) = (rows_of(&cables), advice);
        }
    }
}
