//! Multicast groups, from the switches' tables and the administrator's records.

use std::collections::{BTreeMap, BTreeSet};

use madcap_core::wire::administration::MemberRecord;
use madcap_core::wire::{Guid, PortNumber};
use rustc_hash::FxHashMap;

use super::{AnyLid, Node, PortId, Snapshot};

pub struct Membership {
    pub lid: AnyLid,
    /// What the administrator says of the group. Several groups may share a LID.
    pub record: Option<MemberRecord>,
    pub receivers: BTreeSet<PortId>,
    /// Those that only send. Only the administrator knows them, and tells only those with its key.
    pub senders: BTreeSet<PortId>,
    /// False where the administrator names no members, and hides the switches too.
    pub is_known: bool,
}

impl Snapshot {
    /// For each multicast LID, the ports that the tables deliver it to.
    pub fn multicast_receivers(&self) -> BTreeMap<AnyLid, BTreeSet<PortId>> {
        let mut all: BTreeMap<AnyLid, BTreeSet<PortId>> = BTreeMap::new();
        for (node, switch) in self.nodes().iter().filter_map(|it| Some((it, it.switch.as_ref()?))) {
            let groups = switch.multicast.iter().flat_map(|table| &table.groups);
            for group in groups.filter(|it| it.lid <= switch.last_multicast_lid()) {
                let receiver = |&port: &PortNumber| match port {
                    PortNumber::MANAGEMENT => Some(node.id(port)),
                    _ => node.port(port)?.peer.ok().filter(|it| !self.node(it.guid).is_switch()),
                };
                all.entry(group.lid).or_default().extend(group.ports.iter().filter_map(receiver));
            }
        }
        all
    }

    /// In order of LID. Where `records` name no members, those are the ports that the tables deliver to.
    pub fn memberships(&self, records: &[MemberRecord]) -> Vec<Membership> {
        const RECEIVES: u8 = 0b11;
        let ports =
            self.ports().filter_map(|(node, port)| Some((port.guid?, node.id(port.number))));
        let (ports, mut receivers): (FxHashMap<Guid, PortId>, _) =
            (ports.collect(), self.multicast_receivers());
        let mut groups = BTreeMap::new();
        for record in records {
            let lid = AnyLid::from(record.lid());
            let group = groups.entry((lid, record.group().0)).or_insert_with(|| Membership {
                lid,
                record: Some(*record),
                receivers: BTreeSet::new(),
                senders: BTreeSet::new(),
                is_known: record.join_state() != 0 || self.nodes().iter().any(Node::is_switch),
            });
            let port = ports.get(&Guid(u128::from_be_bytes(record.port_gid().0) as u64));
            match record.join_state() {
                // A virtual function joins under a GUID of its own.
                state if state == 0 || (state & RECEIVES != 0 && port.is_none()) => {
                    group.receivers.extend(receivers.get(&lid).into_iter().flatten())
                }
                state if state & RECEIVES == 0 => group.senders.extend(port),
                _ => group.receivers.extend(port),
            }
        }
        groups.keys().for_each(|(lid, _)| _ = receivers.remove(lid));
        groups.extend(receivers.into_iter().map(|(lid, receivers)| {
            (
                (lid, [0; 16]),
                Membership {
                    lid,
                    record: None,
                    receivers,
                    senders: BTreeSet::new(),
                    is_known: true,
                },
            )
        }));
        groups.into_values().collect()
    }
}
