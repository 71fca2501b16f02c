//! Making one account of a fabric from files, or from the two ends of a link, that overlap.

use madcap_core::policy::Speed;
use madcap_core::wire::{AttributeId, PortNumber, PortState};
use madcap_model::{Cause, Failure, Gap, Labels, Matching, Snapshot};

/// Adds to `base` what only `other` has. Returns false if their cables are not the same.
pub fn complete(base: &mut Snapshot, other: &Snapshot) -> bool {
    let matching = Matching::by_guid(other, base);
    let is_there = |[near, far]: [_; 2]| {
        matching.port(far).is_some_and(|far| matching.peer(near) == Ok(Some(far)))
    };
    if other.links().count() != base.links().count()
        || !other.links().all(|link| is_there(link.ids()))
    {
        return false;
    }
    let pairs = other
        .ports()
        .filter_map(|(node, port)| Some((node, port, matching.port(node.id(port.number))?)));
    for (node, port, at) in Vec::from_iter(pairs) {
        let own = base.node_mut(at.guid);
        own.vendor_id = own.vendor_id.or(node.vendor_id);
        own.device_id = own.device_id.or(node.device_id);
        own.system_guid = own.system_guid.or(node.system_guid);
        own.has_enhanced_port0 = own.has_enhanced_port0.or(node.has_enhanced_port0);
        if own.description.is_err() {
            own.description.clone_from(&node.description);
        }
        if own.port(at.port).is_some() {
            let own = own.port_mut(at.port);
            (own.guid, own.lid, own.lmc) =
                (own.guid.or(port.guid), own.lid.or(port.lid), own.lmc.or(port.lmc));
            own.rate = own.rate.or_else(|gap| port.rate.or(Err(gap)));
            port.listed.iter().for_each(|listed| own.listed_mut().complete(listed));
        }
    }
    true
}

/// A link that trains again while it is being listed shows two rates. The lower is the one to know of.
pub fn settle_rates(snapshot: &mut Snapshot) {
    let rates = |link: madcap_model::Link<'_>| {
        Some((link.ids(), [link.ends[0].1.rate.ok()?, link.ends[1].1.rate.ok()?]))
    };
    let mut odd =
        Vec::from_iter(snapshot.links().filter_map(rates).filter(|it| it.1[0] != it.1[1]));
    // Only one end may be able to tell FDR10 from QDR.
    odd.retain(|(_, [a, b])| {
        a.width != b.width
            || ![a, b].iter().all(|it| [Speed::Qdr, Speed::Fdr10].contains(&it.speed))
    });
    for (ends, mut rates) in odd.iter().copied() {
        rates.sort_by_key(|rate| (rate.data_mbps(), rate.speed));
        ends.into_iter().for_each(|at| snapshot.port_mut(at).rate = Ok(rates[0]));
    }
    if let Some((ends, [near, far])) = odd.first() {
        let (place, others) =
            (Labels::new(snapshot).port(ends[0].guid, ends[0].port), odd.len() - 1);
        let others = (others > 0).then(|| format!(", and so for {others} more"));
        snapshot.notes.push(format!(
            "{}: the ends of the link at {place} disagree, with {near} and {far}; the lower rate is used{}",
            snapshot.source.name,
            others.unwrap_or_default()
        ));
    }
}

/// A link that is up has a neighbour. If no file names it, it did not answer the tool that wrote them.
pub fn mark_silent_peers(snapshot: &mut Snapshot) {
    for port in snapshot.nodes_mut().flat_map(|node| &mut node.ports) {
        let is_up = port.state().is_some_and(|state| state > PortState::DOWN);
        if is_up && port.number != PortNumber::MANAGEMENT && port.peer == Err(Gap::NOT_IN_FILE) {
            port.peer = Err(Failure::of_smp(AttributeId::NODE_INFO, Cause::Silent).into());
        }
    }
}
