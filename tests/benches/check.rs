//! Traces every adapter pair and looks for credit loops: beside `ibdmchk` on OpenSM's routes, and
//! alone at a size that `ibdmchk` would take too long for. Run it with `cargo bench --bench check`.

use madcap_tests::{Ibsim, Runs, Scratch, binary};
use madcap_topology::fat_tree;
use serde_json::Value;

const RUNS: usize = 3;

/// Checks the snapshot in `scratch`, and makes sure of the answer.
fn check(scratch: &Scratch, runs: &mut Runs, hosts: usize) {
    runs.add(
        scratch,
        scratch.command(binary()).args(["check", "--json", "--from", "saved.json"]),
        "report",
    );
    let report: Value = serde_json::from_str(&scratch.read("report")).expect("JSON");
    assert_eq!(
        [&report["routing"]["reachable"], &report["routing"]["credit_loops"]],
        [hosts * (hosts - 1), 0]
    );
}

fn main() {
    let (hosts, ibsim) = (1944, Ibsim::of(&fat_tree(1944).expect("a size that fits")));
    ibsim.bring_up("-D 0x43 -R ftree");
    ibsim.madcap("scan --routes -o saved.json").exits(0);
    let (mut ours, mut theirs) = (Runs::default(), Runs::default());
    for _ in 0..RUNS {
        check(&ibsim.scratch, &mut ours, hosts);
        theirs.add(&ibsim.scratch, &ibsim.ibdmchk(), "verdict");
        let verdict = ibsim.scratch.read("verdict");
        assert!(
            verdict.contains(&format!("Scanned:{} CA to CA paths", hosts * (hosts - 1)))
                && verdict.contains("no credit loops found")
        );
    }
    println!("1,944 hosts, from files\n  madcap check {ours}\n  ibdmchk      {theirs}");

    let (scratch, mut large) = (Scratch::default(), Runs::default());
    scratch.madcap("--sim fat-tree:11664 scan --routes -o saved.json").exits(0);
    (0..RUNS).for_each(|_| check(&scratch, &mut large, 11_664));
    println!("11,664 hosts, from a snapshot\n  madcap check {large}");
}
