//! The numbers of each finding, as a script reads them.

use madcap_tests::{items, madcap};
use serde_json::{Value, json};

use crate::tree;

/// The facts of the first finding with this code.
#[track_caller]
fn facts(report: &Value, code: &str) -> Value {
    items(&report["findings"]).iter().find(|it| it["code"] == code).expect(code)["facts"].clone()
}

#[test]
fn a_mismatch_has_a_number_for_each_end_in_their_order() {
    let report = tree("[[ports]]\nnode = 'host-2'\nmtu = 1024\nvls = 'VL0-1'")
        .sim("check --json")
        .exits(1)
        .json();
    assert_eq!(report["findings"][0]["ends"][1]["description"], "host-2");
    assert_eq!(facts(&report, "mtu_mismatch")["bytes"], json!([4096, 1024]));
    assert_eq!(facts(&report, "vl_mismatch")["data_vls"][1], 2);
}

#[test]
fn each_error_counter_says_its_end_and_what_is_wrong_with_it() {
    let fabric = tree(
        "[[ports]]\nnode = 'host-2'\ncounters = { PortRcvErrors = 50 }\nper_second = { PortRcvErrors = 3 }\n\
         [[ports]]\nnode = 'leaf-1'\nport = 2\ncounters = { LinkDownedCounter = 20 }",
    );
    let report = fabric.sim("check --interval 2 --json").exits(1).json();
    let counter = |end, name, value, limit: Option<u64>, growth: Option<u64>| json!({ "end": end, "counter": name, "value": value, "limit": limit, "growth": growth, "saturated": false, "own_vl15_drops": 0 });
    assert_eq!(
        facts(&report, "errors_rising")["counters"],
        json!([
            counter(0, "PortRcvErrors", 56, None, Some(6)),
            counter(1, "LinkDownedCounter", 20, Some(10), None)
        ])
    );
}

#[test]
fn a_silent_agent_does_not_shorten_the_interval() {
    let fabric = tree(
        "[[ports]]\nnode = 'host-2'\nper_second = { SymbolErrorCounter = 1 }\n\
         [[faults]]\nnode = 'host-5'\nclass = 'performance'\nsilent = true",
    );
    let report = fabric.sim("check --interval 3 --timeout 1s --json").exits(1).json();
    assert_eq!(facts(&report, "errors_rising")["counters"][0]["growth"], 3);
}

#[test]
fn links_that_are_wrong_alike_are_counted() {
    let report = tree("[[ports]]\nnode = 'host-2*'\nrate = '1xEDR'").sim("check --json").json();
    // The link of host-2 is on the other leaf, and has a finding of its own.
    let facts =
        &items(&report["findings"]).iter().find(|it| it["also_at"] != json!([])).unwrap()["facts"];
    assert_eq!([&facts["rate"], &facts["best_rate"]], ["1x EDR", "4x EDR"]);
    assert_eq!(facts["alike"]["links"], 10);
    assert_eq!(facts["alike"]["at"]["description"], "leaf-2");
}

#[test]
fn a_bad_route_counts_the_pairs_that_it_cuts_off() {
    let report = tree("[[routes]]\nnode = 'leaf-1'\nlid = 30\nports = []")
        .sim("check --json")
        .exits(1)
        .json();
    let facts = facts(&report, "route_dead_end");
    assert_eq!([&facts["fault"], &facts["owner"]["description"]], ["no_entry", "host-30"]);
    assert_eq!([&facts["cut_off"]["adapters"], &report["routing"]["broken"]], [18, 18]);
}

#[test]
fn checks_that_were_not_asked_for_share_one_line() {
    let run = madcap("--sim fat-tree:36 check").exits(0).never("Not judged");
    run.shows(
        "Not asked for: rising errors (--interval); stale multicast entries (--all-multicast);",
    );
    let run = madcap("--sim fat-tree:36 check --no-routes").exits(0).never("Not judged");
    run.shows("unicast routes, credit loops, multicast trees (forwarding tables)");
    let report = madcap("--sim fat-tree:36 check --json").json();
    assert!(items(&report["not_judged"]).iter().all(|it| it["needs"].is_string()));
    assert_eq!(items(&report["not_judged"]).len(), 8);
}
