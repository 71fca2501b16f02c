//! The part of a fabric that a target stands for: its nodes, their links, and the routes between them.

use madcap_core::wire::PortNumber;
use madcap_model::{Link, NamedPlace, PortId, Selection};
use madcap_names::{AdapterName, host_list};
use rustc_hash::FxHashSet;

use super::{Area, Code, Facts, Finding, Judge};
use crate::routing::{Channel, Graph};

impl<'a> Judge<'a> {
    pub(super) fn covers(&self, at: PortId) -> bool {
        self.selection.has_node(self.snapshot, at.guid) || self.reach.contains(&at)
    }

    pub(super) fn links_in_scope(&self) -> Vec<Link<'a>> {
        self.snapshot.links().filter(|link| self.covers(link.ids()[0])).collect()
    }

    pub(super) fn link_at(&self, at: PortId) -> Option<Link<'a>> {
        self.snapshot.link(self.snapshot.find(at.guid)?, self.snapshot.port(at)?)
    }

    pub(super) fn cover_own_links(&mut self) {
        if !self.selection.is_fabric() {
            let ports = self.selection.nodes(self.snapshot).flat_map(|node| &node.ports);
            self.reach.extend(ports.filter_map(|port| port.peer.ok()));
        }
    }

    /// `loads` has the routes that leave each port of each switch.
    pub(super) fn cover_routes(&mut self, graph: &Graph<'_>, loads: &[Vec<u32>]) {
        for (ports, switch) in loads.iter().zip(0..) {
            for (_, port) in ports.iter().zip(0..).filter(|it| *it.0 > 0) {
                let at = graph.id(Channel { switch, port: PortNumber(port) });
                self.reach.extend(self.link_at(at).iter().flat_map(Link::ids));
            }
        }
    }

    /// Drops what is about other nodes, and says which of those that were named are not there.
    pub(super) fn narrow_to_target(&mut self) {
        let (selection, unmatched) = (self.selection, &self.snapshot.chosen.unmatched);
        if selection == Selection::FABRIC {
            return;
        }
        let hosts =
            selection.nodes(self.snapshot).filter_map(|node| Some(node.adapter_name()?.host));
        let hosts: FxHashSet<&str> = hosts.chain(unmatched.iter().map(String::as_str)).collect();
        let is_covered = |end: &NamedPlace| {
            let host = end.description.as_ref().and_then(|it| AdapterName::of(it.as_bytes()));
            end.guid.is_some_and(|guid| selection.has_node(self.snapshot, guid))
                || end.id().is_some_and(|at| self.reach.contains(&at))
                || host.is_some_and(|it| hosts.contains(it.host))
        };
        // Routes were traced between those nodes alone, and no node does without a manager.
        self.findings.retain(|it: &Finding| {
            [Area::Unicast, Area::CreditLoops, Area::Managers].contains(&it.code.area())
                || it.places.iter().flatten().any(is_covered)
        });
        self.not_on_fabric(unmatched);
    }

    /// Says that no node has these names, which a target or a policy gave.
    pub(super) fn not_on_fabric(&mut self, unmatched: &[String]) {
        let names = host_list::abbreviate(&unmatched.iter().cloned().collect());
        if !unmatched.is_empty() && !self.may_be_hidden(None) {
            self.raise(Code::TargetMissing, Vec::new(), Facts::TargetMissing { names });
        } else {
            let why = format!("not found, in a fabric of which a part did not answer: {names}");
            self.cannot_judge_some(Area::States, unmatched.len(), "host", why);
        }
    }
}
