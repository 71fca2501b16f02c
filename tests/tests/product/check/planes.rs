//! XDR adapters, whose planes share one port GUID and one LID.

use madcap_tests::{Scratch, items, madcap};
use serde_json::{Value, json};

use super::case;
use crate::{codes, net};

/// Two switches, each one plane of n1 (LID 10) and n2 (LID 11), and joined by their ports 8.
const PLANES: &str = include_str!("../../../data/cases/devices/planes.txt");
const LIDS: &str =
    "attach = 'n1*'\nports = [{ node = 'n1*', lid = 10 }, { node = 'n2*', lid = 11 }]\n";

/// The saved text of `topology`, with a table for each switch that has these LIDs and ports.
fn saved(topology: &str, tables: [&[(u16, u8)]; 2]) -> Scratch {
    let scratch = Scratch::default();
    scratch.write("saved/fabric", topology);
    for (table, number) in tables.into_iter().zip(1..) {
        let rows: String =
            table.iter().map(|(lid, port)| format!("{lid:#06x} {port:03}\n")).collect();
        let heading =
            format!("Unicast lids [0x0-0xc] of switch Lid {number} guid 0xa{number} (q3):");
        scratch.write(
            &format!("saved/{number}"),
            format!("{heading}\n{rows}{} valid lids dumped\n", table.len()),
        );
    }
    scratch
}

const FIRST: &[(u16, u8)] = &[(1, 0), (2, 8), (10, 1), (11, 2)];
const SECOND: &[(u16, u8)] = &[(1, 8), (2, 0), (10, 1), (11, 2)];

fn pairs(report: &Value) -> Value {
    json!(["pairs", "reachable", "broken", "unknown"].map(|key| &report["routing"][key]))
}

#[test]
fn the_planes_of_a_port_are_one_owner_of_its_lid() {
    let live = madcap(&format!("{} check --json", case("planes"))).exits(0).json();
    let file = saved(PLANES, [FIRST, SECOND]).madcap("check --json --from saved").exits(0).json();
    assert_eq!([pairs(&live), pairs(&file)], [json!([2, 2, 0, 0]), json!([2, 2, 0, 0])]);
}

#[test]
fn each_plane_is_traced_by_itself() {
    for (entry, code) in [(None, "route_dead_end"), (Some((11, 1)), "route_wrong_delivery")] {
        let second = Vec::from_iter(SECOND[..3].iter().copied().chain(entry));
        let report =
            saved(PLANES, [FIRST, &second]).madcap("check --json --from saved").exits(1).json();
        let finding = &report["findings"][0];
        assert_eq!((codes(&report), pairs(&report)), (vec![code], json!([2, 1, 1, 0])));
        assert_eq!([&finding["ends"][0]["label"], &finding["severity"]], ["q3 U2", "error"]);
    }
}

#[test]
fn a_port_that_only_some_planes_lead_to_is_not_judged() {
    let uplink = "[8]\t\"S-00000000000000a2\"";
    let topology = PLANES.replace(uplink, &format!("[3] \"H-00000000000000e0\"[1](e1)\n{uplink}"))
        + "\ncaguid=0xe0\nCa 1 \"H-00000000000000e0\" # \"old\"\n[1](e1) \"S-00000000000000a1\"[3] # lid 12 lmc 0\n";
    let scratch = saved(&topology, [&[FIRST, &[(12, 3)]].concat(), SECOND]);
    let report = scratch.madcap("check --json --from saved").exits(0).json();
    assert_eq!(pairs(&report), json!([6, 4, 0, 2]));
    scratch
        .madcap("check --from saved")
        .shows("unicast routes (2 pairs) only some planes lead there");
}

#[test]
fn ports_with_guids_of_their_own_still_clash() {
    let two_ports = PLANES.replace("[2](c0)", "[2](c1)");
    let scratch = saved(&two_ports, [FIRST, SECOND]);
    assert_eq!(codes(&scratch.madcap("check --json --from saved").json()), ["duplicate_lid"]);
    scratch.madcap("links 10 --from saved").exits(2).says("LID 10 is on ports 1, 2 of one node");

    let two_nodes = saved(&PLANES.replace("lid 11", "lid 10"), [FIRST, SECOND]);
    two_nodes.madcap("check --from saved").exits(1).shows("2 ports have LID 10");
    two_nodes.madcap("links 10 --from saved").exits(2).says("matches 2 nodes");
}

#[test]
fn a_lid_or_port_guid_selects_the_adapter_with_all_its_planes() {
    let scratch = saved(&PLANES.replace("(d0)", "(0200000000000d01)"), [FIRST, SECOND]);
    for target in ["11", "0x0200000000000d01"] {
        let links = scratch.madcap(&format!("links {target} --json --from saved")).exits(0).json();
        let ends =
            items(&links["links"]).iter().map(|it| [&it["b"]["description"], &it["b"]["port"]]);
        assert_eq!(json!(Vec::from_iter(ends)), json!([["n2 mlx5_0", 1], ["n2 mlx5_0", 2]]));
    }
}

#[test]
fn each_plane_has_a_multicast_tree_of_its_own() {
    let with_second = |ports: &str| {
        let rest = format!(
            "{LIDS}multicast = [{{ lid = 0xC001, members = ['n*'] }}]
             routes = [{{ node = 'q3 U1', lid = 0xC001, ports = [1, 2] }}, {{ node = 'q3 U2', lid = 0xC001, ports = {ports} }}]"
        );
        net(PLANES, &rest).sim("check --json").json()
    };
    assert_eq!(codes(&with_second("[1, 2]")), [""; 0]);
    assert_eq!(codes(&with_second("[1]")), ["multicast_split"]);
}

#[test]
fn every_saved_form_is_the_same_fabric_and_a_new_lid_is_one_difference() {
    let scratch = net(PLANES, LIDS);
    scratch.sim("scan -o before.json");
    scratch.write("text", scratch.sim("ibnetdiscover").exits(0).stdout);
    scratch.write("ports", scratch.sim("ibnetdiscover -p").exits(0).stdout);
    for file in ["before.json", "text", "ports"] {
        scratch.madcap(&format!("diff {file} text")).shows("No differences");
        assert_eq!(
            codes(&scratch.madcap(&format!("check --json --from {file} --expect text")).json()),
            [""; 0]
        );
        scratch.madcap(&format!("export slurm --from {file}")).shows("Nodes=n[1-2]");
        assert_eq!(scratch.madcap(&format!("export csv --from {file}")).stdout.lines().count(), 6);
    }
    scratch.write("after", scratch.read("text").replace("lid 11", "lid 12"));
    scratch.madcap("diff text after").exits(1).shows("was 11, is 12").shows("1 difference.");
}
