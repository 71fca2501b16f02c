//! How time and memory grow with the fabric, and with the sweeps.

use madcap_tests::{Exporter, Ibsim, Runs, Scratch, binary};
use madcap_topology::fat_tree;

use crate::RUNS;
use crate::commands::command;

/// The simulator is another process, so the processor time and memory are those of `scan` alone.
pub fn scaling() {
    let [small, large] = [3888, 38_880].map(|hosts| {
let (sim, mut runs) = (Ibsim::serve(Scratch::default(), &format!("fat-tree:{hosts}")), Runs::default());
(0..RUNS).for_each(|_| runs.add(&sim.scratch, &command(&sim, "madcap scan"), "overview"));
assert!(sim.scratch.read("overview").contains("Complete"));
let links = fat_tree(hosts).unwrap().nodes().iter().flat_map(|node| &node.ports).filter(|port| port.peer.is_some()).count() as f64 / 2.0;
let [wall, busy, bytes] = [runs.median().as_secs_f64(), runs.processor_seconds(), runs.megabytes()].map(|it| it * 1e6 / links);
println!("  {hosts} hosts, {links} links: {runs}; per link {wall:.1} us, {busy:.1} us of its own, {bytes:.0} B");
[busy, bytes] });
    println!(
        "  per link, its own time grows by {:+.0}% and its memory by {:+.0}%",
        100.0 * (large[0] / small[0] - 1.0),
        100.0 * (large[1] / small[1] - 1.0)
    );
}

pub fn exporter() {
    let scratch = Scratch::default();
    let exporter = Exporter::start(
        &scratch,
        &mut scratch.command(binary()),
        "--sim fat-tree:216 --interval 1ms",
    );
    for sweeps in [10.0, 100.0, 500.0, 1000.0] {
        exporter.scrape_when("madcap_sweeps_total", sweeps);
        println!(
            "  after {sweeps} sweeps: {} kB resident, {} kB at most",
            exporter.process.kilobytes("VmRSS"),
            exporter.process.kilobytes("VmHWM")
        );
    }
}
