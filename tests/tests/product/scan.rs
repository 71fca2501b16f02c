//! `scan` on healthy fabrics, and what all commands have in common.

use std::collections::HashSet;
use std::io::Read;
use std::process::{Command, Stdio};

use madcap_tests::{binary, items, madcap, run};

use crate::{named, tree};

pub const READS: [&str; 10] = [
    "scan --routes",
    "links",
    "counters",
    "counters --interval 1",
    "routes",
    "routes --multicast --all",
    "caps",
    "query PortInfo",
    "query PortCountersExtended",
    "counters --clear --all-nodes --dry-run",
];

#[test]
fn the_demo_is_complete_and_fits_one_screen() {
    let scan = madcap("--sim demo scan").exits(0);
    assert!(scan.stdout.lines().count() <= 24, "{}", scan.stdout);
    scan.shows("6 switches, 16 adapters, 1 router, 1 aggregation node")
        .shows("runs at 1x EDR, not 4x EDR")
        .shows("stays in Init")
        .shows("SymbolErrorCounter 1,840")
        .shows("counters of 1 port a base port 0 has none")
        .never("Failed");
}

#[test]
fn the_demo_shows_each_gate_both_ways() {
    let caps = madcap("--sim demo caps --json").exits(0).json();
    let gates = || items(&caps["nodes"]).iter().flat_map(|node| items(&node["gates"]));
    let with = |decision: &str| -> HashSet<_> {
        gates()
            .filter(|gate| gate["decision"] == decision)
            .map(|gate| gate["gate"].to_string())
            .collect()
    };
    // A switch that routes nothing would cut the demo in two.
    let mut both_ways = with("run");
    assert!(both_ways.remove("\"unicast_table\""));
    assert_eq!(both_ways, with("skip"));
    assert_eq!(both_ways.len(), 21);
}

#[test]
fn json_has_the_fixed_keys_and_each_link_once() {
    let traced = madcap("scan --json --trace --sim fat-tree:72").exits(0);
    let scan = traced.json();
    assert_eq!((&scan["schema"], &scan["complete"]), (&1.into(), &true.into()));
    assert_eq!(scan["stats"]["mads_sent"], traced.sent().len());
    assert_eq!(items(&scan["nodes"]).len(), 72 + 4 + 2);
    let host = named(&scan["nodes"], "host-1");
    assert_eq!((&host["guid"], &host["kind"]), (&"0x0200000100000010".into(), &"adapter".into()));
    let ends = items(&scan["links"])
        .iter()
        .flat_map(|link| [link["a"].to_string(), link["b"].to_string()]);
    assert_eq!((items(&scan["links"]).len(), ends.collect::<HashSet<_>>().len()), (144, 288));
}

#[test]
fn every_command_has_json_with_a_schema() {
    for command in READS {
        assert_eq!(
            madcap(&format!("--sim demo {command} --json")).exits(0).json()["schema"],
            1,
            "{command}"
        );
    }
}

#[test]
fn no_read_sends_a_set() {
    for command in READS {
        let sent = madcap(&format!("--sim demo --trace {command}")).exits(0).sent();
        assert!(sent.iter().all(|mad| mad.method == "Get"), "{command}");
    }
}

#[test]
fn discovery_probes_each_cable_once() {
    let scan = madcap("--sim fat-tree:700 --trace links --json").exits(0);
    assert_eq!(scan.sent_for("NodeInfo").len(), items(&scan.json()["links"]).len() + 1);
}

#[test]
fn before_any_subnet_manager_all_is_found_and_nothing_goes_by_lid() {
    let cold = tree("cold = true");
    let scan = cold.sim("scan --routes --trace").exits(0);
    assert!(scan.sent().iter().all(|mad| mad.route.is_some()));
    scan.shows("3 switches, 36 adapters")
        .shows("counters of 147 ports no subnet manager has given the port a LID")
        .shows("unicast table of 3 switches the table is empty")
        .never("stays in Init");
}

#[test]
fn aggregation_nodes_are_their_own_kind() {
    let scan = madcap("--sim demo scan --json").json();
    assert_eq!(
        named(&scan["nodes"], "Mellanox Technologies Aggregation Node")["kind"],
        "aggregation"
    );
    assert_eq!(named(&scan["nodes"], "gateway")["kind"], "router");
}

#[test]
fn two_runs_give_the_same_bytes() {
    let lossy = tree("[[faults]]\nnode = 'spine-1'\nloss = 0.05");
    assert_eq!(lossy.sim("scan --routes --json").stdout, lossy.sim("scan --routes --json").stdout);
}

#[test]
fn colour_is_for_terminals_unless_forced_or_forbidden() {
    let has_colour = |variables: &[(&str, &str)]| {
        let mut command = Command::new(binary());
        command
            .args(["--sim", "demo", "scan"])
            .env_remove("NO_COLOR")
            .envs(variables.iter().copied());
        run(&mut command).exits(0).stdout.contains('\x1b')
    };
    assert!(!has_colour(&[]));
    assert!(has_colour(&[("CLICOLOR_FORCE", "1")]));
    assert!(!has_colour(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    for format in [None, Some("--json")] {
        let mut command = Command::new(binary());
        command.args(["--sim", "fat-tree:648", "routes"]).args(format);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(
            (output.status.code(), &*String::from_utf8_lossy(&output.stderr)),
            (Some(0), "")
        );
    }
}

#[test]
fn bad_usage_is_status_2_with_its_cause() {
    madcap("--sim demo scan --from x").exits(2).says("choose one source");
    madcap("-C mlx5_0 scan --sim demo").exits(2).says("choose one source");
    madcap("--sim fat-tree:lots scan").exits(2).says("number of hosts");
    madcap("--sim fat-tree:50000 scan").exits(2).says("1 to 40824 hosts");
    madcap("--sim nowhere.net scan").exits(2).says("nowhere.net: No such file");
    madcap("--sim demo scan --timeout 0").exits(2).says("from 1ms");
    madcap("--sim demo routes --lids 9-3").exits(2).says("above the last");
    madcap("--sim demo routes --lids 0xc000").exits(2).says("add --multicast");
}
