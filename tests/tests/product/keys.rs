//! M_Keys: used where known, never guessed, never shown unasked.

use madcap_tests::{Scratch, binary, items, run};

use crate::scan::READS;
use crate::{named, tree};

const LEAF_1: &str = "0x0200000200010001";
const SPINE: &str = "0x0200000200020001";
const KEY: &str = "1122334455667788";
const OTHER_KEY: &str = "99aabbccddeeff01";

/// leaf-1 has one key and the spine behind it another.
fn two_keys() -> Scratch {
    let protect = |node, key| {
        format!("[[nodes]]\nnode = '{node}'\nm_key = '0x{key}'\nm_key_protection = 2\n")
    };
    tree(&(protect("leaf-1", KEY) + &protect("spine-1", OTHER_KEY)))
}

fn one_key() -> Scratch {
    tree(&format!("[[nodes]]\nnode = '*'\nm_key = '0x{KEY}'\nm_key_protection = 3"))
}

#[test]
fn a_switch_with_an_unknown_key_is_silent_and_perhaps_protected() {
    let fabric = two_keys();
    fabric.write("guid2mkey", format!("{LEAF_1} 0x{KEY}\n\n"));
    for option in [format!("--m-key 0x{KEY}"), "--m-key-file guid2mkey".into()] {
        fabric
            .sim(&format!("scan {option}"))
            .exits(3)
            .shows("1 switch, 18 adapters")
            .shows("silent, perhaps key-protected");
    }
}

#[test]
fn different_keys_are_chosen_by_opensm_s_neighbours() {
    let fabric = two_keys();
    fabric.write("cache/guid2mkey", format!("{LEAF_1} 0x{KEY}\n\n{SPINE} 0x{OTHER_KEY}\n\n"));
    // Without the neighbours, nothing says whose key to send, and none is tried.
    assert_eq!(
        fabric.sim("scan --json --m-key-file cache/guid2mkey").exits(3).json()["stats"]["timeouts"],
        4
    );

    let uplinks = (19..=36).map(|port| {
        format!("{LEAF_1}:{port} {SPINE}:{0}\n{SPINE}:{0} {LEAF_1}:{port}\n", port - 18)
    });
    let downlinks =
        (1..=18).map(|port| format!("0x0200000200010002:{} {SPINE}:{}\n", port + 18, port + 18));
    let host = format!("0x0200000100000011:1 {LEAF_1}:1\n");
    fabric.write("cache/neighbors", uplinks.chain(downlinks).collect::<String>() + &host);
    for command in ["scan --routes", "routes 39", "caps 0,1,19", "links spine-1", "counters 38 1"] {
        let done =
            fabric.sim(&format!("{command} --json --m-key-file cache/guid2mkey")).exits(0).json();
        assert_eq!(done["stats"]["timeouts"], 0, "{command}");
    }
}

#[test]
fn keys_reach_no_output_and_no_file() {
    let fabric = one_key();
    let decimal = u64::from_str_radix(KEY, 16).unwrap().to_string();
    for command in
        READS.into_iter().chain(["scan -o saved.json", "query SMInfo", "query 0x15", "--help"])
    {
        for format in ["", "--json"] {
            let args = format!("--sim scenario.toml --trace {format} {command}");
            let mut madcap = fabric.command(binary());
            run(madcap.args(args.split_whitespace()).env("MADCAP_M_KEY", format!("0x{KEY}")))
                .exits(0)
                .never(KEY)
                .never(&decimal);
        }
    }
    assert!(
        fabric.read("saved.json").contains("host-36") && !fabric.read("saved.json").contains(KEY)
    );
}

#[test]
fn a_key_that_a_port_gives_away_is_not_kept() {
    let fabric = tree(&format!("[[nodes]]\nnode = '*'\nm_key = '0x{KEY}'"));
    let scan = fabric.sim("scan --json").exits(0).never(KEY).json();
    assert!(
        items(&named(&scan["nodes"], "host-1")["ports"])[0]["info"]["read"]
            .as_str()
            .unwrap()
            .starts_with("0000000000000000fe80")
    );
    fabric.sim("query PortInfo 2").shows("M_Key hidden");
    fabric.sim("query PortInfo 2 --show-keys").shows(&format!("M_Key 0x{KEY}"));
}

#[test]
fn a_mistyped_key_is_not_repeated() {
    let fabric = one_key();
    fabric.sim(&format!("scan --m-key 0x{KEY}z")).exits(2).says("M_Key").never(KEY);
    fabric.write("keys", format!("# keys\n{LEAF_1} 0x{KEY}z\n"));
    fabric.sim("scan --m-key-file keys").exits(2).says("keys:2:").never(KEY);
    tree(&format!("[[nodes]]\nnode = '*'\nm_key = '0x{KEY}z'"))
        .sim("scan")
        .exits(2)
        .says("scenario.toml:4:")
        .never(KEY);
    fabric.sim("scan").exits(3).says("--m-key");
}

#[test]
fn a_listed_key_does_not_go_to_a_port_that_is_known_to_be_unlisted() {
    let fabric = tree("[[nodes]]\nnode = 'leaf-*'\nm_key = 7\nm_key_protection = 2");
    fabric.write("guid2mkey", "0x0200000200010001 0x7\n");
    fabric.sim("query PortInfo 0,1 1 --m-key-file guid2mkey").exits(0);
    fabric.sim("query PortInfo 0,1,19,19 1 --m-key-file guid2mkey").exits(3);
}
