//! `--via sa`, `partitions` and `groups`.

use madcap_tests::{Scratch, items, madcap};
use serde_json::json;

use crate::{codes, layout, notices, tree};

/// Hosts 31 to 36 are in no partition but the default one, whose only full member is the manager.
const TENANTS: &str = "subnet_manager = 'host-36'
partitions = [{ pkey = 0x7fff }, { pkey = 0x10, full = ['host-[1-4]'], limited = ['host-[5-30]'] }]
multicast = [{ lid = 0xc001, members = ['host-2', 'host-20'] }]";

#[test]
fn the_administrator_shows_what_discovery_does_and_takes_no_smp() {
    let protected = "nodes = [{ node = '*', m_key = 0x5ec2e7, m_key_protection = 2 }]";
    let fabric = tree(protected);
    fabric.sim("scan").exits(3).says("--via sa");
    let run =
        fabric.sim("scan --routes --via sa --sa-key 1 --json --trace --record sa.pcap").exits(0);
    assert!(run.sent().iter().all(|mad| mad.queue_pair == Some(1)));
    assert_eq!(layout(&run.json()), layout(&tree("").sim("scan --json").json()));
    assert!(run.json()["notes"][0].as_str().unwrap().contains("manager's view"));

    // With its key, the administrator tells each M_Key, and some lie across two segments.
    let capture = std::fs::read(fabric.path().join("sa.pcap")).unwrap();
    assert!(!capture.windows(2).any(|it| it == [0xC2, 0xE7]));
    let replay = fabric.madcap("scan --routes --via sa --json --from sa.pcap").exits(0).json();
    assert_eq!(replay["links"], run.json()["links"]);
    fabric
        .madcap("decode sa.pcap")
        .exits(0)
        .shows("GetTableResp PortInfoRecord")
        .shows("LinearFDBTop");
    fabric.sim("check --via sa").exits(0).shows("1,260 of 1,260");
    fabric.sim("scan --via sa --sa-key 2").exits(3).says("ignores a wrong one");
    fabric.sim("port reset leaf-1 2 --via sa").exits(2).says("works by SMPs");
}

#[test]
fn a_tenant_sees_its_partition_and_is_told_what_is_hidden() {
    let fabric = tree(TENANTS);
    let scan = fabric.sim("scan --via sa --json").exits(0).json();
    assert_eq!((items(&scan["nodes"]).len(), items(&scan["links"]).len()), (31, 0));
    fabric.sim("check --via sa").shows("hides the switches").never("no credit loop");
    fabric.sim("partitions --via sa").exits(3).shows("MADCAP_SA_KEY");
    assert_eq!(fabric.sim("groups --via sa --json").json()["groups"][0]["members"], json!(null));
    fabric.sim("groups --via sa --sa-key 1").exits(0).shows("host-[2,20]");
}

#[test]
fn partitions_are_listed_as_host_lists_live_and_from_a_file() {
    let fabric = tree(TENANTS);
    fabric.sim("scan --partitions -o saved.json").exits(0);
    for run in [fabric.sim("partitions"), fabric.madcap("--from saved.json partitions")] {
        run.exits(0)
            .shows("0x0010 full 4 host-[1-4]")
            .shows("limited 26 host-[5-30]")
            .shows("(default) full 1 host-36");
    }
    let own = &fabric.sim("partitions host-5 --json").json()["partitions"][0];
    assert_eq!(json!([own["pkey"], own["members"][0]["full"]]), json!([16, false]));
}

#[test]
fn check_notices_who_can_talk_to_nobody_and_a_missing_standby() {
    let report = tree(TENANTS).sim("check --json").exits(0).json();
    assert_eq!(
        (notices(&report), &report["notices"][0]["facts"]["names"]),
        (vec!["port_isolated"], &json!("host-[31-35]"))
    );
    assert_eq!(tree("").sim("check --trace").sent_for("P_KeyTable").len(), 36);

    let standby = "nodes = [{ node = 'host-9', advertise = ['IsSM'], sm_state = 'standby' }]";
    for (rules, expected) in [("", vec!["no_standby_sm"]), (standby, vec![])] {
        let fabric = tree(rules);
        fabric.write("policy.toml", "standby_manager = true");
        assert_eq!(codes(&fabric.sim("check --policy policy.toml --json").json()), expected);
    }
}

#[test]
fn a_groups_members_are_the_same_by_the_tables_and_by_the_records() {
    let groups = |options: &str| {
        madcap(&format!("--sim demo groups --json {options}")).exits(0).json()["groups"].clone()
    };
    assert_eq!(groups(""), groups("--via sa --sa-key 1"));
    assert_eq!(
        json!([groups("")[1]["mlid"], items(&groups("")[1]["members"]).len()]),
        json!([0xC021, 4])
    );
}

#[test]
fn a_connection_request_is_named_and_its_private_data_hidden() {
    let scratch = Scratch::default();
    scratch.write(
        "request.hex",
        format!("01070203{}0010{}{}", "00".repeat(12), "00".repeat(6), "5e".repeat(232)),
    );
    scratch.madcap("decode request.hex").exits(0).shows("ComMgt Send ConnectRequest").never("5e");
}

#[test]
fn a_ports_tables_take_a_line_or_two() {
    for (table, lines) in [("sl2vl", 3), ("pkeys", 2)] {
        assert_eq!(
            madcap(&format!("--sim demo query {table} spine-1 3")).exits(0).stdout.lines().count(),
            lines
        );
    }
}
