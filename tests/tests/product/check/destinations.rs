//! Routes to what is no adapter: routers, switches and aggregation nodes.

use madcap_tests::{Scratch, corpus, items, madcap};
use serde_json::{Value, json};

use super::{case, report};
use crate::{codes, net};

/// Three hosts on each of two leaves. Under the spines hang a router, an aggregation node and a host.
fn fabric(rest: &str) -> Scratch {
    let host = |n: usize| {
        format!("Ca 1 \"h{n}\"\n[1] \"leaf{}\"[{}] # lid {n} lmc 0\n", n.div_ceil(3), n % 3 + 1)
    };
    let others =
        "Switch 8 \"leaf1\" # base port 0 lid 11 lmc 0\n[7] \"spine1\"[1]\n[8] \"spine2\"[1]
Switch 8 \"leaf2\" # base port 0 lid 12 lmc 0\n[7] \"spine1\"[2]\n[8] \"spine2\"[2]
Switch 8 \"spine1\" # base port 0 lid 21 lmc 0\nSwitch 8 \"spine2\" # base port 0 lid 22 lmc 0
Rt 1 \"gateway\"\n[1] \"spine1\"[3] # lid 30 lmc 0\nCa 1 \"admin\"\n[1] \"spine2\"[3] # lid 7 lmc 0
devid=0xcf09\nCa 1 \"sharp\"\n[1] \"spine1\"[4] # lid 40 lmc 0\n";
    net((1..=6).map(host).collect::<String>() + others, rest)
}

fn with_entry(node: &str, lid: u16, ports: &str) -> Value {
    let routes = format!("routes = [{{ node = '{node}', lid = {lid}, ports = {ports} }}]");
    report(&fabric(&routes), "")
}

#[test]
fn a_loop_on_the_way_to_a_router_is_found() {
    let report = madcap(&format!("{} check --json", case("router-loop"))).exits(1).json();
    let finding = &report["findings"][0];
    assert_eq!(codes(&report), ["route_loop"]);
    assert_eq!([&finding["lids"], &finding["severity"]], [&json!([46]), &json!("error")]);
    assert_eq!([&report["routing"]["pairs"], &report["routing"]["reachable"]], [36 * 35; 2]);
}

#[test]
fn a_wrong_entry_is_found_for_each_kind_and_changes_no_pair() {
    for (node, lid, ports, code, severity, effect) in [
        ("leaf2", 30, "[]", "route_dead_end", "error", "3 routes between adapters and routers"),
        ("spine1", 30, "[4]", "route_wrong_delivery", "error", "LID 30 (gateway)"),
        ("spine1", 40, "[1]", "route_loop", "error", "adapters and aggregation nodes"),
        ("leaf2", 40, "[]", "route_dead_end", "warning", "adapters and aggregation nodes"),
        ("spine2", 22, "[2]", "route_loop", "error", "7 routes between adapters and switches"),
        ("leaf2", 21, "[5]", "route_dead_end", "error", "without an Active link"),
        ("leaf2", 11, "[]", "route_dead_end", "warning", "LID 11 (leaf1)"),
        ("spine1", 22, "[3]", "route_wrong_delivery", "warning", "only the switches' own"),
        ("spine1", 7, "[]", "route_dead_end", "error", "1 route between adapters and routers"),
    ] {
        let report = with_entry(node, lid, ports);
        let finding = &report["findings"][0];
        assert_eq!(codes(&report), [code], "{node} {lid}");
        assert_eq!([&finding["severity"], &finding["ends"][0]["label"]], [severity, node]);
        assert!(finding["evidence"].as_str().unwrap().contains(effect), "{finding}");
        assert_eq!([&report["routing"]["pairs"], &report["routing"]["reachable"]], [42; 2]);
    }
}

#[test]
fn a_route_to_a_switch_that_would_go_down_and_up_may_be_left_out() {
    for (node, lid) in [("spine1", 22), ("spine2", 21), ("spine2", 40)] {
        assert_eq!(codes(&with_entry(node, lid, "[]")), [""; 0], "{node} {lid}");
    }
}

#[test]
fn a_switch_needs_such_a_route_to_a_host_only_if_the_manager_runs_there() {
    for (manager, found) in [("h1", &[][..]), ("admin", &["route_dead_end"])] {
        let scratch = fabric(&format!(
            "subnet_manager = '{manager}'\nports = [{{ node = 'gateway', state = 'Down' }}]
             routes = [{{ node = 'spine1', lid = 7, ports = [] }}]"
        ));
        assert_eq!(codes(&report(&scratch, "")), found);
    }
}

#[test]
fn a_leaf_without_hosts_may_be_left_out_as_a_root_is() {
    let hosts =
        "Ca 1 \"a\"\n[1] \"one\"[1] # lid 1 lmc 0\nCa 1 \"b\"\n[1] \"two\"[1] # lid 2 lmc 0\n";
    let leaf = |(name, lid): (&str, u8)| {
        format!("Switch 4 \"{name}\" # base port 0 lid {lid} lmc 0\n[2] \"spine\"[{lid}]\n")
    };
    let leaves = [("one", 3), ("two", 4), ("empty", 5)].map(leaf).concat();
    for (node, lid, found) in [("one", 5, 0), ("empty", 2, 0), ("one", 4, 1)] {
        let routes = format!("routes = [{{ node = '{node}', lid = {lid}, ports = [] }}]");
        let scratch = net(format!("{hosts}{leaves}Switch 8 \"spine\"\n"), &routes);
        assert_eq!(codes(&report(&scratch, "")).len(), found, "{node} {lid}");
    }
}

#[test]
fn a_table_that_was_not_read_leaves_them_not_judged() {
    fabric("faults = [{ node = 'spine1', attribute = 'LinearForwardingTable', silent = true }]")
        .sim("check")
        .exits(3)
        .shows("unicast routes (1 router port)")
        .shows("unicast routes (1 aggregation node)");
}

#[test]
#[cfg_attr(not(corpus), ignore = "did not run: needs MADCAP_CORPUS")]
fn the_tables_of_a_real_cluster_lead_to_each_of_its_switches() {
    let report = madcap(&format!("check --json --from {}", corpus("routes/avakas").display()))
        .exits(0)
        .json();
    assert!(items(&report["not_judged"]).iter().all(|it| it["area"] != "unicast"), "{report}");
}
