//! No bytes from the wire or from a device make the core panic, or reach outside the device.

use std::time::Duration;

use madcap_core::agent::{Action, Agents, Arrival, CongestionAgent, PerformanceAgent, SubnetAgent};
use madcap_core::pci;
use madcap_core::policy::link::Ability;
use madcap_core::policy::multicast::Extent;
use madcap_core::policy::{Capabilities, Decision, link, multicast, unicast};
use madcap_core::wire::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use zerocopy::FromBytes;

/// Mostly small bytes, since those name real ports, blocks and states.
fn bytes<const N: usize>() -> impl Strategy<Value = [u8; N]> {
    let byte = prop_oneof![2 => Just(0), 2 => 0..6_u8, 1 => any::<u8>()];
    prop::collection::vec(byte, N).prop_map(|bytes| bytes.try_into().unwrap())
}

fn decode<A: FromBytes>(bytes: &[u8]) -> A {
    A::read_from_prefix(bytes).unwrap().0
}

/// It indexes without a check, so a port that it does not have fails the test.
struct Device {
    is_switch: bool,
    switch: SwitchInfo,
    ports: [PortInfo; 4],
}

impl SubnetAgent for Device {
    fn node_info(&self, _: PortNumber) -> NodeInfo {
        let mut node = NodeInfo::default();
        node.set_node_type(if self.is_switch { NodeType::SWITCH } else { NodeType::ADAPTER });
        node.set_port_count(3);
        node
    }
    fn node_description(&self) -> NodeDescription {
        NodeDescription::default()
    }
    fn port_info(&self, port: PortNumber) -> PortInfo {
        self.ports[usize::from(port.0)]
    }
    fn set_port_info(&mut self, port: PortNumber, info: &PortInfo) {
        self.ports[usize::from(port.0)] = *info;
    }
    fn switch_info(&self) -> Option<SwitchInfo> {
        self.is_switch.then_some(self.switch)
    }
    fn block(&self, _: Block) -> Option<[u8; 64]> {
        Some([0; 64])
    }
}

impl PerformanceAgent for Device {}
impl CongestionAgent for Device {}

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_field_of_any_bytes_can_be_shown(data in bytes::<256>()) {
        macro_rules! fields { ($($layout:ty),*) => { [$(<$layout>::FIELDS),*].concat() }; }
        let fields = fields!(Header, NodeInfo, NodeDescription, SwitchInfo, PortInfo, PortInfoExtended, SmInfo, Notice,
            ClassPortInfo, PortCounters, PortCountersExtended, SwitchCongestionSetting, SwitchCongestionLog);
        for field in fields {
            prop_assert!(field.text(&data).map(|text| text.to_string()).is_some(), "{}", field.name());
            prop_assert!(field.number(&data).is_none_or(|number| u128::from(number) >> field.bit_width() == 0));
        }
    }

    #[test]
    fn no_plan_reaches_past_a_table_s_capacity(data in any::<[u8; 64]>(), ports in 1..=254_u8) {
        let switch: SwitchInfo = decode(&data);
        if let Decision::Run(plan) = unicast::plan(&switch, Lid::ALL) {
            prop_assert!(plan.lids().end().0 < switch.linear_fdb_cap().min(0xC000));
        }
        if let Decision::Run(plan) = multicast::plan(&switch, ports, Extent::All, Lid::ALL) {
            prop_assert!(plan.lids().end().0 - 0xC000 < switch.multicast_fdb_cap());
        }
    }

    #[test]
    fn any_port_has_a_rate_or_a_reason(data in bytes::<64>()) {
        let port: PortInfo = decode(&data);
        let capabilities = Capabilities::of(&port);
        if let Decision::Run(rate) = link::active_rate(capabilities, &port, None) {
            prop_assert!(link::is_up(&port).is_run());
            let _ = link::judge(rate, [Ability::of(capabilities, &port, None); 2]);
        }
    }

    #[test]
    fn a_reply_echoes_its_request_and_leaves_by_a_real_port(
        mut request in bytes::<256>(),
        state in bytes::<64>(),
        (class, method, attribute) in (prop::sample::select(&[0x01, 0x81, 0x04, 0x21]), 1..=2_u8, 0x10..0x1C_u8),
        is_switch: bool,
    ) {
        request[..4].copy_from_slice(&[1, class, Class(class).version(), method]);
        request[16..18].copy_from_slice(&[0, attribute]);
        let port = decode::<PortInfo>(&state).without_keys();
        let mut device = Device { is_switch, switch: decode(&state), ports: [port; 4] };
        let mut agents: Agents = Agents::new(PortNumber(u8::from(!is_switch)));
        let mut mad: Mad = decode(&request);
        let asked = mad.header;
        match agents.respond(&mut device, Arrival::new(PortNumber(1), Lid(1), Duration::ZERO), &mut mad) {
            Action::Forward(port) => prop_assert!(port.0 <= 3),
            Action::Reply => prop_assert_eq!(mad.header.method(), Method::GET_RESPONSE),
            _ => {}
        }
        let identity = |it: Header| (it.transaction_id(), it.attribute_id(), it.modifier());
        prop_assert_eq!(identity(mad.header), identity(asked));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_capability_walk_ends_and_repeats_no_offset(mut space in prop::collection::vec(any::<u8>(), 64..4200)) {
        space[6] |= 0x10;
        let lists: [Vec<_>; 2] = [pci::capabilities(&space[..]).collect(), pci::extended_capabilities(&space[..]).collect()];
        for list in lists {
            let offsets: std::collections::BTreeSet<_> = list.iter().flatten().map(|it| it.offset).collect();
            prop_assert!(offsets.len() + 1 >= list.len() && offsets.iter().all(|&at| usize::from(at) < space.len()));
        }
        prop_assert!(pci::Function::read(&space[..]).is_ok());
    }
}
