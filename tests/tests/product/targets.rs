//! The ways to name a target, and what each costs.

use madcap_tests::{Scratch, items, madcap};

use crate::SAVED;

#[test]
fn every_kind_of_target_finds_the_same_port() {
    let scratch = Scratch::default();
    scratch.write("saved.txt", SAVED);
    scratch.madcap("--sim saved.txt scan -o saved.json").exits(0);
    let targets = [
        "5",
        "0x5",
        "0,30,4",
        "0x0200000500000021",
        "0200:0005:0000:0021",
        "beta 1",
        "BETA 1",
        "0x200000500000020 1",
    ];
    for source in ["--sim saved.txt", "--from saved.json"] {
        for target in targets {
            let links = scratch.madcap(&format!("{source} links {target} --json")).exits(0).json();
            let [link] = items(&links["links"]) else { panic!("{source} {target}: {links}") };
            assert_eq!(
                (&link["a"]["port"], &link["b"]["lid"]),
                (&4.into(), &5.into()),
                "{source} {target}"
            );
            let ports = &scratch
                .madcap(&format!("{source} counters {target} --json"))
                .exits(0)
                .json()["ports"];
            assert_eq!(
                (items(ports).len(), &ports[0]["port"]),
                (1, &1.into()),
                "{source} {target}"
            );
        }
        for both_ports in ["beta", "0x0200000500000020"] {
            assert_eq!(
                items(
                    &scratch.madcap(&format!("{source} links {both_ports} --json")).json()["links"]
                )
                .len(),
                2
            );
        }
        scratch
            .madcap(&format!("{source} links edge-b"))
            .exits(0)
            .shows("edge-b 35 edge-a 30 4x FDR10");
    }
}

#[test]
fn a_target_is_asked_only_what_the_command_needs() {
    let sent = |args: &str| -> Vec<String> {
        let sent = madcap(&format!("--sim fat-tree:648 --trace {args}")).exits(0).sent();
        sent.into_iter().map(|mad| mad.attribute).collect()
    };
    assert_eq!(sent("query NodeInfo 600"), ["NodeInfo", "NodeDescription"]);
    assert_eq!(sent("query PortInfo 0,1 7"), ["NodeInfo", "NodeDescription", "PortInfo"]);
    assert_eq!(
        sent("routes 650 --lids 1-9"),
        ["NodeInfo", "NodeDescription", "SwitchInfo", "LinearForwardingTable", "0xff17"]
    );
    assert_eq!(
        sent("counters 650 7"),
        [
            "NodeInfo",
            "NodeDescription",
            "PortInfo",
            "ClassPortInfo",
            "PortCountersExtended",
            "PortCounters"
        ]
    );
    assert!(sent("links 0,1,19 30").len() <= 8);
    assert!(
        sent("links 600").len() <= 25,
        "a LID is traced through the tables, and not searched for"
    );
    assert!(sent("caps 0x0200000200010001").len() <= 48, "a search ends at the GUID");
}

#[test]
fn a_target_that_cannot_be_is_refused_with_the_reason() {
    madcap("--sim demo links 0xc000").exits(2).says("a LID lies from 1 to 49151");
    madcap("--sim demo links 1,2").exits(2).says("starts with 0");
    madcap("--sim demo links nobody")
        .exits(2)
        .says("no node of the fabric has the name \"nobody\"");
    madcap("--sim demo links leaf-edr 37").exits(2).says("its ports are 0 to 36");
    madcap("--sim demo links old01 2").exits(2).says("was not reached");
    madcap("--sim demo links 999").exits(3).says("no route");
    madcap("--sim demo links 0,1,30").exits(3).says("route 0,1,30 failed: no answer");
}

#[test]
fn a_route_must_leave_by_the_local_port() {
    crate::tree("").sim("links 0,2").exits(2).says("a directed route must start with 0,1");
}
