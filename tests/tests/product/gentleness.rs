//! Speed must not come from flooding the fabric.

use std::collections::BTreeMap;

use madcap_tests::{Scratch, items};

fn slow_switches(hosts: usize, rest: &str) -> Scratch {
    let rules = ["leaf", "spine"]
        .map(|tier| format!("[[nodes]]\nnode = '{tier}-*'\nsmp_service_time = '100us'\n{rest}\n"));
    Scratch::with_scenario(&format!("topology = 'fat-tree:{hosts}'\n{}", rules.concat()))
}

#[test]
fn a_scan_completes_when_each_switch_holds_one_smp() {
    for hosts in [2, 36, 108, 648] {
        let scan =
            slow_switches(hosts, "smp_queue = 1").sim("scan --routes --json").exits(0).json();
        assert!(
            items(&scan["links"]).len() >= 2 * hosts
                && scan["stats"]["timeouts"].as_u64() > Some(0)
        );
    }
}

#[test]
fn what_is_in_flight_is_bounded_in_total_and_for_each_destination() {
    let run = slow_switches(108, "").sim("scan --routes --trace").exits(0);
    // By id: whether it is an SMP, and where it went.
    let mut in_flight: BTreeMap<&str, (bool, &str)> = BTreeMap::new();
    let mut most: BTreeMap<bool, [usize; 2]> = BTreeMap::new();
    for line in run.stderr.lines() {
        let value = |key: &str| line.split(' ').find_map(|word| word.strip_prefix(key));
        if line.starts_with('<') {
            in_flight.remove(value("id=").unwrap()).unwrap();
            continue;
        }
        let request = (value("qp=") != Some("1"), value("route=").or(value("lid=")).unwrap());
        in_flight.insert(value("id=").unwrap(), request);
        let of_class = in_flight.values().filter(|other| other.0 == request.0);
        let [total, to_one] = most.entry(request.0).or_default();
        *total = of_class.clone().count().max(*total);
        *to_one = of_class.filter(|other| other.1 == request.1).count().max(*to_one);
    }
    assert_eq!([most[&true], most[&false]], [[16, 2], [most[&false][0].min(64), 4]]);
}
