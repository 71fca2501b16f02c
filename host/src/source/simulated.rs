//! What `--sim` simulates: a scenario, or a copy of whatever `--from` reads.

use std::path::Path;

use madcap_collect::{Sweep, sweep_settled};
use madcap_core::policy::multicast::Extent;
use madcap_core::wire::omni_path::Mtu;
use madcap_core::wire::{Guid, Lid, NodeType, PortNumber, PortState, SmState};
use madcap_fabric::{Replica, ReplicaPort, Scenario};
use madcap_formats::capture;
use madcap_model::{AnyLid, Kind, Node, Port, PortId, Snapshot, Technology};
use madcap_topology::{End, FileError, Topology};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Global, Task, gather};
use crate::error::Result;
use crate::message::tell;

pub fn scenario(global: &Global, spec: &Path) -> Result<Scenario> {
    let scenario = Scenario::load_with(spec, &|path| {
        let saved = match () {
            () if capture::is_capture(path) => {
                replay(path).map_err(|error| FileError::new(path, error))?
            }
            () if madcap_formats::is_plain_topology(path) => return Ok(None),
            () => madcap_formats::load_design(path)?,
        };
        saved.notes.iter().for_each(|note| tell(note));
        match saved.nodes().is_empty() {
            true => Err(FileError::new(path, "it has no node to simulate")),
            false => Ok(Some(replica(&saved))),
        }
    })?;
    scenario.notes().iter().for_each(|note| tell(note));
    Ok(if global.real_devices { scenario.with_real_devices() } else { scenario })
}

/// All that a capture can tell of its fabric.
fn replay(path: &Path) -> Result<Snapshot> {
    let global = Global { files: vec![path.into()], ..Global::default() };
    let sweep = Sweep { tables: Some(Extent::UpToTop), ..Sweep::default() };
    Ok(gather(&global, Task::for_sweep(sweep), |survey, _| Ok(sweep_settled(survey, sweep)?))?
        .snapshot)
}

fn replica(saved: &Snapshot) -> Replica {
    let indices: FxHashMap<Guid, usize> =
        saved.nodes().iter().map(|node| node.guid).zip(0..).collect();
    let end = |at: PortId| End { node: indices[&at.guid], port: at.port };
    let port_where = |is_it: &dyn Fn(&Node, &Port) -> bool| {
        saved.ports().find(|it| is_it(it.0, it.1)).map(|(node, port)| end(node.id(port.number)))
    };
    let clashing: FxHashSet<PortId> = saved.lid_clashes().into_iter().flatten().collect();
    let ports = saved.ports().map(|(node, port)| {
        let at = node.id(port.number);
        let lid = port
            .lid
            .filter(|_| clashing.contains(&at))
            .map(AnyLid::clamped)
            .filter(|it| it.is_unicast());
        (end(at), ReplicaPort { lid, ..replica_port(saved, node, port) })
    });
    let (mut unicast, mut multicast) = (Vec::new(), Vec::new());
    let first_group = AnyLid::first_multicast(saved.technology());
    for (node, index) in saved.nodes().iter().zip(0..) {
        for table in node.switch.iter().flat_map(|it| &it.unicast) {
            let entries = table
                .entries(node.port_count)
                .map(|(lid, port)| (lid.clamped(), port.unwrap_or(PortNumber::NO_ROUTE)));
            unicast.push((index, entries.filter(|it| it.0.is_unicast()).collect()));
        }
        // The simulator keeps Omni-Path's groups where InfiniBand has them.
        for group in node.switch.iter().flat_map(|it| &it.multicast).flat_map(|table| &table.groups)
        {
            let lid = AnyLid(
                group.lid.0.wrapping_sub(first_group.0).wrapping_add(Lid::FIRST_MULTICAST.0.into()),
            )
            .clamped();
            multicast.extend(lid.is_multicast().then(|| (index, lid, group.ports.clone())));
        }
    }
    Replica {
        topology: Topology::of_nodes(
            saved.nodes().iter().map(|node| topology_node(saved, node, end)).collect(),
        ),
        is_omni_path: saved.technology() == Technology::OmniPath,
        attachment: saved
            .local
            .map(end)
            .or_else(|| port_where(&|node, port| node.kind == Kind::Adapter && port.peer.is_ok())),
        subnet_manager: port_where(&|_, port| {
            port.subnet_manager.get().is_ok_and(|it| it.state() == SmState::MASTER)
        }),
        ports: ports.filter(|it| it.1 != ReplicaPort::default()).collect(),
        unicast,
        multicast,
    }
}

fn topology_node(
    saved: &Snapshot,
    node: &Node,
    end: impl Fn(PortId) -> End,
) -> madcap_topology::Node {
    let node_type = match node.kind {
        Kind::Switch => NodeType::SWITCH,
        Kind::Router => NodeType::ROUTER,
        Kind::Adapter | Kind::Aggregation => NodeType::ADAPTER,
    };
    let description = node.description.clone().unwrap_or_default();
    let mut copy = madcap_topology::Node::new(
        node_type,
        node.guid,
        description,
        node.port_count.clamp(1, 254),
    );
    (copy.system_guid, copy.vendor_id) =
        (node.system_guid, node.vendor_id.map(|id| id & 0xFF_FFFF));
    copy.device_id =
        node.device_id.or((node.kind == Kind::Aggregation).then_some(Kind::AGGREGATION_DEVICE));
    copy.enhanced_port0 =
        node.switch_info().ok().flatten().map(|it| it.enhanced_port0()).or(node.has_enhanced_port0);
    for port in &node.ports {
        let is_cabled = |link: &madcap_model::Link<'_>| {
            link.ids().iter().all(|at| (1..=254).contains(&at.port.0))
        };
        let link = saved.link(node, port).filter(is_cabled);
        if link.is_some() || (node.is_switch() && port.number == PortNumber::MANAGEMENT) {
            let entry = copy.port_entry(port.number);
            let lid = port.lid.map(AnyLid::clamped).filter(|lid| lid.is_unicast());
            (entry.guid, entry.lid) =
                (port.guid, lid.map(|lid| (lid, port.lmc.unwrap_or(0).min(7))));
            (entry.peer, entry.rate) =
                (link.map(|it| end(it.ids()[1])), link.and_then(|it| it.rate().ok()));
        }
    }
    copy
}

fn replica_port(saved: &Snapshot, node: &Node, port: &Port) -> ReplicaPort {
    let Some(link) = saved.link(node, port) else { return ReplicaPort::default() };
    let (rate, ability) = (link.rate().ok(), node.ability(port).ok());
    let (supported, enabled) =
        (ability.and_then(|it| it.supported.best()), ability.and_then(|it| it.enabled.best()));
    let counters = port
        .sample()
        .into_iter()
        .flat_map(|sample| sample.read().iter().filter_map(|it| Some((it, sample.get(it).ok()?))));
    ReplicaPort {
        supported: supported.filter(|_| supported != rate),
        enabled: enabled.filter(|_| enabled != supported),
        rate: rate.filter(|_| link.best_rate().is_some_and(|best| Some(best) != rate)),
        state: link
            .state()
            .ok()
            .filter(|state| [PortState::INIT, PortState::ARMED].contains(state)),
        mtu: port
            .mtu()
            .filter(|&bytes| (256..4096).contains(&bytes))
            .map(|bytes| Mtu(bytes.ilog2() as u8 - 7)),
        lid: None,
        counters: counters.filter(|it| it.1 > 0).collect(),
    }
}
