//! The stand-in's subnet administrator. It answers as OpenSM does, from the devices' registers.

mod paths;
mod records;

use std::time::Duration;

use madcap_core::wire::administration::{
    DATA_OFFSET, GuidRecord, InformRecord, LinearRecord, LinkRecord, MemberRecord, MulticastRecord,
    NodeRecord, PKeyRecord, PortInfoRecord, Query, Record, SaHeader, ServiceRecord, SlToVlRecord,
    SmInfoRecord, SwitchInfoRecord, VlArbitrationRecord,
};
use madcap_core::wire::{
    Attribute, ClassPortInfo, Key, Lid, Mad, Method, PathRecord, SmState, Status,
};
use madcap_topology::End;
use zerocopy::IntoBytes;

use crate::Fabric;

/// OpenSM's default.
const KEY: Key = Key(1);

/// One request, and the port that it comes from.
struct Question<'a> {
    fabric: &'a Fabric,
    request: &'a Mad,
    asker: End,
    /// Whether it has the key.
    is_trusted: bool,
    now: Duration,
}

impl Fabric {
    pub(crate) fn has_administrator_at(&self, port: End) -> bool {
        self.manages_itself
            && !self.scenario.is_omni_path
            && self.lid_port(port) == self.scenario.subnet_manager
            && self.manager_state(port.node) == SmState::MASTER
    }

    /// The whole reply, of any length. A request with a wrong key gets none.
    pub(crate) fn administer(&self, now: Duration, from: Lid, request: &Mad) -> Option<Vec<u8>> {
        let key = SaHeader::of(request.as_bytes()).sm_key();
        let is_request =
            [Method::GET, Method::GET_TABLE, Method::SET].contains(&request.header.method());
        let asker =
            self.port_with(from).filter(|_| is_request && [Key::NONE, KEY].contains(&key))?;
        Some(Question { fabric: self, request, asker, is_trusted: key == KEY, now }.answer())
    }
}

impl Question<'_> {
    fn answer(&self) -> Vec<u8> {
        match self.request.header.attribute_id() {
            _ if self.request.header.method() == Method::SET => {
                self.refuse(Status::UNSUPPORTED_ATTRIBUTE)
            }
            ClassPortInfo::ID => self.reply(vec![records::class_port_info()]),
            NodeRecord::ID => self.select(Self::nodes),
            PortInfoRecord::ID => self.reply(self.port_infos()),
            SwitchInfoRecord::ID => self.select(Self::switch_infos),
            SmInfoRecord::ID => self.select(Self::managers),
            LinkRecord::ID => self.select(Self::links),
            LinearRecord::ID => self.select(Self::unicast_blocks),
            MulticastRecord::ID => self.select(Self::multicast_blocks),
            GuidRecord::ID => self.select(Self::guid_blocks),
            PKeyRecord::ID if !self.is_trusted => self.refuse(Status::SA_INVALID),
            PKeyRecord::ID => {
                let mut records = self.matching(Query::of(self.request), Self::p_key_blocks);
                // So OpenSM sends them on a little-endian host, and clients have to cope.
                records.iter_mut().for_each(|it| it.set_block(it.block().swap_bytes()));
                self.reply(records)
            }
            SlToVlRecord::ID => self.select(Self::lane_tables),
            VlArbitrationRecord::ID => self.select(Self::arbitration_blocks),
            MemberRecord::ID => self.reply(self.members()),
            PathRecord::ID => self.reply(self.paths()),
            // Nothing can be registered with it, or subscribed to.
            ServiceRecord::ID => self.reply(Vec::<ServiceRecord>::new()),
            InformRecord::ID => self.reply(Vec::<InformRecord>::new()),
            _ => self.refuse(Status::UNSUPPORTED_ATTRIBUTE),
        }
    }

    /// `of` gives the records of one LID port. Each of these starts with that port's LID.
    fn matching<R: Record>(
        &self,
        mut query: Query<R>,
        of: impl Fn(&Self, End) -> Vec<R>,
    ) -> Vec<R> {
        let &[high, low, ..] = query.record.as_bytes() else { return Vec::new() };
        let ports = match query.mask & 1 {
            0 => self.fabric.addressed_ports(),
            _ => Vec::from_iter(self.fabric.port_with(Lid(u16::from_be_bytes([high, low])))),
        };
        query.mask &= !1;
        let visible = ports.into_iter().filter(|&port| self.sees(port));
        visible.flat_map(|port| of(self, port)).filter(query.matcher()).collect()
    }

    fn select<R: Record>(&self, of: impl Fn(&Self, End) -> Vec<R>) -> Vec<u8> {
        self.reply(self.matching(Query::of(self.request), of))
    }

    fn sees(&self, port: End) -> bool {
        port == self.asker || self.fabric.shared_partition(self.asker, port).is_some()
    }

    fn headers(&self, status: Status, stride: usize) -> Vec<u8> {
        let mut header = self.request.header;
        header.set_method(header.method().response());
        header.set_status_word(status.0);
        let mut own = SaHeader::default();
        own.set_component_mask(SaHeader::of(self.request.as_bytes()).component_mask());
        own.set_record_stride((stride / 8) as u16);
        [header.as_bytes(), own.as_bytes()].concat()
    }

    fn refuse(&self, status: Status) -> Vec<u8> {
        let mut reply = self.headers(status, 0);
        reply.resize(Mad::SIZE, 0);
        reply
    }

    fn reply<R: Record>(&self, records: Vec<R>) -> Vec<u8> {
        let is_get = self.request.header.method() == Method::GET;
        match records.len() {
            0 if is_get => return self.refuse(Status::SA_NO_RECORDS),
            2.. if is_get => return self.refuse(Status::SA_TOO_MANY_RECORDS),
            _ => {}
        }
        let mut reply = self.headers(Status::OK, if records.is_empty() { 0 } else { R::STRIDE });
        for (record, count) in records.iter().zip(1..) {
            reply.extend(record.as_bytes());
            reply.resize(DATA_OFFSET + count * R::STRIDE, 0);
        }
        if is_get {
            reply.resize(Mad::SIZE, 0);
        }
        reply
    }
}
