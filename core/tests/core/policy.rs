use madcap_core::policy::link::{self, Ability, Verdict};
use madcap_core::policy::multicast::{self, Extent};
use madcap_core::policy::performance::{self, Plan, Scope};
use madcap_core::policy::{Capabilities, Decision, Rate, Rates, Skip, unicast};
use madcap_core::wire::*;

fn multicast_end(cap: u16, top: u16, extent: Extent) -> Result<u16, Skip> {
    let mut switch = SwitchInfo::default();
    switch.set_multicast_fdb_cap(cap);
    switch.set_multicast_fdb_top(Lid(top));
    multicast::plan(&switch, 36, extent, Lid::ALL).into_result().map(|plan| plan.lids().end().0)
}

#[test]
fn every_multicast_top_has_its_last_lid() {
    for (cap, top, end) in [
        (0, 0xC010, Err(Skip::NoMulticastTable)),
        (1024, 0, Ok(0xC3FF)),
        (1024, 0xBFFF, Err(Skip::MulticastTableEmpty)),
        (1024, 1, Ok(0xC3FF)),
        (1024, 0xBFFE, Ok(0xC3FF)),
        (1024, 0xC000, Ok(0xC000)),
        (1024, 0xC3FF, Ok(0xC3FF)),
        (1024, 0xFFFF, Ok(0xC3FF)),
        (0xFFFF, 0xFFFF, Ok(0xFFFE)),
    ] {
        assert_eq!(multicast_end(cap, top, Extent::UpToTop), end, "cap {cap}, top {top:#x}");
    }
    assert_eq!(multicast_end(1024, 0xBFFF, Extent::All), Ok(0xC3FF));
    assert_eq!(multicast_end(0, 0, Extent::All), Err(Skip::NoMulticastTable));
}

#[test]
fn port_0_counts_towards_multicast_positions() {
    let mut switch = SwitchInfo::default();
    switch.set_multicast_fdb_cap(32);
    for (ports, positions) in [(15, 1), (16, 2), (32, 3), (64, 5), (254, 16)] {
        let plan = multicast::plan(&switch, ports, Extent::All, Lid::ALL).into_result().unwrap();
        assert_eq!(plan.blocks().count(), positions);
    }
}

#[test]
fn the_unicast_top_is_inclusive_and_clamped() {
    for (cap, top, blocks) in [(1024, 63, 1), (1024, 64, 2), (64, 64, 1), (0xFFFF, 0xFFFF, 768)] {
        let mut switch = SwitchInfo::default();
        switch.set_linear_fdb_cap(cap);
        switch.set_linear_fdb_top(Lid(top));
        let plan = unicast::plan(&switch, Lid::ALL).into_result().unwrap();
        assert_eq!(plan.blocks().count(), blocks, "cap {cap}, top {top}");
    }
}

#[test]
fn ports_inherit_the_decision_about_their_node() {
    let decide = |node_type, port, enhanced| {
        let (mut node, mut switch) = (NodeInfo::default(), SwitchInfo::default());
        node.set_node_type(node_type);
        node.set_port_count(2);
        switch.set_enhanced_port0(enhanced);
        let of_node = performance::node_agent(node_type, Scope::NoAdapters);
        performance::port_agent(of_node, &node, Some(&switch), PortNumber(port)).into_result()
    };
    assert_eq!(decide(NodeType::ADAPTER, 1, false), Err(Skip::AdapterCountersOff));
    assert_eq!(decide(NodeType::SWITCH, 1, false), Ok(()));
    assert_eq!(decide(NodeType::SWITCH, 0, false), Err(Skip::BasePort0));
    assert_eq!(decide(NodeType::SWITCH, 0, true), Ok(()));
    assert_eq!(decide(NodeType::SWITCH, 3, true), Err(Skip::NoSuchPort));
}

#[test]
fn the_masks_decide_which_counters_exist() {
    let counts = |mask: u16, mask2: u32| {
        let mut agent = ClassPortInfo::default();
        agent.set_capability_mask(mask);
        agent.set_capability_mask2(mask2);
        let plan = Plan::new(&agent);
        [plan.narrow(), plan.wide().into_result().unwrap_or_default()].map(|it| it.iter().count())
    };
    assert_eq!(counts(0, 0), [16, 0]);
    assert_eq!(counts(0, 2), [16, 0]);
    assert_eq!(counts(1 << 10, 0), [16, 4]);
    assert_eq!(counts(1 << 9 | 1 << 12, 0), [17, 8]);
    assert_eq!(counts(1 << 9 | 1 << 12 | 1 << 15, 2), [18, 22]);
}

#[test]
fn a_speed_field_counts_only_when_the_masks_open_it() {
    let rate = |mask: u32, mask2: u16, extended: u8, extended2: u8| {
        let mut port = PortInfo::default();
        port.set_state(PortState::INIT);
        port.set_physical_state(PhysicalState::LINK_UP);
        port.set_width_active(Widths(2));
        port.set_speed_active(BaseSpeeds(4));
        port.set_capability_mask(CapabilityMask(mask));
        port.set_capability_mask2(CapabilityMask2(mask2));
        port.set_speed_ext_active(ExtendedSpeeds(extended));
        port.set_speed_ext2_active(ExtendedSpeeds2(extended2));
        link::active_rate(Capabilities::of(&port), &port, None).into_result().unwrap().to_string()
    };
    assert_eq!(rate(0, 0, 8, 1), "4x QDR");
    assert_eq!(rate(1 << 14, 0, 0, 0), "4x QDR");
    assert_eq!(rate(1 << 14, 1 << 11, 8, 1), "4x NDR");
    assert_eq!(rate(3 << 14, 1 << 11, 8, 1), "4x XDR");
    assert_eq!(rate(3 << 14, 1 << 11, 8, 2), "4x unknown(2)");
    assert_eq!(rate(1 << 14, 0, 3, 0), "4x unknown(3)");
}

#[test]
fn a_link_is_judged_by_both_ends_and_not_by_width_codes() {
    let rate = |text: &str| text.parse::<Rate>().unwrap();
    let end = |supported, enabled| Ability {
        supported: Rates::up_to(rate(supported)),
        enabled: Rates::up_to(rate(enabled)),
    };
    let (hdr, edr, split) = (end("4xHDR", "4xHDR"), end("4xEDR", "4xEDR"), end("4xHDR", "2xHDR"));
    assert_eq!(link::judge(rate("4xEDR"), [hdr, edr]), Verdict::Full);
    assert_eq!(link::judge(rate("2xHDR"), [hdr, split]), Verdict::Configured);
    assert_eq!(
        link::judge(rate("2xHDR"), [hdr, hdr]),
        Verdict::Degraded { expected: rate("4xHDR") }
    );
    assert_eq!(link::judge(rate("4x unknown(16)"), [hdr, hdr]), Verdict::Unknown);
}

#[test]
fn a_port_that_is_down_has_no_rate() {
    let mut port = PortInfo::default();
    port.set_state(PortState::DOWN);
    port.set_width_active(Widths::X4);
    port.set_speed_active(BaseSpeeds::QDR);
    let rate = link::active_rate(Capabilities::of(&port), &port, None);
    assert_eq!(rate, Decision::Skip(Skip::LinkDown));
}
