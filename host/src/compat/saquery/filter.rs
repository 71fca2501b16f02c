//! From arguments and options to queries.

use std::net::Ipv6Addr;

use madcap_core::wire::administration::{
    GuidRecord, InformRecord, LinearRecord, LinkRecord, MemberRecord, MulticastRecord, NodeRecord,
    PKeyRecord, PortInfoRecord, Query, Record, SlToVlRecord, SmInfoRecord, SwitchInfoRecord,
    VlArbitrationRecord,
};
use madcap_core::wire::{Gid, Guid, Lid, Mtu, PKey, PathRecord, PortNumber};

use super::{INVALID, Session};
use crate::compat::flag::Flag;
use crate::compat::options::argument;
use crate::compat::{Outcome, Stop};

trait Narrow<R> {
    /// Adds a field, if a value was given for it.
    fn by<T: Copy>(self, value: Option<T>, set: impl Fn(&mut R, T)) -> Self;
}

impl<R: Record> Narrow<R> for Query<R> {
    fn by<T: Copy>(self, value: Option<T>, set: impl Fn(&mut R, T)) -> Self {
        value.map_or(self, |value| self.with(|record| set(record, value)))
    }
}

fn gid(text: &str) -> Outcome<Gid> {
    let address = text.parse::<Ipv6Addr>();
    address.map(|it| Gid(it.octets())).map_err(|_| Stop::Usage(format!("{text:?} is not a GID")))
}

fn halves(gid: Gid) -> (u64, Guid) {
    let whole = u128::from_be_bytes(gid.0);
    ((whole >> 64) as u64, Guid(whole as u64))
}

fn port(number: Option<u8>) -> Option<PortNumber> {
    number.map(PortNumber)
}

impl Session<'_> {
    /// An argument of the form `LID/N/N`.
    fn parts<A: TryFrom<u64>, B: TryFrom<u64>>(
        &self,
        index: usize,
    ) -> Outcome<(Option<Lid>, Option<A>, Option<B>)> {
        let Some(text) = self.arguments.get(index) else { return Ok((None, None, None)) };
        let mut parts = text.split('/');
        let lid = self.lid(parts.next().unwrap_or_default())?;
        let [first, second] = [parts.next(), parts.next()].map(|it| it.filter(|it| !it.is_empty()));
        let what = "a number that fits";
        Ok((
            Some(lid),
            first.map(|it| argument(it, what)).transpose()?,
            second.map(|it| argument(it, what)).transpose()?,
        ))
    }

    fn only_lid(&self) -> Outcome<Option<Lid>> {
        Ok(self.parts::<u64, u64>(0)?.0)
    }

    /// For most options, 0 is as good as none.
    fn nonzero<T: TryFrom<u64> + Default + PartialEq>(&self, flag: Flag) -> Outcome<Option<T>> {
        Ok(self.call.number(flag)?.filter(|it| *it != T::default()))
    }

    /// A selector in the top two bits, and a code.
    fn selected(&self, flag: Flag) -> Outcome<Option<(u8, u8)>> {
        Ok(self.nonzero::<u8>(flag)?.map(|it| (it >> 6, it & 0x3F)))
    }

    fn gid(&self, flag: Flag) -> Outcome<Option<Gid>> {
        Ok(self.call.value(flag).map(gid).transpose()?.filter(|&it| it != Gid::default()))
    }

    pub fn nodes(&self) -> Outcome<Query<NodeRecord>> {
        Ok(Query::all().by(self.only_lid()?, NodeRecord::set_lid))
    }

    pub fn switches(&self) -> Outcome<Query<SwitchInfoRecord>> {
        Ok(Query::all().by(self.only_lid()?, SwitchInfoRecord::set_lid))
    }

    pub fn managers(&self) -> Outcome<Query<SmInfoRecord>> {
        Ok(Query::all().by(self.only_lid()?, SmInfoRecord::set_lid))
    }

    pub fn ports(&self) -> Outcome<Query<PortInfoRecord>> {
        let (lid, number, options) = self.parts(0)?;
        let query = Query::all().by(lid, PortInfoRecord::set_lid);
        Ok(query
            .by(port(number), PortInfoRecord::set_port)
            .by(options, PortInfoRecord::set_options))
    }

    pub fn lane_tables(&self) -> Outcome<Query<SlToVlRecord>> {
        let (lid, input, output) = self.parts(0)?;
        let query = Query::all().by(lid, SlToVlRecord::set_lid);
        Ok(query
            .by(port(input), SlToVlRecord::set_input)
            .by(port(output), SlToVlRecord::set_output))
    }

    pub fn p_keys(&self) -> Outcome<Query<PKeyRecord>> {
        let (lid, number, block) = self.parts(0)?;
        let query = Query::all().by(lid, PKeyRecord::set_lid);
        Ok(query.by(port(number), PKeyRecord::set_port).by(block, PKeyRecord::set_block))
    }

    pub fn arbitration(&self) -> Outcome<Query<VlArbitrationRecord>> {
        let (lid, number, part) = self.parts(0)?;
        let query = Query::all().by(lid, VlArbitrationRecord::set_lid);
        Ok(query
            .by(port(number), VlArbitrationRecord::set_port)
            .by(part, VlArbitrationRecord::set_part))
    }

    pub fn unicast(&self) -> Outcome<Query<LinearRecord>> {
        let (lid, block, _) = self.parts::<_, u64>(0)?;
        Ok(Query::all().by(lid, LinearRecord::set_lid).by(block, LinearRecord::set_block))
    }

    pub fn multicast(&self) -> Outcome<Query<MulticastRecord>> {
        let (lid, position, block) = self.parts(0)?;
        let query = Query::all().by(lid, MulticastRecord::set_lid);
        Ok(query.by(position, MulticastRecord::set_position).by(block, MulticastRecord::set_block))
    }

    pub fn guids(&self) -> Outcome<Query<GuidRecord>> {
        let (lid, block, _) = self.parts::<_, u64>(0)?;
        Ok(Query::all().by(lid, GuidRecord::set_lid).by(block, GuidRecord::set_block))
    }

    pub fn links(&self) -> Outcome<Query<LinkRecord>> {
        let ((from, exit, _), (to, entry, _)) =
            (self.parts::<_, u64>(0)?, self.parts::<_, u64>(1)?);
        let query = Query::all()
            .by(from, LinkRecord::set_from_lid)
            .by(port(exit), LinkRecord::set_from_port);
        Ok(query.by(to, LinkRecord::set_to_lid).by(port(entry), LinkRecord::set_to_port))
    }

    pub fn subscriptions(&self) -> Outcome<Query<InformRecord>> {
        let subscriber = self.arguments.first().map(|text| {
            gid(text).map_err(|_| {
                Stop::Quit(INVALID, format!("Invalid SubscriberGID specified: {text:?}"))
            })
        });
        Ok(Query::all().by(subscriber.transpose()?, InformRecord::set_subscriber))
    }

    pub fn paths(&self) -> Outcome<Query<PathRecord>> {
        const MOST_PATHS: u8 = 0x7F;
        let call = self.call;
        let pair = |flag, separator| match call.value(flag).map(|text| text.split_once(separator)) {
            Some(None) => {
                Err(Stop::Usage(format!("--{} takes two, as in A{separator}B", flag.name())))
            }
            pair => Ok(pair.flatten()),
        };
        let mut lids = [self.nonzero(Flag::Slid)?.map(Lid), self.nonzero(Flag::Dlid)?.map(Lid)];
        let mut gids = [self.gid(Flag::Sgid)?, self.gid(Flag::Dgid)?];
        if let Some(names) = pair(Flag::SourceToDestination, ':')? {
            for (lid, name) in lids.iter_mut().zip([names.0, names.1]).filter(|it| !it.1.is_empty())
            {
                *lid = Some(self.lid(name)?);
            }
        }
        if let Some((source, destination)) = pair(Flag::GidToGid, '-')? {
            gids = [Some(gid(source)?), Some(gid(destination)?)];
        }
        let count =
            match call.last_of(&[Flag::PathCount, Flag::SourceToDestination, Flag::GidToGid]) {
                Some((Flag::PathCount, _)) | None => call.number(Flag::PathCount)?,
                Some(_) => Some(MOST_PATHS),
            };
        Ok(Query::all()
            .by(self.nonzero(Flag::ServiceId)?, PathRecord::set_service_id)
            .by(gids[0].map(halves), |it, (prefix, guid)| {
                it.set_source_prefix(prefix);
                it.set_source_guid(guid);
            })
            .by(gids[1].map(halves), |it, (prefix, guid)| {
                it.set_destination_prefix(prefix);
                it.set_destination_guid(guid);
            })
            .by(lids[0], PathRecord::set_source_lid)
            .by(lids[1], PathRecord::set_destination_lid)
            .by(call.number(Flag::HopLimit)?, PathRecord::set_hop_limit)
            .by(self.nonzero(Flag::FlowLabel)?, PathRecord::set_flow_label)
            .by(self.nonzero(Flag::TrafficClass)?, PathRecord::set_traffic_class)
            .by(
                call.number::<u8>(Flag::Reversible)?.map(|it| it != 0),
                PathRecord::set_is_reversible,
            )
            .by(count, PathRecord::set_path_count)
            .by(self.nonzero(Flag::Pkey)?.map(PKey), PathRecord::set_p_key)
            .by(call.number(Flag::ServiceLevel)?, PathRecord::set_service_level)
            .by(call.number(Flag::QosClass)?, PathRecord::set_qos_class)
            .by(self.selected(Flag::Mtu)?, |it, (selector, code)| {
                it.set_mtu_selector(selector);
                it.set_mtu(Mtu(code));
            })
            .by(self.selected(Flag::Rate)?, |it, (selector, code)| {
                it.set_rate_selector(selector);
                it.set_rate(code);
            })
            .by(self.selected(Flag::Lifetime)?, |it, (selector, code)| {
                it.set_lifetime_selector(selector);
                it.set_lifetime(code);
            }))
    }

    pub fn members(&self) -> Outcome<Query<MemberRecord>> {
        let call = self.call;
        Ok(Query::all()
            .by(self.gid(Flag::Mgid)?, MemberRecord::set_group)
            .by(self.gid(Flag::Gid)?, MemberRecord::set_port_gid)
            .by(self.nonzero(Flag::Mlid)?.map(Lid), MemberRecord::set_lid)
            .by(self.nonzero(Flag::Qkey)?, MemberRecord::set_q_key)
            .by(self.nonzero(Flag::TrafficClass)?, MemberRecord::set_traffic_class)
            .by(self.nonzero(Flag::Pkey)?.map(PKey), MemberRecord::set_p_key)
            .by(call.number(Flag::ServiceLevel)?, MemberRecord::set_service_level)
            .by(self.nonzero(Flag::FlowLabel)?, MemberRecord::set_flow_label)
            .by(call.number(Flag::HopLimit)?, MemberRecord::set_hop_limit)
            .by(self.nonzero(Flag::Scope)?, MemberRecord::set_scope)
            .by(self.nonzero(Flag::JoinState)?, MemberRecord::set_join_state)
            .by(call.number::<u8>(Flag::ProxyJoin)?.map(|it| it != 0), MemberRecord::set_is_proxy)
            .by(self.selected(Flag::Mtu)?, |it, (selector, code)| {
                it.set_mtu_selector(selector);
                it.set_mtu(Mtu(code));
            })
            .by(self.selected(Flag::Rate)?, |it, (selector, code)| {
                it.set_rate_selector(selector);
                it.set_rate(code);
            })
            .by(self.selected(Flag::Lifetime)?, |it, (selector, code)| {
                it.set_lifetime_selector(selector);
                it.set_lifetime(code);
            }))
    }
}
