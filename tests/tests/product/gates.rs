//! The gates, judged by the MADs that really go out.

use madcap_tests::{Run, items, madcap};

use crate::{named, tree};

/// Reads the multicast table of a 36-port switch, which has three positions.
fn multicast(settings: &str, options: &str) -> (Run, Vec<u32>) {
    let fabric = tree(&format!("[[nodes]]\nnode = 'leaf-1'\nmulticast_fdb_cap = 256\n{settings}"));
    let run = fabric.sim(&format!("routes 0,1 --multicast --trace {options}")).exits(0);
    let mut modifiers: Vec<u32> =
        run.sent_for("MulticastForwardingTable").iter().map(|mad| mad.modifier).collect();
    modifiers.sort_by_key(|modifier| (modifier & 0x1FF, *modifier));
    (run, modifiers)
}

fn blocks(indices: impl IntoIterator<Item = u32>) -> Vec<u32> {
    indices.into_iter().flat_map(|index| [index, 1 << 28 | index, 2 << 28 | index]).collect()
}

#[test]
fn an_empty_multicast_table_costs_no_query() {
    let (run, sent) = multicast("multicast_fdb_top = 0xBFFF", "");
    assert_eq!(sent, [0; 0]);
    run.shows("the table is empty");
}

#[test]
fn no_multicast_block_past_top_is_read() {
    assert_eq!(multicast("multicast_fdb_top = 0xC000", "").1, blocks(0..1));
    assert_eq!(multicast("multicast_fdb_top = 0xC01F", "").1, blocks(0..1));
    assert_eq!(multicast("multicast_fdb_top = 0xC020", "").1, blocks(0..2));
    assert_eq!(multicast("multicast_fdb_top = 0xC07F", "--lids 0xc020-0xc040").1, blocks(1..3));
}

#[test]
fn top_counts_without_its_capability_bit() {
    assert_eq!(
        multicast("withhold = ['IsMulticastFDBTopSupported']\nmulticast_fdb_top = 0xC01F", "").1,
        blocks(0..1)
    );
}

#[test]
fn an_unused_illegal_or_too_high_top_means_the_capacity() {
    for (top, warns) in [("0", false), ("0xFFFF", false), ("1", true), ("0xBFFE", true)] {
        let (run, sent) = multicast(&format!("multicast_fdb_top = {top}"), "");
        assert_eq!(sent, blocks(0..8), "Top {top}");
        assert_eq!(run.stdout.contains("illegal"), warns, "Top {top}");
    }
}

#[test]
fn all_ignores_top_and_shows_empty_rows() {
    let (run, sent) = multicast("multicast_fdb_top = 0xBFFF", "--all");
    assert_eq!(sent, blocks(0..8));
    run.shows("0xc0ff none").shows("256 LIDs listed");
}

#[test]
fn a_switch_without_a_multicast_table_is_not_asked() {
    let fabric = tree("[[nodes]]\nnode = 'leaf-1'\nmulticast_fdb_cap = 0");
    let run =
        fabric.sim("routes 0,1 --multicast --all --trace").exits(0).shows("no multicast table");
    assert!(run.sent_for("MulticastForwardingTable").is_empty());
}

#[test]
fn unicast_blocks_stop_at_top_and_at_the_capacity() {
    for (settings, last) in [
        ("linear_fdb_top = 63", 0),
        ("linear_fdb_top = 64", 1),
        ("linear_fdb_top = 900\nlinear_fdb_cap = 192", 2),
    ] {
        let run = tree(&format!("[[nodes]]\nnode = 'leaf-1'\n{settings}"))
            .sim("routes 0,1 --trace")
            .exits(0);
        let sent: Vec<u32> =
            run.sent_for("LinearForwardingTable").iter().map(|mad| mad.modifier).collect();
        assert_eq!(sent, (0..=last).collect::<Vec<_>>(), "{settings}");
    }
}

#[test]
fn an_avoided_agent_gets_no_packet() {
    for command in ["scan", "counters", "caps", "counters --clear --all-nodes"] {
        let run = tree("")
            .sim(&format!("{command} --no-adapters --trace"))
            .exits(0)
            .shows("adapter counters are switched off");
        let lids: std::collections::BTreeSet<u64> =
            run.sent().iter().filter_map(|mad| mad.lid).collect();
        assert_eq!(Vec::from_iter(lids), [37, 38, 39], "{command} asks the three switches alone");
    }
    let run = tree("").sim("counters 0,1,2 --no-adapters --trace").exits(0).shows("switched off");
    assert!(run.sent().iter().all(|mad| mad.route.is_some()));
}

#[test]
fn class_port_info_is_asked_once_for_each_agent() {
    assert_eq!(
        tree("").sim("counters --interval 1 --trace").exits(0).sent_for("ClassPortInfo").len(),
        39
    );
}

#[test]
fn a_base_port_0_is_not_asked_and_an_enhanced_one_is() {
    let ports = |switch: &str| -> Vec<u64> {
        let sent = madcap(&format!("--sim demo counters {switch} --trace"))
            .exits(0)
            .sent_for("PortCounters");
        sent.iter().filter_map(|mad| mad.port).collect()
    };
    assert_eq!((ports("leaf-fdr").len(), ports("leaf-fdr").contains(&0)), (36, false));
    assert_eq!((ports("leaf-edr").len(), ports("leaf-edr").contains(&0)), (37, true));
}

#[test]
fn each_counter_attribute_that_a_port_has_is_read_once() {
    let asked = |host: &str| {
        let run = madcap(&format!("--sim demo counters {host} --trace")).exits(0);
        ["PortCounters", "PortCountersExtended"].map(|attribute| run.sent_for(attribute).len())
    };
    assert_eq!([asked("old03"), asked("node01"), asked("gpu01")], [[1, 0], [1, 1], [1, 1]]);
}

#[test]
fn the_vendor_attribute_goes_only_to_listed_devices_at_qdr() {
    let run = madcap("--sim demo links --trace").exits(0);
    let mut asked: Vec<_> = run
        .sent_for("MlnxExtPortInfo")
        .into_iter()
        .map(|mad| (mad.route.unwrap().len(), mad.modifier))
        .collect();
    asked.sort();
    // Ports 2 and 3 of leaf-fdr, and the adapter behind port 2. The one behind port 3 is not listed.
    assert_eq!(
        asked,
        [("0,1,39,3,33".len(), 2), ("0,1,39,3,33".len(), 3), ("0,1,39,3,33,2".len(), 1)]
    );
}

#[test]
fn caps_names_the_field_that_decided() {
    let caps = madcap("--sim demo caps --json").json();
    let gate = |node: &str, gate: &str| {
        let found = items(&named(&caps["nodes"], node)["gates"])
            .iter()
            .find(|it| it["gate"] == gate)
            .unwrap();
        format!("{} {}", found["decision"].as_str().unwrap(), found["decided_by"].as_str().unwrap())
    };
    assert_eq!(gate("spine-2", "multicast_table"), "skip SwitchInfo:MulticastFDBTop = 0xbfff");
    assert_eq!(gate("spine-1", "multicast_table"), "run SwitchInfo:MulticastFDBTop = 0xc03f");
    assert_eq!(gate("leaf-fdr", "port0_counters"), "skip SwitchInfo:EnhancedPort0 = 0");
    assert_eq!(
        gate("old03 qib0", "xmit_wait"),
        "skip ClassPortInfo:PortCountersXmitWaitSupported = 0"
    );
    assert_eq!(gate("node07 mlx5_0", "performance_agent"), "skip PortInfo:PortState = Init");
    assert_eq!(
        gate("gpu01 mlx5_0", "extended_speeds_2"),
        "run PortInfo:IsExtendedSpeeds2Supported = 1"
    );
}
