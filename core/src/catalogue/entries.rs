//! The table itself. A new attribute takes one row here.
//!
//! 0xFF17 and Omni-Path's CableInfo have none. Their modifiers choose their layouts, so `query` and
//! `decode` show them as bytes.

use core::ops::Range;

use super::Gate::*;
use super::Scope::{LidPort, Node, Port};
use super::Technology::{InfiniBand, OmniPath};
use super::{Entry, Format, Gate, Scope, Technology};
use crate::policy::performance::Plan;
use crate::policy::{self, Capabilities, Decision, link, tables};
use crate::wire::{
    self, Attribute, AttributeId, Class, CounterGroup, administration as sa, mellanox, omni_path,
};

/// One management class on one fabric.
pub struct ClassEntries {
    technology: Technology,
    class: Class,
    /// The bytes of the key that every MAD of the class carries.
    pub key: Range<usize>,
    /// Where the attribute starts.
    pub data: usize,
    /// The same on a directed route.
    pub directed_data: usize,
    pub entries: &'static [Entry],
}

pub fn class(technology: Technology, class: Class) -> Option<&'static ClassEntries> {
    let class = if class.is_subnet() { Class::SUBNET } else { class };
    CLASSES.iter().find(|it| (it.technology, it.class) == (technology, class))
}

/// Gives each row the fabric and the class that it stands under.
macro_rules! classes {
    ($($technology:ident $class:ident, key $key:expr, data $data:literal $(or $directed:literal)? => [$($row:expr,)*])*) => {
        &[$(ClassEntries {
            technology: $technology,
            class: Class::$class,
            key: $key,
            data: $data,
            directed_data: *[$data $(, $directed)?].last().unwrap(),
            entries: &[$(Entry { technology: $technology, class: Class::$class, ..$row }),*],
        }),*]
    };
}

pub static CLASSES: &[ClassEntries] = classes! {
    InfiniBand SUBNET, key 24..32, data 64 => [
        shaped::<wire::NodeDescription>(Format::Text, Node, Always),
        fields::<wire::NodeInfo>(Node, Always),
        fields::<wire::SwitchInfo>(Node, Switch),
        fields::<wire::PortInfo>(Port, Always),
        fields::<wire::PortInfoExtended>(Port, Capability(Capabilities::port_info_extended)),
        fields::<wire::VendorPortInfo>(Port, Device(link::vendor_port_info)),
        block::<wire::GuidBlock>(LidPort, Table(tables::Table::Guids)),
        block::<wire::PKeyBlock>(Port, Table(tables::Table::PKeys)),
        block::<wire::SlToVlTable>(Port, Table(tables::Table::SlToVl)),
        block::<wire::VlArbitrationBlock>(Port, Table(tables::Table::VlArbitration)),
        fields::<wire::SmInfo>(LidPort, Manager),
        block::<wire::LinearBlock>(Node, UnicastTable),
        block::<wire::MulticastBlock>(Node, MulticastTable),
        fields::<wire::Notice>(LidPort, Capability(Capabilities::notice)),
        fields::<wire::ClassPortInfo>(LidPort, Never),
    ]
    InfiniBand PERFORMANCE, key 24..32, data 64 => [
        fields::<wire::ClassPortInfo>(LidPort, PerformanceAgent),
        fields::<wire::PortCounters>(Port, AdvertisedCounters(|plan| Decision::Run(plan.narrow()))),
        fields::<wire::PortCountersExtended>(Port, AdvertisedCounters(Plan::wide)),
        fields::<wire::SamplesControl>(Port, PortCounters),
        counters(CounterGroup::RCV_ERROR_DETAILS),
        counters(CounterGroup::XMIT_DISCARD_DETAILS),
        counters(CounterGroup::OP_RCV),
        counters(CounterGroup::FLOW_CONTROL),
        counters(CounterGroup::VL_OP_PACKETS),
        counters(CounterGroup::VL_OP_DATA),
        counters(CounterGroup::VL_FLOW_CONTROL_ERRORS),
        counters(CounterGroup::VL_XMIT_WAIT),
        counters(CounterGroup::VL_CONGESTION),
        counters(CounterGroup::RCV_CONGESTION),
        counters(CounterGroup::SL_RCV_FECN),
        counters(CounterGroup::SL_RCV_BECN),
        counters(CounterGroup::XMIT_CONGESTION),
        counters(CounterGroup::VL_XMIT_TIME_CONGESTED),
        counters(CounterGroup::XMIT_DATA_SL),
        counters(CounterGroup::RCV_DATA_SL),
        fields::<wire::Notice>(LidPort, Never),
    ]
    InfiniBand CONGESTION, key 24..32, data 64 => [
        fields::<wire::ClassPortInfo>(LidPort, CongestionAgent),
        fields::<wire::CongestionInfo>(LidPort, CongestionAgent),
        fields::<wire::CongestionKeyInfo>(LidPort, CongestionAgent),
        list::<wire::SwitchCongestionLog>(LidPort, CongestionAgent),
        fields::<wire::SwitchCongestionSetting>(Node, CongestionAgent),
        list::<wire::PortCongestionBlock>(Node, CongestionAgent),
        list::<wire::AdapterCongestionSetting>(LidPort, CongestionAgent),
        list::<wire::ControlTableBlock>(LidPort, CongestionAgent),
        fields::<wire::Timestamp>(LidPort, CongestionAgent),
        fields::<wire::Notice>(LidPort, Never),
    ]
    InfiniBand MELLANOX, key 24..32, data 32 => [
        fields::<mellanox::GeneralInfo>(Node, Device(policy::mellanox::agent)),
        shaped::<mellanox::AccessHeader>(Format::Register, Node, Never),
        secret(AttributeId::NOTICE, "Notice", Never),
    ]
    InfiniBand ADMINISTRATION, key 36..44, data 56 => [
        fields::<wire::ClassPortInfo>(Node, Administrator),
        fields::<wire::PathRecord>(Node, Administrator),
        secret(AttributeId::NOTICE, "Notice", Never),
        fields::<sa::InformInfo>(Node, Never),
        holder::<sa::NodeRecord>(),
        holder::<sa::PortInfoRecord>(),
        holder::<sa::SlToVlRecord>(),
        holder::<sa::SwitchInfoRecord>(),
        holder::<sa::LinearRecord>(),
        holder::<sa::MulticastRecord>(),
        holder::<sa::SmInfoRecord>(),
        holder::<sa::GuidRecord>(),
        holder::<sa::PKeyRecord>(),
        holder::<sa::VlArbitrationRecord>(),
        record::<sa::LinkRecord>(None),
        record::<sa::ServiceRecord>(None),
        record::<sa::MemberRecord>(None),
        record::<sa::InformRecord>(None),
    ]
    // A program's private data follows each of these, and may hold its keys.
    InfiniBand CONNECTION, key 24..256, data 24 => [
        secret(AttributeId::NOTICE, "Notice", Never),
        secret(AttributeId(0x10), "ConnectRequest", Never),
        secret(AttributeId(0x11), "MsgRcptAck", Never),
        secret(AttributeId(0x12), "ConnectReject", Never),
        secret(AttributeId(0x13), "ConnectReply", Never),
        secret(AttributeId(0x14), "ReadyToUse", Never),
        secret(AttributeId(0x15), "DisconnectRequest", Never),
        secret(AttributeId(0x16), "DisconnectReply", Never),
        secret(AttributeId(0x17), "ServiceIDResReq", Never),
        secret(AttributeId(0x18), "ServiceIDResReqResp", Never),
        secret(AttributeId(0x19), "LoadAlternatePath", Never),
        secret(AttributeId(0x1A), "AlternatePathResponse", Never),
        secret(AttributeId(0x1B), "SuggestAlternatePath", Never),
        secret(AttributeId(0x1C), "SuggestPathResponse", Never),
    ]
    OmniPath SUBNET, key 24..32, data 32 or 176 => [
        shaped::<wire::NodeDescription>(Format::Text, Node, Always),
        fields::<omni_path::NodeInfo>(Node, Always),
        fields::<omni_path::SwitchInfo>(Node, Switch),
        fields::<omni_path::PortInfo>(Port, Always),
        fields::<omni_path::SmInfo>(LidPort, Manager),
        block::<wire::LinearBlock>(Node, UnicastTable),
        block::<wire::MulticastBlock>(Node, MulticastTable),
        secret(AttributeId::NOTICE, "Notice", Never),
        // It wraps several other attributes.
        secret(AttributeId(0x80), "Aggregate", Never),
    ]
    OmniPath PERFORMANCE, key 0..0, data 24 => [
        fields::<omni_path::ClassPortInfo>(LidPort, PerformanceAgent),
        list::<omni_path::PortStatus>(Port, PortCounters),
        list::<omni_path::ClearPortStatus>(Port, Never),
        list::<omni_path::DataCounters>(Port, PortCounters),
        list::<omni_path::ErrorCounters>(Port, PortCounters),
        secret(AttributeId::NOTICE, "Notice", Never),
    ]
};

/// A row, whose fabric and class are yet to be filled in.
const fn row(
    id: AttributeId,
    name: &'static str,
    format: Format,
    scope: Scope,
    gate: Gate,
) -> Entry {
    Entry { technology: InfiniBand, class: Class(0), id, name, format, size: None, scope, gate }
}

const fn shaped<A: Attribute>(format: Format, scope: Scope, gate: Gate) -> Entry {
    Entry { size: Some(size_of::<A>()), ..row(A::ID, A::NAME, format, scope, gate) }
}

const fn fields<A: Attribute>(scope: Scope, gate: Gate) -> Entry {
    shaped::<A>(Format::Fields(A::FIELDS), scope, gate)
}

const fn record<R: sa::Record>(holds: Option<(AttributeId, usize)>) -> Entry {
    shaped::<R>(Format::Record { fields: R::FIELDS, holds }, Node, Administrator)
}

const fn holder<R: sa::Holder>() -> Entry {
    record::<R>(Some((R::Held::ID, R::OFFSET)))
}

const fn block<A: Attribute>(scope: Scope, gate: Gate) -> Entry {
    row(A::ID, A::NAME, Format::Block, scope, gate)
}

const fn list<A: Attribute>(scope: Scope, gate: Gate) -> Entry {
    row(A::ID, A::NAME, Format::List, scope, gate)
}

const fn counters(group: CounterGroup) -> Entry {
    let gate = if group.needs_opcode() { Never } else { PortCounters };
    row(group.id(), group.name(), Format::Counters(group), Port, gate)
}

const fn secret(id: AttributeId, name: &'static str, gate: Gate) -> Entry {
    row(id, name, Format::Secret, Node, gate)
}
