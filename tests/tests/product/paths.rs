//! `trace`, `drain` and `port`.

use madcap_tests::{CORPUS_TOPOLOGIES, Scratch, items, madcap};
use serde_json::{Value, json};

use crate::{net, pod, tree};

/// Two hosts on s1, and a third on s2, which hangs on one cable.
const CHAIN: &str =
    "Hca 1 \"a\"\n[1] \"s1\"[1]\n\nHca 1 \"b\"\n[1] \"s1\"[2]\n\nHca 1 \"c\"\n[1] \"s2\"[1]\n
Switch 4 \"s1\"\n[3] \"s2\"[3]\n\nSwitch 4 \"s2\"\n";

fn names(list: &Value) -> Vec<&str> {
    items(list).iter().map(|it| it["description"].as_str().unwrap()).collect()
}

#[test]
fn a_trace_by_lid_asks_only_the_switches_on_its_way() {
    let trace = madcap("--sim fat-tree:648 trace 2 600 --route-only --json --trace").exits(0);
    assert!(trace.sent().len() < 100 && trace.sent().iter().all(|mad| mad.method == "Get"));
    let path = &trace.json()["paths"][0];
    assert_eq!(
        json!([path["result"], items(&path["hops"]).len(), path["hops"][0]["in_port"]]),
        json!(["delivered", 3, 2])
    );
}

#[test]
fn hosts_are_traced_rail_by_rail_and_a_file_gives_the_same_hops() {
    let fabric = pod("");
    fabric.sim("scan --routes -o pod.json").exits(0);
    let hops = |trace: Value| {
        Vec::from_iter(
            items(&trace["paths"]).iter().map(|it| json!([it["from"], it["to"], it["hops"]])),
        )
    };
    let live = hops(fabric.sim("trace gpu001 gpu040 --json").exits(0).json());
    assert_eq!(
        live,
        hops(fabric.madcap("--from pod.json trace gpu001 gpu040 --json").exits(0).json())
    );
    assert_eq!((live.len(), &live[7][1]["description"]), (8, &json!("gpu040 mlx5_7")));
}

#[test]
fn a_broken_route_shows_where_it_breaks() {
    for (rule, status, text) in [
        (
            "routes = [{ node = 'spine-1', lid = 30, ports = [] }]",
            1,
            "spine-1 has no route for LID 30",
        ),
        ("routes = [{ node = 'spine-1', lid = 30, ports = [1] }]", 1, "comes back to leaf-1"),
        (
            "routes = [{ node = 'leaf-2', lid = 30, ports = [1] }]",
            1,
            "delivered to host-19 port 1 instead",
        ),
        (
            "faults = [{ node = 'leaf-2', attribute = 'LinearForwardingTable', silent = true }]",
            3,
            "Not known from here: the table of leaf-2",
        ),
    ] {
        for ends in ["host-2 host-30", "2 30"] {
            tree(rule).sim(&format!("trace {ends} --route-only")).exits(status).shows(text);
        }
    }
}

#[test]
fn a_trace_names_a_dying_cable_on_its_way() {
    let fabric = tree("ports = [{ node = 'host-2', signal = { symbol_ber = 1e-7 } }]");
    fabric.sim("trace host-2 host-30").exits(0).shows("Worth a look").shows("1e-7");
}

#[test]
fn a_group_is_traced_to_each_member_but_the_sender() {
    let fabric = tree("multicast = [{ lid = 0xc001, members = ['host-2', 'host-3', 'host-30'] }]");
    fabric.sim("trace host-2 0xc001").exits(0).shows("Receivers: host-[3,30]");
    fabric.sim("trace host-2 0xc002").exits(1).shows("leaf-1 has no route");
}

#[test]
fn drain_tells_who_is_cut_off_who_is_slower_and_whether_the_manager_goes() {
    let drain = |targets: &str| {
        tree("").sim(&format!("drain {targets} --json --trace")).exits(0).never("> Set").json()
    };
    let link = drain("leaf-2:19");
    let leaf = &link["switches"][0];
    assert_eq!(
        json!([
            link["cut_off"],
            leaf["description"],
            leaf["uplinks_before"],
            leaf["uplinks_after"]
        ]),
        json!([[], "leaf-2", 18, 17])
    );
    let leaf = drain("leaf-1");
    assert_eq!((names(&leaf["cut_off"]).len(), &leaf["managers"][0]["lost"]), (18, &json!(true)));
    assert_eq!(names(&net(CHAIN, "").sim("drain s1:3 --json").json()["cut_off"]).len(), 2);
    tree("").sim("drain leaf-9").exits(2).says("no node was found");
    tree("").sim("drain leaf-1 3").says("write leaf-1:3");
}

#[test]
#[cfg_attr(not(corpus), ignore = "did not run: MADCAP_CORPUS is not set")]
fn each_real_fabric_can_be_traced_drained_and_seen_by_the_administrator() {
    for topology in CORPUS_TOPOLOGIES {
        let scratch = Scratch::default();
        std::os::unix::fs::symlink(topology.path(), scratch.path().join("real.txt")).unwrap();
        let scan = scratch.madcap("--sim real.txt scan --no-adapters --json").json();
        let by_administrator =
            scratch.madcap("--sim real.txt --via sa scan --no-adapters --json").json();
        let ends = |scan: &Value| {
            Vec::from_iter(items(&scan["links"]).iter().map(|it| json!([it["a"], it["b"]])))
        };
        assert_eq!(ends(&by_administrator), ends(&scan));
        let has_one_port = |it: &&Value| it["kind"] == "adapter" && items(&it["ports"]).len() == 1;
        let hosts = Vec::from_iter(items(&scan["nodes"]).iter().filter(has_one_port));
        let [first, last] =
            [hosts[0], hosts[hosts.len() - 1]].map(|it| it["guid"].as_str().unwrap());
        scratch.madcap(&format!("--sim real.txt trace {first} {last}")).exits(0);
        let leaf = hosts[0]["ports"][0]["peer"]["read"]["guid"].as_str().unwrap();
        let drain = scratch.madcap(&format!("--from real.txt drain {leaf} --json")).exits(0).json();
        assert!(items(&drain["cut_off"]).iter().any(|it| it["guid"] == first));
    }
}

#[test]
fn disable_refuses_to_cut_more_than_was_meant_unless_forced() {
    for (rules, port, why) in [
        ("", "s1 1", "own path"),
        ("", "a 1", "own path"),
        ("", "b 1", "other end of the link instead: s1 port 2"),
        ("", "s1 3", "cut off 2 nodes"),
        ("subnet_manager = 'b'", "s1 2", "leads to a subnet manager"),
        ("faults = [{ node = 'b', silent = true }]", "0,1 2", "does not answer"),
    ] {
        let fabric = net(CHAIN, rules);
        fabric.sim(&format!("port disable {port} --trace")).exits(2).says(why).never("> Set");
        fabric.sim(&format!("port disable {port} --trace --force")).says("> Set");
    }
    let done = net(CHAIN, "").sim("port disable s1 2 --json").exits(0).json();
    let write = &done["writes"][0];
    assert_eq!(
        json!([write["result"], write["after"]["read"]["physical_state"]]),
        json!(["done", "Disabled"])
    );
    net(CHAIN, "").sim("port disable s1 2 --dry-run --trace").exits(0).never("> Set");
}

#[test]
fn a_reset_is_sent_once_and_a_port_that_is_up_is_not_enabled_again() {
    // The readings before the Set are answered, and the Set is not.
    let fabric = tree("nodes = [{ node = 'leaf-1', m_key = 7, m_key_protection = 1 }]");
    let reset =
        fabric.sim("port reset leaf-1 5 --wait 1 --trace").exits(3).shows("may have been reset");
    assert_eq!(reset.sent().iter().filter(|mad| mad.method == "Set").count(), 1);
    tree("").sim("port enable leaf-1 5 --trace").exits(0).shows("enabled already").never("> Set");
    madcap("--sim demo port reset leaf-hdr 9").exits(1).shows("now is Down (Polling)");
}

#[test]
fn a_reset_keeps_the_ports_key() {
    let fabric = tree("nodes = [{ node = 'host-*', m_key = 0x5ec2e7, m_key_protection = 2 }]");
    // Reading back needs the key that the Set has written.
    fabric
        .sim("port reset host-2 1 --m-key 0x5ec2e7 --record set.pcap")
        .exits(0)
        .shows("now is Active");
    let capture = std::fs::read(fabric.path().join("set.pcap")).unwrap();
    assert!(!capture.windows(3).any(|it| it == [0x5E, 0xC2, 0xE7]));
}

#[test]
fn both_ends_of_a_link_are_cleared_and_no_other_port() {
    let cleared = tree("").sim("counters leaf-1 19 --clear --both-ends --json").exits(0).json();
    assert_eq!(names(&cleared["ports"]), ["leaf-1", "spine-1"]);
}
