//! What taking switches or links out would do.

use std::collections::BTreeSet;

use madcap_core::wire::{Guid, PortNumber, SmState};
use madcap_model::{Kind, Link, Node, PortId, Snapshot, Tiers};
use rustc_hash::{FxHashMap, FxHashSet};

/// What is to be taken out.
#[derive(Default)]
pub struct Outage {
    pub nodes: BTreeSet<Guid>,
    /// Either end stands for its link.
    pub ports: BTreeSet<PortId>,
}

pub struct Drain {
    /// The nodes that stay, and lose every way to the largest part of the fabric.
    pub cut_off: Vec<Guid>,
    /// The ports of the nodes that keep another.
    pub ports_lost: Vec<PortId>,
    /// Only those that lose some.
    pub uplinks: Vec<Uplinks>,
    pub managers: Vec<Manager>,
}

pub struct Uplinks {
    pub switch: Guid,
    pub before: Capacity,
    pub after: Capacity,
}

#[derive(Clone, Copy)]
pub struct Capacity {
    pub links: usize,
    /// `None` if a link's rate is not known.
    pub mbps: Option<u64>,
}

pub struct Manager {
    pub at: PortId,
    pub state: Option<SmState>,
    pub is_lost: bool,
}

impl Outage {
    fn takes(&self, link: &Link<'_>) -> bool {
        link.ids().iter().any(|end| self.nodes.contains(&end.guid) || self.ports.contains(end))
    }
}

impl Drain {
    pub fn of(snapshot: &Snapshot, outage: &Outage) -> Self {
        let working = Working { snapshot, needs_active: snapshot.is_configured() };
        let lost = lost_ports(working, outage);
        let stays = |node: &&Node| !outage.nodes.contains(&node.guid);
        let (mut cut_off, mut ports_lost) = (Vec::new(), Vec::new());
        for node in snapshot.nodes().iter().filter(stays) {
            let (gone, kept): (Vec<_>, Vec<_>) =
                working.lid_ports(node).partition(|at| lost.contains(at));
            if kept.is_empty() && !gone.is_empty() {
                cut_off.push(node.guid);
            } else {
                ports_lost.extend(gone);
            }
        }
        let tiers = Tiers::of(snapshot);
        let survives = |link: &&Link<'_>| {
            !outage.takes(link) && !lost.contains(&lid_port(link.ends[1].0, link.ids()[1].port))
        };
        let uplinks = snapshot.nodes().iter().filter(|it| it.is_switch()).filter(stays).map(|it| {
            let links = working.uplinks(it, &tiers);
            let (before, after) = (capacity(links.iter()), capacity(links.iter().filter(survives)));
            Uplinks { switch: it.guid, before, after }
        });
        let managers = snapshot.ports().filter(|(node, port)| {
            node.lid_port(port.number) == port.number
                && node.is_first_plane(port)
                && port.attribute().is_ok_and(|info| info.has_manager())
        });
        let managers = managers.map(|(node, port)| Manager {
            at: node.id(port.number),
            state: port.subnet_manager.get().ok().map(|it| it.state()),
            is_lost: node.planes(port).all(|plane| lost.contains(&node.id(plane.number))),
        });
        Self {
            cut_off,
            ports_lost,
            uplinks: uplinks.filter(|it| it.after.links < it.before.links).collect(),
            managers: managers.collect(),
        }
    }
}

fn lid_port(node: &Node, port: PortNumber) -> PortId {
    node.id(node.lid_port(port))
}

fn capacity<'a>(links: impl Iterator<Item = &'a Link<'a>> + Clone) -> Capacity {
    let mbps = |link: &Link<'_>| link.rate().ok()?.data_mbps().map(u64::from);
    Capacity { links: links.clone().count(), mbps: links.map(mbps).sum() }
}

/// The links that carry data, or that will once a manager has run.
#[derive(Clone, Copy)]
struct Working<'a> {
    snapshot: &'a Snapshot,
    needs_active: bool,
}

impl<'a> Working<'a> {
    /// An adapter passes nothing from one port to another, so each of its ports stands alone.
    fn links(self, at: PortId) -> impl Iterator<Item = Link<'a>> {
        let node = self.snapshot.node(at.guid);
        let ports = node.ports.iter().filter(move |it| node.lid_port(it.number) == at.port);
        ports.filter_map(move |port| match self.needs_active {
            true => self.snapshot.active_link(node, port),
            false => self.snapshot.link(node, port),
        })
    }

    fn lid_ports(self, node: &'a Node) -> impl Iterator<Item = PortId> {
        let ports = node.lid_ports().map(|port| node.id(port.number));
        ports.filter(move |&at| self.links(at).next().is_some())
    }

    /// Those to a higher tier. Where there is none, as in a torus, those within its own.
    fn uplinks(self, switch: &'a Node, tiers: &Tiers) -> Vec<Link<'a>> {
        let rise = |link: &Link<'_>| tiers.get(link.ends[1].0.guid).cmp(&tiers.get(switch.guid));
        let links = self.links(switch.id(PortNumber::MANAGEMENT));
        let mut links = Vec::from_iter(
            links.filter(|it| it.ends[1].0.is_switch() && it.ends[1].0.guid != switch.guid),
        );
        let steepest = links.iter().map(rise).max().filter(|it| it.is_ge());
        links.retain(|link| Some(rise(link)) == steepest);
        links
    }

    /// Splits `ports` into the sets that can reach each other.
    fn parts(self, ports: impl Iterator<Item = PortId>, outage: &Outage) -> Vec<Vec<PortId>> {
        let (mut seen, mut parts) = (FxHashSet::default(), Vec::new());
        for start in ports.filter(|it| !outage.nodes.contains(&it.guid)) {
            let mut part = Vec::from_iter(seen.insert(start).then_some(start));
            let mut next = 0;
            while let Some(&at) = part.get(next) {
                let links = self.links(at).filter(|link| !outage.takes(link));
                let far = links.map(|link| lid_port(link.ends[1].0, link.ids()[1].port));
                part.extend(far.filter(|&far| seen.insert(far)));
                next += 1;
            }
            parts.extend(Some(part).filter(|it| !it.is_empty()));
        }
        parts
    }
}

/// The LID ports that are left out of the largest piece of the part that they were in.
fn lost_ports(working: Working<'_>, outage: &Outage) -> FxHashSet<PortId> {
    let snapshot = working.snapshot;
    let all = || snapshot.nodes().iter().flat_map(|node| working.lid_ports(node));
    let masters: FxHashMap<PortId, bool> = snapshot
        .ports()
        .filter_map(|(node, port)| {
            let state = port.subnet_manager.get().ok()?.state();
            Some((node.id(port.number), state == SmState::MASTER))
        })
        .collect();
    // Of two halves, the one with the master carries on.
    let weight = |piece: &Vec<PortId>| {
        let adapters = piece.iter().filter(|at| snapshot.node(at.guid).kind == Kind::Adapter);
        let has_master = piece.iter().any(|at| masters.get(at) == Some(&true));
        let is_local = piece.iter().any(|&at| Some(at) == snapshot.local);
        (adapters.count(), has_master, is_local, piece.len())
    };
    let mut lost: FxHashSet<PortId> = all().collect();
    for part in working.parts(all(), &Outage::default()) {
        let pieces = working.parts(part.into_iter(), outage);
        let is_fabric = |piece: &Vec<PortId>| piece.len() > 1;
        for at in pieces.into_iter().filter(is_fabric).max_by_key(weight).unwrap_or_default() {
            lost.remove(&at);
        }
    }
    lost
}
