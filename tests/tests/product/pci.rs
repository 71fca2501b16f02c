//! `pci` on dumps and on copies of sysfs.

use std::os::unix::fs::symlink;

use madcap_core::pci::{AtomicSizes, Express, Express2, LinkSpeed, PortType};
use madcap_tests::{Run, Scratch, config_space, dump, items, madcap};
use serde_json::{Value, json};

/// A function that can do `best` and runs at `now`, each a speed code and a width. All of them
/// ask for, route and complete AtomicOps.
pub fn function(port_type: PortType, bus: u8, best: (u8, u8), now: (u8, u8)) -> Vec<u8> {
    let (mut express, mut second) = (Express::default(), Express2::default());
    express.flags.set_version(2);
    express.flags.set_port_type(port_type);
    express.link_capabilities.set_max_speed(LinkSpeed(best.0));
    express.link_capabilities.set_max_width(best.1);
    express.link_status.set_speed(LinkSpeed(now.0));
    express.link_status.set_width(now.1);
    second.device_capabilities.set_routes_atomics(true);
    second.device_capabilities.set_completes_atomics(AtomicSizes::BITS_64);
    second.device_control.set_requests_atomics(true);
    express.second = Some(second);
    let mut space = config_space(bus);
    express.encode(&mut space[0x40..]).unwrap();
    space
}

/// A root port, the two ports of a switch whose uplink runs at `uplink`, and a healthy card.
pub fn behind_a_switch(uplink: (u8, u8)) -> [(&'static str, Vec<u8>); 4] {
    [
        ("0000:00:01.0", function(PortType::ROOT_PORT, 1, (4, 16), uplink)),
        ("0000:01:00.0", function(PortType::UPSTREAM_PORT, 2, (4, 16), uplink)),
        ("0000:02:00.0", function(PortType::DOWNSTREAM_PORT, 3, (4, 16), (4, 16))),
        ("0000:03:00.0", function(PortType::ENDPOINT, 0, (4, 16), (4, 16))),
    ]
}

/// Lays out a chain of functions as sysfs does, and returns the last one's folder.
pub fn sysfs(scratch: &Scratch, chain: &[(&str, Vec<u8>)]) -> String {
    let mut folder = String::from("devices/pci0000:00");
    std::fs::create_dir_all(scratch.path().join("sys/bus/pci/devices")).unwrap();
    for (address, space) in chain {
        folder += &format!("/{address}");
        scratch.write(&format!("sys/{folder}/config"), space);
        let _ = symlink(
            format!("../../../{folder}"),
            scratch.path().join("sys/bus/pci/devices").join(address),
        );
    }
    folder
}

pub fn from_text(text: impl AsRef<[u8]>, args: &str) -> Run {
    let scratch = Scratch::default();
    scratch.write("dump", text);
    scratch.madcap(&format!("pci --from dump {args}"))
}

pub fn text_of(functions: &[(&str, Vec<u8>)]) -> String {
    functions.iter().map(|(address, space)| dump(address, space)).collect()
}

fn first(run: Run) -> Value {
    run.json()["functions"][0].take()
}

pub fn in_slot(slot: (u8, u8), card: (u8, u8), now: (u8, u8)) -> String {
    text_of(&[
        ("00:01.0", function(PortType::ROOT_PORT, 1, slot, now)),
        ("01:00.0", function(PortType::ENDPOINT, 0, card, now)),
    ])
}

#[test]
fn each_link_gets_its_verdict_and_its_bandwidth() {
    let cases = [
        ((6, 32), (6, 32), (6, 32), json!(["full", 2048.0, false]), "full"),
        ((4, 16), (1, 1), (1, 1), json!(["full", 2.0, false]), "full"),
        ((4, 16), (5, 16), (4, 16), json!(["limited", 252.061, false]), "limited by the slot"),
        ((3, 16), (5, 8), (3, 8), json!(["limited", 63.015, false]), "limited by the slot"),
        (
            (4, 16),
            (4, 16),
            (4, 8),
            json!(["degraded", 126.03, false]),
            "degraded: both ends can do 16 GT/s x16",
        ),
        (
            (4, 16),
            (4, 16),
            (2, 16),
            json!(["degraded", 64.0, true]),
            "may have slowed to save power",
        ),
        ((9, 16), (9, 16), (9, 16), json!(["unknown", null, false]), "unknown(9) x16"),
    ];
    for (slot, card, now, expected, text) in cases {
        let link = &first(from_text(in_slot(slot, card, now), "01:00.0 --json").exits(0))["link"];
        assert_eq!(json!([link["verdict"], link["usable_gbps"], link["may_be_idle"]]), expected);
        from_text(in_slot(slot, card, now), "01:00.0").shows(text);
    }
    from_text(in_slot((4, 16), (1, 1), (1, 1)), "00:01.0").shows("limited by the device");
    from_text(dump("01:00.0", &function(PortType::ENDPOINT, 0, (4, 16), (3, 16))), "")
        .shows("unknown: the other end is not visible");
}

#[test]
fn a_switch_that_trained_low_is_named_and_the_card_is_not_blamed() {
    let card = first(from_text(text_of(&behind_a_switch((4, 4))), "03:00.0 --json"));
    let hops: Vec<_> =
        items(&card["path"]).iter().map(|hop| json!([hop["from"], hop["verdict"]])).collect();
    assert_eq!(hops, [json!(["0000:03:00.0", "full"]), json!(["0000:01:00.0", "degraded"])]);
}

#[test]
fn atomics_are_followed_to_the_root() {
    let path = |functions: &[(&str, Vec<u8>)]| {
        first(from_text(text_of(functions), "03:00.0 --json"))["atomic_path"]["read"].take()
    };
    let healthy = behind_a_switch((4, 16));
    assert_eq!(path(&healthy), json!({"verdict": "open", "sizes": [64]}));
    assert_eq!(path(&healthy[1..]), json!({"verdict": "unknown"}));
    for (index, offset, byte, reason) in [
        (2, 0x64, 0, "not_routed"),
        (1, 0x64, 0, "not_routed"),
        (1, 0x68, 0x80, "egress_blocked"),
        (0, 0x65, 0, "not_completed"),
    ] {
        let mut functions = healthy.clone();
        functions[index].1[offset] = byte;
        assert_eq!(
            path(&functions),
            json!({"verdict": "blocked", "at": functions[index].0, "reason": reason})
        );
        from_text(text_of(&functions), "03:00.0")
            .shows(&format!("requests are enabled; blocked at {}", functions[index].0));
    }
}

#[test]
fn a_virtual_function_is_judged_by_its_parent() {
    let mut functions = behind_a_switch((4, 16)).to_vec();
    let mut own = function(PortType::ENDPOINT, 0, (4, 16), (0, 0));
    own[..4].fill(0xFF);
    own[0x68] = 0;
    let scratch = Scratch::default();
    sysfs(&scratch, &functions);
    let folder = sysfs(&scratch, &[&functions[..3], &[("0000:03:00.4", own.clone())]].concat());
    symlink("../0000:03:00.0", scratch.path().join(format!("sys/{folder}/physfn"))).unwrap();
    // A dump has no such link, but the parent's SR-IOV capability: enabled, 2 functions from +2, 2 apart.
    for (offset, byte) in [(0x100, 0x10), (0x108, 1), (0x110, 2), (0x114, 2), (0x116, 2)] {
        functions[3].1[offset] = byte;
    }
    functions.push(("03:00.4", own));
    for run in [
        from_text(text_of(&functions), "03:00.4 --json"),
        scratch.madcap("pci 03:00.4 --from sys --json"),
    ] {
        let it = first(run.exits(0));
        let found = json!([
            it["physical_function"],
            it["link"]["verdict"],
            it["express"]["read"]["atomics"]["requests_enabled"]
        ]);
        assert_eq!(found, json!(["0000:03:00.0", "full", true]));
    }
}

#[test]
fn with_64_readable_bytes_the_link_files_are_used() {
    let scratch = Scratch::default();
    let chain = behind_a_switch((4, 4)).map(|(address, space)| (address, space[..64].to_vec()));
    for depth in 1..=4 {
        let folder = sysfs(&scratch, &chain[..depth]);
        let files = [
            ("current_link_speed", "16.0 GT/s PCIe"),
            ("max_link_speed", "16 GT/s"),
            ("max_link_width", "16"),
            ("current_link_width", if depth < 3 { "4" } else { "16" }),
        ];
        files.iter().for_each(|(name, text)| {
            drop(scratch.write(&format!("sys/{folder}/{name}"), format!("{text}\n")))
        });
    }
    scratch
        .madcap("pci 03:00.0 --from sys")
        .exits(0)
        .shows("0000:01:00.0 to 0000:00:01.0: 16 GT/s x4, 63 Gb/s, degraded")
        .shows("only root");
    from_text(text_of(&chain), "03:00.0")
        .exits(0)
        .shows("save `lspci -xxxx` as root")
        .never("PCI,");
}

#[test]
fn one_broken_function_does_not_hide_the_others() {
    let mut functions = behind_a_switch((4, 16));
    functions[0].1.fill(0xFF);
    functions[1].1[0x41] = 0x40;
    functions[2].1[0x100..0x104].copy_from_slice(&[0x0B, 0, 0x01, 0x10]);
    let run = from_text(text_of(&functions), "").exits(3);
    run.shows("0000:00:01.0 unreachable")
        .shows("loops back to offset 0x40")
        .shows("loops back to offset 0x100")
        .shows("0000:03:00.0 15b3:1001 endpoint PCIe 16 GT/s x16");
}

#[test]
fn a_damaged_dump_is_reported_with_its_line_or_offset() {
    let whole = in_slot((4, 16), (4, 16), (4, 16));
    from_text(&whole[..whole.len() - 30], "")
        .exits(2)
        .says("dump:515: 0000:01:00.0: the dump is cut short at offset 0xff")
        .shows("0000:00:01.0");
    from_text(whole.replacen("\n50: 00", "\n50: zz", 1), "")
        .exits(2)
        .says("dump:7: ")
        .shows("0000:01:00.0 15b3:1001 endpoint");
    from_text(whole.replacen("\n50:", "\n60:", 1), "")
        .exits(2)
        .says("a line is missing or repeated");
    from_text("00:01.0 PCI bridge: Some maker\n", "").exits(2).says("lspci -xxxx");
    from_text(&config_space(0)[..100], "").exits(2).says("cut short at offset 0x64");
    from_text(&whole, "05:00.0").exits(2).says("no PCI function 0000:05:00.0");
}

#[test]
fn a_dump_as_people_save_it_reads_like_a_clean_one() {
    let clean = in_slot((4, 16), (5, 16), (4, 16));
    let quoted: String = clean.lines().map(|line| format!("> {line}\n")).collect();
    let utf16: Vec<u8> =
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved = format!("\u{feff}$ sudo lspci -xxxx\n{clean}$ ").replace('\n', "\r\n");
    for variant in
        [quoted.into_bytes(), utf16, saved.into_bytes(), clean.replace('\n', "\r").into_bytes()]
    {
        assert_eq!(
            from_text(variant, "--json").exits(0).stdout,
            from_text(&clean, "--json").stdout
        );
    }
    from_text(clean.replace("Made-up", "\x1b[31mred\u{202e}"), "01:00.0")
        .shows("red\\u{202e}")
        .never("\x1b");
}

#[test]
fn a_raw_file_has_no_address_unless_its_folder_names_one() {
    let space = function(PortType::ENDPOINT, 0, (3, 8), (3, 8));
    let it = first(from_text(&space, "--json").exits(0));
    assert_eq!(
        json!([it["address"], it["link"]["speed_gts"], it["link"]["width"]]),
        json!([null, 8.0, 8])
    );
    let scratch = Scratch::default();
    scratch.write("0000:81:00.1/config", &space[..256]);
    assert_eq!(
        first(scratch.madcap("pci --json --from 0000:81:00.1/config").exits(0))["address"],
        "0000:81:00.1"
    );
}

#[test]
fn the_demo_has_each_verdict_and_says_that_it_is_simulated() {
    let run =
        madcap("--sim demo pci").exits(0).shows("simulated").shows("PCI-X 100 MHz 133 MHz, 64-bit");
    run.shows("full")
        .shows("limited by the slot")
        .shows("degraded")
        .shows("save power")
        .shows("unknown");
}

/// `space` with some bits set in its PCI Express capability.
fn with_bits(mut space: Vec<u8>, offset: usize, bits: u8) -> Vec<u8> {
    space[0x40 + offset] |= bits;
    space
}

#[test]
fn an_empty_slot_has_no_link_whatever_width_it_shows() {
    let reports_active = with_bits(function(PortType::ROOT_PORT, 1, (4, 16), (1, 16)), 0x0E, 0x10);
    from_text(dump("00:01.0", &reports_active), "00:01.0")
        .exits(0)
        .shows("it shows no link")
        .never("2.5 GT/s");
}

#[test]
fn a_target_speed_explains_a_slow_link_but_not_lost_lanes() {
    let held = |width| {
        let port = with_bits(function(PortType::ROOT_PORT, 1, (4, 16), (3, width)), 0x30, 3);
        let card = function(PortType::ENDPOINT, 0, (4, 16), (3, width));
        from_text(text_of(&[("00:01.0", port), ("01:00.0", card)]), "01:00.0").shows("degraded")
    };
    held(16).shows("target speed");
    held(4).never("target speed");
}

#[test]
fn a_dump_with_paths_and_a_copy_of_the_device_tree_give_every_function() {
    let chain = behind_a_switch((4, 16));
    let with_paths = text_of(&chain).replace("0000:01:00.0", "0000:00:01.0/01:00.0");
    assert_eq!(items(&from_text(with_paths, "--json").exits(0).json()["functions"]).len(), 4);
    let scratch = Scratch::default();
    sysfs(&scratch, &chain);
    for folder in ["sys/devices", "sys/devices/pci0000:00"] {
        let listed = scratch.madcap(&format!("pci --json --from {folder}")).exits(0).json();
        assert_eq!(items(&listed["functions"]).len(), 4);
    }
    from_text(dump("03:00.0", &chain[3].1[..128]), "").exits(2).says("cut short at offset 0x80");
}
