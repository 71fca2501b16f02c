//! Captures of a release that asked less. `tests/data/older-captures/README.md` says how they were made.

use std::path::Path;

use madcap_tests::{Run, binary, items, run};
use serde_json::Value;

fn replay(name: &str, command: &str) -> Run {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("data/older-captures");
    let mut madcap = std::process::Command::new(binary());
    run(madcap
        .current_dir(folder)
        .args(["--from", &format!("{name}.pcap")])
        .args(command.split(' ')))
}

/// What was skipped for the capture's age.
fn not_asked(report: &Value) -> Vec<&str> {
    let skips = items(&report["skipped"]).iter().filter(|it| it["reason"] == "older_capture");
    skips.map(|it| it["what"].as_str().unwrap()).collect()
}

#[test]
fn a_scan_replays_whole_and_says_what_that_release_did_not_ask() {
    let scan = replay("scan", "scan --routes --json").exits(0).json();
    assert_eq!((items(&scan["nodes"]).len(), not_asked(&scan)), (3, vec!["narrow_error_counters"]));
    replay("scan", "counters bob").exits(0).shows("SymbolErrorCounter 2,020");
    replay("scan", "scan").exits(0).shows("the release that made this capture did not ask for it");
}

#[test]
fn writes_replay_as_they_went() {
    let cleared = replay("clear", "counters bob --clear --json").exits(0).json();
    assert_eq!(cleared["ports"][0]["cleared"], true);
    assert_eq!(not_asked(&cleared), ["narrow_error_counters", "lid_owner", "read_back"]);
    replay("reset", "perfquery -r 2 1").exits(0).shows("2020").never("ibwarn");
}

#[test]
fn a_reply_that_came_too_late_for_that_release_still_does() {
    replay("slow", "scan").exits(3).shows("silent, though the link is up").never("not recorded");
}

#[test]
fn omni_path_requests_without_padding_still_match() {
    replay("omni-path", "links 0,1").exits(0).shows("bob");
}
