//! `check` judges only the host that it runs on, so these give it a host in memory.

use crate::check::{Code, Criteria, Policy, Report, check};
use crate::local::adapter::{Adapter, PortRate};
use crate::local::demo;
use crate::snapshot::{Snapshot, Source, SourceKind};

/// The demo's first two devices, each on a path of 252 Gb/s, and here with ports at `rate`.
fn two_devices(rate: &str) -> Vec<Adapter> {
    let mut adapters = demo::adapters();
    adapters.truncate(2);
    for port in adapters.iter_mut().flat_map(|it| it.ports.iter_mut().flatten()) {
        port.rate = Ok(PortRate::parse(rate, true).unwrap());
    }
    adapters
}

fn as_one_card(mut adapters: Vec<Adapter>) -> Vec<Adapter> {
    adapters[1].system_guid = adapters[0].system_guid;
    adapters[1].ports.as_mut().unwrap()[0].lid = adapters[0].ports.as_ref().unwrap()[0].lid;
    adapters
}

fn judged(adapters: Vec<Adapter>, is_partial: bool) -> Report {
    let mut tree = demo::tree();
    tree.is_partial = is_partial;
    let source = Source { kind: SourceKind::Simulator, name: String::new(), time: None };
    let (policy, host) = (Policy::default(), Ok((adapters, tree)));
    let criteria = Criteria { policy: &policy, earlier: None, plan: None, host: Some(&host) };
    check(&Snapshot::new(source), criteria)
}

fn too_slow(report: &Report) -> Vec<&str> {
    let findings = report.findings.iter().filter(|it| it.code == Code::PcieTooSlow);
    findings.map(|it| &*it.evidence).collect()
}

const NDR: &str = "400 Gb/sec (4X NDR)";

#[test]
fn the_halves_of_a_card_are_judged_together_and_once() {
    assert_eq!(too_slow(&judged(two_devices(NDR), false)).len(), 2);
    assert_eq!(too_slow(&judged(as_one_card(two_devices(NDR)), false)), [""; 0]);
    assert_eq!(
        too_slow(&judged(as_one_card(two_devices("800 Gb/sec (4X XDR)")), false)),
        ["the paths of its 2 slots carry 504 Gb/s, and the port 800"]
    );
}

#[test]
fn what_may_be_half_a_card_is_not_judged_alone() {
    let only = |index| judged(vec![two_devices(NDR).remove(index)], true);
    assert_eq!(too_slow(&only(0)), [""; 0]);
    assert!(only(0).unjudged.iter().any(|it| it.why.contains("half of a card")));
    // This one could do more in a faster slot.
    assert_eq!(too_slow(&only(1)).len(), 1);
}
