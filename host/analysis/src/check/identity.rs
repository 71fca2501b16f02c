//! GUIDs, LIDs and subnet managers.

use std::collections::BTreeMap;

use madcap_core::wire::{Guid, PortState, SmState};
use madcap_model::text::count;
use madcap_model::{Cause, Gap, Port, PortId, Selection};

use super::{Area, Code, Judge, Site, UNCONFIGURED, why};

impl Judge<'_> {
    pub(super) fn identity(&mut self) {
        self.guids();
        self.managers();
        if self.is_unconfigured() {
            self.cannot_judge(Area::Lids, UNCONFIGURED);
        } else if self.snapshot.ports().all(|it| it.1.lid.is_none()) {
            self.cannot_judge(Area::Lids, why(Gap::NOT_IN_FILE));
        } else {
            self.missing_lids();
            self.clashing_lids();
        }
    }

    fn guids(&mut self) {
        let mut claims: BTreeMap<Guid, Vec<Site>> = BTreeMap::new();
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
        for (guid, sites) in claims {
            let evidence = format!(
                "the node behind this port claims {guid}, which is also {}",
                self.labels.node(guid)
            );
            self.raise(Code::DuplicateGuid, sites, evidence);
        }
        // The planes of one adapter share a port GUID.
        for (guid, ports) in
            owners.into_iter().filter(|(_, ports)| ports.iter().any(|at| at.guid != ports[0].guid))
        {
            let sites = ports.iter().map(|&at| self.labels.ends(at)).collect();
            self.raise(
                Code::DuplicateGuid,
                sites,
                format!("{} have the port GUID {guid}", count(ports.len(), "port")),
            );
        }
    }

    fn missing_lids(&mut self) {
        let mut sites = Vec::new();
        for (node, port) in Selection::FABRIC.agents(self.snapshot).filter(|it| it.1.lid.is_none())
        {
            match port.attribute() {
                Err(gap) if gap.failure().is_some() => self.lacks(Area::Lids, "port", gap),
                // That its link is not Active is a finding already.
                Ok(info) if !node.is_switch() && info.state() != PortState::ACTIVE => {}
                _ => sites.push(self.labels.ends(node.id(port.number))),
            }
        }
        if !sites.is_empty() {
            let evidence =
                format!("no LID on {}, though other ports have one", count(sites.len(), "port"));
            self.raise(Code::MissingLid, sites, evidence);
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
            let texts = ranges.iter().map(|lids| match lids.start() == lids.end() {
                true => format!("LID {}", lids.start()),
                false => format!("LIDs {} to {}", lids.start(), lids.end()),
            });
            let texts = texts.collect::<Vec<_>>().join(", and ");
            let code = if ranges.len() == 1 { Code::DuplicateLid } else { Code::OverlappingLids };
            let sites = ports.iter().map(|&at| self.labels.ends(at)).collect();
            let finding =
                self.raise(code, sites, format!("{} have {texts}", count(ports.len(), "port")));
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
            let site = || vec![self.labels.spot(node.id(port.number))];
            match (port.attribute().map(|info| info.has_manager()), port.subnet_manager.get()) {
                (Ok(false), _) => {}
                (Ok(true), Ok(manager)) if manager.state() == SmState::MASTER => {
                    masters.push(site())
                }
                (Ok(true), Ok(manager)) => others.push((site(), manager.state())),
                (Err(gap), _) | (_, Err(gap)) => doubt = Some(gap),
            }
        }
        match (masters.len(), doubt) {
            (2.., _) => {
                let evidence =
                    format!("{} say that they are master", count(masters.len(), "manager"));
                self.raise(Code::SeveralMasters, masters, evidence);
            }
            (_, Some(gap)) if !self.is_unconfigured() || !masters.is_empty() => {
                self.cannot_judge(Area::Managers, why(gap))
            }
            (0, _) => {
                let evidence = match others.first() {
                    Some((_, state)) => format!("the manager here is {state}"),
                    None if self.is_unconfigured() => UNCONFIGURED.into(),
                    None => {
                        "no port shows IsSM; the fabric runs on the routes of one that has stopped"
                            .into()
                    }
                };
                self.raise(Code::NoMaster, others.into_iter().map(|it| it.0).collect(), evidence);
            }
            _ => {}
        }
    }
}
