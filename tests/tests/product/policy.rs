//! The policy file of `check`.

use madcap_tests::{Run, Scratch};

use crate::{codes, tree};

fn with_policy(fabric: &Scratch, policy: &str, options: &str) -> Run {
    fabric.write("policy.toml", policy);
    fabric.sim(&format!("check --policy policy.toml {options}"))
}

#[test]
fn thresholds_replace_the_defaults() {
    let fabric = tree(
        "ports = [{ node = 'host-2', counters = { PortRcvErrors = 5 }, per_second = { PortXmitDiscards = 10 } }]",
    );
    with_policy(&fabric, "", "--interval 1").exits(0);
    with_policy(&fabric, "[thresholds]\nportrcverrors = 4", "")
        .exits(1)
        .shows("PortRcvErrors 5 (limit 4)");
    with_policy(&fabric, "[growth]\nPortXmitDiscards = 9", "--interval 1")
        .exits(1)
        .shows("(up by 10)");
}

#[test]
fn a_required_capability_is_missing_unknown_or_there() {
    let fabric =
        tree("nodes = [{ node = 'host-1*', withhold = ['PortCountersXmitWaitSupported'] }]");
    let rule = |scope| format!("[[require]]\ncapability = 'xmit_wait'\n{scope}");
    let report = with_policy(&fabric, &rule(""), "--json").exits(1).json();
    assert_eq!(codes(&report), ["capability_missing"]);
    assert_eq!(
        report["findings"][0]["evidence"],
        "xmit_wait is missing on 11 nodes: ClassPortInfo:PortCountersXmitWaitSupported = 0"
    );
    with_policy(&fabric, &rule("kind = 'switch'"), "").exits(0);
    with_policy(&fabric, &rule("node = 'host-2*'"), "").exits(0);
    with_policy(&fabric, &rule(""), "--no-adapters")
        .exits(0)
        .shows("required capabilities (36 nodes)");
    with_policy(&fabric, &rule("node = 'hots-*'"), "").shows("matches no node");
}

#[test]
fn an_accepted_finding_is_listed_and_does_not_count() {
    let fabric = tree("ports = [{ node = 'host-2', rate = '1xEDR' }]");
    let accept =
        |place| format!("[[accept]]\ncode = 'link_degraded'\nreason = 'cable ordered'\n{place}");
    for place in ["", "node = 'host-2'", "node = 'leaf-1'\nport = 2", "node = '0x0200000100000020'"]
    {
        with_policy(&fabric, &accept(place), "")
            .exits(0)
            .shows("link_degraded leaf-1 port 2 to host-2 port 1: cable ordered");
    }
    with_policy(&fabric, &accept("node = 'leaf-1'\nport = 3"), "").exits(1);
    // One accepted link must not hide the others of its finding.
    with_policy(
        &tree("ports = [{ node = 'leaf-1', rate = '1xEDR' }]"),
        &accept("node = 'host-2'"),
        "",
    )
    .exits(1);
}

#[test]
fn a_mistake_is_an_error_with_its_line() {
    for (policy, message) in [
        ("\nthreshold = 3", "policy.toml:2: unknown field `threshold`"),
        (
            "[thresholds]\n\nSymbolErrors = 3",
            "policy.toml:3: \"SymbolErrors\" is not an error counter",
        ),
        ("[[accept]]\ncode = 'slow'", "policy.toml:2: \"slow\" is not the code of a finding"),
        ("[[accept]]\ncode = 'credit_loop'\nhost = 'a'", "policy.toml:3: unknown field `host`"),
        ("[[require]]\ncapability = 'xdr'", "policy.toml:2: \"xdr\" is not a capability"),
        ("version = 2\nnew = 1", "policy.toml:1: this is a version 2 policy"),
    ] {
        with_policy(&tree(""), policy, "").exits(2).says(message);
    }
}

#[test]
fn the_first_released_policy_opens() {
    let scratch = Scratch::default();
    scratch.write("policy.toml", include_str!("../../data/policy-version-1.toml"));
    scratch
        .madcap("--sim demo check --interval 1 --policy policy.toml")
        .exits(1)
        .shows("SymbolErrorCounter 1,852 (limit 100)")
        .shows("extended_counters is missing on 1 node")
        .shows("a new cable is on order");
}
