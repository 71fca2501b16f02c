//! `diff`.

use madcap_tests::{Run, Scratch, items};

use crate::{SAVED, tree};

/// The plain tree, saved, against this scenario of it.
fn changed(rest: &str, options: &str) -> (Scratch, Run) {
    let fabric = tree(rest);
    fabric.madcap("--sim fat-tree:36 scan --routes -o old.json").exits(0);
    let run = fabric.sim(&format!("diff old.json {options}"));
    (fabric, run)
}

#[test]
fn the_same_fabric_does_not_differ_whatever_its_traffic() {
    changed("ports = [{ node = 'host-2', counters = { PortXmitData = 9 } }]", "")
        .1
        .exits(0)
        .shows("No differences")
        .never("Not compared");
}

#[test]
fn each_kind_of_change_is_one_line() {
    for (scenario, line) in [
        (
            "nodes = [{ node = 'host-2', description = 'new' }]",
            r#"changed description new was "host-2", is "new""#,
        ),
        (
            "ports = [{ node = 'host-2', rate = '1xEDR' }]",
            "changed rate leaf-1 port 2 to host-2 port 1 was 4x EDR, is 1x EDR",
        ),
        (
            "nodes = [{ node = 'host-2', withhold = ['IsTrapSupported'] }]",
            "changed capabilities host-2 port 1 lost IsTrapSupported",
        ),
        (
            "nodes = [{ node = 'host-2', advertise = ['IsQP1DropSupported'] }]",
            "changed capabilities host-2 port 1 gained IsQP1DropSupported",
        ),
        (
            "routes = [{ node = 'leaf-2', lid = 5, ports = [36] }]",
            "changed unicast routes leaf-2 1 LID: 5 from port 23 to port 36",
        ),
        (
            "multicast = [{ lid = 0xC001, members = ['host-1', 'host-2'] }]",
            "changed multicast routes leaf-1 1 LID: 0xc001 from none to ports 1-2",
        ),
        (
            "ports = [{ node = 'host-2', counters = { PortRcvErrors = 4 } }]",
            "changed errors host-2 port 1 to leaf-1 port 2 PortRcvErrors +4",
        ),
        (
            "ports = [{ node = 'spine-1', port = 0, lid = 0 }]",
            "changed LID spine-1 port 0 was 39, is none",
        ),
    ] {
        let (fabric, run) = changed(scenario, "");
        let run = run.exits(1).shows(line).shows("1 difference.");
        fabric.sim("scan --routes -o new.json");
        assert_eq!(fabric.madcap("diff old.json new.json").exits(1).stdout, run.stdout);
    }
}

#[test]
fn a_node_that_is_gone_is_removed_and_a_silent_one_is_unknown() {
    let (fabric, gone) = changed("ports = [{ node = 'host-36', state = 'Down' }]", "");
    gone.exits(1)
        .shows("removed node host-36")
        .shows("removed cable leaf-2 port 18 to host-36 port 1");
    fabric.sim("scan -o new.json");
    fabric.madcap("diff new.json old.json").exits(1).shows("added node host-36");

    let (fabric, silent) = changed("faults = [{ node = 'leaf-2', silent = true }]", "--json");
    let silent = silent.exits(3).json();
    assert_eq!(
        [items(&silent["differences"]).len(), items(&silent["unknown"]).len()],
        [0, 19 + 36]
    );
    fabric.sim("scan -o new.json");
    fabric.madcap("diff new.json old.json").exits(3).shows("unknown node host-36").never("added");
}

#[test]
fn what_a_file_lacks_is_not_compared() {
    let scratch = Scratch::default();
    scratch.write("old.txt", scratch.madcap("--sim demo ibnetdiscover").exits(0).stdout);
    scratch
        .madcap("--sim demo diff old.txt")
        .exits(0)
        .shows("Not compared")
        .shows("in the old, skipped: the file does not have it");
    scratch.madcap("--sim opa-demo scan -o opa.json");
    scratch
        .madcap("--sim opa-demo diff opa.json --no-adapters")
        .exits(0)
        .shows("adapter counters are switched off");
}

#[test]
fn a_port_guid_that_two_adapters_bear_moves_no_cable() {
    let scratch = Scratch::default();
    // That of a port of the other adapter, and that of its node.
    for twin in ["200000500000021", "200000500000020"] {
        scratch.write("twins.txt", SAVED.replace("200000500000011", twin));
        scratch.madcap("diff twins.txt twins.txt").exits(0).shows("No differences");
        scratch
            .madcap("--from twins.txt check --expect twins.txt")
            .shows("Links 5")
            .never("[cable_");
    }
}
