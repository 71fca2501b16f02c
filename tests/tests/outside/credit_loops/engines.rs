//! What OpenSM's routing engines leave out on purpose is no finding.

use std::collections::BTreeSet;
use std::fs;

use madcap_tests::{Ibsim, corpus, items};
use serde_json::Value;

/// Routes `topology` with each engine, from the switches whose description has `roots` in it.
fn assert_no_finding_about_routes(topology: &[u8], roots: &str) {
    // ibsim makes up port GUIDs of its own.
    let scan = Ibsim::start(topology).madcap("scan --json").json();
    let is_root = |node: &&Value| {
        node["kind"] == "switch" && node["description"].as_str().unwrap().contains(roots)
    };
    let roots = BTreeSet::from_iter(
        items(&scan["nodes"]).iter().filter(is_root).map(|it| it["guid"].as_str().unwrap()),
    );
    let hosts = items(&scan["nodes"]).iter().filter(|it| it["kind"] == "adapter");
    let on_leaves = hosts.flat_map(|it| items(&it["ports"])).filter(|port| {
        port["peer"]["read"]["guid"].as_str().is_some_and(|peer| !roots.contains(peer))
    });
    let compute: String =
        on_leaves.map(|port| format!("{}\n", port["guid"].as_str().unwrap())).collect();
    for engine in ["minhop", "updn", "ftree"] {
        let ibsim = Ibsim::start(topology);
        ibsim
            .scratch
            .write("roots", String::from_iter(roots.iter().map(|guid| format!("{guid}\n"))));
        ibsim.scratch.write("compute", &compute);
        ibsim.bring_up(&format!("-R {engine} -a roots -u compute"));
        assert!(
            ibsim.scratch.read("osm.log").contains(&format!("{engine} tables configured")),
            "{engine}"
        );
        let report = ibsim.madcap("check --json").json();
        let about_routes = items(&report["findings"])
            .iter()
            .filter(|it| it["code"].as_str().unwrap().starts_with("route_"));
        assert_eq!(Vec::from_iter(about_routes), [&Value::Null; 0], "{engine}");
        assert!(items(&report["not_judged"]).iter().all(|it| it["area"] != "unicast"), "{engine}");
        assert_eq!(report["routing"]["reachable"], report["routing"]["pairs"], "{engine}");
    }
}

outside_tests! {
    fn no_engine_raises_a_finding_on_a_tree_with_a_router() {
        assert_no_finding_about_routes(include_bytes!("../../../data/cases/devices/router.net"), "spine");
    }

    #[cfg_attr(all(outside, not(corpus)), ignore = "did not run: needs MADCAP_CORPUS")]
    fn no_engine_raises_a_finding_on_a_real_cluster_with_aggregation_nodes() {
        assert_no_finding_about_routes(&fs::read(corpus("topology/ndr-2025.txt")).unwrap(), "SPINE");
    }
}
