//! GUIDs, LIDs and subnet managers.

use std::collections::BTreeMap;

use madcap_core::wire::{Guid, PortState, SmState};
use madcap_model::{Cause, Gap, Port, PortId, Selection};

use super::{Area, Code, Ends, Facts, Judge, UNCONFIGURED};

impl Judge<'_> {
    pub(super) fn identity(&mut self) {
        self.guids();
        self.managers();
        if self.is_unconfigured() {
            self.cannot_judge(Area::Lids, UNCONFIGURED);
        } else if self.snapshot.ports().all(|it| it.1.lid.is_none()) {
            self.cannot_judge(Area::Lids, Gap::NOT_IN_FILE.why());
        } else {
            self.missing_lids();
            self.clashing_lids();
        }
    }

    fn guids(&mut self) {
        let mut claims: BTreeMap<Guid, Vec<Ends>> = BTreeMap::new();
        let mut owners: BTreeMap<Guid, Vec<PortId>> = BTreeMap::new();
        for (node, port) in self.snapshot.ports() {
            let at = node.id(port.number);
            if let Some(Cause::DuplicateGuid { guid }) =
                port.peer.err().and_then(Gap::failure).map(|it| it.cause)
            {
                claims.entry(guid.into()).or_default().push(self.labels.ends(at));
            }
            port.guid.into_iter().for_each(|guid| owners.entry(guid).or_default().push(at));
        }
        for (guid, places) in claims {
            let facts = Facts::GuidClaimed { guid, owner: self.labels.name_node(guid) };
            self.raise(Code::DuplicateGuid, places, facts);
        }
        // The planes of one adapter share a port GUID.
        for (guid, ports) in
            owners.into_iter().filter(|(_, ports)| ports.iter().any(|at| at.guid != ports[0].guid))
        {
            let places = ports.iter().map(|&at| self.labels.ends(at)).collect();
            self.raise(
                Code::DuplicateGuid,
                places,
                Facts::PortGuidShared { guid, ports: ports.len() },
            );
        }
    }

    fn missing_lids(&mut self) {
        let mut places = Vec::new();
        for (node, port) in Selection::FABRIC.agents(self.snapshot).filter(|it| it.1.lid.is_none())
        {
            match port.attribute() {
                Err(gap) if gap.failure().is_some() => {
                    self.cannot_judge_unread(Area::Lids, "port", gap)
                }
                // That its link is not Active is a finding already.
                Ok(info) if !node.is_switch() && info.state() != PortState::ACTIVE => {}
                _ => places.push(self.labels.ends(node.id(port.number))),
            }
        }
        if !places.is_empty() {
            let facts = Facts::LidsMissing { ports: places.len() };
            self.raise(Code::MissingLid, places, facts);
        }
    }

    fn clashing_lids(&mut self) {
        for mut ports in self.snapshot.lid_clashes() {
            ports.retain(|&at| self.snapshot.is_first_plane(at));
            let mut ranges: Vec<_> = ports
                .iter()
                .filter_map(|&at| self.snapshot.port(at).and_then(Port::lids))
                .collect();
            ranges.dedup();
            let bounds = ranges.iter().map(|lids| [*lids.start(), *lids.end()]).collect();
            let code = if ranges.len() == 1 { Code::DuplicateLid } else { Code::OverlappingLids };
            let places = ports.iter().map(|&at| self.labels.ends(at)).collect();
            let finding =
                self.raise(code, places, Facts::LidsShared { ports: ports.len(), ranges: bounds });
            finding.lids = ranges.iter().map(|lids| *lids.start()).collect();
        }
    }

    fn managers(&mut self) {
        let (mut masters, mut others) = (Vec::new(), Vec::new());
        // Behind a port that gave no answer, there may be a master.
        let mut doubt = self
            .snapshot
            .ports()
            .find_map(|it| it.1.peer.err().filter(|gap| gap.failure().is_some()));
        let agents = Selection::FABRIC.agents(self.snapshot);
        for (node, port) in agents.filter(|it| it.0.is_first_plane(it.1)) {
            let place = || vec![self.labels.name_port(node.id(port.number))];
            match (port.attribute().map(|info| info.has_manager()), port.subnet_manager.get()) {
                (Ok(false), _) => {}
                (Ok(true), Ok(manager)) if manager.state() == SmState::MASTER => {
                    masters.push(place())
                }
                (Ok(true), Ok(manager)) => others.push((place(), manager.state())),
                (Err(gap), _) | (_, Err(gap)) => doubt = Some(gap),
            }
        }
        match (masters.len(), doubt) {
            (2.., _) => {
                let facts = Facts::SeveralMasters { masters: masters.len() };
                self.raise(Code::SeveralMasters, masters, facts);
            }
            (_, Some(gap)) if !self.is_unconfigured() || !masters.is_empty() => {
                self.cannot_judge(Area::Managers, gap.why())
            }
            (0, _) => {
                let facts = Facts::NoMaster {
                    state: others.first().map(|it| it.1.to_string()),
                    was_configured: !self.is_unconfigured(),
                };
                self.raise(Code::NoMaster, others.into_iter().map(|it| it.0).collect(), facts);
            }
            _ if self.policy.needs_standby && others.iter().all(|it| it.1 != SmState::STANDBY) => {
                self.raise(Code::NoStandby, masters, Facts::NoStandby);
            }
            _ => {}
        }
    }
}
