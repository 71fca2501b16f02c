//! Switches with fewer uplinks than their peers, or with the same number spread less evenly.

use std::collections::{BTreeMap, BTreeSet};

use madcap_core::wire::{Guid, PortNumber};
use madcap_model::{Kind, Node, Selection};

use super::{ALIKE, Explained, name_pattern, usual};
use crate::check::{Area, Code, Facts, Judge, Severity};

const UNEVEN: &str = "A switch's uplinks are spread less evenly than its peers'";

const UNEVEN_NEXT_STEP: &str =
    "Look for an uplink that goes to the wrong switch. `madcap links SWITCH` shows each port.";

struct Uplinked<'a> {
    node: &'a Node,
    ports: Vec<PortNumber>,
    /// How many lead to each switch above.
    above: BTreeMap<Guid, usize>,
    sideways: usize,
    /// The ports whose neighbour did not answer.
    silent: usize,
}

impl Uplinked<'_> {
    fn spread(&self) -> Vec<usize> {
        let mut counts = Vec::from_iter(self.above.values().copied());
        counts.sort_unstable();
        counts
    }

    fn pattern(&self) -> String {
        name_pattern(&String::from_utf8_lossy(self.node.name().unwrap_or_default()))
    }
}

impl<'a> Judge<'a> {
    fn uplinked(&self, node: &'a Node) -> Uplinked<'a> {
        let (tier, above) = (self.tiers.get(node.guid), BTreeMap::new());
        let mut it = Uplinked { node, ports: Vec::new(), above, sideways: 0, silent: 0 };
        for port in &node.ports {
            match port.peer.map(|far| self.snapshot.node(far.guid)) {
                Ok(far) if far.is_switch() && self.tiers.get(far.guid) > tier => {
                    it.ports.push(port.number);
                    *it.above.entry(far.guid).or_default() += 1;
                }
                Ok(far) => {
                    it.sideways +=
                        usize::from(far.kind == Kind::Switch && self.tiers.get(far.guid) == tier)
                }
                Err(gap) => it.silent += usize::from(gap.is_failure()),
            }
        }
        it
    }

    pub(super) fn fewer_uplinks(&mut self, explained: &Explained) {
        let mut groups: BTreeMap<_, Vec<Uplinked<'_>>> = BTreeMap::new();
        for node in self.labels.in_order(Selection::FABRIC).into_iter().filter(|it| it.is_switch())
        {
            let (it, tier) = (self.uplinked(node), self.tiers.get(node.guid));
            // An entry that names no node is about leaves.
            match self
                .policy
                .expected(&[node], |it| it.uplinks.filter(|_| tier == 0 || it.node.is_some()))
            {
                Some(expected) if !explained.switches.contains(&node.guid) => {
                    self.expected_uplinks(&it, expected)
                }
                Some(_) => {}
                None => groups
                    .entry((tier, node.device_id, node.device_id.map(|_| node.port_count)))
                    .or_default()
                    .push(it),
            }
        }
        groups.into_values().for_each(|group| self.odd_switches(&group, explained));
    }

    fn expected_uplinks(&mut self, it: &Uplinked<'_>, expected: usize) {
        if it.ports.len() + it.silent < expected {
            let facts = Facts::FewerUplinks {
                uplinks: it.ports.len(),
                expected,
                peers: None,
                short_of: Vec::new(),
                empty_ports: Vec::new(),
                switches: 1,
            };
            self.raise(
                Code::UplinksMissing,
                vec![vec![self.labels.name_node(it.node.guid)]],
                facts,
            )
            .severity = Severity::Error;
        } else if it.ports.len() < expected {
            self.cannot_judge_some(
                Area::Layout,
                1,
                "switch",
                "the uplinks that it lacks may be on ports that did not answer",
            );
        }
    }

    fn odd_switches(&mut self, group: &[Uplinked<'_>], explained: &Explained) {
        // A torus or a dragonfly has no up.
        let is_tree = group.iter().map(|it| it.sideways).sum::<usize>()
            < group.iter().map(|it| it.ports.len()).sum();
        let common = usual(group.iter().map(|it| it.ports.len()));
        let Some((expected, peers)) =
            common.filter(|it| is_tree && it.1 >= 2 && 2 * it.1 >= group.len())
        else {
            return;
        };
        let full = Vec::from_iter(group.iter().filter(|it| it.ports.len() == expected));
        let Some((spread, even)) = usual(full.iter().map(|it| it.spread())) else { return };
        let models = Vec::from_iter(full.iter().filter(|it| it.spread() == spread));
        let patterns = BTreeSet::from_iter(full.iter().map(|it| it.pattern()));
        let mut causes: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for it in group.iter().filter(|it| !explained.switches.contains(&it.node.guid)) {
            let count = it.ports.len();
            // One with far fewer and another kind of name, as for storage, is built that way.
            let is_short = count + it.silent < expected
                && (2 * count > expected || patterns.contains(&it.pattern()));
            let is_uneven = count == expected
                && even >= 2
                && 2 * even >= full.len()
                && it.spread().last() >= spread.last()
                && it.spread().first() <= spread.first()
                && it.spread() != spread;
            if !is_short && !is_uneven {
                continue;
            }
            let shared = |model: &Uplinked<'_>| {
                model.above.keys().filter(|far| it.above.contains_key(far)).count()
            };
            let model =
                models.iter().max_by_key(|model| shared(model)).filter(|model| shared(model) > 0);
            // Where peers spread theirs unevenly too, any switch above may be meant to have fewer.
            let above = model
                .iter()
                .flat_map(|model| &model.above)
                .filter(|_| spread.first() == spread.last());
            let short_of = Vec::from_iter(
                above.filter(|(far, count)| it.above.get(far) < Some(count)).map(|it| *it.0),
            );
            let ports = model.iter().flat_map(|model| &model.ports).copied();
            let mut empty = Vec::from_iter(
                ports.filter(|&port| it.node.port(port).is_some_and(|it| it.peer.is_err())),
            );
            if count + empty.len() != expected {
                empty.clear();
            }
            let pod = Vec::from_iter(it.above.keys().filter(|_| short_of.is_empty()));
            // Two switches whose uplinks are swapped differ from their peers at the same switches above.
            let above = model.iter().flat_map(|model| &model.above).filter(|_| is_uneven);
            let involved =
                above.filter(|(far, count)| it.above.get(far) != Some(count)).map(|it| *it.0);
            let involved = BTreeSet::from_iter(involved.chain(short_of.iter().copied()));
            causes.entry((count, involved, pod)).or_default().push((it, empty, short_of));
        }
        for ((uplinks, ..), switches) in causes {
            let is_one_cause = switches.len() >= ALIKE || uplinks == expected;
            for alike in switches.chunks(if is_one_cause { switches.len() } else { 1 }) {
                let (first, empty, short_of) = &alike[0];
                let short_of =
                    Vec::from_iter(short_of.iter().map(|&guid| self.labels.name_node(guid)));
                let facts = match uplinks < expected {
                    true => Facts::FewerUplinks {
                        uplinks,
                        expected,
                        peers: Some(peers),
                        short_of,
                        empty_ports: empty
                            .iter()
                            .map(|&port| self.labels.name_port(first.node.id(port)))
                            .collect(),
                        switches: alike.len(),
                    },
                    false => Facts::LopsidedUplinks {
                        spread: first.spread(),
                        usual: spread.clone(),
                        peers: even,
                        short_of,
                    },
                };
                let places =
                    alike.iter().map(|it| vec![self.labels.name_node(it.0.node.guid)]).collect();
                let notice = self.raise(Code::UplinksMissing, places, facts);
                if uplinks == expected {
                    (notice.title, notice.next_step) = (UNEVEN, UNEVEN_NEXT_STEP);
                }
            }
        }
    }
}
