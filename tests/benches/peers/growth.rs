//! How time and memory grow with the fabric, and with the sweeps.

use madcap_tests::{Exporter, Ibsim, Runs, Scratch, binary};
use madcap_topology::fat_tree;

use crate::RUNS;
use crate::commands::command;

/// The simulator is another process, so the processor time and memory are those of `scan` alone.
pub fn scaling() {
    let [small, large] = [3888, 38_880].map(|hosts| {
        let sim = Ibsim::serve(Scratch::default(), &format!("fat-tree:{hosts}"));
        let mut runs = Runs::default();
        (0..RUNS).for_each(|_| runs.add(&sim.scratch, &command(&sim, "madcap scan"), "overview"));
        assert!(sim.scratch.read("overview").contains("Complete"));
        let links = links(hosts) as f64;
        let totals = [runs.median().as_secs_f64(), runs.processor_seconds(), runs.megabytes()];
        let [wall, busy, bytes] = totals.map(|it| it * 1e6 / links);
        println!("  {hosts} hosts, {links} links: {runs}");
        println!("    per link {wall:.1} us, {busy:.1} us of its own, {bytes:.0} B");
        [busy, bytes]
    });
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

/// Each command by itself, against `sim serve` or from a snapshot with routes. The smaller fabric's
/// figures are medians of three runs.
pub fn commands() {
    const LINES: [&str; 15] = [
        "cables",
        "inventory",
        "top --interval 1ms",
        "watch --interval 1ms --count 2",
        "trace host-2 host-1900",
        "port disable leaf-2 20 --dry-run",
        "partitions",
        "groups",
        "links --via sa",
        "scan --routes -o saved.json",
        "--from saved.json check",
        "--from saved.json drain leaf-2",
        "--from saved.json export csv -o plan.csv",
        "--from saved.json check --expect plan.csv",
        "--from saved.json export html",
    ];
    let [small, large] = [(1944, 3), (19_440, 1)].map(|(hosts, rounds)| {
        let sim = Ibsim::serve(Scratch::default(), &format!("fat-tree:{hosts}"));
        let tree = fat_tree(hosts).unwrap();
        let switches = tree.nodes().iter().filter(|it| it.is_switch()).count();
        println!(
            "  {hosts} hosts: {} links, {} entries",
            links(hosts),
            switches * tree.nodes().len()
        );
        LINES.map(|line| {
            let (command, mut runs) = (command(&sim, &format!("madcap {line}")), Runs::default());
            (0..rounds).for_each(|_| runs.add(&sim.scratch, &command, "output"));
            assert!(
                line.contains("-o")
                    || line.starts_with("watch")
                    || !sim.scratch.read("output").is_empty()
            );
            [runs.processor_seconds(), runs.megabytes()]
        })
    });
    for (line, ([time, memory], [more_time, more_memory])) in
        LINES.iter().zip(small.into_iter().zip(large))
    {
        println!(
            "  {line:<44}{time:.2} to {more_time:.2} s busy ({:.1} times), {memory:.0} to {more_memory:.0} MB ({:.1} times)",
            more_time / time,
            more_memory / memory
        );
    }
}

fn links(hosts: usize) -> usize {
    let tree = fat_tree(hosts).unwrap();
    tree.nodes().iter().flat_map(|node| &node.ports).filter(|port| port.peer.is_some()).count() / 2
}
