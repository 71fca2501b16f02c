//! Lengths and counts from the wire are checked, and never trusted.

use madcap_core::policy::Rates;
use madcap_core::policy::omni_path::{active_rate, encode};
use madcap_core::wire::omni_path::*;
use madcap_core::wire::{
    Attribute, AttributeId, Class, DirectedRoute, Method, PortNumber, PortState,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use zerocopy::IntoBytes;

fn reply(count: u32, selected: &[u8], listed: &[u8]) -> Mad {
    let mut mad =
        Mad::request(Class::PERFORMANCE, Method::GET_RESPONSE, ErrorCounters::ID, count << 24);
    let mut selection = PortSelection::default();
    selection.set_ports(selected.iter().copied().map(PortNumber).collect());
    selection.set_lanes(1 << 15 | 1);
    mad.append(selection.as_bytes()).unwrap();
    for &port in listed {
        let mut counters = ErrorCounters::default();
        counters.set_port(PortNumber(port));
        mad.append(counters.as_bytes()).unwrap();
        mad.append([port.into(), 15_u64].map(u64::to_be).as_bytes()).unwrap();
    }
    mad
}

#[test]
fn the_count_the_mask_and_the_records_must_agree() {
    let mad = reply(2, &[3, 70], &[3, 70]);
    let (last, lanes) = mad.port_records::<ErrorCounters>().unwrap().last().unwrap();
    assert_eq!(last.port(), PortNumber(70));
    assert_eq!(
        Vec::from_iter(lanes.map(|(lane, it)| (lane, it.xmit_discards()))),
        [(0, 70), (15, 15)]
    );

    let error = |mad: Mad| mad.port_records::<ErrorCounters>().err();
    assert_eq!(error(reply(2, &[3, 70], &[3])), Some(Error::TooShort));
    assert_eq!(error(reply(1, &[3, 70], &[3, 70])), Some(Error::Inconsistent));
    assert_eq!(error(reply(2, &[3, 70], &[3, 71])), Some(Error::Inconsistent));
}

#[test]
fn as_many_ports_fit_in_a_reply_as_is_said() {
    let ports: Vec<u8> = (1..=ErrorCounters::per_reply(1 << 15 | 1) as u8).collect();
    let mut full = reply(ports.len() as u32, &ports, &ports);
    assert_eq!(full.append(&[0; 96 + 2 * 8]), Err(Error::TooLong));
    assert_eq!(
        [
            DataCounters::per_reply(0),
            DataCounters::per_reply(0x80FF),
            DataCounters::per_reply(u32::MAX)
        ],
        [14, 1, 0]
    );
}

#[test]
fn what_is_no_whole_mad_is_refused() {
    let route: DirectedRoute = "0,1,48".parse().unwrap();
    let mad = Mad::directed(&route, Method::GET, AttributeId::NODE_INFO, 0);
    assert_eq!(Mad::from_bytes(mad.as_ref()).unwrap().route(), Some(route));
    assert_eq!(mad.data::<NodeInfo>(), Err(Error::TooShort));
    assert_eq!(Mad::from_bytes(&mad.as_ref()[..100]), Err(Error::TooShort));
    assert_eq!(Mad::from_bytes(&[0x80; 2049]), Err(Error::TooLong));
    assert_eq!(Mad::from_bytes(&[1; 256]), Err(Error::NotOmniPath));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0x80), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_reply_yields_more_than_it_holds(
        class in prop::sample::select(vec![Class::SUBNET, Class::SUBNET_DIRECTED, Class::PERFORMANCE]),
        modifier in (0..40_u32, 0..1_u32 << 24).prop_map(|(count, rest)| count << 24 | rest),
        data in prop::collection::vec(prop_oneof![3 => Just(0), 1 => any::<u8>()], 0..1872),
    ) {
        let mut mad = Mad::request(class, Method::GET_RESPONSE, AttributeId(0), modifier);
        mad.append(&data).unwrap();
        let wanted = (modifier >> 24) as usize * 64;
        let fitting = (wanted <= data.len()).then_some(wanted);
        prop_assert_eq!(mad.linear_entries().ok().map(Iterator::count), fitting);
        prop_assert_eq!(mad.multicast_entries().ok().map(|entries| entries.count() * 8), fitting);
        if let Ok((status, lanes)) = mad.port_status() {
            prop_assert_eq!(lanes.count(), status.lanes().count_ones() as usize);
        }
        if let Ok(records) = mad.port_records::<DataCounters>() {
            prop_assert_eq!(records.count(), usize::from(mad.count()));
        }
    }
}

#[test]
fn each_speed_bit_has_its_name_and_data_rate() {
    let mut port = PortInfo::default();
    port.set_state(PortState::ACTIVE);
    port.set_physical_state(PhysicalState::LINK_UP);
    port.set_width_active(Widths::X4);
    for (bit, name, mbps) in [
        (1, "4x 12.5G", Some(50_000)),
        (2, "4x 25G", Some(100_000)),
        (4, "4x 50G", Some(200_000)),
        (8, "4x 100G", Some(400_000)),
        (16, "4x unknown(16)", None),
    ] {
        port.set_speed_active(Speeds(bit));
        let rate = active_rate(&port).into_result().unwrap();
        assert_eq!((&*rate.to_string(), rate.data_mbps()), (name, mbps));
        assert_eq!(name.parse(), Ok(rate));
    }
    assert_eq!(encode(Rates::up_to("4x100G".parse().unwrap())).1, Speeds(15));
}
