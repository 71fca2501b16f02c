//! Real topologies, read and simulated.

use madcap_tests::{CORPUS_TOPOLOGIES, binary, run};

use crate::layout;

#[test]
#[cfg_attr(not(corpus), ignore = "did not run: MADCAP_CORPUS is not set")]
fn real_topologies_give_their_published_counts() {
    for topology in CORPUS_TOPOLOGIES {
        let [read, simulated] = ["--from", "--sim"].map(|option| {
            let mut madcap = std::process::Command::new(binary());
            run(madcap.arg(option).arg(topology.path()).args(["scan", "--json"])).exits(0).json()
        });
        topology.check(&read);
        topology.check(&simulated);
        assert!(
            layout(&read) == layout(&simulated),
            "the simulator keeps the file's LIDs and rates"
        );
    }
}
