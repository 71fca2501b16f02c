//! The same commands on Omni-Path.

use std::collections::BTreeSet;
use std::fs;

use madcap_tests::{Scratch, items, madcap};
use serde_json::{Value, json};

use crate::{layout, named, net, tree};

fn omni_path(rest: &str) -> Scratch {
    tree(&format!("fabric = 'omni-path'\n{rest}"))
}

fn ports_read(node: &Value) -> usize {
    items(&node["ports"]).iter().filter(|port| port["counters"]["read"].is_object()).count()
}

#[test]
fn a_scan_has_the_same_keys_and_its_own_rates() {
    let scan = omni_path("").sim("scan --json").exits(0).json();
    let infiniband = tree("").sim("scan --json").exits(0).json();
    let keys = |value: &Value| Vec::from_iter(value.as_object().unwrap().keys().cloned());
    assert_eq!([&scan["fabric"], &infiniband["fabric"]], ["omni_path", "infiniband"]);
    assert_eq!(keys(&scan), keys(&infiniband));
    assert_eq!(keys(&scan["nodes"][0]), keys(&infiniband["nodes"][0]));
    assert_eq!(items(&scan["links"]).len(), 72);
    for link in items(&scan["links"]) {
        assert_eq!(
            [&link["rate"]["read"], &link["data_gbps"], &link["verdict"]["read"]],
            [&json!("4x 25G"), &json!(100.0), &json!("full")]
        );
    }
}

#[test]
fn with_adapter_counters_off_no_host_interface_is_asked_and_every_switch_port_is_read() {
    let scratch = Scratch::default();
    scratch
        .madcap("--sim opa-demo scan --no-adapters --record run.pcap -o scan.json")
        .exits(0)
        .shows("4 nodes answered, 12 avoided (adapter counters are switched off), 0 unresponsive");
    let scan: Value = serde_json::from_str(&scratch.read("scan.json")).unwrap();
    let (switches, hosts): (Vec<_>, Vec<_>) =
        items(&scan["nodes"]).iter().partition(|it| it["kind"] == "switch");
    let switch_lids =
        BTreeSet::from_iter(switches.iter().map(|node| node["ports"][0]["lid"].as_u64()));
    let mads = scratch.madcap("decode run.pcap --json").exits(0).json();
    let requests =
        items(&mads["mads"]).iter().filter(|mad| mad["class"] == 4 && mad["method"] == 1);
    assert_eq!(
        BTreeSet::from_iter(requests.map(|mad| mad["destination_lid"].as_u64())),
        switch_lids
    );
    assert!(
        switches
            .iter()
            .all(|node| ports_read(node) as u64 == node["port_count"].as_u64().unwrap() + 1)
    );
    assert!(
        hosts.iter().all(|node| node["ports"][0]["counters"]["skipped"] == "adapter_counters_off")
    );
}

#[test]
fn avoided_and_unresponsive_nodes_are_counted_apart() {
    let fabric = omni_path("[[faults]]\nnode = 'leaf-2'\nclass = 'performance'\nsilent = true");
    let scan = fabric.sim("scan --no-adapters --json").exits(3).json();
    assert_eq!(
        scan["performance_agents"],
        json!({"answered": 2, "avoided": {"adapter_counters_off": 36}, "refused": 0, "unresponsive": 1})
    );
}

#[test]
fn as_many_ports_are_asked_for_as_fit_in_a_reply() {
    let counts = |args: &str, attribute| {
        let run = madcap(&format!("--sim opa-demo counters edge-1 --trace {args}")).exits(0);
        Vec::from_iter(run.sent_for(attribute).iter().map(|mad| mad.modifier >> 24))
    };
    assert_eq!(counts("", "DataPortCounters"), [14, 14, 14, 7]);
    assert_eq!(counts("", "ErrorPortCounters"), [20, 20, 9]);
    assert_eq!(counts("--vls", "DataPortCounters"), [1; 49]);
    assert_eq!(counts("--vls", "ErrorPortCounters"), [11, 11, 11, 11, 5]);
}

#[test]
fn a_base_port_0_is_read_and_a_rejected_port_costs_no_other() {
    let fabric = omni_path(
        "[[nodes]]\nnode = 'leaf-1'\nenhanced_port0 = false\n[[faults]]\nnode = 'leaf-1'\nclass = 'performance'\nport = 5\nstatus = 0x1c",
    );
    let counters = fabric.sim("counters leaf-1 --json").exits(3).json();
    let unread = items(&counters["ports"]).iter().filter(|port| port["counters"]["read"].is_null());
    assert_eq!(Vec::from_iter(unread.map(|port| &port["port"])), [5]);
}

#[test]
fn errors_are_read_again_only_where_the_summary_changed() {
    let fabric = omni_path(
        "[[ports]]\nnode = 'leaf-1'\nport = 2\ncounters = { PortRcvErrors = 50 }\n\
         [[ports]]\nnode = 'leaf-1'\nport = 3\ncounters = { PortRcvErrors = 1 }\n\
         [[ports]]\nnode = 'leaf-1'\nport = 7\nper_second = { FMConfigErrors = 3 }",
    );
    let run = fabric.sim("counters leaf-1 --interval 10 --json --trace").exits(0);
    // A link that came up again would zero port 3's one error, and count one LinkDowned instead.
    assert_eq!(run.sent_for("ErrorPortCounters").len(), 3);
    assert!(run.stderr.contains(" port=3,7\n"), "{}", run.stderr);
    let ports = &run.json()["ports"];
    assert_eq!(ports[2]["counters"]["read"]["values"]["PortRcvErrors"], 50);
    assert_eq!(ports[7]["changes"]["read"]["FMConfigErrors"]["grew"]["by"], 30);
}

#[test]
fn data_is_counted_in_flits_and_lanes_only_when_asked_for() {
    let fabric = omni_path(
        "[[ports]]\nnode = 'host-2'\ncounters = { PortXmitData = 1000, UncorrectableErrors = 300 }",
    );
    let port = &fabric.sim("counters host-2 --json").exits(0).json()["ports"][0];
    assert_eq!(port["xmit_bytes"], 8000);
    assert_eq!(port["counters"]["read"]["saturated"], json!(["UncorrectableErrors"]));
    assert!(port["counters"]["read"]["omni_path"]["vls"].is_null());
    assert!(port["counters"]["read"]["values"]["SymbolErrorCounter"].is_null());
    let port = &fabric.sim("counters host-2 --vls --json").exits(0).json()["ports"][0];
    let lanes = items(&port["counters"]["read"]["omni_path"]["vls"]);
    assert_eq!(
        Vec::from_iter(lanes.iter().map(|it| it["vl"].as_u64().unwrap())),
        [0, 1, 2, 3, 4, 5, 6, 7, 15]
    );
    assert_eq!(lanes[0]["counters"]["values"]["PortXmitData"], 1000);
}

#[test]
fn clearing_covers_what_was_read_and_reading_sends_no_set() {
    let fabric = omni_path(
        "[[faults]]\nnode = 'leaf-1'\nattribute = 'ErrorPortCounters'\nport = 30\nsilent = true",
    );
    fabric
        .sim("counters leaf-1 --clear --record run.pcap")
        .exits(3)
        .shows("Cleared the counters of 20 ports")
        .shows("the error counters were not cleared");
    let mads = fabric.madcap("decode run.pcap --json").json();
    let sets = items(&mads["mads"]).iter().filter(|mad| mad["method"] == 2);
    let sets = Vec::from_iter(sets.map(|mad| {
        json!([
            mad["fields"]["PortSelectMask"]["text"],
            mad["fields"]["CounterSelectMask"]["number"]
        ])
    }));
    assert_eq!(sets, [json!(["0-19", 0xFFFF_FFE0_u32]), json!(["20-36", 0xFFFE_0000_u32])]);
    for command in ["scan --routes", "links", "caps", "counters --vls", "query PortStatus"] {
        let run = madcap(&format!("--sim opa-demo {command} --trace")).exits(0);
        assert!(run.sent().iter().all(|mad| mad.method == "Get"), "{command}");
    }
}

#[test]
fn links_show_quality_downgrades_and_their_own_states() {
    madcap("--sim opa-demo links").exits(0)
        .shows("core-1 2 edge-1 46 3x 25G 75 Active excellent downgraded from 4x: sends on 4x, receives on 3x")
        .shows("cn08 hfi1_0 1 4x 25G 100 Active poor / excellent")
        .shows("4x 12.5G 50 Active excellent degraded: both ends allow 4x 25G");
    madcap("--sim opa-demo links edge-2 3 --no-adapters").exits(0).shows("poor / -");
    madcap("--sim opa-demo links edge-2 9").exits(0).shows("Down Offline");
    let link = &madcap("--sim opa-demo links edge-1 46 --json").json()["links"][0];
    assert_eq!(
        link["a"]["downgrade"],
        json!({"trained": "4x", "sending": "3x", "receiving": "4x"})
    );
}

#[test]
fn routes_are_those_of_the_same_fabric_on_infiniband() {
    let hosts: String = (1..=3)
        .map(|host| {
            format!("Ca 1 \"h{host}\"\n[1] \"s\"[{}] # lid {} lmc 0\n", host * 40, host * 900)
        })
        .collect();
    let tables = |kind: &str, group: &str, args: &str| {
        let fabric = net(
            format!("{hosts}Switch 130 \"s\"\n"),
            &format!("{kind}\n[[multicast]]\nlid = {group}\nmembers = ['h*']"),
        );
        fabric.sim(&format!("routes s --json {args}")).exits(0).json()["switches"][0].clone()
    };
    let unicast = tables("fabric = 'omni-path'", "0xf0000123", "")["unicast"].clone();
    assert_eq!(unicast, tables("", "0xc123", "")["unicast"]);
    assert_eq!(unicast[3], json!({"lid": 2700, "port": 120}));
    let multicast = &tables("fabric = 'omni-path'", "0xf0000123", "--multicast")["multicast"];
    assert_eq!(*multicast, json!([{"lid": 0xF000_0123_u32, "ports": [40, 80, 120]}]));
    omni_path("")
        .sim("routes leaf-1 --multicast --trace")
        .exits(0)
        .shows("the table is empty")
        .never("MulticastForwardingTable");
}

#[test]
fn a_reply_that_contradicts_its_request_is_a_failure_and_no_value() {
    for attribute in ["DataPortCounters", "LinearForwardingTable", "SwitchInfo"] {
        let fabric = omni_path(&format!(
            "[[faults]]\nnode = 'spine-1'\nattribute = '{attribute}'\nreply = '01'"
        ));
        fabric
            .sim(&format!("query {attribute} spine-1"))
            .exits(3)
            .shows("the reply makes no sense");
        fabric
            .sim("scan --routes")
            .exits(3)
            .shows(&format!("the reply makes no sense ({attribute}): spine-1"));
    }
}

#[test]
fn a_lid_above_16_bits_is_shown_whole_and_never_cut_to_another_node_s() {
    let mut port = [0; 242];
    port[..4].copy_from_slice(&0x1_0002_u32.to_be_bytes());
    (port[19], port[111]) = (0x54, 1);
    let digits: String = port.iter().map(|byte| format!("{byte:02x}")).collect();
    let fabric = omni_path(&format!(
        "[[faults]]\nnode = 'host-3'\nattribute = 'PortInfo'\nreply = '{digits}'"
    ));
    let scan = fabric.sim("scan --json").exits(0).json();
    let port = &named(&scan["nodes"], "host-3")["ports"][0];
    assert_eq!(
        [&port["lid"], &port["counters"]["skipped"]],
        [&json!(65538), &json!("extended_lid")]
    );
}

#[test]
fn redirects_and_keys_work_and_no_key_is_recorded() {
    let fabric = omni_path(
        "[[nodes]]\nnode = '*'\nm_key = 0x1122334455667788\nm_key_protection = 2\n\
         [[faults]]\nnode = 'leaf-1'\nredirect_qp = 5",
    );
    fabric.sim("scan").exits(3).says("--m-key");
    let run = fabric
        .sim("scan --m-key 0x1122334455667788 --record run.pcap -o scan.json --trace")
        .exits(0);
    assert!(run.sent_for("DataPortCounters").iter().any(|mad| mad.queue_pair == Some(5)));
    let key = 0x1122_3344_5566_7788_u64.to_be_bytes();
    assert!(!fs::read(fabric.path().join("run.pcap")).unwrap().windows(8).any(|it| it == key));
    assert!(!fabric.read("scan.json").contains("1122334455667788"));
    let query = "query PortInfo 0 --m-key 0x1122334455667788";
    fabric.sim(query).exits(0).shows("M_Key hidden");
    fabric.sim(&format!("{query} --show-keys")).exits(0).shows("M_Key 0x1122334455667788");
}

#[test]
fn snapshots_and_captures_give_what_the_fabric_gave() {
    let fabric = omni_path(
        "[[faults]]\nnode = 'spine-1'\nloss = 0.1\n[[ports]]\nnode = 'leaf-1'\nport = 20\ndowngraded_to = '2x'",
    );
    let live = fabric
        .sim("scan --routes --json --retries 9 -o saved.json --record run.pcap")
        .exits(0)
        .json();
    assert!(live["stats"]["timeouts"].as_u64().unwrap() > 0);
    for file in ["saved.json", "run.pcap"] {
        assert!(
            fabric.madcap(&format!("scan --routes --json --from {file}")).exits(0).json() == live,
            "{file}"
        );
    }
    assert_eq!(layout(&live).len(), 39 + 72);
    for query in
        ["NodeInfo leaf-1", "SwitchInfo leaf-1", "PortInfo leaf-1 20", "ClassPortInfo leaf-1"]
    {
        let args = format!("query {query} --retries 9");
        assert_eq!(
            fabric.madcap(&format!("{args} --from saved.json")).exits(0).stdout,
            fabric.sim(&args).stdout
        );
    }
}

#[test]
fn what_does_not_apply_says_so() {
    for command in ["cc", "cc set edge-1 --threshold 3", "scan --cc", "query PortCounters 0"] {
        madcap(&format!("--sim opa-demo {command} --trace"))
            .exits(2)
            .says("does not apply to Omni-Path")
            .never("> ");
    }
    for tool in ["ibnetdiscover", "dump_fts", "perfquery"] {
        madcap(&format!("--sim opa-demo {tool}")).says("does not apply to Omni-Path");
    }
    madcap("--sim opa-demo query pkeys 0").exits(2).says("no Omni-Path layout for P_KeyTable");
    madcap("--sim opa-demo query pkeys 0 --modifier 0x1000000 --trace").exits(0).says("Get 0x0016");
    for command in ["counters --vls", "query PortStatus 0"] {
        madcap(&format!("--sim demo {command}")).exits(2).says("does not apply to InfiniBand");
    }
    tree("[[ports]]\nnode = 'host-1'\nrate = '4x25G'")
        .sim("scan")
        .exits(2)
        .says("scenario.toml:2: only Omni-Path");
    omni_path("[[ports]]\nnode = 'host-1'\nrate = '4xEDR'")
        .sim("scan")
        .exits(2)
        .says("Omni-Path has no such rate");
}
