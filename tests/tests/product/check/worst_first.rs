//! The worst of many comes first, and is never folded away.

use madcap_tests::{Scratch, items};
use serde_json::Value;

use super::{report, three_leaves};

/// Each host has 20 symbol errors, in a 64-bit counter, unless `ports` says otherwise.
fn noisy(ports: &str) -> Scratch {
    three_leaves(&format!(
        "nodes = [{{ node = '*', advertise = ['IsAdditionalPortCountersExtendedSupported'] }}]
         ports = [{{ node = 'host-*', counters = {{ SymbolErrorCounter = 20 }} }}, {ports}]"
    ))
}

fn errors(host: usize, number: u64) -> String {
    format!("{{ node = 'host-{host}', counters = {{ SymbolErrorCounter = {number} }} }},")
}

/// The node at the first end of each finding.
fn places(report: &Value) -> Vec<&str> {
    items(&report["findings"]).iter().map(|it| it["ends"][0]["label"].as_str().unwrap()).collect()
}

#[test]
fn links_with_far_more_errors_are_findings_of_their_own() {
    let fabric = noisy(
        &[(47, 1_400_000), (9, 900_000), (30, 5000), (50, 90), (40, 60)]
            .map(|it| errors(it.0, it.1))
            .concat(),
    );
    let report = report(&fabric, "");
    assert_eq!(places(&report)[..4], ["host-47", "host-9", "host-30", "host-50"]);
    assert_eq!(report["findings"][0]["evidence"], "SymbolErrorCounter 1,400,000 (limit 10)");
    assert_eq!(report["findings"][3]["also_at"][0][0]["label"], "host-40");
    let scan = fabric.sim("scan").stdout;
    assert!(
        scan.split_once("Worth a look\n").unwrap().1.trim_start().starts_with("host-47 "),
        "{scan}"
    );
}

#[test]
fn the_worse_end_of_a_link_comes_first() {
    let fabric = noisy("{ node = 'leaf-3', port = 4, counters = { PortRcvErrors = 70000 } }");
    fabric.sim("check").shows(
        "leaf-3 port 4 to host-40 port 1: PortRcvErrors 70,000 (limit 10); at the other end",
    );
    let fabric = noisy(&format!(
        "{{ node = 'leaf-3', port = 4, counters = {{ PortRcvErrors = 11 }} }}, {}",
        errors(40, 70000)
    ));
    assert_eq!(places(&report(&fabric, ""))[0], "host-40");
}

#[test]
fn rising_errors_go_by_their_growth_in_check_and_in_diff() {
    let after = noisy(&[errors(2, 1_000_005), errors(50, 900)].concat());
    let before = after.path().join("before.json");
    noisy(&errors(2, 1_000_000)).sim(&format!("scan -o {}", before.display())).exits(0);
    assert_eq!(places(&report(&after, "--since before.json"))[..2], ["host-50", "host-2"]);
    let diff = after.sim("diff before.json --json").exits(1).json();
    assert_eq!(diff["differences"][0]["ends"][0]["label"], "host-50");
}

#[test]
fn the_link_that_has_lost_most_comes_first() {
    let fabric = three_leaves(
        "ports = [{ node = 'host-1*', rate = '4xFDR' }, { node = 'host-30', rate = '1xEDR' }, { node = 'host-50', rate = '1xSDR' }]",
    );
    assert_eq!(places(&report(&fabric, ""))[..3], ["leaf-3", "leaf-2", "leaf-1"]);
    let scan = fabric.sim("scan").stdout;
    let listed = Vec::from_iter(scan.lines().skip_while(|&line| line != "Worth a look").skip(1));
    assert!(listed[0].contains("host-50") && listed[1].contains("host-30"), "{scan}");
}

#[test]
fn the_entry_that_cuts_off_most_pairs_comes_first() {
    let fabric = three_leaves(
        "routes = [{ node = 'leaf-1', lid = 20, ports = [] }, { node = 'leaf-3', lid = 50, ports = [] }]",
    );
    assert_eq!(places(&report(&fabric, "")), ["leaf-3", "leaf-1"]);
}

#[test]
fn a_saturated_counter_goes_before_totals_that_are_lower() {
    for (symbol_errors, first) in [(65535, "counter_saturated"), (0, "errors_above_threshold")] {
        let fabric = crate::tree(&format!(
            "ports = [{{ node = 'host-2', counters = {{ PortRcvErrors = 3000 }} }},
                {{ node = 'host-9', counters = {{ SymbolErrorCounter = {symbol_errors}, LinkDownedCounter = 255 }} }}]"
        ));
        assert_eq!(fabric.sim("check --json").json()["findings"][0]["code"], first);
    }
}
