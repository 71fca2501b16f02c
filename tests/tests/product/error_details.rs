//! `counters --details`.

use madcap_tests::madcap;

use crate::tree;

const ERRORS: &str =
    "[[ports]]\nnode = 'host-2'\ncounters = { PortRcvErrors = 70000, PortXmitDiscards = 4 }\n";

#[test]
fn details_are_listed_under_the_totals() {
    tree(ERRORS)
        .sim("counters --details")
        .exits(0)
        .shows("host-2 1 PortLocalPhysicalErrors 65,535 saturated")
        .shows("host-2 1 PortSwHOQLifetimeLimitDiscards 4")
        .never("PortLoopingErrors");
    tree(ERRORS).sim("counters host-2 --details").shows("host-2 1 PortLoopingErrors 0");
    tree("").sim("counters --details").exits(0).shows("Every error detail that was read is at 0.");
}

#[test]
fn only_ports_with_errors_are_asked_under_errors_and_none_without_details() {
    let asked = |flags| tree(ERRORS).sim(&format!("counters --errors --trace {flags}")).exits(0);
    assert_eq!(asked("--details").sent_for("PortRcvErrorDetails").len(), 1);
    assert!(asked("--details").sent().iter().all(|mad| mad.method == "Get"));
    asked("").never("Details");
}

#[test]
fn details_that_are_refused_or_lost_are_never_shown_as_0() {
    let with = |effect: &str| {
        tree(&format!(
            "{ERRORS}[[faults]]\nnode = 'host-2'\nattribute = 'PortRcvErrorDetails'\n{effect}"
        ))
    };
    let refused = with("status = 0x0C");
    refused
        .sim("counters host-2 --details")
        .exits(0)
        .shows("receive error details of 1 port the device answers that it does not support it")
        .shows("PortSwHOQLifetimeLimitDiscards 4")
        .never("PortLocalPhysicalErrors");
    let json = refused.sim("counters host-2 --details --json").json();
    assert_eq!(json["ports"][0]["details"]["PortRcvErrorDetails"]["skipped"], "refused");
    with("silent = true")
        .sim("counters host-2 --details")
        .exits(3)
        .shows("no answer (PortRcvErrorDetails): host-2 port 1");
    // These are the details of port 9.
    with("reply = '0009 0000 0007'")
        .sim("counters host-2 --details")
        .exits(3)
        .never("PortLocalPhysicalErrors");
}

#[test]
fn details_need_an_infiniband_fabric() {
    madcap("--sim opa-demo counters --details").exits(2).says("does not apply to Omni-Path");
    let scratch = tree("");
    scratch.sim("scan -o saved.json").exits(0);
    scratch
        .madcap("--from saved.json counters --details")
        .exits(2)
        .says("--details needs a fabric");
}
