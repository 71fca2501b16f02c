//! The switches and links that an earlier snapshot has, and this one lacks.

use std::collections::BTreeMap;

use madcap_model::{Absence, Kind, Labels, Matching, Snapshot};

use super::{Area, Code, Ends, Facts, Judge};

impl Judge<'_> {
    pub(super) fn gone(&mut self, earlier: &Snapshot) {
        let (matching, labels) = (Matching::by_guid(earlier, self.snapshot), Labels::new(earlier));
        // A host that is off takes all its adapters with it.
        let mut of_hosts: BTreeMap<Result<&str, _>, Vec<Ends>> = BTreeMap::new();
        for Absence { nodes, doubt } in matching.absences() {
            let ports = nodes
                .iter()
                .flat_map(|node| node.ports.iter().map(|port| (node.id(port.number), port.peer)));
            let ports = ports.filter(|(near, far)| {
                far.is_ok_and(|far| matching.node(far.guid).is_some() || *near < far)
            });
            let ports = Vec::from_iter(ports);
            let places = ports.iter().map(|it| labels.ends(it.0));
            // Where something else has taken each of its cables, it was only replaced.
            let mut far_ends = ports.iter().filter_map(|it| matching.port(it.1.ok()?));
            let is_replaced = far_ends.all(|at| self.link_at(at).is_some());
            match doubt {
                Some(gap) => self.cannot_judge_some(Area::Gone, ports.len(), "link", gap.why()),
                None if is_replaced => {}
                None if nodes[0].is_switch() => {
                    let switches = nodes.iter().filter(|it| it.is_switch());
                    let facts = Facts::SwitchesGone {
                        switches: switches.map(|it| labels.name_node(it.guid)).collect(),
                        adapters: nodes.iter().filter(|it| it.kind == Kind::Adapter).count(),
                        links: ports.len(),
                    };
                    let itself = vec![labels.name_node(nodes[0].guid)];
                    self.raise(
                        Code::SwitchGone,
                        [itself].into_iter().chain(places).collect(),
                        facts,
                    );
                }
                None => {
                    let host = nodes[0].adapter_name().map(|it| it.host).ok_or(nodes[0].guid);
                    of_hosts.entry(host).or_default().extend(places);
                }
            }
        }
        let mut between: BTreeMap<_, Vec<Ends>> = BTreeMap::new();
        for ends in earlier.links().map(|link| link.ids()) {
            let is_there = ends.iter().all(|at| matching.node(at.guid).is_some());
            match ends.map(|at| matching.peer(at)) {
                _ if !is_there => {}
                [Err(gap), _] | [_, Err(gap)] => self.cannot_judge_unread(Area::Gone, "link", gap),
                // A cable that still has one of its ends has only been moved.
                [Ok(None), Ok(None)] => {
                    between.entry(ends.map(|at| at.guid)).or_default().push(labels.ends(ends[0]))
                }
                _ => {}
            }
        }
        for places in of_hosts.into_values().chain(between.into_values()) {
            let facts = Facts::LinksGone { links: places.len() };
            self.raise(Code::LinkGone, places, facts);
        }
    }
}
