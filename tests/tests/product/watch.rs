//! `watch`, and what `check` says of flaps and restarts.

use madcap_tests::{Scratch, items};
use serde_json::{Value, json};

use crate::{codes, notices, pod, tree};

fn lines(fabric: &Scratch, options: &str) -> Vec<String> {
    let run =
        fabric.sim(&format!("watch --interval 50ms --count 8 {options}")).exits(0).says("watching");
    run.stdout.lines().map(Into::into).collect()
}

fn events(fabric: &Scratch, target: &str) -> Vec<Value> {
    lines(fabric, &format!("--json {target}"))
        .iter()
        .map(|it| serde_json::from_str(it).unwrap())
        .collect()
}

fn kinds(events: &[Value]) -> Vec<&str> {
    events.iter().map(|it| it["event"].as_str().unwrap()).collect()
}

/// On the simulator's clock, two sweeps fall into it.
fn outage(place: &str) -> Scratch {
    tree(&format!("ports = [{{ {place}, outages = [['120ms', '220ms']] }}]"))
}

#[test]
fn a_link_that_goes_down_and_comes_back_is_two_lines() {
    let found = events(&outage("node = 'leaf-1', port = 20"), "");
    assert_eq!(kinds(&found), ["link_down", "link_up"]);
    let ends = Vec::from_iter(
        items(&found[0]["ends"]).iter().map(|it| json!([it["description"], it["port"]])),
    );
    assert_eq!(ends, [json!(["leaf-1", 20]), json!(["spine-1", 2])]);
    assert!(
        found[0]["time"].as_str().unwrap().ends_with('Z') && found[1]["rate"] == "4x EDR",
        "{found:?}"
    );
}

#[test]
fn a_dead_switch_is_one_line() {
    let found = lines(&outage("node = 'spine-1'"), "");
    assert!(
        found.len() == 2 && found[0].ends_with(" gone: spine-1 (18 links, 19 nodes behind it)"),
        "{found:#?}"
    );
    assert!(found[1].contains(" back after "), "{found:#?}");
}

#[test]
fn a_target_hears_only_of_what_matters_to_it() {
    let fabric = outage("node = 'host-30'");
    assert_eq!(kinds(&events(&fabric, "host-[2,30]")), ["link_down", "link_up"]);
    assert_eq!(events(&fabric, "host-[2,31]"), [Value::Null; 0]);
}

#[test]
fn the_loss_of_this_hosts_own_link_blames_nobody_else() {
    let found = events(&outage("node = 'host-1'"), "");
    assert_eq!(
        (kinds(&found), &found[0]["is_local"]),
        (vec!["link_down", "link_up"], &json!(true))
    );
}

#[test]
fn errors_that_keep_rising_are_one_line() {
    let found = events(
        &tree("ports = [{ node = 'host-2', per_second = { SymbolErrorCounter = 900 } }]"),
        "",
    );
    assert_eq!(
        (kinds(&found), &found[0]["counters"][0]["counter"]),
        (vec!["errors_rising"], &json!("SymbolErrorCounter"))
    );
}

#[test]
fn polling_goes_on_where_the_administrator_refuses_a_subscription() {
    let run = tree("")
        .sim("watch --subscribe --interval 1ms --count 3 --trace")
        .exits(0)
        .says("cannot subscribe");
    assert_eq!(run.stderr.matches("cannot subscribe").count(), 1);
    assert!(run.sent().iter().all(|it| it.method == "Get" || it.attribute == "InformInfo"));
    madcap_tests::madcap("--sim opa-demo watch --subscribe").exits(2).says("--subscribe");
}

#[test]
fn one_uplink_that_has_gone_down_more_than_the_others_flaps() {
    let downs = |place: &str| {
        tree(&format!("ports = [{{ {place}, counters = {{ LinkDownedCounter = 7 }} }}]"))
            .sim("check --json")
    };
    let report = downs("node = 'leaf-1', port = 20").exits(1).json();
    assert_eq!(
        (codes(&report), &report["findings"][0]["facts"]["downs"]),
        (vec!["link_flapping"], &json!(7))
    );
    // These are the marks of a switch or a host that has restarted.
    downs("node = 'leaf-1'").exits(0);
    downs("node = 'leaf-1', port = 2").exits(0);
}

#[test]
fn a_host_that_restarted_is_one_notice_and_a_cable_that_failed_is_not() {
    let check = |leaves: &str| {
        pod(&format!("ports = [{{ node = '{leaves}', port = 5, outages = [['2s', '3s']] }}]"))
            .sim("check --no-routes --interval 5 --json")
    };
    let report = check("leaf-su1-*").exits(0).json();
    assert_eq!(
        (notices(&report), &report["notices"][0]["facts"]["host"]),
        (vec!["host_restarted"], &json!("gpu005"))
    );
    assert_eq!(codes(&check("leaf-su1-r1").exits(1).json()), ["errors_rising"]);
}

#[test]
fn a_switch_that_loses_all_its_links_between_two_sweeps_is_one_line() {
    let fabric = tree("ports = [{ node = 'spine-1', outages = [['120ms', '130ms']] }]");
    assert_eq!(kinds(&events(&fabric, "")), ["node_restarted"]);
}
