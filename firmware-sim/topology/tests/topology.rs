//! Topology files and fat trees.

use std::path::Path;

use madcap_core::wire::PortNumber;
use madcap_topology::{Topology, fat_tree};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn parse(text: impl AsRef<[u8]>) -> Result<Topology, String> {
    Topology::parse(Path::new("f"), text.as_ref()).map_err(|error| error.to_string())
}

fn written(topology: &Topology) -> Vec<u8> {
    let mut text = Vec::new();
    topology.write(&mut text).unwrap();
    text
}

#[test]
fn a_fat_tree_gains_a_tier_at_each_limit() {
    for (hosts, switches, links, top) in [
        (1, 2, 19, "spine"),
        (648, 54, 1296, "spine"),
        (649, 37 + 54 + 36, 649 + 37 * 18 + 54 * 18, "core"),
        (11_664, 1620, 34_992, "core"),
    ] {
        let tree = fat_tree(hosts).unwrap();
        assert_eq!(
            (tree.nodes().len() - hosts, tree.links().count()),
            (switches, links),
            "{hosts}"
        );
        assert!(tree.nodes().last().unwrap().description.starts_with(top.as_bytes()));
    }
    assert!(fat_tree(11_665).unwrap().nodes().last().unwrap().description.starts_with(b"super"));
}

#[test]
fn the_largest_fat_tree_still_has_a_lid_for_each_node() {
    assert!(fat_tree(40_824).unwrap().nodes().len() <= 0xBFFF);
    assert!(fat_tree(40_825).is_err() && fat_tree(0).is_err());
}

#[test]
fn an_ibsim_net_file_needs_no_guids_and_names_a_cable_once() {
    let net =
        parse("Switch 8 \"sw\"\n[1] \"a\"[2] w=2 s=4\n[2] \"b\"\n\nHca 2 \"a\"\n\nHca 1 \"b\"\n")
            .unwrap();
    let guids: Vec<u64> = net.nodes().iter().map(|node| node.guid.0).collect();
    assert_eq!(guids, [0x20_0000, 0x10_0000, 0x10_0003]);
    let port = net.nodes()[1].port(PortNumber(2)).unwrap();
    assert_eq!((port.peer.unwrap().node, port.rate.unwrap().to_string()), (0, "4x QDR".into()));
    assert!(net.has_invented_guids() && net.links().count() == 2);
}

#[test]
fn a_contradiction_is_refused_with_its_line() {
    for (text, message) in [
        ("Switch 2 \"s\"\n[3] \"s\"[1]\n", "f:2: port 3 of \"s\" does not exist"),
        ("Switch 2 \"s\"\n[1] \"t\"[1]\n", "f:2: \"t\" has no record"),
        ("Hca 1 \"a\"\nHca 1 \"a\"\n", "f:2: \"a\" already has a record, on line 1"),
        ("Switch 4 \"s\"\n[1] \"s\"[2]\n[3] \"s\"[2]\n", "f:3: port 2 of \"s\" is cabled to both"),
        ("Switch 255 \"s\"\n", "f:1: a node line must look like"),
        ("include \"other\"\n", "f:1: ibsim's `include` directive is not supported"),
    ] {
        let error = parse(text).unwrap_err();
        assert!(error.starts_with(message), "{error}");
    }
}

#[test]
fn a_file_cut_at_any_byte_is_refused_or_has_lost_nothing() {
    let tree = fat_tree(2).unwrap();
    let text = written(&tree);
    // Until it names the spine, the file is a whole one of a smaller fabric.
    let spine = text.windows(7).position(|word| word == b"spine-1").unwrap();
    for length in spine..text.len() {
        assert!(parse(&text[..length]).ok().is_none_or(|cut| cut == tree), "cut at {length}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_description_is_written_and_read_back(random in prop::collection::vec(1..=255_u8, 0..=64)) {
        for description in [&random[..], b"\"a\" # \\ <b>\x1b\xff", &[b'x'; 64]] {
            let text = format!("# description bytes: {}\nCa 1 \"H-0000000000000007\"\n", hex::encode(description));
            let node = parse(text).unwrap();
            prop_assert_eq!(&node.nodes()[0].description, description);
            let text = written(&node);
            prop_assert!(text.iter().all(|byte| byte.is_ascii_graphic() || b" \t\n".contains(byte)));
            prop_assert_eq!(parse(text), Ok(node));
        }
    }

    #[test]
    fn whatever_a_damaged_file_gives_has_each_cable_at_both_ends(
        damage in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..4),
    ) {
        let mut text = written(&fat_tree(2).unwrap());
        for (place, byte) in damage {
            *place.get_mut(&mut text) = byte;
        }
        if let Ok(topology) = parse(text) {
            for [near, far] in topology.links() {
                prop_assert_eq!(topology.nodes()[far.node].port(far.port).unwrap().peer, Some(near));
            }
        }
    }
}

#[test]
fn lines_that_a_mail_client_wrapped_are_joined() {
    let clean =
        String::from_utf8(written(&fat_tree(2).unwrap())).unwrap().replace("host-", "a host ");
    for width in 44..90 {
        let mut wrapped = String::new();
        for line in clean.lines() {
            wrapped += "\n>";
            for word in line.split_whitespace() {
                if wrapped.lines().last().unwrap().len() + word.len() >= width {
                    wrapped += "\n>";
                }
                wrapped += &format!(" {word}");
            }
        }
        assert_eq!(parse(wrapped + "\n"), parse(&clean), "width {width}");
    }
}
