//! Descriptions, which may repeat or hold any bytes, and the node name map.

use madcap_tests::{Scratch, items};

use crate::scan::READS;
use crate::{SAVED, net, tree};

#[test]
fn adapters_with_one_description_stay_two_nodes() {
    let fabric = tree("[[nodes]]\nnode = 'host-2*'\ndescription = 'MT4123 ConnectX6'");
    let scan = fabric.sim("scan --json -o saved.json").exits(0).json();
    assert_eq!(
        items(&scan["nodes"])
            .iter()
            .filter(|node| node["description"] == "MT4123 ConnectX6")
            .count(),
        11
    );
    fabric.sim("links").shows("leaf-1 2 MT4123 ConnectX6 (0x0200000100000020) 1");
    for source in ["--sim scenario.toml", "--from saved.json"] {
        let read = fabric.madcap(&format!("{source} counters MT4123 --json")).exits(0).json();
        assert_eq!(items(&read["ports"]).len(), 11);
    }
    let refused = fabric.sim("counters MT4123 --clear").exits(2);
    refused.says("matches 11 nodes").says("0x0200000100000020").says("0x02000001000001d0");
}

const HOSTILE: &[u8] = b"a\"b #c \\d <b> \x1b[31m \xff \xc2\x9b \xe2\x80\xae";

fn hostile_fabric() -> Scratch {
    let mut text = b"Hca 1 \"a\" # \"".to_vec();
    text.extend(HOSTILE);
    text.extend(
        format!("\"\n[1] \"s\"[1]\nSwitch 2 \"s\" # \"{}\"\n", "x".repeat(63) + "Z").bytes(),
    );
    net(text, "")
}

#[test]
fn every_byte_of_a_description_is_kept() {
    let fabric = hostile_fabric();
    fabric.sim("scan -o saved.json").exits(0);
    let scan = fabric.madcap("--from saved.json scan --json").exits(0).json();
    let hex: String = HOSTILE.iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(scan["nodes"][0]["description_bytes"]["read"], hex);
    assert_eq!(scan["nodes"][0]["description"], *String::from_utf8_lossy(HOSTILE));
    assert_eq!(scan["nodes"][1]["description"], "x".repeat(63) + "Z");
}

#[test]
fn a_description_cannot_steer_a_terminal() {
    let fabric = hostile_fabric();
    for command in READS.into_iter().chain([
        "query NodeDescription",
        "caps 1",
        "counters 1",
        "links 1 5",
        "counters nobody",
    ]) {
        fabric.sim(command).never("\x1b").never("\u{9b}").never("\u{202e}");
    }
    fabric.sim("links").shows(r#"a"b #c \d <b> \x1b[31m \xff \u{9b} \u{202e}"#);
}

#[test]
fn the_node_name_map_names_nodes_in_output_and_as_targets() {
    let scratch = Scratch::default();
    scratch.write("saved.txt", SAVED);
    scratch.write("map", "\u{feff}# racks\r\n\r\n0x0200000600000010 \"rack #1 leaf\"  # top\r\n 0X200000600000020\tsüd\r\n0x0200000600000010 \"later\"\r\n");
    for source in ["--from", "--sim"] {
        let madcap = |args: &str| {
            scratch.madcap(&format!("{source} saved.txt --node-name-map map {args}")).exits(0)
        };
        madcap("links süd").shows("süd 35 rack #1 leaf 30");
        let switch = &madcap("scan --json").json()["nodes"][3];
        assert_eq!(
            (&switch["name"], &switch["description"]),
            (&"rack #1 leaf".into(), &"MF0;edge-a:MQM8700/U1".into())
        );
    }
    for (map, message) in [
        ("\nleaf 0x1", "map:2: \"leaf\" is not a GUID"),
        ("0x1 \"open", "map:1: the name lacks"),
        ("0x1", "map:1: the GUID has no name"),
    ] {
        scratch.write("map", map);
        scratch.madcap("--sim demo scan --node-name-map map").exits(2).says(message);
    }
}
