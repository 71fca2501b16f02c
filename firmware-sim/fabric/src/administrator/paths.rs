//! Path records, made by following the forwarding tables.

use madcap_core::policy::{Capabilities, Decision, Rate, Speed, Width, link};
use madcap_core::wire::administration::{Query, rate_gbps};
use madcap_core::wire::{DirectedRoute, Guid, Lid, Method, PKey, PathRecord, PortNumber};
use madcap_topology::End;

use super::Question;

/// The selector of a value that is neither a least nor a most.
pub const EXACTLY: u8 = 2;
/// About a second.
pub const LIFETIME: u8 = 18;

fn nominal_gbps(rate: Rate) -> f32 {
    let lane = match rate.speed {
        Speed::Ddr => 5.,
        Speed::Qdr | Speed::Fdr10 => 10.,
        Speed::Fdr => 14.,
        Speed::Edr => 25.,
        Speed::Hdr => 50.,
        Speed::Ndr => 100.,
        Speed::Xdr => 200.,
        _ => 2.5,
    };
    lane * match rate.width {
        Width::X2 => 2.,
        Width::X4 => 4.,
        Width::X8 => 8.,
        Width::X12 => 12.,
        _ => 1.,
    }
}

impl Question<'_> {
    pub fn paths(&self) -> Vec<PathRecord> {
        let mut query = Query::<PathRecord>::of(self.request);
        let counts = |set: fn(&mut PathRecord)| query.mask & Query::all().with(set).mask != 0;
        let ends = |lid: Option<Lid>, guid: Option<Guid>| {
            let mut ports = match lid {
                Some(lid) => Vec::from_iter(self.fabric.port_with(lid)),
                None => self.fabric.addressed_ports(),
            };
            ports.retain(|&port| {
                self.sees(port) && guid.is_none_or(|it| self.guids(port).contains(&it))
            });
            ports
        };
        let wanted = query.record;
        let sources = ends(
            counts(|it| it.set_source_lid(Lid(0))).then(|| wanted.source_lid()),
            counts(|it| it.set_source_guid(Guid(0))).then(|| wanted.source_guid()),
        );
        let destinations = ends(
            counts(|it| it.set_destination_lid(Lid(0))).then(|| wanted.destination_lid()),
            counts(|it| it.set_destination_guid(Guid(0))).then(|| wanted.destination_guid()),
        );
        let partition = counts(|it| it.set_p_key(PKey(0))).then(|| wanted.p_key());
        // The other components say what the asker would like, and are not held against a path.
        query.mask &= Query::<PathRecord>::all().with(|it| it.set_service_level(0)).mask;
        let pairs = sources.iter().flat_map(|&from| destinations.iter().map(move |&to| (from, to)));
        let paths = pairs.filter_map(|(from, to)| {
            let shared =
                |own| self.fabric.p_keys(to).any(|other| other.talks_to(own)) || from == to;
            let mut keys = self.fabric.p_keys(from).filter(|&own| shared(own));
            let key =
                keys.find(|key| partition.is_none_or(|it| it.partition() == key.partition()))?;
            let mut path = self.path(from, to)?;
            path.set_p_key(key);
            Some(path)
        });
        let most = if self.request.header.method() == Method::GET { 1 } else { usize::MAX };
        paths.filter(query.matcher()).take(most).collect()
    }

    fn guids(&self, port: End) -> [Guid; 2] {
        [self.fabric.port_guid(port), self.fabric.devices[port.node].hardware().node.node_guid()]
    }

    /// The ports that a packet leaves by, if it arrives.
    fn exits(&self, from: End, to: End) -> Option<Vec<End>> {
        let (fabric, lid) = (self.fabric, self.fabric.info(to).lid());
        let (mut at, mut ports) = (from, Vec::new());
        while fabric.lid_port(at) != to {
            let device = &fabric.devices[at.node];
            let port = match device.is_switch() {
                true => device.hardware().route(lid)?,
                false => Some(at.port).filter(|_| ports.is_empty())?,
            };
            let exit = End { port, ..at };
            let is_open = link::is_up(fabric.info(exit)).is_run() && port != PortNumber::MANAGEMENT;
            at = fabric
                .port(exit)
                .peer
                .filter(|_| is_open && ports.len() <= DirectedRoute::MAX_HOPS.into())?;
            ports.push(exit);
        }
        Some(ports)
    }

    fn path(&self, from: End, to: End) -> Option<PathRecord> {
        let (fabric, lid) = (self.fabric, self.fabric.info(to).lid());
        // A manager does not know of the routes that a scenario has broken behind its back.
        let ports = self.exits(from, to).filter(|it| !it.is_empty()).unwrap_or(vec![from, to]);
        let rate = |&port: &End| {
            let capabilities = Capabilities::of(fabric.info(fabric.lid_port(port)));
            match link::active_rate(capabilities, fabric.info(port), None) {
                Decision::Run(rate) => Some(nominal_gbps(rate)),
                _ => None,
            }
        };
        let slowest = ports.iter().filter_map(rate).reduce(f32::min);
        let mut path = PathRecord::default();
        path.set_destination_prefix(fabric.info(to).gid_prefix());
        path.set_destination_guid(fabric.port_guid(to));
        path.set_source_prefix(fabric.info(from).gid_prefix());
        path.set_source_guid(fabric.port_guid(from));
        path.set_destination_lid(lid);
        path.set_source_lid(fabric.info(from).lid());
        path.set_is_reversible(true);
        path.set_mtu_selector(EXACTLY);
        path.set_mtu(ports.iter().map(|&port| fabric.info(port).neighbor_mtu()).min()?);
        path.set_rate_selector(EXACTLY);
        path.set_rate((2..64).find(|&code| rate_gbps(code) == slowest)?);
        path.set_lifetime_selector(EXACTLY);
        path.set_lifetime(if from == to { 0 } else { LIFETIME });
        Some(path)
    }
}
