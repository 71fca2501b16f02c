//! Hosts, host lists and front-panel labels, as targets and in what is shown.

use madcap_tests::{items, madcap};
use serde_json::json;

use crate::{codes, pod};

#[test]
fn a_host_or_a_list_is_a_target_of_every_read() {
    let fabric = pod("");
    fabric.sim("scan --routes --cc -o saved.json").exits(0).shows("64 with 8 adapters");
    for source in ["--sim scenario.toml", "--from saved.json"] {
        for (command, key, count) in [
            ("links gpu017", "links", 8),
            ("links gpu[001-003],spine-1", "links", 24 + 64),
            ("counters gpu[063-064]", "ports", 16),
            ("caps GPU00*", "nodes", 72),
            ("cc gpu001", "agents", 8),
            ("routes leaf-su2-*", "switches", 8),
            ("query PortInfo spine-[1-2] 3/2", "answers", 2),
        ] {
            let found = fabric.madcap(&format!("{source} {command} --json")).exits(0).json();
            assert_eq!(items(&found[key]).len(), count, "{command}");
        }
        fabric.madcap(&format!("{source} links gpu[064-066]")).exits(0).says("gpu[065-066]");
        fabric.madcap(&format!("{source} links gpu[1-")).exits(2).says("without its ]");
        assert_eq!(fabric.madcap(&format!("{source} export csv gpu002")).stdout.lines().count(), 9);
    }
    assert_eq!(items(&fabric.sim("scan --json").json()["hosts"][63]["adapters"]).len(), 8);
}

#[test]
fn a_write_to_several_nodes_needs_all_nodes_and_every_name() {
    let sets = |args: &str, status| {
        let run = madcap(&format!("--sim pod:4 --trace {args}")).exits(status);
        run.sent().iter().filter(|it| it.method == "Set" && it.attribute == "PortCounters").count()
    };
    assert_eq!(sets("counters gpu002 --clear", 2), 0);
    assert_eq!(sets("counters gpu[004-005] --clear --all-nodes", 2), 0);
    assert_eq!(sets("counters gpu[002-003] --clear --all-nodes", 0), 16);
    madcap("--sim pod:4 cc set spine-* --threshold 3").exits(2).says("matches 4 nodes");
    assert_eq!(
        items(
            &madcap("--sim pod:4 cc set spine-* --threshold 3 --all-nodes --json").exits(0).json()
                ["writes"]
        )
        .len(),
        4
    );
    madcap("--sim pod:4 cc set spine-1 22/2 --threshold 3").exits(2).says("--cc-block");
}

#[test]
fn a_label_is_shown_and_works_as_input() {
    let fabric = pod("ports = [{ node = 'leaf-su2-r1', port = '22/2', rate = '2xSDR' }]");
    for port in ["44", "22/2", "1/22/2"] {
        fabric
            .sim(&format!("links leaf-su2-r1 {port}"))
            .shows("leaf-su2-r1 44 (22/2) spine-3 36 (18/2) 2x SDR")
            .never("MF0");
    }
    let end = &fabric.sim("check --json").json()["findings"][0]["ends"][0];
    assert_eq!(
        json!([end["description"], end["port"], end["port_label"]]),
        json!(["MF0;leaf-su2-r1:MQM9700/U1", 44, "22/2"])
    );
    fabric
        .sim("export prometheus")
        .shows("node=\"MF0;leaf-su2-r1:MQM9700/U1\"")
        .never("node=\"leaf-su2-r1\"");
    fabric.sim("links spine-1 33/1").exits(2).says("its labels start at 1/1");
    madcap("--sim fat-tree:4 links leaf-1 1/1").exits(2).says("give the port's number");
}

#[test]
fn check_of_some_hosts_judges_them_and_what_lies_between() {
    let fabric = pod(
        "ports = [{ node = 'gpu[040-041] mlx5_2', rate = '1xNDR' }, { node = 'spine-*', counters = { SymbolErrorCounter = 99 } }]\n\
         faults = [{ node = 'gpu050', silent = true }]",
    );
    let judged =
        |target: &str, status| fabric.sim(&format!("check {target} --json")).exits(status).json();
    assert_eq!(judged("0,1,2", 0)["routing"]["pairs"], 0);
    let job = judged("gpu[001-002]", 1);
    assert!(
        codes(&job).iter().all(|it| *it == "errors_above_threshold") && job["complete"] == true
    );
    assert_eq!(job["routing"]["reachable"], 16 * 15);
    assert_eq!(codes(&judged("gpu040", 1)).iter().filter(|it| **it == "link_degraded").count(), 1);
    assert_eq!(judged("gpu[049-050] --no-routes", 3)["complete"], false);
    assert_eq!(
        codes(&pod("").sim("check gpu[064-065] --json").exits(1).json()),
        ["target_missing"]
    );
}

#[test]
fn a_scenario_refuses_a_list_with_a_name_that_no_node_has() {
    pod("faults = [{ node = 'gpu[064-065]', silent = true }]")
        .sim("scan")
        .exits(2)
        .says("\"gpu065\"");
    madcap("--sim pod:5633 scan").exits(2).says("1 to 5632");
}
