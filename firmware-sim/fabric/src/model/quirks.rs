//! What real devices do that the core's agents would not.

use madcap_core::wire::{
    AttributeId, BaseSpeeds, Class, Mad, PortCountersExtended, PortInfo, PortNumber, Status,
};
use madcap_topology::End;

use crate::Fabric;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quirk {
    /// The 64-bit SymbolErrorCounter stays at 0 while the 16-bit one counts.
    NoWideSymbolErrors,
    /// LinkSpeedActive is 0 while an extended speed runs.
    NoBaseSpeed,
    /// A base port 0 shows its addresses and masks, and no state or rate.
    BlankBasePort0,
    /// Each port is a plane of one link, and all share one GUID and one LID.
    Planes,
    /// Only SMPs with a directed route are answered.
    NoSmpsByLid,
    /// The driver lets no SMP out.
    SendsNoSmps,
}

impl Fabric {
    /// Whether software on `port` can send SMPs. On a virtual function it cannot.
    pub fn can_send_smps(&self, port: End) -> bool {
        !self.scenario.has_quirk(port.node, Quirk::SendsNoSmps)
    }

    /// Turns the reply that a node's agents have made into the one that the real device gives.
    pub(crate) fn add_quirks(&self, node: usize, reply: &mut Mad) {
        let (header, has) = (reply.header, |quirk| self.scenario.has_quirk(node, quirk));
        if header.status() != Status::OK {
            return;
        }
        if header.class().is_subnet() && header.attribute_id() == AttributeId::PORT_INFO {
            let mut info: PortInfo = reply.data();
            if has(Quirk::NoBaseSpeed) && info.speed_ext_active().0 != 0 {
                info.set_speed_active(BaseSpeeds(0));
            }
            if has(Quirk::BlankBasePort0)
                && PortNumber(header.modifier() as u8) == PortNumber::MANAGEMENT
                && !self.devices[node].hardware().switch_info.enhanced_port0()
            {
                info = without_link(&info);
            }
            reply.set_data(&info);
        }
        if (header.class(), header.attribute_id())
            == (Class::PERFORMANCE, AttributeId::PORT_COUNTERS_EXTENDED)
            && has(Quirk::NoWideSymbolErrors)
        {
            let mut counters: PortCountersExtended = reply.data();
            counters.set_symbol_errors(0);
            reply.set_data(&counters);
        }
    }
}

fn without_link(info: &PortInfo) -> PortInfo {
    let mut blank = PortInfo::default();
    blank.set_m_key(info.m_key());
    blank.set_m_key_lease_period(info.m_key_lease_period());
    blank.set_m_key_protect_bits(info.m_key_protect_bits());
    blank.set_m_key_violations(info.m_key_violations());
    blank.set_gid_prefix(info.gid_prefix());
    blank.set_lid(info.lid());
    blank.set_lmc(info.lmc());
    blank.set_master_sm_lid(info.master_sm_lid());
    blank.set_master_sm_sl(info.master_sm_sl());
    blank.set_capability_mask(info.capability_mask());
    blank.set_capability_mask2(info.capability_mask2());
    blank.set_local_port(info.local_port());
    blank.set_guid_cap(info.guid_cap());
    blank.set_subnet_timeout(info.subnet_timeout());
    blank.set_response_time_value(info.response_time_value());
    blank
}
