//! Following packets through the switches' forwarding tables.
//!
//! 1. A [`Graph`] numbers the switches, and says where each of their ports leads.
//! 2. [`Endpoints`] lists the ports that routes should lead to.
//! 3. A `Tracer` follows one LID from any switch, and gives the packet's [`Fate`].
//! 4. `Losses` does that for all senders, and gathers what is lost by its cause.
//! 5. [`Traced`] does that for all destinations.
//!
//! A [`Route`] is the way of a single packet, and needs none of those.

mod all;
mod endpoints;
mod graph;
mod hops;
mod lanes;
mod losses;
mod memo;
mod route;
mod trace;

pub use all::Traced;
pub use endpoints::{Endpoint, Endpoints, Senders};
pub use graph::{Channel, Graph, NextHop, Turns, Vertex, cycles};
pub use lanes::Cycles;
use losses::Losses;
pub use losses::{LossCause, LossDetails};
pub use route::{Break, Hop, Route, rail_pairs};
pub use trace::{BadEntry, Fate, Usage};

#[cfg(test)]
mod tests {
    use madcap_core::wire::{Guid, PortNumber};
    use madcap_model::{
        AnyLid, Gap, Kind, Node, PortId, Snapshot, Source, SourceKind, Tiers, UnicastTable,
    };

    use super::trace::{Destination, Tracer};
    use super::*;

    /// Two switches, joined by their ports 2, each with a host at port 1 and nothing at port 3.
    /// `exits` are their entries for LID 2, which the second one's host has.
    fn fabric(exits: [u8; 2]) -> Snapshot {
        let mut snapshot = Snapshot::new(Source::new(SourceKind::Simulator, String::new()));
        let at = |guid, port| PortId { guid: Guid(guid), port: PortNumber(port) };
        for (lid, exit) in (1..).zip(exits) {
            let mut switch =
                Node::new(Guid(10 + u64::from(lid)), Kind::Switch, 3, Gap::NOT_IN_FILE);
            let table = UnicastTable {
                first: AnyLid(2),
                ports: vec![exit],
                unknown: Vec::new(),
                lid_zero: None,
            };
            switch.switch.as_mut().unwrap().unicast = Ok(table);
            snapshot.add(switch);
            snapshot.add(Node::new(Guid(lid.into()), Kind::Adapter, 1, Gap::NOT_IN_FILE));
            snapshot.port_mut(at(lid.into(), 1)).lid = Some(AnyLid(lid));
        }
        for [near, far] in [[at(1, 1), at(11, 1)], [at(2, 1), at(12, 1)], [at(11, 2), at(12, 2)]] {
            snapshot.port_mut(near).peer = Ok(far);
            snapshot.port_mut(far).peer = Ok(near);
        }
        snapshot
    }

    /// What loses a packet for LID 2 that starts at the first switch, if anything does.
    fn loss(exits: [u8; 2]) -> Option<BadEntry> {
        let snapshot = fabric(exits);
        let graph = Graph::of(&snapshot, &Tiers::of(&snapshot));
        let (endpoints, lid) =
            (Endpoints::of(&snapshot, &graph, madcap_model::Selection::FABRIC), AnyLid(2));
        let endpoint = endpoints.usable.iter().find(|it| it.lids.contains(&lid)).unwrap();
        let mut tracer = Tracer::new(&graph);
        tracer.restart(lid);
        match tracer.follow(graph.index(Guid(11)).unwrap(), Destination { lid, endpoint }, true) {
            Fate::Delivered => None,
            Fate::Lost(index) => Some(tracer.faults[index].clone()),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn tracing_in_parts_gives_what_one_pass_does() {
        let snapshot = fabric([2, 3]);
        let graph = Graph::of(&snapshot, &Tiers::of(&snapshot));
        let endpoints = Endpoints::of(&snapshot, &graph, madcap_model::Selection::FABRIC);
        let [whole, parted] = [1, 2].map(|parts| {
            let Traced { causes, usage, fates } = Traced::in_parts(&graph, &endpoints, parts);
            let causes =
                Vec::from_iter(causes.into_values().map(|it| (it.lids, it.pairs, it.ports)));
            (causes, usage.loads, fates)
        });
        assert!(whole == parted && whole.0.len() == 1 && whole.1[0][2] == 1);
    }

    #[test]
    fn a_packet_arrives_or_the_entry_that_loses_it_is_named() {
        let channel = |switch, port| Channel { switch, port: PortNumber(port) };
        assert_eq!(loss([2, 1]), None);
        assert_eq!(loss([2, 255]), Some(BadEntry::NoEntry { switch: 1 }));
        assert_eq!(loss([2, 3]), Some(BadEntry::NoLink(channel(1, 3))));
        assert_eq!(loss([1, 1]), Some(BadEntry::WrongDelivery(channel(0, 1))));
        // The second switch is the nearer one, so its entry is the wrong one.
        assert_eq!(loss([2, 2]), Some(BadEntry::Loop(vec![channel(1, 2), channel(0, 2)])));
    }
}
