//! The records that are copies of what devices hold.

use madcap_core::agent::SubnetAgent;
use madcap_core::policy::multicast::{self, Extent};
use madcap_core::policy::tables::{self, Owner, Table};
use madcap_core::policy::{Capabilities, link, unicast};
use madcap_core::wire::administration::{
    GuidRecord, Holder, LinearRecord, LinkRecord, MemberRecord, MulticastRecord, NodeRecord,
    PKeyRecord, PortInfoRecord, Query, SlToVlRecord, SmInfoRecord, SwitchInfoRecord,
    VlArbitrationRecord,
};
use madcap_core::wire::{
    Block, CapabilityMask, Class, ClassPortInfo, Gid, Header, Layout, Lid, Mtu, PKey, PKeyBlock,
    PortNumber,
};
use madcap_topology::End;
use zerocopy::FromBytes;

use super::Question;
use super::paths::{EXACTLY, LIFETIME};
use crate::Fabric;
use crate::hardware::Hardware;

pub fn class_port_info() -> ClassPortInfo {
    const OPTIONAL_RECORDS: u16 = 1 << 8;
    const MULTICAST: u16 = 1 << 9;
    const MASK_MATCH: u16 = 1 << 13;
    const MULTICAST_TOP: u32 = 1 << 3;
    let mut info = ClassPortInfo::default();
    info.set_base_version(Header::BASE_VERSION);
    info.set_class_version(Class::ADMINISTRATION.version());
    info.set_capability_mask(OPTIONAL_RECORDS | MULTICAST | MASK_MATCH);
    info.set_capability_mask2(MULTICAST_TOP);
    info.set_response_time_value(16);
    info
}

fn holding<R: Holder>(held: &R::Held, name: impl FnOnce(&mut R)) -> R {
    let mut record = R::default();
    record.set_held(held);
    name(&mut record);
    record
}

impl Fabric {
    fn lid_ports(&self) -> impl Iterator<Item = End> {
        self.devices.iter().enumerate().flat_map(|(node, device)| {
            let last = if device.is_switch() { 0 } else { device.hardware().node.port_count() };
            (last.min(1)..=last).map(move |port| End { node, port: PortNumber(port) })
        })
    }

    /// The LID ports that are up and have a LID, in its order.
    pub(super) fn addressed_ports(&self) -> Vec<End> {
        let mut ports = Vec::from_iter(self.lid_ports().filter(|&port| self.is_addressed(port)));
        ports.sort_by_key(|&port| self.info(port).lid());
        ports
    }

    fn is_addressed(&self, port: End) -> bool {
        self.info(port).lid().is_unicast() && link::is_up(self.info(port)).is_run()
    }

    pub(super) fn port_with(&self, lid: Lid) -> Option<End> {
        let has_lid = |&port: &End| self.info(port).lid().covers(self.info(port).lmc(), lid);
        self.lid_ports().filter(has_lid).find(|&port| self.is_addressed(port))
    }

    pub(super) fn gid(&self, port: End) -> Gid {
        let prefix = u128::from(self.info(port).gid_prefix());
        Gid((prefix << 64 | u128::from(self.port_guid(port).0)).to_be_bytes())
    }

    /// The stand-in fills only the first block.
    pub(super) fn p_keys(&self, port: End) -> impl Iterator<Item = PKey> + Clone + use<> {
        let block =
            self.devices[port.node].hardware().block(Block::PKeys { port: port.port, index: 0 });
        let keys: PKeyBlock = zerocopy::transmute!(block.unwrap_or([0; 64]));
        (0..PKeyBlock::LEN).filter_map(move |index| keys.get(index)).filter(|key| key.is_valid())
    }

    /// The first key of `from` with which it can talk to `to`.
    pub(super) fn shared_partition(&self, from: End, to: End) -> Option<PKey> {
        self.p_keys(from).find(|own| self.p_keys(to).any(|other| own.talks_to(other)))
    }
}

impl Question<'_> {
    fn hardware(&self, at: End) -> &Hardware {
        self.fabric.devices[at.node].hardware()
    }

    fn lid(&self, at: End) -> Lid {
        self.fabric.info(self.fabric.lid_port(at)).lid()
    }

    /// The ports that go by the LID of `at`.
    fn ports(&self, at: End) -> impl Iterator<Item = End> {
        let last = if self.hardware(at).is_switch() {
            self.hardware(at).node.port_count()
        } else {
            at.port.0
        };
        (at.port.0..=last).map(move |port| End { port: PortNumber(port), ..at })
    }

    pub fn nodes(&self, at: End) -> Vec<NodeRecord> {
        let mut info = self.hardware(at).node_info(at.port);
        info.set_local_port(at.port);
        vec![holding(&info, |record: &mut NodeRecord| {
            record.set_lid(self.lid(at));
            record.set_description(self.hardware(at).description.node_string());
        })]
    }

    pub fn port_infos(&self) -> Vec<PortInfoRecord> {
        let mut query = Query::<PortInfoRecord>::of(self.request);
        let mask_of = |set: fn(&mut PortInfoRecord)| Query::all().with(set).mask;
        let capabilities = mask_of(|it| it.set_capability_mask(CapabilityMask(0)));
        let is_subset = self.request.header.modifier() >> 31 == 1 && query.mask & capabilities != 0;
        let needed = if is_subset { query.record.capability_mask() } else { CapabilityMask(0) };
        query.mask &= !(mask_of(|it| it.set_options(0)) | if is_subset { capabilities } else { 0 });
        self.matching(query, |_, at| {
            let record = |port: End| {
                let mut info = *self.fabric.info(port);
                info.set_local_port(at.port);
                let info = if self.is_trusted { info } else { info.without_keys() };
                holding(&info, |record: &mut PortInfoRecord| {
                    record.set_lid(self.lid(at));
                    record.set_port(port.port);
                })
            };
            self.ports(at).map(record).filter(|it| it.capability_mask().contains(needed)).collect()
        })
    }

    pub fn switch_infos(&self, at: End) -> Vec<SwitchInfoRecord> {
        let record = |info| holding(&info, |it: &mut SwitchInfoRecord| it.set_lid(self.lid(at)));
        Vec::from_iter(self.hardware(at).switch_info().map(record))
    }

    pub fn managers(&self, at: End) -> Vec<SmInfoRecord> {
        let runs = self.fabric.info(at).capability_mask().contains(CapabilityMask::IS_SM);
        let info = self.fabric.manager_info(self.now, at);
        Vec::from_iter(
            runs.then(|| holding(&info, |it: &mut SmInfoRecord| it.set_lid(self.lid(at)))),
        )
    }

    pub fn links(&self, at: End) -> Vec<LinkRecord> {
        let record = |near: End| {
            let far = self
                .fabric
                .port(near)
                .peer
                .filter(|_| link::is_up(self.fabric.info(near)).is_run())?;
            let mut record = LinkRecord::default();
            record.set_from_lid(self.lid(at));
            record.set_from_port(near.port);
            record.set_to_port(far.port);
            record.set_to_lid(self.lid(far));
            self.sees(self.fabric.lid_port(far)).then_some(record)
        };
        self.ports(at).filter_map(record).collect()
    }

    fn block_record<R: Holder>(&self, at: End, block: Block, name: impl FnOnce(&mut R)) -> R {
        let data = self.hardware(at).block(block).unwrap_or([0; 64]);
        let mut record =
            holding(&R::Held::read_from_prefix(&data).map(|it| it.0).unwrap_or_default(), name);
        record.as_mut_bytes()[..2].copy_from_slice(&self.lid(at).0.to_be_bytes());
        record
    }

    pub fn unicast_blocks(&self, at: End) -> Vec<LinearRecord> {
        let info = self.hardware(at).switch_info();
        let plan = info
            .and_then(|info| unicast::plan(&info, Lid(0)..=Lid::LAST_UNICAST).into_result().ok());
        let record = |(block, _)| match block {
            Block::Linear { index } => {
                Some(self.block_record(at, block, |it: &mut LinearRecord| it.set_block(index)))
            }
            _ => None,
        };
        plan.into_iter().flat_map(|plan| plan.blocks()).filter_map(record).collect()
    }

    pub fn multicast_blocks(&self, at: End) -> Vec<MulticastRecord> {
        let (hardware, top) =
            (self.hardware(at), self.fabric.scenario.groups.iter().map(|it| it.0).max());
        let plan = hardware.switch_info().zip(top).and_then(|(info, top)| {
            multicast::plan(
                &info,
                hardware.node.port_count(),
                Extent::All,
                Lid::FIRST_MULTICAST..=top,
            )
            .into_result()
            .ok()
        });
        let record = |(block, _)| match block {
            Block::Multicast { index, position } => {
                Some(self.block_record(at, block, |it: &mut MulticastRecord| {
                    it.set_block(index);
                    it.set_position(position);
                }))
            }
            _ => None,
        };
        plan.into_iter().flat_map(|plan| plan.blocks()).filter_map(record).collect()
    }

    /// The records of one kind of table, for each port that is up. `name` says which block one is.
    fn port_blocks<R: Holder>(&self, at: End, table: Table, name: fn(&mut R, Block)) -> Vec<R> {
        let hardware = self.hardware(at);
        let (switch, capabilities) =
            (hardware.switch_info(), Capabilities::of(self.fabric.info(at)));
        let up = self.ports(at).filter(|&port| link::is_up(self.fabric.info(port)).is_run());
        let plans = up.filter_map(|port| {
            let info = self.fabric.info(port);
            tables::plan(
                table,
                &Owner::new(&hardware.node, switch.as_ref(), capabilities, port.port, info),
            )
            .into_result()
            .ok()
        });
        let blocks = plans.flat_map(tables::Plan::blocks);
        blocks.map(|(block, _)| self.block_record(at, block, |it| name(it, block))).collect()
    }

    pub fn guid_blocks(&self, at: End) -> Vec<GuidRecord> {
        self.port_blocks(at, Table::Guids, |record: &mut GuidRecord, block| {
            if let Block::Guids { index, .. } = block {
                record.set_block(index);
            }
        })
    }

    pub fn p_key_blocks(&self, at: End) -> Vec<PKeyRecord> {
        self.port_blocks(at, Table::PKeys, |record: &mut PKeyRecord, block| {
            if let Block::PKeys { port, index } = block {
                record.set_port(port);
                record.set_block(index);
            }
        })
    }

    pub fn lane_tables(&self, at: End) -> Vec<SlToVlRecord> {
        let mut records =
            self.port_blocks(at, Table::SlToVl, |record: &mut SlToVlRecord, block| {
                if let Block::SlToVl { input, output } = block {
                    record.set_input(input);
                    record.set_output(output);
                }
            });
        // An adapter's one table has no ports of its own.
        for record in records.iter_mut().filter(|_| !self.hardware(at).is_switch()) {
            record.set_input(PortNumber(0));
            record.set_output(PortNumber(0));
        }
        records
    }

    pub fn arbitration_blocks(&self, at: End) -> Vec<VlArbitrationRecord> {
        self.port_blocks(at, Table::VlArbitration, |record: &mut VlArbitrationRecord, block| {
            if let Block::VlArbitration { port, part } = block {
                record.set_port(port);
                record.set_part(part);
            }
        })
    }

    /// Each group is one of IP over InfiniBand, and the first is its broadcast group.
    pub fn members(&self) -> Vec<MemberRecord> {
        const PREFIX: u128 = 0xFF12_401B_FFFF << 80;
        const RATE_10_GBPS: u8 = 3;
        let records = self.fabric.scenario.groups.iter().flat_map(|(lid, members)| {
            let mut group = MemberRecord::default();
            let number = Some(lid.0 - Lid::FIRST_MULTICAST.0).filter(|&it| it > 0);
            group.set_group(Gid((PREFIX | number.map_or(0xFFFF_FFFF, u128::from)).to_be_bytes()));
            group.set_q_key(0xB1B);
            group.set_lid(*lid);
            group.set_p_key(PKey::DEFAULT_FULL);
            group.set_mtu_selector(EXACTLY);
            group.set_mtu(Mtu::BYTES_2048);
            group.set_rate_selector(EXACTLY);
            group.set_rate(RATE_10_GBPS);
            group.set_lifetime_selector(EXACTLY);
            group.set_lifetime(LIFETIME);
            group.set_scope(2);
            let member = |&port: &End| {
                let mut member = group;
                member.set_port_gid(self.fabric.gid(port));
                member.set_join_state(1);
                member
            };
            match self.is_trusted && !members.is_empty() {
                true => members.iter().map(member).collect(),
                false => vec![group],
            }
        });
        records.filter(Query::of(self.request).matcher()).collect()
    }
}
