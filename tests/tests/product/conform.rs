//! `madcap conform`, on sound devices and on ones with a planted fault.

use madcap_core::wire::Method;
use madcap_tests::{Run, Scratch, items, madcap, requests};

use crate::tree;

fn with_result(run: &Run, result: &str) -> Vec<String> {
    let report = run.json();
    let tests = items(&report["tests"]).iter().filter(|test| test["result"] == result);
    tests.map(|test| test["name"].as_str().unwrap().into()).collect()
}

fn sets(scratch: &Scratch) -> usize {
    requests(&scratch.path().join("run.pcap"))
        .iter()
        .filter(|it| it.mad[3] == Method::SET.0)
        .count()
}

#[test]
fn our_switch_and_adapter_pass_every_test_between_them() {
    let runs = ["spine-1", "spine-2", "node01"]
        .map(|node| madcap(&format!("--sim demo conform {node} --writes --json")).exits(0));
    let passed: Vec<_> = runs.iter().flat_map(|run| with_result(run, "passed")).collect();
    let skipped = with_result(&runs[0], "skipped");
    assert!(skipped.iter().all(|name| passed.contains(name)), "{skipped:?}");
}

#[test]
fn each_planted_fault_fails_its_own_test_and_no_other() {
    let subnet = |rest: &str| format!("class = \"subnet\"\n{rest}");
    let planted = [
        ("leaf-2", "attribute = \"NodeDescription\"\nstatus = 0x0C".into(), "node_description"),
        ("leaf-2", "attribute = \"PortInfo\"\nmodifier = 17\nstatus = 0x1C".into(), "port_info"),
        (
            "leaf-2",
            "attribute = \"PortInfo\"\nmodifier = 37\nreply = \"00\"".into(),
            "port_info_past_last_port",
        ),
        (
            "leaf-2",
            "attribute = \"PortInfo\"\nmodifier = 17\nreply = \"00000000 00000000 00000000 00000000 00000000 00000000 00000000 13\"".into(),
            "port_abilities",
        ),
        ("leaf-2", "attribute = \"PortInfoExtended\"\nstatus = 0x0C".into(), "port_info_extended"),
        ("leaf-2", subnet("attribute = 0xFEFE\nsilent = true"), "unknown_attribute"),
        ("leaf-2", subnet("attribute = 0xFEFE\nstatus = 0x1C"), "unknown_attribute"),
        ("leaf-2", subnet("attribute = 0x14\nmodifier = 0\nreply = \"01\""), "guid_table"),
        ("leaf-2", subnet("attribute = 0x19\nmodifier = 767\nstatus = 0x1C"), "linear_table"),
        (
            "leaf-2",
            subnet("attribute = 0x19\nmodifier = 768\nreply = \"ff\""),
            "linear_table_past_end",
        ),
        (
            "leaf-2",
            subnet("attribute = 0x1B\nmodifier = 0x2000007F\nstatus = 0x1C"),
            "multicast_table",
        ),
        (
            "leaf-2",
            subnet("attribute = 0x1B\nmodifier = 0x30000000\nreply = \"00\""),
            "multicast_table_past_end",
        ),
        ("leaf-2", subnet("attribute = 0x17\nmodifier = 0x2401\nstatus = 0x1C"), "sl_to_vl"),
        (
            "leaf-2",
            "attribute = \"PortCounters\"\nport = 9\nreply = \"0008\"".into(),
            "port_counters",
        ),
        (
            "leaf-2",
            "attribute = \"PortCounters\"\nport = 37\nreply = \"0025\"".into(),
            "port_counters_past_last_port",
        ),
        (
            "leaf-2",
            "attribute = \"PortCounters\"\nport = 19\ntimes = 1\nreply = \"0013 0000 0009\"".into(),
            "port_counters_keep",
        ),
        (
            "leaf-2",
            "attribute = \"PortCountersExtended\"\nstatus = 0x0C".into(),
            "port_counters_extended",
        ),
        ("host-2", subnet("attribute = 0x12\nreply = \"00\""), "switch_attributes"),
        ("host-2", subnet("attribute = 0x15\nmodifier = 0\nreply = \"00\""), "port_info_port_0"),
        ("host-2", subnet("attribute = 0x16\nmodifier = 0x10003\nstatus = 0x1C"), "p_key_table"),
        (
            "host-2",
            subnet("attribute = 0x16\nmodifier = 0x10004\nreply = \"00\""),
            "p_key_table_past_end",
        ),
        (
            "host-2",
            "class = \"congestion\"\nattribute = 0x17\nmodifier = 2\nreply = \"00\"".into(),
            "congestion_table",
        ),
    ];
    for (node, fault, test) in planted {
        let route = if node == "leaf-2" { "0,1,19,19" } else { "0,1,2" };
        let run = tree(&format!("[[faults]]\nnode = \"{node}\"\n{fault}"))
            .sim(&format!("conform {route} --json"));
        assert_eq!(with_result(&run, "failed"), [test], "{fault}");
        run.exits(1);
    }
    for (register, test) in [
        ("multicast_fdb_top = 0x1234", "multicast_top"),
        ("linear_fdb_cap = 4096\nlinear_fdb_top = 4096", "linear_top"),
    ] {
        let run = tree(&format!("[[nodes]]\nnode = \"leaf-2\"\n{register}"))
            .sim("conform leaf-2 --json")
            .exits(1);
        assert_eq!(with_result(&run, "failed"), [test]);
    }
}

#[test]
fn a_failure_names_its_rule_and_where_that_comes_from() {
    let scratch = tree(
        "[[faults]]\nnode = \"host-2\"\nattribute = \"PortInfo\"\nmodifier = 2\nreply = \"00\"",
    );
    scratch
        .sim("conform host-2")
        .exits(1)
        .shows("PortInfo of port 2 got the status 0x0000 (ok), and should get 0x001c")
        .shows("Rule: PortInfo of a port above NumPorts")
        .shows("qib_mad.c")
        .shows("not IBTA certification");
}

#[test]
fn a_set_that_is_accepted_and_not_kept_fails() {
    let scratch = tree(
        "[[faults]]\nnode = \"leaf-2\"\nclass = \"subnet\"\nattribute = 0x19\nmodifier = 767\nreply = \"ff\"",
    );
    assert_eq!(with_result(&scratch.sim("conform leaf-2 --json").exits(0), "failed"), [""; 0]);
    assert_eq!(
        with_result(&scratch.sim("conform leaf-2 --json --writes").exits(1), "failed"),
        ["set_linear_table"]
    );
}

#[test]
fn it_sends_sets_only_when_asked_and_shows_no_key() {
    let scratch = tree("[[nodes]]\nnode = \"*\"\nm_key = 0x5ec2e7\nm_key_protection = 2");
    for (options, expected) in [("", 0), ("--writes --dry-run", 0), ("--writes", 8)] {
        scratch
            .sim(&format!("conform leaf-2 --m-key 0x5ec2e7 --record run.pcap {options}"))
            .exits(0)
            .never("5ec2e7");
        assert_eq!(sets(&scratch), expected, "{options}");
        std::fs::remove_file(scratch.path().join("run.pcap")).unwrap();
    }
}

#[test]
fn without_the_key_it_sends_no_set() {
    for level in [0, 1] {
        let scratch =
            tree(&format!("[[nodes]]\nnode = \"*\"\nm_key = 7\nm_key_protection = {level}"));
        scratch.sim("conform leaf-2 --writes --record run.pcap").exits(0).shows("give --m-key");
        assert_eq!(sets(&scratch), 0);
    }
}

#[test]
fn it_needs_a_live_infiniband_fabric() {
    let scratch = tree("");
    scratch.sim("scan -o saved.json").exits(0);
    scratch.madcap("--from saved.json conform leaf-1").exits(2);
    madcap("--sim opa-demo conform 0,1").exits(2);
}
