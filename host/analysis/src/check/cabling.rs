//! The cables that are there, against those of a plan.

use std::collections::{BTreeMap, BTreeSet};

use madcap_model::{Absence, Labels, Matching, PortId, Snapshot};

use super::{Area, Code, Ends, Facts, Judge};

/// Where a port's cable should lead.
#[derive(Clone, Copy, PartialEq)]
enum Planned {
    Present(PortId),
    /// To a node that the fabric lacks. The port is the plan's.
    Absent(PortId),
}

impl Judge<'_> {
    pub(super) fn cabling(&mut self, plan: Option<&Snapshot>) {
        let Some(plan) = plan else {
            return self.not_asked(Area::Cabling, "there is no plan; give --expect", "--expect");
        };
        let (matching, plan_labels) =
            (Matching::by_guid_or_name(plan, self.snapshot), Labels::new(plan));
        let back = matching.reversed();
        let mut planned: BTreeMap<PortId, Planned> = BTreeMap::new();
        for link in plan.links() {
            let [near, far] = link.ids();
            for (near, far) in [(near, far), (far, near)] {
                planned.extend(matching.port(near).map(|at| {
                    (at, matching.port(far).map_or(Planned::Absent(far), Planned::Present))
                }));
            }
        }
        let actual = |at: PortId| self.snapshot.port(at).and_then(|port| port.peer.ok());
        let cabled = self.snapshot.links().flat_map(|link| link.ids());
        let mut wrong: BTreeSet<PortId> = planned.keys().copied().chain(cabled).collect();
        wrong.retain(|&at| planned.get(&at).copied() != actual(at).map(Planned::Present));

        // A cable in the wrong port ties together the ports that it should and does join.
        while let Some(first) = wrong.pop_first() {
            let (mut tangle, mut next) = (vec![first], 0);
            while let Some(&at) = tangle.get(next) {
                let meant = planned
                    .get(&at)
                    .and_then(|it| if let Planned::Present(far) = it { Some(*far) } else { None });
                tangle.extend(
                    [meant, actual(at)].into_iter().flatten().filter(|other| wrong.remove(other)),
                );
                next += 1;
            }
            // Nodes that only one side has are reported below, each with all its cables.
            let is_absent = |at: &PortId| matches!(planned.get(at), Some(Planned::Absent(_)));
            let is_new = |at: &PortId| back.node(at.guid).is_none();
            let is_meant = tangle.iter().any(|at| planned.contains_key(at) && !is_absent(at));
            let is_there = tangle
                .iter()
                .any(|&at| !is_new(&at) && actual(at).is_some_and(|far| !is_new(&far)));
            let doubt = tangle.iter().find_map(|&at| {
                self.snapshot.port(at)?.peer.err().filter(|gap| gap.failure().is_some())
            });
            let plan_doubt = tangle.iter().find_map(|&at| back.peer(at).err());
            match (is_meant, is_there, doubt.or(plan_doubt)) {
                (true, true, _) => self.swapped(&tangle, &planned, &plan_labels),
                (true, false, None) => {
                    let ends =
                        tangle.iter().filter(|at| planned.contains_key(at) && !is_absent(at));
                    self.raise(
                        Code::CableMissing,
                        vec![ends.take(2).map(|&at| self.labels.name_port(at)).collect()],
                        Facts::CableMissing,
                    );
                }
                (false, true, None) => {
                    let end =
                        tangle.iter().copied().find(|&at| actual(at).is_some()).unwrap_or(first);
                    self.raise(Code::CableExtra, vec![self.labels.ends(end)], Facts::CableExtra);
                }
                (false, false, _) => {}
                (.., Some(gap)) => self.cannot_judge_unread(Area::Cabling, "cable", gap),
            }
        }
        self.absences(Code::CableMissing, &matching, &plan_labels);
        self.absences(Code::CableExtra, &back, self.labels);
    }

    fn swapped(
        &mut self,
        tangle: &[PortId],
        planned: &BTreeMap<PortId, Planned>,
        plan_labels: &Labels<'_>,
    ) {
        let mut ports = tangle.to_vec();
        ports.sort_by_key(|at| (self.snapshot.node(at.guid).kind, *at));
        let (mut places, mut pairs, mut named) = (Vec::<Ends>::new(), Vec::new(), BTreeSet::new());
        for &at in &ports {
            let meant = match planned.get(&at) {
                Some(&Planned::Present(far)) if named.insert(at) && named.insert(far) => {
                    self.labels.name_port(far)
                }
                Some(&Planned::Absent(far)) => plan_labels.name_port(far),
                _ => continue,
            };
            pairs.push([self.labels.name_port(at), meant]);
        }
        let mut listed = BTreeSet::new();
        for at in ports {
            if let Some(far) = self.snapshot.port(at).and_then(|port| port.peer.ok())
                && listed.insert(at.min(far))
            {
                places.push(self.labels.ends(at));
            }
        }
        self.raise(Code::CableSwapped, places, Facts::CablesSwapped { planned: pairs });
    }

    fn absences(&mut self, code: Code, matching: &Matching<'_>, labels: &Labels<'_>) {
        for Absence { nodes, doubt } in matching.absences() {
            let ports = || {
                nodes.iter().flat_map(|node| {
                    node.ports
                        .iter()
                        .filter_map(|port| Some((node.id(port.number), port.peer.ok()?)))
                })
            };
            let cables =
                ports().filter(|(near, far)| matching.node(far.guid).is_some() || near < far);
            let mut places: Vec<Ends> = cables.map(|(near, _)| labels.ends(near)).collect();
            if let Some(gap) = doubt {
                self.cannot_judge_some(Area::Cabling, places.len(), "cable", gap.why());
                continue;
            }
            let (named, cables) = (
                Vec::from_iter(nodes.iter().map(|node| labels.name_node(node.guid))),
                places.len(),
            );
            places.extend(places.is_empty().then(|| vec![named[0].clone()]));
            let facts = match code {
                Code::CableMissing => Facts::NodesMissing { nodes: named, cables },
                _ => Facts::NodesExtra { nodes: named, cables },
            };
            self.raise(code, places, facts);
        }
    }
}
