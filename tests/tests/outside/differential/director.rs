//! Caches, chassis and the smaller tools, on a small fabric with every kind of node.

use madcap_tests::{Background, Ibsim};

use super::Bed;

pub const TOPOLOGY: &str = include_str!("director.net");

/// The fabric under OpenSM, with stock `ibnetdiscover`'s cache of it in `old.cache`.
pub fn bed() -> (Bed, Background) {
    let mut sim = Ibsim::start(TOPOLOGY.as_bytes());
    let opensm = sim.start_opensm("--sweep 0");
    sim.console("PerformanceSet \"S-0000000000001200\"[2] PortCounters.SymbolErrorCounter=7");
    sim.stock("ibnetdiscover --cache old.cache -g grouped.txt").exits(0);
    (Bed::new(sim, true), opensm)
}

outside_tests! {
    fn before_and_after_recabling() {
        let (mut bed, opensm) = bed();
        let pairs = bed.filled("# a comment\n\n{lid far} {lid single}\n  {lid gateway}\t{lid cisco-1}\n");
        bed.sim.scratch.write("few", pairs);
        bed.compare("director");

        drop(opensm);
        let renamed = TOPOLOGY.replace("single", "married").replace("cisco-2", "cisco-3").replace("Switch\t4 \"S-0000000000001400", "Switch\t8 \"S-0000000000001400");
        bed.sim.scratch.write("renamed.net", renamed);
        bed.sim.scratch.madcap("ibnetdiscover --sim renamed.net --cache renamed.cache").exits(0);
        for line in [
            "Unlink \"H-0000000000000210\"",
            "Unlink \"S-0000000000002200\"",
            "Link \"H-0000000000000310\"[1] \"S-0000000000001200\"[2]",
            "Link \"H-0000000000000210\"[1] \"S-0000000000001200\"[5]",
        ] {
            bed.sim.console(line);
        }
        bed.compare("recabled");
    }
}
