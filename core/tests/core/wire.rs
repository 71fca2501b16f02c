use madcap_core::wire::*;
use zerocopy::IntoBytes;

#[test]
fn a_directed_request_has_the_bytes_of_the_specification() {
    let route = "0,1,5".parse().unwrap();
    let mut mad = Mad::directed(&route, Method::GET, AttributeId::PORT_INFO, 7);
    mad.header.set_transaction_id(0x0102);
    let bytes = mad.as_bytes();
    assert_eq!(bytes[..8], [1, 0x81, 1, 1, 0, 0, 0, 2]);
    assert_eq!(bytes[14..24], [1, 2, 0, 0x15, 0, 0, 0, 0, 0, 7]);
    assert_eq!(bytes[32..36], [0xFF; 4]);
    assert_eq!(bytes[128..132], [0, 1, 5, 0]);
}

#[test]
fn the_direction_bit_is_no_error() {
    let mut mad = Mad::directed(&DirectedRoute::LOCAL, Method::GET, AttributeId::NODE_INFO, 0);
    mad.header.answer(Status::OK);
    assert_eq!((mad.header.status_word(), mad.header.status()), (0x8000, Status::OK));
}

#[test]
fn a_setter_leaves_the_neighbours_of_its_field_alone() {
    let mut port: PortInfo = zerocopy::transmute!([0xFF_u8; 64]);
    port.set_state(PortState(0));
    let changed: Vec<_> = port.as_bytes().iter().enumerate().filter(|it| *it.1 != 0xFF).collect();
    assert_eq!(changed, [(32, &0xF0)]);
}

#[test]
fn table_modifiers_put_each_part_in_its_place() {
    let port = PortNumber(3);
    for (block, modifier) in [
        (Block::Multicast { index: 0x1FF, position: 2 }, 0x2000_01FF),
        (Block::PKeys { port, index: 1 }, 0x0003_0001),
        (Block::SlToVl { input: PortNumber(1), output: port }, 0x0103),
        (Block::VlArbitration { port, part: 4 }, 0x0004_0003),
        (Block::Linear { index: 767 }, 767),
    ] {
        assert_eq!(block.modifier(), modifier);
        assert_eq!(Block::requested(block.attribute(), modifier, None), Some(block));
    }
}

#[test]
fn an_unknown_code_survives_and_says_so() {
    assert_eq!(PortState(9).to_string(), "unknown(9)");
    assert_eq!(Widths(0x22).to_string(), "4x unknown(32)");
}

#[test]
fn no_way_of_printing_shows_a_key() {
    let mut port = PortInfo::default();
    port.set_m_key(Key(0x7777_7777));
    let mut mad = Mad::request(Class::SUBNET, Method::SET, AttributeId::PORT_INFO, 0);
    mad.smp_mut().subnet.set_m_key(port.m_key());
    mad.set_data(&port);
    let mut trap = BadKeyTrap::default();
    trap.set_m_key(port.m_key());
    let mut notice = Notice::default();
    notice.set_details(NoticeDetails::new(&trap));
    let text = format!("{port:?} {mad:?} {:?} {notice:?} {:x?}", mad.smp().subnet, port.m_key());
    assert!(!text.contains("7777") && !text.contains("2004318071"), "{text}");
    assert_eq!((port.without_keys(), notice.without_keys()), Default::default());
}

#[test]
fn a_route_has_at_most_63_hops_and_no_port_0() {
    let hops = |count: usize| format!("0{}", ",9".repeat(count)).parse::<DirectedRoute>();
    assert_eq!(hops(63).map(|route| route.hop_count()), Ok(63));
    assert_eq!(hops(64), Err(ParseRouteError::TooLong));
    assert_eq!("0,0".parse::<DirectedRoute>(), Err(ParseRouteError::BadPort));
    assert_eq!("1,2".parse::<DirectedRoute>(), Err(ParseRouteError::NotFromLocalNode));
}
