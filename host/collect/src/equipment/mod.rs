//! Reading what devices tell of themselves and of their cables.
//!
//! A device's management processor is slow, and may have to wait for a module's bus. So each is
//! asked through one agent, with at most two reads in flight.

mod agent;
mod board;
mod cable;
mod omni_path;
mod routing;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use agent::{ChipPort, VendorAgent};
use futures_util::{StreamExt, stream};
use madcap_core::policy::link::Verdict;
use madcap_core::policy::mellanox;
use madcap_core::policy::performance::{Scope, node_agent};
use madcap_core::wire::mellanox::GeneralInfo;
use madcap_core::wire::{Guid, PortNumber};
use madcap_formats::capture::Addition;
use madcap_model::{
    Cable, CableEnd, Gap, Node, PortId, Reading, Reason, Selection, Technology, decided,
};

use crate::reach::Lids;
use crate::{NODES_AT_ONCE, Survey};

const READS_PER_DEVICE: usize = 2;

/// How much to read of each device, besides its firmware.
#[derive(Clone, Copy, Default)]
pub struct Equipment {
    /// Its label, temperature, fans and PCIe link.
    pub boards: bool,
    /// Both ends of each of its cables.
    pub cables: bool,
    /// Of those, the histogram of corrected errors too.
    pub histograms: bool,
}

/// How many planes an adapter's port is one of. A ConnectX-8 or -9 is a node for each real port, so
/// there this is known even if no other plane has been visited.
fn planes(node: &Node, port: PortNumber) -> u8 {
    match node.device_id {
        Some(0x1023 | 0x1025) => node.port_count,
        _ => node.port(port).map_or(1, |port| node.planes(port).count() as u8),
    }
}

impl<'s> Survey<'s> {
    pub async fn read_equipment(&self, selection: Selection, scope: Scope, wanted: Equipment) {
        let mut ports: BTreeMap<Guid, Vec<PortNumber>> = BTreeMap::new();
        {
            let snapshot = self.snapshot();
            ports.extend(selection.nodes(&snapshot).map(|node| (node.guid, Vec::new())));
            for at in snapshot.cables(selection).filter(|_| wanted.cables).flat_map(Cable::ids) {
                ports.entry(at.guid).or_default().push(at.port);
            }
        }
        // The switches take longest, so they start first.
        let mut devices = Vec::from_iter(ports);
        devices.sort_by_key(|device| Reverse(device.1.len()));
        let lids = self.agent_lids();
        let each = async |(guid, ports): &(Guid, Vec<PortNumber>)| match self.session.technology() {
            Technology::InfiniBand => self.read_device(*guid, ports, scope, wanted, &lids).await,
            Technology::OmniPath => self.read_omni_path_device(*guid, ports).await,
        };
        stream::iter(&devices).for_each_concurrent(NODES_AT_ONCE, each).await;
    }

    /// Reads only what `caps` shows the gates by.
    pub async fn read_vendor_gates(&self, selection: Selection, scope: Scope) {
        if self.session.may_ask(Addition::VendorGates).is_ok() {
            self.read_equipment(selection, scope, Equipment::default()).await;
            self.read_adaptive_routing(selection).await;
        }
    }

    async fn read_device(
        &self,
        guid: Guid,
        ports: &[PortNumber],
        scope: Scope,
        wanted: Equipment,
        lids: &Lids<'_, '_>,
    ) {
        let at = |port| PortId { guid, port };
        let opened = self.open_vendor_agent(guid, scope, lids).await;
        self.note_general_info(guid, opened.as_ref().map(|it| &it.1).map_err(|&gap| gap));
        let registers = opened
            .and_then(|(agent, info)| decided(mellanox::registers(&info)).map(|()| (agent, info)));
        let (agent, info) = match registers {
            Ok(opened) => opened,
            Err(gap) => return self.note_unread(guid, ports, gap),
        };
        if wanted.boards {
            self.read_board(&agent, guid).await;
        }
        let has_details = self.session.may_ask(Addition::CableDetails).is_ok();
        let planes =
            |port| if has_details { self.look(at(port), |it| planes(it, port)) } else { 1 };
        let locals = match self
            .look(at(PortNumber(0)), |node| node.is_switch().then_some(node.port_count))
        {
            Some(port_count) => agent.local_ports(ports, &info, port_count).await,
            None => {
                ports.iter().map(|&port| Ok(ChipPort::of_adapter(port, planes(port)))).collect()
            }
        };
        let each = async |(&port, local): (&PortNumber, Reading<_>)| {
            let is_up = self.look(at(port), |node| node.port_attribute(port)?.is_up());
            let is_degraded = has_details && self.is_degraded(at(port));
            let cable = match local {
                Ok(local) => Ok(agent.cable(local, is_up, is_degraded, wanted.histograms).await),
                Err(gap) => Err(gap),
            };
            self.note_cable(at(port), cable);
        };
        let ports = stream::iter(ports.iter().zip(locals));
        ports.for_each_concurrent(READS_PER_DEVICE, each).await;
    }

    async fn open_vendor_agent(
        &self,
        guid: Guid,
        scope: Scope,
        lids: &Lids<'_, '_>,
    ) -> Reading<(VendorAgent<'s>, GeneralInfo)> {
        let owners = {
            let snapshot = self.snapshot();
            let (node, info) = (snapshot.node(guid), snapshot.node(guid).info?);
            decided(mellanox::agent(&info))?;
            decided(node_agent(info.node_type(), scope))
                .or(Err(Gap::Skipped(Reason::AdaptersLeftOut)))?;
            Vec::from_iter(node.lid_ports().map(|port| (node.id(port.number), port.guid)))
        };
        let usable = owners.iter().find(|owner| lids.of(owner.0).is_ok());
        let &(at, port_guid) = usable.or(owners.first()).ok_or(Gap::NOT_REQUESTED)?;
        let patience = self.look(at, |node| node.patience(at.port));
        let open = async |lid| {
            let agent = VendorAgent::new(self.session, lid, self.keys.vendor(port_guid), patience);
            let info = agent.general_info().await?;
            Ok((agent, info))
        };
        lids.ask_first(at, open).await
    }

    fn is_degraded(&self, at: PortId) -> bool {
        let snapshot = self.snapshot();
        let link = snapshot.cable_at(at).and_then(Cable::link);
        link.is_some_and(|link| matches!(link.verdict(), Ok(Verdict::Degraded { .. })))
    }

    fn note_cable(&self, at: PortId, mut cable: Reading<CableEnd>) {
        let mut snapshot = self.snapshot.borrow_mut();
        let lanes = snapshot.cable_at(at).and_then(Cable::link).map(|link| link.lanes_in_use());
        if let (Ok(CableEnd { module: Ok(module), .. }), Some(lanes)) = (&mut cable, lanes) {
            module.narrow_to(lanes);
        }
        snapshot.port_mut(at).cable = cable.into();
    }

    /// Says why nothing more is known of a device than has been noted.
    fn note_unread(&self, guid: Guid, ports: &[PortNumber], gap: Gap) {
        let mut snapshot = self.snapshot.borrow_mut();
        let node = snapshot.node_mut(guid);
        node.temperature = Err(gap).into();
        ports.iter().for_each(|&port| node.port_mut(port).cable = Err(gap).into());
    }
}
