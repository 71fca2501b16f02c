//! Fabrics that change while they are read.

use madcap_tests::{Scratch, items};

use crate::codes;

fn with_outages(outages: &str) -> Scratch {
    Scratch::with_scenario(&format!(
        "topology = 'fat-tree:72'\nports = [{{ node = 'spine-1', port = 20, outages = [{outages}] }}]"
    ))
}

/// The link did go down, so its counters may say so.
fn is_about_counters(code: &str) -> bool {
    ["errors_above_threshold", "counter_saturated", "link_flapping"].contains(&code)
}

fn duration() -> u64 {
    with_outages("").sim("check --json").exits(0).json()["stats"]["microseconds"].as_u64().unwrap()
}

#[test]
fn a_link_that_changes_at_any_moment_of_the_sweep_raises_no_finding() {
    let (end, mut repeated) = (duration(), 0);
    let sent = |fabric: Scratch, when: &str| {
        let report = fabric.sim("check --json").json();
        assert!(
            codes(&report).iter().all(|&code| is_about_counters(code)),
            "{when}: {:?}",
            codes(&report)
        );
        report["stats"]["mads_sent"].as_u64().unwrap()
    };
    let once = sent(with_outages(""), "never");
    for time in (0..end).step_by(end as usize / 30) {
        for outage in [format!("['0us', '{}us']", time + 1), format!("['{time}us', '1h']")] {
            repeated += u32::from(sent(with_outages(&outage), &outage) > once * 5 / 4);
        }
    }
    assert!(repeated > 5, "only {repeated} runs had to read again");
}

#[test]
fn nothing_is_judged_from_routes_that_keep_changing() {
    let mut said_so = 0;
    for period in [70, 110, 130, 170, 190, 230] {
        let outages = (0..2000)
            .map(|n| format!("['{}us', '{}us']", (2 * n + 1) * period, (2 * n + 2) * period));
        let run = with_outages(&Vec::from_iter(outages).join(",")).sim("check --json");
        let report = run.json();
        assert!(
            codes(&report).iter().all(|&code| is_about_counters(code)),
            "{period}: {:?}",
            codes(&report)
        );
        if items(&report["failed"]).iter().any(|it| it["cause"] == "changed") {
            said_so += 1;
            assert!(report["complete"] == false && run.status != Some(0));
        }
    }
    assert!(said_so > 0);
}

#[test]
fn a_fault_that_stays_is_read_twice_and_reported() {
    let fabric = Scratch::with_scenario(
        "topology = 'fat-tree:72'\nroutes = [{ node = 'leaf-2', lid = 70, ports = [] }]",
    );
    let run = fabric.sim("check --json --trace").exits(1);
    assert!(codes(&run.json()).iter().any(|code| code.contains("route")));
    let of_leaf = |block| {
        let sent = run.sent_for("LinearForwardingTable");
        sent.iter().filter(|it| it.route.as_deref() == Some("0,1") && it.modifier == block).count()
    };
    assert_eq!([of_leaf(0), of_leaf(1)], [1, 2]);
}
