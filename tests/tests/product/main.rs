//! The command as a user runs it, on the simulator and on files. These need only Rust.

mod adapter;
mod administrator;
mod agents;
mod automation;
mod cables;
mod cabling;
mod captures;
mod causes;
mod changing;
mod check;
mod conform;
mod congestion;
mod corpus;
mod counters;
mod decode;
mod devices;
mod diff;
mod eeprom;
mod error_details;
mod exporter;
mod exports;
mod facts;
mod faults;
mod files;
mod flows;
mod front_ends;
mod gates;
mod gentleness;
mod hosts;
mod inventory;
mod keys;
mod limits;
mod links;
mod manual;
mod modules;
mod names;
mod notices;
mod older_captures;
mod omni_path;
mod own_device;
mod own_port;
mod paths;
mod pci;
mod plans;
mod policy;
mod query;
mod routes;
mod saved_routes;
mod scan;
mod screen;
mod screens;
mod site_files;
mod slurm;
mod snapshots;
mod targets;
mod top;
mod uplink;
mod watch;
mod writes;

use madcap_tests::{Scratch, items};
use serde_json::Value;

/// Made-up `ibnetdiscover` output: two switches, two hosts and an aggregation node.
const SAVED: &str = include_str!("../../data/saved.txt");

/// A file or folder of `tests/data/cases`.
fn case(name: &str) -> String {
    format!("{}/data/cases/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// A pod of 64 hosts, with `rest` of a scenario.
fn pod(rest: &str) -> Scratch {
    Scratch::with_scenario(&format!("topology = 'pod:64'\n{rest}"))
}

/// The code of each notice of a `check --json`.
fn notices(report: &Value) -> Vec<&str> {
    items(&report["notices"]).iter().map(|notice| notice["code"].as_str().unwrap()).collect()
}

/// 36 hosts on two leaves and a spine, with `rest` of a scenario. Hosts have LIDs 1 to 36.
fn tree(rest: &str) -> Scratch {
    Scratch::with_scenario(&format!("topology = 'fat-tree:36'\n{rest}"))
}

/// A scenario over the net file `net`.
fn net(net: impl AsRef<[u8]>, rest: &str) -> Scratch {
    let scratch = Scratch::with_scenario(&format!("topology = 'fabric.net'\n{rest}"));
    scratch.write("fabric.net", net);
    scratch
}

#[track_caller]
fn named<'a>(list: &'a Value, description: &str) -> &'a Value {
    let found = items(list).iter().find(|item| item["description"] == description);
    found.unwrap_or_else(|| panic!("nothing is called {description}"))
}

/// What a scan says about the fabric itself, in a form that any source can match.
fn layout(scan: &Value) -> Vec<String> {
    let node = |it: &Value| {
        format!("{} {} {} {}", it["guid"], it["kind"], it["port_count"], it["description"])
    };
    let link = |it: &Value| format!("{} {} {}", it["a"], it["b"], it["rate"]);
    items(&scan["nodes"]).iter().map(node).chain(items(&scan["links"]).iter().map(link)).collect()
}

/// The code of each finding of a `check --json`.
fn codes(report: &Value) -> Vec<&str> {
    items(&report["findings"]).iter().map(|finding| finding["code"].as_str().unwrap()).collect()
}
