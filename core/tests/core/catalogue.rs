//! The catalogue, and the keys that it finds.

use std::collections::BTreeSet;

use madcap_core::catalogue::{self, Technology};
use madcap_core::wire::{
    AttributeId, Class, CounterGroup, Mad, Method, Notice, TrapNumber, omni_path,
};

/// Each with its first byte, and the one after its last.
fn keys(mad: impl AsRef<[u8]>) -> Vec<(usize, usize)> {
    catalogue::key_ranges(mad.as_ref()).map(|range| (range.start, range.end)).collect()
}

fn reply(class: u8, id: u16) -> Mad {
    Mad::request(Class(class), Method::GET_RESPONSE, AttributeId(id), 0)
}

#[test]
fn no_two_entries_share_an_id_or_a_name() {
    let (mut ids, mut names) = (BTreeSet::new(), BTreeSet::new());
    for entry in catalogue::entries() {
        let class = (entry.technology == Technology::OmniPath, entry.class);
        assert!(ids.insert((class, entry.id)) && names.insert((class, entry.name)), "{entry:?}");
    }
}

#[test]
fn a_notice_may_quote_a_key_in_any_class() {
    for entry in catalogue::entries() {
        assert!(
            catalogue::find(entry.technology, entry.class, AttributeId::NOTICE).is_some(),
            "{entry:?}"
        );
    }
}

#[test]
fn each_counter_group_with_one_layout_is_listed() {
    for group in (0..=0xFF).filter_map(|id| CounterGroup::with_id(AttributeId(id))) {
        assert_eq!(group.id().name(Class::PERFORMANCE), Some(group.name()));
    }
}

#[test]
fn keys_lie_where_the_layouts_say() {
    for (class, id, expected) in [
        (0x01, 0x11, vec![(24, 32)]),
        (0x01, 0xFF00, vec![(24, 32)]),
        (0x81, 0x15, vec![(24, 32), (64, 72)]),
        (0x01, 0x20, vec![(24, 32), (72, 80)]),
        (0x01, 0x02, vec![(24, 32), (74, 128)]),
        (0x21, 0x12, vec![(24, 32), (64, 72)]),
        (0x03, 0x35, vec![(36, 44)]),
        (0x03, 0x12, vec![(36, 44), (60, 68), (132, 140), (204, 212)]),
        (0x03, 0x3B, vec![(36, 44), (56, 256)]),
    ] {
        assert_eq!(keys(reply(class, id)), expected, "{class:#x} {id:#x}");
    }
}

#[test]
fn an_unknown_class_or_version_may_have_keys_anywhere() {
    let mut later_version = reply(0x04, 0x12);
    later_version.header.set_base_version(2);
    for mut mad in [reply(0x0B, 0x17), reply(0x07, 0x10), reply(0x30, 0x01), later_version] {
        mad.as_mut()[24..].fill(0xFF);
        let header = mad.header;
        catalogue::blank_keys(mad.as_mut());
        assert_eq!((mad.header, &mad.as_ref()[24..]), (header, &[0; 232][..]));
    }
}

#[test]
fn only_the_details_of_some_traps_are_no_secret() {
    for (number, secrets) in [(TrapNumber::LINK_STATE, 1), (TrapNumber::BAD_M_KEY, 2)] {
        let (mut mad, mut notice) = (reply(0x01, 0x02), Notice::default());
        notice.set_is_generic(true);
        notice.set_trap_number(number);
        mad.set_data(&notice);
        assert_eq!(keys(mad).len(), secrets);
    }
}

#[test]
fn omni_path_hides_all_of_a_port_info_of_several_ports() {
    let port_info = |ports: u32| {
        let id = AttributeId::PORT_INFO;
        let mut mad = omni_path::Mad::request(Class::SUBNET, Method::GET_RESPONSE, id, ports << 24);
        mad.append(&[0; 496]).unwrap();
        keys(mad)
    };
    assert_eq!(port_info(1), [(24, 32), (144, 152)]);
    assert!(port_info(2).contains(&(32, 528)));
}

#[test]
fn a_mad_that_is_cut_short_has_no_range_past_its_end() {
    let mad = reply(0x01, 0x15);
    for length in 0..Mad::SIZE {
        assert!(keys(&mad.as_ref()[..length]).iter().all(|range| range.1 <= length));
    }
    assert_eq!(keys(&mad.as_ref()[..66]), [(24, 32), (64, 66)]);
}
