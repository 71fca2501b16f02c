//! Folders of `ibnetdiscover` and `ibroute` output.

use std::fs;

use madcap_tests::{Scratch, corpus, items};
use serde_json::json;

use crate::{codes, tree};

fn gathered(topology_flags: &str, table_flags: &str) -> Scratch {
    let fabric = tree("multicast = [{ lid = 0xC001, members = ['host-1', 'host-16', 'host-19'] }]");
    fabric.write(
        "saved/fabric.txt",
        fabric.sim(&format!("ibnetdiscover {topology_flags}")).exits(0).stdout,
    );
    fabric.write(
        "saved/tables/unicast.txt",
        fabric.sim(&format!("dump_fts {table_flags}")).exits(0).stdout,
    );
    fabric.write(
        "saved/tables/multicast.txt",
        fabric.sim(&format!("dump_fts -M {table_flags}")).exits(0).stdout,
    );
    fabric.write("saved/README", "Gathered on Monday.\n");
    fabric
}

#[test]
fn a_folder_has_the_routes_of_its_fabric() {
    for (topology_flags, table_flags) in [("", ""), ("-p", "-n"), ("", "-a")] {
        let fabric = gathered(topology_flags, table_flags);
        for (option, key) in [("", "unicast"), ("--multicast", "multicast")] {
            let [live, saved] = ["--sim scenario.toml", "--from saved"].map(|source| {
                let routes =
                    fabric.madcap(&format!("routes --json {option} {source}")).exits(0).json();
                Vec::from_iter(
                    items(&routes["switches"])
                        .iter()
                        .map(|it| (it["guid"].clone(), it[key].clone())),
                )
            });
            assert_eq!(live, saved);
        }
        fabric
            .madcap("check --from saved/fabric.txt --from saved/tables")
            .exits(0)
            .shows("1,260 of 1,260 adapter pairs");
        fabric.sim("diff saved").exits(0);
    }
}

#[test]
fn a_table_that_is_cut_short_leaves_its_rest_unknown() {
    let fabric = gathered("-p", "");
    let text = fabric.read("saved/tables/unicast.txt");
    fabric.write(
        "saved/tables/unicast.txt",
        &text[..text.rfind("0x0020").unwrap() + "0x0020 0".len()],
    );
    let report = fabric.madcap("check --from saved --json").exits(3).json();
    assert_eq!(codes(&report), [""; 0]);
    assert_eq!(report["routing"]["unknown"], 18 * 5);
    let ports = fabric.read("saved/fabric.txt");
    fabric.write("saved/fabric.txt", &ports[..ports.rfind("CA").unwrap()]);
    fabric.madcap("check --from saved").exits(2).says("cut short");
}

#[test]
fn subnets_are_never_merged() {
    let fabric = gathered("-p", "");
    fabric.write("saved/plain.txt", fabric.sim("ibnetdiscover").stdout);
    fabric.madcap("check --from saved").exits(0);
    fabric.write("saved/plain.txt", fabric.madcap("--sim demo ibnetdiscover").stdout);
    fabric
        .madcap("check --from saved")
        .exits(2)
        .says("different fabrics")
        .says("plain.txt")
        .says("fabric.txt");
    fabric
        .madcap("check --from saved/plain.txt --from saved/tables")
        .exits(2)
        .says("is not in the topology");
    fabric.madcap("check --from saved/tables").exits(2).says("no output of `ibnetdiscover`");
}

#[test]
#[cfg_attr(not(corpus), ignore = "did not run: needs MADCAP_CORPUS")]
fn a_real_cluster_s_routes_are_whole_until_one_entry_changes() {
    let (original, scratch) = (corpus("routes/avakas"), Scratch::default());
    let report =
        scratch.madcap(&format!("check --json --from {}", original.display())).exits(0).json();
    assert_eq!(
        ["pairs", "reachable", "credit_loops"].map(|key| &report["routing"][key]),
        [78_680, 78_680, 0]
    );

    for table in fs::read_dir(original.join("ibroutes-fe80_0000_0000_0000")).unwrap().flatten() {
        scratch.write(
            &format!("tables/{}", table.file_name().display()),
            fs::read(table.path()).unwrap(),
        );
    }
    let (file, topology) = (
        "tables/ibroute-fe80_0000_0000_0000-1.txt",
        original.join("ib-subnet-fe80_0000_0000_0000.txt"),
    );
    let table = scratch.read(file);
    for port in ["003", "019", "255"] {
        scratch.write(file, table.replace("0x0132 015", &format!("0x0132 {port}")));
        let report = scratch
            .madcap(&format!("check --json --from {} --from tables", topology.display()))
            .exits(1)
            .json();
        let [finding] = items(&report["findings"]) else { panic!("{report}") };
        assert_eq!(
            [&finding["ends"][0]["guid"], &finding["lids"]],
            [&json!("0x00066a02e8001310"), &json!([0x132])]
        );
    }
}
