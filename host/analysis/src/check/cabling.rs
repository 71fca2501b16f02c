//! The cables that are there, against those of a plan.

use std::collections::{BTreeMap, BTreeSet};

use madcap_model::text::{count, few};
use madcap_model::{Absence, Labels, Matching, PortId, Snapshot};

use super::{Area, Code, Judge, Site, why};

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
            return self.cannot_judge(Area::Cabling, "there is no plan; give --expect");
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
                        vec![ends.take(2).map(|&at| self.labels.spot(at)).collect()],
                        "the plan joins these ports".into(),
                    );
                }
                (false, true, None) => {
                    let end =
                        tangle.iter().copied().find(|&at| actual(at).is_some()).unwrap_or(first);
                    self.raise(
                        Code::CableExtra,
                        vec![self.labels.ends(end)],
                        "the plan does not join these ports".into(),
                    );
                }
                (false, false, _) => {}
                (.., Some(gap)) => self.lacks(Area::Cabling, "cable", gap),
            }
        }
        self.absences(Code::CableMissing, "not found", &matching, &plan_labels);
        self.absences(Code::CableExtra, "not in the plan", &back, self.labels);
    }

    fn swapped(
        &mut self,
        tangle: &[PortId],
        planned: &BTreeMap<PortId, Planned>,
        plan_labels: &Labels<'_>,
    ) {
        let mut ports = tangle.to_vec();
        ports.sort_by_key(|at| (self.snapshot.node(at.guid).kind, *at));
        let (mut sites, mut texts, mut named) = (Vec::<Site>::new(), Vec::new(), BTreeSet::new());
        for &at in &ports {
            let meant = match planned.get(&at) {
                Some(&Planned::Present(far)) if named.insert(at) && named.insert(far) => {
                    self.labels.spot(far)
                }
                Some(&Planned::Absent(far)) => plan_labels.spot(far),
                _ => continue,
            };
            let near = self.labels.spot(at);
            texts.push(format!("{near} should lead to {meant}"));
        }
        let mut listed = BTreeSet::new();
        for at in ports {
            if let Some(far) = self.snapshot.port(at).and_then(|port| port.peer.ok())
                && listed.insert(at.min(far))
            {
                sites.push(self.labels.ends(at));
            }
        }
        self.raise(Code::CableSwapped, sites, few(&texts));
    }

    fn absences(
        &mut self,
        code: Code,
        verdict: &str,
        matching: &Matching<'_>,
        labels: &Labels<'_>,
    ) {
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
            let mut sites: Vec<Site> = cables.map(|(near, _)| labels.ends(near)).collect();
            if let Some(gap) = doubt {
                self.cannot_judge_some(Area::Cabling, sites.len(), "cable", why(gap));
                continue;
            }
            let names: Vec<&str> = nodes.iter().map(|node| labels.node(node.guid)).collect();
            let evidence =
                format!("{verdict}, with {}: {}", count(sites.len(), "cable"), few(&names));
            sites.extend(sites.is_empty().then(|| vec![labels.node_spot(nodes[0].guid)]));
            self.raise(code, sites, evidence);
        }
    }
}
