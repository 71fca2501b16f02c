//! `inventory`, and the findings about whole devices.

use madcap_tests::{corpus, items, madcap};
use serde_json::json;

use crate::{case, codes, named, notices, pod, tree};

fn board(node: &str, keys: &str) -> String {
    format!("[[nodes]]\nnode = '{node}'\nboard = {{ {keys} }}\n")
}

#[test]
fn each_fault_of_a_device_is_found_and_each_near_miss_is_not() {
    for (node, keys, expected) in [
        ("leaf-1", "fans = [6000, 0]", "fan_failed"),
        ("leaf-1", "fans = [6000, 1200]", "fan_failed"),
        ("leaf-1", "fans = []", ""),
        ("leaf-1", "temperature = 106", "device_too_hot"),
        ("leaf-1", "temperature = 105", ""),
        ("host-1", "pcie_lanes = 8", "pcie_degraded"),
        ("host-1", "pcie_generation = 1", "pcie_degraded"),
        ("host-1", "slot_generation = 2", "pcie_too_slow"),
        ("host-1", "slot_generation = 3", ""),
        ("host-1", "firmware = '28.39.1002'", "firmware_differs"),
        ("host-1", "firmware = '28.39.1002', psid = 'OTHER'", ""),
        ("leaf-1", "vendor_agent = false", ""),
    ] {
        let scratch = tree(&board(node, keys));
        for command in ["check --cables", "inventory"] {
            let report = scratch.sim(&format!("{command} --json")).json();
            assert_eq!(
                [codes(&report), notices(&report)].concat().concat(),
                expected,
                "{command}: {keys}"
            );
            assert_eq!(report["complete"], true);
        }
    }
}

#[test]
fn like_devices_are_grouped_and_like_slots_are_one_finding() {
    let scratch = pod(&board("gpu[003-004]", "pcie_lanes = 4"));
    let run = scratch
        .sim("inventory")
        .exits(0)
        .shows("512 ConnectX-7 adapters")
        .shows("Where gpu[001-064]");
    run.shows("496 at 32 GT/s x16; 16 at 32 GT/s x4, not 32 GT/s x16")
        .shows("0 errors and 1 warning");
    scratch.write("policy.toml", "[[accept]]\ncode = 'pcie_degraded'\nnode = 'gpu003'");
    scratch.sim("inventory --policy policy.toml").shows("gpu004 mlx5_0: runs at").never("gpu003");
    let list = scratch.sim("inventory gpu003 --json").json();
    assert_eq!(items(&list["nodes"]).len(), 8);
    assert_eq!(
        list["nodes"][0]["pcie"]["read"]["running"],
        json!({ "speed": "32 GT/s", "lanes": 4 })
    );
}

#[test]
fn a_switch_that_can_route_adaptively_puts_its_tables_in_doubt() {
    let (adaptive, words) =
        (tree(&board("leaf-1", "adaptive_routing = true")), "1 switch can route adaptively");
    adaptive.sim("routes leaf-1").exits(0).says(words);
    adaptive.sim("routes leaf-2").never("adaptively");
    adaptive.sim("check --cables").exits(0).shows(words);
    adaptive.sim("caps leaf-1").shows("SubnetGeneralInfo: AdaptiveRouting = 1");
    adaptive.sim("query 0xff17 leaf-1 --modifier 4").exits(0).shows("byte 0 00000004");
    let silent =
        tree("[[faults]]\nnode = '*'\nclass = 'subnet'\nattribute = 0xff17\nsilent = true");
    assert_eq!(silent.sim("routes --trace").exits(0).sent_for("0xff17").len(), 2);
}

#[test]
fn ibdiagnets_files_give_what_they_have() {
    let run = madcap(&format!("--from {} inventory --json", case("ibdiagnet"))).exits(0).json();
    let adapter = items(&run["nodes"]).iter().find(|it| it["kind"] == "adapter").unwrap();
    assert_eq!(
        [&adapter["firmware"], &adapter["pcie"]],
        [&json!({ "read": "28.40.1000" }), &json!({ "skipped": "not_in_file" })]
    );
    madcap(&format!("--from {} inventory", case("ibdiagnet")))
        .shows("2 switches can route adaptively");
}

#[test]
fn a_silent_agent_leaves_its_node_unknown_and_the_run_incomplete() {
    let run = tree("[[faults]]\nnode = 'leaf-2'\nclass = 'vendor'\nsilent = true")
        .sim("inventory --json")
        .exits(3)
        .json();
    assert_eq!(named(&run["nodes"], "leaf-2")["firmware"]["failed"]["cause"], "timeout");
    assert_eq!(named(&run["nodes"], "leaf-1")["firmware"]["read"], "31.2012.1024");
}

/// The dumps give each field by name. mstflint's table of registers gives the bit that it starts at.
#[test]
#[cfg_attr(not(corpus), ignore = "did not run: MADCAP_CORPUS is not set")]
fn the_registers_of_real_switches_decode_as_their_dumps_say() {
    use madcap_core::module::text;
    use madcap_core::wire::mellanox::{Fans, GeneralInfo, Sensor, SystemInfo};
    use zerocopy::FromBytes;

    let mut seen = Vec::new();
    for file in std::fs::read_dir(corpus("registers")).unwrap() {
        let dump = std::fs::read_to_string(file.unwrap().path()).unwrap();
        let register = |name: &str, fields: Vec<(String, usize, usize)>| {
            let section =
                dump.split("COMMAND").find(|it| it.contains(&format!("{name} --get"))).unwrap();
            let mut bytes = [0_u8; 160];
            for (field, start, width) in fields {
                let line = section
                    .lines()
                    .find_map(|it| it.strip_prefix(&field)?.trim().strip_prefix("| 0x"))
                    .unwrap();
                let value = u32::from_str_radix(line.trim(), 16).unwrap();
                (0..width).for_each(|bit| {
                    bytes[(start + bit) / 8] |=
                        ((value >> (width - 1 - bit) & 1) as u8) << (7 - (start + bit) % 8)
                });
            }
            bytes
        };
        let one = |name: &str, start, width| vec![(name.to_owned(), start, width)];
        let many = |name: &str, start, width, count| {
            Vec::from_iter(
                (0..count).map(|it| (format!("{name}[{it}]"), start + it * width, width)),
            )
        };
        let versions = [
            one("extended_major", 544, 32),
            one("extended_minor", 576, 32),
            one("extended_sub_minor", 608, 32),
            many("psid", 384, 8, 16),
        ];
        let general =
            GeneralInfo::read_from_prefix(&register("MGIR", versions.concat())).unwrap().0;
        let label =
            SystemInfo::read_from_prefix(&register("MSGI", many("part_number", 256, 32, 5)))
                .unwrap()
                .0;
        let sensor =
            Sensor::read_from_prefix(&register("MTMP", one("temperature", 48, 16))).unwrap().0;
        let fans = [one("tacho_active_msb", 32, 6), one("tacho_active", 38, 10)].concat();
        let fans = Fans::read_from_prefix(&register("MFCR", fans)).unwrap().0.tachometers().count();
        let [part, psid] = [&label.part()[..], &general.psid()]
            .map(|it| String::from_utf8_lossy(text(it)).into_owned());
        assert!(dump.contains(&format!("EXPECTED_PN={part}\n")), "{part}");
        assert!(psid.len() > 10 && psid.as_bytes()[2] == b'_', "{psid}");
        let [major, minor, _] = general.firmware().unwrap().0;
        assert!([27, 31].contains(&major) && (2012..=2016).contains(&minor));
        assert!((50..70).contains(&(sensor.now() / 8)));
        seen.push(fans);
    }
    seen.sort_unstable();
    // One switch is cooled by water. The others have two rotors in each of 6 and 7 drawers.
    assert_eq!(seen, [0, 12, 14]);
}
