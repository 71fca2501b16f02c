//! Forwarding tables, and the routes that the simulator comes up with.

use std::collections::HashMap;

use madcap_tests::{Scratch, items, madcap};
use serde_json::{Value, json};

use crate::{named, net};

#[test]
fn a_top_of_exactly_64_lists_lid_64() {
    madcap("--sim fat-tree:58 query SwitchInfo 0,1").shows("LinearFDBTop 64");
    madcap("--sim fat-tree:58 routes").exits(0).shows("64 0 spine-2");
    let routes = madcap("--sim fat-tree:58 routes 0,1 --json").json();
    let lids =
        items(&routes["switches"][0]["unicast"]).iter().map(|entry| entry["lid"].as_u64().unwrap());
    assert!(lids.eq(1..=64));
}

#[test]
fn a_block_that_fails_leaves_its_lids_unknown_and_no_others() {
    let fault = "[[faults]]\nnode = 'leaf-1'\nattribute = 'LinearForwardingTable'\nmodifier = 1\nsilent = true";
    let fabric = Scratch::with_scenario(&format!("topology = 'fat-tree:144'\n{fault}"));
    fabric.sim("scan --routes -o saved.json").exits(3);
    for source in ["--sim scenario.toml", "--from saved.json"] {
        fabric
            .madcap(&format!("{source} routes leaf-1"))
            .exits(3)
            .shows("LIDs 64 to 127 are unknown");
        let switch = &fabric
            .madcap(&format!("{source} routes leaf-1 --all --json"))
            .exits(3)
            .json()["switches"][0];
        assert!(
            items(&switch["unicast"])
                .iter()
                .map(|entry| entry["lid"].as_u64().unwrap())
                .eq((1..64).chain(128..=156))
        );
        assert!(items(&switch["unicast"]).iter().all(|entry| entry["port"].is_u64()));
        let unknown = json!([{"first": 64, "last": 127, "attribute": "LinearForwardingTable", "cause": "timeout"}]);
        assert_eq!(switch["unicast_table"]["read"]["unknown"], unknown);
        fabric.madcap(&format!("{source} routes leaf-2")).exits(0);
        fabric.madcap(&format!("{source} routes leaf-1 --lids 1-63")).exits(0);
    }
}

#[test]
fn a_multicast_position_that_fails_hides_the_whole_group() {
    let fabric = crate::tree(
        "[[multicast]]\nlid = 0xC001\nmembers = ['host-*']
         [[faults]]\nnode = 'leaf-1'\nattribute = 'MulticastForwardingTable'\nmodifier = 0x1000_0000\nstatus = 0x1C",
    );
    fabric
        .sim("routes leaf-1 --multicast")
        .exits(3)
        .shows("LIDs 0xc000 to 0xc01f are unknown")
        .never("0xc001");
    fabric.sim("routes leaf-2 --multicast").exits(0).shows("0xc001 1-19");
}

#[test]
fn entries_above_top_show_only_with_all() {
    let fabric = crate::tree(
        "[[multicast]]\nlid = 0xC005\nmembers = ['host-1', 'host-2']\n[[nodes]]\nnode = 'leaf-1'\nmulticast_fdb_top = 0xC004",
    );
    fabric.sim("routes leaf-1 --multicast").exits(0).never("0xc005");
    fabric.sim("routes leaf-1 --multicast --all").exits(0).shows("0xc005 1-2");
}

#[test]
fn a_range_narrows_what_is_read() {
    let run = madcap("--sim fat-tree:648 routes 0,1 --lids 130-140 --trace")
        .exits(0)
        .shows("11 LIDs listed, from 130 to 140");
    assert!(run.sent_for("LinearForwardingTable").iter().map(|mad| mad.modifier).eq([2]));
    madcap("--sim demo routes node01").exits(2).says("no forwarding table");
}

/// Follows every pair of adapters through the tables. Returns the longest path, in switches, and
/// how many pairs cross each switch-to-switch port.
fn trace_all_pairs(sim: impl Fn(&str) -> Value) -> (usize, Vec<usize>) {
    let (links, routes) = (sim("links --json"), sim("routes --json"));
    let key =
        |end: &Value| (end["guid"].as_str().unwrap().to_owned(), end["port"].as_u64().unwrap());
    let cables: HashMap<_, _> = items(&links["links"])
        .iter()
        .flat_map(|it| [(key(&it["a"]), &it["b"]), (key(&it["b"]), &it["a"])])
        .collect();
    let table = |switch: &Value| -> HashMap<u64, u64> {
        items(&switch["unicast"])
            .iter()
            .map(|it| (it["lid"].as_u64().unwrap(), it["port"].as_u64().unwrap()))
            .collect()
    };
    let tables: HashMap<_, _> = items(&routes["switches"])
        .iter()
        .map(|it| (it["guid"].as_str().unwrap(), table(it)))
        .collect();
    let is_switch = |end: &Value| tables.contains_key(end["guid"].as_str().unwrap());
    let host_links: Vec<_> =
        items(&links["links"]).iter().filter(|link| !is_switch(&link["b"])).collect();
    let mut leaves: HashMap<&str, (&Value, usize)> = HashMap::new();
    for link in &host_links {
        leaves.entry(link["a"]["guid"].as_str().unwrap()).or_insert((&link["a"], 0)).1 += 1;
    }

    let (mut longest, mut load) = (0, HashMap::new());
    for (&(leaf, hosts), to) in
        leaves.values().flat_map(|from| host_links.iter().map(move |to| (from, &to["b"])))
    {
        let (mut at, mut hops) = (leaf, 0);
        while is_switch(at) {
            let guid = at["guid"].as_str().unwrap();
            let exit = (guid.to_owned(), tables[guid][&to["lid"].as_u64().unwrap()]);
            (at, hops) = (cables[&exit], hops + 1);
            assert!(hops <= tables.len(), "the route to {to} loops");
            if is_switch(at) {
                *load.entry(exit).or_default() += hosts;
            }
        }
        assert_eq!(at, to);
        longest = longest.max(hops);
    }
    (longest, load.into_values().collect())
}

#[test]
fn fat_trees_get_shortest_routes_that_use_every_link_alike() {
    let (longest, load) =
        trace_all_pairs(|args| madcap(&format!("--sim fat-tree:108 {args}")).exits(0).json());
    assert_eq!((longest, load), (3, vec![90; 216]));
    let (longest, mut load) =
        trace_all_pairs(|args| madcap(&format!("--sim fat-tree:972 {args}")).exits(0).json());
    assert_eq!((longest, load.len()), (5, 4 * 972));
    load.sort_unstable();
    load.dedup();
    assert_eq!(load, [648, 954], "one load for each tier");
}

#[test]
fn a_ring_gets_routes_without_loops() {
    let ring = (0..7).map(|at| {
        format!(
            "Switch 4 \"s{at}\"\n[1] \"h{at}\"[1]\n[2] \"s{}\"[3]\nHca 1 \"h{at}\"\n",
            (at + 1) % 7
        )
    });
    let ring = net(ring.collect::<String>(), "");
    // Up*/down* gives up one turn of the ring, so two routes go the long way round.
    assert_eq!(trace_all_pairs(|args| ring.sim(args).exits(0).json()).0, 6);
}

#[test]
fn lid_routed_mads_follow_the_tables() {
    let cut_off = crate::tree("[[nodes]]\nnode = 'spine-1'\nlinear_fdb_top = 20");
    let ports = &cut_off.sim("counters --json").exits(3).json()["ports"];
    assert!(named(ports, "host-20")["counters"]["read"].is_object());
    assert_eq!(named(ports, "host-21")["counters"]["failed"]["cause"], "timeout");
}
