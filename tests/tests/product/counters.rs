//! Counters: values, rates and clearing.

use madcap_tests::{items, madcap};
use serde_json::json;

use crate::{named, tree};

fn host_2(settings: &str) -> String {
    format!("[[ports]]\nnode = 'host-2'\n{settings}\n")
}

#[test]
fn a_unit_of_data_is_four_bytes_at_any_width() {
    for width in ["1x", "2x", "4x"] {
        let fabric =
            tree(&host_2(&format!("rate = '{width}EDR'\ncounters = {{ PortXmitData = 1000 }}")));
        assert_eq!(
            fabric.sim("counters 2 --json").exits(0).json()["ports"][0]["xmit_bytes"],
            4000,
            "{width}"
        );
        fabric.sim("counters 2").shows("PortXmitData 1,000 4,000 bytes");
    }
}

#[test]
fn a_counter_at_its_maximum_is_saturated_and_not_quiet() {
    let fabric = tree(&host_2(
        "counters = { SymbolErrorCounter = 65535 }\nper_second = { SymbolErrorCounter = 10 }",
    ));
    fabric
        .sim("counters --interval 5 --errors")
        .exits(0)
        .shows("host-2 1 0 B/s 0 B/s 0 SymbolErrorCounter saturated");
    let port = &fabric.sim("counters 2 --interval 5 --json").json()["ports"][0];
    assert_eq!(port["changes"]["read"]["SymbolErrorCounter"], "saturated");
    assert_eq!(port["counters"]["read"]["saturated"], json!(["SymbolErrorCounter"]));
}

#[test]
fn a_lower_second_sample_is_a_reset_and_not_a_negative_rate() {
    let fabric =
        tree(&host_2("counters = { PortXmitData = 5000, PortRcvErrors = 9 }\ncleared_at = '1s'"));
    fabric
        .sim("counters --interval 2 --errors")
        .exits(0)
        .shows("host-2 1 reset 0 B/s 0 PortRcvErrors reset");
    assert_eq!(
        fabric.sim("counters 2 --interval 2 --json").json()["ports"][0]["changes"]["read"]["PortXmitData"],
        "reset"
    );
}

#[test]
fn rates_are_per_second() {
    let fabric =
        tree(&host_2("per_second = { PortXmitData = 250_000_000, SymbolErrorCounter = 3 }"));
    fabric
        .sim("counters --interval 10s --errors")
        .exits(0)
        .shows("host-2 1 1.0 GB/s 0 B/s 0 SymbolErrorCounter +30");
}

#[test]
fn wide_counters_are_used_where_advertised() {
    let values =
        host_2("counters = { PortXmitData = 10_000_000_000, SymbolErrorCounter = 70_000 }");
    let read = |profile: &str| {
        let run = tree(&format!("{values}[[nodes]]\nnode = 'host-2'\n{profile}"))
            .sim("counters 2 --json")
            .exits(0);
        let counters = &run.json()["ports"][0]["counters"]["read"];
        json!([
            counters["values"]["PortXmitData"],
            counters["values"]["SymbolErrorCounter"],
            items(&counters["saturated"]).len()
        ])
    };
    assert_eq!(read("withhold = ['IsExtendedWidthSupported']"), json!([u32::MAX, 65535, 2]));
    assert_eq!(read(""), json!([10_000_000_000_u64, 65535, 1]));
    assert_eq!(
        read("advertise = ['IsAdditionalPortCountersExtendedSupported']"),
        json!([10_000_000_000_u64, 70_000, 0])
    );
}

#[test]
fn zero_silent_and_unsupported_are_three_outputs() {
    let fabric = tree(
        "[[faults]]\nnode = 'host-3'\nclass = 'performance'\nsilent = true
         [[nodes]]\nnode = 'host-4'\nperformance_agent = false",
    );
    fabric
        .sim("counters")
        .exits(3)
        .shows("host-2 1 0 B 0 B none")
        .shows("host-3 1 ? ? failed: no answer")
        .shows("host-4 1 - - skipped: the device answers that it does not support it");
    let ports = &fabric.sim("counters --json").json()["ports"];
    assert_eq!(named(ports, "host-2")["counters"]["read"]["values"]["PortXmitData"], 0);
    assert_eq!(
        named(ports, "host-3")["counters"],
        json!({"failed": {"attribute": "ClassPortInfo", "cause": "timeout"}})
    );
    assert_eq!(named(ports, "host-4")["counters"], json!({"skipped": "refused"}));
    fabric.sim("counters host-4").exits(0);
}

#[test]
fn a_counter_that_is_not_advertised_is_absent_and_not_zero() {
    let values = &madcap("--sim demo counters old03 --json").json()["ports"][0]["counters"]["read"]
        ["values"];
    assert_eq!((values.get("PortXmitWait"), values.get("VL15Dropped")), (None, Some(&0.into())));
}

#[test]
fn one_failed_attribute_leaves_the_other_shown() {
    let fault = "[[faults]]\nnode = 'host-2'\nattribute = 'PortCountersExtended'\n";
    let values = host_2("counters = { PortXmitData = 5, PortRcvErrors = 9 }");
    tree(&format!("{values}{fault}silent = true"))
        .sim("counters 2")
        .exits(3)
        .shows("PortRcvErrors 9")
        .shows("PortXmitData ? failed");
    // An agent that advertises more than it has still has the narrow counters.
    tree(&format!("{values}{fault}status = 0x0C"))
        .sim("counters 2")
        .exits(0)
        .shows("PortXmitData 5 20 bytes");
}

#[test]
fn a_redirect_is_followed_once_and_then_remembered() {
    let fabric = tree(
        "[[faults]]\nnode = 'leaf-1'\nredirect_qp = 9\n[[ports]]\nnode = 'leaf-1'\nport = 5\ncounters = { PortRcvErrors = 4 }",
    );
    let run = fabric.sim("counters 0,1 --trace").exits(0).shows("leaf-1 5 0 B 0 B PortRcvErrors 4");
    let to_qp = |number| run.sent().iter().filter(|mad| mad.queue_pair == Some(number)).count();
    assert_eq!((to_qp(1), to_qp(9)), (1, 1 + 2 * 37));
}

#[test]
fn a_redirect_to_itself_fails_at_once() {
    let fabric = tree("[[faults]]\nnode = 'host-2'\nredirect_qp = 1");
    let run = fabric.sim("counters 2 --trace").exits(3).shows("redirect loop");
    assert_eq!(run.sent_for("ClassPortInfo").len(), 1);

    let each_other = "[[faults]]\nnode = 'host-2'\nredirect_qp = 1\nredirect_lid = 3\n[[faults]]\nnode = 'host-3'\nredirect_qp = 1\nredirect_lid = 2";
    let run = tree(each_other).sim("counters 2 --trace").exits(3).shows("redirect loop");
    assert_eq!(run.sent_for("ClassPortInfo").len(), 5);
}

#[test]
fn a_busy_agent_is_asked_again() {
    tree("[[faults]]\nnode = 'host-2'\nattribute = 'PortCounters'\nstatus = 1\ntimes = 3")
        .sim("counters 2")
        .exits(0);
    tree("[[faults]]\nnode = 'host-2'\nattribute = 'PortCounters'\nstatus = 1")
        .sim("counters 2")
        .exits(3)
        .shows("stayed busy");
}

#[test]
fn clearing_needs_a_target_and_touches_only_that() {
    madcap("--sim demo counters --clear").exits(2).says("--all-nodes");
    let run = tree("")
        .sim("counters leaf-2 7 --clear --trace")
        .exits(0)
        .shows("Cleared the counters of 1 port");
    let sets: Vec<_> = run
        .sent()
        .into_iter()
        .filter(|mad| mad.method == "Set")
        .map(|mad| (mad.attribute, mad.lid, mad.port))
        .collect();
    assert_eq!(
        sets,
        ["PortCounters", "PortCountersExtended"].map(|name| (name.to_owned(), Some(38), Some(7)))
    );
    tree("")
        .sim("counters --clear --all-nodes")
        .exits(0)
        .shows("Cleared the counters of 147 ports");
    tree("")
        .sim("counters --clear --all-nodes --dry-run")
        .exits(0)
        .shows("Would clear the counters of 147 ports");
}

#[test]
fn what_could_not_be_read_is_not_cleared() {
    let fabric =
        tree("[[faults]]\nnode = 'host-2'\nattribute = 'PortCounters'\nstatus = 0x1C\ntimes = 1");
    let run = fabric.sim("counters 2 --clear --trace").exits(3);
    let cleared = run.sent().into_iter().filter(|mad| mad.method == "Set");
    assert!(cleared.map(|mad| mad.attribute).eq(["PortCountersExtended"]));
}

#[test]
fn refused_error_counters_are_not_shown_as_none() {
    let fabric =
        tree("[[faults]]\nnode = 'leaf-1'\nattribute = 'PortCounters'\nport = 3\nstatus = 0x0c");
    let refused = "skipped: the device answers that it does not support it";
    fabric.sim("scan -o saved.json").exits(0).shows("counters of 1 port the device answers");
    for source in ["--sim scenario.toml", "--from saved.json"] {
        fabric
            .madcap(&format!("{source} counters --errors"))
            .shows(&format!("leaf-1 3 0 B 0 B {refused}"));
        fabric
            .madcap(&format!("{source} counters leaf-1 3"))
            .shows(&format!("SymbolErrorCounter - {refused}"));
    }
}

#[test]
fn clearing_nothing_is_no_success() {
    tree("")
        .sim("counters host-3 --clear --no-adapters")
        .exits(2)
        .says("nothing was cleared")
        .never("Cleared");
}
