//! Fabrics in which something does not answer.

use madcap_tests::{Scratch, items};
use serde_json::json;

use crate::{named, net, tree};

fn fabric(hosts: usize, rest: &str) -> Scratch {
    Scratch::with_scenario(&format!("topology = 'fat-tree:{hosts}'\n{rest}"))
}

#[test]
fn a_silent_host_is_named_by_its_port_and_the_rest_is_reported() {
    let fabric = tree("[[faults]]\nnode = 'host-5'\nsilent = true");
    fabric
        .sim("scan -o saved.json")
        .exits(3)
        .shows("35 adapters")
        .shows("silent, though the link is up (NodeInfo): leaf-1 port 5");
    let scan = fabric.madcap("--from saved.json scan --json").exits(3).json();
    assert_eq!((&scan["complete"], &scan["stats"]["timeouts"]), (&false.into(), &4.into()));
    assert_eq!(
        scan["failed"][0]["at"],
        json!([{"guid": named(&scan["nodes"], "leaf-1")["guid"], "port": 5}])
    );
    fabric.sim("links").exits(3).shows("leaf-1 5 ? 4x EDR Active failed: silent");
    fabric.sim("links leaf-2").exits(0);
    fabric.sim("links host-5").exits(3).says("some did not answer");
    fabric.sim("counters 5").exits(3).says("LID 5 failed: no answer");
}

#[test]
fn a_dead_spine_costs_bounded_time_and_hides_no_other_node() {
    let fabric = fabric(648, "[[faults]]\nnode = 'spine-7'\nsilent = true");
    fabric
        .sim("scan -o saved.json")
        .exits(3)
        .shows("53 switches, 648 adapters")
        .shows("neighbour of 36 ports");
    let scan = fabric.madcap("--from saved.json scan --json").exits(3).json();
    // The simulator's clock, so this does not depend on the machine.
    assert!(scan["stats"]["microseconds"].as_u64().unwrap() < 5_000_000, "{}", scan["stats"]);
    // The tables still send some LIDs through the dead spine, so those counters fail.
    let counters_read =
        |node: &&serde_json::Value| node["ports"][0]["counters"]["read"].is_object();
    assert!((600..701).contains(&items(&scan["nodes"]).iter().filter(counters_read).count()));
}

#[test]
fn with_loss_on_one_spine_every_node_and_link_is_found() {
    let clean = fabric(324, "").sim("links --json").json();
    // With loss on every spine, no route can avoid it.
    for (seed, spines) in
        [(1, "spine-1"), (2, "spine-1"), (3, "spine-9"), (4, "spine-*"), (5, "spine-*")]
    {
        let lossy =
            fabric(324, &format!("seed = {seed}\n[[faults]]\nnode = '{spines}'\nloss = 0.05"));
        let found = lossy.sim("links --json").exits(0).json();
        assert!(found["stats"]["timeouts"].as_u64().unwrap() > 0);
        assert!(found["links"] == clean["links"], "seed {seed}");
    }
}

#[test]
fn a_node_behind_a_bad_path_is_read_by_another() {
    // The first route to the far leaf passes the lossy switch, and a longer one avoids it.
    let text = r#"Hca 1 "admin"
        [1] "near"[1]
        Switch 4 "near"
        [2] "lossy"[1]
        [3] "way-1"[1]
        Switch 2 "lossy"
        [2] "far"[1]
        Switch 2 "way-1"
        [2] "way-2"[1]
        Switch 2 "way-2"
        [2] "far"[2]
        Switch 200 "far"
        [3] "host"[1]
        Hca 1 "host""#;
    let run = net(text, "seed = 1\n[[faults]]\nnode = 'lossy'\nloss = 0.3")
        .sim("links --trace")
        .exits(0)
        .shows("far 3 host 1");
    assert!(run.sent_for("PortInfo").iter().any(|mad| mad.route.as_deref() == Some("0,1,3,2,2")));
}

#[test]
fn a_switch_that_stops_answering_is_given_up() {
    let fabric = tree(
        "[[faults]]\nnode = 'leaf-2'\nattribute = 'PortCounters'\nsilent = true\n[[faults]]\nnode = 'leaf-2'\nattribute = 'PortCountersExtended'\nsilent = true",
    );
    let run = fabric.sim("counters 38 --json").exits(3).json();
    assert!(run["stats"]["timeouts"].as_u64().unwrap() < 4 * 16, "{}", run["stats"]);
    assert!(items(&run["ports"]).iter().all(|port| port["counters"]["failed"].is_object()));
}

#[test]
fn a_port_whose_info_fails_shows_no_values() {
    let fabric =
        tree("[[faults]]\nnode = 'leaf-1'\nattribute = 'PortInfo'\nport = 5\nstatus = 0x1C");
    let scan = fabric.sim("scan --json").exits(3).json();
    let port = &named(&scan["nodes"], "leaf-1")["ports"][5];
    let failed = json!({"failed": {"attribute": "PortInfo", "cause": "status", "status": 0x1C}});
    assert_eq!(
        [&port["info"], &port["rate"], &port["peer"], &port["state"]],
        [&failed, &failed, &failed, &json!(null)]
    );
    assert_eq!(items(&scan["failed"]).len(), 1, "one request failed, so there is one entry");
}

#[test]
fn a_reply_to_any_attempt_counts_and_a_later_one_needs_a_longer_timeout() {
    let slow = |delay| {
        tree(&format!("[[faults]]\nnode = 'host-2'\nclass = 'performance'\ndelay = '{delay}'"))
    };
    slow("790ms").sim("counters 2").exits(0);
    slow("810ms").sim("counters 2").exits(3);
    slow("810ms").sim("counters 2 --timeout 400").exits(0);
}

#[test]
fn two_nodes_with_one_guid_are_not_merged() {
    let fabric = tree("[[nodes]]\nnode = 'host-3'\nguid = 0x0200000100000020");
    fabric
        .sim("scan")
        .exits(3)
        .shows("a second node claims GUID 0x0200000100000020")
        .shows("leaf-1 port 3");
}

#[test]
fn a_chain_longer_than_a_route_says_where_it_ends() {
    let chain = (0..70)
        .map(|at| format!("Switch 2 \"s{at}\"\n[1] \"s{}\"[2]\n", at + 1))
        .collect::<String>()
        + "Switch 2 \"s70\"\n";
    net(chain, "")
        .sim("scan")
        .exits(3)
        .shows("64 switches")
        .shows("more than 63 hops away (NodeInfo): s63 port 1");
}

#[test]
fn nodes_behind_a_link_in_init_are_skipped_and_not_timed_out() {
    let scan =
        tree("[[ports]]\nnode = 'leaf-2'\nstate = 'Init'").sim("scan --json").exits(0).json();
    assert_eq!(
        named(&scan["nodes"], "leaf-2")["ports"][1]["counters"],
        json!({"skipped": "no_active_path"})
    );
    assert_eq!(scan["stats"]["timeouts"], 0);
}

#[test]
fn agents_behind_a_dead_spine_are_given_that_cause_and_cost_few_timeouts() {
    let dead = fabric(108, "faults = [{ node = 'spine-1', silent = true }]");
    let scan = dead.sim("scan --json --record run.pcap").exits(3).json();
    let agents = &scan["performance_agents"];
    assert!(agents["unresponsive"] == 0 && agents["cut_off"].as_u64() > Some(80), "{agents}");
    assert!(scan["stats"]["timeouts"].as_u64() < Some(250), "{}", scan["stats"]);
    assert_eq!(dead.madcap("--from run.pcap scan --json").json(), scan);
    dead.sim("scan")
        .shows("behind a silent switch")
        .shows("its route crosses a switch that does not answer");
}

#[test]
fn a_switch_that_only_ignores_smps_hides_no_other_agent() {
    let deaf = fabric(108, "faults = [{ node = 'spine-2', class = 'subnet', silent = true }]");
    let agents = deaf.sim("scan --json").exits(3).json()["performance_agents"].take();
    assert_eq!(agents["cut_off"], json!(null), "{agents}");
    assert!(agents["answered"].as_u64() > Some(100), "{agents}");
}

#[test]
fn an_alert_for_a_silent_switch_says_where_it_is() {
    let dead = fabric(72, "faults = [{ node = 'leaf-3', silent = true }]");
    dead.sim("check --quiet --fail-on never").exits(3).shows("spine-1 ports 19-27");
    dead.sim("check --nagios --fail-on never")
        .exits(3)
        .shows("UNKNOWN")
        .shows("spine-1 ports 19-27");
}
