//! `adapter` on copies of sysfs, and `selftest` on the demo.

use std::fs;
use std::os::unix::fs::symlink;

use madcap_tests::{Scratch, corpus, items, madcap, run};
use serde_json::{Value, json};

use crate::pci::{behind_a_switch, sysfs};

mod cards;

fn add(scratch: &Scratch, name: &str, files: &[(&str, &str)]) {
    let usual =
        [("state", "4: ACTIVE"), ("rate", "200 Gb/sec (4X HDR)"), ("link_layer", "InfiniBand")];
    for (file, text) in usual.iter().chain(files) {
        scratch.write(&format!("sys/class/infiniband/{name}/ports/1/{file}"), format!("{text}\n"));
    }
}

#[test]
fn counters_that_cannot_be_read_say_why_and_are_never_zero() {
    let scratch = Scratch::default();
    add(&scratch, "good", &[("counters/port_xmit_data", "1000"), ("counters/symbol_error", "0")]);
    add(&scratch, "no_pma", &[("counters/port_xmit_data", "N/A (no PMA)")]);
    add(&scratch, "none", &[]);
    add(&scratch, "refuses", &[("counters/other", "1")]);
    // Like a counter whose driver refuses, this opens, and then gives EINVAL.
    symlink(
        "/proc/self/clear_refs",
        scratch.path().join("sys/class/infiniband/refuses/ports/1/counters/port_xmit_data"),
    )
    .unwrap();
    let listed = scratch.madcap("adapter --from sys --json").exits(3).json();
    let ports: Vec<_> = items(&listed["adapters"]).iter().map(|it| &it["ports"][0]).collect();
    assert_eq!(
        ports[0]["counters"]["read"]["values"],
        json!({"PortXmitData": 1000, "SymbolErrorCounter": 0})
    );
    assert_eq!(
        [&ports[1]["counters"]["skipped"], &ports[2]["counters"]["skipped"]],
        ["no_pma", "no_file"]
    );
    assert!(ports[3]["counters"]["failed"]["text"].is_string());
    assert_eq!(
        json!(ports.iter().map(|port| &port["xmit_bytes"]).collect::<Vec<_>>()),
        json!([4000, null, null, null])
    );
    scratch
        .madcap("adapter --from sys")
        .shows("no performance agent")
        .shows("counters of refuses port 1");
}

#[test]
fn naming_one_device_opens_no_file_of_another() {
    let scratch = Scratch::default();
    add(&scratch, "good", &[]);
    // Opening a pipe that has no writer waits for ever, as a hung driver does.
    let hung = scratch
        .write("sys/class/infiniband/hung/ports/1/counters/other", "")
        .with_file_name("symbol_error");
    run(scratch.command("mkfifo").args([&hung, &hung.with_file_name("../state")])).exits(0);
    let mut limited = scratch.command("timeout");
    run(limited
        .arg("60")
        .arg(madcap_tests::binary())
        .args("adapter --from sys -C good".split(' ')))
    .exits(0)
    .never("hung");
    scratch.madcap("adapter --from sys -C other").exits(2).says("good, hung");
}

#[test]
fn the_narrowest_hop_decides_whether_the_ports_can_be_carried() {
    for (uplink, verdict, text) in [
        ((4, 16), "yes", "can carry the ports' 200 Gb/s"),
        ((4, 4), "no", "limited to 63 Gb/s at 0000:01:00.0"),
    ] {
        let scratch = Scratch::default();
        add(&scratch, "mlx5_0", &[]);
        let folder = sysfs(&scratch, &behind_a_switch(uplink));
        symlink(
            format!("../../../{folder}"),
            scratch.path().join("sys/class/infiniband/mlx5_0/device"),
        )
        .unwrap();
        for part in [".", "sys", "sys/class/infiniband", "sys/class/infiniband/mlx5_0"] {
            assert_eq!(
                scratch.madcap(&format!("adapter --json --from {part}")).exits(0).json()["adapters"]
                    [0]["carries_ports"]["verdict"],
                verdict
            );
        }
        scratch.madcap("adapter --from sys").shows(text);
    }
}

#[test]
fn a_port_that_is_down_has_no_rate_and_a_dangling_link_hides_no_other() {
    let scratch = Scratch::default();
    add(&scratch, "down", &[("state", "1: DOWN")]);
    fs::create_dir_all(scratch.path().join("empty")).unwrap();
    symlink("../../devices/gone", scratch.path().join("sys/class/infiniband/lost")).unwrap();
    scratch
        .madcap("adapter --from sys")
        .exits(3)
        .shows("InfiniBand, Down")
        .shows("broken symbolic link")
        .never("HDR");
    scratch.madcap("adapter --from empty").exits(2).says("no adapter is here");
}

#[test]
#[cfg_attr(not(corpus), ignore = "did not run: needs MADCAP_CORPUS")]
fn each_tree_of_the_corpus_gives_its_published_answer() {
    let ports = |tree: &str| -> Vec<Value> {
        let listed =
            madcap(&format!("adapter --json --from {}", corpus("sysfs").join(tree).display()))
                .exits(0)
                .json();
        items(&listed["adapters"]).iter().map(|it| it["ports"][0].clone()).collect()
    };
    let layers =
        |tree| ports(tree).iter().map(|port| port["link_layer"].clone()).collect::<Vec<_>>();
    assert_eq!(layers("h100"), [vec!["InfiniBand"; 8], vec!["Ethernet"]].concat());
    assert_eq!(layers("procfs"), ["Omni-Path", "InfiniBand", "InfiniBand"]);
    assert_eq!(ports("procfs")[0]["rate"]["read"], "100 Gb/s");
    assert_eq!(
        ports("node_exporter")
            .iter()
            .map(|port| port["counters"]["skipped"].clone())
            .collect::<Vec<_>>(),
        [json!("no_pma"), Value::Null]
    );
    assert_eq!(
        ports("qib")[0]["counters"]["read"]["saturated"],
        json!(["PortXmitData", "PortRcvData", "PortXmitPkts", "PortRcvPkts"])
    );
}

#[test]
fn the_selftest_tells_passed_from_skipped_from_failed() {
    let cases = [
        ("mlx5_0", ["passed"; 5], 0, 0),
        ("mthca0", ["passed", "passed", "passed", "passed", "skipped"], 0, 1),
        ("siw0", ["passed", "passed", "skipped", "skipped", "skipped"], 0, 1),
        ("mlx5_6", ["passed", "passed", "passed", "passed", "failed"], 1, 1),
    ];
    for (name, results, status, required) in cases {
        let run = madcap(&format!("--sim demo selftest -C {name} --json --trace")).exits(status);
        assert_eq!(
            items(&run.json()["tests"])
                .iter()
                .map(|test| test["result"].clone())
                .collect::<Vec<_>>(),
            results
        );
        assert_eq!(
            run.stderr.lines().count(),
            results.iter().filter(|&&result| result != "skipped").count()
        );
        madcap(&format!("--sim demo selftest -C {name} --require"))
            .exits(required)
            .shows("simulated");
    }
    madcap("--sim demo selftest --all")
        .exits(1)
        .shows("the memory holds 0x0123456809abcdf0, not 0x0123456909abcdf0");
}
